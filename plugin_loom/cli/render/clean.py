"""Showing `clean --cache`."""

from plugin_loom.cli.render.counts import counted
from plugin_loom.cli.terminal import Terminal
from plugin_loom.sources.pruning import Pruned


def show_pruned(terminal: Terminal, pruned: Pruned, *, dry_run: bool) -> None:
    if terminal.as_json:
        counts = {"repositories": pruned.repositories, "objects": pruned.objects, "bytes": pruned.freed}
        terminal.json({"ok": True, "dry_run": dry_run, **counts, "problems": []})
    elif pruned.repositories or pruned.objects:
        verb = "Would drop" if dry_run else "Dropped"
        numbers = {"unused source": pruned.repositories, "unused git object": pruned.objects}
        dropped = counted((noun, number) for noun, number in numbers.items() if number)
        freed = "" if dry_run else f", {pruned.freed / 1000:,.0f} kB"
        terminal.status((verb, "bold green"), f" {dropped}{freed}.")
    else:
        terminal.status("The cache has nothing that the lock does not need.")
