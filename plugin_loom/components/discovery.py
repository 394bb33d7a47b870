"""Finding a source's skills, and the one that a name means."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from plugin_loom.base.errors import expecting, failure, suggest
from plugin_loom.base.paths import basename, clean_path, is_within, join, lineage
from plugin_loom.components import names
from plugin_loom.components.manifest import read_manifest
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.components.snapshot import Snapshot
from plugin_loom.model import Cost

MAX_SKILLS = 20_000
_SKIPPED = {"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__", "evals", "example", "examples"}
_SKIPPED |= {"template", "templates", "node_modules", "__pycache__", ".venv"}
_HIDDEN = 2
"""The first rank of those in a dot folder."""


@dataclass(frozen=True)
class FoundSkill:
    name: str
    """The name that it is listed under."""
    folder: str
    folder_name: str
    declared: str | None = None
    description: str = ""
    cost: Cost = field(default=Cost(0, 0))
    allowed_tools: str = ""

    def answers_to(self, typed: str) -> bool:
        return typed in (self.name, self.folder_name, self.declared)


class SkillIndex:
    """The skills of one snapshot. Frontmatter is fetched only once a name needs more than `skills/<name>`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def find(self, name: str, alias_of: str | None) -> str:
        """The folder of the skill that the config selects as `name`."""
        typed = alias_of or name
        is_path = "/" in typed
        folder = self._folder_at(alias_of) if alias_of else None
        if folder is not None and (is_path or not folder):
            return folder
        if not is_path and self.has_skill(f"skills/{typed}"):
            return f"skills/{typed}"
        matches = self._preferred([skill for skill in self._all if skill.answers_to(typed)])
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
        raise failure("unknown-skill", message, hint=suggest(typed, known, "skills"))

    @cached_property
    def listed(self) -> list[FoundSkill]:
        return sorted(self._preferred(self._all), key=lambda skill: (skill.name, skill.folder))

    def read(self, folder: str) -> FoundSkill:
        folder_name = self._snapshot.folder_name(folder)
        fallback = names.slug(folder_name) or "skill"
        document = self._snapshot.document(join(folder, SKILL_FILE))
        if document is None:
            return FoundSkill(fallback, folder, folder_name)
        declared = document.field("name")
        name = declared if declared and names.is_valid(declared) else fallback
        cost = document.cost(name)
        return FoundSkill(name, folder, folder_name, declared, document.description, cost, document.allowed_tools)

    def has_skill(self, folder: str) -> bool:
        path = join(folder, SKILL_FILE)
        return path in self._snapshot.entries or self._snapshot.file(path) is not None

    def _folder_at(self, typed: str) -> str | None:
        """The skill at a path that leads to its folder or to its SKILL.md."""
        path = clean_path(re.sub(rf"(^|/){SKILL_FILE}$", "", typed) or ".")
        if path and self.has_skill(path):
            return join(path)
        return None

    @cached_property
    def _all(self) -> list[FoundSkill]:
        snapshot = self._snapshot
        folders = self._in_skills_folder() if snapshot.index(read_manifest).version else self._anywhere()
        if len(folders) > MAX_SKILLS:
            raise failure("limit", f"{snapshot.subject} has over {MAX_SKILLS:,} skills", hint="narrow it with `path`")
        folders = [folder for folder in folders if snapshot.file(join(folder, SKILL_FILE))]
        snapshot.prefetch(join(folder, SKILL_FILE) for folder in folders)
        return [self.read(folder) for folder in folders]

    def _in_skills_folder(self) -> list[str]:
        # By the specification, a plugin whose `skills` is absent or broken still has its servers.
        with expecting("bad-link"):
            return [f"skills/{name}" for name in self._snapshot.children(self._snapshot.follow("skills"))]
        return []

    def _anywhere(self) -> list[str]:
        found = {path.rpartition("/")[0] for path in self._snapshot.entries if basename(path) == SKILL_FILE}
        folders = []
        for folder in sorted(found):
            above = folder.split("/")[:-1] or [folder]
            is_inside_another = found.intersection(lineage(folder)[1:-1])
            if _SKIPPED.isdisjoint(above) and not is_inside_another:
                folders.append(folder)
        return folders

    def _preferred(self, skills: list[FoundSkill]) -> list[FoundSkill]:
        """For each name, those of the best rank. Identical trees count once."""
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
        """Those in a folder, even if the source has better twins elsewhere; else the one that the path lies in."""
        if self.has_skill(path):
            return [self.read(path)]
        inside = self._preferred([skill for skill in self._all if is_within(skill.folder, path)])
        if inside or path not in self._snapshot.entries:
            return sorted(inside, key=lambda skill: (skill.name, skill.folder))
        return [skill for skill in self._all if skill.folder and is_within(path, skill.folder)]


def _preference(skill: FoundSkill) -> tuple[int, bool]:
    return _rank(skill.folder), skill.folder_name != skill.name


def _rank(folder: str) -> int:
    """Whatever is below `skills/` is meant to be seen, `skills/.curated` and `skills/.system` included."""
    if folder.startswith("skills/"):
        return 0
    if "/." not in f"/{folder}":
        return 1
    if folder.startswith(".agents/skills/"):
        return _HIDDEN
    if folder.startswith(".claude/skills/"):
        return _HIDDEN + 1
    return _HIDDEN + 2
