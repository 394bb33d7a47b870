"""Showing `export`."""

from plugin_loom.cli.render.counts import counted
from plugin_loom.cli.render.json_shapes import Shape, problems_json, sections_json
from plugin_loom.cli.terminal import Terminal
from plugin_loom.model import describe_scope
from plugin_loom.operations.export import Exported
from plugin_loom.pipeline.applying import count_by_noun


def show_export(terminal: Terminal, exported: Exported, *, dry_run: bool) -> None:
    terminal.warnings(exported.warnings)
    if terminal.as_json:
        terminal.json(_json(exported, dry_run=dry_run))
        return
    verb = "Would export" if dry_run else "Exported"
    if not exported.changed:
        verb = "Up to date:"
    holds = f"{counted(count_by_noun(exported.scope.components))} of {describe_scope(exported.scope.path)}"
    terminal.status((verb, "bold green"), f" {exported.name} {exported.version} in {exported.path}: {holds}.")


def _json(exported: Exported, *, dry_run: bool) -> Shape:
    return {
        "ok": True,
        "dry_run": dry_run,
        "problems": problems_json(exported.warnings),
        "path": exported.path,
        "name": exported.name,
        "version": exported.version,
        "scope": exported.scope.path,
        **sections_json((component.kind, component.name) for component in exported.scope.components),
        "changed": exported.changed,
    }
