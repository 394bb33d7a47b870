"""A server as any client has to start or reach it, before that is put in one client's words."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any

from plugin_loom.base.errors import some
from plugin_loom.base.values import frozen
from plugin_loom.clients.account import Account
from plugin_loom.clients.entries import ClientEntry, Translate
from plugin_loom.clients.hooks.launcher import Launch, plugin_path, short_name, through_git
from plugin_loom.components.component import Component
from plugin_loom.components.records import filled
from plugin_loom.content.variables import DATA_VARIABLE, PROJECT_VARIABLE, ROOT_VARIABLE, VARIABLE, texts_in
from plugin_loom.kinds.server import working_folder
from plugin_loom.kinds.server_keys import HELPER, PORTABLE_KEYS

_STAND_INS = {ROOT_VARIABLE: "@PLUGIN_ROOT@", DATA_VARIABLE: "@PLUGIN_DATA@", PROJECT_VARIABLE: "@PROJECT_ROOT@"}
"""The launcher replaces each of these words with the real path. No client takes them for variables."""
_TRANSPORT_NAMES = {"streamable-http": "HTTP", "sse": "SSE", "ws": "WebSocket"}


@frozen
class Connection:
    """How a client starts or reaches a server. Any text in it may hold `${NAME}` and `${NAME:-default}`."""

    transport: str
    command: str = ""
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_process(self) -> bool:
        return self.transport == "stdio"

    def process(self) -> dict[str, Any]:
        """Return the command, arguments and environment under the keys that most clients use."""
        return {"command": self.command, **filled(args=list(self.args), env=self.env)}


class InexpressibleError(Exception):
    """A client cannot take a server. The argument says why."""


def needs_launcher(server: Component) -> bool:
    """Return True if a server needs a path or a working folder that only the launcher can work out."""
    entry = server.config
    if entry["type"] != "stdio":
        return any(variable in str(entry.get(HELPER)) for variable in _STAND_INS)
    if server.files or "cwd" in entry or _starts_in_project(server):
        return True
    return any(variable in text for text in texts_in(entry) for variable in _STAND_INS)


def connection_of(server: Component) -> Connection:
    entry = server.config
    if entry["type"] != "stdio":
        return Connection(entry["type"], url=entry["url"], headers=entry.get("headers", {}))
    words = [entry["command"], *entry.get("args", ())]
    env = entry.get("env", {})
    if needs_launcher(server):
        # The client sets the rest of the environment, so that a secret is never an argument.
        with_paths = {name: value for name, value in env.items() if _with_stand_ins(value) != value}
        env = {name: value for name, value in env.items() if name not in with_paths}
        words = _launched(server, words, with_paths)
    return Connection("stdio", words[0], words[1:], env)


def server_entries(
    container: str,
    render: Callable[[Connection, Account], Mapping[str, Any]],
    transports: Collection[str] = ("stdio", "streamable-http", "sse"),
    name: Callable[[Component], str] = lambda server: server.name,
) -> Translate:
    """Make the translation for a client that keeps its servers by name under one key."""

    def translate(account: Account) -> Iterator[ClientEntry]:
        try:
            entry = render(open_connection(account, transports), account)
            yield ClientEntry((container,), name(account.component), entry)
        except InexpressibleError as reason:
            account.withhold(str(reason))

    return translate


def open_connection(account: Account, transports: Collection[str]) -> Connection:
    """Return the connection of an account's server, and record the keys that make it up as delivered."""
    connection = connection_of(account.component)
    if connection.transport not in transports:
        raise InexpressibleError(f"the client has no {_TRANSPORT_NAMES[connection.transport]} transport")
    account.deliver(*PORTABLE_KEYS)
    for_a_url = [key for key in account.keys if key == HELPER or key.startswith("oauth.")]
    if connection.is_process and for_a_url:
        account.limit(f"a server without a URL has no use for {some(for_a_url)}", *for_a_url)
    return connection


def exact_names(tools: list[str]) -> list[str] | None:
    """Return a list of banned tools for a client that knows no patterns, or None if it would miss some."""
    return None if any("*" in tool for tool in tools) else tools


def helper_command(server: Component) -> str:
    """Return the shell command that prints a server's headers. A command with paths starts through the launcher."""
    command: str = server.config[HELPER]
    if not needs_launcher(server):
        return command
    folder = ROOT_VARIABLE if server.files else PROJECT_VARIABLE
    # The launcher sets these variables, so the shell fills them in and a path with a space stays as it was quoted.
    script = command.replace(ROOT_VARIABLE, "$PLUGIN_ROOT").replace(DATA_VARIABLE, "$PLUGIN_DATA")
    return shlex.join([*through_git(server_launch(server)), *map(_with_stand_ins, [folder, "--", "sh", "-c", script])])


def respelled_variables(value: Any, spelling: str) -> Any:
    """Write each variable in a client's own spelling, such as `{{env:{}}}`.

    Such a client reads an unset variable as empty.
    """

    def respell(found: re.Match[str]) -> str:
        if found[2]:
            raise InexpressibleError(f"the client has no default for a variable, as in `{found[0]}`")
        return spelling.format(found[1])

    if isinstance(value, Mapping):
        return {key: respelled_variables(item, spelling) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [respelled_variables(item, spelling) for item in value]
    return VARIABLE.sub(respell, value) if isinstance(value, str) else value


def refuse_variables(value: object, place: str) -> None:
    """Raise `InexpressibleError` if a value holds a variable. `place` names the value in the message."""
    for text in texts_in(value):
        found = VARIABLE.search(text)
        if found:
            raise InexpressibleError(f"the client takes no variable in {place}, as `{found[0]}` is")


def _is_own(server: Component) -> bool:
    """Return True for a server that the config itself declares, and that therefore has no plugin."""
    return server.inputs.commit is None and not server.files and server.origin is None


def _starts_in_project(server: Component) -> bool:
    """Return True if the project's own server has a word that starts with `./`, which leads from the root."""
    words = [server.config["command"], *server.config.get("args", ())]
    return _is_own(server) and any(word.startswith("./") for word in words)


def _launched(server: Component, words: list[str], env: Mapping[str, str]) -> list[str]:
    """Return the command line that starts a server's `words` through the launcher, with `env` set."""
    top = PROJECT_VARIABLE if _is_own(server) else ROOT_VARIABLE
    folder = working_folder(server) or ("./" if _starts_in_project(server) else ".")
    command, *arguments = words
    assignments = [f"{name}={value}" for name, value in env.items()]
    words = [anchored(top, folder), *assignments, "--", anchored(top, command), *arguments]
    return [*through_git(server_launch(server)), *map(_with_stand_ins, words)]


def server_launch(server: Component) -> Launch:
    """Return what the launcher knows of a server. The server's command is in its entry, where people can read it."""
    name = short_name(f"{server.key.source}-{server.name}", "mcp")
    return Launch(name, "server", "" if _is_own(server) else plugin_path(server), server.files)


def anchored(top: str, path: str) -> str:
    """Make a path that starts with `./` lead from the variable `top`. Any other text stays as it is."""
    return top + path[1:] if path.startswith("./") else path


def _with_stand_ins(text: str) -> str:
    for variable, stand_in in _STAND_INS.items():
        text = text.replace(variable, stand_in)
    return text


def needs_project(server: Component) -> bool:
    """Return whether a server's entry has a path that leads from the project's root."""
    if any(PROJECT_VARIABLE in text for text in texts_in(server.config)):
        return True
    return _is_own(server) and needs_launcher(server)


def not_for_pipx(command: str, args: Sequence[str]) -> list[str]:
    """Join `-m` to its module. Python takes both forms, and Copilot turns the usual one into `pipx run MODULE`."""
    if command != "python" or "-m" not in args[:-1]:
        return list(args)
    index = args.index("-m")
    return [*args[:index], f"-m{args[index + 1]}", *args[index + 2 :]]
