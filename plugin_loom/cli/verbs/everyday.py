"""The five verbs of every day."""

from enum import StrEnum
from typing import Annotated

import typer

from plugin_loom.cli.checking import run_check
from plugin_loom.cli.options import Effective, NoSync, PathOption, Yes, argument, command, flag, text
from plugin_loom.cli.outcomes import run_sync, show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

verbs = typer.Typer(rich_help_panel="Every day")


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"
    JSON = "json"


@command(verbs, "add", writes=True)
def _add(
    terminal: Terminal,
    request: Request,
    source: Annotated[
        str, argument("SOURCE", "owner/repo, owner/repo#ref, a git URL, a path, a browser link or an id.")
    ],
    *,
    skills: Annotated[
        list[str] | None, text("--skill", "NAME", "A name or path; NEW=NAME for an alias. Repeatable.")
    ] = None,
    servers: Annotated[list[str] | None, text("--mcp", "NAME", "An MCP server. Repeatable.")] = None,
    everything: Annotated[bool, flag("--all", help="Every skill, and no server.")] = False,
    only_list: Annotated[bool, flag("--list", help="Only show what the source has.")] = False,
    ref: Annotated[str | None, text("--ref", "REF", "A tag, branch or commit. Default: the default branch.")] = None,
    source_id: Annotated[str | None, text("--as", "ID", "The source's id. Default: owner-repo.")] = None,
    catalog: Annotated[str | None, text("--catalog", "NAME", "Put the skills in this catalog, not in core.")] = None,
    when: Annotated[str | None, text("--when", "TEXT", "Enable the catalog too, with this text.")] = None,
    path: PathOption = None,
    yes: Yes = False,
) -> None:
    """Add skills from a git repository, pin it, and sync."""
    from plugin_loom.cli.offers import show_offer
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.add import Wanted, add, browse

    wanted = Wanted(
        source,
        ref=ref,
        source_id=source_id,
        names={"--skill": skills or (), "--mcp": servers or ()},
        everything=everything,
        catalog=catalog,
        path=path,
        when=when,
    )
    if only_list:
        show_offer(terminal, browse(request, wanted))
        return
    prompter = Prompter(terminal, yes=yes, dry_run=request.dry_run)
    show_outcome(terminal, request, add(request, wanted, prompter))


@command(verbs, "sync", writes=True)
def _sync(
    terminal: Terminal,
    request: Request,
    *,
    locked: Annotated[bool, flag("--locked", help="Fail rather than change the lock.")] = False,
) -> None:
    """Write the lock, the package and the targets."""
    run_sync(terminal, request, locked=locked)


@command(verbs, "check")
def _check(
    terminal: Terminal,
    request: Request,
    *,
    strict: Annotated[bool, flag("--strict", help="Fail on warnings too.")] = False,
    style: Annotated[
        Format, text("--format", "FORMAT", "text, json, or github for workflow annotations.")
    ] = Format.TEXT,
) -> int:
    """Validate every scope, the lock and whatever output exists."""
    if style is Format.JSON:
        terminal.use_json()
    return run_check(terminal, request, strict=strict, for_github=style is Format.GITHUB)


@command(verbs, "update", writes=True)
def _update(
    terminal: Terminal,
    request: Request,
    source: Annotated[str | None, argument("[SOURCE]", "Default: every source.")] = None,
    *,
    to: Annotated[str | None, text("--to", "REF", "Move to this tag, branch or commit.")] = None,
    latest: Annotated[bool, flag("--latest", help="Move to the newest version tag.")] = False,
    rebase: Annotated[bool, flag("--rebase", help="Merge the patches that no longer apply.")] = False,
    no_sync: NoSync = False,
) -> None:
    """Move pins, sync, and print a summary for a pull request."""
    from plugin_loom.cli.upgrades import show_update
    from plugin_loom.operations.update import Move, update

    move = Move(source, to, latest=latest, rebase=rebase)
    show_update(terminal, request, update(request, move, sync=not no_sync))


@command(verbs, "list")
def _list(terminal: Terminal, request: Request, *, effective: Effective = False) -> None:
    """List sources, catalogs and skills, and where each is active."""
    from plugin_loom.cli.inventory import show_inventory
    from plugin_loom.operations.list_ import list_

    show_inventory(terminal, list_(request, effective=effective), effective=effective)
