"""Showing each warning code and each note once, with the components that it concerns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from plugin_loom.base.errors import Problem, joined_with_and, some

_ROOM_FOR_KEYS = 80
_MOST_LINES = 4
"""The most further warnings of one code that are spelled out. The rest are named by their keys."""


def grouped(problems: Iterable[Problem], *, each: bool = False) -> list[Problem]:
    """Merge the warnings of one code, and the notes of one message. Each error stays by itself.

    With `each`, a note names all of its components.
    """
    groups: dict[object, list[Problem]] = defaultdict(list)
    for number, problem in enumerate(problems):
        groups[_group_of(problem) or number].append(problem)
    merged = [
        _notes(group, each=each) if group[0].severity == "note" else _warnings(group) for group in groups.values()
    ]
    return _across_clients(merged)


def _across_clients(problems: list[Problem]) -> list[Problem]:
    """Say a limit once if several clients have it for the same components."""
    groups: dict[str | int, list[Problem]] = defaultdict(list)
    for number, problem in enumerate(problems):
        groups[problem.without_client if problem.client else number].append(problem)
    return [_in_all_of(group) for group in groups.values()]


def _in_all_of(limits: list[Problem]) -> Problem:
    first = limits[0]
    clients = [limit.client for limit in limits if limit.client]
    return replace(first, message=first.without_client).in_client(joined_with_and(clients)) if clients else first


def _group_of(problem: Problem) -> tuple[str, ...]:
    if problem.severity == "note":
        return problem.code, problem.message
    # A warning without a key is about one run, such as a rescue, and its hint is its own.
    return (problem.code,) if problem.severity == "warning" and problem.key else ()


def _notes(notes: list[Problem], *, each: bool) -> Problem:
    first = notes[0]
    keys = list(dict.fromkeys(note.key for note in notes if note.key))
    if not keys or (len(keys) == 1 and keys[0] in first.message):
        return first
    named = some(keys, len(keys)) if each else _briefly(keys)
    return replace(first, message=f"{first.message}: {named}", file=None, details=())


def _briefly(keys: list[str]) -> str:
    """Name as many components as fit a line. Long keys of one source go without that source's id."""
    most = max(1, _ROOM_FOR_KEYS // max(map(len, keys)))
    source = keys[0].partition("/")[0]
    if most == 1 and all(key.startswith(f"{source}/") for key in keys):
        keys = [key.removeprefix(f"{source}/") for key in keys]
    return some(keys, most)


def _warnings(warnings: list[Problem]) -> Problem:
    first, *others = warnings
    if not others:
        return first
    lines = [_further_line(other, first) for other in others[:_MOST_LINES]]
    if others[_MOST_LINES:]:
        lines.append(f"also: {some(str(other.key) for other in others[_MOST_LINES:])}")
    return replace(first, details=(*first.details, *lines))


def _further_line(warning: Problem, first: Problem) -> str:
    has_own_hint = warning.hint and warning.hint != first.hint
    return f"also: {warning.message}; {warning.hint}" if has_own_hint else f"also: {warning.message}"
