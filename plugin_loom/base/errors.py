"""Problems are values; one exception carries them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple


class Place(NamedTuple):
    """A path from the project root, and a line in it."""

    file: str | None = None
    line: int | None = None


NOWHERE = Place()


@dataclass(frozen=True)
class Problem:
    """Something wrong with a project or a source. `code` is stable; the wording is not."""

    code: str
    message: str
    file: str | None = None
    line: int | None = None
    hint: str | None = None
    details: tuple[str, ...] = ()
    severity: Literal["error", "warning", "note"] = "error"
    """A warning is something that the team should change. A note is a limit or a flaw that the team cannot change."""
    key: str | None = None
    """The component, source or scope that the problem is about, as the config spells it."""
    client: str | None = None
    """The client that a limit belongs to. The message then starts with `in CLIENT, `."""

    def about(self, key: object) -> "Problem":
        return replace(self, key=str(key))

    def in_client(self, client: str) -> "Problem":
        return replace(self, client=client, message=f"in {client}, {self.message}")

    @property
    def without_client(self) -> str:
        """The message, without the words that `in_client` put before it."""
        return self.message.removeprefix(f"in {self.client}, ")

    def as_warning(self) -> "Problem":
        return replace(self, severity="warning")

    def as_note(self) -> "Problem":
        return replace(self, severity="note")

    def as_error(self) -> "Problem":
        return replace(self, severity="error")

    def located(self, at: Place) -> "Problem":
        """Return the problem at the place where its subject is declared, unless it knows a better one."""
        if self.file:
            return self
        return replace(self, file=at.file, line=at.line)


class PluginLoomError(Exception):
    """The work could not be done. `problems` says why."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)

    @property
    def code(self) -> str:
        return self.problems[0].code

    def with_hint(self, hint: str) -> "PluginLoomError":
        return PluginLoomError(*(replace(problem, hint=hint) for problem in self.problems))


def error(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, *, details: Iterable[str] = ()
) -> Problem:
    return Problem(code, redact(message), at.file, at.line, hint and redact(hint), tuple(map(redact, details)))


def warning(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, *, details: Iterable[str] = ()
) -> Problem:
    return error(code, message, at, hint, details=details).as_warning()


def note(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, *, details: Iterable[str] = ()
) -> Problem:
    """Make a note. Notes with one message are shown together, so name the component in `details` and not there."""
    return error(code, message, at, hint, details=details).as_note()


def failure(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, *, details: Iterable[str] = ()
) -> PluginLoomError:
    return PluginLoomError(error(code, message, at, hint, details=details))


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def notes_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "note"]


def without_notes(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity != "note"]


def raise_errors(problems: Iterable[Problem]) -> None:
    errors = errors_in(problems)
    if errors:
        raise PluginLoomError(*errors)


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Note a failure and go on, so that one run reports everything."""
    try:
        yield
    except PluginLoomError as failed:
        problems.extend(failed.problems)


def suggest(typed: str, known: Iterable[str], noun: str) -> str:
    """Return a hint for a name that does not exist: the closest one, or else the choices."""
    from difflib import get_close_matches

    names = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(typed.lower()[:200], names, n=1, cutoff=0.7)
    if close:
        return f"did you mean `{names[close[0]]}`?"
    if names:
        return f"the {noun} are {some(names.values())}"
    return f"there are no {noun}"


def some(names: Iterable[str], most: int = 12) -> str:
    """Quote the first `most` names for a message, and count the rest."""
    quoted = [f"`{name}`" for name in names]
    shown = ", ".join(quoted[:most])
    if len(quoted) > most:
        return f"{shown} and {len(quoted) - most} more"
    return shown


def joined_with_and(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def redact(text: str) -> str:
    """Mask the credentials in URLs. Git repeats a URL after `insteadOf` has put a token in it."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1***@", text)


@contextmanager
def located(at: Place) -> Iterator[None]:
    try:
        yield
    except PluginLoomError as failed:
        raise PluginLoomError(*(problem.located(at) for problem in failed.problems)) from None


@contextmanager
def concerning(key: object) -> Iterator[None]:
    """Give a failure the key of the component that the block works on."""
    try:
        yield
    except PluginLoomError as failed:
        raise PluginLoomError(*(problem.about(problem.key or key) for problem in failed.problems)) from None


@contextmanager
def expecting(*codes: str) -> Iterator[None]:
    """Leave the block on a failure that the caller has an answer for. Any other goes on up."""
    try:
        yield
    except PluginLoomError as failed:
        if failed.code not in codes:
            raise
