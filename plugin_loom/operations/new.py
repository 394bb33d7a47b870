"""`new`."""

import os

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import LOCAL_SKILLS, OWN_KIT
from plugin_loom.base.paths import is_within, join
from plugin_loom.components.component import Kind
from plugin_loom.content import names
from plugin_loom.content.long_description import MAX_DESCRIPTION
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.editing.activation import activate, scope_folder
from plugin_loom.editing.new_config import ensure_config, new_root
from plugin_loom.editing.selecting import select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.skill import SKILL
from plugin_loom.pipeline.applying import plan_and_apply
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.bases import is_inherited

_SKELETON = """\
---
name: {name}
description: {description}
---

# {title}

Write here what the agent should do, step by step.
"""


def new(request: Request, name: str, description: str, path: str | None) -> Outcome:
    description = " ".join(description.split())
    _check_name(SKILL, name)
    if not 0 < len(description) <= MAX_DESCRIPTION:
        message = f"`--description` must have 1 to {MAX_DESCRIPTION:,} characters"
        raise failure(USAGE, message, hint="say what the skill does, and when an agent should use it")
    with start(request, writes=True, default_root=new_root(request)) as session:
        ensure_config(session)
        scope = scope_folder(session, path)
        folder = join(scope, LOCAL_SKILLS, name)
        _require_free(session, scope, name, folder)
        file = f"{folder}/{SKILL_FILE}"
        session.workspace.write(file, _skeleton(name, description).encode())
        if folder not in read_project(session).local_skills.values():
            hint = "a local skill is never where git ignores it, nor in a skills folder, a nested repository or project"
            raise failure("bad-scope", f"`{folder}` cannot be a skill of this project", hint=hint)
        session.notices.append(f"write the skill in `{file}`, then run `plugin-loom sync`")
        return plan_and_apply(session, scope if path else None)


def new_rule(request: Request, name: str, description: str, path: str | None) -> Outcome:
    """Start a rule in the project's first folder source, and select it for the root or for the folder at `path`."""
    _check_name(RULE, name)
    with start(request, writes=True, default_root=new_root(request)) as session:
        ensure_config(session)
        scope = scope_folder(session, path)
        own = (source for source in session.config_file.load().sources.values() if not is_inherited(source.at))
        folder = next((source.folder for source in own if source.folder), OWN_KIT)
        file = join(folder, "rules", f"{name}.md")
        _require_absent(session, file)
        text = " ".join(description.split()) or "Write here what agents must always do."
        session.workspace.write(file, f"# {_title(name)}\n\n{text}\n".encode())
        pinned = ensure_folder(session, SourceRequest(folder, may_number_id=True))
        rule = selected_component(pinned, RULE.describe(pinned.snapshot, f"rules/{name}.md"), name)
        catalog = None if scope == "." else names.slug(scope) or name
        select(session, pinned, [rule], catalog)
        project = read_project(session)
        if catalog and not project.reasons(rule.key, project.chain(scope)):
            activate(session, f"{pinned.source.id}/{catalog}", "Any work in this folder.", path)
        session.notices.append(f"write the rule in `{file}`, then run `plugin-loom sync`")
        return plan_and_apply(session, scope if path else None)


def _require_absent(session: Session, file: str) -> None:
    if os.path.lexists(session.root / file):
        raise failure(RULE.duplicate, f"`{file}` is there already", Place(file), "choose another name")


def _check_name(kind: Kind, name: str) -> None:
    if not names.is_valid(name):
        hint = f"try `{names.slug(name) or 'a-name'}`"
        raise failure("skill-name", f"`{name}` cannot be a {kind.noun}'s name: {names.RULE}", hint=hint)


def _title(name: str) -> str:
    return name.replace("-", " ").capitalize()


def _require_free(session: Session, scope: str, name: str, folder: str) -> None:
    hint = "choose another name"
    if (session.root / folder).is_file() or session.workspace.children(folder):
        raise failure(SKILL.duplicate, f"`{folder}` is there already", Place(folder), hint)
    project = read_project(session)
    for other in project.scopes.values():
        if not (is_within(other.path, scope) or is_within(scope, other.path)):
            continue
        for key in project.selection(other).keys:
            if (key.kind.namespace, key.name) == (SKILL.namespace, name):
                raise failure(SKILL.duplicate, f"{key.subject} has that name already", hint=hint)


def _skeleton(name: str, description: str) -> str:
    return _SKELETON.format(name=yamltree.scalar(name), description=yamltree.scalar(description), title=_title(name))
