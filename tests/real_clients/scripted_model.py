"""Runs a client beside a model that makes the tool calls of a script. Usage: scripted_model.py FOLDER COMMAND...

FOLDER/script.json maps a mark to a list of calls. A request gets the next call of the first mark that it contains,
so a subagent, whose instructions have a mark of their own, follows its own list. The empty mark is the main agent's.
Each request is added to FOLDER/requests as one line, and the client reads FOLDER/stdin. Start this in a network
namespace of its own. The path `/mcp` is an MCP server.
"""

import itertools
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tool_server

PORT = 8470
LAST_WORDS = "that-is-all"
NUMBERS = itertools.count(1)


def anthropic_turn(call, number):
    if call:
        opening = {"type": "tool_use", "id": f"toolu_{number}", "name": call["name"], "input": {}}
        content = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        opening = {"type": "text", "text": ""}
        content = {"type": "text_delta", "text": LAST_WORDS}
    tokens = {"input_tokens": 5, "output_tokens": 5}
    head = {"type": "message", "id": f"msg_{number}", "role": "assistant", "model": "script", "content": []}
    yield {"type": "message_start", "message": head | {"usage": tokens}}
    yield {"type": "content_block_start", "index": 0, "content_block": opening}
    yield {"type": "content_block_delta", "index": 0, "delta": content}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "usage": tokens, "delta": {"stop_reason": "tool_use" if call else "end_turn"}}
    yield {"type": "message_stop"}


def openai_turn(call, number):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
    elif isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", **call}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}", **call}
        item["arguments"] = json.dumps(item.pop("input"))
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"response_{number}"}}


def google_turn(call, _number):
    part = {"functionCall": {"name": call["name"], "args": call["input"]}} if call else {"text": LAST_WORDS}
    yield {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}


TURNS = {"/messages": anthropic_turn, "/responses": openai_turn, ":streamGenerateContent": google_turn}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/mcp":
            self._as_a_server(json.loads(request))
            return
        turns = [turn for ending, turn in TURNS.items() if self.path.split("?")[0].endswith(ending)]
        if not turns:
            self.send_error(404)
            return
        with open(self.server.folder / "requests", "a", encoding="utf-8") as log:
            print(json.dumps(json.loads(request)), file=log)
        calls = next(calls for mark, calls in self.server.script.items() if mark in request)
        stream = ""
        for event in turns[0](calls.pop(0) if calls else None, next(NUMBERS)):
            if "type" in event:
                stream += f"event: {event['type']}\n"
            stream += f"data: {json.dumps(event)}\n\n"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(stream)))
        self.end_headers()
        self.wfile.write(stream.encode())

    def _as_a_server(self, message):
        reply = tool_server.answer(message)
        if "X-Said" in self.headers and message["method"] == "tools/call":
            reply["result"]["content"][0]["text"] += f" said-{self.headers['X-Said']}"
        body = json.dumps(reply).encode() if reply else b""
        self.send_response(200 if reply else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send_error(405 if self.path == "/mcp" else 404)

    def log_message(self, *_):
        """The client's own output is what a failing test shows."""


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.folder = Path(sys.argv[1])
    server.script = json.loads((server.folder / "script.json").read_text())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:], input=(server.folder / "stdin").read_bytes(), check=False).returncode)
