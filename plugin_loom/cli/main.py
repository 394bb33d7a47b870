"""Running a command line: its streams, its signals and its exit."""

import errno
import itertools
import os
import signal
import sys
from functools import partial
from io import TextIOWrapper
from typing import Any, TextIO

from plugin_loom.base.errors import error
from plugin_loom.cli.exits import perform
from plugin_loom.cli.render.check import run_check
from plugin_loom.cli.render.json_shapes import failure_json
from plugin_loom.cli.render.sync import run_sync
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import USAGE, Request

_QUIET = {"--quiet", "-q"}
_SHORTCUTS = {
    "sync": {"--locked", "--offline", *_QUIET},
    "check": {"--strict", "--offline", *_QUIET},
}


class _Interrupted(KeyboardInterrupt):
    """If the plain class passes through `exec`, as while a dataclass is made, Python dies of SIGINT at its exit."""


def run_process() -> None:
    """Run the process's own command line, and exit."""
    if sys.getfilesystemencoding() != "utf-8":
        # File names go into the lock, which must not depend on the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    stdout = GuardedStream(sys.stdout)
    sys.stdout = stdout
    sys.stderr = GuardedStream(sys.stderr)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    if stdout.lost:
        hint = "only the report is lost; whatever the command changed stays changed"
        Terminal().problems([error("io-error", f"cannot write to stdout: {stdout.lost.strerror}", hint=hint)])
        status = status or 1
    sys.stderr.flush()
    # Every file is closed and every child has ended. Freeing each module and object would only take time.
    os._exit(status)


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit code. Plain `sync` and `check` skip Typer, which is slow to load."""
    verb = arguments[0] if arguments else ""
    flags = set(arguments[1:])
    if verb in _SHORTCUTS and flags <= _SHORTCUTS[verb]:
        return _run_shortcut(verb, flags)
    from plugin_loom.cli.app import app

    try:
        app(arguments, prog_name="plugin-loom")
    except SystemExit as done:
        # Typer exits while it handles the error that it has shown.
        refusal = done.__context__
        if _asks_for_json(arguments) and refusal and hasattr(refusal, "format_message"):
            Terminal().json(failure_json([error(USAGE, refusal.format_message())]))
        return int(done.code or 0)
    return 0


def _interrupt(_number: int, _frame: object) -> None:
    """Stop the command, and ignore further signals. A second Ctrl-C must not cut short the undoing of the first."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise _Interrupted


def _run_shortcut(verb: str, flags: set[str]) -> int:
    terminal = Terminal(quiet=bool(flags & _QUIET))
    request = Request(offline="--offline" in flags, observer=terminal)
    if verb == "sync":
        return perform(terminal, partial(run_sync, terminal, request, locked="--locked" in flags))
    return perform(terminal, partial(run_check, terminal, request, strict="--strict" in flags))


def _asks_for_json(arguments: list[str]) -> bool:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return "--json" in own or "--format=json" in own or ("--format", "json") in itertools.pairwise(own)


class GuardedStream:
    """A stream that may be closed, full, or a pipe that nobody reads. A command runs to its end all the same."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        self.lost: OSError | None = None
        """Why output that somebody wanted was not written."""
        if isinstance(self._stream, TextIOWrapper):
            self._stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as failed:
            self._give_up(failed)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as failed:
            self._give_up(failed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _give_up(self, failed: OSError) -> None:
        # Windows reports a pipe without a reader as an invalid argument.
        if failed.errno not in (errno.EPIPE, errno.EINVAL):
            self.lost = failed
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
