"""Showing `outdated`."""

from collections.abc import Iterator

from plugin_loom.cli.render.json_shapes import Shape, keys_json, problems_json
from plugin_loom.cli.terminal import Terminal
from plugin_loom.operations.outdated import Outdated, SourceStatus

_FITS = {
    "applies": ("still applies", "green"),
    "merges": ("no longer applies; `update --rebase` would merge it cleanly", "yellow"),
    "conflicts": ("no longer applies; `update --rebase` would leave conflicts", "red"),
    "fails": ("no longer applies, and cannot be rebased", "red"),
}


def show_outdated(terminal: Terminal, outdated: Outdated) -> None:
    if terminal.as_json:
        terminal.json(_json(outdated))
    else:
        for status in outdated.sources:
            _show_status(terminal, status)
    terminal.warnings(outdated.problems)


def _show_status(terminal: Terminal, status: SourceStatus) -> None:
    verdict = ("up to date", "green")
    if not status.reachable:
        verdict = ("could not be checked", "red")
    elif status.outdated:
        verdict = ("outdated", "yellow")
    terminal.data((status.id, "bold"), ": ", verdict)
    for label, text in _status_rows(status):
        terminal.labelled(label, text)
    for key, fit in status.effects.patches.items():
        terminal.labelled("patch", f"{key} ", _FITS[fit])


def _status_rows(status: SourceStatus) -> Iterator[tuple[str, str]]:
    effects = status.effects
    commit = status.pinned[:12] if status.pinned else "not in the lock"
    yield "pinned", f"{status.ref or 'HEAD'} ({commit})"
    if status.current:
        remark = ", the tag has moved" if status.tag_moved else ""
        yield "ref is at", status.current[:12] + remark
        yield "newest tag", status.newest_tag or "none"
    if status.is_base and status.outdated:
        yield "changed", f"`plugin-loom update {status.id} --to {status.candidate} --dry-run` shows what"
    elif not effects.has_history:
        yield "changed", "not known, as the pinned commit can no longer be fetched"
    elif status.outdated and status.pinned:
        changed = ", ".join(map(str, effects.changed)) or "no selected skill"
        yield "changed", f"at {status.candidate}: {changed}"
    if effects.removed:
        yield "gone", ", ".join(map(str, effects.removed))
    for key, reason in effects.unusable.items():
        yield "unusable", f"{key}: {reason}"


def _json(outdated: Outdated) -> Shape:
    return {
        "ok": all(problem.severity != "error" for problem in outdated.problems),
        "sources": [_status_json(status) for status in outdated.sources],
        "problems": problems_json(outdated.problems),
    }


def _status_json(status: SourceStatus) -> Shape:
    effects = status.effects
    return {
        "id": status.id,
        "ref": status.ref,
        "pinned": status.pinned,
        "current": status.current,
        "newest_tag": status.newest_tag,
        "candidate": status.candidate,
        "outdated": status.outdated,
        "tag_moved": status.tag_moved,
        "changed": keys_json(effects.changed),
        "removed": keys_json(effects.removed),
        "unusable": {str(key): reason for key, reason in effects.unusable.items()},
        "patches": {str(key): fit for key, fit in effects.patches.items()},
        "has_history": effects.has_history,
        "reachable": status.reachable,
    }
