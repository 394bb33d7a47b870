"""Holding a resolution against `allowLicenses` and `deny`. The cache itself enforces `allowSources`."""

from collections.abc import Iterator, Sequence

from plugin_loom.base import spdx
from plugin_loom.base.errors import Place, Problem, collecting, error, expecting, located, some
from plugin_loom.base.trees import File
from plugin_loom.components.component import Component, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.content.names import SCRIPT_ENDING
from plugin_loom.kinds.document import UNREADABLE, document_kind
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.runs import runs_of
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import HELPER
from plugin_loom.project.config import Config
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.source import Source
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.licences import Licence, licences_of, licences_of_files
from plugin_loom.sources.pinned import Pins
from plugin_loom.sources.refs import TAGS

_DENIED_KINDS = {SERVER: "mcp", HOOKS: "hooks"}


def breaches(config: Config, resolution: Resolution, pins: Pins) -> list[Problem]:
    """`config` has its groups expanded, and the resolution has no errors."""
    problems: list[Problem] = []
    for rule in config.policy:
        with collecting(problems):
            if rule.name == "allowLicenses":
                sources = [source for source in config.repositories if source.id not in resolution.unverified]
                problems += _licences(
                    rule, [source for source in sources if source.repo != rule.home], resolution, pins
                )
            elif rule.name == "deny":
                problems += _denied(rule, config, resolution)
                problems += _branches(rule, config, pins)
    return problems


def _licences(rule: PolicyRule, sources: Sequence[Source], resolution: Resolution, pins: Pins) -> Iterator[Problem]:
    allowed = []
    for value in rule.values:
        spelled = spdx.normalised(value)
        if spelled is None or " OR " in spelled or " AND " in spelled:
            hint = "give one SPDX id each, such as `MIT`, `Apache-2.0` or `LicenseRef-Acme`"
            yield error("config-invalid", f"`{value}` in `allowLicenses` is not a licence", rule.at, hint)
            return
        allowed.append(spelled)
    for source in sources:
        pinned = pins.of(source)
        with located(source.at):
            licences = licences_of(pinned, {key: pinned.find(key) for key in source.selected})
        for key, licence in licences.items():
            fault = _licence_fault(key.subject, licence, allowed)
            if not fault and key in resolution.components:
                with located(source.at):
                    of_files = licences_of_files(pinned, resolution.components[key])
                faults = (
                    _licence_fault(f"{key.subject} installs `{path}`, which", found, allowed)
                    for path, found in of_files.items()
                )
                fault = next(filter(None, faults), None)
            if fault:
                yield rule.denies(fault, source.selected[key]).about(key)


def _licence_fault(subject: str, licence: Licence, allowed: Sequence[str]) -> str | None:
    if licence.expression and spdx.is_allowed(licence.expression, allowed):
        return None
    if licence.expression:
        return f"{subject} is under `{licence}` by its `{licence.file}`"
    if licence.file:
        return f"{subject} has a licence that is not recognised in its `{licence.file}`"
    return f"{subject} has no licence"


def _denied(rule: PolicyRule, config: Config, resolution: Resolution) -> Iterator[Problem]:
    places: dict[Key, Place] = {}
    for source in config.sources.values():
        places |= source.selected
    for key, at in places.items():
        if _DENIED_KINDS.get(key.kind) in rule.values:
            yield rule.denies(f"`{key}` is selected", at).about(key)
    for key, component in resolution.components.items():
        at = places.get(key) or Place(f"{component.origin}/{key.kind.main_file}")
        for word, fault in _abilities(component, is_readable=key.source not in resolution.unverified):
            if word in rule.values:
                yield rule.denies(f"{key.subject} {fault}", at).about(key)


def _abilities(component: Component, *, is_readable: bool) -> Iterator[tuple[str, str]]:
    """Yield what a component can do, each with the word that denies it.

    Of what is known only from the lock, just the modes can be judged.
    """
    key = component.key
    programs = sorted(path for path, file in component.files.items() if file.executable)
    if programs:
        yield "executables", f"has executables ({some(programs, 3)})"
    if key.kind is SERVER and HELPER in component.config:
        yield "executables", f"runs a command for its headers ({some([component.config[HELPER]])})"
    if not is_readable:
        return
    if not key.kind.is_document:
        scripts = [path for path, file in sorted(component.files.items()) if _is_plain_script(path, file)]
        if scripts:
            yield "executables", f"has scripts ({some(scripts, 3)})"
        return
    # A sparse checkout leaves some local skills to the lock.
    with expecting("offline", *UNREADABLE):
        runs = runs_of(key, component.files)
        if runs.scripts:
            yield "executables", f"has scripts ({some(runs.scripts, 3)})"
        if runs.commands:
            yield "executables", f"runs a command when it is loaded ({some(runs.commands, 1)})"
        if runs.hooks:
            yield "hooks", "has hooks in its frontmatter"
        if document_kind(key).read(component.files, key.subject).fields.child("mcpServers"):
            yield "mcp", "has MCP servers in its frontmatter"


def _is_plain_script(path: str, file: File) -> bool:
    return not file.executable and bool(SCRIPT_ENDING.search(path) or file.read().startswith(b"#!"))


def _branches(rule: PolicyRule, config: Config, pins: Pins) -> Iterator[Problem]:
    if "branches" not in rule.values:
        return
    for source in (*(base.source for base in config.bases), *config.repositories):
        if _follows_branch(source, pins):
            fault = f"`{source.id}` follows the branch `{source.ref or 'HEAD'}`"
            yield rule.denies(fault, source.ref_at).about(source.id)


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
