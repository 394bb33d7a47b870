"""The verbs for someone who writes skills."""

from pathlib import Path
from typing import Annotated

import typer

from plugin_loom.cli import completion
from plugin_loom.cli.options import PathOption, argument, command, flag, text
from plugin_loom.cli.render.sync import show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

verbs = typer.Typer(rich_help_panel="Writing skills")


@command(verbs, "new", writes=True)
def _new(
    terminal: Terminal,
    request: Request,
    name: Annotated[str, argument("NAME", "Lower-case letters and digits, with hyphens between them.")],
    *,
    description: Annotated[str, text("--description", "TEXT", "When to use the skill, or the rule's text.")] = "",
    is_rule: Annotated[bool, flag("--rule", help="Start a rule, in the project's folder source.")] = False,
    path: PathOption = None,
) -> None:
    """Start a local skill or a rule, and sync."""
    from plugin_loom.operations.new import new, new_rule

    show_outcome(terminal, request, (new_rule if is_rule else new)(request, name, description, path))


@command(verbs, "link", writes=True)
def _link(
    terminal: Terminal,
    request: Request,
    source: Annotated[str, argument("SOURCE", "A source in the config.", completion.SOURCES)],
    folder: Annotated[Path, argument("DIR", "The top of a working copy of its repository.")],
) -> None:
    """Build a source from your working copy, in this checkout only."""
    from plugin_loom.operations.link import link

    show_outcome(terminal, request, link(request, source, folder))


@command(verbs, "unlink", writes=True)
def _unlink(
    terminal: Terminal,
    request: Request,
    source: Annotated[str | None, argument("[SOURCE]", "Default: every linked source.", completion.LINKED)] = None,
) -> None:
    """Go back to a source's pinned commit."""
    from plugin_loom.operations.link import unlink

    show_outcome(terminal, request, unlink(request, source))
