"""Making a small plugin of each client's hand-written hooks in a scope. Their scripts stay where they are."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import join, numbered
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, Tree
from plugin_loom.content import names
from plugin_loom.kinds.hook_contracts import PROJECT_DIR
from plugin_loom.kinds.hooks import HOOKS, Hook
from plugin_loom.operations.import_.project.moving import Moving, client_of, copies_differ, left_alone
from plugin_loom.output.unmanaged import Unmanaged

_SCRIPT = regex(r"[\w.-]+\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|rb|ps1)\b")
_MANIFESTS = {
    "codex": ".codex-plugin/plugin.json",
    "cursor": ".cursor-plugin/plugin.json",
    "gemini": "gemini-extension.json",
}
"""A plugin's manifest says whose contract its hooks follow. Copilot's hooks show that by their own keys."""


def moving_hooks(
    found: Sequence[Unmanaged], left: list[Problem], is_taken: Callable[[str], bool], *, are_translations: bool = False
) -> Iterator[Moving]:
    """Yield the hook sets. `is_taken` says whether the folder source has something at a path.

    With `are_translations`, a tool made each client's copy from one original, so the copies count as equal.
    """
    by_set: dict[tuple[str, str], list[Unmanaged]] = defaultdict(list)
    for copies in _by_purpose(found):
        first = client_of(copies[0])
        own = [copy for copy in copies if client_of(copy) == first]
        if are_translations or all(any(copy.entry == mine.entry for mine in own) for copy in copies):
            by_set[copies[0].scope, first] += copies
        else:
            left.append(left_alone(copies, copies_differ(copies).problems[0]))
    used = set()
    for (scope, client), copies in by_set.items():
        candidates = numbered(names.slug(f"{scope[:30]} {client}"))
        name = next(name for name in candidates if name not in used and not is_taken(f"hooks/{name}"))
        used.add(name)
        # The hooks keep the order that they had in their file.
        entries = [(copy, copy.entry) for copy in copies if client_of(copy) == client]
        own = [copy for copy in found if (copy, copy.entry) in entries]
        yield Moving(HOOKS, name, copies, name, _plugin(name, client, own))


def _by_purpose(found: Sequence[Unmanaged]) -> list[list[Unmanaged]]:
    """Group the hooks that run one script at one event, as each client would run it twice if all of them moved."""
    groups = defaultdict(list)
    for copy in sorted(found, key=lambda copy: client_of(copy) != "claude"):
        handler = _handler(_item(copy))
        command = str(handler.get("command") or handler.get("bash") or json.dumps(handler, default=str))
        event = Hook(copy.name or "?", "", handler).claudes_event
        groups[copy.scope, event, tuple(_SCRIPT.findall(command)) or command].append(copy)
    return list(groups.values())


def _item(copy: Unmanaged) -> dict[str, Any]:
    assert copy.entry
    return dict(copy.entry.value)


def _handler(item: dict[str, Any]) -> dict[str, Any]:
    """Copilot and Cursor list a handler by itself, and the others have a group around it."""
    match item:
        case {"hooks": [dict(handler)]}:
            return handler
    return item


def _plugin(name: str, client: str, own: Sequence[Unmanaged]) -> Tree:
    events = defaultdict(list)
    for copy in own:
        events[copy.name].append(_in_its_folder(copy))
    folder = f"hooks/{name}"
    manifest = join(folder, _MANIFESTS.get(client, ".claude-plugin/plugin.json"))
    documents = {manifest: {"name": name, "hooks": "./hooks.json"}, f"{folder}/hooks.json": {"hooks": events}}
    return Tree({path: File.of(_as_json(document)) for path, document in documents.items()})


def _as_json(document: object) -> bytes:
    """Keep the keys in their order, as people go on editing this file."""
    return json.dumps(document, indent=2, ensure_ascii=False, default=str).encode() + b"\n"


def _in_its_folder(copy: Unmanaged) -> dict[str, Any]:
    """Tie a command to the folder that it was written for, since it now runs for a client in any folder below."""
    item = _item(copy)
    handler = _handler(item)
    if handler.get("type", "command") != "command":
        return item
    tied = {**handler, PROJECT_DIR: copy.scope}
    return tied if handler is item else {**item, "hooks": [tied]}
