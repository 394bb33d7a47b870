"""Finding a source's skills, and the one that a name means. Messages here are completed by `errors.about`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from plugin_loom.base.errors import PluginLoomError, failure, suggest
from plugin_loom.base.paths import basename, join, lineage
from plugin_loom.components import frontmatter, names
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.model import Cost
from plugin_loom.project.config import clean_path
from plugin_loom.sources.manifest import read_manifest
from plugin_loom.sources.snapshot import Snapshot

MAX_SKILLS = 20_000
UNKNOWN = "unknown-skill"
_SKIPPED = {"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__", "evals", "example", "examples"}
_SKIPPED |= {"template", "templates", "node_modules", "__pycache__", ".venv"}
_HIDDEN = 2


@dataclass(frozen=True)
class Candidate:
    name: str
    """The name that it is listed under."""
    path: str
    folder_name: str
    declared: str | None
    description: str
    cost: Cost
    allowed_tools: str = ""


class Shelf:
    """The skills of one snapshot. Frontmatter is fetched only once a name needs more than `skills/<name>`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.manifest = read_manifest(snapshot)

    def find(self, name: str, alias_of: str | None = None) -> str:
        """The folder of the skill that the config selects as `name`."""
        typed = alias_of or name
        path = clean_path(re.sub(rf"(^|/){SKILL_FILE}$", "", typed) or ".") if alias_of else None
        if path and (path == "." or "/" in typed) and self.has_skill(path):
            return join(path)
        if "/" not in typed and self.has_skill(f"skills/{typed}"):
            return f"skills/{typed}"
        matches = self._preferred(c for c in self._candidates if typed in (c.name, c.folder_name, c.declared))
        if len(matches) == 1:
            return matches[0].path
        if path and self.has_skill(path):
            return join(path)
        if matches:
            hint = f"choose one by its path: `aliases: {{{name}: {matches[0].path or '.'}}}`"
            message = f"has {len(matches)} skills that `{typed}` could mean"
            raise failure("ambiguous-skill", message, hint=hint, details=[c.path or "." for c in matches])
        known = [c.path if "/" in typed else c.name for c in self.skills]
        raise failure(UNKNOWN, f"has no skill `{typed}` at {self.snapshot.pin}", hint=suggest(typed, known, "skills"))

    @cached_property
    def skills(self) -> list[Candidate]:
        """What a listing shows. A name appears more than once only where it is ambiguous."""
        return sorted(self._preferred(self._candidates), key=lambda c: (c.name, c.path))

    def describe(self, path: str) -> Candidate:
        """Never fails on the skill's content: that matters only once it is selected, and an overlay may mend it."""
        pin = self.snapshot.pin
        folder = (
            basename(join(pin.subfolder, path))
            or re.split(r"[/\\:]", re.sub(r"[/\\]*(\.git)?[/\\]*$", "", pin.repo))[-1]
        )
        entry = self.snapshot.file(join(path, SKILL_FILE))
        self.snapshot.fetch([entry] if entry else [])
        try:
            document = frontmatter.read(self.snapshot.read(entry).decode(errors="replace") if entry else "")
        except PluginLoomError:
            return Candidate(names.slug(folder) or "skill", path, folder, None, "", Cost(0, 0))
        declared = document.field("name")
        name = declared if declared and names.is_valid(declared) else names.slug(folder) or "skill"
        return Candidate(
            name, path, folder, declared, document.description, document.cost(name), document.allowed_tools
        )

    def prefetch(self, folders: Iterable[str]) -> None:
        self.snapshot.fetch(filter(None, [self.snapshot.file(join(folder, SKILL_FILE)) for folder in folders]))

    def has_skill(self, folder: str) -> bool:
        path = join(folder, SKILL_FILE)
        return path in self.snapshot.entries or self.snapshot.file(path) is not None

    @cached_property
    def _candidates(self) -> list[Candidate]:
        if self.manifest.version:
            entries = []
            try:
                entries = self.snapshot.children(self.snapshot.follow("skills"))
            except PluginLoomError as failed:
                # By the specification, a plugin whose `skills` is absent or broken still has its servers.
                if failed.code != "bad-link":
                    raise
            folders = [f"skills/{name}" for name in entries if self.snapshot.file(f"skills/{name}/{SKILL_FILE}")]
        else:
            found = {path.rpartition("/")[0] for path in self.snapshot.entries if basename(path) == SKILL_FILE}
            folders = [
                folder
                for folder in sorted(found)
                if not _SKIPPED.intersection(folder.split("/")[:-1] or [folder])
                and not found.intersection(lineage(folder)[1:-1])
            ]
        if len(folders) > MAX_SKILLS:
            raise failure("limit", f"has over {MAX_SKILLS:,} skills", hint="narrow it with `path`")
        self.prefetch(folders)
        return [self.describe(folder) for folder in folders if self.snapshot.file(join(folder, SKILL_FILE))]

    def _preferred(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        pool = list(candidates)
        by_name = defaultdict(list)
        for candidate in [c for c in pool if _rank(c.path) < _HIDDEN] or pool:
            by_name[candidate.name].append(candidate)
        distinct: dict[object, Candidate] = {}
        for rivals in by_name.values():
            ranks = [(_rank(c.path), c.folder_name != c.name) for c in rivals]
            best = min(ranks)
            for candidate, rank in zip(rivals, ranks, strict=True):
                if rank == best:
                    distinct.setdefault((candidate.name, self.snapshot.entries.get(candidate.path)), candidate)
        return list(distinct.values())


def _rank(path: str) -> int:
    """Whatever is below `skills/` is meant to be seen, `skills/.curated` and `skills/.system` included."""
    if path.startswith("skills/"):
        return 0
    if "/." not in f"/{path}":
        return 1
    return _HIDDEN + (0 if path.startswith(".agents/skills/") else 1 if path.startswith(".claude/skills/") else 2)
