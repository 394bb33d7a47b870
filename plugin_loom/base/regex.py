"""Regular expressions that are compiled when they are first used.

A command uses few of the expressions that its modules define, and compiling them all took a twentieth of a `check`.
"""

import re
from typing import Any, AnyStr, cast


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Stand in for `re.compile`. Call the result's methods, as the functions of `re` do not accept it."""
    return cast("re.Pattern[AnyStr]", _Deferred(pattern, flags))


class _Deferred:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        """Take a method from the compiled expression, and keep it, so that Python does not come here again."""
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method
