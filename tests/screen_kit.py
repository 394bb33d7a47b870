"""The command line on a terminal of 80 columns, seen as a person would see it."""

import contextlib
import os
import re
import select
import subprocess

import pytest
from kit import command

pyte = pytest.importorskip("pyte")
pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
termios = pytest.importorskip("termios")

ROWS, COLUMNS = 100, 80
ENTER, DOWN, CTRL_C = "\r", "\x1b[B", "\x03"
_PATIENCE = 60
_STYLING = ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "TERMINAL_WIDTH", "GITHUB_ACTIONS", "TTY_COMPATIBLE")


class Screen:
    def __init__(self, process, device, columns):
        self._process = process
        self._device = device
        self._screen = pyte.Screen(columns, ROWS)
        # A prompt asks the terminal where its cursor is.
        self._screen.write_process_input = self.press
        self._stream = pyte.ByteStream(self._screen)

    @property
    def text(self):
        """With one blank line for any run of them, as a prompt spreads over the terminal's height."""
        lines = "\n".join(line.rstrip() for line in self._screen.display)
        return re.sub(r"\n{3,}", "\n\n", lines.strip("\n")) + "\n"

    def press(self, keys):
        os.write(self._device, keys.encode())

    def wait_for(self, text):
        """Until the screen ends with this text."""
        while not self.text.endswith(text):
            assert self._read(), f"expected:\n{text}\nshown:\n{self.text}"

    def finish(self):
        """Gives the exit code."""
        while self._read():
            pass
        return self._process.wait(_PATIENCE)

    def _read(self):
        if not select.select([self._device], [], [], _PATIENCE)[0]:
            return False
        try:
            data = os.read(self._device, 65536)
        except OSError:
            # Linux's way of saying that the program has closed the terminal.
            return False
        self._stream.feed(data)
        return bool(data)


@contextlib.contextmanager
def on_screen(project, *arguments, columns=COLUMNS):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, columns))
    env = {name: value for name, value in os.environ.items() if name not in _STYLING}
    env |= {"TERM": "xterm", "PYTHONUTF8": "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command(*arguments), cwd=project.path, env=env, start_new_session=True, **streams) as process:
        os.close(theirs)
        try:
            yield Screen(process, ours, columns)
        finally:
            process.kill()
            os.close(ours)


def shown(project, *arguments):
    """The screen after a command that succeeds and asks nothing."""
    with on_screen(project, *arguments) as screen:
        assert screen.finish() == 0, screen.text
        return screen.text
