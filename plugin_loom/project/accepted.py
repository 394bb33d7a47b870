"""`accept`: the warnings that a team has read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from plugin_loom.base.errors import Place, Problem, some, warning

EVERY_KEY = "*"
_ERRORS_TO_CHECK = ("over-budget",)


@dataclass(frozen=True)
class Accepted:
    code: str
    key: str
    at: Place

    def covers(self, problem: Problem) -> bool:
        if problem.severity == "error" or problem.code in _ERRORS_TO_CHECK:
            return False
        return problem.code == self.code and self.key in (EVERY_KEY, problem.key)


def unaccepted(problems: Iterable[Problem], accepted: Sequence[Accepted]) -> tuple[Problem, ...]:
    return tuple(problem for problem in problems if not any(entry.covers(problem) for entry in accepted))


def idle_entries(problems: Sequence[Problem], accepted: Sequence[Accepted]) -> Iterator[Problem]:
    """`problems` are all that the project has, the accepted ones too."""
    for entry in accepted:
        if any(map(entry.covers, problems)):
            continue
        keys = {problem.key for problem in problems if problem.key and replace(entry, key=EVERY_KEY).covers(problem)}
        hint = f"that warning is given for {some(sorted(keys))}" if keys else "drop the entry, or mend its code"
        message = f"`accept` has `{entry.code}` for `{entry.key}`, and there is no such warning"
        yield warning("accept-unused", message, entry.at, hint)
