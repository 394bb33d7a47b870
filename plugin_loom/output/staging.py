"""Making the new files of a plan, away from the places that they are for."""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from plugin_loom.base.errors import failure
from plugin_loom.base.trees import WHOLE, File, sha256
from plugin_loom.output.step import Step

PRIVATE_MODE = 0o600


class _Copy(NamedTuple):
    path: str
    """The path is a string, as making thousands of `Path` objects takes as long as writing the files."""
    step: Step


def stage(root: Path, steps: Mapping[Path, Step]) -> None:
    """Write each step's tree at the path given for it. A file is read and hashed once, however many targets get it."""
    copies: dict[File, list[_Copy]] = defaultdict(list)
    for staged, step in steps.items():
        for name, file in step.after.items():
            copies[file].append(_Copy(_path_in(staged, name), step))
    made: set[str] = set()
    for file, wanted in copies.items():
        data = file.read()
        if sha256(data) != file.digest:
            raise failure("changed-meanwhile", f"an input of `{wanted[0].step.path}` changed while the command ran")
        for copy in wanted:
            folder = os.path.dirname(copy.path)
            if folder not in made:
                os.makedirs(folder, exist_ok=True)
                made.add(folder)
            _create(copy, data, executable=file.executable)
    for staged, step in steps.items():
        if step.role != "output" and not step.is_private and WHOLE in step.after and (root / step.path).is_file():
            shutil.copymode(root / step.path, staged)


def _path_in(staged: Path, name: str) -> str:
    return str(staged) if name == WHOLE else os.path.join(staged, *name.split("/"))


def _create(copy: _Copy, data: bytes, *, executable: bool) -> None:
    mode = 0o777 if executable else 0o666
    opener = partial(os.open, mode=PRIVATE_MODE if copy.step.is_private else mode)
    with open(copy.path, "xb", opener=opener) as stream:
        stream.write(data)
        if copy.step.role == "authored" or copy.step.is_private:
            stream.flush()
            os.fsync(stream.fileno())
