"""The kind `skill`: a folder with a SKILL.md."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from posixpath import basename, dirname

from plugin_loom.base.errors import Problem, expecting, note, warning
from plugin_loom.base.paths import join, parent
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import GitObject, Tree
from plugin_loom.components.component import Candidate, Component, Draft
from plugin_loom.content import names
from plugin_loom.content.frontmatter import Document
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import Listing, Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.skills import FoundSkill, SkillIndex
from plugin_loom.kinds.skill_folder import SkillFolderKind, other_fields, says_user_only
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.references.carrying import Carrier, Rewritten

_CHANGE_BEHAVIOUR = ("agent", "context", "disallowed-tools", "hooks", "model")
"""Every client gets the whole frontmatter. A skill acts otherwise only where one of these keys is ignored."""
_MAX_COMPATIBILITY = 500
_UPWARD_LINK = regex(rb"\]\(<?((?:\./)?\.\./[^)\s#>]{1,300})")


class SkillKind(SkillFolderKind):
    word = "skill"
    noun = "skill"
    prefix = ""
    section = "skills"
    option = "--skill"
    unknown = "unknown-skill"
    ambiguous = "ambiguous-skill"
    duplicate = "duplicate-skill"
    main_file = SKILL_FILE
    package_folder = "skills"

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        return [self._candidate(skill) for skill in snapshot.index(SkillIndex).listed]

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        return snapshot.index(SkillIndex).find(name, alias_of)

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        return self._candidate(snapshot.index(SkillIndex).read(location))

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        files = _listing(snapshot, location).files
        spelling = names.spelling_of(SKILL_FILE, files)
        return {SKILL_FILE if path == spelling else path: found for path, found in files.items()}

    def build(self, draft: Draft) -> Component:
        carrier = self.carrier(draft)
        rewritten = carrier.rewritten() if carrier else Rewritten(draft.files)
        skill = super().build(replace(draft, files=rewritten.files))
        document = self.read(skill.files, skill.key.subject)
        skill = replace(
            skill,
            config={USER_ONLY: True} if says_user_only(document) else {},
            fields={key: value for key, value in other_fields(document).items() if key in _CHANGE_BEHAVIOUR},
            mentions=rewritten.mentions,
            rewrites=rewritten.rewrites,
            data_folder=rewritten.data_folder,
        )
        snapshot = draft.snapshot
        is_upstreams = snapshot is not None and bool(snapshot.pin.repo)
        draft.warnings.extend(_field_warnings(document, skill.key.subject, is_upstreams=is_upstreams))
        if snapshot is None:
            return replace(skill, siblings=_linked_siblings(skill.files))
        if draft.inputs.mode != "replace":
            for path in _listing(snapshot, draft.location).submodules:
                draft.warnings.append(warning("submodule", f"{skill.key.subject} has a submodule, left out: `{path}`"))
        beside = parent(draft.location)
        siblings = (
            name for name in _linked_siblings(self.shown(skill)) if join(beside, name, SKILL_FILE) in snapshot.entries
        )
        return replace(skill, siblings=frozenset(siblings))

    def _candidate(self, skill: FoundSkill) -> Candidate:
        return Candidate(self, skill.name, skill.folder, skill.description, skill.cost, None, skill.allowed_tools)

    def offered_in(self, snapshot: Snapshot, path: str) -> list[Candidate]:
        """Return the skills that a link to a folder or a file means."""
        return [self._candidate(skill) for skill in snapshot.index(SkillIndex).at(path)]

    def main_path(self, location: str) -> str:
        return join(location, SKILL_FILE)

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        index = snapshot.index(SkillIndex)
        folders = [folder for path in plugin.paths("skills", "skills") for folder in index.folders_below(path)]
        if not folders and plugin.declared("skills") is None and index.has_skill(plugin.folder):
            return [plugin.folder]
        return list(dict.fromkeys(folders))

    def left_behind(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        others: list[str] = []
        for reading in plugin.other_readings():
            # A bad path in a manifest that does not decide is no fault of the plugin.
            with expecting("plugin-invalid"):
                others += map(basename, self.members(snapshot, reading))
        return sorted(set(others) - set(map(basename, self.members(snapshot, plugin))))

    def is_named_in(self, text: str, name: str) -> bool:
        return "-" in name and f"`{name}`" in text

    def carrier(self, draft: Draft) -> Carrier | None:
        if draft.snapshot is None:
            return None
        return Carrier(draft, draft.snapshot.follow(draft.location))


SKILL = SkillKind()


def _listing(snapshot: Snapshot, location: str) -> Listing:
    """List a skill's files, without those that the source's `exclude` names. The SKILL.md is never excluded."""
    exclude = snapshot.pin.exclude
    if exclude:
        main_file = basename(snapshot.index(SkillIndex).main_path(location))
        exclude = (*exclude, f"!/{main_file}")
    return snapshot.listing(location, exclude)


def _field_warnings(document: Document, subject: str, *, is_upstreams: bool) -> Iterator[Problem]:
    """Warn of fields that break the Agent Skills specification.

    Clients load such a skill all the same, and validators refuse it.
    """
    faults = []
    compatibility = document.field("compatibility") or ""
    if document.fields.child("compatibility") and not 0 < len(compatibility) <= _MAX_COMPATIBILITY:
        faults.append(f"`compatibility` that is not a text of 1 to {_MAX_COMPATIBILITY} characters")
    metadata = document.fields.child("metadata")
    if metadata and not metadata.is_null and not _is_map_of_texts(metadata.data()):
        faults.append("`metadata` that is not a map from keys to texts")
    for fault in faults:
        hint = "mend it, if need be with a `patch` override"
        if is_upstreams:
            yield note("skill-field", f"a skill has {fault}, as the specification asks", details=[subject])
        else:
            yield warning("skill-field", f"{subject} has {fault}, as the specification asks", hint=hint)


def _is_map_of_texts(data: object) -> bool:
    return isinstance(data, dict) and all(isinstance(value, str) for value in data.values())


def _linked_siblings(tree: Tree) -> frozenset[str]:
    """Return the folders beside a skill that its Markdown links into."""
    siblings = set()
    for path, file in tree.items():
        if not path.endswith(".md"):
            continue
        for link in _UPWARD_LINK.findall(file.read()):
            target = posixpath.join(dirname(path), link.decode(errors="replace"))
            steps = posixpath.normpath(target).split("/")
            if len(steps) > 1 and steps[0] == ".." and steps[1] != "..":
                siblings.add(steps[1])
    return frozenset(siblings)
