"""A loopback `git http-backend` that counts what it serves and can misbehave. It needs only the standard library.

with GitServer(folder) as server:
    url = server.url("acme")  # the repository at folder/acme
    ...
    print(len(server.requests), server.sent)
"""

import base64
import contextlib
import gzip
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@dataclass
class GitServer:
    """Serves every repository below `folder`. The settings can be changed while it runs."""

    folder: Path
    protocol: int = 2
    filters: bool = True
    any_object: bool = True
    """Whether protocol v0 gives objects that are not a tip. Protocol v2 always does."""
    dumb: bool = False
    """Serve plain files, as a static host would. The repository needs `git update-server-info`."""
    login: str | None = None
    """The `user:password` that it asks for."""
    fault: str | None = None
    """`drop` or `stall`, half-way through a pack."""
    spare: int = 0
    """How many packs go out whole before the fault sets in."""

    statuses: list[int] = field(default_factory=list)
    """Errors to answer with, one for each request, before it serves again. 0 serves one request."""
    latency: float = 0
    """Seconds that each answer is held back."""
    together: threading.Barrier | None = None
    """Each pack waits here for others, and goes out all the same if the barrier breaks."""
    jgit: bool = False
    """Refuse an object that is not a tip, in the words of JGit."""

    requests: list[str] = field(default_factory=list, init=False)
    sent: int = field(default=0, init=False)
    """Bytes of response bodies."""
    packs: int = field(default=0, init=False)
    stalled: threading.Event = field(default_factory=threading.Event, init=False)
    resume: threading.Event = field(default_factory=threading.Event, init=False)
    """Set it to let stalled packs go on."""

    def __enter__(self):
        self._guard = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.git = self
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.resume.set()
        self._http.shutdown()
        self._http.server_close()

    def url(self, name=""):
        return f"http://127.0.0.1:{self._http.server_port}/{name}"

    def reset(self):
        """Count from zero again."""
        with self._guard:
            self.requests, self.sent, self.packs = [], 0, 0

    def _note(self, request, body):
        """Count a response before it goes out, so that a client which has ended is fully counted. Gives its fault."""
        with self._guard:
            self.requests.append(request)
            self.sent += len(body)
            self.packs += b"\x01PACK" in body
            if self.fault and b"\x01PACK" in body:
                self.spare -= 1
                return self.fault if self.spare < 0 else None
            return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        server = self.server.git
        status, headers, body = self._answer(server, self._read_body())
        fault = server._note(f"{self.command} {self.path}", body)
        time.sleep(server.latency)
        if server.together and b"\x01PACK" in body:
            with contextlib.suppress(threading.BrokenBarrierError):
                server.together.wait()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        cut = (body.index(b"\x01PACK") + len(body)) // 2 if fault else len(body)
        self.wfile.write(body[:cut])
        if fault == "drop":
            self.close_connection = True
        elif fault == "stall":
            server.stalled.set()
            server.resume.wait()
            self.wfile.write(body[cut:])

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _answer(self, server, request):
        if (
            server.login
            and self.headers["Authorization"] != f"Basic {base64.b64encode(server.login.encode()).decode()}"
        ):
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        status = server.statuses.pop(0) if server.statuses else 0
        if status:
            return status, {}, b""
        # Asked as a proxy, it serves the same repositories.
        path, _, query = re.sub(r"^http://[^/]*", "", self.path).partition("?")
        if server.jgit:
            refusal = _jgit_refusal(Path(server.folder, path.strip("/")).parent, request, self.headers)
            if refusal:
                return 200, {"Content-Type": "application/x-git-upload-pack-result"}, refusal
        if server.dumb:
            file = Path(server.folder, path.lstrip("/"))
            return (200, {}, file.read_bytes()) if ".." not in file.parts and file.is_file() else (404, {}, b"")
        # The client's git set-up is what tests vary, and none of it is the server's.
        env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "XDG_"))} | {
            "HOME": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") if server.protocol else "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(request)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        settings = [f"uploadpack.allowFilter={server.filters}", f"uploadpack.allowAnySHA1InWant={server.any_object}"]
        words = ["git", *(word for setting in settings for word in ("-c", setting)), "http-backend"]
        head, _, body = subprocess.run(words, input=request, env=env, capture_output=True).stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body


def _jgit_refusal(repository, request, headers):
    if headers.get("Content-Encoding") == "gzip":
        request = gzip.decompress(request)
    for wanted in re.findall(rb"want (\w{40})", request):
        if wanted not in subprocess.check_output(["git", "show-ref"], cwd=repository):
            line = b"ERR want %s not valid" % wanted
            return b"%04x%s" % (len(line) + 4, line)
    return None
