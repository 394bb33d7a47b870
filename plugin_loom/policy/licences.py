"""`allowLicenses`."""

from collections.abc import Iterator, Sequence

from plugin_loom.base import spdx
from plugin_loom.base.errors import Problem, error, located
from plugin_loom.base.paths import join
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.submodules import Submodules
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.source import Source
from plugin_loom.sources.licences import Licence, licences_of, licences_of_files


def licence_breaches(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    resolution = judged.resolution
    allowed = []
    for value in rule.values:
        spelled = spdx.normalised(value)
        if spelled is None or " OR " in spelled or " AND " in spelled:
            hint = "give one SPDX id each, such as `MIT`, `Apache-2.0` or `LicenseRef-Acme`"
            yield error("config-invalid", f"`{value}` in `allowLicenses` is not a licence", rule.at, hint)
            return
        allowed.append(spelled)
    for source in _of_others(rule, judged):
        pinned = judged.pins.of(source)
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


def _of_others(rule: PolicyRule, judged: Judged) -> Iterator[Source]:
    """Yield the sources that are neither the project's own work nor that of the base which sets the rule."""
    submodules = Submodules(judged.workspace)
    for source in judged.config.sources.values():
        if source.folder:
            is_foreign = bool(submodules.around(join(source.folder, source.path)))
        else:
            is_foreign = source.repo not in ("", rule.home)
        if is_foreign and source.id not in judged.resolution.unverified:
            yield source


def _licence_fault(subject: str, licence: Licence, allowed: Sequence[str]) -> str | None:
    if licence.expression and spdx.is_allowed(licence.expression, allowed):
        return None
    if licence.expression:
        return f"{subject} is under `{licence}` by its `{licence.file}`"
    if licence.file:
        return f"{subject} has a licence that is not recognised in its `{licence.file}`"
    return f"{subject} has no licence"
