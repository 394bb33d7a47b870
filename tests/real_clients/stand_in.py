"""Runs a client beside a stand-in for its model and an HTTP MCP server. Usage: stand_in.py FOLDER COMMAND...

The model only writes down what it is sent, and refuses it. Start this in a network namespace of its own.
"""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from stub_server import answer

PORT = 8470
ADDRESS = f"http://127.0.0.1:{PORT}"
TIME_TO_CONNECT = 3
"""Some clients ask the model before their servers are up, and would exit on its answer."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        folder = Path(sys.argv[1])
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/mcp":
            reply = answer(json.loads(body), folder / "servers", f"web {self.headers['Authorization']}")
            self.reply(200 if reply else 202, reply)
            return
        with open(folder / "requests", "ab") as file:
            file.write(body + b"\n")
        time.sleep(TIME_TO_CONNECT)
        self.reply(400, {"error": {"type": "invalid_request_error", "message": "This model only listens."}})

    def do_GET(self):
        self.reply(405 if self.path == "/mcp" else 404, None)

    def reply(self, status, document):
        body = json.dumps(document).encode() if document else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    subprocess.run(sys.argv[2:], check=False)
