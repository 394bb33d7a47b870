"""`allowSources`, for the repositories that git or a client fetches, and the cache never sees."""

from collections.abc import Iterator

from plugin_loom.base.errors import Place, Problem, error
from plugin_loom.base.paths import join
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.submodules import Submodules
from plugin_loom.project.policy import POLICY_SOURCE, PolicyRule
from plugin_loom.sources.links import github

_FROM_ELSEWHERE = "comes from a place that is not allowed"


def sources_outside(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    yield from _in_submodules(rule, judged)
    for found in judged.unmanaged:
        if not _is_allowed(rule, found, judged):
            yield judged.unmanaged_breach(rule, found, _FROM_ELSEWHERE)


def _in_submodules(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    submodules = Submodules(judged.workspace)
    for path, at in _read_from_disk(judged):
        for submodule in submodules.around(path):
            if not rule.allows_source(submodule.repo, judged.workspace.root):
                message = f"`{path}` is in a git submodule whose repository is outside {rule}"
                hint = rule.hint_with("take it from an allowed repository")
                yield error(POLICY_SOURCE, message, at, hint, details=rule.details)


def _read_from_disk(judged: Judged) -> Iterator[tuple[str, Place]]:
    """Yield each path from which a component's files come, with the place that brings it in."""
    for source in judged.config.sources.values():
        if source.folder:
            yield join(source.folder, source.path), source.at
    for override in judged.config.own_overrides:
        yield override.path, override.at
    for key, folder in judged.desired.project.local_skills.items():
        yield folder, Place(join(folder, key.kind.main_file))
    for found in judged.unmanaged:
        yield found.path, found.at


def _is_allowed(rule: PolicyRule, found: Unmanaged, judged: Judged) -> bool:
    """Return False for an entry that has a client fetch components from a place that the rule does not cover."""
    if found.entry is None:
        return True
    value = found.entry.value
    if found.word == "marketplace":
        return _is_allowed_marketplace(rule, value, judged)
    if found.word == "plugin":
        # A marketplace that the project declares is judged by itself. Any other could be anywhere.
        declared = [one.name for one in judged.unmanaged if one.word == "marketplace" and one.path == found.path]
        return found.name.rpartition("@")[2] in declared or _is_in_project(str(value), judged)
    is_url = found.kind is not None and found.kind.is_document and isinstance(value, str) and "://" in value
    return not is_url or rule.allows_source(value, judged.workspace.root)


def _is_allowed_marketplace(rule: PolicyRule, entry: object, judged: Judged) -> bool:
    root = judged.workspace.root
    match entry:
        case {"source": {"source": "github", "repo": str(short)}}:
            return rule.allows_source(github(short), root)
        case {"source": {"source": "git" | "url", "url": str(url)}} | {"source_type": "git", "source": str(url)}:
            return rule.allows_source(url, root)
        case {"source": {"source": "directory", "path": str(path)}} | {"source_type": "local", "source": str(path)}:
            if not _is_in_project(f"./{path}", judged):
                return False
            return all(rule.allows_source(one.repo, root) for one in Submodules(judged.workspace).around(path))
    return False


def _is_in_project(path: str, judged: Judged) -> bool:
    root = judged.workspace.root
    if not path.startswith(".") or "\0" in path:
        return False
    return (root / path).resolve().is_relative_to(root) and judged.workspace.watch(path)
