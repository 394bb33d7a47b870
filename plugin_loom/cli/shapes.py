"""The JSON that each command promises. A key is only ever added. Importing this is cheap."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from plugin_loom.base.errors import Problem
    from plugin_loom.components.component import Candidate, Flag, Key, Kind
    from plugin_loom.components.plugins import Plugin
    from plugin_loom.editing.items import Item
    from plugin_loom.editing.offer import Offer
    from plugin_loom.editing.review import Change, Review
    from plugin_loom.lock.freshness import Difference
    from plugin_loom.model import Pin
    from plugin_loom.operations.check import Checked
    from plugin_loom.operations.diff import Diffed
    from plugin_loom.operations.export import Exported
    from plugin_loom.operations.list_ import Inventory, ListedSource
    from plugin_loom.operations.outdated import Outdated, Standing
    from plugin_loom.operations.tree import Branch, ScopeTree
    from plugin_loom.operations.why import Explanation, Why
    from plugin_loom.output.writer import Step
    from plugin_loom.overlays.diff import FileDiff
    from plugin_loom.pipeline.request import Outcome
    from plugin_loom.project.scopes import Reason

Shape = dict[str, object]
_T = TypeVar("_T")


def problems_json(problems: Iterable[Problem]) -> list[Shape]:
    return [
        {
            "code": problem.code,
            "message": problem.message,
            "file": problem.file,
            "line": problem.line,
            "hint": problem.hint,
            "details": problem.details,
            "severity": problem.severity,
            "key": problem.key,
        }
        for problem in problems
    ]


def failure_json(problems: Iterable[Problem]) -> Shape:
    return {"ok": False, "problems": problems_json(problems)}


def outcome_json(outcome: Outcome, *, dry_run: bool) -> Shape:
    writes = _writes(outcome.steps)
    return {
        "ok": True,
        "dry_run": dry_run,
        "scope": outcome.summary.scope if outcome.summary else None,
        "changed": bool(writes),
        "changes": changes_json(outcome.differences),
        "writes": writes,
        "notes": outcome.notices,
        "problems": problems_json(outcome.warnings),
    }


def checked_json(checked: Checked) -> Shape:
    return {
        "ok": checked.ok,
        "problems": problems_json(checked.problems),
        "scopes": checked.scopes,
        "skills": checked.skills,
        "unverified": checked.unverified,
        "notes": checked.notes,
    }


def diffed_json(diffed: Diffed) -> Shape:
    return {
        "ok": True,
        "scope": diffed.scope,
        "changed": bool(diffed.steps),
        "changes": changes_json(diffed.differences),
        "files": [file_json(file, with_text=True) for file in diffed.files],
        "writes": _writes(diffed.steps),
    }


def offer_json(offer: Offer) -> Shape:
    return {
        "ok": True,
        "repo": offer.pin.repo,
        "ref": offer.pin.ref,
        "commit": offer.pin.commit,
        **_sections((candidate.kind, _candidate(candidate)) for candidate in offer.candidates),
        "plugins": [_plugin(plugin) for plugin in offer.plugins],
        "problems": problems_json(offer.warnings),
    }


def inventory_json(inventory: Inventory) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(inventory.warnings),
        "notes": inventory.notes,
        "scope": inventory.scope,
        "sources": [_source(source) for source in inventory.sources],
        "bases": [{"id": name, "repo": pin.repo, **_pin(pin)} for name, pin in inventory.bases.items()],
        **_sections(
            (item.key.kind, _item(item) | {"license": inventory.licences.get(item.key)}) for item in inventory.items
        ),
    }


def tree_json(tree: ScopeTree) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(tree.warnings),
        "scopes": [_branch(branch) for branch in tree.branches],
        "budget_chars": tree.budget_chars,
        "budget_is_set": tree.budget_is_set,
        "everything_skills": tree.everything_skills,
        "everything_chars": tree.everything_chars,
        "global": [{"key": str(skill.key), "chars": skill.chars} for skill in tree.global_skills],
    }


def why_json(why: Why) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(why.warnings),
        "folder": why.folder,
        "matches": [_explanation(match) for match in why.matches],
        "global": [{"key": str(skill.key), "chars": skill.chars} for skill in why.global_skills],
    }


def outdated_json(outdated: Outdated) -> Shape:
    return {
        "ok": all(problem.severity != "error" for problem in outdated.problems),
        "sources": [_standing(standing) for standing in outdated.sources],
        "problems": problems_json(outdated.problems),
    }


def review_json(review: Review, *, with_text: bool) -> Shape:
    return {
        "id": review.source,
        "old": _pin(review.old) if review.old else None,
        "new": _pin(review.new),
        "flags": [flag_json(flag) for flag in review.flags],
        **_sections((change.key.kind, _change(change, with_text=with_text)) for change in review.changes),
        "appeared": review.appeared,
        "vanished": review.vanished,
        "files": [file_json(file, with_text=with_text) for file in review.files],
    }


def exported_json(exported: Exported, *, dry_run: bool) -> Shape:
    return {
        "ok": True,
        "dry_run": dry_run,
        "problems": problems_json(exported.warnings),
        "path": exported.path,
        "name": exported.name,
        "version": exported.version,
        "scope": exported.scope.path,
        **_sections((component.kind, component.name) for component in exported.scope.components),
        "changed": exported.changed,
    }


def _sections(values: Iterable[tuple[Kind, _T]]) -> dict[str, list[_T]]:
    """A list for every kind, under `skills`, `servers` and so on."""
    from plugin_loom.components.kinds import KINDS

    sections: dict[str, list[_T]] = {kind.section: [] for kind in KINDS}
    for kind, value in values:
        sections[kind.section].append(value)
    return sections


def _keys(keys: Iterable[Key]) -> list[str]:
    return [str(key) for key in keys]


def changes_json(differences: Iterable[Difference]) -> list[Shape]:
    return [
        {"kind": change.what, "name": change.name, "action": change.action, "detail": change.detail}
        for change in differences
    ]


def _writes(steps: Iterable[Step]) -> list[Shape]:
    visible = [step for step in steps if step.role != "local"]
    return [{"path": step.path, "action": step.action, "rescued": step.rescue} for step in visible]


def file_json(file: FileDiff, *, with_text: bool) -> Shape:
    shape: Shape = {"path": file.path, "action": file.action, "added": file.added, "removed": file.removed}
    if with_text:
        shape["diff"] = file.text
    return shape


def _candidate(candidate: Candidate) -> Shape:
    shape: Shape = {"name": candidate.name, "path": candidate.path, "description": candidate.description}
    if candidate.cost:
        return shape | {"chars": candidate.cost.chars, "tokens": candidate.cost.tokens}
    return shape | {"config": candidate.config}


def _plugin(plugin: Plugin) -> Shape:
    elsewhere = plugin.elsewhere
    return {
        "name": plugin.name,
        "description": plugin.text("description"),
        "path": (elsewhere.path if elsewhere else plugin.folder) or ".",
        "repo": elsewhere.repo if elsewhere else None,
        "ref": elsewhere.ref if elsewhere else None,
        "problem": plugin.fault.message if plugin.fault else None,
    }


def _item(item: Item) -> Shape:
    return {
        "key": str(item.key),
        "name": item.key.name,
        "source": item.key.source,
        "commit": item.commit,
        "mode": item.mode,
        "origin": item.origin,
        "description": item.description,
        "chars": item.cost.chars if item.cost else None,
        "tokens": item.cost.tokens if item.cost else None,
        "files": item.files,
        "active_in": item.active_in,
        "kind": item.key.kind.word,
        "targets": item.targets,
    }


def _source(source: ListedSource) -> Shape:
    catalogs = [
        {"name": catalog.name, "members": _keys(catalog.members), "enabled_in": catalog.enabled_in}
        for catalog in source.catalogs
    ]
    return {
        "id": source.id,
        "repo": source.pin.repo,
        **_pin(source.pin),
        "core": _keys(source.core),
        "catalogs": catalogs,
    }


def _branch(branch: Branch) -> Shape:
    contents = branch.contents
    catalogs = [
        {"name": item.catalog, "when": item.when, "file": item.at.file, "line": item.at.line}
        for item in branch.activations
    ]
    return {
        "path": contents.path,
        "parent": branch.parent,
        "catalogs": catalogs,
        "added": _keys(component.key for component in contents.added if component.cost),
        **_sections((component.kind, str(component.key)) for component in contents.components),
        "chars": contents.chars,
        "over_budget": branch.over_budget,
        "checked_out": contents.checked_out,
    }


def _explanation(match: Explanation) -> Shape:
    return {
        "item": _item(match.item),
        "active": match.active,
        "repo": match.source.repo if match.source else None,
        "ref": match.source.ref if match.source else None,
        "overlay": match.override.path if match.override else None,
        "overlay_reason": match.override.reason if match.override else None,
        "reasons": [_reason(reason) for reason in match.reasons],
        "commands": match.commands,
    }


def _reason(reason: Reason) -> Shape:
    shape: Shape = {"scope": reason.scope, "file": reason.at.file, "line": reason.at.line}
    by = reason.activation
    if by is None:
        return shape | {"catalog": None, "when": None, "enabled_file": None, "enabled_line": None}
    return shape | {"catalog": by.catalog, "when": by.when, "enabled_file": by.at.file, "enabled_line": by.at.line}


def _standing(standing: Standing) -> Shape:
    effects = standing.effects
    return {
        "id": standing.id,
        "ref": standing.ref,
        "pinned": standing.pinned,
        "current": standing.current,
        "newest_tag": standing.newest_tag,
        "candidate": standing.candidate,
        "outdated": standing.outdated,
        "tag_moved": standing.tag_moved,
        "changed": _keys(effects.changed),
        "removed": _keys(effects.removed),
        "unusable": {str(key): reason for key, reason in effects.unusable.items()},
        "patches": {str(key): fit for key, fit in effects.patches.items()},
        "has_history": effects.has_history,
        "reachable": standing.reachable,
    }


def _pin(pin: Pin) -> Shape:
    return {"ref": pin.ref, "commit": pin.commit}


def flag_json(flag: Flag) -> Shape:
    return {"key": flag.key, "kind": flag.kind, "path": flag.path, "old": flag.old, "new": flag.new}


def _change(change: Change, *, with_text: bool) -> Shape:
    files = [file_json(file, with_text=with_text) for file in change.files]
    return {"key": str(change.key), "action": change.action, "files": files}
