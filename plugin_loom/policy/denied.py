"""`deny`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import Problem, located, some
from plugin_loom.clients.hand_written import OPENCODE_SETTINGS
from plugin_loom.components.component import Component, Key
from plugin_loom.content.variables import texts_in
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.downloads import Unpinned, unpinned_in
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.pinning import downloads, how_to_pin
from plugin_loom.kinds.runs import Runs, commands_in, runs_of, runs_of_files
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import HELPER
from plugin_loom.output.unmanaged import Unmanaged, server_entry
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.servers import HELPER_KEYS
from plugin_loom.project.config import Config
from plugin_loom.project.policy import ABOUT_HAND_WRITTEN, PolicyRule
from plugin_loom.project.required import required_by
from plugin_loom.project.source import Source
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.pinned import Pins
from plugin_loom.sources.refs import TAGS

_DENIED_KINDS = {SERVER: "mcp", HOOKS: "hooks"}
_ABOUT_CONTENT = frozenset({"executables", "unpinned", *_DENIED_KINDS.values()})
_GEMINIS_COMMAND = "!{"


def denied(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    exempt = _own_requirements(rule, judged)
    for key in judged.config.selected:
        if _DENIED_KINDS.get(key.kind) in rule.values and key not in exempt:
            yield judged.breach(rule, key, f"`{key}` is selected")
    if _ABOUT_CONTENT.intersection(rule.values):
        for component in judged.resolution.components.values():
            words = set(rule.values)
            if component.key in exempt:
                words.discard("executables")
            yield from _in_content(rule, words, judged, component)
    if ABOUT_HAND_WRITTEN.intersection(rule.values):
        for found in judged.unmanaged:
            yield from islice(_in_hand_written(rule, judged, found), 1)
    if "branches" in rule.values:
        yield from _branches(rule, judged)


def _own_requirements(rule: PolicyRule, judged: Judged) -> set[Key]:
    """Return what the rule's own file requires. What only a later file selects does not count, whatever its name."""
    config = judged.config
    files = list(config.sources_as_of)
    up_to_the_rule = files[: files.index(rule.at.file) + 1]
    selected = {key for file in up_to_the_rule for key in config.selected_by_file.get(file, ())}
    return {key for key in required_by(rule.at.file, config) if str(key) in selected}


def _in_content(rule: PolicyRule, words: set[str], judged: Judged, component: Component) -> Iterator[Problem]:
    key = component.key
    # The other words are about one file or about the entry, and so need no script to be read.
    needed = component.files.keys() if "executables" in words else component.files.keys() & {key.kind.main_file}
    runs = runs_of(replace(component, files=component.files.only(needed)))
    for word, fault in _abilities(runs):
        if word in words:
            remedy = _how_to_pin(judged, component, runs.unpinned) if word == "unpinned" else None
            yield judged.breach(rule, key, f"{key.subject} {fault}", remedy)
    if "executables" in words and key.kind is SERVER and HELPER in component.config:
        helper = some([component.config[HELPER]])
        yield judged.breach(rule, key, f"{key.subject} runs a command for its headers ({helper})")


def _abilities(runs: Runs) -> Iterator[tuple[str, str]]:
    """Yield what a component can do, each with the word that denies it."""
    if runs.executables:
        yield "executables", f"has executables ({some(runs.executables, 3)})"
    if runs.scripts:
        yield "executables", f"has scripts ({some(runs.scripts, 3)})"
    if runs.commands:
        yield "executables", f"runs a command when it is loaded ({some(runs.commands, 1)})"
    if runs.hooks:
        yield "hooks", "has hooks in its frontmatter"
    if runs.has_servers:
        yield "mcp", "has MCP servers in its frontmatter"
    if runs.unpinned:
        yield "unpinned", downloads(runs.unpinned)


def _how_to_pin(judged: Judged, component: Component, unpinned: Sequence[Unpinned]) -> str:
    """Say how to pin a download. A refused `add` has left no line in the config to mend, so it is offered again."""
    examples = {found.package: found.example for found in unpinned}
    arguments = component.config.get("args", ())
    is_being_added = bool(judged.attempt.typed_add) and component.key not in judged.pins.stored.lock.components
    if component.kind is not SERVER or not is_being_added or not examples.keys() <= set(arguments):
        return how_to_pin(component, unpinned[0])
    if len(judged.found) > 1:
        return f"it needs the form `{unpinned[0].example}`"
    pinned = [examples.get(word, word) for word in arguments]
    command = spelled(*judged.attempt.typed_add, "--", component.config["command"], *pinned)
    return f"run this with the version that you reviewed: {command}"


def _in_hand_written(rule: PolicyRule, judged: Judged, found: Unmanaged) -> Iterator[Problem]:
    """Yield what is wrong with something hand-written. What `import` cannot mend comes first."""
    for word, fault in _abilities_by_hand(rule, found, judged):
        if word in rule.values:
            remedy = "give it an exact version, or delete it there" if word == "unpinned" else None
            yield judged.unmanaged_breach(rule, found, fault, remedy)
    # A setting such as a status line is no component, and the lock has no place for it.
    if "unmanaged" in rule.values and found.word != "setting":
        yield judged.unmanaged_breach(rule, found, "does not come from the lock", judged.how_to_import(found))


def _abilities_by_hand(rule: PolicyRule, found: Unmanaged, judged: Judged) -> Iterator[tuple[str, str]]:
    """Yield what something hand-written can do, each with the word that denies it."""
    if found.kind in _DENIED_KINDS:
        yield _DENIED_KINDS[found.kind], "is ruled out"
    if found.is_opaque:
        yield from ((word, "can bring servers, hooks and scripts") for word in ("mcp", "hooks", "executables"))
    if found.entry:
        unpinned = _downloads_of(found, found.entry.value)
        if unpinned:
            yield "unpinned", downloads(unpinned)
    elif found.kind and found.kind.is_document:
        main_file = found.kind.main_file
        files = judged.document_of(found, main_file, is_whole="executables" in rule.values)
        yield from _abilities(runs_of_files(Key(None, found.kind, found.name), files))
    if "executables" in rule.values:
        yield from (("executables", fault) for fault in _other_executables(found, judged))


def _other_executables(found: Unmanaged, judged: Judged) -> Iterator[str]:
    """Yield what runs in the forms that only something hand-written has. A person's own text is not quoted."""
    if found.kind is HOOKS and found.entry is None:
        yield "is a script"
    if found.kind is SERVER and found.entry and not server_entry(found.entry.value).keys().isdisjoint(HELPER_KEYS):
        yield "runs a command for its headers"
    if found.kind is COMMAND:
        texts = texts_in(found.entry.value if found.entry else judged.fields_of(found).get("prompt", ""))
        if any(commands_in(text) or _GEMINIS_COMMAND in text for text in texts):
            yield "runs a command when it is loaded"


def _downloads_of(found: Unmanaged, value: Any) -> list[Unpinned]:
    """Return what an entry in a client's file downloads without an exact version."""
    if found.kind is SERVER:
        entry = server_entry(value)
        words = [
            entry.get("command", ""),
            *as_list(entry.get("args", [])),
            *(entry.get(key, "") for key in HELPER_KEYS),
        ]
        return unpinned_in(list(map(str, words)))
    texts = list(texts_in(value))
    if found.kind and found.kind.is_document:
        return unpinned_in([command for text in texts for command in commands_in(text)])
    if found.word == "plugin" and found.place in OPENCODE_SETTINGS:
        # opencode installs the package that an item of its `plugin` names, as `bunx` would.
        return unpinned_in(["bunx", *texts[:1]])
    return unpinned_in(texts)


def _branches(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    config = judged.config
    commits = {base.id: base.pin.commit for base in config.bases}
    commits |= {name: pin.commit for name, pin in judged.resolution.pins.items()}
    for source in (*(base.source for base in config.bases), *config.repositories):
        if _follows_branch(source, judged.pins):
            fault = f"`{source.id}` follows the branch `{source.ref or 'HEAD'}`"
            if any(map(config.is_fixed, source.selected)) and _is_moved(source, config):
                remedy = "leave its `ref` to the base, which requires its components"
                yield rule.denies(fault, source.ref_at, remedy).about(source.id)
                continue
            commit = commits[source.id]
            is_new = judged.is_proposed and source.id not in judged.pins.stored.lock.pins
            how = f"run `plugin-loom update {source.id} --to {commit}`"
            if is_new:
                how = f"`--ref {commit}`"
            elif judged.has_several_faults:
                how = f"write `ref: {commit}`"
            yield rule.denies(fault, source.ref_at, f"pin it: {how}").about(source.id)


def _is_moved(source: Source, config: Config) -> bool:
    """Return True if a base has this source at another ref."""
    declared = (config.sources_as_of[base.file].get(source.id) for base in config.bases)
    return any(earlier and earlier.ref != source.ref for earlier in declared)


def _follows_branch(source: Source, pins: Pins) -> bool:
    """Return True if a source's ref is a branch.

    Only the remote knows what a plain name is, so offline such a name passes.
    """
    ref = source.ref or "HEAD"
    if ref == "HEAD" or ref.startswith("refs/"):
        return not ref.startswith(TAGS)
    if is_commit(ref) or pins.cache.offline:
        return False
    with located(source.at):
        is_there = pins.cache.refs(source.remote).find(ref) is not None
        return is_there and pins.revision(source).kind == "branch"
