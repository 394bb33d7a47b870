"""A property that is worked out once."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

_T = TypeVar("_T")


class cached_property(functools.cached_property[_T]):  # noqa: TID251
    """Python 3.11's own holds one lock for all the objects of a class, so each source would wait for the others."""

    def __init__(self, work_out: Callable[[Any], _T]) -> None:
        super().__init__(work_out)
        self.lock = nullcontext()
