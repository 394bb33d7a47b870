"""The five verbs of every day."""

from enum import StrEnum
from typing import Annotated

import typer

from plugin_loom.base.errors import failure, some
from plugin_loom.cli import completion
from plugin_loom.cli.help import AFTER_DASHES
from plugin_loom.cli.options import Effective, NoSync, PathOption, TargetOption, Yes, argument, command, flag, text
from plugin_loom.cli.render.check import run_check
from plugin_loom.cli.render.sync import run_sync, show_confirmed
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import USAGE, Request

verbs = typer.Typer(rich_help_panel="Every day")
_OWN_SERVER = "A server of your own"


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"
    SARIF = "sarif"
    JSON = "json"


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CYCLONEDX = "cyclonedx"


@command(verbs, "add", writes=True)
def _add(
    terminal: Terminal,
    request: Request,
    words: Annotated[
        list[str] | None,
        argument(
            "SOURCE", "owner/repo, owner/repo#ref, a git URL, a path, a browser link or an id.", completion.SOURCES
        ),
    ] = None,
    *,
    skills: Annotated[
        list[str] | None,
        text("--skill", "NAME", "A name or path; NEW=NAME for an alias. Repeatable.", offers=completion.OFFERED),
    ] = None,
    plugins: Annotated[
        list[str] | None, text("--plugin", "NAME", "A plugin's skills, commands and subagents. Repeatable.")
    ] = None,
    hooks: Annotated[bool, flag("--hooks", help="That plugin's hooks too.")] = False,
    settings: Annotated[list[str] | None, text("--set", "K=V", "A value for a plugin's setting. Repeatable.")] = None,
    subagents: Annotated[list[str] | None, text("--agent", "NAME", "A subagent. Repeatable.")] = None,
    commands: Annotated[list[str] | None, text("--command", "NAME", "A command. Repeatable.")] = None,
    rules: Annotated[list[str] | None, text("--rule", "NAME", "A rule. Repeatable.")] = None,
    servers: Annotated[list[str] | None, text("--mcp", "NAME", "An MCP server. Repeatable.")] = None,
    everything: Annotated[bool, flag("--all", help="Every skill, and no server.")] = False,
    follow: Annotated[bool, flag("--follow", help="With --all: later skills too, as updates bring them.")] = False,
    only_list: Annotated[bool, flag("--list", help="Only show what the source has.")] = False,
    list_plugins: Annotated[bool, flag("--plugins", help="With --list in a pipe: every kind, and plugins.")] = False,
    ref: Annotated[str | None, text("--ref", "REF", "A tag, branch or commit. Default: the default branch.")] = None,
    source_id: Annotated[str | None, text("--as", "ID", "The source's id. Default: owner-repo.")] = None,
    catalog: Annotated[str | None, text("--catalog", "NAME", "Put the skills in this catalog, not in core.")] = None,
    when: Annotated[str | None, text("--when", "TEXT", "Enable the catalog too, with this text.")] = None,
    path: PathOption = None,
    targets: TargetOption = None,
    url: Annotated[str | None, text("--url", "URL", "Where the server of --mcp is.", _OWN_SERVER)] = None,
    headers: Annotated[list[str] | None, text("--header", "K=V", "A header for it. Repeatable.", _OWN_SERVER)] = None,
    env: Annotated[
        list[str] | None, text("--env", "K=V", "A variable for the command after `--`. Repeatable.", _OWN_SERVER)
    ] = None,
    after_dashes: Annotated[int, typer.Option(AFTER_DASHES, hidden=True)] = 0,
    yes: Yes = False,
) -> None:
    """Add skills, plugins or servers, pin their source, and sync."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.cli.render.offer import show_offer
    from plugin_loom.operations.add import add, browse
    from plugin_loom.operations.add.options import AddOptions, ServerOptions

    needs_source = skills or plugins or subagents or commands or rules or everything or only_list or ref or source_id
    has_command = servers and (not needs_source or len(words or []) > after_dashes)
    if list_plugins and len(words or []) > 1:
        raise failure(USAGE, "`--plugins` only lists, and takes no name", hint="did you mean `--plugin`?")
    source, server_command = _source_and_command(words or [], after_dashes if has_command else 0)
    options = AddOptions(
        source,
        ref=ref,
        source_id=source_id,
        names={
            "--skill": skills or (),
            "--mcp": servers or (),
            "--agent": subagents or (),
            "--command": commands or (),
            "--rule": rules or (),
        },
        plugins=plugins or (),
        hooks=hooks,
        settings=settings or (),
        server=ServerOptions(url, headers or (), env or (), server_command),
        everything=everything,
        follows=follow,
        catalog=catalog,
        path=path,
        when=when,
        targets=targets or (),
    )
    if only_list or list_plugins:
        every_kind = list_plugins or terminal.is_screen or terminal.as_json
        show_offer(terminal, browse(request, options, every_kind=every_kind))
        return
    prompter = Prompter(terminal, yes=yes, dry_run=request.dry_run)
    show_confirmed(terminal, request, add(request, options, prompter))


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
        Format, text("--format", "FORMAT", "text, json, sarif, or github for workflow annotations.")
    ] = Format.TEXT,
) -> int:
    """Validate every scope, the lock and whatever output exists."""
    if style is Format.JSON:
        terminal.use_json()
    if style is Format.SARIF:
        from plugin_loom.cli.render.sarif import run_check_as_sarif

        return run_check_as_sarif(terminal, request, strict=strict)
    return run_check(terminal, request, strict=strict, for_github=style is Format.GITHUB)


@command(verbs, "update", writes=True)
def _update(
    terminal: Terminal,
    request: Request,
    source: Annotated[str | None, argument("[SOURCE]", "Default: every source.", completion.SOURCES)] = None,
    *,
    to: Annotated[str | None, text("--to", "REF", "Move to this tag, branch or commit.")] = None,
    latest: Annotated[bool, flag("--latest", help="Move to the newest version tag.")] = False,
    rebase: Annotated[bool, flag("--rebase", help="Merge the patches that no longer apply.")] = False,
    no_sync: NoSync = False,
) -> None:
    """Move pins, sync, and print a summary for a pull request."""
    from plugin_loom.cli.render.update import show_update
    from plugin_loom.operations.update import UpdateOptions, update

    move = UpdateOptions(source, to, latest=latest, rebase=rebase)
    show_update(terminal, request, update(request, move, sync=not no_sync))


@command(verbs, "list")
def _list(
    terminal: Terminal,
    request: Request,
    *,
    effective: Effective = False,
    unmanaged: Annotated[bool, flag("--unmanaged", help="What clients' files hold that is not in the lock.")] = False,
    style: Annotated[
        ListFormat, text("--format", "FORMAT", "text, json, or cyclonedx for a bill of materials.")
    ] = ListFormat.TEXT,
) -> None:
    """List sources, catalogs and skills, and where each is active."""
    if style is ListFormat.CYCLONEDX:
        from plugin_loom.cli.render.cyclonedx import show_bill
        from plugin_loom.operations.list_.bill_of_materials import bill_of_materials

        show_bill(terminal, bill_of_materials(request, effective=effective))
        return
    from plugin_loom.cli.render.list_ import show_list, show_unmanaged
    from plugin_loom.operations.list_ import list_
    from plugin_loom.operations.list_.unmanaged import list_unmanaged

    if style is ListFormat.JSON:
        terminal.use_json()
    if unmanaged:
        show_unmanaged(terminal, list_unmanaged(request))
        return
    inventory = list_(request, effective=effective, with_licences=terminal.as_json or terminal.is_screen)
    show_list(terminal, inventory, effective=effective)


def _source_and_command(words: list[str], in_command: int) -> tuple[str | None, list[str]]:
    sources = words[: len(words) - in_command]
    if len(sources) > 1:
        hint = "give `--skill` before each name, and `--` before a server's command"
        raise failure(USAGE, f"`add` takes one SOURCE, and was given {some(sources)}", hint=hint)
    return next(iter(sources), None), words[len(sources) :]
