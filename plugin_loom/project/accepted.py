"""`accept`: the warnings and notes that a team has read."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place, Problem, some, warning
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.values import frozen

EVERY_KEY = "*"
ERRORS_TO_CHECK = ("over-budget", "client-file-ignored")
"""The warnings that `check` turns into errors. They cannot be accepted."""
_NEVER_UNUSED = (
    *("client-limit", "dependency-missing", "field-left-out", "hooks-below-root", "outside-reference"),
    *("data-visible", "server-rewritten", "server-secret", "server-variable"),
    *("description-long", "lfs-pointer", "submodule"),
    *("member-left-out", "part-left-out", "plugin-packages", "fetched-elsewhere"),
)
"""`accept-unused` is never given for these codes, because we now repair some of what an older release reported."""


@frozen
class Accepted:
    code: str
    key: str
    at: Place

    def covers(self, problem: Problem) -> bool:
        if problem.severity == "error" or problem.code in ERRORS_TO_CHECK:
            return False
        return problem.code == self.code and self.key in (EVERY_KEY, problem.key)


def unaccepted(
    problems: Iterable[Problem], accepted: Sequence[Accepted], selected_by_file: Mapping[str | None, Container[str]]
) -> tuple[Problem, ...]:
    """Drop the accepted problems. A base's entry holds only for what that base's own file selects."""

    def holds(entry: Accepted, problem: Problem) -> bool:
        is_in_reach = entry.at.file == CONFIG or problem.key in selected_by_file.get(entry.at.file, ())
        return is_in_reach and entry.covers(problem)

    return tuple(problem for problem in problems if not any(holds(entry, problem) for entry in accepted))


def idle_entries(problems: Sequence[Problem], accepted: Sequence[Accepted]) -> Iterator[Problem]:
    """Warn of the project's own entries that match none of its problems, the accepted ones included."""
    for entry in accepted:
        if entry.at.file != CONFIG or entry.code in _NEVER_UNUSED or any(map(entry.covers, problems)):
            continue
        keys = {problem.key for problem in problems if problem.key and replace(entry, key=EVERY_KEY).covers(problem)}
        hint = f"that warning is given for {some(sorted(keys))}" if keys else "drop the entry, or mend its code"
        message = f"`accept` has `{entry.code}` for `{entry.key}`, and there is no such warning"
        yield warning("accept-unused", message, entry.at, hint)
