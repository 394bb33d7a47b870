"""Names that Windows forbids. Every system warns of them, as the lock is shared with teammates who use it."""

import re
import sys
from collections.abc import Iterable, Iterator

from plugin_loom.base.errors import Problem, some, warning
from plugin_loom.components.component import Component

_DEVICE = r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?"
_FORBIDDEN = re.compile(rf'{_DEVICE}|.*[<>:"|?*\x00-\x1f].*|.*[. ]', re.IGNORECASE | re.DOTALL)


def is_legal_on_windows(path: str) -> bool:
    return not any(_FORBIDDEN.fullmatch(name) for name in path.split("/") if name)


def windows_problems(components: Iterable[Component], platform: str = sys.platform) -> Iterator[Problem]:
    for component in components:
        paths = [component.name] if component.kind.is_document else []
        forbidden = [path for path in [*paths, *sorted(component.files)] if not is_legal_on_windows(path)]
        if not forbidden:
            continue
        message = f"{component.key.subject} has a name that Windows forbids: {some(forbidden, 3)}"
        hint = "leave a file out with `exclude` on its source, or rename the whole with an alias"
        problem = warning("windows-name", message, hint=hint).about(component.key)
        yield problem.as_error() if platform == "win32" else problem
