"""Runs a hook's command. The call reaches it on stdin, and is never part of a command line."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from .values import Hook

_OTHER_CLIENTS_VARIABLES = ("COPILOT_CLI", "CURSOR_PLUGIN_ROOT", "CURSOR_VERSION")
"""A script that sees one of these may answer in that client's words, though we read them as Claude Code's."""


class Result:
    def __init__(self, status: int, output: bytes, errors: bytes) -> None:
        self.status = status
        self.output = output
        self.errors = errors


def run(hook: Hook, shell: str, data: bytes, start: str, folder: str) -> Result:
    """Run the hook in `folder`, for a client that started in `start`."""
    environment = {**os.environ, "CLAUDE_PROJECT_DIR": start}
    if hook.contract == "claude":
        environment = {name: value for name, value in environment.items() if name not in _OTHER_CLIENTS_VARIABLES}
    pipe = subprocess.PIPE
    # With a process group of its own, a hook that runs out of time can be ended along with its children.
    process = subprocess.Popen(
        [shell, "-c", hook.command],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        cwd=folder,
        env=environment,
        start_new_session=hook.timeout is not None,
    )
    try:
        output, errors = process.communicate(data, hook.timeout)
    except subprocess.TimeoutExpired:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return Result(1, b"", f"it did not finish in {hook.timeout:g} seconds".encode())
    return Result(process.returncode, output, errors)


def run_detached(arguments: list[str], data: bytes) -> None:
    """Start the adapter again, in a process that the client does not wait for."""
    words = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "start.py"), *arguments]
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True)
    assert process.stdin
    with process.stdin:
        process.stdin.write(data)
