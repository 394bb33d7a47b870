"""Values as the YAML that we write into the config."""

from typing import Any

from plugin_loom.base.yamltree import scalar

Scalar = str | int | bool
Value = Scalar | list[Any] | dict[str, Any]
_LONGEST_INLINE = 72


class BlockList(list[str]):
    """A list that gets one item a line however short it is, so that git can merge two additions to it."""


def is_scalar(value: Value) -> bool:
    return not isinstance(value, list | dict)


def as_read(value: Value) -> Any:
    """Return what our parser gives back for a value: every scalar is text."""
    if isinstance(value, dict):
        return {key: as_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_read(item) for item in value]
    return value if isinstance(value, str) else flow(value)


def flow(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + inside(value) + "}"
    if isinstance(value, list):
        return f"[{inside(value)}]"
    if isinstance(value, str):
        return scalar(value, flow=True)
    return str(value).lower()


def inside(value: list[Any] | dict[str, Any]) -> str:
    """Return what stands between a flow collection's brackets."""
    if isinstance(value, dict):
        return ", ".join(f"{scalar(key, flow=True)}: {flow(item)}" for key, item in value.items())
    return ", ".join(map(flow, value))


def inline(value: Value) -> str | None:
    """Write a scalar or a short list of scalars for its key's line.

    Return None for a value that needs lines of its own.
    """
    if isinstance(value, str):
        return scalar(value)
    if isinstance(value, int) or not value:
        return flow(value)
    if isinstance(value, dict | BlockList) or not all(map(is_scalar, value)):
        return None
    written = flow(value)
    return written if len(written) <= _LONGEST_INLINE else None


def block(value: Value) -> list[str]:
    lines = []
    if isinstance(value, dict) and value:
        for key, item in value.items():
            beside = inline(item)
            if beside:
                lines.append(f"{scalar(key)}: {beside}")
            else:
                lines += [f"{scalar(key)}:", *_indented(block(item))]
    elif isinstance(value, list) and value:
        for item in value:
            first, *rest = block(item)
            lines += [f"- {first}", *_indented(rest)]
    else:
        lines.append(inline(value) or "")
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
