"""What moving a base's pin changes: its policy first, then what runs, then the rest."""

from collections.abc import Iterator

from plugin_loom.base.errors import expecting
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Flag
from plugin_loom.lock.format import Lock
from plugin_loom.operations.update.review import Review
from plugin_loom.output.plan import Plan
from plugin_loom.overlays.diff import FileDiff, compare
from plugin_loom.pipeline.session import Session
from plugin_loom.project.bases import Base, BaseFiles
from plugin_loom.project.config import parse_yaml
from plugin_loom.project.policy import POLICY_RULES
from plugin_loom.reports.changes import changes_between
from plugin_loom.sources.pinned import GONE


def review_base(session: Session, plan: Plan, base: Base) -> Review | None:
    """Review a base, or return None if its pin stays.

    The text that changes because a source moves is in the review of that source.
    """
    old_lock = session.stored.lock
    new_lock = plan.desired.lock
    old_pin = old_lock.pins.get(base.id)
    if old_pin == base.pin:
        return None
    old = old_lock.bases.get(base.id, BaseFiles(base.files.path, "", {}))
    own_sources = {source.id for source in session.config_file.load().sources.values() if source.base is None}
    flags = list(_policy_flags(base, old))
    changes = []
    everything = changes_between(old_lock.components, new_lock.components)
    for change in sorted(everything, key=lambda change: (change.key.kind.is_document, change.key)):
        source = change.key.source
        if source is None or source in own_sources:
            continue
        has_moved = old_lock.pins.get(source) != new_lock.pins.get(source)
        if change.old and change.new and has_moved and change.key.kind.is_document:
            if change.old.inputs.overlay != change.new.inputs.overlay:
                flags += change.flags
            continue
        flags += change.flags
        if change.files:
            changes.append(change)
    own = tuple(_own_files(session, old_lock, base, old))
    return Review(base.id, old_pin, base.pin, tuple(flags), tuple(changes), appeared=(), vanished=(), files=own)


def _policy_flags(base: Base, old: BaseFiles) -> Iterator[Flag]:
    for rule in POLICY_RULES:
        was = _rule_in(old, rule)
        now = _rule_in(base.files, rule)
        if was != now:
            yield Flag(base.id, "policy", rule, was, now)


def _rule_in(files: BaseFiles, rule: str) -> str | None:
    policy = parse_yaml(files.text).child("policy")
    listed = policy.child(rule) if policy else None
    if listed is None or listed.is_null:
        return None
    return f"[{', '.join(map(str, listed.data()))}]"


def _own_files(session: Session, lock: Lock, base: Base, old: BaseFiles) -> Iterator[FileDiff]:
    """Compare a base's config and overlays. Only the hashes are compared if the old commit can no longer be fetched."""
    yield from compare(_config_of(old), _config_of(base.files))
    pin = lock.pins.get(base.id)
    if pin and pin.repo == base.pin.repo:
        with expecting(*GONE):
            earlier = session.config_file.bases.from_commit(base.source, pin, old.path).base
            assert earlier
            yield from compare(_overlays_of(earlier.files), _overlays_of(base.files))
            return
    yield from compare(_overlays_of(old), _overlays_of(base.files))


def _config_of(files: BaseFiles) -> Tree:
    return Tree({files.path: File.of(files.text.encode())} if files.text else {})


def _overlays_of(files: BaseFiles) -> Tree:
    tree = Tree()
    for key, overlay in files.overlays.items():
        tree |= {f"overlays/{key}/{path or 'patch'}": file for path, file in overlay.items()}
    return tree
