"""`serve`."""

from collections.abc import Mapping
from dataclasses import dataclass

from plugin_loom.base.errors import Problem, without_notes
from plugin_loom.clients.client import SKILL_KINDS
from plugin_loom.components.component import Component
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import start


@dataclass(frozen=True)
class ServedSkill:
    name: str
    description: str
    files: Mapping[str, bytes]
    """The skill's files, by their POSIX path within it."""


@dataclass(frozen=True)
class Served:
    skills: tuple[ServedSkill, ...]
    warnings: tuple[Problem, ...]


def skills_to_serve(request: Request) -> Served:
    """Everything is read now, so that the project is free for other commands while the server runs."""
    with start(request) as session:
        desired = resolve_locked(session)
        contents = desired.resolution.at(session.folder)
        skills = [_read(component) for kind in SKILL_KINDS for component in contents.of(kind)]
        skills.sort(key=lambda skill: skill.name)
        return Served(tuple(skills), (*session.warnings, *without_notes(desired.problems)))


def _read(component: Component) -> ServedSkill:
    files = {path: file.read() for path, file in sorted(component.files.items())}
    return ServedSkill(component.name, component.description, files)
