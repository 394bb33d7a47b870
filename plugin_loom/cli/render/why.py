"""Showing `why`."""

from collections.abc import Iterator

from plugin_loom.base.errors import Place
from plugin_loom.cli.render.json_shapes import Shape, item_json, problems_json
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.components.component import Key
from plugin_loom.operations.why import Explanation, Why
from plugin_loom.project.scopes import Reason


def show_why(terminal: Terminal, why: Why) -> None:
    terminal.warnings(why.warnings)
    if terminal.as_json:
        terminal.json(_json(why))
        return
    where = "the project root" if why.folder == "." else why.folder
    for number, match in enumerate(why.matches):
        if number:
            terminal.data()
        verdict = ("active", "green") if match.active else ("not active", "yellow")
        terminal.wrapped("", [(str(match.item.key), "bold"), " is ", verdict, f" in {where}"])
        for label, text in _rows(match):
            terminal.labelled(label, text)
    for skill in why.global_skills:
        if why.matches:
            terminal.data()
        verdict = ("global", "green")
        terminal.wrapped("", [(str(skill.key), "bold"), " is ", verdict, ", and so active in every folder"])
        terminal.labelled("cost", f"{skill.chars:,} characters listed")
        if any(match.active for match in why.matches):
            terminal.labelled("same name", "clients differ in which of the two they load")


def _rows(match: Explanation) -> Iterator[tuple[str, str]]:
    item = match.item
    if match.source and item.commit:
        yield "source", f"{match.source.repo} at {match.source.ref or 'HEAD'} ({item.commit[:12]})"
    if item.origin:
        yield "origin", item.origin
    if match.override:
        reason = f" ({one_line(match.override.reason)})" if match.override.reason else ""
        yield "overlay", f"{item.mode}, {match.override.path}{reason}"
    if item.cost:
        where = "listed" if item.key.kind.is_listed else "in every prompt"
        yield "cost", f"{item.cost.chars:,} characters {where}, about {item.cost.tokens:,} tokens when used"
    for cause in match.reasons:
        if not match.active:
            yield "active in", cause.scope
        yield from _reason_rows(cause, item.key)
    for command in match.commands:
        yield "to enable", command


def _reason_rows(reason: Reason, key: Key) -> Iterator[tuple[str, str]]:
    group = "core" if key.source else "a local skill"
    activation = reason.activation
    if activation:
        group = f"catalog {activation.catalog}"
        when = f" (when: {activation.when})" if activation.when else ""
        yield "enabled at", f"{_line(activation.at)}, {activation.catalog}{when}"
    yield "listed at", f"{_line(reason.at)}, {group}"


def _line(at: Place) -> str:
    return f"{at.file}:{at.line or 1}"


def _json(why: Why) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(why.warnings),
        "folder": why.folder,
        "matches": [_explanation_json(match) for match in why.matches],
        "global": [{"key": str(skill.key), "chars": skill.chars} for skill in why.global_skills],
    }


def _explanation_json(match: Explanation) -> Shape:
    return {
        "item": item_json(match.item),
        "active": match.active,
        "repo": match.source.repo if match.source else None,
        "ref": match.source.ref if match.source else None,
        "overlay": match.override.path if match.override else None,
        "overlay_reason": match.override.reason if match.override else None,
        "reasons": [_reason_json(reason) for reason in match.reasons],
        "commands": match.commands,
    }


def _reason_json(reason: Reason) -> Shape:
    shape: Shape = {"scope": reason.scope, "file": reason.at.file, "line": reason.at.line}
    by = reason.activation
    if by is None:
        return shape | {"catalog": None, "when": None, "enabled_file": None, "enabled_line": None}
    return shape | {"catalog": by.catalog, "when": by.when, "enabled_file": by.at.file, "enabled_line": by.at.line}
