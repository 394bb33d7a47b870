"""What a patch is once it is read: a change for each file."""

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.values import frozen

INVALID = "patch-invalid"
_REMAKE = "make it with `plugin-loom override patch SOURCE/SKILL`, `git diff --binary` or `diff -ruN`"


@frozen
class Hunk:
    line: int
    """The line of the patch on which the hunk's header stands."""
    start: int
    old: tuple[str, ...]
    growth: int
    has_context: bool
    body: str

    @property
    def last_line(self) -> int:
        return self.line + self.body.count("\n")

    def header(self, shift: int = 0) -> str:
        """Write the hunk's header, with its new start `shift` lines from its old one.

        Git looks for a hunk at its new start, so the patch's own number is not used: a hand edit can leave it wrong.
        """
        size = len(self.old) + self.growth
        start = self.start + shift
        # A side that has no lines is numbered by the line before it.
        if not self.old:
            start += 1
        if not size:
            start -= 1
        return f"@@ -{self.start},{len(self.old)} +{max(0, start)},{size} @@"


@frozen
class FilePatch:
    """The change to one file. Text is Latin-1, which stands for any bytes; paths are UTF-8."""

    old: str | None
    new: str | None
    line: int
    hunks: tuple[Hunk, ...]
    binary: str
    binary_size: int
    executable: bool | None
    move: str | None
    """This is `rename` or `copy` if the file comes from another path."""
    crlf: bool

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def changes_anything(self) -> bool:
        if self.hunks or self.binary or self.move:
            return True
        return self.executable is not None or not self.old or not self.new


def invalid(reason: str, line: int | None = None, hint: str = _REMAKE) -> PluginLoomError:
    """Make the error for a patch that cannot be read. It has only a line; `apply_patch` adds the file."""
    return failure(INVALID, f"the patch {reason}", Place(None, line), hint)
