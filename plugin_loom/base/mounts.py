"""A root whose parts lie in different places."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    _ConcretePath = Path
else:
    # Before Python 3.12, `Path` itself cannot be subclassed.
    _ConcretePath = type(Path())


class MountedRoot(_ConcretePath):
    """A folder in which some relative paths stand for places elsewhere, as if they were mounted in it.

    Everything that works with paths from a root then works on it unchanged, as long as it joins them with `/`.
    """

    mounts: Mapping[str, Path] = {}
    """The real place of each such path. If two have the same place, that goes by the first one's name."""

    @classmethod
    def of(cls, folder: Path, mounts: Mapping[str, Path]) -> "MountedRoot":
        root = cls(os.path.realpath(folder))
        root.mounts = {path: Path(os.path.realpath(place)) for path, place in mounts.items()}
        return root

    def __truediv__(self, path: str | os.PathLike[str]) -> Path:  # type: ignore[override]
        steps = Path(path).parts
        for length in range(len(steps), 0, -1):
            place = self.mounts.get("/".join(steps[:length]))
            if place:
                return place.joinpath(*steps[length:])
        return Path(self, path)

    def path_to(self, place: Path) -> str | None:
        """Return the path from this root that stands for a real place."""
        places = [*self.mounts.items(), (".", Path(self))]
        for path, mounted in sorted(places, key=lambda mount: -len(mount[1].parts)):
            if place.is_relative_to(mounted):
                return Path(path, place.relative_to(mounted)).as_posix()
        return None
