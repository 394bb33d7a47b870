"""Stdout and stderr that may be closed, full, or a pipe that nobody reads. A command runs to its end all the same."""

import errno
import os
from io import TextIOWrapper
from typing import Any, TextIO


class GuardedStream:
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
