"""The verbs, in groups. Each imports its work when it runs, which keeps `--help` and completion quick."""

from typing import Annotated

import typer

from plugin_loom.base.version import VERSION
from plugin_loom.cli.help import PlainGroup
from plugin_loom.cli.verbs import everyday, looking, overriding, setting_up, writing

app = typer.Typer(
    cls=PlainGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(everyday.verbs)
app.add_typer(setting_up.verbs)
app.add_typer(overriding.verbs, name="override", rich_help_panel=setting_up.verbs.rich_help_panel)
app.add_typer(writing.verbs)
app.add_typer(looking.verbs)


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
    """Pin agent plugins from git, switch them on per folder, and keep your changes to them."""
