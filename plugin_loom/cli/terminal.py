"""Lines, problems and progress. Rich is loaded only for a terminal, and never reads our text as markup."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TextIO

from plugin_loom.base.errors import Problem
from plugin_loom.base.observer import NO_LOCKS, Observer
from plugin_loom.base.regex import regex
from plugin_loom.cli.grouping import grouped
from plugin_loom.cli.wrapping import wrap

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, TaskID
    from rich.text import Text

Part = str | tuple[str, str]
"""Text, or text and its style."""

_UNSAFE = regex("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_SHOWN_WHEN_QUIET = ("rescued", "interrupted", "not-imported", "tag-moved", "base-unknown", "stashed")
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_FOR_A_RUNNER = regex(r"^\s*:(?=:)|##(?=(?:vso)?\[)")


def clean(text: str) -> str:
    """Spell out what would steer a terminal or hide from a reader."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def _inert(line: str) -> str:
    """Return the line in a form that is safe in a CI log.

    A CI runner obeys a line that starts with `::`, or has `##[` in it. One of those characters is spelled out.
    """
    return _FOR_A_RUNNER.sub(lambda found: f"{found[0][:-1]}\\x{ord(found[0][-1]):02x}", line)


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def styled(*parts: Part) -> "Text":
    from rich.text import Text

    return Text.assemble(*map(_cleaned, parts))


@cache
def console(stream: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False)


class Terminal(Observer):
    def __init__(self, *, quiet: bool = False, verbose: bool = False, as_json: bool = False) -> None:
        self.quiet = quiet
        self.verbose = verbose
        self.as_json = False
        self.can_prompt = bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
        self.is_screen = sys.stdout.isatty()
        self.spelled: Callable[[str], str] = str
        """How a message is put for this command. Data is never changed."""
        self._guard = threading.RLock()
        self._said: set[str] = set()
        self._forewarned: Sequence[Problem] = ()
        self._progress: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        if as_json:
            self.use_json()

    def use_json(self) -> None:
        self.as_json = True
        self.can_prompt = False
        self.forbids_prompts = True

    def data(self, *parts: Part, end: str = "\n") -> None:
        """Print what the command was asked for: on stdout, even when quiet."""
        self._write(sys.stdout, parts, end)

    def annotate(self, command: str) -> None:
        """Print a line that a CI runner is meant to obey."""
        self.settle()
        sys.stdout.write(command + "\n")

    def status(self, *parts: Part) -> None:
        if not self.quiet:
            self._write_wrapped(sys.stdout, self._respelled(parts))

    def note(self, *parts: Part, indent: int = 2) -> None:
        if not self.quiet:
            self.alert(*parts, indent=indent)

    def alert(self, *parts: Part, indent: int = 2) -> None:
        """Write a line to standard error. `indent` is that of each further line, where a terminal makes it wrap."""
        self._write_wrapped(sys.stderr, self._respelled(parts), hanging=" " * indent)

    def wrapped(self, margin: str, parts: list[Part], hanging: str | None = None) -> None:
        """Data that, on a terminal, wraps between words. Each further line starts with `hanging`, or the margin."""
        self._write_wrapped(sys.stdout, parts, margin=margin, hanging=hanging or margin)

    def labelled(self, label: str, *parts: Part) -> None:
        self.wrapped(f"  {label:<11}", list(parts), " " * 13)

    def row(self, *cells: str) -> None:
        self.data("\t".join(map(one_line, cells)))

    def json(self, document: object) -> None:
        self.settle()
        text = re.sub(r"##(?=(vso)?\[)", r"#\\u0023", json.dumps(document, indent=2))
        sys.stdout.write(text + "\n")

    def forewarn(self, problems: Sequence[Problem]) -> None:
        """Show warnings and notes before a question. `warnings` does not repeat them after the answer."""
        self.problems(problems)
        self._forewarned = problems

    def warnings(self, problems: Iterable[Problem]) -> None:
        problems = [problem for problem in problems if problem not in self._forewarned]
        if self.quiet:
            problems = filter(_must_not_be_missed, problems)
        self.problems(problems)

    def notes(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.note(("note:", "bold cyan"), f" {note}")

    def problems(self, problems: Iterable[Problem]) -> None:
        for problem in grouped(problems, each=self.verbose):
            self.alert((f"{problem.severity}:", f"bold {_COLOURS[problem.severity]}"), f" {problem.message}")
            if problem.file:
                self.alert(("  at ", "dim"), problem.file + (f":{problem.line}" if problem.line else ""))
            for line in problem.details:
                self.alert(f"    {line}", indent=6)
            if problem.hint:
                self.alert(("hint:", "bold cyan"), f" {problem.hint}")

    def settle(self) -> None:
        """Take the progress bars away."""
        with self._guard:
            if self._progress:
                self._progress.stop()
                self._progress = None
                self._tasks = {}

    def fetching(self, source: str, fraction: float) -> None:
        if self.quiet:
            return
        if self.verbose or not sys.stderr.isatty():
            self._once(f"fetching {source}")
            return
        with self._guard:
            if self._progress is None:
                self._progress = _start_progress()
            if source not in self._tasks:
                self._tasks[source] = self._progress.add_task(clean(source), total=1)
            self._progress.update(self._tasks[source], completed=fraction)

    def waiting(self, what: str) -> None:
        self._once(f"waiting for {what}")

    def cannot_lock(self) -> None:
        self._once(f"warning: {NO_LOCKS}")

    def running(self, command: str) -> None:
        if self.verbose:
            self.alert((f"+ {command}", "dim"))

    @contextmanager
    def prompting(self) -> Iterator[None]:
        with self._guard:
            self.settle()
            yield

    def _respelled(self, parts: Iterable[Part]) -> list[Part]:
        return [self.spelled(part) if isinstance(part, str) else part for part in parts]

    def _once(self, line: str) -> None:
        with self._guard:
            if line not in self._said:
                self._said.add(line)
                self.alert(line)

    def _write(self, stream: TextIO, parts: Iterable[Part], end: str = "\n") -> None:
        with self._guard:
            self.settle()
            if stream is sys.stderr:
                sys.stdout.flush()
            if stream.isatty() and not all(isinstance(part, str) for part in parts):
                console(stream).print(styled(*parts), soft_wrap=True)
            else:
                stream.write(_inert("".join(text for text, _ in map(_cleaned, parts))) + end)

    def _write_wrapped(self, stream: TextIO, parts: list[Part], *, margin: str = "", hanging: str = "  ") -> None:
        if not stream.isatty():
            self._write(stream, [margin, *parts])
            return
        screen = console(stream)
        with self._guard:
            self.settle()
            sys.stdout.flush()
            for line in wrap(styled(*parts), screen.width, styled((margin, "dim")), styled((hanging, "dim"))):
                inert = _inert(line.plain)
                screen.print(line if inert == line.plain else inert, soft_wrap=True)


def _cleaned(part: Part) -> tuple[str, str]:
    if isinstance(part, str):
        return clean(part), ""
    text, style = part
    return clean(text), style


def _must_not_be_missed(problem: Problem) -> bool:
    return problem.severity == "error" or problem.code in _SHOWN_WHEN_QUIET


def _start_progress() -> "Progress":
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("fetching {task.description}", markup=False), BarColumn(), TaskProgressColumn()
    screen = console(sys.stderr)
    progress = Progress(*columns, console=screen, transient=True, redirect_stdout=False, redirect_stderr=False)
    progress.start()
    return progress
