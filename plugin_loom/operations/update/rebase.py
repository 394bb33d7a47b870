"""`update --rebase`: rewriting the patches that no longer fit, and keeping conflicts until someone resolves them."""

from collections.abc import Mapping
from dataclasses import replace

from plugin_loom.base.commands import our_command
from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, failure, located, raise_errors, some
from plugin_loom.base.filenames import CONFLICTS
from plugin_loom.base.own_files import dump, load_own
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.content.validate import check_paths
from plugin_loom.editing.edited_copy import read_edited
from plugin_loom.editing.overrides import save_patch
from plugin_loom.model import Pin
from plugin_loom.output.file_steps import home_block
from plugin_loom.output.step import Step
from plugin_loom.overlays.diff import make_patch
from plugin_loom.overlays.patch import PATCH_FAILED
from plugin_loom.overlays.rebase import Merge, marked
from plugin_loom.pipeline.applying import write_only
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.project.bases import is_inherited
from plugin_loom.project.source import Override, Source
from plugin_loom.resolve.overlay import Overlay, overlaid, read_overlay
from plugin_loom.resolve.upgrade import rebased
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.pinned import PinnedSource


def rebase_patches(session: Session, sources: list[Source]) -> list[Step]:
    """Put the new patches in the workspace, and give the steps that clear away resolved conflicts.

    If any patch conflicts, only the conflicts are written, and the command fails.
    """
    problems: list[Problem] = []
    rebases = []
    for source in sources:
        own = [_Rebase(session, source, override) for override in session.config_file.load().overrides_of(source)]
        own = [rebase for rebase in own if rebase.override.mode == "patch" and not is_inherited(rebase.override.at)]
        for rebase in own:
            rebase.hold_pin()
        for rebase in own:
            with collecting(problems), located(rebase.override.at):
                rebase.run()
        rebases += own
    conflicts = [step for rebase in rebases for step in rebase.conflict_steps]
    if conflicts:
        write_only(session, [*home_block(session.workspace), *conflicts])
    raise_errors(problems)
    return [step for rebase in rebases for step in rebase.tidying]


class _Rebase:
    """Rebases one patch. A conflict waits in a folder, with a note beside it of what it was begun for."""

    def __init__(self, session: Session, source: Source, override: Override) -> None:
        self.override = override
        self.conflict_steps: list[Step] = []
        self.tidying: list[Step] = []
        self._session = session
        self._source = source
        self._key = override.key
        self._folder = f"{CONFLICTS}/{override.key.path}"
        self._note = f"{self._folder}.json"

    def hold_pin(self) -> None:
        """Keep the pin at the commit that a conflict was begun for, even if the branch has moved on."""
        session = self._session
        source = self._source
        began = self._began()
        commit = str(began.get("commit"))
        if began.get("ref") != source.ref or not is_commit(commit) or not (session.root / self._folder).is_dir():
            return
        if session.pins.moved.get(source.id, commit) != commit:
            session.pins.moved[source.id] = commit
            session.notices.append(f"`{source.id}` has moved on since the conflict; update it again for the rest")

    def run(self) -> None:
        session = self._session
        pinned = session.pins.of(self._source)
        overlay = read_overlay(session.workspace, read_project(session).files, self.override, [])
        merged = self._merged(pinned, overlay)
        if merged is None:
            return
        upstream = pinned.upstream(self._key)
        note = {"commit": pinned.pin.commit, "ref": pinned.pin.ref, "patch": overlay.files.hashes().digest()}
        tree = merged.tree
        if scan(session.root / self._folder):
            self._require_begun_for(note)
            tree = self._resolution(merged, upstream)
            self.tidying = [
                Step(path, scan(session.root / path), Tree(), "local") for path in (self._folder, self._note)
            ]
        elif merged.conflicts:
            self._leave_conflict(merged, note, pinned.pin)
        session.notices.append(f"the patch of `{self._key}` is rebased onto {pinned.pin}")
        save_patch(session, self._key, make_patch(upstream, tree))

    def _merged(self, pinned: PinnedSource, overlay: Overlay) -> Merge | None:
        """Merge the patch onto the new pin, or return None if it applies as it is."""
        try:
            overlaid(pinned, self._key, overlay)
        except PluginLoomError as failed:
            if failed.code == self._key.kind.unknown:
                message = f"the patch of `{self._key}` cannot be rebased: {failed.problems[0].message}"
                raise PluginLoomError(replace(failed.problems[0], message=message)) from None
            if failed.code != PATCH_FAILED:
                raise
            merged = rebased(pinned, self._session.pins, overlay)
            if merged is None:
                raise
            return merged
        return None

    def _leave_conflict(self, merged: Merge, note: Mapping[str, str | None], pin: Pin) -> None:
        check_paths(merged.tree, self._key.subject)
        self.conflict_steps = [
            Step(self._note, scan(self._session.root / self._note), Tree.single(dump(note)), "local"),
            Step(self._folder, Hashes(), merged.tree, "local"),
        ]
        hint = f"resolve the markers in `{self._folder}`, then run the same command again"
        if self._session.request.dry_run:
            hint = "run it without `--dry-run` to get the conflict markers"
        message = f"the patch of `{self._key}` conflicts with {pin} in {some(merged.conflicts)}"
        raise failure("rebase-conflict", message, Place(f"{self._folder}/{merged.conflicts[0]}"), hint)

    def _began(self) -> Mapping[str, object]:
        note = load_own(self._session.root / self._note)
        return note if isinstance(note, dict) else {}

    def _require_begun_for(self, note: Mapping[str, str | None]) -> None:
        began = self._began()
        if began.get("commit") == note["commit"] and began.get("patch") == note["patch"]:
            return
        hint = "move that folder away to start again"
        if began.get("ref") not in (None, note["ref"]):
            command = our_command("update", self._source.id, "--to", str(began["ref"]), "--rebase")
            hint = f"finish it with `{command}`, or {hint}"
        message = f"`{self._folder}` holds a resolution in progress for another commit or another patch"
        raise failure("rebase-in-progress", message, Place(self._folder), hint)

    def _resolution(self, merged: Merge, upstream: Tree) -> Tree:
        tree = read_edited(self._session, self._session.root / self._folder, merged.tree)
        unresolved = marked(tree, upstream, merged.ours)
        if unresolved:
            message = f"conflict markers remain in {some(unresolved)} of `{self._folder}`"
            hint = "resolve them and run the same command again; to give up, delete that folder"
            raise failure("rebase-unresolved", message, Place(f"{self._folder}/{unresolved[0]}"), hint)
        return tree
