"""The file that the launcher gives to Python. It imports the copy of the adapter that it lies in."""

import importlib
import os
import sys

if __name__ == "__main__":
    folder, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
    sys.path.insert(0, folder)
    sys.exit(importlib.import_module(f"{package}.main").main(*sys.argv[1:]))
