"""The verbs that start a project and shape it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from plugin_loom.base.errors import failure
from plugin_loom.cli import completion
from plugin_loom.cli.options import NoSync, PathOption, TargetOption, Yes, argument, command, flag, text
from plugin_loom.cli.render.sync import show_confirmed, show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import USAGE, Request

verbs = typer.Typer(rich_help_panel="Setting up")

_CATALOG = "A catalog in the config; with --personal, a skill."
_TOOLS = "project, skills, apm or claude. Default: the first tool found."
PersonalOption = Annotated[bool, flag("--personal", help="One skill, command or subagent, in this checkout only.")]


class Tool(StrEnum):
    PROJECT = "project"
    SKILLS = "skills"
    APM = "apm"
    CLAUDE = "claude"


def _refuse_with_personal(*given: object) -> None:
    if any(given):
        raise failure(
            USAGE, "`--personal` holds in every folder, and does not go with `--when`, `--path` or `--no-sync`"
        )


@command(verbs, "init", writes=True)
def _init(
    terminal: Terminal,
    request: Request,
    *,
    source_id: Annotated[str | None, text("--source-id", "ID", "The first source's id.")] = None,
    repo: Annotated[str | None, text("--repo", "URL", "Its git URL, or a path from the project root.")] = None,
    ref: Annotated[str | None, text("--ref", "REF", "Its tag, branch or commit.")] = None,
    targets: TargetOption = None,
    force: Annotated[bool, flag("--force", help="Set an existing config aside.")] = False,
    yes: Yes = False,
) -> None:
    """Write a short, commented plugin-loom.yaml."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.init import FirstSource, init

    choose = Prompter(terminal, yes=yes, dry_run=request.dry_run).choose_targets
    first = FirstSource(source_id, repo, ref)
    show_outcome(terminal, request, init(request, first, targets or (), choose, force=force))


@command(verbs, "import", writes=True)
def _import(
    terminal: Terminal,
    request: Request,
    *,
    tool: Annotated[Tool | None, text("--from", "TOOL", _TOOLS)] = None,
    into: Annotated[str | None, text("--into", "DIR", "The folder for hand-written files. Default: agent-kit.")] = None,
    yes: Yes = False,
) -> None:
    """Move in hand-written files, or what the skills CLI, APM or Claude Code installed."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.import_ import import_

    prompter = Prompter(terminal, yes=yes, dry_run=request.dry_run)
    show_confirmed(terminal, request, import_(request, prompter.confirm, tool, into))


@command(verbs, "enable", writes=True)
def _enable(
    terminal: Terminal,
    request: Request,
    catalog: Annotated[str, argument("[SOURCE/]CATALOG", _CATALOG, completion.TO_ENABLE)],
    *,
    when: Annotated[str | None, text("--when", "TEXT", "When an agent should use it. A catalog needs this.")] = None,
    personal: PersonalOption = False,
    path: PathOption = None,
    no_sync: NoSync = False,
) -> None:
    """Switch a catalog on in a folder's agent file, and sync."""
    from plugin_loom.operations.enable import enable, enable_personal

    if personal:
        _refuse_with_personal(when, path, no_sync)
        show_outcome(terminal, request, enable_personal(request, catalog))
        return
    show_outcome(terminal, request, enable(request, catalog, when, path, sync=not no_sync))


@command(verbs, "disable", writes=True)
def _disable(
    terminal: Terminal,
    request: Request,
    catalog: Annotated[str, argument("[SOURCE/]CATALOG", _CATALOG, completion.TO_DISABLE)],
    *,
    personal: PersonalOption = False,
    path: PathOption = None,
    no_sync: NoSync = False,
) -> None:
    """Switch a catalog off in a folder's agent file, and sync."""
    from plugin_loom.operations.enable import disable, disable_personal

    if personal:
        _refuse_with_personal(path, no_sync)
        show_outcome(terminal, request, disable_personal(request, catalog))
        return
    show_outcome(terminal, request, disable(request, catalog, path, sync=not no_sync))


@command(verbs, "remove", writes=True)
def _remove(
    terminal: Terminal,
    request: Request,
    what: Annotated[str, argument("SOURCE[/SKILL]", "A source, or one of its entries.", completion.CONFIGURED)],
    *,
    yes: Yes = False,
) -> None:
    """Remove a source or a skill, with its activations and generated files."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.remove import remove

    prompter = Prompter(terminal, yes=yes, dry_run=request.dry_run)
    show_confirmed(terminal, request, remove(request, what, prompter.confirm))


@command(verbs, "export", writes=True)
def _export(
    terminal: Terminal,
    request: Request,
    folder: Annotated[Path, argument("DIR", "A new or empty folder, or an earlier export.")],
    *,
    name: Annotated[str | None, text("--name", "NAME", "The plugin's name.")] = None,
    marketplace: Annotated[bool, flag("--marketplace", help="For Claude Code, Codex and Copilot to install.")] = False,
    only: Annotated[list[str] | None, text("--only", "SOURCE", "Just this source's components. Repeatable.")] = None,
    description: Annotated[str | None, text("--description", "TEXT", "What the plugin is for.")] = None,
    version: Annotated[str | None, text("--version", "V", "Its version. Default: a hash of the content.")] = None,
) -> None:
    """Write the working folder's package so that it stands alone."""
    from plugin_loom.cli.render.export import show_export
    from plugin_loom.operations.export import ExportOptions, export

    options = ExportOptions(name, description, version, only or (), is_marketplace=marketplace)
    show_export(terminal, export(request, folder, options), dry_run=request.dry_run)


@command(verbs, "clean", writes=True)
def _clean(
    terminal: Terminal,
    request: Request,
    *,
    cache: Annotated[bool, flag("--cache", help="Instead, drop from the cache what the lock does not need.")] = False,
) -> None:
    """Remove all that was generated. Hand edits are rescued."""
    from plugin_loom.cli.render.clean import show_pruned
    from plugin_loom.operations.clean import clean, clean_cache

    if cache:
        show_pruned(terminal, clean_cache(request), dry_run=request.dry_run)
    else:
        show_outcome(terminal, request, clean(request))


@command(verbs, "restore", writes=True)
def restore(terminal: Terminal, request: Request) -> None:
    """Bring back the git-ignored files of hooks and servers."""
    from plugin_loom.operations.restore import restore

    show_outcome(terminal, request, restore(request))
