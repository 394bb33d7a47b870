"""An MCP server whose tools `look`, `peek` and `drop` each say that they were called."""

import json
import sys

TOOLS = [
    {"name": name, "description": "A tool.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    for name in ("look", "peek", "drop")
]


def answer(message):
    """Return the reply to a message, or None for a notification."""
    if "id" not in message:
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if message["method"] == "initialize":
        version = message["params"]["protocolVersion"]
        info = {"name": "tools", "version": "1"}
        return reply | {"result": {"protocolVersion": version, "serverInfo": info, "capabilities": {"tools": {}}}}
    if message["method"] == "tools/list":
        return reply | {"result": {"tools": TOOLS}}
    if message["method"] == "tools/call":
        return reply | {"result": {"content": [{"type": "text", "text": f"said-{message['params']['name']}"}]}}
    return reply | {"error": {"code": -32601, "message": "not offered"}}


if __name__ == "__main__":
    for line in sys.stdin:
        reply = answer(json.loads(line))
        if reply:
            print(json.dumps(reply), flush=True)
