"""`link` and `unlink`."""

import os
from pathlib import Path

from plugin_loom.base.errors import failure, suggest
from plugin_loom.editing.personal_edit import PersonalEdit
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.session import start


def link(request: Request, source_id: str, folder: Path) -> Outcome:
    where = ((request.cwd or Path()) / os.path.expanduser(folder)).resolve()
    if not where.is_dir():
        raise failure("folder-missing", f"`{folder}` is not a folder", hint="give the top of a clone of the source")
    with start(request, writes=True) as session:
        source = session.config_file.load().source(source_id)
        if not source.repo:
            message = f"source `{source.id}` has no `repo`, so there is no pin for a working copy to stand in for"
            raise failure("personal-refused", message, source.at, "edit it in the project, and run `plugin-loom sync`")
        edit = PersonalEdit(session)
        edit.link(source.id, where.as_posix())
        return edit.sync()


def unlink(request: Request, source_id: str | None) -> Outcome:
    """Remove the link of a source, or every link if no source is given."""
    with start(request, writes=True) as session:
        edit = PersonalEdit(session)
        links = list(edit.personal.links)
        if source_id is not None and source_id not in links:
            if source_id not in session.config_file.load().sources:
                hint = suggest(source_id, links, "linked sources")
                raise failure("unknown-source", f"there is no source `{source_id}`", hint=hint)
            session.notices.append(f"`{source_id}` is not linked")
        elif not links:
            session.notices.append("no source is linked")
        for linked in links:
            if source_id in (None, linked):
                edit.unlink(linked)
        return edit.sync()
