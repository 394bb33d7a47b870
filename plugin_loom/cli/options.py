"""The options that every command takes after its verb."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from plugin_loom.cli.exits import perform
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

Command = Callable[..., int | None]


def flag(*names: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar="", help=help, rich_help_panel=panel, show_default=False)


def text(name: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _common(
    dry_run: Annotated[bool, flag("--dry-run", help="Show what would change, and write nothing.")] = False,
    as_json: Annotated[bool, flag("--json", help="Print the result as JSON.", panel="Common")] = False,
    project_root: Annotated[Path | None, text("--project-root", "DIR", "The folder of the config.", "Common")] = None,
    cwd: Annotated[Path | None, text("--cwd", "DIR", "The working folder.", "Common")] = None,
    offline: Annotated[bool, flag("--offline", help="Use only the cache and the lock.", panel="Common")] = False,
    quiet: Annotated[bool, flag("--quiet", "-q", help="Print only data and errors.", panel="Common")] = False,
    verbose: Annotated[bool, flag("--verbose", "-v", help="Print git commands and each path.", panel="Common")] = False,
) -> tuple[Terminal, Request]:
    terminal = Terminal(quiet, verbose, as_json)
    return terminal, Request(project_root, cwd, offline, dry_run, terminal)


def command(group: typer.Typer, name: str, writes: bool = False) -> Callable[[Command], Command]:
    """Register a function whose first two parameters are a `Terminal` and a `Request`, made from the common options."""
    common = {key: p for key, p in inspect.signature(_common).parameters.items() if writes or key != "dry_run"}

    def register(function: Command) -> Command:
        def run(**values: Any) -> None:
            terminal, request = _common(**{key: values.pop(key) for key in common})
            raise typer.Exit(perform(terminal, lambda: function(terminal, request, **values)))

        parameters = [*list(inspect.signature(function).parameters.values())[2:], *common.values()]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        group.command(name, help=function.__doc__)(run)
        return function

    return register
