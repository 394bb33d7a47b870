"""`require`, for the ways in which a component that the lock has can still fail to reach an agent."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import Place, Problem, errors_in, some
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.paths import is_within_any, real, relative
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.clients.known import known_clients
from plugin_loom.components.component import Key
from plugin_loom.content import names
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.output.client_places import line_of
from plugin_loom.policy.env_files import gemini_variables
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.switches import SETTINGS, STARTING_A_HOOK, Required, Switch
from plugin_loom.project.bases import is_inherited
from plugin_loom.project.policy import PolicyRule

_INSTRUCTIONS = "developer_instructions"


def hidden(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    yield from _without_a_client(rule, keys, judged)
    yield from _left_out_of_clones(rule, keys, judged)
    yield from _switched_off(rule, keys, judged)
    yield from _switched_off_by_env_file(rule, keys, judged)
    yield from _shadowed(rule, keys, judged)
    yield from _hidden_from_codex(rule, keys, judged)


def _without_a_client(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    """Report what no target takes. The rule's own file is exempt, as a base may leave targets to its projects."""
    if not is_inherited(rule.at):
        return
    delivery = judged.desired.delivery
    refused = {problem.key for problem in errors_in(delivery.problems)}
    for key in keys:
        if delivery.reach[key] or str(key) in refused:
            continue
        takers = [name for name, client in known_clients().items() if client.takes(key.kind)]
        remedy = (
            f"add your client to `targets` (a {key.kind.noun} can reach {some(takers)}), then run {spelled('sync')}"
        )
        yield rule.denies(f"{key.subject} reaches no client", Place(CONFIG, 1), remedy).about(key)


def _left_out_of_clones(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    """Report the files that a clone would lack, although it needs them before anyone has run `sync` there."""
    files = judged.places.files
    # Whoever has git ignore the config does not mean the rest to be cloned either.
    if not files.in_git or CONFIG not in files.present:
        return
    submodules = [submodule.path for submodule in judged.places.submodules]
    unlisted = {}
    for path, key in _committed_for(keys, judged):
        if is_within_any(path, submodules):
            fault = f"`{path}` is in a git submodule, so a clone need not have {key.subject}"
            yield rule.denies(fault, Place(path), "make that submodule an ordinary folder").about(key)
        elif path not in files.present and path not in files.not_checked_out:
            # The planner refuses a path that a link leads out of the project.
            target = real(judged.workspace.root, path)
            if target:
                unlisted[target] = key
    for path in judged.workspace.ignored(list(unlisted)) if unlisted else ():
        fault = f"git ignores `{path}`, so a clone would not have {unlisted[path].subject}"
        command = shlex.join(["git", "check-ignore", "-v", relative(path, judged.attempt.folder)])
        yield rule.denies(fault, Place(path), f"`{command}` names the line to delete").about(unlisted[path])


def _committed_for(keys: Sequence[Key], judged: Judged) -> Iterator[tuple[str, Key]]:
    """Yield each file that is meant to be committed, with a required component that depends on it."""
    delivery = judged.desired.delivery
    required = set(keys)
    for path, file in delivery.files.items():
        held = sorted(required.intersection(file.keys.values()))
        if held and not file.is_local:
            yield path, held[0]
    launched = [key for key in keys if delivery.reach[key] and _is_launched(key, judged)]
    if launched:
        yield from ((path, launched[0]) for path in delivery.hooks.committed_files())


def _is_launched(key: Key, judged: Judged) -> bool:
    return key.kind is HOOKS or (key.kind is SERVER and needs_launcher(judged.resolution.components[key]))


def _switched_off(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    reach = judged.desired.delivery.reach
    for client, settings in SETTINGS.items():
        # Most clients read the shared folder of skills, so they get it whether or not they are targets.
        targets = {client} if client == "claude" else {client, "agents"}
        reaching = [key for key in keys if not targets.isdisjoint(reach[key])]
        if not reaching:
            continue
        for file, switch in product(judged.places.at(*settings.places), settings.switches):
            key = _hidden_by(switch, file.path, reaching, judged)
            if key:
                steps = tuple(switch.keys.split())
                text = judged.places.read(file.path)
                fault = f"`{'.'.join(steps)}` in `{file.path}` can switch off {key.subject}"
                remedy = switch.remedy(text.at(steps), key.name)
                yield rule.denies(fault, Place(file.path, line_of(steps[-1], text.text)), remedy).about(key)


def _switched_off_by_env_file(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    hooks = [key for key in keys if key.kind is HOOKS and "gemini" in judged.desired.delivery.reach[key]]
    for variable in gemini_variables(judged) if hooks else ():
        if variable.name in STARTING_A_HOOK and variable.value:
            fault = f"`{variable.name}` in `{variable.at.file}` can switch off {hooks[0].subject} in Gemini CLI"
            yield rule.denies(fault, variable.at, "delete that variable").about(hooks[0])


def _hidden_by(switch: Switch, path: str, keys: Sequence[Key], judged: Judged) -> Key | None:
    container = tuple(switch.keys.split())
    value = judged.places.read(path).at(container)
    if value is None:
        return None
    theirs = _without_ours(container, value, judged.places.locked_entries(path))
    for key in keys:
        required = Required(key.name, key.kind, judged.resolution.components[key].config, judged.workspace)
        if key.kind in switch.kinds and switch.hides(theirs, required):
            return key
    return None


def _without_ours(container: tuple[str, ...], value: Any, ours: set[str]) -> Any:
    """Leave our own entries out of a setting. They hide a command from the model, or a tool of a server."""
    if isinstance(value, list):
        return [item for item in value if ClientEntry.item(container, item).id not in ours]
    if not isinstance(value, dict):
        return value
    theirs = [name for name in value if ClientEntry(container, name, None).id not in ours]
    return {name: _without_ours((*container, name), value[name], ours) for name in theirs}


def _shadowed(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    """Report each hand-written namesake, which a client can take in place of ours. Rules and hooks only add up."""
    by_name = {(key.kind.namespace, key.name): key for key in keys if key.kind not in (RULE, HOOKS)}
    for found in judged.unmanaged if by_name else ():
        if found.kind is None or found.kind in (RULE, HOOKS):
            continue
        for name in {found.name, judged.declared_name(found)}:
            key = by_name.get((found.kind.namespace, name))
            if key:
                fault = f"the hand-written {found.word} in `{found.path}` can take the place of {key.subject}"
                yield rule.denies(fault, found.at, "rename it or delete it").about(key)


def _hidden_from_codex(rule: PolicyRule, keys: Sequence[Key], judged: Judged) -> Iterator[Problem]:
    """Report instructions in a folder that is no scope. Codex reads only the nearest, and those have no rule."""
    rules = [key for key in keys if key.kind is RULE and "codex" in judged.desired.delivery.reach[key]]
    places = judged.places
    for file in places.at(".codex/config.toml") if rules else ():
        text = places.read(file.path)
        if file.scope in judged.resolution.scopes or _INSTRUCTIONS not in text.data:
            continue
        fault = f"the `{_INSTRUCTIONS}` in `{file.path}` hide {rules[0].subject} from Codex"
        remedy = "delete them"
        if not judged.has_several_faults:
            folder = relative(file.scope, judged.attempt.folder)
            command = spelled("new", "--rule", names.slug(file.scope) or "local", "--path", folder)
            remedy = f"make the folder a scope, which gets the rules too, with {command}"
        yield rule.denies(fault, Place(file.path, line_of(_INSTRUCTIONS, text.text)), remedy).about(rules[0])
