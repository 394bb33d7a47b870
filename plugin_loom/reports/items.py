"""Describing components for the verbs that only look."""

from collections.abc import Sequence
from dataclasses import replace

from plugin_loom.base.errors import expecting
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Component, Key
from plugin_loom.components.shared_files import without_texts
from plugin_loom.model import Cost
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.session import Session
from plugin_loom.project.config import Config


@frozen
class Item:
    """One component as a listing shows it. A field is None if it is not known, as for an inactive component."""

    key: Key
    commit: str | None
    mode: str
    active_in: tuple[str, ...]
    """The scopes that switch the component on. It is active below them too."""
    origin: str | None = None
    description: str | None = None
    cost: Cost | None = None
    files: tuple[str, ...] = ()
    targets: tuple[str, ...] | None = None
    """The targets that the component reaches."""


def items_for(session: Session, desired: DesiredOutput, keys: Sequence[Key]) -> list[Item]:
    resolution = desired.resolution
    active_in = resolution.scopes_selecting()
    inactive = [key for key in keys if key not in active_in and key.kind.is_listed]
    unbuilt = _as_upstream_has_them(session, desired, inactive)
    items = []
    for key in keys:
        commit = resolution.pins[key.source].commit if key.source else None
        item = Item(key, commit or None, _mode(desired.project.config, key), tuple(active_in.get(key, ())))
        if key in resolution.components:
            item = _of_component(item, resolution.components[key])
            item = replace(item, targets=tuple(dict.fromkeys(desired.delivery.reach[key])))
        elif key in unbuilt:
            item = _of_candidate(item, unbuilt[key])
        items.append(item)
    return items


def _mode(config: Config, key: Key) -> str:
    if key in config.overrides:
        return config.overrides[key].mode
    return "shared" if key.source else "local"


def _of_component(item: Item, component: Component) -> Item:
    description = component.kind.summary(component) or None
    files = tuple(sorted(without_texts(component.files)))
    # What is built from a working copy has no commit.
    item = replace(item, commit=component.inputs.commit)
    return replace(item, origin=component.origin, description=description, cost=component.cost, files=files)


def _of_candidate(item: Item, candidate: Candidate) -> Item:
    cost = replace(candidate.cost, chars=candidate.chars_as(item.key.name)) if candidate.cost else None
    return replace(item, origin=candidate.path, description=candidate.description, cost=cost)


def _as_upstream_has_them(session: Session, desired: DesiredOutput, keys: list[Key]) -> dict[Key, Candidate]:
    """Describe the components that no scope activates. They are not built, so their cost is that of upstream's text."""
    found = {}
    for source in desired.project.config.sources.values():
        own = [key for key in keys if key.source == source.id]
        if not own:
            continue
        pinned = session.pins.of(source)
        # Offline and without the cache, their figures are shown as not known.
        with expecting("offline"):
            locations = {key: pinned.find(key) for key in own}
            pinned.snapshot.prefetch(key.kind.main_path(location) for key, location in locations.items())
            for key, location in locations.items():
                found[key] = key.kind.describe(pinned.snapshot, location)
    return found
