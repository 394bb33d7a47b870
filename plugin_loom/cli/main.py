"""The entry point."""

import gc
import os
import signal
import sys
from functools import partial
from io import TextIOWrapper

from plugin_loom.cli.checking import run_check
from plugin_loom.cli.exits import perform
from plugin_loom.cli.outcomes import run_sync
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import Request

_SHORTCUTS = {"sync": {"--locked", "--offline", "--quiet", "-q"}, "check": {"--strict", "--offline", "--quiet", "-q"}}


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # File names go into the lock, which must not depend on the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    # A command is short and makes few cycles. Searching the imported modules for them, now and at exit, is waste.
    gc.set_threshold(100_000)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """What hooks and CI run goes straight to its command: Typer takes longer to load than a sync with nothing to do."""
    verb, *flags = arguments or [""]
    if verb in _SHORTCUTS and _SHORTCUTS[verb].issuperset(flags):
        terminal = Terminal(quiet="--quiet" in flags or "-q" in flags)
        request = Request(offline="--offline" in flags, observer=terminal)
        if verb == "sync":
            return perform(terminal, partial(run_sync, terminal, request, locked="--locked" in flags))
        return perform(terminal, partial(run_check, terminal, request, strict="--strict" in flags))
    from plugin_loom.cli.app import app

    try:
        app(arguments, prog_name="plugin-loom")
    except SystemExit as done:
        return int(done.code or 0)
    return 0


def _interrupt(_number: int, _frame: object) -> None:
    """A second Ctrl-C must not cut short the undoing of the first."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
