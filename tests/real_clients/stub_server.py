"""An MCP server with no tools. Usage: stub_server.py LOG NAME. It writes its name to the log when a client connects."""

import json
import sys


def answer(message, log, name):
    if "id" not in message:
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if message["method"] == "initialize":
        version = message["params"]["protocolVersion"]
        info = {"name": name, "version": "1"}
        return reply | {"result": {"protocolVersion": version, "serverInfo": info, "capabilities": {"tools": {}}}}
    if message["method"] == "tools/list":
        with open(log, "a", encoding="utf-8") as file:
            print(name, file=file)
        return reply | {"result": {"tools": []}}
    return reply | {"error": {"code": -32601, "message": "not offered"}}


if __name__ == "__main__":
    for line in sys.stdin:
        reply = answer(json.loads(line), *sys.argv[1:])
        if reply:
            print(json.dumps(reply), flush=True)
