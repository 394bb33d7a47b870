"""`deny`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from plugin_loom.base.errors import Problem, located, some
from plugin_loom.base.trees import File, Tree
from plugin_loom.clients.hand_written import OPENCODE_SETTINGS
from plugin_loom.components.component import Component, Key
from plugin_loom.content.variables import texts_in
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.downloads import Unpinned, unpinned_in
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.pinning import downloads, how_to_pin
from plugin_loom.kinds.runs import Runs, commands_in, runs_of, runs_of_files
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import HELPER
from plugin_loom.output.unmanaged import Unmanaged, server_entry
from plugin_loom.policy.judged import Judged, spelled
from plugin_loom.policy.servers import HELPER_KEYS
from plugin_loom.project.policy import ABOUT_HAND_WRITTEN, PolicyRule
from plugin_loom.project.source import Source
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.pinned import Pins
from plugin_loom.sources.refs import TAGS

_DENIED_KINDS = {SERVER: "mcp", HOOKS: "hooks"}
_ABOUT_CONTENT = frozenset({"executables", "unpinned", *_DENIED_KINDS.values()})


def denied(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    for key in judged.config.selected:
        if _DENIED_KINDS.get(key.kind) in rule.values:
            yield judged.breach(rule, key, f"`{key}` is selected")
    if _ABOUT_CONTENT.intersection(rule.values):
        for component in judged.resolution.components.values():
            yield from _in_content(rule, judged, component)
    if ABOUT_HAND_WRITTEN.intersection(rule.values):
        for found in judged.unmanaged:
            yield from islice(_in_hand_written(rule, judged, found), 1)
    if "branches" in rule.values:
        yield from _branches(rule, judged)


def _in_content(rule: PolicyRule, judged: Judged, component: Component) -> Iterator[Problem]:
    key = component.key
    # The other words are about one file or about the entry, and so need no script to be read.
    needed = component.files.keys() if "executables" in rule.values else component.files.keys() & {key.kind.main_file}
    runs = runs_of(replace(component, files=component.files.only(needed)))
    for word, fault in _abilities(runs):
        if word in rule.values:
            remedy = _how_to_pin(judged, component, runs.unpinned) if word == "unpinned" else None
            yield judged.breach(rule, key, f"{key.subject} {fault}", remedy)
    if "executables" in rule.values and key.kind is SERVER and HELPER in component.config:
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
    for word, fault in _abilities_by_hand(found, judged):
        if word in rule.values:
            remedy = "give it an exact version, or delete it there" if word == "unpinned" else None
            yield judged.unmanaged_breach(rule, found, fault, remedy)
    # A setting such as a status line is no component, and the lock has no place for it.
    if "unmanaged" in rule.values and found.word != "setting":
        yield judged.unmanaged_breach(rule, found, "does not come from the lock", judged.how_to_import(found))


def _abilities_by_hand(found: Unmanaged, judged: Judged) -> Iterator[tuple[str, str]]:
    """Yield what something hand-written can do, each with the word that denies it."""
    if found.kind in _DENIED_KINDS:
        yield _DENIED_KINDS[found.kind], "is there"
    if found.is_opaque:
        yield from ((word, "can bring servers and hooks") for word in _DENIED_KINDS.values())
    if found.entry:
        unpinned = _downloads_of(found, found.entry.value)
        if unpinned:
            yield "unpinned", downloads(unpinned)
    elif found.kind and found.kind.is_document:
        main = File.of(judged.workspace.read_tracked(str(found.at.file)) or b"")
        runs = runs_of_files(Key(None, found.kind, found.name), Tree({found.kind.main_file: main}))
        yield from (pair for pair in _abilities(runs) if pair[0] != "executables")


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
            commit = commits[source.id]
            is_new = judged.is_proposed and source.id not in judged.pins.stored.lock.pins
            how = f"run `plugin-loom update {source.id} --to {commit}`"
            if is_new:
                how = f"`--ref {commit}`"
            elif judged.has_several_faults:
                how = f"write `ref: {commit}`"
            yield rule.denies(fault, source.ref_at, f"pin it: {how}").about(source.id)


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
