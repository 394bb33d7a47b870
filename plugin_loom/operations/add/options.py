"""The options of `add`: whether they fit together, and how they are typed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from plugin_loom.base.errors import failure
from plugin_loom.editing.new_config import check_word
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.own_server import ServerOptions
from plugin_loom.pipeline.request import USAGE


@dataclass(frozen=True)
class AddOptions:
    source: str | None
    """None for a server of the project's own."""
    ref: str | None = None
    source_id: str | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the option that gives them, such as `--skill`."""
    plugins: Sequence[str] = ()
    hooks: bool = False
    server: ServerOptions = field(default_factory=ServerOptions)
    everything: bool = False
    follows: bool = False
    catalog: str | None = None
    path: str | None = None
    when: str | None = None
    targets: Sequence[str] = ()

    @property
    def left_out(self) -> list[str]:
        """With `--follow`, `--skill` takes `!NAME`."""
        return [name for name in self.names.get(SKILL.option, ()) if self.follows and name.startswith("!")]

    @property
    def servers(self) -> list[str]:
        return [name.removeprefix(SERVER.prefix) for name in self.names.get(SERVER.option, ())]


def check_usage(wanted: AddOptions) -> None:
    if wanted.follows and not wanted.everything:
        raise failure(USAGE, "`--follow` needs `--all`")
    skills = [name for name in wanted.names.get(SKILL.option, ()) if name not in wanted.left_out]
    if wanted.everything and (skills or wanted.plugins):
        raise failure(USAGE, "`--all` does not go with `--skill` or `--plugin`")
    if wanted.hooks and not wanted.plugins:
        raise failure(USAGE, "`--hooks` needs `--plugin`")
    if wanted.server and len(wanted.servers) != 1:
        raise failure(USAGE, "`--url`, `--header`, `--env` and a command need one `--mcp NAME`")
    if wanted.source is None and not wanted.server:
        hint = "give a SOURCE; for a server of your own, `--mcp NAME --url URL` or `--mcp NAME -- COMMAND`"
        raise failure(USAGE, "there is nothing to add", hint=hint)
    others = [*wanted.plugins, *(name for names_given in wanted.names.values() for name in names_given)]
    if wanted.source is None and (len(others) > 1 or wanted.everything or wanted.ref or wanted.source_id):
        raise failure(USAGE, "a server of your own is added by itself, with no option that needs a SOURCE")
    lacks_catalog = wanted.when is not None and not wanted.catalog
    lacks_when = wanted.path is not None and wanted.when is None
    if lacks_catalog or lacks_when:
        raise failure(USAGE, "`--path` needs `--when`, and `--when` needs `--catalog`")
    check_word("--as", wanted.source_id)
    check_word("--catalog", wanted.catalog)


def command_for(wanted: AddOptions, options: Sequence[str]) -> str:
    """The same `add`, with `options` in place of `--all`."""
    words = ["plugin-loom", "add", str(wanted.source), *options]
    for option, values in wanted.names.items():
        for value in values:
            words += [option, value]
    single = {
        "--ref": wanted.ref,
        "--as": wanted.source_id,
        "--catalog": wanted.catalog,
        "--when": wanted.when,
        "--path": wanted.path,
    }
    for option, given in single.items():
        if given is not None:
            words += [option, given]
    return shlex.join([*words, "--yes"])
