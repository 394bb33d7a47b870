"""Turning the edits made to a generated copy into a patch."""

from pathlib import Path
from posixpath import basename

from plugin_loom.base.errors import expecting, failure, some, warning
from plugin_loom.base.filenames import PACKAGE, RESCUED
from plugin_loom.base.paths import is_within
from plugin_loom.base.patterns import literal
from plugin_loom.base.text import decode_for, encode_like, text_of
from plugin_loom.base.trees import WHOLE, File, Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.client import SKILL_KINDS
from plugin_loom.clients.known import folder_holding
from plugin_loom.components.component import Key
from plugin_loom.components.shared_files import other_texts, own_files
from plugin_loom.content import frontmatter
from plugin_loom.editing.edited_copy import read_edited
from plugin_loom.kinds.document import document_kind
from plugin_loom.operations.override.descent import likeliest_version
from plugin_loom.operations.override.new_files import NewFiles
from plugin_loom.operations.override.undo_rewrites import in_own_words, without_rewrites
from plugin_loom.output.runtime_data import RuntimeRules, own_rules
from plugin_loom.output.state import read_state
from plugin_loom.output.step import Step
from plugin_loom.overlays.diff import as_edited, make_patch
from plugin_loom.overlays.rebase import Merge, merge
from plugin_loom.pipeline.applying import make_plan
from plugin_loom.pipeline.session import Session
from plugin_loom.reports.earlier import earlier_files
from plugin_loom.resolve.overlay import overlaid, read_overlay


@frozen
class Captured:
    patch: bytes
    overrules_patch: bool
    """Whether edits of unknown descent change lines that the present patch had changed."""


class Capture:
    def __init__(self, session: Session, key: Key, new_files: NewFiles) -> None:
        self._session = session
        self._key = key
        self._kind = document_kind(key)
        self._new_files = new_files
        for path, names in read_state(session.root).left_in_place.items():
            if basename(path) == key.name:
                session.left_in_place[path] = [name for name in names if not new_files.is_included(name, key.name)]
        self._plan = make_plan(session)
        components = self._plan.desired.resolution.components
        if key not in components:
            hint = f"`plugin-loom why {key}` says how to enable it"
            raise failure("not-active", f"no scope activates `{key}`", hint=hint)
        self._generated = own_files(components[key].files)
        self._other_texts = list(other_texts(components[key].files))
        self._pinned = session.pins.of(self._plan.desired.project.config.source(key.source))
        self._rules = [*own_rules(self._generated), *self._pinned.source.keep]
        self._overrules_patch = False

    def edits(self, origin: Path | None) -> Captured:
        """Capture the edits in `origin`, or else those in the generated copies. The command takes those copies over."""
        session = self._session
        copies = [step.path for step in self._plan.steps if step.is_edited and self._is_copy(step)]
        if not origin and not copies:
            self._refuse_converted()
        paths = [self._given_folder(origin)] if origin else copies
        versions = {path: self._edited_version(path) for path in paths}
        versions = self._without_new_files(versions, copies)
        changed = {path: tree for path, tree in versions.items() if tree != self._generated}
        edited = self._agreed(changed, origin)
        captured = tuple(self._found_at(path) for path in paths)
        session.claimed.update(dict.fromkeys(copies, captured))
        patch = make_patch(self._pinned.upstream(self._key), self._without_repairs(edited))
        return Captured(patch, self._overrules_patch)

    def _rules_at(self, path: str) -> list[str]:
        return [*self._rules, *map(literal, self._session.left_in_place.get(path, ()))]

    def _found_at(self, path: str) -> Hashes:
        return RuntimeRules(self._generated, self._rules_at(path)).find(self._session.root / path).files

    def _without_new_files(self, versions: dict[str, Tree], copies: list[str]) -> dict[str, Tree]:
        """Leave the files that upstream does not ship where they are, unless someone wants them in the patch."""
        session = self._session
        present = {name for tree in versions.values() for name in tree}
        new = present - self._generated.keys() - self._pinned.upstream(self._key).keys()
        left = self._new_files.left_out(new, present, self._key.name)
        if not left:
            return versions
        for path in versions.keys() & copies:
            session.left_in_place[path] = sorted(
                {*session.left_in_place.get(path, ()), *(left & versions[path].keys())}
            )
        named = f"upstream does not ship {some(sorted(left), len(left))}"
        versions = {path: tree.only(tree.keys() - left) for path, tree in versions.items()}
        if all(tree == self._generated for tree in versions.values()):
            hint = "give `--include PATH` for each new file that belongs in the patch"
            raise failure("no-edits", f"{named}, and `{self._key}` has no other edits", hint=hint)
        session.notices.append(f"{named}: left in place, and not in the patch; `--include PATH` captures a new file")
        return versions

    def _refuse_converted(self) -> None:
        converted = [step.path for step in self._plan.steps if step.is_edited and step.key == self._key]
        if converted:
            message = f"the edit to {some(converted)} cannot be captured, as that is in a client's own format"
            hint = f"make it in `{PACKAGE}` or in a target that holds a plain copy, then run this again"
            raise failure("no-edits", message, hint=hint)

    def _is_copy(self, step: Step) -> bool:
        folder = folder_holding(step.path)
        if not folder.can_capture(self._plan.desired.resolution.components[self._key], step.path):
            return False
        # A copy that is about to be removed has no key.
        return step.key in (self._key, None) and folder.name_in(step.path) == self._key.name

    def _given_folder(self, origin: Path) -> str:
        """Find the folder of `--from`. A path from the root, as messages give it, works in any folder."""
        root = self._session.root
        main_file = self._kind.main_file
        tried = [start / origin for start in (root / self._session.folder, Path(), root)]
        copy = next((path.resolve() for path in tried if self._main_file_of(path).is_file()), None)
        if copy is None:
            raise failure("skill-missing", f"`{origin}` is not a folder with a {main_file} in it")
        tree = Tree({main_file: File.of(self._main_file_of(copy).read_bytes())})
        declared = self._kind.read(tree, f"`{origin}`").field("name")
        others = {other.name for other in self._plan.desired.resolution.of(self._kind)} - {self._key.name}
        if declared in others:
            message = f"`{origin}` holds the {self._kind.noun} `{declared}`, not `{self._key.name}`"
            raise failure("wrong-skill", message)
        return copy.relative_to(root).as_posix() if copy.is_relative_to(root) else str(copy)

    def _edited_version(self, path: str) -> Tree:
        """Return the component as it is now, with the edits at `path`.

        Those may have been made to an earlier version.
        """
        base = self._plan.ownership.edit_origin(path, self._key)
        if base is None:
            return self._of_unknown_descent(path)
        return self._carried_over(
            path,
            earlier_files(self._session, self._key, base, [self._plan.desired.resolution.components[self._key].files]),
        )

    def _carried_over(self, path: str, base: Tree) -> Tree:
        merged = self._merge(path, base)
        if not merged.conflicts:
            return merged.tree
        message = f"`{self._key}` has changed since it was edited, and the edits to {some(merged.conflicts)} conflict"
        saved = f"the edit stays in `{path}`" if is_within(path, RESCUED) else "`plugin-loom sync` sets the edit aside"
        raise failure("edit-conflict", message, hint=f"{saved}; make it again in a generated copy, and capture that")

    def _of_unknown_descent(self, path: str) -> Tree:
        """Take the edits from a folder of which no record says which version it started from.

        Where a copy of the pinned version disagrees with the patch, the folder wins.
        """
        commit, upstream = likeliest_version(self._pinned, self._key, self._read(path, self._generated))
        message = (
            f"which version `{path}` started from is not known; it is most like that of {commit[:12]}, "
            "so its differences from that count as yours"
        )
        self._session.warnings.append(warning("base-unknown", message, hint="read the patch before you commit it"))
        if commit != self._pinned.pin.commit:
            return self._carried_over(path, upstream)
        with expecting("rebase-impossible"):
            merged = self._merge(path, upstream)
            self._overrules_patch |= bool(merged.conflicts)
            return Tree(merged.tree | merged.ours.only(merged.conflicts))
        self._overrules_patch = True
        return self._read(path, self._generated)

    def _read(self, path: str, base: Tree) -> Tree:
        edited = read_edited(self._session, self._session.root / path, base, self._rules_at(path))
        if WHOLE in edited:
            edited = Tree(base | {self._kind.main_file: edited[WHOLE]})
        edited = as_edited(base, edited)
        main_file = self._kind.main_file
        if main_file in edited and base.get(main_file) == self._generated[main_file]:
            return Tree(edited | {main_file: in_own_words(edited[main_file], base[main_file], self._other_texts)})
        return edited

    def _merge(self, path: str, base: Tree) -> Merge:
        main_file = self._kind.main_file
        if base.get(main_file) in self._other_texts:
            base = Tree(base | {main_file: self._generated[main_file]})
        subject = f"{self._key.subject} has changed since it was edited, and"
        return merge(self._session.cache.git, base, self._read(path, base), self._generated, subject=subject)

    def _agreed(self, versions: dict[str, Tree], origin: Path | None) -> Tree:
        if not versions:
            where = f"`{origin}` has" if origin else f"the generated copies of `{self._key}` have"
            hint = f"edit it in `{PACKAGE}` or in a target that holds a plain copy, then run this again"
            if not origin and (self._session.root / RESCUED).is_dir():
                hint = f"if `sync` has set your edit aside, give `--from` its folder in `{RESCUED}`; otherwise {hint}"
            raise failure("no-edits", f"{where} no edits to capture", hint=hint)
        first, *others = versions.values()
        if any(other != first for other in others):
            hint = f"choose one with `--from DIR`; the others are then saved under `{RESCUED}`"
            raise failure("edits-disagree", f"the edited copies of `{self._key}` disagree", hint=hint, details=versions)
        return first

    def _without_repairs(self, edited: Tree) -> Tree:
        """Undo what plugin-loom itself changed in an edited copy, as the patch is against upstream's text."""
        key = self._key
        main_file = self._kind.main_file
        if main_file not in edited:
            raise failure("skill-missing", f"the edited {key.subject} has no {main_file}")
        decode_for(f"the {main_file} of the edited {key.subject}", edited[main_file].read())
        project = self._plan.desired.project
        override = project.config.overrides.get(key)
        overlay = read_overlay(self._session.workspace, project.files, override, []) if override else None
        original = overlaid(self._pinned, key, overlay)
        component = self._plan.desired.resolution.components[key]
        edited = without_rewrites(edited, component, self._kind.as_generated(key, original))
        # A command may have no frontmatter, and then none was repaired.
        with expecting("skill-frontmatter"):
            document = self._kind.read(original, key.subject, key.name)
            text = frontmatter.undo_repairs(document, text_of(edited[main_file].read()))
            data = encode_like(original[main_file].read(), text)
            return Tree({**edited, main_file: File.of(data, edited[main_file].executable)})
        return edited

    def _main_file_of(self, copy: Path) -> Path:
        is_one_file = self._kind not in SKILL_KINDS and copy.is_file()
        return copy if is_one_file else copy / self._kind.main_file
