"""The file that the launcher gives to Python. It imports the copy of the adapter that it lies in."""

import importlib
import os
import sys

if __name__ == "__main__":
    folder, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
    sys.path.insert(0, folder)
    status = importlib.import_module(f"{package}.main").main(*sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # The client waits for this process, and Python would spend milliseconds on taking its modules apart.
    os._exit(status)
