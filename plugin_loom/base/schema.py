"""Validation by the JSON Schemas in `schemas/`, with messages that never repeat a whole document."""

import json
from collections.abc import Iterator
from functools import cache, reduce
from itertools import islice
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from plugin_loom.base import yamltree
from plugin_loom.base.errors import suggest

_MOST = 50
_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "boolean": "true or false",
}


class Violation(NamedTuple):
    path: tuple[str | int, ...]
    message: str
    hint: str | None = None
    unknown_key: bool = False
    missing_key: str | None = None


@cache
def load(name: str) -> Any:
    from importlib import import_module

    folder = Path(import_module("plugin_loom.schemas").__path__[0])
    return json.loads((folder / f"{name}.schema.json").read_bytes())


def violations(name: str, document: object, definition: str | None = None) -> list[Violation]:
    """Say how a document breaks the named schema, or one of that schema's `$defs`."""
    # The validator takes only whole characters, so half of a surrogate pair becomes a question mark.
    plain = json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    try:
        faults = list(islice(_validator(name, definition).iter_errors(plain), _MOST))
    except ValueError:
        return [Violation((), "the file is nested too deeply")]
    return list(dict.fromkeys(found for fault in faults for found in _explain(fault, load(name))))


@cache
def _validator(name: str, definition: str | None) -> Any:
    from jsonschema_rs import Draft202012Validator

    schema = load(name)
    return Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"} if definition else schema)


def _explain(raw: Any, whole_schema: Any) -> Iterator[Violation]:
    path = tuple(raw.instance_path)
    subject = _subject(path)
    if type(raw.kind).__name__ == "PropertyNames":
        raw = raw.kind.error
        path = (*path, raw.instance)
        subject = f"the key `{raw.instance[:80]}`"
    *steps, keyword = raw.schema_path
    schema = reduce(getitem, steps, whole_schema)
    rule = schema[keyword]
    match keyword:
        case "additionalProperties":
            known = schema["properties"]
            unknown = [key for key in raw.instance if key not in known]
            for key in unknown[:_MOST]:
                hint = suggest(key, known, "keys")
                yield Violation((*path, key), f"unknown key `{key[:80]}`", hint, unknown_key=True)
        case "required":
            for key in rule:
                if key not in raw.instance:
                    yield Violation(path, f"{subject} has no `{key}`", _line_to_add(schema, key), missing_key=key)
        case "type":
            wanted = rule if isinstance(rule, str) else rule[0]
            spelling = _respelling(raw.instance, wanted, schema) or _example(schema)
            yield Violation(path, f"{subject} must be {_TYPES[wanted]}", spelling)
        case "enum":
            typed = raw.instance[:80] if isinstance(raw.instance, str) else ""
            yield Violation(path, f"{subject} cannot be `{typed}`", suggest(typed, rule, "choices"))
        case "const":
            yield Violation(path, f"{subject} must be `{rule}`")
        case "minimum":
            yield Violation(path, f"{subject} must be at least {rule}")
        case _:
            yield Violation(path, f"{subject} {schema.get('patternErrorMessage', 'is not valid')}")


def _subject(path: tuple[str | int, ...]) -> str:
    if not path:
        return "the file"
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in path]
    return f"`{''.join(steps).removeprefix('.')}`"


def _line_to_add(schema: Any, key: str) -> str | None:
    """Suggest the line for a missing key, if the key can have only one value."""
    only = schema.get("properties", {}).get(key, {}).get("const")
    return f"add `{key}: {only}`" if only else None


def _example(schema: Any) -> str | None:
    """Suggest an example of a list or a mapping, because its shape is hard to guess."""
    examples = [example for example in schema.get("examples", ()) if isinstance(example, list | dict)]
    return f"write it like `{json.dumps(examples[0])}`" if examples else None


def _respelling(typed: object, wanted: str, schema: Any) -> str | None:
    if wanted == "array" and isinstance(typed, str) and not _holds_mappings(schema):
        items = (yamltree.scalar(item.strip(), flow=True) for item in typed[:80].split(","))
        return f"put it in brackets: `[{', '.join(items)}]`"
    if wanted == "string" and isinstance(typed, dict) and isinstance(typed.get("mcp"), str):
        return f"write `mcp:{typed['mcp'][:80]}`, with no space"
    return None


def _holds_mappings(schema: Any) -> bool:
    return any(isinstance(item, dict) for example in schema.get("examples", ()) for item in example)


def parse_json(data: bytes | str) -> Any:
    """Parse JSON. Every failure is a ValueError, even nesting that exhausts the stack."""
    try:
        return json.loads(data)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def dump_json(document: object) -> bytes:
    text = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")
