"""Choosing which files that upstream does not ship go into a patch. Such a file may be a login that a skill saved."""

from collections.abc import Callable, Collection, Sequence

from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.paths import clean_path, is_within
from plugin_loom.base.values import frozen
from plugin_loom.pipeline.request import USAGE


@frozen
class NewFiles:
    include: Sequence[str] = ()
    """The files and folders to capture, as they were typed."""
    confirm: Callable[[str], bool] = lambda _path: False
    """A function that asks whether to capture one more file."""

    def is_included(self, path: str, name: str) -> bool:
        return any(is_within(path, wanted) for typed in self.include for wanted in _readings(typed, name))

    def left_out(self, new: Collection[str], present: Collection[str], name: str) -> set[str]:
        """Return the new files that nobody wants captured. `present` are all the files of the edited copies."""
        for typed in self.include:
            if not any(is_within(path, wanted) for path in present for wanted in _readings(typed, name)):
                hint = suggest(typed, new, "new files")
                raise failure(USAGE, f"`--include` names `{typed}`, which the edited copy does not have", hint=hint)
        return {path for path in sorted(new) if not self.is_included(path, name) and not self.confirm(path)}


def _readings(typed: str, name: str) -> list[str]:
    """Return the files of the component that a typed path may mean.

    A path leads from the component's folder, or through it, as a shell completes it.
    """
    _, through, inner = f"/{typed}".replace("\\", "/").partition(f"/{name}/")
    return list(filter(None, map(clean_path, [typed, inner] if through else [typed])))
