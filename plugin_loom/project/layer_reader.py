"""From the text of one config file to a `Layer` that fits the schema."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, PluginLoomError, error, failure, suggest
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.version import VERSION
from plugin_loom.project.config import parse_yaml, refuse_known_causes
from plugin_loom.project.layer import Layer

NEWEST = 2
"""The newest version of the config's format. Version 1 means the same."""
_SERVERS_NUMBERS = (
    *("timeout", "startup_timeout_ms", "startup_timeout_sec", "tool_timeout_sec"),
    *("callbackPort", "callback_port", "redirectPort"),
)
_SERVERS_SWITCHES = ("enabled", "disabled", "alwaysLoad", "oauth", "required", "supports_parallel_tool_calls")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_layer(text: str, known_targets: Collection[str], *, is_validated: bool = False) -> Layer:
    """Read one config file.

    A text that was validated before is not validated again, because the validator loads slowly.
    """
    tree = parse_yaml(text)
    data = {} if tree.is_null else tree.data()
    violations: list[schema.Violation] = []
    if isinstance(data, dict):
        _convert_scalars(data)
        _refuse_newer(data.get("version"), Place(CONFIG, tree.line_of("version")))
        _refuse_if_too_old(data.get("requires"), Place(CONFIG, tree.line_of("requires")))
        violations += _unknown_targets(data.get("targets"), known_targets)
    if not is_validated:
        violations += map(_with_version_hint, schema.violations("config", data))
    if violations:
        refuse_known_causes(text)
        problems = [
            error("config-invalid", found.message, Place(CONFIG, tree.line_of(*found.path)), found.hint)
            for found in violations
        ]
        raise PluginLoomError(*sorted(problems, key=lambda problem: problem.line or 0))
    return Layer(tree, data)


def _with_version_hint(violation: schema.Violation) -> schema.Violation:
    if violation.missing_key == "version":
        return violation._replace(hint=f"add `version: {NEWEST}`")
    return violation


def _refuse_newer(version: object, at: Place) -> None:
    if isinstance(version, int) and version > NEWEST:
        raise failure(
            "config-version", f"{CONFIG} has version {version}", at, f"upgrade plugin-loom, which reads up to {NEWEST}"
        )


def _refuse_if_too_old(requires: object, at: Place) -> None:
    """Fail if `requires` asks for a newer release. This comes first, as that release may have keys we do not know."""
    if requires is None:
        return
    found = re.fullmatch(r">= *([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})", str(requires).strip())
    if found is None:
        hint = f'write the oldest release that may work here, in quotes: `requires: ">={VERSION}"`'
        raise failure("config-invalid", f"`requires` has `{requires}`, which is not `>=` and a version", at, hint)
    needed, running = ([int(part) for part in version.split(".")] for version in (found[1], VERSION))
    if running < needed:
        message = f"this config requires plugin-loom {found[1]} or newer, and this is {VERSION}"
        raise failure("config-version", message, at, "upgrade plugin-loom")


def _unknown_targets(targets: object, known: Collection[str]) -> Iterator[schema.Violation]:
    """Find targets that are not known. The schema does not list them, so that a client is added in one file."""
    for index, name in enumerate(targets if isinstance(targets, list) else []):
        if isinstance(name, str) and "/" not in name and name not in known:
            message = f"`targets[{index}]` cannot be `{name[:80]}`"
            yield schema.Violation(("targets", index), message, suggest(name, known, "choices"))


def _convert_scalars(data: dict[str, Any]) -> None:
    """Convert the numbers and booleans in place, as our YAML parser reads every scalar as text."""
    _convert(data, "version", _integer)
    _convert(data, "commitTargets", _boolean)
    _convert(data.get("budget"), "chars", _integer)
    _convert(data.get("budget"), "skills", _integer)
    _convert(data.get("budget"), "ruleChars", _integer)
    if isinstance(data.get("sources"), list):
        for source in data["sources"]:
            _convert(source, "allowHiddenText", _boolean)
            _convert(source, "optionalHooks", _boolean)
            for server in _servers_of(source):
                for holder in (server, server.get("oauth"), server.get("auth")):
                    _convert_server_keys(holder)


def _convert_server_keys(holder: object) -> None:
    for key in _SERVERS_NUMBERS:
        _convert(holder, key, _number)
    for key in _SERVERS_SWITCHES:
        _convert(holder, key, _boolean)


def _number(text: str) -> float | str:
    return float(text) if re.fullmatch(r"[0-9]{1,9}\.[0-9]+", text) else _integer(text)


def _servers_of(source: object) -> list[dict[str, Any]]:
    match source:
        case {"servers": dict(servers)}:
            return [server for server in servers.values() if isinstance(server, dict)]
    return []


def _convert(mapping: object, key: str, meaning: Callable[[str], object]) -> None:
    if isinstance(mapping, dict) and isinstance(mapping.get(key), str):
        mapping[key] = meaning(mapping[key])


def _boolean(text: str) -> bool | str:
    return _BOOLEANS.get(text.lower(), text)


def _integer(text: str) -> int | str:
    if re.fullmatch(r"-?[0-9][0-9_]{0,17}", text):
        return int(text.replace("_", ""))
    return text
