"""`why`."""

from dataclasses import replace

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import PluginLoomError, Problem, collecting, expecting, failure, raise_errors, suggest
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.editing.typed_keys import namesake_hint, options_for, typed_key
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_to_report
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.scopes import Project, Reason
from plugin_loom.project.source import Override, Source
from plugin_loom.reports.global_skills import GlobalSkill, global_skills
from plugin_loom.reports.items import Item, items_for


@frozen
class Explanation:
    item: Item
    active: bool
    source: Source | None
    override: Override | None
    reasons: tuple[Reason, ...]
    """The reasons that apply in the working folder.

    If the component is not active there, they are those of other folders.
    """
    commands: tuple[str, ...]
    """Each of these commands would switch the component on in the working folder."""


@frozen
class Why:
    folder: str
    matches: tuple[Explanation, ...]
    warnings: tuple[Problem, ...]
    global_skills: tuple[GlobalSkill, ...]
    """The user's global skills that have the same name."""


def why(request: Request, typed: str) -> Why:
    wanted = typed_key(typed)
    with start(request) as session:
        desired = resolve_to_report(session)
        project = desired.project
        keys = [key for key in project.keys if typed in (str(key), key.entry, key.name)]
        keys += _members(project, wanted)
        namesakes = [
            skill for skill in global_skills(session) if any(map(skill.key.shares_name_with, keys or [wanted]))
        ]
        try:
            items = items_for(session, desired, keys or _unselected(session, project, wanted))
        except PluginLoomError as failed:
            # That it is global alone is an answer.
            if failed.code != wanted.kind.unknown or not namesakes:
                raise
            items = []
        matches = sorted((_explain(session, project, item) for item in items), key=lambda match: not match.active)
        return Why(session.folder, tuple(matches), tuple(session.warnings), tuple(namesakes))


def _members(project: Project, wanted: Key) -> list[Key]:
    """Return the selected members, if the key is a `plugin:` entry or a pattern."""
    sources = [source for source in project.config.sources.values() if wanted.source in (None, source.id)]
    return [key for source in sources for key in source.matched.get(wanted.entry, ()) if key in source.selected]


def _unselected(session: Session, project: Project, wanted: Key) -> list[Key]:
    """Find the sources that have a component which the config does not mention."""
    kind = wanted.kind
    keys = []
    doubts: list[Problem] = []
    for source in project.config.sources.values():
        if wanted.source in (None, source.id):
            key = replace(wanted, source=source.id)
            with collecting(doubts), expecting(kind.unknown):
                session.pins.of(source).find(key)
                keys.append(key)
    if keys:
        session.warnings.extend(problem.as_warning() for problem in doubts)
        return keys
    # A source that is out of reach may have it, and one in which it is ambiguous does.
    raise_errors(doubts)
    known = [str(key) if wanted.source else key.entry for key in project.keys if key.kind is kind]
    hint = namesake_hint(str(wanted), project.config) or suggest(str(wanted), known, f"selected {kind.noun}s")
    raise failure(kind.unknown, f"no source has the {kind.noun} `{wanted}`", hint=hint)


def _explain(session: Session, project: Project, item: Item) -> Explanation:
    key = item.key
    source = project.config.sources.get(key.source or "")
    here = project.reasons(key, project.chain(session.folder))
    commands = _ways_to_enable(source, key, session.folder) if source and not here else []
    if key in project.disabled:
        commands = [["enable", str(key), "--personal"]]
    return Explanation(
        item,
        active=bool(here),
        source=source,
        override=project.config.overrides.get(key),
        reasons=tuple(here or project.reasons(key, project.scopes.values())),
        commands=tuple(our_command(*words) for words in commands),
    )


def _ways_to_enable(source: Source, key: Key, folder: str) -> list[list[str]]:
    where = [] if folder == "." else ["--path", "."]
    commands = []
    for name, entries in source.catalogs.items():
        if any(entry.key == key for entry in entries):
            commands.append(["enable", f"{source.id}/{name}", "--when", "...", *where])
    return commands or [["add", source.id, *options_for(key.kind, key.name)]]
