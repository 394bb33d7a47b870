"""The options of `add`: whether they fit together, and how they are typed."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from plugin_loom.base.errors import failure, some
from plugin_loom.base.values import frozen
from plugin_loom.components.records import filled
from plugin_loom.content.secrets import literal_secrets
from plugin_loom.editing.new_config import check_word
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project.remote import is_url


@frozen
class ServerOptions:
    url: str | None = None
    headers: Sequence[str] = ()
    env: Sequence[str] = ()
    command: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.url is not None or self.headers or self.env or self.command)

    def entry(self) -> dict[str, Any]:
        if (self.url is not None or self.headers) and (self.command or self.env):
            raise failure(USAGE, "`--url` and `--header` do not go with a command and `--env`")
        entry = filled(url=self.url, headers=_pairs("--header", self.headers))
        if self.command:
            entry |= filled(command=self.command[0], args=list(self.command[1:]))
        entry |= filled(env=_pairs("--env", self.env))
        secrets = literal_secrets(entry)
        if secrets:
            places = dict.fromkeys(secret.place for secret in secrets)
            message = f"{some(places)} seems to hold a secret's value, which would be committed"
            forms = ", ".join(f"'{secret.instead}'" for secret in secrets)
            hint = f"name a variable, in single quotes so that your shell leaves it alone: {forms}"
            raise failure(USAGE, message, hint=hint)
        return entry


def _pairs(option: str, typed: Sequence[str]) -> dict[str, str]:
    """Parse an option's `NAME=VALUE` pairs. A header may also be typed as `Name: value`."""
    pairs = {}
    for text in typed:
        found = re.fullmatch(r"([^\s=:]+)(?:=|: *)(.*)", text, re.DOTALL)
        if not found:
            raise failure(USAGE, f"`{option}` takes NAME=VALUE")
        pairs[found[1]] = found[2]
    return pairs


@frozen
class AddOptions:
    source: str | None
    """The source as it was typed, or None for a server of the project's own."""
    ref: str | None = None
    source_id: str | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The typed names, by the option that gives them, such as `--skill`."""
    plugins: Sequence[str] = ()
    hooks: bool = False
    settings: Sequence[str] = ()
    """The values of `--set`, each as KEY=VALUE."""
    server: ServerOptions = field(default_factory=ServerOptions)
    everything: bool = False
    follows: bool = False
    catalog: str | None = None
    path: str | None = None
    when: str | None = None
    targets: Sequence[str] = ()

    @property
    def exclusions(self) -> list[str]:
        """The values of `--skill` that leave a skill out, as `!NAME` does with `--follow`."""
        return [name for name in self.names.get(SKILL.option, ()) if self.follows and name.startswith("!")]

    @property
    def setting_values(self) -> dict[str, str]:
        return _pairs("--set", self.settings)

    @property
    def servers(self) -> list[str]:
        return [name.removeprefix(SERVER.prefix) for name in self.names.get(SERVER.option, ())]

    def words(self, *, is_global: bool) -> list[str]:
        """Spell the `add` that has these options, without a server's command."""
        words = ["add"] if self.source is None else ["add", self.source]
        values = {
            **self.names,
            "--plugin": self.plugins,
            "--set": self.settings,
            "--env": self.server.env,
            "--target": self.targets,
            "--ref": [self.ref],
            "--as": [self.source_id],
            "--catalog": [self.catalog],
            "--when": [self.when],
            "--path": [self.path],
        }
        for option, given in values.items():
            words += [word for value in given if value is not None for word in (option, value)]
        flags = {"--hooks": self.hooks, "--all": self.everything, "--follow": self.follows, "--global": is_global}
        return words + [flag for flag, is_given in flags.items() if is_given]


def check_options(options: AddOptions) -> None:
    if options.follows and not options.everything:
        raise failure(USAGE, "`--follow` needs `--all`")
    skills = [name for name in options.names.get(SKILL.option, ()) if name not in options.exclusions]
    if options.everything and (skills or options.plugins):
        raise failure(USAGE, "`--all` does not go with `--skill` or `--plugin`")
    if options.hooks and options.source is None:
        hint = "run `plugin-loom add SOURCE --plugin NAME --hooks`"
        raise failure(USAGE, "`--hooks` needs a SOURCE and `--plugin`", hint=hint)
    if options.server and len(options.servers) != 1:
        raise failure(USAGE, "`--url`, `--header`, `--env` and a command need one `--mcp NAME`")
    if options.source is None and not options.server:
        hint = "give a SOURCE; for a server of your own, `--mcp NAME --url URL` or `--mcp NAME -- COMMAND`"
        raise failure(USAGE, "there is nothing to add", hint=hint)
    others = [*options.plugins, *(name for names_given in options.names.values() for name in names_given)]
    if options.source is None and (len(others) > 1 or options.everything or options.ref or options.source_id):
        raise failure(USAGE, "a server of your own is added by itself, with no option that needs a SOURCE")
    lacks_catalog = options.when is not None and not options.catalog
    lacks_when = options.path is not None and options.when is None
    if lacks_catalog or lacks_when:
        raise failure(USAGE, "`--path` needs `--when`, and `--when` needs `--catalog`")
    check_word("--as", options.source_id)
    check_word("--catalog", options.catalog)


def as_meant(session: Session, options: AddOptions) -> AddOptions:
    """Take a single word after `--` for the SOURCE if it is one, and not for a server's command."""
    command = options.server.command
    if options.source is None and len(command) == 1 and not options.server.env and is_source(session, command[0]):
        return replace(options, source=command[0], server=ServerOptions())
    return options


def is_source(session: Session, typed: str) -> bool:
    """Return whether a word can only be meant as a source, and not as a program."""
    path = (session.request.cwd or Path.cwd()) / os.path.expanduser(typed.partition("#")[0])
    is_shorthand = bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+(#.+)?", typed)) and not path.exists()
    source = session.config_file.load().sources.get(typed)
    return bool(source and source.repo) or is_url(typed) or is_shorthand or ("/" in typed and path.is_dir())
