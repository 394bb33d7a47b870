"""Why a lock is stale. Both locks are values, so this needs no cache and no network."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from plugin_loom.base.errors import Place, Problem, error, some
from plugin_loom.lock.format import Lock
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import Pin, Recipe, Selection, Skill
from plugin_loom.project.layout import LOCK

_T = TypeVar("_T")
Action = Literal["added", "removed", "changed"]


@dataclass(frozen=True)
class Difference:
    kind: Literal["source", "scope", "skill", "server", "output"]
    name: str
    action: Action
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind} `{self.name}` was {self.action}" + (f": {self.detail}" if self.detail else "")


def differences(old: Lock, new: Lock, unknown: Collection[str] = ()) -> list[Difference]:
    """`unknown` are keys that the new lock lacks only because they could not be built."""
    found: list[Difference] = []
    for name, action, pin_was, pin in _pairs(old.pins, new.pins):
        found.append(Difference("source", name, action, _pin_detail(pin_was, pin)))
    for name, action, selection_was, selection in _pairs(old.scopes, new.scopes):
        found.append(Difference("scope", name, action, _scope_detail(selection_was, selection)))
    for name, action, skill_was, skill in _pairs(old.skills, new.skills):
        found.append(Difference("skill", name, action, _skill_detail(skill_was, skill) if skill_was and skill else ""))
    found += [Difference("server", name, action) for name, action, _, _ in _pairs(old.servers, new.servers)]
    if not found and not unknown:
        if old.targets != new.targets:
            found.append(
                Difference("output", "targets", "changed", "`commitTargets` or the folders that it covers differ")
            )
        if old.manifests != new.manifests:
            found.append(Difference("output", "package", "changed", "its manifests differ"))
    return [item for item in found if not (item.kind in ("skill", "server") and item.name in unknown)]


def staleness(stored: StoredLock, new: Lock, unknown: Collection[str] = ()) -> list[Problem]:
    hint = f"run `plugin-loom sync` and commit {LOCK}"
    match stored.condition:
        case "missing":
            return [error("lock-missing", f"there is no {LOCK}", Place(LOCK), hint)]
        case "conflicted":
            return [error("lock-conflict", f"{LOCK} has merge conflict markers", Place(LOCK), hint)]
        case "version 1":
            return [error("lock-stale", f"{LOCK} has the version 1 format", Place(LOCK), hint)]
    reasons = [str(difference) for difference in differences(stored.lock, new, unknown)]
    return [error("lock-stale", f"{LOCK} is out of date", Place(LOCK), hint, reasons)] if reasons else []


def recipe_detail(old: Recipe, new: Recipe) -> str:
    if old.mode != new.mode:
        return f"it is now `{new.mode}`, not `{old.mode}`"
    if old.overlay != new.overlay:
        return "its overlay was edited"
    if old.alias_of != new.alias_of:
        return "its alias leads elsewhere"
    if old.commit != new.commit:
        return f"built from {(new.commit or '')[:12]}, not {(old.commit or '')[:12]}"
    return ""


def _pairs(old: Mapping[str, _T], new: Mapping[str, _T]) -> Iterator[tuple[str, Action, _T | None, _T | None]]:
    for name in sorted({*old, *new}):
        if old.get(name) != new.get(name):
            action: Action = "added" if name not in old else "removed" if name not in new else "changed"
            yield name, action, old.get(name), new.get(name)


def _pin_detail(old: Pin | None, new: Pin | None) -> str:
    if not old or not new:
        return str(new or "")
    if old.repo != new.repo:
        return f"{old.repo} at {old} -> {new.repo} at {new}"
    return f"{old} -> {new}" if str(old) != str(new) else "its `path` or `allowHiddenText` was edited"


def _scope_detail(old: Selection | None, new: Selection | None) -> str:
    old, new = old or Selection((), ()), new or Selection((), ())
    before, after = (old.catalogs, new.catalogs) if old.catalogs != new.catalogs else (old.keys, new.keys)
    changes = {"enables": sorted({*after} - {*before}), "drops": sorted({*before} - {*after})}
    return "; ".join(f"{verb} {some(names, 4)}" for verb, names in changes.items() if names)


def _skill_detail(old: Skill, new: Skill) -> str:
    paths = [path for path, _, _, _ in _pairs(old.files, new.files)]
    return recipe_detail(old.recipe, new.recipe) or (f"{some(paths, 3)} differs" if paths else "its record differs")
