"""Working something out once."""

import functools
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import Any, TypeVar

from plugin_loom.base.errors import PluginLoomError

_T = TypeVar("_T")


class cached_property(functools.cached_property[_T]):  # noqa: TID251
    """Python 3.11's own holds one lock for all the objects of a class, so each source would wait for the others."""

    def __init__(self, work_out: Callable[[Any], _T]) -> None:
        super().__init__(work_out)
        self.lock = nullcontext()


class Answers:
    """The first thread to ask a question works it out. All who ask get its answer, or its failure."""

    def __init__(self) -> None:
        self._asking: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, Any] = {}
        self._failures: dict[Hashable, PluginLoomError] = {}

    def __contains__(self, question: Hashable) -> bool:
        return question in self._answers

    def get(self, question: Hashable, work_out: Callable[[], _T]) -> _T:
        with self._asking.setdefault(question, threading.Lock()):
            if question in self._failures:
                raise self._failures[question]
            if question not in self._answers:
                try:
                    self._answers[question] = work_out()
                except PluginLoomError as failed:
                    self._failures[question] = failed
                    raise
            answer: _T = self._answers[question]
            return answer
