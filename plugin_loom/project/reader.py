"""Reading a project: finding its agent files, and what they enable."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.errors import Place, Problem, collecting, error, expecting, failure, suggest, warning
from plugin_loom.base.filenames import AGENT_FILE, CONFIG, EXPORT_RECORD, HOME, LOCAL_SKILLS
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import composed, ends_with, is_within, is_within_any, join, lineage, parent, real
from plugin_loom.base.text import decode, is_binary, text_of
from plugin_loom.base.trees import MIB
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.components.resolution import Selection
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.project import agent_file
from plugin_loom.project.agent_file import Activation
from plugin_loom.project.config import Config
from plugin_loom.project.conflicts import refuse_conflict
from plugin_loom.project.local_skills import find_local_skills, scope_of
from plugin_loom.project.near_misses import in_unread_file, near_misses
from plugin_loom.project.repository import OTHER_AGENT_FILES, RepositoryFiles
from plugin_loom.project.scopes import Project, Scope
from plugin_loom.project.workspace import Workspace

MAX_AGENT_FILE = 50 * MIB
_READ_BY_CODEX = 32 * 1024


@frozen
class KnownOutput:
    """What is known of the output before the project is read."""

    client_folders: Collection[str]
    """The folders in which clients look within a scope. No scope lies in one."""
    locked_scopes: Mapping[str, Selection]
    """The lock's scopes, which stand in for agent files that are not checked out."""
    locked_paths: Collection[str]


def authored_paths(config: Config) -> tuple[str, ...]:
    overlays = [override.path for override in config.own_overrides]
    return (LOCAL_SKILLS, config.root_agent_file, *overlays, *config.folders)


def is_generated_place(path: str, client_folders: Collection[str]) -> bool:
    return any(f"/{folder}/" in f"/{path}/" for folder in (HOME, *client_folders))


def ignored_warning(path: str) -> Problem:
    hint = f"`git check-ignore -v {path}` names the rule; drop it, or add the file with `git add -f`"
    return warning("ignored-file", f"git ignores `{path}`, so a clone would not have it", Place(path), hint).about(path)


class ProjectReader:
    def __init__(self, workspace: Workspace, config: Config, files: RepositoryFiles, generated: KnownOutput) -> None:
        self._workspace = workspace
        self._config = config
        self._files = files
        self._generated = generated
        self._problems = list(config.problems)

    def read(self) -> Project:
        local_skills: dict[Key, str] = {}
        for folder in self._folders_with_skills():
            local_skills |= find_local_skills(self._workspace, folder, self._problems)
        hidden = self._note_ignored(local_skills)
        local_skills = self._without_hidden(local_skills, hidden)
        agent_files = dict(self._agent_files())
        scopes = {}
        for folder, file in agent_files.items():
            scope = self._scope(folder, file)
            if scope.activations or folder == ".":
                scopes[folder] = scope
        scopes = self._with_skill_scopes(scopes, local_skills)
        self._require_checked_out()
        self._problems += self._unread_sections(scopes, agent_files.values())
        self._problems += self._long_agent_files(agent_files)
        return Project(self._config, self._files, scopes, tuple(agent_files), local_skills, tuple(self._problems))

    def _folders_with_skills(self) -> list[str]:
        """Return the root, and each subfolder that has `local-skills`."""
        paths = [*self._files.present, *self._files.not_checked_out, *self._workspace.edits]
        folders = set(filter(None, map(scope_of, paths)))
        return [".", *sorted(filter(self._can_be_scope, folders))]

    def _with_skill_scopes(self, scopes: dict[str, Scope], local_skills: Mapping[Key, str]) -> dict[str, Scope]:
        """Add a scope for each folder with local skills, whether or not it has an agent file, and sort the scopes."""
        for key, folder in local_skills.items():
            if key.folder:
                scope = scopes.setdefault(key.folder, Scope(key.folder, ()))
                if f"{folder}/{SKILL_FILE}" in self._files.not_checked_out:
                    scopes[key.folder] = replace(scope, checked_out=False)
        return {path: scopes[path] for path in sorted(scopes, key=lambda path: join(path).split("/"))}

    def _note_ignored(self, local_skills: Mapping[Key, str]) -> set[str]:
        """Warn of each needed file that git ignores, and return the ignored paths.

        The command's new files are added to the files that are present, unless git ignores them.
        """
        needed = [override.needed_file for override in self._config.own_overrides]
        needed += [f"{folder}/{SKILL_FILE}" for folder in local_skills.values()]
        needed += self._config.folders
        hidden = self._ignored([*needed, *self._workspace.edits])
        added = self._workspace.edits.keys() - hidden
        self._files = self._files._replace(present=self._files.present | added)
        # Whoever has git ignore the config does not mean the rest to be cloned either.
        if CONFIG not in self._files.present:
            return set()
        self._problems += [ignored_warning(path) for path in needed if path in hidden]
        return hidden

    def _without_hidden(self, local_skills: Mapping[Key, str], hidden: Collection[str]) -> dict[Key, str]:
        """Leave out the local skills that git ignores, because the lock must be the same in every clone."""
        for index, problem in enumerate(self._problems):
            if problem.file in hidden and f"/{LOCAL_SKILLS}/" in f"/{problem.file}":
                self._problems[index] = replace(problem, message=f"{problem.message}, and the skill is left out")
        return {key: folder for key, folder in local_skills.items() if f"{folder}/{SKILL_FILE}" not in hidden}

    def _unread_sections(self, scopes: Mapping[str, Scope], read: Collection[str]) -> Iterator[Problem]:
        """Warn of a catalog that is enabled only in a file which is not read."""
        others = {path for path in self._files.present if basename(path).lower() in OTHER_AGENT_FILES}
        for file in sorted((others | self._files.ignored_agent_files) - set(read)):
            folder = parent(file)
            if basename(folder) in (".claude", ".gemini", ".github"):
                folder = parent(folder)
            if not self._can_be_scope(folder):
                continue
            active = {catalog for step in lineage(folder) if step in scopes for catalog in scopes[step].catalogs}
            for item in self._activations_in(file):
                if item.catalog in self._config.catalogs and item.catalog not in active:
                    is_ignored = file in self._files.ignored_agent_files
                    right_file = self._config.root_agent_file if folder == "." else join(folder, AGENT_FILE)
                    yield in_unread_file(item, None if is_ignored else right_file).about(folder)

    def _activations_in(self, file: str) -> list[Activation]:
        """Return what a file would enable. One that cannot be read as an agent file was not meant as one."""
        with expecting("limit", "not-a-file"):
            text = text_of(self._workspace.read(file, MAX_AGENT_FILE) or b"")
            return agent_file.read(text, file, self._config.sources).activations
        return []

    def _long_agent_files(self, folders: Collection[str]) -> Iterator[Problem]:
        """Warn of each folder at which the agent files from the root down first add up to more than Codex reads."""
        sizes = {}
        for folder in folders:
            file = self._workspace.root / folder / AGENT_FILE
            is_there = self._workspace.watch(join(folder, AGENT_FILE))
            sizes[folder] = file.stat().st_size if is_there else 0
        for folder, size in sizes.items():
            total = sum(sizes.get(step, 0) for step in lineage(folder))
            if total > _READ_BY_CODEX >= total - size:
                message = f"the agent files for `{folder}` add up to {total:,} bytes, and Codex cuts them at 32 KiB"
                hint = "move what is seldom needed into a skill"
                yield warning("agent-files-long", message, Place(join(folder, AGENT_FILE)), hint).about(folder)

    def _ignored(self, paths: list[str]) -> set[str]:
        unlisted = [path for path in paths if path not in self._files.present]
        if unlisted and self._files.in_git:
            # Git will not say for a path that lies beyond a link or in a submodule.
            with expecting("git-failed"):
                return set(self._workspace.ignored(unlisted))
        return set()

    def _agent_files(self) -> Iterator[tuple[str, str]]:
        config = self._config
        yield ".", config.root_agent_file
        for file in sorted(self._files.named(AGENT_FILE), key=lambda path: path.split("/")[:-1]):
            folder = parent(file)
            if folder != "." and file != config.root_agent_file and self._can_be_scope(folder):
                yield folder, file

    def _can_be_scope(self, folder: str) -> bool:
        if is_generated_place(folder, self._generated.client_folders):
            return False
        steps = lineage(folder)[1:]
        if any(step in self._foreign or self._workspace.watch(f"{step}/.git") for step in steps):
            return False
        return not any(step in self._skills and self._is_in_target(step) for step in steps)

    @cached_property
    def _foreign(self) -> set[str]:
        """Folders whose agent files speak of something other than this project."""
        nested = {parent(path) for name in (CONFIG, EXPORT_RECORD) for path in self._files.named(name)}
        return {*nested, *self._config.folders, *(override.path for override in self._config.own_overrides)}

    @cached_property
    def _skills(self) -> set[str]:
        return {parent(path) for path in self._files.named(SKILL_FILE)}

    def _is_in_target(self, skill: str) -> bool:
        """Return True if a skill's folder is generated output, whose AGENTS.md must not make a scope.

        Some skills ship an AGENTS.md, and a target can be any folder or a link to one.
        """
        if any(target.path and ends_with(parent(skill), target.path) for target in self._config.targets):
            return True
        namesakes = (path for path in self._generated.locked_paths if basename(path) == basename(skill))
        return any(real(self._workspace.root, path) == skill for path in namesakes)

    def _scope(self, folder: str, file: str) -> Scope:
        checked_out = file not in self._files.not_checked_out or file in self._workspace.edits
        activations = []
        if checked_out:
            with collecting(self._problems):
                activations = self._activations(file)
        else:
            locked = self._generated.locked_scopes.get(folder, Selection())
            activations = [Activation(catalog, None, Place(file)) for catalog in locked.catalogs]
        known = tuple(activation for activation in activations if self._is_known(activation))
        return Scope(folder, known, checked_out or folder == ".")

    def _is_known(self, activation: Activation) -> bool:
        if activation.catalog in self._config.catalogs:
            return True
        message = f"there is no catalog `{activation.catalog}`"
        hint = suggest(activation.catalog, self._config.catalogs, "catalogs")
        self._problems.append(error("unknown-catalog", message, activation.at, hint))
        return False

    def _is_spelled_so(self, file: str) -> bool:
        """Return False if the file exists only in another letter case.

        A file system that ignores case opens `agents.md` for `AGENTS.md`, which a teammate's would not.
        """
        folder = self._workspace.root / parent(file)
        wanted = composed(basename(file))
        names = [composed(child.name) for child in folder.glob("*")]
        namesakes = [name for name in names if name.casefold() == wanted.casefold()]
        if not namesakes or wanted in namesakes:
            return True
        if file in self._workspace.edits:
            hint = f"rename it to `{wanted}`, with `git mv`"
            raise failure("name-clash", f"`{file}` cannot be written, as `{namesakes[0]}` is there", Place(file), hint)
        return False

    def _activations(self, file: str) -> list[Activation]:
        data = self._workspace.read(file, MAX_AGENT_FILE)
        if data is not None and not self._is_spelled_so(file):
            data = None
        if data is None and file == self._config.root_agent_file != AGENT_FILE:
            message = f"the root agent file `{file}` does not exist"
            hint = "mend `rootAgentFile`, or create the file with `plugin-loom enable SOURCE/CATALOG --when TEXT`"
            self._problems.append(error("agent-file-missing", message, Place(CONFIG), hint).about(file))
        # Someone else's agent file may have stray bytes, which do not matter if it plainly has no section.
        if not data or not (is_binary(data) or agent_file.MENTION.search(text_of(data))):
            return []
        refuse_conflict(file, data)
        section = agent_file.read(decode(data, file), file, self._config.sources)
        scope = "." if file == self._config.root_agent_file else parent(file)
        self._problems += [problem.about(scope) for problem in near_misses(section, self._config.catalogs)]
        return section.activations

    def _require_checked_out(self) -> None:
        for path in sorted(self._files.not_checked_out):
            if is_within_any(path, self._files.query.authored) and path != self._config.root_agent_file:
                folder = HOME if is_within(path, HOME) else parent(path)
                hint = f"run `git sparse-checkout add {folder}`"
                message = f"`{path}` is needed but not checked out"
                self._problems.append(error("sparse-checkout", message, Place(path), hint))
                return
