"""Declaring a verb, and the options that every verb takes after it."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from plugin_loom.cli.completion import Completer
from plugin_loom.cli.exits import perform
from plugin_loom.cli.help import PlainCommand
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

Command = Callable[..., int | None]


def flag(*names: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar="", help=help, rich_help_panel=panel, show_default=False)


def text(name: str, metavar: str, help: str, panel: str | None = None, *, offers: Completer | None = None) -> Any:
    return typer.Option(
        name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, autocompletion=offers
    )


def argument(metavar: str, help: str, offers: Completer | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False, autocompletion=offers)


PathOption = Annotated[str | None, text("--path", "DIR", "The scope, from the working folder. Default: the root.")]
TargetOption = Annotated[list[str] | None, text("--target", "NAME", "A client to write for. Repeatable.")]
NoSync = Annotated[bool, flag("--no-sync", help="Only edit the file.")]
Yes = Annotated[bool, flag("--yes", "-y", help="Do not ask.")]
Effective = Annotated[bool, flag("--effective", help="Only the working folder's package.")]


def _common(
    *,
    dry_run: Annotated[bool, flag("--dry-run", help="Show what would change, and write nothing.")] = False,
    needless_yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: Annotated[bool, flag("--json", help="Print the result as JSON.", panel="Common")] = False,
    is_global: Annotated[bool, flag("--global", "-g", help="Your own set, for every project.", panel="Common")] = False,
    project_root: Annotated[Path | None, text("--project-root", "DIR", "The folder of the config.", "Common")] = None,
    cwd: Annotated[Path | None, text("--cwd", "DIR", "The working folder.", "Common")] = None,
    offline: Annotated[bool, flag("--offline", help="Use only the cache and the lock.", panel="Common")] = False,
    quiet: Annotated[bool, flag("--quiet", "-q", help="Print only data and errors.", panel="Common")] = False,
    verbose: Annotated[bool, flag("--verbose", "-v", help="Print git commands and each path.", panel="Common")] = False,
) -> tuple[Terminal, Request]:
    terminal = Terminal(quiet=quiet, verbose=verbose, as_json=as_json)
    if is_global:
        from plugin_loom.cli.global_wording import GlobalSpelling

        terminal.spelled = GlobalSpelling()
    request = Request(project_root, cwd, offline=offline, dry_run=dry_run, observer=terminal, is_global=is_global)
    return terminal, request


def command(group: typer.Typer, name: str, *, writes: bool = False) -> Callable[[Command], Command]:
    """Register a function whose first two parameters are a `Terminal` and a `Request`, made from the common options.

    Every verb that writes takes `--yes`, so that a script need not know which of them ask.
    """

    def register(function: Command) -> Command:
        own = list(inspect.signature(function).parameters.values())[2:]
        common = dict(inspect.signature(_common).parameters)
        if not writes:
            del common["dry_run"]
        if not writes or any(parameter.name == "yes" for parameter in own):
            del common["needless_yes"]

        def run(**values: Any) -> None:
            terminal, request = _common(**{key: values.pop(key) for key in common})
            raise typer.Exit(perform(terminal, partial(function, terminal, request, **values)))

        parameters = [*own, *common.values()]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        group.command(name, cls=PlainCommand, help=function.__doc__, rich_help_panel=group.rich_help_panel)(run)
        return function

    return register
