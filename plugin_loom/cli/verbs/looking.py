"""The verbs that only look."""

from enum import StrEnum
from typing import Annotated

import typer

from plugin_loom.base.errors import errors_in, failure
from plugin_loom.cli import completion
from plugin_loom.cli.options import Effective, argument, command, flag, text
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import USAGE, Request

verbs = typer.Typer(rich_help_panel="Looking")


class DiffFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"


@command(verbs, "tree")
def _tree(terminal: Terminal, request: Request) -> None:
    """Draw the scopes with their catalogs and context cost."""
    from plugin_loom.cli.render.tree import show_tree
    from plugin_loom.operations.tree import tree

    show_tree(terminal, tree(request))


@command(verbs, "why")
def _why(
    terminal: Terminal,
    request: Request,
    skill: Annotated[str, argument("SKILL", "A name, SOURCE/SKILL or mcp:SERVER.", completion.EXPLAINABLE)],
) -> None:
    """Say what activates a skill here, or how to."""
    from plugin_loom.cli.render.why import show_why
    from plugin_loom.operations.why import why

    show_why(terminal, why(request, skill))


@command(verbs, "show")
def _show(
    terminal: Terminal,
    request: Request,
    entry: Annotated[str, argument("SOURCE[/ENTRY]", "SOURCE is an id, or as for `add`.", completion.CONFIGURED)],
    *,
    with_programs: Annotated[bool, flag("--files", help="Also print each file that can run.")] = False,
) -> None:
    """Show a source, or a skill's origin, licence, files and text."""
    from plugin_loom.cli.render.show import show_entry, show_source
    from plugin_loom.operations.show import Shown, show

    shown = show(request, entry, with_programs=with_programs)
    if isinstance(shown, Shown):
        show_entry(terminal, shown)
    else:
        show_source(terminal, shown)


@command(verbs, "search")
def _search(
    terminal: Terminal,
    request: Request,
    words: Annotated[list[str], argument("WORDS", "To find in names and descriptions.")],
    *,
    within: Annotated[
        list[str] | None,
        text("--in", "SOURCE", "Search this, not the project's sources. Repeatable.", offers=completion.SOURCES),
    ] = None,
    limit: Annotated[int, text("--limit", "N", "How many to show. Default: 20.")] = 20,
) -> None:
    """Rank what the sources offer, each with the line that adds it."""
    from plugin_loom.cli.render.search import show_search
    from plugin_loom.operations.search import search

    if limit < 1:
        raise failure(USAGE, "`--limit` must be 1 or more")
    show_search(terminal, search(request, words, within or ()), limit)


@command(verbs, "diff")
def _diff(
    terminal: Terminal,
    request: Request,
    *,
    effective: Effective = False,
    exit_code: Annotated[bool, flag("--exit-code", help="Exit with 1 if there are changes.")] = False,
    word: Annotated[bool, flag("--word", help="Mark changed words, not lines.")] = False,
    base: Annotated[str | None, text("--base", "REF", "Compare with this commit of the project.")] = None,
    style: Annotated[
        DiffFormat, text("--format", "FORMAT", "With --base: text, or markdown for a pull request.")
    ] = DiffFormat.TEXT,
) -> int:
    """Show what sync would change, or what agents get differently since a commit."""
    as_markdown = style is DiffFormat.MARKDOWN
    if base is not None:
        from plugin_loom.cli.render.diff_base import show_comparison
        from plugin_loom.operations.diff.base import compare_with

        if effective or request.is_global:
            raise failure(USAGE, "`--base` is for a whole project, and does not go with `--effective` or `--global`")
        compared = compare_with(request, base)
        show_comparison(terminal, compared, by_word=word, as_markdown=as_markdown)
        return 1 if exit_code and compared.changed else 0
    if as_markdown:
        raise failure(USAGE, "`--format markdown` needs `--base REF`")
    from plugin_loom.cli.render.diff import show_diff
    from plugin_loom.operations.diff import diff

    diffed = diff(request, effective=effective)
    show_diff(terminal, diffed, by_word=word)
    return 1 if exit_code and diffed.steps else 0


@command(verbs, "outdated")
def _outdated(
    terminal: Terminal,
    request: Request,
    source: Annotated[str | None, argument("[SOURCE]", "Default: every source.", completion.SOURCES)] = None,
    *,
    exit_code: Annotated[bool, flag("--exit-code", help="Exit with 1 if a source is outdated.")] = False,
) -> int:
    """Show which sources have moved on, and what that means for your skills."""
    from plugin_loom.cli.render.outdated import show_outdated
    from plugin_loom.operations.outdated import outdated

    found = outdated(request, source)
    show_outdated(terminal, found)
    if errors_in(found.problems):
        return 1
    return 1 if exit_code and any(status.outdated for status in found.sources) else 0


@command(verbs, "serve")
def _serve(terminal: Terminal, request: Request) -> None:
    """Offer this folder's skills to an MCP client, over stdio."""
    from plugin_loom.operations.serve import skills_to_serve

    try:
        from plugin_loom.cli.mcpserver import serve
    except ImportError as missing:
        hint = "install the extra `plugin-loom[serve]`: in a clone of plugin-loom, `pipx install --force '.[serve]'`"
        message = "`serve` needs the MCP SDK, which is missing or of another version"
        raise failure("serve-unavailable", message, hint=hint, details=[str(missing)]) from None

    serve(terminal, skills_to_serve(request))
