"""Showing each warning code and each note once, with the components that it concerns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from plugin_loom.base.errors import Problem, some

_MOST_LINES = 4
"""The most further warnings of one code that are spelled out. The rest are named by their keys."""


def grouped(problems: Iterable[Problem]) -> list[Problem]:
    """Merge the warnings of one code, and the notes of one message. Each error stays by itself."""
    groups: dict[object, list[Problem]] = defaultdict(list)
    for number, problem in enumerate(problems):
        groups[_group_of(problem) or number].append(problem)
    return [_notes(group) if group[0].severity == "note" else _warnings(group) for group in groups.values()]


def _group_of(problem: Problem) -> tuple[str, ...]:
    if problem.severity == "note":
        return problem.code, problem.message
    # A warning without a key is about one run, such as a rescue, and its hint is its own.
    return (problem.code,) if problem.severity == "warning" and problem.key else ()


def _notes(notes: list[Problem]) -> Problem:
    keys = list(dict.fromkeys(note.key for note in notes if note.key))
    if not keys:
        return notes[0]
    return replace(notes[0], message=f"{notes[0].message}: {some(keys, 6)}", file=None, details=())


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
