"""Showing `show`: a source, or one entry of it."""

from collections.abc import Iterator

from plugin_loom.base.errors import count
from plugin_loom.base.text import is_binary, text_of
from plugin_loom.base.trees import File
from plugin_loom.cli.render.counts import counted
from plugin_loom.cli.render.json_shapes import Shape, problems_json
from plugin_loom.cli.render.list_ import describe_source
from plugin_loom.cli.terminal import Terminal, one_line
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.rule import RULE
from plugin_loom.operations.show import Shown, ShownSource
from plugin_loom.sources.licences import Licence


def show_source(terminal: Terminal, source: ShownSource) -> None:
    terminal.warnings(source.warnings)
    if terminal.as_json:
        terminal.json(_source_json(source))
        return
    terminal.data((source.id, "bold"), " (source)")
    terminal.labelled("origin", describe_source(source.pin))
    if source.pin.repo:
        terminal.labelled("licence", _licence_text(source.licence))
    counts = [(kind.noun, number) for kind, number in source.offered.items()]
    if source.plugins:
        counts.append(("plugin", source.plugins))
    terminal.labelled("offers", counted(counts) if counts else "nothing")
    terminal.labelled("selected", ", ".join(source.selected) or "nothing")


def _source_json(source: ShownSource) -> Shape:
    pin = source.pin
    return {
        "ok": True,
        "key": source.id,
        "kind": "source",
        "repo": pin.repo or None,
        "ref": pin.ref,
        "commit": pin.commit or None,
        "origin": pin.subfolder or ".",
        "license": source.licence.expression,
        "offers": {kind.section: source.offered.get(kind, 0) for kind in KINDS} | {"plugins": source.plugins},
        "selected": source.selected,
        "problems": problems_json(source.warnings),
    }


def _licence_text(licence: Licence | None) -> str:
    if licence is None:
        return "not in the cache"
    return f"{licence} ({licence.file})" if licence.file else str(licence)


def show_entry(terminal: Terminal, shown: Shown) -> None:
    terminal.warnings(shown.warnings)
    if terminal.as_json:
        terminal.json(_shown_json(shown))
        return
    terminal.wrapped("", [(shown.name, "bold"), f" ({shown.kind})"], "  ")
    for label, values in _rows(shown):
        for number, value in enumerate(values):
            terminal.labelled("" if number else label, value)
    if shown.text:
        terminal.data()
        for line in shown.text.removesuffix("\n").split("\n"):
            terminal.data(line.removesuffix("\r"))
    for path, file in shown.programs.items():
        terminal.data()
        terminal.data((f"==> {path} <==", "bold"))
        for line in _printable(file).splitlines():
            terminal.data(line)


def _printable(file: File) -> str:
    data = file.read()
    return f"({len(data):,} bytes that are not text)" if is_binary(data) else text_of(data)


def _rows(shown: Shown) -> Iterator[tuple[str, tuple[str, ...]]]:
    pin = shown.pin
    if shown.description:
        yield "about", (one_line(shown.description),)
    if pin and shown.kind == "base":
        yield "origin", (f"{shown.origin} in {describe_source(pin)}",)
        return
    if pin and pin.repo:
        yield "origin", (f"{shown.origin} in {describe_source(pin)}",)
        yield "licence", (_licence_text(shown.licence),)
    else:
        yield "origin", (f"{shown.origin} in the project",)
        if shown.licence and shown.licence.file:
            yield "licence", (_licence_text(shown.licence),)
    if shown.kind != "plugin":
        yield "active in", (", ".join(shown.active_in) or "no scope; this is upstream's version",)
    if shown.mode in ("extend", "patch", "replace"):
        yield "overlay", (str(shown.mode),)
    if shown.cost:
        noun = "always-on character" if shown.kind == RULE.word else "listing character"
        yield "cost", (f"{count(shown.cost.chars, noun)}, ~{shown.cost.tokens:,} tokens when used",)
    yield "members", shown.members
    yield "files", shown.files
    yield "can run", shown.runs or ("nothing",)


def _shown_json(shown: Shown) -> Shape:
    pin = shown.pin if shown.pin and shown.pin.repo else None
    return {
        "ok": True,
        "key": shown.name,
        "kind": shown.kind,
        "description": shown.description,
        "repo": pin.repo if pin else None,
        "ref": pin.ref if pin else None,
        "commit": pin.commit if pin else None,
        "origin": shown.origin,
        "license": shown.licence.expression if shown.licence else None,
        "mode": shown.mode,
        "active_in": shown.active_in,
        "chars": shown.cost.chars if shown.cost else None,
        "tokens": shown.cost.tokens if shown.cost else None,
        "files": shown.files,
        "members": shown.members,
        "runs": shown.runs,
        "text": shown.text,
        "programs": {path: _printable(file) for path, file in shown.programs.items()},
        "problems": problems_json(shown.warnings),
    }
