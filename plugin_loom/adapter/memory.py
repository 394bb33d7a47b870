"""What one start of the adapter leaves for a later one, in small files among the plugins' data."""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib

from .values import Hook, Json, Verdict, joined, text_at

_SECONDS_KEPT = 3600
_SECONDS_FOR_A_TWIN = 600
_CALL_FIELDS = ("timestamp", "tool_use_id", "generation_id")


def _folder(root: str, name: str) -> str:
    """Return a folder for such files, without those that nobody came for."""
    folder = os.path.join(root, ".plugin-loom", "data", name)
    os.makedirs(folder, exist_ok=True)
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _SECONDS_KEPT:
                os.remove(entry.path)
    return folder


def _file_name(*values: object) -> str:
    data = json.dumps(values, sort_keys=True).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _write(path: str, text: str) -> None:
    """Write a file whole, as another process may be reading it."""
    aside = os.path.join(os.path.dirname(path), f".{os.getpid()}")
    with open(aside, "w", encoding="utf-8") as file:
        file.write(text)
    os.replace(aside, path)


class Twins:
    """Runs a hook once in a client that calls both the committed and the local entry.

    The first call leaves a file that is named for the input. The second call takes that file away, and repeats the
    first call's refusal if there was one. So even if two different calls had the same input, no refusal is lost.
    """

    def __init__(self, root: str, hook: Hook, payload: Json) -> None:
        self._hook = hook
        self._payload = payload
        can_tell_calls_apart = any(field in payload for field in _CALL_FIELDS)
        can_write = os.access(os.path.join(root, ".plugin-loom"), os.W_OK)
        self._folder = _folder(root, ".calls") if can_tell_calls_apart and can_write else None

    def first_verdict(self) -> Verdict | None:
        """Return the other entry's verdict, or None if this call is the first and must then call `remember`."""
        if not self._folder:
            return None
        path = self._path(self._payload)
        with contextlib.suppress(FileExistsError):
            open(path, "x").close()
            return None
        deadline = time.monotonic() + (self._hook.timeout or _SECONDS_FOR_A_TWIN)
        with contextlib.suppress(FileNotFoundError):
            while not os.path.getsize(path) and time.monotonic() < deadline:
                time.sleep(0.01)
            with open(path, encoding="utf-8") as file:
                text = file.read()
            os.remove(path)
            if text:
                return Verdict(*json.loads(text))
        return None

    def remember(self, verdict: Verdict) -> None:
        if not self._folder:
            return
        repeats = verdict.stops_the_call and self._hook.event in ("PreToolUse", "PermissionRequest")
        text = json.dumps([verdict.decision, verdict.reason] if repeats else [])
        if verdict.updated_input:
            # Copilot gives the second call the changed input. A call with the first input must run the hook again.
            os.remove(self._path(self._payload))
            _write(self._path({**self._payload, "tool_input": verdict.updated_input}), text)
        else:
            _write(self._path(self._payload), text)

    def _path(self, payload: Json) -> str:
        return os.path.join(str(self._folder), _file_name(self._hook.label, payload))


def keep_for_later(root: str, payload: Json, context: str) -> None:
    """Keep text for the model that the client cannot take now, such as the feedback of a hook in the background."""
    name = f"{_file_name(text_at(payload, 'session_id'))}-{time.time_ns()}-{os.getpid()}"
    _write(os.path.join(_folder(root, ".feedback"), name), context)


def take_kept(root: str, payload: Json) -> str:
    """Return the text that was kept for this session, once."""
    folder = os.path.join(root, ".plugin-loom", "data", ".feedback")
    session = _file_name(text_at(payload, "session_id"))
    texts = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if name.startswith(session):
            with contextlib.suppress(FileNotFoundError):
                with open(os.path.join(folder, name), encoding="utf-8") as file:
                    text = file.read()
                os.remove(file.name)
                texts.append(text)
    return joined(*texts)
