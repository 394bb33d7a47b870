"""Pointing out that `--path` names a folder which does not exist, because that is often a typing mistake."""

import posixpath
from difflib import get_close_matches

from plugin_loom.base.errors import note, warning
from plugin_loom.base.paths import join, lineage, parent
from plugin_loom.pipeline.session import Session

_CLOSE_ENOUGH = 0.6
"""One wrong letter in a name of three letters must still count as a near miss."""


def flag_if_new(session: Session, folder: str) -> None:
    """Say that a command creates its scope's folder. That is a warning if an existing folder has nearly its name."""
    missing = [step for step in lineage(folder) if not (session.root / step).is_dir()]
    if not missing:
        return
    message = f"there is no folder `{folder}`, so this command creates it"
    meant = _near_miss(session, missing[0])
    if meant is None:
        session.warnings.append(note("new-folder", message))
        return
    typed = posixpath.relpath(meant + folder.removeprefix(missing[0]), session.folder)
    session.warnings.append(warning("new-folder", message, hint=f"did you mean `{typed}`?"))


def _near_miss(session: Session, missing: str) -> str | None:
    above = parent(missing)
    beside = [path.name for path in (session.root / above).iterdir() if path.is_dir()]
    names = {name.lower(): name for name in sorted(beside) if not name.startswith(".")}
    close = get_close_matches(posixpath.basename(missing).lower(), names, n=1, cutoff=_CLOSE_ENOUGH)
    return join(above, names[close[0]]) if close else None
