"""`init`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.errors import Place, failure, raise_errors
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.values import frozen
from plugin_loom.components.records import filled
from plugin_loom.editing.new_config import ChooseTargets, check_targets, check_word, write_template
from plugin_loom.output.file_steps import RescuePaths, authored_steps, home_block
from plugin_loom.pipeline.applying import write_only
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.session import start
from plugin_loom.project import splice
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.reports.movable import invitations
from plugin_loom.sources.locator import default_id


@frozen
class FirstSource:
    id: str | None
    repo: str | None
    ref: str | None


def init(
    request: Request, first: FirstSource, targets: Sequence[str], choose: ChooseTargets, *, force: bool
) -> Outcome:
    if first.repo is None and (first.id or first.ref):
        raise failure(USAGE, "`--source-id` and `--ref` need `--repo`")
    check_word("--source-id", first.id)
    check_targets(targets)
    folder = request.project_root or request.cwd or Path()
    if not request.is_global:
        request = replace(request, project_root=folder, cwd=None)
    with start(request, writes=True, default_root=folder) as session:
        if (session.root / CONFIG).exists() and not force:
            raise failure("config-exists", f"there is a {CONFIG} already", Place(CONFIG), "`--force` starts a new one")
        write_template(session, targets, choose)
        if not request.is_global:
            session.notices.extend(invitations(session))
        if first.repo is not None:
            raise_errors([*check_repo(first.repo), *check_ref(first.ref)])
            entry = filled(id=first.id or default_id(first.repo, session.root), repo=first.repo, ref=first.ref)
            session.config_file.edit(splice.extend, ("sources",), [{**entry, "core": []}])
        raise_errors(session.config_file.load().problems)
        steps = list(authored_steps(session.workspace))
        if steps and steps[0].before:
            rescue = RescuePaths(session.root).take(CONFIG)
            session.notices.append(f"the old config goes to `{rescue}`")
            steps = [*home_block(session.workspace), replace(steps[0], rescue=rescue)]
        return write_only(session, steps)
