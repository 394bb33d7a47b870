"""The JSON that several commands share. A key is only ever added, here and in each `_json`. Importing this is cheap."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from plugin_loom.base.errors import Problem
    from plugin_loom.components.component import Flag, Key, Kind
    from plugin_loom.lock.freshness import Difference
    from plugin_loom.model import Pin
    from plugin_loom.output.step import Step
    from plugin_loom.overlays.diff import FileDiff
    from plugin_loom.pipeline.request import Outcome
    from plugin_loom.pipeline.shortcut import Checked
    from plugin_loom.reports.items import Item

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
    writes = writes_json(outcome.steps)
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


def sections_json(values: Iterable[tuple[Kind, _T]]) -> dict[str, list[_T]]:
    """Return a list for every kind, under `skills`, `servers` and so on."""
    from plugin_loom.kinds.known import KINDS

    sections: dict[str, list[_T]] = {kind.section: [] for kind in KINDS}
    for kind, value in values:
        sections[kind.section].append(value)
    return sections


def keys_json(keys: Iterable[Key]) -> list[str]:
    return [str(key) for key in keys]


def changes_json(differences: Iterable[Difference]) -> list[Shape]:
    return [
        {"kind": change.what, "name": change.name, "action": change.action, "detail": change.detail}
        for change in differences
    ]


def writes_json(steps: Iterable[Step]) -> list[Shape]:
    visible = [step for step in steps if step.role != "local"]
    return [{"path": step.path, "action": step.action, "rescued": step.rescue} for step in visible]


def file_json(file: FileDiff, *, with_text: bool) -> Shape:
    shape: Shape = {"path": file.path, "action": file.action, "added": file.added, "removed": file.removed}
    if with_text:
        shape["diff"] = file.text
    return shape


def item_json(item: Item) -> Shape:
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


def pin_json(pin: Pin) -> Shape:
    return {"ref": pin.ref, "commit": pin.commit}


def flag_json(flag: Flag) -> Shape:
    return {"key": flag.key, "kind": flag.kind, "path": flag.path, "old": flag.old, "new": flag.new}
