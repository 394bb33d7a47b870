"""What another tool has installed, in the form that `import` takes from each of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import NOWHERE, Place, Problem, failure, raise_errors, warning
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.pipeline.resolving import expanded_project
from plugin_loom.pipeline.session import Session
from plugin_loom.resolve.build import Builder


@frozen
class ImportedEntry:
    name: str
    at: Place
    take: Callable[[], Addition]
    """A function that edits the config. It claims the installed copies once nothing can fail any more."""


@frozen
class ImportedProject:
    path: str
    entries: Sequence[ImportedEntry]
    targets: Sequence[str]
    """The clients that it installed for."""
    when_all: str
    when_some: str
    """`when_all` and `when_some` say what to do with the other tool's files, by how much was imported."""
    left: Sequence[Problem] = ()
    """What has no counterpart here."""
    finish: Callable[[], tuple[Sequence[Addition], Sequence[Problem]]] = lambda: ((), ())
    """A function that runs after the entries, and returns what else it has added and what it has left alone."""


def not_imported(name: str, at: Place, why: str, hint: str | None = None, *, details: Iterable[str] = ()) -> Problem:
    return warning("not-imported", f"`{name}` is not imported, and is left alone: {why}", at, hint, details=details)


def require_free_name(session: Session, key: Key) -> None:
    project = expanded_project(session)
    for other in [*(entry.key for entry in project.config.core), *project.local_skills]:
        if other != key and other.shares_name_with(key):
            raise failure(key.kind.duplicate, f"{other.subject} has that name already")


def require_usable(session: Session, source: str, choices: Sequence[SelectedComponent]) -> list[Component]:
    """Build the choices. What cannot be built fails here, alone, and not later with all the others."""
    pinned = session.pins.of(session.config_file.load().sources[source])
    raise_errors(pinned.source.problems)
    pinned.prefetch({choice.key: choice.candidate.location for choice in choices})
    return [Builder().from_source(pinned, choice.key, None, NOWHERE) for choice in choices]


def parse_their_json(path: str, data: bytes) -> Any:
    try:
        return schema.parse_json(data)
    except ValueError as bad:
        at = Place(path, getattr(bad, "lineno", None))
        raise failure("import-invalid", f"{path} is not JSON: {bad}", at) from None
