"""What the shell offers for a word. It reads the config, the lock and the cache, and never the network."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.cli.terminal import clean
from plugin_loom.pipeline.request import Request

if TYPE_CHECKING:
    from plugin_loom.operations.complete import Names

Completer = Callable[[typer.Context, str], list[str]]


def _offering(pick: Callable[["Names", typer.Context], Iterable[str]]) -> Completer:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        from plugin_loom.operations.complete import Names

        given = ctx.params
        root, cwd = (Path(given[name]) if given.get(name) else None for name in ("project_root", "cwd"))
        request = Request(project_root=root, cwd=cwd, offline=True, is_global=bool(given.get("is_global")))
        try:
            words = set(pick(Names(request), ctx))
        except (PluginLoomError, OSError):
            # A message would land in the middle of the line that is being typed. The command itself will give it.
            return []
        return sorted(word for word in words if word.startswith(incomplete) and clean(word) == word)

    return complete


SOURCES = _offering(lambda names, _: names.sources)
LINKED = _offering(lambda names, _: names.linked)
SELECTED = _offering(lambda names, _: names.selected)
OVERRIDDEN = _offering(lambda names, _: names.overridden)
CONFIGURED = _offering(lambda names, _: [*names.sources, *names.selected])
EXPLAINABLE = _offering(lambda names, _: [*names.selected, *names.active, *names.entries])
TO_ENABLE = _offering(lambda names, ctx: names.disabled if ctx.params.get("personal") else names.catalogs)
TO_DISABLE = _offering(lambda names, ctx: names.active if ctx.params.get("personal") else names.catalogs)
OFFERED = _offering(lambda names, ctx: names.offered_by(next(iter(ctx.params.get("words") or ctx.args), "")))
