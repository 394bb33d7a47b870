"""`allowLicenses`."""

from collections.abc import Iterator, Sequence

from plugin_loom.base import spdx
from plugin_loom.base.errors import Problem, error, located
from plugin_loom.base.paths import join
from plugin_loom.components.component import Key
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.submodules import Submodules
from plugin_loom.project.policy import PolicyRule
from plugin_loom.sources.licences import (
    Licence,
    licence_in,
    licence_of_local,
    licences_of,
    licences_of_files,
)
from plugin_loom.sources.pinned import PinnedSource


def licence_breaches(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    allowed = []
    for value in rule.values:
        spelled = spdx.normalised(value)
        if spelled is None or " OR " in spelled or " AND " in spelled:
            hint = "give one SPDX id each, such as `MIT`, `Apache-2.0` or `LicenseRef-Acme`"
            yield error("config-invalid", f"`{value}` in `allowLicenses` is not a licence", rule.at, hint)
            return
        allowed.append(spelled)
    yield from _in_sources(rule, allowed, judged)
    yield from _in_the_project(rule, allowed, judged)


def _in_sources(rule: PolicyRule, allowed: Sequence[str], judged: Judged) -> Iterator[Problem]:
    """Judge every source but the rule's own base. A folder of the project is judged only by what it declares."""
    submodules = Submodules(judged.workspace)
    for source in judged.config.sources.values():
        if source.id in judged.resolution.unverified or (not source.folder and source.repo in ("", rule.home)):
            continue
        is_own = bool(source.folder) and not submodules.around(join(source.folder, source.path))
        pinned = judged.pins.of(source)
        with located(source.at):
            licences = licences_of(pinned, {key: pinned.find(key) for key in source.selected})
        for key, licence in licences.items():
            faults = (
                _licence_fault(subject, found, allowed)
                for subject, found in _with_its_files(key, licence, pinned, judged)
                if not is_own or found.file
            )
            fault = next(filter(None, faults), None)
            if fault:
                yield judged.breach(rule, key, fault)


def _with_its_files(key: Key, licence: Licence, pinned: PinnedSource, judged: Judged) -> Iterator[tuple[str, Licence]]:
    """Yield the licence of a component and those of the files that it installs, each with the subject for a fault."""
    yield key.subject, licence
    if key in judged.resolution.components:
        with located(pinned.source.at):
            of_files = licences_of_files(pinned, judged.resolution.components[key])
        yield from ((f"{key.subject} installs `{path}`, which", found) for path, found in of_files.items())


def _in_the_project(rule: PolicyRule, allowed: Sequence[str], judged: Judged) -> Iterator[Problem]:
    """Judge the local skills and the hand-written documents that declare a licence."""
    for key, component in judged.resolution.components.items():
        licence = Licence() if key.source else licence_of_local(component)
        fault = _licence_fault(key.subject, licence, allowed)
        if fault and licence.file:
            yield judged.breach(rule, key, fault, "delete it")
    for found in judged.unmanaged:
        if found.entry or not found.kind or not found.kind.is_document:
            continue
        main_file = found.kind.main_file
        licence = licence_in(judged.document_of(found, main_file, is_whole=True), main_file)
        if licence.file and not _is_allowed(licence, allowed):
            yield judged.unmanaged_breach(rule, found, f"declares a licence that is not allowed ({licence})")


def _is_allowed(licence: Licence, allowed: Sequence[str]) -> bool:
    return licence.expression is not None and spdx.is_allowed(licence.expression, allowed)


def _licence_fault(subject: str, licence: Licence, allowed: Sequence[str]) -> str | None:
    if _is_allowed(licence, allowed):
        return None
    if licence.expression:
        return f"{subject} is under `{licence}` by its `{licence.file}`"
    if licence.file:
        return f"{subject} has a licence that is not recognised in its `{licence.file}`"
    return f"{subject} has no licence"
