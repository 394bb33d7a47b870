"""The commands and their options. Each imports its work when it runs, which keeps `--help` and completion quick."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from plugin_loom.base.errors import count, errors_in
from plugin_loom.base.version import VERSION
from plugin_loom.cli.options import argument, command, flag, text
from plugin_loom.cli.syncing import run_check, run_sync, show_outcome
from plugin_loom.cli.terminal import Terminal
from plugin_loom.model import describe_scope
from plugin_loom.pipeline.request import Request

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
override = typer.Typer(no_args_is_help=True, help="Customise a skill, and keep the change through upgrades.")
app.add_typer(override, name="override")

CatalogArgument = Annotated[str, argument("SOURCE/CATALOG", "A catalog in the config.")]
SkillArgument = Annotated[str, argument("SOURCE/SKILL", "A skill, by the name that it is selected by.")]
PathOption = Annotated[str | None, text("--path", "DIR", "The scope, from the working folder. Default: the root.")]
NoSync = Annotated[bool, flag("--no-sync", help="Only edit the file.")]
Yes = Annotated[bool, flag("--yes", "-y", help="Do not ask.")]
Effective = Annotated[bool, flag("--effective", help="Only the working folder's package.")]


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"
    JSON = "json"


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"plugin-loom {VERSION}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Pin agent skills from git, switch them on per folder, and keep your changes to them."""


@command(app, "init", writes=True)
def init_(
    terminal: Terminal,
    request: Request,
    source_id: Annotated[str | None, text("--source-id", "ID", "The first source's id.")] = None,
    repo: Annotated[str | None, text("--repo", "URL", "Its git URL, or a path from the project root.")] = None,
    ref: Annotated[str | None, text("--ref", "REF", "Its tag, branch or commit.")] = None,
    force: Annotated[bool, flag("--force", help="Set an existing config aside.")] = False,
) -> None:
    """Write a short, commented plugin-loom.yaml."""
    from plugin_loom.operations.init import init

    show_outcome(terminal, request, init(request, source_id, repo, ref, force))


@command(app, "add", writes=True)
def add_(
    terminal: Terminal,
    request: Request,
    source: Annotated[
        str, argument("SOURCE", "owner/repo, owner/repo#ref, a git URL, a path, a browser link or an id.")
    ],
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
    from plugin_loom.cli.prompts import Prompter, show_offer
    from plugin_loom.operations.add import Wanted, add, browse

    wanted = Wanted(source, ref, source_id, skills or (), servers or (), everything, catalog, path, when)
    if only_list:
        show_offer(terminal, browse(request, wanted))
    else:
        prompter = Prompter(terminal, yes, request.dry_run)
        show_outcome(terminal, request, add(request, wanted, prompter.choose, prompter.confirm))


@command(app, "remove", writes=True)
def remove_(
    terminal: Terminal,
    request: Request,
    what: Annotated[str, argument("SOURCE[/SKILL]", "A source, or one of its skills or servers.")],
    yes: Yes = False,
) -> None:
    """Remove a source or a skill, with its activations and generated files."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.remove import remove

    show_outcome(terminal, request, remove(request, what, Prompter(terminal, yes, request.dry_run).confirm))


@command(app, "import", writes=True)
def import_(terminal: Terminal, request: Request, yes: Yes = False) -> None:
    """Move over from the skills CLI's skills-lock.json."""
    from plugin_loom.cli.prompts import Prompter
    from plugin_loom.operations.migrate import migrate

    show_outcome(terminal, request, migrate(request, Prompter(terminal, yes, request.dry_run).confirm))


@command(app, "enable", writes=True)
def enable_(
    terminal: Terminal,
    request: Request,
    catalog: CatalogArgument,
    when: Annotated[str, text("--when", "TEXT", "When an agent should use the catalog.")],
    path: PathOption = None,
    no_sync: NoSync = False,
) -> None:
    """Switch a catalog on in a folder's agent file, and sync."""
    from plugin_loom.operations.enable import enable

    show_outcome(terminal, request, enable(request, catalog, when, path, not no_sync))


@command(app, "disable", writes=True)
def disable_(
    terminal: Terminal, request: Request, catalog: CatalogArgument, path: PathOption = None, no_sync: NoSync = False
) -> None:
    """Switch a catalog off in a folder's agent file, and sync."""
    from plugin_loom.operations.enable import disable

    show_outcome(terminal, request, disable(request, catalog, path, not no_sync))


@command(app, "sync", writes=True)
def sync_(
    terminal: Terminal,
    request: Request,
    locked: Annotated[bool, flag("--locked", help="Fail rather than change the lock.")] = False,
) -> None:
    """Write the lock, the package and the targets."""
    run_sync(terminal, request, locked)


@command(app, "check")
def check_(
    terminal: Terminal,
    request: Request,
    strict: Annotated[bool, flag("--strict", help="Fail on warnings too.")] = False,
    style: Annotated[
        Format, text("--format", "FORMAT", "text, json, or github for workflow annotations.")
    ] = Format.TEXT,
) -> int:
    """Validate every scope, the lock and whatever output exists."""
    terminal.as_json |= style is Format.JSON
    return run_check(terminal, request, strict, style is Format.GITHUB)


@command(app, "list")
def list_(terminal: Terminal, request: Request, effective: Effective = False) -> None:
    """List sources, catalogs and skills, and where each is active."""
    from plugin_loom.cli import reports
    from plugin_loom.operations.listing import listing

    if not reports.as_json(terminal, found := listing(request, effective)):
        (reports.show_effective if effective else reports.show_everything)(terminal, found)


@command(app, "tree")
def tree_(terminal: Terminal, request: Request) -> None:
    """Draw the scopes with their catalogs and context cost."""
    from plugin_loom.cli import reports
    from plugin_loom.operations.tree import tree

    if not reports.as_json(terminal, found := tree(request)):
        reports.show_tree(terminal, found)


@command(app, "why")
def why_(
    terminal: Terminal,
    request: Request,
    skill: Annotated[str, argument("SKILL", "A name, SOURCE/SKILL or mcp:SERVER.")],
) -> None:
    """Say what activates a skill here, or how to."""
    from plugin_loom.cli import reports
    from plugin_loom.operations.why import why

    if not reports.as_json(terminal, found := why(request, skill)):
        reports.show_why(terminal, found)


@command(app, "diff")
def diff_(
    terminal: Terminal,
    request: Request,
    effective: Effective = False,
    exit_code: Annotated[bool, flag("--exit-code", help="Exit with 1 if there are changes.")] = False,
    word: Annotated[bool, flag("--word", help="Mark changed words, not lines.")] = False,
) -> int:
    """Show what sync would change."""
    from plugin_loom.cli.diffs import show_diff
    from plugin_loom.operations.diff import diff

    show_diff(terminal, found := diff(request, effective), word)
    return exit_code and bool(found.steps)


@command(app, "outdated")
def outdated_(
    terminal: Terminal,
    request: Request,
    exit_code: Annotated[bool, flag("--exit-code", help="Exit with 1 if a source is outdated.")] = False,
) -> int:
    """Show which sources have moved on, and what that means for your skills."""
    from plugin_loom.cli.upgrades import show_outdated
    from plugin_loom.operations.outdated import outdated

    show_outdated(terminal, found := outdated(request))
    return bool(errors_in(found.problems)) or (exit_code and any(source.outdated for source in found.sources))


@command(app, "update", writes=True)
def update_(
    terminal: Terminal,
    request: Request,
    source: Annotated[str | None, argument("[SOURCE]", "Default: every source.")] = None,
    to: Annotated[str | None, text("--to", "REF", "Move to this tag, branch or commit.")] = None,
    latest: Annotated[bool, flag("--latest", help="Move to the newest version tag.")] = False,
    rebase: Annotated[bool, flag("--rebase", help="Merge the patches that no longer apply.")] = False,
    no_sync: NoSync = False,
) -> None:
    """Move pins, sync, and print a summary for a pull request."""
    from plugin_loom.cli.upgrades import show_update
    from plugin_loom.operations.update import update

    show_update(terminal, request, update(request, source, to, latest, rebase, not no_sync))


@command(app, "export", writes=True)
def export_(
    terminal: Terminal,
    request: Request,
    folder: Annotated[Path, argument("DIR", "A new or empty folder, or an earlier export.")],
    name: Annotated[str | None, text("--name", "NAME", "The plugin's name.")] = None,
) -> None:
    """Write the working folder's package so that it stands alone."""
    from plugin_loom.operations.export import export

    done = export(request, folder, name)
    terminal.warnings(done.warnings)
    if terminal.as_json:
        document = asdict(done)
        terminal.json({"ok": True, "dry_run": request.dry_run, "problems": document.pop("warnings"), **document})
        return
    verb = "Up to date:" if not done.changed else "Would export" if request.dry_run else "Exported"
    holds = count(len(done.skills), "skill") + f" and {count(len(done.servers), 'MCP server')}" * bool(done.servers)
    terminal.status(
        (verb, "bold green"), f" {done.name} {done.version} in {done.path}: {holds} of {describe_scope(done.scope)}."
    )


@command(override, "patch", writes=True)
def patch_(
    terminal: Terminal,
    request: Request,
    skill: SkillArgument,
    origin: Annotated[Path | None, text("--from", "DIR", "Take the edits from this folder.")] = None,
) -> None:
    """Capture your edits to a generated copy as a patch."""
    from plugin_loom.operations.capture import capture

    show_outcome(terminal, request, capture(request, skill, origin))


@command(override, "extend", writes=True)
def extend_(terminal: Terminal, request: Request, skill: SkillArgument) -> None:
    """Add text and files of your own to a skill."""
    from plugin_loom.operations.override import extend

    show_outcome(terminal, request, extend(request, skill))


@command(override, "replace", writes=True)
def replace_(
    terminal: Terminal,
    request: Request,
    skill: SkillArgument,
    reason: Annotated[str, text("--reason", "TEXT", "Why the project departs from upstream.")],
) -> None:
    """Use your own copy in place of a skill."""
    from plugin_loom.operations.override import replace

    show_outcome(terminal, request, replace(request, skill, reason))


@command(override, "remove", writes=True)
def drop_(terminal: Terminal, request: Request, skill: SkillArgument) -> None:
    """Drop an override, and leave its files."""
    from plugin_loom.operations.override import remove

    show_outcome(terminal, request, remove(request, skill))
