"""Showing `outdated`."""

from collections.abc import Iterator

from plugin_loom.cli.shapes import Shape, keys_json, problems_json
from plugin_loom.cli.terminal import Terminal
from plugin_loom.operations.outdated import Outdated, Standing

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
        for standing in outdated.sources:
            _show_standing(terminal, standing)
    terminal.warnings(outdated.problems)


def _show_standing(terminal: Terminal, standing: Standing) -> None:
    verdict = ("up to date", "green")
    if not standing.reachable:
        verdict = ("could not be checked", "red")
    elif standing.outdated:
        verdict = ("outdated", "yellow")
    terminal.data((standing.id, "bold"), ": ", verdict)
    for label, text in _standing_rows(standing):
        terminal.labelled(label, text)
    for key, fit in standing.effects.patches.items():
        terminal.labelled("patch", f"{key} ", _FITS[fit])


def _standing_rows(standing: Standing) -> Iterator[tuple[str, str]]:
    effects = standing.effects
    commit = standing.pinned[:12] if standing.pinned else "not in the lock"
    yield "pinned", f"{standing.ref or 'HEAD'} ({commit})"
    if standing.current:
        remark = ", the tag has moved" if standing.tag_moved else ""
        yield "ref is at", standing.current[:12] + remark
        yield "newest tag", standing.newest_tag or "none"
    if standing.is_base and standing.outdated:
        yield "changed", f"`plugin-loom update {standing.id} --to {standing.candidate} --dry-run` shows what"
    elif not effects.has_history:
        yield "changed", "not known, as the pinned commit can no longer be fetched"
    elif standing.outdated and standing.pinned:
        changed = ", ".join(map(str, effects.changed)) or "no selected skill"
        yield "changed", f"at {standing.candidate}: {changed}"
    if effects.removed:
        yield "gone", ", ".join(map(str, effects.removed))
    for key, reason in effects.unusable.items():
        yield "unusable", f"{key}: {reason}"


def _json(outdated: Outdated) -> Shape:
    return {
        "ok": all(problem.severity != "error" for problem in outdated.problems),
        "sources": [_standing_json(standing) for standing in outdated.sources],
        "problems": problems_json(outdated.problems),
    }


def _standing_json(standing: Standing) -> Shape:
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
        "changed": keys_json(effects.changed),
        "removed": keys_json(effects.removed),
        "unusable": {str(key): reason for key, reason in effects.unusable.items()},
        "patches": {str(key): fit for key, fit in effects.patches.items()},
        "has_history": effects.has_history,
        "reachable": standing.reachable,
    }
