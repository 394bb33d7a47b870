"""`new`."""

import os
import posixpath

from plugin_loom.base import yamltree
from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import Place, PluginLoomError, failure, some
from plugin_loom.base.filenames import LOCAL_SKILLS, OWN_KIT
from plugin_loom.base.paths import is_within, join
from plugin_loom.components.component import Key, Kind
from plugin_loom.content import names
from plugin_loom.content.long_description import MAX_DESCRIPTION
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.editing.activation import ANY_WORK, activate, scope_folder
from plugin_loom.editing.new_config import ensure_config, new_root
from plugin_loom.editing.new_folder import flag_if_new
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
        flag_if_new(session, scope)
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
        file = _rule_file(folder, name)
        if os.path.lexists(session.root / file):
            raise _rule_exists(session, folder, name, path)
        text = " ".join(description.split()) or "Write here what agents must always do."
        session.workspace.write(file, f"# {_title(name)}\n\n{text}\n".encode())
        pinned = ensure_folder(session, SourceRequest(folder, may_number_id=True))
        rule = selected_component(pinned, RULE.describe(pinned.snapshot, f"rules/{name}.md"), name)
        catalog = _catalog_for(scope, name)
        select(session, pinned, [rule], catalog)
        project = read_project(session)
        if catalog and not project.reasons(rule.key, project.chain(scope)):
            activate(session, f"{pinned.source.id}/{catalog}", ANY_WORK, path)
        if description.strip():
            session.notices.append(f"to change the rule, edit `{file}` and run `plugin-loom sync`")
        else:
            session.notices.append(f"write the rule in `{file}`, then run `plugin-loom sync`")
        return plan_and_apply(session, scope if path else None)


def _rule_file(folder: str, name: str) -> str:
    return join(folder, "rules", f"{name}.md")


def _catalog_for(scope: str, name: str) -> str | None:
    return None if scope == "." else names.slug(scope) or name


def _rule_exists(session: Session, folder: str, name: str, path: str | None) -> PluginLoomError:
    """Refuse to overwrite a rule, and give the command that enables it where the new rule was meant to be."""
    file = _rule_file(folder, name)
    message = f"`{file}` is there already"
    scope = scope_folder(session, path)
    project = read_project(session)
    source = next((source.id for source in project.config.sources.values() if source.folder == folder), None)
    key = Key(source, RULE, name)
    if project.reasons(key, project.chain(scope)):
        return failure(RULE.duplicate, f"{message}, and in use", Place(file), "edit it, or choose another name")
    details = []
    elsewhere = [reason.scope for reason in project.reasons(key, project.scopes.values())]
    if elsewhere:
        details.append(f"it applies in {some(elsewhere)}; to end that, first run `plugin-loom remove {key}`")
    typed_source = source or f"./{posixpath.relpath(folder, session.folder)}"
    command = _add_command(typed_source, name, _catalog_for(scope, name), path)
    hint = f"choose another name, or use that rule with `{command}`"
    return failure(RULE.duplicate, message, Place(file), hint, details=details)


def _add_command(source: str, name: str, catalog: str | None, path: str | None) -> str:
    words = ["add", source, "--rule", name]
    if catalog and path:
        words += ["--catalog", catalog, "--path", path, "--when", ANY_WORK]
    return our_command(*words)


def _check_name(kind: Kind, name: str) -> None:
    if not names.is_valid(name):
        hint = f"try `{names.slug(name) or 'a-name'}`"
        raise failure("skill-name", f"`{name}` cannot be a {kind.noun}'s name: {names.WHAT_IS_VALID}", hint=hint)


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
