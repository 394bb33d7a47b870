"""`@frozen`: a dataclass that nobody changes, and that takes a third of the usual time to define.

`dataclass(frozen=True)` compiles six methods for each class. For all of our classes, that took a sixth of a whole
`check`. Here only `__init__` is compiled, and it is mypy, not the interpreter, that refuses an assignment to a field.
The values of the Python API are ordinary frozen dataclasses.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[_T]) -> type[_T]:
    # For a class without a docstring, `dataclass` would take the time to make one.
    cls.__doc__ = cls.__doc__ or cls.__name__
    made: Any = dataclass(cls, repr=False, eq=False)
    compared = [found for found in fields(made) if found.compare]
    identity = attrgetter("__class__", *(found.name for found in compared))
    hashed = attrgetter("__class__", *(found.name for found in compared if found.hash is not False))
    made.__eq__ = lambda self, other: type(other) is type(self) and identity(self) == identity(other)
    made.__hash__ = lambda self: hash(hashed(self))
    made.__repr__ = _described
    return cls


def _described(instance: Any) -> str:
    shown = (f"{found.name}={getattr(instance, found.name)!r}" for found in fields(instance) if found.repr)
    return f"{type(instance).__name__}({', '.join(shown)})"
