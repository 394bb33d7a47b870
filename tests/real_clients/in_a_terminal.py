"""Runs a client in a terminal until it has asked its model something. Usage: in_a_terminal.py REQUESTS COMMAND..."""

import fcntl
import os
import pty
import select
import signal
import struct
import sys
import termios
import time
from pathlib import Path

PATIENCE = 30

if __name__ == "__main__":
    process, terminal = pty.fork()
    if process == 0:
        os.execvp(sys.argv[2], sys.argv[2:])
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and '"tools"' not in Path(sys.argv[1]).read_text():
        if select.select([terminal], [], [], 0.2)[0]:
            sys.stdout.buffer.write(os.read(terminal, 65536).decode(errors="replace").encode())
    os.killpg(process, signal.SIGKILL)
