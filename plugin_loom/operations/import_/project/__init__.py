"""`import --from project`: moving what people wrote into the clients' folders into sources of the project's own.

Everything is staged in memory and planned. A component that the plan shows to be at fault is left alone, and the rest
are staged again, until the plan is clean.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Problem, failure, some
from plugin_loom.base.filenames import AGENT_FILE, CONFIG, OWN_KIT
from plugin_loom.base.paths import is_safe, is_within, join, lineage, parent, real
from plugin_loom.base.text import text_of
from plugin_loom.base.values import frozen
from plugin_loom.clients import hand_written
from plugin_loom.clients.known import known_clients, known_folders
from plugin_loom.editing.new_config import ensure_config
from plugin_loom.editing.proposal import Addition, Move, one_for_each_source
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.operations.import_.project.documents import moving_documents
from plugin_loom.operations.import_.project.hooks import moving_hooks
from plugin_loom.operations.import_.project.kit import Kit, Staged
from plugin_loom.operations.import_.project.moving import Moving, client_of, left_alone
from plugin_loom.operations.import_.project.servers import moving_servers
from plugin_loom.operations.import_.project.trial import faults_of
from plugin_loom.output.plan import Plan
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.reader import MAX_AGENT_FILE, is_generated_place
from plugin_loom.project.repository import working_files


@frozen
class Moved:
    movers: Sequence[Moving]
    additions: Sequence[Addition]
    left: Sequence[Problem]
    moves: Sequence[Move] = ()
    commits_targets: bool = False


def kit_folder(session: Session, typed: str | None) -> str:
    """Return the folder source's path from the root. `--into` leads from the working folder."""
    folder = real(session.root, OWN_KIT if typed is None else os.path.join(session.folder, typed))
    is_inside = folder is not None and folder != "." and is_safe(folder)
    if not folder or not is_inside or any((session.root / step).is_file() for step in lineage(folder)):
        message = f"`{typed or OWN_KIT}` cannot be a folder within the project"
        raise failure(USAGE, message, hint="name another with `--into DIR`")
    if is_generated_place(folder, [*known_folders(), *hand_written.FOLDERS]):
        raise failure(USAGE, f"`{folder}` is where clients look or `sync` writes", hint="choose another `--into DIR`")
    return folder


def move_hand_written(session: Session, found: Sequence[Unmanaged], folder: str) -> Moved:
    left: list[Problem] = []
    entries = [copy for copy in found if copy.entry]
    movers = [
        *moving_documents(session.workspace, [copy for copy in found if not copy.entry], left),
        *moving_servers([copy for copy in entries if copy.kind is SERVER], left),
        *moving_hooks([copy for copy in entries if copy.kind is HOOKS], left, Kit(session, folder).is_taken),
    ]
    clients = {client_of(copy) for copy in found}.union(*(mover.clients for mover in movers))
    moved = move_in(session, movers, folder, clients, commits=True)
    return replace(moved, left=[*left, *moved.left])


def move_in(
    session: Session, movers: Sequence[Moving], folder: str, clients: Collection[str], *, commits: bool
) -> Moved:
    """Stage the move of all that can be moved. If anything can, the config has the clients as targets afterwards.

    With `commits`, the output is to be committed if git tracked any of the originals.
    """
    left: list[Problem] = []
    tracked = [path for path, mode in working_files(session.root).items() if mode] if movers and commits else []
    while movers:
        with session.tentatively() as undo:
            ensure_config(session, [name for name in known_clients() if name in clients])
            commits_targets = _moves_any_of(tracked, movers) and not session.config_file.load().commit_targets
            if commits_targets:
                session.config_file.edit(splice.put, ("commitTargets",), True)
            staged = Kit(session, folder).stage(movers)
            faults = staged.faults or faults_of(session, staged.keys)
            if not faults:
                return Moved(movers, one_for_each_source(staged.additions), left, _moves(staged), commits_targets)
            undo()
        left += [left_alone(mover.copies, reason) for mover, reason in faults.items()]
        movers = [mover for mover in movers if mover not in faults]
    return Moved((), (), left)


def _moves_any_of(tracked: Sequence[str], movers: Sequence[Moving]) -> bool:
    originals = {copy.at.file for mover in movers for copy in mover.copies}
    return not originals.isdisjoint(tracked)


def _moves(staged: Staged) -> list[Move]:
    folders = {addition.source: addition.pin.subfolder for addition in staged.additions}
    moves = []
    for mover, key in staged.keys.items():
        destination = CONFIG if mover.kind is SERVER else join(folders[str(key.source)], mover.location)
        for copy in mover.copies:
            entry = f"{mover.kind.word} {mover.name}" if copy.entry else ""
            moves.append(Move(copy.path, destination, entry))
    return list(dict.fromkeys(moves))


def stale_mentions(session: Session, moved: Moved, plan: Plan) -> Iterator[str]:
    """Say which of the files that stay name a path that goes."""
    copies = [copy for mover in moved.movers for copy in mover.copies if not copy.entry]
    gone = [copy for copy in copies if copy.path not in plan.outputs]
    for scope in sorted({".", *(copy.scope for copy in gone)}):
        paths = [copy.path.removeprefix(f"{scope}/") for copy in gone if is_within(copy.path, scope)]
        for name in (AGENT_FILE, "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", *hand_written.HOOK_FILES):
            file = join(scope, name)
            if (session.root / file).is_file():
                text = text_of(session.workspace.read(file, MAX_AGENT_FILE) or b"")
                named = [path for path in paths if path in text]
                if named:
                    yield f"`{file}` names {some(named)}, which moves; correct the path there"


def stale_links(session: Session, moved: Moved, plan: Plan) -> Iterator[str]:
    """Say which client's folder is a link to a folder that the move empties."""
    folders = {join(link.scope, link.place) for mover in moved.movers for link in mover.links}
    filled = {parent(path) for path in plan.outputs}
    for folder in sorted(folders):
        target = real(session.root, folder) or folder
        staying = {join(target, name) for name in session.workspace.children(target)} - session.claimed.keys()
        if target != folder and target not in filled and not staying:
            yield f"`{folder}` is a link to `{target}`, which goes; delete the link"
