"""Finding a source's skills, and the one that a name means."""

import re
from collections import defaultdict
from dataclasses import field
from posixpath import basename, dirname

from plugin_loom.base.errors import expecting, failure, suggest
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import clean_path, is_within, join, lineage
from plugin_loom.base.values import frozen
from plugin_loom.content import names
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import FOLDER, Snapshot
from plugin_loom.discovery.layouts.agent_plugin import read_manifest
from plugin_loom.model import Cost

MAX_SKILLS = 20_000
NOT_SEARCHED = {"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__", "evals", "example", "examples"}
NOT_SEARCHED |= {"template", "templates", "node_modules", "__pycache__", ".venv"}
_HIDDEN = 2
"""The first rank of those in a dot folder."""


@frozen
class FoundSkill:
    name: str
    """The name that it is listed under."""
    folder: str
    folder_name: str
    declared: str | None = None
    description: str = ""
    cost: Cost = field(default=Cost(0, 0))
    allowed_tools: str = ""
    is_misspelled: bool = False
    """Whether its file is `skill.md` or the like. Such a skill never takes a name from a skill that has a SKILL.md."""

    @property
    def answers_to(self) -> set[str | None]:
        return {self.name, self.folder_name, self.declared}


class SkillIndex:
    """The skills of one snapshot. Frontmatter is fetched only once a name needs more than `skills/<name>`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def find(self, name: str, alias_of: str | None) -> str:
        """Return the folder of the skill that the config selects as `name`."""
        typed = alias_of or name
        is_path = "/" in typed
        folder = self._folder_at(alias_of) if alias_of else None
        if folder is not None and (is_path or not folder):
            return folder
        if not is_path and self._has_exact(f"skills/{typed}"):
            return f"skills/{typed}"
        answering = self._answering.get(typed, [])
        matches = self._best([skill for skill in answering if not skill.is_misspelled] or answering)
        if folder is not None and all(skill.is_misspelled for skill in matches):
            return folder
        if len(matches) == 1:
            return matches[0].folder
        if folder is not None:
            return folder
        source = self._snapshot.subject
        if matches:
            paths = [skill.folder or "." for skill in matches]
            message = f"{source} has {len(matches)} skills that `{typed}` could mean"
            hint = f"choose one by its path: `aliases: {{{name}: {paths[0]}}}`"
            raise failure("ambiguous-skill", message, hint=hint, details=paths)
        known = [skill.folder if is_path else skill.name for skill in self.listed]
        message = f"{source} has no skill `{typed}` at {self._snapshot.pin}"
        hint = suggest(typed, known, "skills")
        raise failure("unknown-skill", message, hint=hint, details=submodule_notes(self._snapshot, typed))

    @cached_property
    def _answering(self) -> dict[str | None, list[FoundSkill]]:
        """The skills by each name that they answer to."""
        by_name: dict[str | None, list[FoundSkill]] = {}
        for skill in self._all:
            for name in skill.answers_to:
                by_name.setdefault(name, []).append(skill)
        return by_name

    @cached_property
    def listed(self) -> list[FoundSkill]:
        return sorted(self._preferred(self._all), key=lambda skill: (skill.name, skill.folder))

    def read(self, folder: str) -> FoundSkill:
        folder_name = self._snapshot.folder_name(folder)
        fallback = names.slug(folder_name) or "skill"
        document = self._snapshot.document(self.main_path(folder))
        is_misspelled = not self._has_exact(folder)
        if document is None:
            return FoundSkill(fallback, folder, folder_name, is_misspelled=is_misspelled)
        declared = document.field("name")
        name = declared if declared and names.is_valid(declared) else fallback
        return FoundSkill(
            name,
            folder,
            folder_name,
            declared=declared,
            description=document.description,
            cost=document.cost(name),
            allowed_tools=document.allowed_tools,
            is_misspelled=is_misspelled,
        )

    def main_path(self, folder: str) -> str:
        """Return the skill's SKILL.md as upstream spells it."""
        children = []
        if not self._has_exact(folder) and self._snapshot.is_folder(folder):
            children = self._snapshot.children(self._snapshot.follow(folder))
        return join(folder, names.spelling_of(SKILL_FILE, children) or SKILL_FILE)

    def has_skill(self, folder: str) -> bool:
        return self._has_exact(folder) or self._snapshot.file(self.main_path(folder)) is not None

    def _has_exact(self, folder: str) -> bool:
        path = join(folder, SKILL_FILE)
        return path in self._snapshot.entries or self._snapshot.file(path) is not None

    def _folder_at(self, typed: str) -> str | None:
        """Return the skill at a path that leads to its folder or to its SKILL.md."""
        path = clean_path(re.sub(rf"(^|/)(?i:{SKILL_FILE})$", "", typed) or ".")
        if path and self.has_skill(path):
            return join(path)
        return None

    @cached_property
    def _all(self) -> list[FoundSkill]:
        snapshot = self._snapshot
        folders = self._in_skills_folder() if snapshot.index(read_manifest).version else self._anywhere()
        if len(folders) > MAX_SKILLS:
            raise failure("limit", f"{snapshot.subject} has over {MAX_SKILLS:,} skills", hint="narrow it with `path`")
        folders = [folder for folder in folders if snapshot.file(self.main_path(folder))]
        snapshot.prefetch(map(self.main_path, folders))
        return list(filter(_is_meant_as_skill, map(self.read, folders)))

    def _in_skills_folder(self) -> list[str]:
        # By the specification, a plugin whose `skills` is absent or broken still has its servers.
        with expecting("bad-link"):
            folders = [f"skills/{name}" for name in self._snapshot.children(self._snapshot.follow("skills"))]
            return list(filter(self._has_exact, folders))
        return []

    def _anywhere(self) -> list[str]:
        found = {dirname(path) for path in self._snapshot.entries if basename(path).lower() == "skill.md"}
        exact = set(filter(self._has_exact, found))
        folders = []
        for folder in sorted(found):
            above = folder.split("/")[:-1] or [folder]
            is_inside_another = exact.intersection(lineage(folder)[1:-1])
            if NOT_SEARCHED.isdisjoint(above) and not is_inside_another:
                folders.append(folder)
        return folders

    def _preferred(self, skills: list[FoundSkill]) -> list[FoundSkill]:
        exact = [skill for skill in skills if not skill.is_misspelled]
        others = [skill for skill in skills if skill.is_misspelled]
        unrivalled = [skill for skill in others if not any(skill.name in rival.answers_to for rival in exact)]
        return [*self._best(exact), *self._best(unrivalled)]

    def _best(self, skills: list[FoundSkill]) -> list[FoundSkill]:
        """Keep the skills of the best rank for each name. Identical trees count once."""
        visible = [skill for skill in skills if _rank(skill.folder) < _HIDDEN]
        by_name = defaultdict(list)
        for skill in visible or skills:
            by_name[skill.name].append(skill)
        distinct: dict[object, FoundSkill] = {}
        for rivals in by_name.values():
            best = min(map(_preference, rivals))
            for skill in rivals:
                if _preference(skill) == best:
                    distinct.setdefault((skill.name, self._snapshot.entries.get(skill.folder)), skill)
        return list(distinct.values())

    def at(self, path: str) -> list[FoundSkill]:
        """Return the skills in a folder, even if the source has better twins elsewhere.

        For a path inside a skill, return that skill.
        """
        if self.has_skill(path):
            return [self.read(path)]
        inside = self._preferred([skill for skill in self._all if is_within(skill.folder, path)])
        if inside or path not in self._snapshot.entries:
            return sorted(inside, key=lambda skill: (skill.name, skill.folder))
        return [skill for skill in self._all if skill.folder and is_within(path, skill.folder)]

    def folders_below(self, path: str) -> list[str]:
        """Return the skill at a path, or else the outermost ones in it. Nothing is fetched."""
        path = re.sub(rf"(^|/){SKILL_FILE}$", "", path)
        if self.has_skill(path):
            return [path]
        if not self._snapshot.is_folder(path):
            return []
        folders = []
        real_path = self._snapshot.follow(path)
        for name in self._snapshot.children(real_path):
            child = join(real_path, name)
            if self.has_skill(child):
                folders.append(child)
            elif self._snapshot.entries[child].mode == FOLDER and name not in NOT_SEARCHED and name[0] != ".":
                folders += self.folders_below(child)
        return folders


def submodule_notes(snapshot: Snapshot, typed: str = "") -> list[str]:
    """Name the submodules that may hold a skill which cannot be found."""
    meant = [path for path in snapshot.submodules if is_within(typed, path) or basename(path) == typed]
    paths = (meant or snapshot.submodules)[:5]
    return [f"`{path}` is a submodule, which is not fetched; add its own repository as a source" for path in paths]


def _is_meant_as_skill(skill: FoundSkill) -> bool:
    """Return False for a file that only has a name like a skill's. A page of a manual can be called `skill.md` too."""
    if not skill.is_misspelled:
        return True
    return bool(skill.declared) or "skills" in skill.folder.split("/")[-2:-1]


def _preference(skill: FoundSkill) -> tuple[int, bool]:
    return _rank(skill.folder), skill.folder_name != skill.name


def _rank(folder: str) -> int:
    """Rank a skill's folder, where lower is better.

    All that is below `skills/` is meant to be seen, even `skills/.curated`.
    """
    if folder.startswith("skills/"):
        return 0
    if "/." not in f"/{folder}":
        return 1
    if folder.startswith(".agents/skills/"):
        return _HIDDEN
    if folder.startswith(".claude/skills/"):
        return _HIDDEN + 1
    return _HIDDEN + 2
