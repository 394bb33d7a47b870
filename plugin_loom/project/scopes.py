"""A project as people wrote it: the config, the scopes that its agent files make, and its local skills."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, error, suggest, warning
from plugin_loom.base.paths import basename, is_within, is_within_any, join, lineage, parent, real
from plugin_loom.base.text import decode
from plugin_loom.base.trees import MIB
from plugin_loom.components import names
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.model import Selection
from plugin_loom.project import agentfile
from plugin_loom.project.agentfile import Activation
from plugin_loom.project.config import Config
from plugin_loom.project.layout import AGENT_FILE, CONFIG, EXPORT_RECORD, HOME, LOCAL_SKILLS
from plugin_loom.project.repository import Survey, ignored
from plugin_loom.project.workspace import Workspace

CLIENT_FOLDERS = (
    *(
        f".{client}/skills"
        for client in ("agents", "claude", "codex", "cursor", "gemini", "github", "kiro", "opencode")
    ),
    ".loom/skills",
    ".loom/skill-files",
)


@dataclass(frozen=True)
class Scope:
    path: str
    activations: tuple[Activation, ...]
    checked_out: bool = True


@dataclass(frozen=True)
class Project:
    config: Config
    survey: Survey
    scopes: Mapping[str, Scope]
    """Parents come before their children."""
    agent_folders: tuple[str, ...]
    """Each folder with an agent file of this project, whether or not that makes it a scope."""
    local_skills: tuple[str, ...]
    problems: tuple[Problem, ...]

    def chain(self, folder: str) -> list[Scope]:
        return [self.scopes[path] for path in lineage(folder) if path in self.scopes]

    def selection(self, scope: Scope) -> Selection:
        catalogs = sorted({activation.catalog for activation in scope.activations})
        keys = {pick.key for catalog in catalogs for pick in self.config.catalogs[catalog]}
        if scope.path == ".":
            keys |= {pick.key for pick in self.config.core} | set(self.local_skills)
        return Selection(tuple(catalogs), tuple(sorted(keys)))

    def reasons(self, key: str, scope: Scope) -> Iterator[tuple[Place, Activation | None]]:
        """Each line by which a scope itself switches a skill on: in `core`, or in a catalog that it enables."""
        if scope.path == ".":
            yield from ((pick.at, None) for pick in self.config.core if pick.key == key)
            if key in self.local_skills:
                yield Place(f"{LOCAL_SKILLS}/{key}/{SKILL_FILE}"), None
        for activation in scope.activations:
            yield from ((pick.at, activation) for pick in self.config.catalogs[activation.catalog] if pick.key == key)

    def agent_file(self, folder: str) -> str:
        return self.config.root_agent_file if folder == "." else f"{folder}/{AGENT_FILE}"


def authored_folders(config: Config) -> list[str]:
    return [LOCAL_SKILLS, config.root_agent_file, *(override.path for override in config.overrides.values())]


def in_client_folder(path: str) -> bool:
    return any(f"/{folder}/" in f"/{path}/" for folder in (HOME, *CLIENT_FOLDERS))


def read_project(
    workspace: Workspace, config: Config, survey: Survey, locked: Mapping[str, Selection], generated: Collection[str]
) -> Project:
    """`locked` stands in for agent files that are not checked out. `generated` are the paths that the lock claims."""
    problems = list(config.problems)
    local_skills = tuple(_local_skills(workspace, problems))
    needed = [o.path if o.mode == "patch" else f"{o.path}/{SKILL_FILE}" for o in config.overrides.values()]
    needed += [f"{LOCAL_SKILLS}/{name}/{SKILL_FILE}" for name in local_skills]
    hidden = _ignored(workspace, survey, [*needed, *workspace.edits])
    survey = replace(survey, present=survey.present | (set(workspace.edits) - hidden))
    # Whoever has git ignore the config does not mean the rest to be cloned either.
    problems += [ignored_warning(path) for path in needed if path in hidden and CONFIG in survey.present]
    scopes, agent_files = {}, dict(_agent_files(workspace, config, survey, generated))
    for folder, file in agent_files.items():
        checked_out = file not in survey.left_out or file in workspace.edits
        activations = []
        if checked_out:
            with collecting(problems):
                activations = _read_activations(workspace, config, file, problems)
        elif folder in locked:
            activations = [Activation(catalog, None, Place(file)) for catalog in locked[folder].catalogs]
        problems += [_unknown(config, item) for item in activations if item.catalog not in config.catalogs]
        known = tuple(item for item in activations if item.catalog in config.catalogs)
        if known or folder == ".":
            scopes[folder] = Scope(folder, known, checked_out or folder == ".")
    for path in sorted(survey.left_out):
        if is_within_any(path, survey.folders) and path != config.root_agent_file:
            hint = f"run `git sparse-checkout add {parent(path) if not is_within(path, HOME) else HOME}`"
            problems.append(error("sparse-checkout", f"`{path}` is needed but not checked out", Place(path), hint))
            break
    return Project(config, survey, scopes, tuple(agent_files), local_skills, tuple(problems))


def ignored_warning(path: str) -> Problem:
    hint = f"`git check-ignore -v {path}` names the rule; drop it, or add the file with `git add -f`"
    return warning("ignored-file", f"git ignores `{path}`, so a clone would not have it", Place(path), hint)


def _ignored(workspace: Workspace, survey: Survey, paths: list[str]) -> set[str]:
    # Git will not say for a path that lies beyond a link or in a submodule.
    with suppress(PluginLoomError):
        if unlisted := [path for path in paths if survey.in_git and path not in survey.present]:
            return set(ignored(workspace.root, unlisted))
    return set()


def _agent_files(
    workspace: Workspace, config: Config, survey: Survey, generated: Collection[str]
) -> Iterator[tuple[str, str]]:
    yield ".", config.root_agent_file
    projects = {parent(path) for name in (CONFIG, EXPORT_RECORD) for path in survey.named(name)} - {"."}
    skills = {parent(path) for path in survey.named(SKILL_FILE)}
    overlays = {override.path for override in config.overrides.values()}
    for file in sorted(survey.named(AGENT_FILE), key=lambda path: path.split("/")[:-1]):
        folder = parent(file)
        if folder == "." or file == config.root_agent_file or in_client_folder(folder):
            continue
        above = lineage(folder)[1:]
        if any(step in projects or step in overlays or workspace.watch(f"{step}/.git") for step in above):
            continue
        if not any(step in skills and _is_in_target(workspace, config, step, generated) for step in above):
            yield folder, file


def _is_in_target(workspace: Workspace, config: Config, skill: str, generated: Collection[str]) -> bool:
    """Real skills ship an AGENTS.md, and a target can be any folder or a link to one."""
    if any(target.path and f"/{parent(skill)}".endswith(f"/{target.path}") for target in config.targets):
        return True
    return any(basename(path) == basename(skill) and real(workspace.root, path) == skill for path in generated)


def _read_activations(workspace: Workspace, config: Config, file: str, problems: list[Problem]) -> list[Activation]:
    data = workspace.read(file, limit=50 * MIB)
    if data is None and file == config.root_agent_file != AGENT_FILE:
        hint = "mend `rootAgentFile`, or create the file with `plugin-loom enable`"
        problems.append(
            warning("agent-file-missing", f"the root agent file `{file}` does not exist", Place(CONFIG), hint)
        )
    # Someone else's agent file need not be UTF-8. Without its NULs, UTF-16 shows whether it has a section too.
    if not data or not agentfile.MENTION.search(data.replace(b"\0", b"").decode("latin-1")):
        return []
    section = agentfile.read(decode(data, file), file, config.sources)
    inactive = [name for name in config.catalogs if all(name != item.catalog for item in section.activations)]
    for item in section.mentions:
        if item.catalog in inactive:
            message = f"`{item.catalog}` is not a list item of its own, so it is not enabled"
            problems.append(warning("catalog-in-prose", message, item.at, f"write the line `- {item.catalog}`"))
        elif meant := next((name for name in inactive if basename(name) == item.catalog), None):
            message = f"`{item.catalog}` does not say of which source, so it is not enabled"
            problems.append(warning("catalog-in-prose", message, item.at, f"write `{meant}`"))
    if stray := next((item for item in section.strays if item.catalog in config.catalogs), None):
        message = f"`{stray.catalog}` is not under a `Plugin Loom` heading, so it is not enabled"
        problems.append(warning("catalog-in-prose", message, stray.at, "put the line `## Plugin Loom` above the list"))
    return section.activations


def _unknown(config: Config, item: Activation) -> Problem:
    return error(
        "unknown-catalog",
        f"there is no catalog `{item.catalog}`",
        item.at,
        suggest(item.catalog, config.catalogs, "catalogs"),
    )


def _local_skills(workspace: Workspace, problems: list[Problem]) -> Iterator[str]:
    def is_empty(folder: str) -> bool:
        inside = (join(folder, name) for name in workspace.children(folder))
        return all(
            (workspace.root / path).is_dir() and not (workspace.root / path).is_symlink() and is_empty(path)
            for path in inside
        )

    for name in workspace.children(LOCAL_SKILLS):
        path = f"{LOCAL_SKILLS}/{name}"
        if (workspace.root / path).is_file():
            if name.endswith(".md") and name.lower() != "readme.md":
                hint = f"a local skill is a folder: {LOCAL_SKILLS}/<name>/{SKILL_FILE}"
                problems.append(warning("skill-missing", f"`{path}` is not a skill", Place(path), hint))
        elif name.startswith(".") or ((workspace.root / path).is_dir() and is_empty(path)):
            continue
        elif names.is_valid(name):
            yield name
        else:
            hint = f"rename the folder to `{names.slug(name) or 'a-name'}`"
            problems.append(error("skill-name", f"`{name}` cannot be a skill's name: {names.RULE}", Place(path), hint))
