"""Why a lock is stale. Both locks are values, so this needs no cache and no network."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from posixpath import basename, dirname
from typing import Literal, TypeVar

from plugin_loom.base.errors import Place, Problem, count, error, some
from plugin_loom.base.filenames import LOCK
from plugin_loom.base.trees import changed_paths
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key
from plugin_loom.components.resolution import Selection
from plugin_loom.components.shared_files import SHARED, without_texts
from plugin_loom.kinds.known import in_kind_order
from plugin_loom.lock.format import Lock
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import Inputs, Pin

_K = TypeVar("_K")
_T = TypeVar("_T")
Action = Literal["added", "removed", "changed"]
_MOST_ALIKE = 2
_CLIENT_OF_FORM = {"flat": "loom"}
"""Any other form has the name of its client, except for the block."""
_BLOCK = "block"
"""The form of a rule in a file that holds all rules. Several clients share it."""


@frozen
class Difference:
    what: str
    """`source`, `scope`, `output`, or the word for a kind of component."""
    name: str
    action: Action
    detail: str = ""
    key: Key | None = None

    def __str__(self) -> str:
        sentence = f"{self.what} `{self.name}` was {self.action}"
        return f"{sentence}: {self.detail}" if self.detail else sentence


def action_between(old: object, new: object) -> Action:
    if old is None:
        return "added"
    return "removed" if new is None else "changed"


def differences(old: Lock, new: Lock, unknown: Collection[Key] = ()) -> list[Difference]:
    """List how two locks differ. `unknown` are keys that the new lock lacks only because they could not be built."""
    found = []
    for name, old_pin, pin in _unequal(old.pins, new.pins):
        found.append(Difference("source", name, action_between(old_pin, pin), _pin_detail(old_pin, pin)))
    for name, old_scope, scope in _unequal(old.scopes, new.scopes):
        found.append(Difference("scope", name, action_between(old_scope, scope), _scope_detail(old_scope, scope)))
    changed = sorted(_unequal(old.components, new.components), key=lambda change: in_kind_order(change[0]))
    for key, was, now in changed:
        if key not in unknown:
            found.append(Difference(key.kind.word, str(key), action_between(was, now), _detail(key, old, new), key))
    if found or unknown:
        return found
    return list(_output_differences(old, new))


def staleness(stored: StoredLock, new: Lock, unknown: Collection[Key] = ()) -> list[Problem]:
    hint = f"run `plugin-loom sync` and commit {LOCK}"
    match stored.condition:
        case "missing":
            return [error("lock-missing", f"there is no {LOCK}", Place(LOCK), hint)]
        case "conflicted":
            return [error("lock-conflict", f"{LOCK} has merge conflict markers", Place(LOCK), hint)]
        case "version 1":
            return [error("lock-stale", f"{LOCK} has the version 1 format", Place(LOCK), hint)]
    reasons = _reasons(differences(stored.lock, new, unknown))
    if not reasons:
        return []
    message = f"{LOCK} is out of date"
    if stored.is_from_older_release:
        message += ", and an older release of plugin-loom wrote it"
    return [error("lock-stale", message, Place(LOCK), hint, details=reasons)]


def widespread(found: Sequence[Difference]) -> dict[str, int]:
    """Return each detail that so many components share that it is said once, with the number of them."""
    sharing = Counter(difference.detail for difference in found if difference.key and difference.detail)
    return {detail: number for detail, number in sharing.items() if number > _MOST_ALIKE}


def _reasons(found: Sequence[Difference]) -> list[str]:
    shared = widespread(found)
    reasons = [str(difference) for difference in found if not (difference.key and difference.detail in shared)]
    return reasons + [f"{number} components were changed: {detail}" for detail, number in shared.items()]


def inputs_detail(old: Inputs, new: Inputs) -> str:
    if old.mode != new.mode:
        return f"it is now `{new.mode}`, not `{old.mode}`"
    if old.overlay != new.overlay:
        return "its overlay was edited"
    if old.alias_of != new.alias_of:
        return "its alias leads elsewhere"
    if old.commit != new.commit:
        return f"built from {(new.commit or '')[:12]}, not {(old.commit or '')[:12]}"
    return ""


def _unequal(old: Mapping[_K, _T], new: Mapping[_K, _T]) -> Iterator[tuple[_K, _T | None, _T | None]]:
    names: set[_K] = {*old, *new}
    for name in sorted(names, key=str):
        if old.get(name) != new.get(name):
            yield name, old.get(name), new.get(name)


def _output_differences(old: Lock, new: Lock) -> Iterator[Difference]:
    for name, old_files, files in _unequal(old.bases, new.bases):
        yield Difference("source", name, action_between(old_files, files), "its files differ")
    if old.targets != new.targets:
        yield Difference("output", "targets", "changed", "`commitTargets` or the folders that it covers differ")
    for path, was, now in _unequal(old.entries, new.entries):
        yield Difference("output", path, action_between(was, now), "its entries differ" if was and now else "")
    for name, old_keys, keys in _unequal(old.groups, new.groups):
        yield Difference("group", name, action_between(old_keys, keys))
    if old.manifests != new.manifests:
        yield Difference("output", "package", "changed", "its manifests differ")


def _pin_detail(old: Pin | None, new: Pin | None) -> str:
    if not old or not new:
        return str(new or "")
    if old.repo != new.repo:
        return f"{old.repo} at {old} -> {new.repo} at {new}"
    if str(old) == str(new) and old.exclude != new.exclude:
        return "its `exclude` was edited"
    if str(old) == str(new) and old.settings != new.settings:
        return "its `settings` were edited"
    if str(old) == str(new):
        return "its `path` or `allowHiddenText` was edited"
    return f"{old} -> {new}"


def _scope_detail(old: Selection | None, new: Selection | None) -> str:
    old = old or Selection()
    new = new or Selection()
    if old.catalogs != new.catalogs:
        return _gains_and_losses(set(old.catalogs), set(new.catalogs))
    return _gains_and_losses(set(map(str, old.keys)), set(map(str, new.keys)))


def _gains_and_losses(before: set[str], after: set[str]) -> str:
    changes = {"enables": after - before, "drops": before - after}
    return "; ".join(f"{verb} {some(sorted(names), 4)}" for verb, names in changes.items() if names)


def _detail(key: Key, old_lock: Lock, new_lock: Lock) -> str:
    old = old_lock.components.get(key)
    new = new_lock.components.get(key)
    if not old or not new or not new.kind.is_document:
        return ""
    paths = changed_paths(without_texts(old.files), without_texts(new.files))
    if old.inputs != new.inputs:
        return inputs_detail(old.inputs, new.inputs)
    if paths:
        return _files_detail(paths)
    gained = _clients_of(new.forms.keys() - old.forms.keys(), new, new_lock)
    if gained:
        return f"now also written for {gained}"
    lost = _clients_of(old.forms.keys() - new.forms.keys(), old, old_lock)
    if lost:
        return f"no longer written for {lost}"
    rewritten = _clients_of(changed_paths(old.forms, new.forms), new, new_lock)
    return f"written differently for {rewritten or 'the targets'}"


def _files_detail(paths: Sequence[str]) -> str:
    """Name a component's own files. Its plugin's files are only counted, as their paths exist only in the lock."""
    own = [path for path in paths if not path.startswith(SHARED)]
    subjects = [some(own, 3)] if own else []
    if len(paths) > len(own):
        subjects.append(f"{count(len(paths) - len(own), 'file')} of its plugin")
    verb = "differs" if len(paths) == 1 else "differ"
    return f"{' and '.join(subjects)} {verb}"


def _clients_of(forms: Iterable[str], component: Component, lock: Lock) -> str:
    clients = set()
    for form in forms:
        if form == _BLOCK:
            clients |= _clients_holding(component.forms[form].digest, lock)
        else:
            clients.add(_CLIENT_OF_FORM.get(form, form))
    return ", ".join(sorted(clients))


def _clients_holding(digest: str, lock: Lock) -> set[str]:
    """Name the clients whose files have an entry, by the folders of those files: `.codex` is Codex's."""
    files = [file for file, entries in lock.entries.items() if digest in entries.values()]
    return {basename(dirname(file)).removeprefix(".") for file in files}
