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
    severity: Literal["error", "warning"] = "error"

    def as_warning(self) -> "Problem":
        return replace(self, severity="warning")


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


def error(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, details: Iterable[str] = ()
) -> Problem:
    return Problem(code, redact(message), at.file, at.line, hint and redact(hint), tuple(map(redact, details)))


def warning(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, details: Iterable[str] = ()
) -> Problem:
    return error(code, message, at, hint, details).as_warning()


def failure(
    code: str, message: str, at: Place = NOWHERE, hint: str | None = None, details: Iterable[str] = ()
) -> PluginLoomError:
    return PluginLoomError(error(code, message, at, hint, details))


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def raise_errors(problems: Iterable[Problem]) -> None:
    if found := errors_in(problems):
        raise PluginLoomError(*found)


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Note a failure and go on, so that one run reports everything."""
    try:
        yield
    except PluginLoomError as failed:
        problems.extend(failed.problems)


def placed(problem: Problem, subject: str, at: Place) -> Problem:
    """Say what a problem from a lower layer is about and, unless it knows better, where that is declared."""
    file, line = (problem.file, problem.line) if problem.file else at
    is_whole = problem.message.startswith(("source `", "sources "))
    return replace(
        problem, message=problem.message if is_whole else f"{subject} {problem.message}", file=file, line=line
    )


@contextmanager
def about(subject: str, at: Place = NOWHERE) -> Iterator[None]:
    try:
        yield
    except PluginLoomError as failed:
        raise PluginLoomError(*(placed(problem, subject, at) for problem in failed.problems)) from None


def suggest(typed: str, known: Iterable[str], noun: str) -> str:
    """A hint for a name that does not exist: the closest one, or else the choices."""
    from difflib import get_close_matches

    names = {name.lower(): name for name in sorted(known)}
    if close := get_close_matches(typed.lower()[:200], names, n=1, cutoff=0.7):
        return f"did you mean `{names[close[0]]}`?"
    return f"the {noun} are {some(names.values())}" if names else f"there are no {noun}"


def some(names: Iterable[str], most: int = 12) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def redact(text: str) -> str:
    """Git repeats URLs after `insteadOf` has put a token in them."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1***@", text)
