"""Building one skill: upstream's files, then the overlay, then frontmatter repair, then validation."""

import codecs
from dataclasses import dataclass, replace

from plugin_loom.base.errors import Place, Problem, about, failure, placed, raise_errors, some, warning
from plugin_loom.base.git import Git
from plugin_loom.base.paths import basename, join, parent, real
from plugin_loom.base.text import decode, to_lf
from plugin_loom.base.trees import MIB, File, Tree, digest, hashes, single
from plugin_loom.clients.targets import flatten
from plugin_loom.components import frontmatter, validate
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.model import Recipe, Skill
from plugin_loom.overlays.extend import extend, hidden_by
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.project.config import Override, Source
from plugin_loom.project.layout import LOCAL_SKILLS
from plugin_loom.project.repository import Survey
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.snapshot import Snapshot


@dataclass(frozen=True)
class Overlay:
    """An override with its files read. A patch is a tree of one file."""

    override: Override
    files: Tree


def read_overlay(workspace: Workspace, survey: Survey, override: Override, problems: list[Problem]) -> Overlay:
    path = override.path
    with about(f"the overlay of `{override.pick.key}`", override.pick.at):
        if real(workspace.root, path) is None:
            raise failure("unsafe-path", f"leaves the project through a link: `{path}`")
        if override.mode != "patch":
            files = workspace.tree(path, survey, problems)
            if SKILL_FILE not in files:
                hint = f"for `{override.mode}`, `path` is a folder with a {SKILL_FILE} in it"
                raise failure("overlay-missing", f"has no `{path}/{SKILL_FILE}`", hint=hint)
            return Overlay(override, files)
        if (workspace.root / path).is_dir() or (data := workspace.read(path, 250 * MIB)) is None:
            raise failure(
                "overlay-missing",
                f"is not there: no file `{path}`",
                hint="restore it, mend `path`, or drop the override with `plugin-loom override remove`",
            )
        return Overlay(override, single(to_lf(data.removeprefix(codecs.BOM_UTF8))))


def recipe_for(source: Source, name: str, commit: str, overlay: Overlay | None) -> Recipe:
    if overlay is None:
        return Recipe("shared", commit, source.alias_of(name))
    return Recipe(overlay.override.mode, commit, source.alias_of(name), digest(hashes(overlay.files)))


def overlaid(git: Git, snapshot: Snapshot, folder: str, overlay: Overlay | None) -> Tree:
    """A skill before its frontmatter is repaired. Messages here are completed by `errors.about`."""
    if overlay and overlay.override.mode == "replace":
        return overlay.files
    upstream = snapshot.tree(folder)
    if overlay is None or SKILL_FILE not in upstream:
        return upstream
    if overlay.override.mode == "extend":
        return extend(upstream, overlay.files)
    return apply_patch(git, upstream, overlay.files[""].read(), overlay.override.path, snapshot.origins(folder))


def read_document(tree: Tree, name: str | None = None) -> frontmatter.Document:
    if SKILL_FILE not in tree:
        raise failure("skill-missing", f"has no {SKILL_FILE}")
    validate.check_sizes({SKILL_FILE: len(data := tree[SKILL_FILE].read())})
    with about(f"has a {SKILL_FILE} that"):
        return frontmatter.read(decode(data), name)


def repaired(tree: Tree, name: str, document: frontmatter.Document | None = None) -> Tree:
    document = document or read_document(tree, name)
    if document.lines == document.originals:
        return tree
    return {**tree, SKILL_FILE: File.of(document.text.encode(), tree[SKILL_FILE].executable)}


@dataclass(frozen=True)
class Loom:
    """Weaves skills, and notes their warnings in `problems`. `flat` is whether a target wants each as one file."""

    git: Git
    flat: bool
    problems: list[Problem]

    def shared(
        self, source: Source, name: str, snapshot: Snapshot, folder: str, overlay: Overlay | None, at: Place
    ) -> Skill:
        key, found = f"{source.id}/{name}", []
        with about(f"skill `{key}`", overlay.override.pick.at if overlay else at):
            tree = overlaid(self.git, snapshot, folder, overlay)
            if not overlay or overlay.override.mode != "replace":
                listing = snapshot.listing(folder)
                found += [warning("submodule", f"has a submodule, left out: `{path}`") for path in listing.submodules]
                if (
                    overlay
                    and overlay.override.mode == "extend"
                    and (hidden := hidden_by(listing.files, overlay.files))
                ):
                    found.append(warning("overlay-hides", f"has an overlay that hides upstream's {some(hidden)}"))
            recipe = recipe_for(source, name, snapshot.pin.commit, overlay)
            origin = snapshot.origins(folder)[0] or "."
            skill = self._finish(key, origin, recipe, tree, source.allow_hidden_text, found)
        self.problems.extend(placed(problem, f"skill `{key}`", at) for problem in found)
        siblings = {other for other in skill.siblings if join(parent(folder), other, SKILL_FILE) in snapshot.entries}
        return replace(skill, siblings=frozenset(siblings))

    def local(self, name: str, workspace: Workspace, survey: Survey) -> Skill:
        folder = f"{LOCAL_SKILLS}/{name}"
        subject, at = f"local skill `{name}`", Place(f"{folder}/{SKILL_FILE}")
        found: list[Problem] = []
        with about(subject, at):
            tree = workspace.tree(folder, survey, self.problems)
            skill = self._finish(name, folder, Recipe("local"), tree, False, found)
        self.problems.extend(placed(problem, subject, at) for problem in found)
        return skill

    def _finish(
        self, key: str, origin: str, recipe: Recipe, tree: Tree, allow_hidden_text: bool, found: list[Problem]
    ) -> Skill:
        name = basename(key)
        validate.check_paths(tree)
        document = read_document(tree, name)
        if not document.description:
            hint = "clients choose a skill by it; add `description:` to its frontmatter, if need be with an override"
            raise failure("skill-description", "has no description", hint=hint)
        if (length := len(document.description)) > validate.MAX_DESCRIPTION:
            message = f"has a description of {length:,} characters, and Copilot drops a skill with over 1,024"
            found.append(warning("description-long", message, hint="shorten it, if need be with a `patch` override"))
        tree = repaired(tree, name, document)
        problems, siblings = validate.inspect(tree, allow_hidden_text)
        raise_errors(problems)
        # YAML escapes can spell what the bytes do not show.
        raise_errors([] if allow_hidden_text else validate.hidden_text(document.description, "description"))
        found += problems
        flat = flatten(name, tree) if self.flat else None
        return Skill(key, origin, recipe, document.cost(name), tree, flat, document.description, siblings)
