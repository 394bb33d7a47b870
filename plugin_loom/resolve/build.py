"""Building one component: upstream's files, then the overlay, then what its kind does, then the clients' forms."""

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import partial

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, Problem, located, note, raise_errors, some, warning
from plugin_loom.base.trees import File, Tree, sha256
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Draft, Form, Key, Naming, Readers
from plugin_loom.content import validate
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.variables import texts_in
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.packages import package_notes
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.model import Inputs
from plugin_loom.project.authored import AuthoredFolder
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.attributes import stored_verbatim
from plugin_loom.resolve.overlay import Overlay, overlaid
from plugin_loom.sources.pinned import PinnedSource


def inputs_of(pinned: PinnedSource, key: Key, overlay: Overlay | None) -> Inputs:
    """Return what a component is built from, as the lock records it. The keys under `servers` count as an overlay."""
    inputs = Inputs("shared", pinned.pin.commit or None, pinned.aliases.get(key))
    if overlay:
        return replace(inputs, mode=overlay.override.mode, overlay=overlay.files.hashes().digest())
    settings = pinned.server_keys_of(key)
    return replace(inputs, overlay=sha256(schema.dump_json(settings))) if settings else inputs


@frozen
class Builder:
    forms: Sequence[Form] = ()
    warnings: list[Problem] = field(default_factory=list)
    naming: Naming = field(default_factory=lambda: Naming(kinds=KINDS))
    is_committed: bool = False
    """Whether the project commits its output."""
    readers: Readers = field(default_factory=Readers)

    def from_source(self, pinned: PinnedSource, key: Key, overlay: Overlay | None, at: Place) -> Component:
        with located(overlay.override.at if overlay else at):
            draft = self.draft(pinned, key, overlaid(pinned, key, overlay))
            draft = replace(draft, inputs=inputs_of(pinned, key, overlay))
            if overlay and overlay.override.mode == "extend":
                draft.warnings.extend(_hidden_files(pinned, key, overlay))
            return self._finish(draft, at)

    def local(self, workspace: Workspace, project: Project, key: Key) -> Component:
        folder = project.local_skills[key]
        at = Place(f"{folder}/{SKILL_FILE}")
        with located(at):
            files = AuthoredFolder(workspace, project.files, folder, SKILL_FILE).read(self.warnings)
            return self._finish(Draft(key, Inputs("local"), files, folder), at)

    def _finish(self, draft: Draft, at: Place) -> Component:
        component = draft.key.kind.build(draft)
        if not component.kind.is_document:
            draft.warnings.extend(_inspected(component, allow_hidden_text=draft.allows_hidden_text))
        draft.warnings.extend(package_notes(component, draft))
        draft.warnings.extend(_other_origins(component, draft))
        if self.is_committed:
            component = replace(component, files=stored_verbatim(component.files))
        self.warnings.extend(problem.located(at).about(draft.key) for problem in draft.warnings)
        return with_forms(component, self.forms)

    def draft(self, pinned: PinnedSource, key: Key, files: Tree) -> Draft:
        inputs = inputs_of(pinned, key, None)
        replaced_keys = pinned.server_keys_of(key)
        draft = Draft(key, inputs, files, pinned.find(key), pinned.snapshot)
        return replace(draft, replaced_keys=replaced_keys, naming=self.naming, readers=self.readers)


def _inspected(component: Component, *, allow_hidden_text: bool) -> list[Problem]:
    """Hold what a server or a hook installs to the checks that a document passes as it is built."""
    subject = component.key.subject
    problems = validate.inspect(component.files, subject, allow_hidden_text=allow_hidden_text)
    if not allow_hidden_text:
        problems += validate.hidden_text(" ".join(texts_in(component.config)), "its entry", subject)
    raise_errors(problems)
    return problems


def _other_origins(component: Component, draft: Draft) -> Iterator[Problem]:
    fetched_from = draft.snapshot.fetched_from if draft.snapshot else {}
    for url in sorted({fetched_from[file.digest] for file in component.files.values() if file.digest in fetched_from}):
        message = f"files of a submodule or of Git LFS come from {url}"
        yield note("fetched-elsewhere", message, details=[component.key.subject])


def _hidden_files(pinned: PinnedSource, key: Key, overlay: Overlay) -> Iterator[Problem]:
    hidden = (overlay.files.keys() & pinned.upstream(key).keys()) - {key.kind.main_file}
    if hidden:
        yield warning("overlay-hides", f"{key.subject} has an overlay that hides upstream's {some(sorted(hidden))}")


def with_forms(component: Component, forms: Sequence[Form]) -> Component:
    """Give a component the forms that it needs. Each is rendered when it is first read."""
    needed = [form for form in forms if form.is_for(component)]
    return replace(component, forms=Tree({form.name: File.lazy(partial(form.render, component)) for form in needed}))


def with_servers(component: Component, servers: Sequence[Component], forms: Sequence[Form]) -> Component:
    """Tell a subagent that has limits about the project's servers, as its forms must repeat the servers' own limits."""
    if component.kind is not SUBAGENT or not component.config:
        return component
    return with_forms(replace(component, servers=servers), forms)
