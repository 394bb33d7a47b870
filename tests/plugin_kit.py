"""Agent Plugins from dicts, and a small MCP server to bundle in them."""

import json
import sys

from kit import Executable

SERVER = '''\
"""Answers an MCP handshake with how it was started, and notes that in the file that $STARTS names."""
import json, os, sys

names = ("PLUGIN_ROOT", "PLUGIN_DATA", "SETTING")
start = {"file": os.path.realpath(__file__), "args": sys.argv[1:], "cwd": os.getcwd()}
start |= {name: os.environ.get(name) for name in names}
for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": []} if request["method"] == "tools/list" else {}
    if request["method"] == "initialize":
        result = {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "probe", "version": "1"},
            "instructions": json.dumps(start),
        }
        if "STARTS" in os.environ:
            with open(os.environ["STARTS"], "a") as log:
                log.write(json.dumps(start) + "\\n")
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
'''
BUNDLED = {
    "server.py": SERVER,
    "bin/serve": Executable(f"#!{sys.executable}\n{SERVER}"),
    "data/settings.json": "{}\n",
}


def declared(kind, version="1.0.0"):
    return {"$schema": f"https://agent-plugins.org/schemas/{version}/{kind}.schema.json"}


def manifest(**fields):
    return {"plugin.json": json.dumps({**declared("plugin"), "name": "acme", **fields})}


def mcp(**servers):
    return {"mcp.json": json.dumps({**declared("mcp"), "mcpServers": servers})}


def stdio(command, *args, **fields):
    return {"type": "stdio", "command": command, **({"args": list(args)} if args else {}), **fields}


def remote(url="https://mcp.example.invalid/v1", **fields):
    return {"type": "streamable-http", "url": url, **fields}


def claude_plugin(name, files, folder=None, **fields):
    """A plugin in Claude Code's layout, by default in `plugins/NAME`. A dict among its files is written as JSON."""
    top = f"plugins/{name}/" if folder is None else folder
    files = {".claude-plugin/plugin.json": {"name": name, **fields}, **files}
    return {top + path: json.dumps(text) if isinstance(text, dict) else text for path, text in files.items()}


def marketplace(**sources):
    entries = [{"name": name, "source": source} for name, source in sources.items()]
    return {".claude-plugin/marketplace.json": json.dumps({"name": "market", "plugins": entries})}


def subagent(name, extra="", body="Review the change."):
    return f"---\nname: {name}\ndescription: Use for {name}.\n{extra}---\n\n{body}\n"


def hooks_file(event, command, matcher=None):
    group = {"hooks": [{"type": "command", "command": command}], **({"matcher": matcher} if matcher else {})}
    return {"hooks": {event: [group]}}
