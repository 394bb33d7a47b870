"""Reading the bases that a project extends, each at its pin."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from plugin_loom.base.errors import Place, PluginLoomError, expecting, failure, located, raise_errors
from plugin_loom.base.filenames import CONFIG, LOCK
from plugin_loom.base.paths import clean_path, is_litter, numbered, parent
from plugin_loom.base.text import decode, to_lf, to_lf_if_text, without_bom
from plugin_loom.base.trees import File, Tree
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.kinds.known import parse_key
from plugin_loom.lock.stored import StoredLock, read_lock
from plugin_loom.model import Pin
from plugin_loom.project.bases import BASE_PREFIX, Base, BaseFiles
from plugin_loom.project.layer import Layer
from plugin_loom.project.layer_reader import read_layer
from plugin_loom.project.policy import require_allowed
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.project.source import Source
from plugin_loom.sources.locator import default_id
from plugin_loom.sources.marks import Validated
from plugin_loom.sources.pinned import Pins

_ASK = "ask the maintainers of that base to mend it, or extend another `ref`"


class BaseReader:
    def __init__(self, pins: Pins, known_targets: Collection[str]) -> None:
        self._pins = pins
        self._cache = pins.cache
        self._known_targets = known_targets
        self._read: dict[tuple[str, Pin, str, int | None], Layer] = {}

    def layers(self, own: Layer) -> list[Layer]:
        """Read every base that the project extends, in order."""
        return self._layers(own, declared_bases(own, self._cache.root))

    def with_policy(self, own: Layer, base: Source) -> Source:
        """Give a base the policy that it must pass. Only the bases before it are read."""
        declared = declared_bases(own, self._cache.root)
        return self._allowed(base, own, self._layers(own, declared[: base.index]))

    def _layers(self, own: Layer, bases: Sequence[Source]) -> list[Layer]:
        layers: list[Layer] = []
        for base in bases:
            source = self._allowed(base, own, layers)
            layers.append(self._layer(source, self._pins.of(source).pin, _path_of(own, source)))
        return layers

    def _allowed(self, base: Source, own: Layer, earlier: Sequence[Layer]) -> Source:
        """Check the policy before the base is read, because the lock can stand in for a base that is offline."""
        policy = [rule for layer in (own, *earlier) for rule in layer.rules]
        with located(base.at):
            require_allowed(policy, base.repo, self._cache.root)
        return replace(base, policy=policy)

    def from_commit(self, source: Source, pin: Pin, path: str) -> Layer:
        snapshot = self._cache.snapshot(source.remote, pin)
        base = Base(source, pin, BaseFiles(path, "", {}))
        lock = base.inner(LOCK)
        snapshot.prefetch([path, lock])
        data = snapshot.read(path)
        if data is None:
            hint = "give the `path` of its config, or another `ref`"
            raise failure("base-invalid", f"`{source.id}` has no file `{path}` at {pin}", source.at, hint)
        text = decode(to_lf(data), base.file)
        layer = self._parse(base, text)
        overlays = {
            key: _read_overlay(snapshot, base, key, override, layer.at("overrides", key))
            for key, override in (layer.data.get("overrides") or {}).items()
        }
        with _in_base(f"{source.id}/{lock}"):
            stored = read_validated_lock(snapshot.read(lock), self._cache.validated)
        if stored.condition == "conflicted":
            raise failure("base-invalid", f"the lock of `{source.id}` has merge conflict markers", source.at, _ASK)
        return replace(layer, base=replace(base, files=BaseFiles(path, text, overlays), pins=stored.lock.pins))

    def _layer(self, source: Source, pin: Pin, path: str) -> Layer:
        key = source.id, pin, path, source.at.line
        if key not in self._read:
            with located(source.at):
                self._read[key] = self._from_commit_or_lock(source, pin, path)
        return self._read[key]

    def _from_commit_or_lock(self, source: Source, pin: Pin, path: str) -> Layer:
        lock = self._pins.stored.lock
        files = lock.bases.get(source.id)
        if files is None or files.path != path or lock.pins.get(source.id) != pin:
            return self.from_commit(source, pin, path)
        with expecting("offline"):
            return self.from_commit(source, pin, path)
        base = Base(source, pin, files, unverified=True)
        return self._parse(base, files.text)

    def _parse(self, base: Base, text: str) -> Layer:
        with _in_base(base.file):
            is_validated = self._cache.validated.has("config", text.encode())
            layer = replace(read_layer(text, self._known_targets, is_validated=is_validated), base=base)
        self._cache.validated.add("config", text.encode())
        if layer.data.get("extends"):
            hint = "list both bases under the project's `extends`"
            raise failure("base-invalid", "a base cannot itself extend another", layer.at("extends"), hint)
        return layer


def read_validated_lock(data: bytes | None, validated: Validated) -> StoredLock:
    """Read a lock, and check it against its schema unless this machine has done so before."""
    if data is None:
        return read_lock(None)
    stored = read_lock(data, is_validated=validated.has("lock", data))
    validated.add("lock", data)
    return stored


def declared_bases(own: Layer, root: Path) -> list[Source]:
    """Return the lines under `extends`."""
    sources: dict[str, Source] = {}
    for index, data in enumerate(own.data.get("extends") or []):
        at = own.at("extends", index, "repo")
        ref_at = own.at("extends", index, "ref")
        raise_errors([*check_repo(data["repo"], at), *check_ref(data.get("ref"), ref_at)])
        name = next(name for name in numbered(BASE_PREFIX + default_id(data["repo"], root)) if name not in sources)
        sources[name] = Source(name, data["repo"], data.get("ref"), index=index, at=at, ref_at=ref_at)
    return list(sources.values())


def _path_of(own: Layer, source: Source) -> str:
    assert source.index is not None
    typed = own.data["extends"][source.index].get("path") or CONFIG
    path = clean_path(typed)
    if path is None:
        at = own.at("extends", source.index, "path")
        raise failure("unsafe-path", f"`{typed}` leaves the base's repository", at, f"give a file, such as `{CONFIG}`")
    return path


def _read_overlay(snapshot: Snapshot, base: Base, key: str, override: Mapping[str, Any], at: Place) -> Tree:
    """Read a base's overlay as the same files would be read in a project."""
    path = base.inner(clean_path(override["path"]) or override["path"])
    needed = path
    if override["mode"] != "patch":
        needed = f"{path}/{parse_key(key).kind.main_file}"
    blob = snapshot.file(needed)
    if blob is None:
        raise failure("overlay-missing", f"the overlay of `{key}` is not there: no file `{needed}`", at, _ASK)
    if override["mode"] == "patch":
        patch = snapshot.load({path: blob}, parent(path))[path].read()
        return Tree.single(to_lf(without_bom(patch)))
    objects = {name: found for name, found in snapshot.listing(path).files.items() if not is_litter(name)}
    files = snapshot.load(objects, path)
    return Tree({name: File.of(to_lf_if_text(file.read()), file.executable) for name, file in files.items()})


@contextmanager
def _in_base(file: str) -> Iterator[None]:
    """Move the block's problems to a base's `file`. The readers report them against the project's own file."""
    try:
        yield
    except PluginLoomError as failed:
        if not all(problem.file for problem in failed.problems):
            raise
        problems = [replace(problem, file=file) for problem in failed.problems]
        if failed.code == "lock-invalid":
            problems = [replace(problem, hint=_ASK) for problem in problems]
        raise PluginLoomError(*problems) from None
