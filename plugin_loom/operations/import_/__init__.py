"""`import`: moving over from hand-written files, the skills CLI, APM or Claude Code's plugins."""

import shlex
from pathlib import Path

from plugin_loom.base.errors import Place, PluginLoomError, Problem, error, failure
from plugin_loom.base.filenames import CONFIG, SKILLS_CLI_LOCK
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.editing.new_config import ensure_config, new_root
from plugin_loom.editing.proposal import Addition, Confirm, Proposal, confirmed, one_for_each_source
from plugin_loom.operations.import_.apm import APM_CONFIG, read_apm
from plugin_loom.operations.import_.claude import CLAUDE_SETTINGS, ENABLED, USER_SETTINGS, read_enabled_plugins
from plugin_loom.operations.import_.imported import ImportedProject, not_imported
from plugin_loom.operations.import_.project import kit_folder, move_hand_written, stale_links, stale_mentions
from plugin_loom.operations.import_.skills_cli import read_skills_cli, user_lock
from plugin_loom.pipeline.applying import make_plan, write_only
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.locate import nearest
from plugin_loom.project.scopes import Project
from plugin_loom.reports.movable import Installers, hand_written_in, invitations


def import_(request: Request, confirm: Confirm, tool: str | None = None, into: str | None = None) -> Outcome:
    """Bring what another tool installed, or what is hand-written, into the config.

    `tool` is `project`, `skills`, `apm` or `claude`. Without one, it is the first of the last three that is used.
    """
    if into is not None and tool != "project":
        raise failure(USAGE, "`--into` goes only with `--from project`")
    if request.is_global and tool not in (None, "skills", "claude"):
        raise failure(USAGE, "with `--global`, only what the skills CLI or Claude Code installed can be imported")
    if tool == "project":
        with start(request, writes=True, default_root=new_root(request)) as session:
            session.is_moving_in = True
            return _import_project(session, confirm, into)
    here = (request.project_root or request.cwd or Path()).resolve()
    root = nearest(here, SKILLS_CLI_LOCK) or nearest(here, APM_CONFIG) or new_root(request)
    with start(request, writes=True, default_root=root) as session:
        session.is_moving_in = True
        ensure_config(session)
        theirs = _read(session, tool)
        additions, skipped = _import_all(session, theirs)
        ensure_config(session, theirs.targets)
        more, left = theirs.finish()
        additions += more
        skipped += left
        if not additions:
            message = f"{theirs.path} has nothing that can be imported"
            raise PluginLoomError(*skipped, error("nothing-imported", message, Place(theirs.path)))
        plan = make_plan(session)
        session.warnings.extend(skipped)
        session.notices.append(theirs.when_some if skipped else theirs.when_all)
        _note_tracked_copies(session, plan.desired.project)
        proposal = Proposal(plan, additions)
        return confirmed(session, proposal, confirm)


def _import_project(session: Session, confirm: Confirm, into: str | None) -> Outcome:
    folder = kit_folder(session, into)
    with session.tentatively() as undo:
        ensure_config(session)
        found = hand_written_in(session)
        undo()
    installers = Installers(session)
    for tool in sorted(set(filter(None, map(installers.tool_of, found)))):
        session.notices.append(f"`plugin-loom import --from {tool}` takes what that tool installed")
    moved = move_hand_written(session, [one for one in found if not installers.tool_of(one)], folder)
    if not moved.movers and session.workspace.read(CONFIG) is None:
        nothing = error("nothing-imported", "nothing in the clients' folders can be moved", details=session.notices)
        raise PluginLoomError(*moved.left, nothing)
    session.warnings.extend(moved.left)
    if not moved.movers:
        session.notices.append("there is nothing to move")
        return write_only(session, [])
    plan = make_plan(session)
    session.notices.extend(stale_mentions(session, moved, plan))
    session.notices.extend(stale_links(session, moved, plan))
    proposal = Proposal(plan, moved.additions, moves=moved.moves, commits_targets=moved.commits_targets)
    return confirmed(session, proposal, confirm)


def _read(session: Session, tool: str | None) -> ImportedProject:
    readers = {"skills": read_skills_cli, "apm": read_apm, "claude": read_enabled_plugins}
    if tool:
        return readers[tool](session)
    if session.request.is_global:
        return _read_users(session)
    workspace = session.workspace
    is_there = {
        "skills": workspace.watch(SKILLS_CLI_LOCK),
        "apm": workspace.watch(APM_CONFIG),
        "claude": ENABLED.encode() in (workspace.read(CLAUDE_SETTINGS) or b""),
    }
    found = [name for name in readers if is_there[name]]
    by_hand = invitations(session)
    if not found:
        message = (
            f"there is no {SKILLS_CLI_LOCK} in the project, no {APM_CONFIG}, and no `{ENABLED}` in {CLAUDE_SETTINGS}"
        )
        hint = by_hand[0] if by_hand else "the skills CLI, APM and Claude Code write those"
        raise failure("import-missing", message, hint=hint)
    session.notices.extend(by_hand)
    session.notices.extend(f"`plugin-loom import --from {other}` has more to import" for other in found[1:])
    return readers[found[0]](session)


def _read_users(session: Session) -> ImportedProject:
    has_plugins = ENABLED.encode() in (session.workspace.read(USER_SETTINGS.spelled) or b"")
    if has_plugins and not session.workspace.watch(user_lock()):
        return read_enabled_plugins(session)
    if has_plugins:
        session.notices.append("`plugin-loom import --global --from claude` has more to import")
    return read_skills_cli(session)


def _import_all(session: Session, theirs: ImportedProject) -> tuple[list[Addition], list[Problem]]:
    """Return what is added, by source, and a warning for each entry that is left alone."""
    additions = []
    skipped = []
    for entry in theirs.entries:
        try:
            with session.tentatively():
                additions.append(entry.take())
        except PluginLoomError as failed:
            problem = failed.problems[0]
            skipped.append(not_imported(entry.name, entry.at, problem.message, problem.hint, details=problem.details))
    return one_for_each_source(additions), [*skipped, *theirs.left]


def _note_tracked_copies(session: Session, project: Project) -> None:
    paths = {*session.claimed, *(f"{path}/{SKILL_FILE}" for path in session.claimed)}
    if paths & project.files.tracked and not project.config.commit_targets:
        command = shlex.join(["git", "rm", "-r", "-q", "--cached", "--ignore-unmatch", *sorted(session.claimed)])
        session.notices.append(f"git still tracks the installed copies; set `commitTargets: true`, or run `{command}`")
