"""The verbs of `override`."""

from pathlib import Path
from typing import Annotated

import typer

from plugin_loom.cli import completion
from plugin_loom.cli.help import PlainGroup
from plugin_loom.cli.options import argument, command, text
from plugin_loom.cli.render.sync import show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

verbs = typer.Typer(
    cls=PlainGroup, no_args_is_help=True, help="Customise a skill, and keep the change through upgrades."
)

SkillArgument = Annotated[
    str, argument("SOURCE/SKILL", "A skill, by the name that it is selected by.", completion.SELECTED)
]


@command(verbs, "patch", writes=True)
def _patch(
    terminal: Terminal,
    request: Request,
    skill: SkillArgument,
    *,
    origin: Annotated[Path | None, text("--from", "DIR", "Take the edits from this folder.")] = None,
    include: Annotated[list[str] | None, text("--include", "PATH", "Capture this new file or folder too.")] = None,
) -> None:
    """Capture your edits to a generated copy as a patch."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.override import override_patch
    from plugin_loom.operations.override.new_files import NewFiles

    prompter = Prompter(terminal, yes=False, dry_run=request.dry_run)
    new_files = NewFiles(include or (), prompter.captures)
    show_outcome(terminal, request, override_patch(request, skill, origin, new_files))


@command(verbs, "extend", writes=True)
def _extend(terminal: Terminal, request: Request, skill: SkillArgument) -> None:
    """Add text and files of your own to a skill."""
    from plugin_loom.operations.override import override_extend

    show_outcome(terminal, request, override_extend(request, skill))


@command(verbs, "replace", writes=True)
def _replace(
    terminal: Terminal,
    request: Request,
    skill: SkillArgument,
    *,
    reason: Annotated[str, text("--reason", "TEXT", "Why the project departs from upstream.")],
) -> None:
    """Use your own copy in place of a skill."""
    from plugin_loom.operations.override import override_replace

    show_outcome(terminal, request, override_replace(request, skill, reason))


@command(verbs, "remove", writes=True)
def _remove(
    terminal: Terminal,
    request: Request,
    skill: Annotated[str, argument("SOURCE/SKILL", "A skill that has an override.", completion.OVERRIDDEN)],
) -> None:
    """Drop an override, and leave its files."""
    from plugin_loom.operations.override import override_remove

    show_outcome(terminal, request, override_remove(request, skill))
