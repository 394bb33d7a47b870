"""Makes the table of docs/reference/clients.md by putting one sample of each feature through each client's translation.

Run this file to rewrite the table.
"""

import re
from pathlib import Path

from plugin_loom.base.trees import Tree
from plugin_loom.clients.account import State
from plugin_loom.clients.known import known_clients
from plugin_loom.components.component import Component, Key
from plugin_loom.content import frontmatter
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import read_keys
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.model import Inputs

PAGE = Path(__file__).parents[2] / "docs/reference/clients.md"
CLIENTS = ("claude", "copilot", "codex", "gemini", "opencode", "cursor", "vscode", "kiro", "loom")
_TABLE = re.compile(r"^\| Feature \|.*?\n(?=\n)", re.MULTILINE | re.DOTALL)
_STDIO = {"type": "stdio", "command": "serve"}
_HTTP = {"type": "streamable-http", "url": "https://example.invalid"}


def component(kind, config, fields=()):
    return Component(Key("acme", kind, "one"), Inputs("shared"), Tree(), config=config, fields=dict(fields))


def subagent(line):
    keys = read_keys(frontmatter.read(f"---\n{line}\n---\n"))
    return component(SUBAGENT, keys.limits, keys.fields)


def features():
    """Yield each feature's label and a component that has it."""
    yield "server: stdio", component(SERVER, _STDIO)
    for transport in ("streamable-http", "sse", "ws"):
        yield f"server: `{transport}`", component(SERVER, _HTTP | {"type": transport})
    for key, value in {"includeTools": ["a"], "excludeTools": ["a"], "enabled": False, "timeout": 1000}.items():
        yield f"server: `{key}`", component(SERVER, _STDIO | {key: value})
    for key, value in {"startup_timeout_sec": 1, "alwaysLoad": True}.items():
        yield f"server: `{key}`", component(SERVER, _STDIO | {key: value})
    yield "server: `headersHelper`", component(SERVER, _HTTP | {"headersHelper": "headers"})
    for key, value in {"scopes": ["a"], "clientId": "a", "clientSecret": "${A}", "callbackPort": 1}.items():
        yield f"server: `oauth.{key}`", component(SERVER, _HTTP | {"oauth": {key: value}})
    lines = [
        *("tools: Read", "tools: Bash(git diff:*)", "tools: mcp__db__ping", "disallowedTools: Write"),
        *("readonly: true", "permissionMode: plan", f"{USER_ONLY}: true", "model: sonnet", "model: haiku"),
        *("maxTurns: 5", "effort: high", "temperature: 0.2"),
    ]
    for line in lines:
        yield f"subagent: `{line}`", subagent(line)
    yield f"skill or command: `{USER_ONLY}`", component(COMMAND, {USER_ONLY: True})
    for key in ("allowed-tools", "model", "context", "hooks"):
        yield f"command: `{key}`", component(COMMAND, {}, {key: "a"})


def cell(client, sample):
    if not client.takes(sample.kind):
        return ""
    account, _ = client.translate(sample, [client.name])
    if account.refusal:
        return "left out"
    return "less" if any(account.state_of(key) is State.LIMIT for key in account.keys) else "yes"


def table():
    clients = [known_clients()[name] for name in CLIENTS]
    rows = [["Feature", *(f"`{name}`" for name in CLIENTS)]]
    rows += [[label, *(cell(client, sample) for client in clients)] for label, sample in features()]
    lines = [re.sub(" +", " ", f"| {' | '.join(row)} |\n") for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def current_page():
    return _TABLE.sub(lambda _: table(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
