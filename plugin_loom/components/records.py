"""The parts of a component's record in the lock that kinds have in common."""

from dataclasses import replace
from functools import partial
from typing import Any

from plugin_loom.base.errors import failure
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Component, Key, Record
from plugin_loom.model import Cost, Inputs

_FLAT = "flat"
"""The one form that stands at the top of a record, as it is older than `forms`."""


def filled(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value}


def files_record(tree: Tree) -> Record:
    digests = {path: file.digest for path, file in tree.items()}
    executable = sorted(path for path, file in tree.items() if file.executable)
    return filled(files=digests, executable=executable)


def files_in(key: Key, record: Record) -> Tree:
    executable = set(record.get("executable", ()))
    read = partial(_unreadable, key)
    digests = record.get("files", {})
    return Tree({path: File(digest, path in executable, read, is_readable=False) for path, digest in digests.items()})


def document_record(component: Component) -> Record:
    """Make the lock's record of a component that agents read."""
    inputs = component.inputs
    cost = component.cost or Cost(0, 0)
    forms = dict(component.forms.hashes())
    flat = forms.pop(_FLAT, None)
    return {
        "origin": component.origin,
        "mode": inputs.mode,
        "cost": {"chars": cost.chars, "tokens": cost.tokens},
        **filled(commit=inputs.commit, aliasOf=inputs.alias_of, overlay=inputs.overlay),
        **filled(flat=flat, forms=forms, config=component.config),
        **files_record(component.files),
    }


def document_in(key: Key, record: Record) -> Component:
    inputs = Inputs(record["mode"], record.get("commit"), record.get("aliasOf"), record.get("overlay"))
    digests = record.get("forms", {}) | filled(flat=record.get(_FLAT))
    config = record.get("config", {})
    forms = files_in(key, {"files": digests})
    return Component(
        key, inputs, files_in(key, record), record["origin"], Cost(**record["cost"]), config=config, forms=forms
    )


def _unreadable(key: Key) -> bytes:
    raise failure("offline", f"the files of `{key}` are not in the cache", hint="run it once without `--offline`")


def entry_record(component: Component) -> Record:
    """Make the lock's record of a component that is an entry in a client's config."""
    inputs = component.inputs
    return {
        "config": component.config,
        **filled(commit=inputs.commit, aliasOf=inputs.alias_of, overlay=inputs.overlay),
        **filled(origin=component.origin, plugin=component.plugin_folder),
        **files_record(component.files),
    }


def entry_in(key: Key, record: Record) -> Component:
    inputs = Inputs("shared", record.get("commit"), record.get("aliasOf"), record.get("overlay"))
    component = Component(key, inputs, files_in(key, record), record.get("origin"))
    return replace(component, config=record["config"], plugin_folder=record.get("plugin", ""))
