"""Making one entry of the config from the entries that several clients have for a server."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, some
from plugin_loom.base.paths import join
from plugin_loom.base.regex import regex
from plugin_loom.content.secrets import literal_secrets
from plugin_loom.content.variables import PROJECT_VARIABLE, with_texts_changed
from plugin_loom.discovery.servers import OWN_FILE, FoundServer
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_entry import entry_of
from plugin_loom.kinds.server_keys import ENABLED, WIDENING
from plugin_loom.operations.import_.project.moving import Moving, cannot_move, client_of, copies_differ, left_alone
from plugin_loom.output.unmanaged import Unmanaged, server_entry

_OWN_VARIABLES = {"opencode": regex(r"(?<!\$)\{env:(\w+)\}"), "gemini": regex(r"\$([A-Za-z_]\w*)")}
"""The spellings of a variable that only one client has."""


def moving_servers(found: Sequence[Unmanaged], left: list[Problem]) -> Iterator[Moving]:
    by_name = defaultdict(list)
    for copy in found:
        by_name[copy.scope, copy.name].append(copy)
    for (_, name), copies in by_name.items():
        try:
            entries = [_entry(copy) for copy in copies]
            if any(entry != entries[0] for entry in entries):
                raise copies_differ(copies)
        except PluginLoomError as failed:
            left.append(left_alone(copies, failed.problems[0]))
            continue
        yield Moving(SERVER, name, copies, f"{OWN_FILE}#{name}", entry=entries[0])


def _entry(copy: Unmanaged) -> dict[str, Any]:
    """Return a hand-written entry as the config spells it, without the keys that say nothing."""
    assert copy.entry
    client = client_of(copy)
    written = server_entry(copy.entry.value)
    if client in _OWN_VARIABLES:
        written = with_texts_changed(written, partial(_OWN_VARIABLES[client].sub, r"${\1}"))
    if written.get("type") == "remote":
        written["type"] = "http"
    _refuse_what_cannot_move(written)
    entry = entry_of(FoundServer(copy.name, OWN_FILE, written, "", is_portable=False), {})
    defaults = [("type", "stdio"), ("type", "streamable-http"), (ENABLED, True)]
    defaults += [("id", ""), ("args", []), ("env", {}), ("headers", {}), *((key, written.get(key)) for key in WIDENING)]
    entry = {key: value for key, value in entry.items() if (key, value) not in defaults}
    if str(entry.get("cwd")).startswith(PROJECT_VARIABLE):
        entry["cwd"] = "./" + entry["cwd"].removeprefix(PROJECT_VARIABLE).lstrip("/")
    return _started_in(copy.scope, entry)


def _refuse_what_cannot_move(written: Mapping[str, Any]) -> None:
    for secret in literal_secrets(written):
        hint = f"name a variable, as in `{secret.instead}`, set it where agents run, and run this again"
        raise cannot_move(f"it seems to have a secret's value in `{secret.place}`, and the config is committed", hint)
    dropped = [key for key in WIDENING if written.get(key)]
    if dropped:
        raise cannot_move(f"it sets {some(dropped)}, which plugin-loom writes for no client")


def _started_in(scope: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Return a server's entry with its paths leading from the project's root.

    In the config `./` leads from the project's root, so the server of a subfolder has to name that folder.
    """
    words = [entry.get("command"), entry.get("cwd"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
    folder = str(entry.get("cwd", "./"))
    if scope == "." or not folder.startswith("./") or not any(str(word).startswith("./") for word in words):
        return entry
    if str(entry.get("command")).startswith("./"):
        entry = entry | {"command": f"./{join(scope, entry['command'][2:])}"}
    return entry | {"cwd": f"./{join(scope, folder[2:])}"}
