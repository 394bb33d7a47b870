"""Changing personal.yaml, and syncing with the change."""

from collections.abc import Callable
from dataclasses import replace

from plugin_loom.base import yamltree
from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.base.trees import File
from plugin_loom.components.component import Key
from plugin_loom.editing.typed_keys import typed_key
from plugin_loom.output.file_steps import file_step
from plugin_loom.pipeline.applying import apply_plan, make_plan
from plugin_loom.pipeline.request import USAGE, Outcome
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.groups import Group
from plugin_loom.project.personal import DISABLED, HEADER, LINKS, read_personal


class PersonalEdit:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._text = session.workspace.text(PERSONAL) or HEADER
        self.personal = read_personal(self._text)
        if yamltree.parse(self._text).is_null:
            # Only comments are there, and `splice` needs a mapping to add to.
            self._text = f"{self._text.rstrip()}\n{LINKS}:\n"

    def link(self, source: str, folder: str) -> None:
        self._change(splice.put, (LINKS, source), folder)

    def unlink(self, source: str) -> None:
        self._change(splice.remove, (LINKS, source))

    def disable(self, key: Key) -> None:
        if key not in self.personal.disabled:
            self._change(splice.extend, (DISABLED,), [str(key)])

    def enable(self, key: Key) -> None:
        while key in self.personal.disabled:
            self._change(splice.remove, (DISABLED, self.personal.disabled.index(key)))

    def sync(self) -> Outcome:
        """Sync with the change. personal.yaml is written last, when git already ignores it."""
        session = self._session
        is_empty = not self.personal and "#" not in self._text.replace(HEADER, "")
        file = None if is_empty else File.of(self._text.encode())
        plan = make_plan(session, desired=resolve(session, self.personal))
        return apply_plan(
            session, replace(plan, steps=(*plan.steps, *file_step(session.workspace, PERSONAL, file, "authored")))
        )

    def _change(self, change: Callable[..., str], *arguments: object) -> None:
        self._text = change(self._text, *arguments)
        self.personal = read_personal(self._text)


def personal_key(typed: str, known: list[Key]) -> Key:
    """Return the component that `--personal` is for. A name alone will do where only one source has it."""
    wanted = typed_key(typed)
    if Group.is_written_as(wanted.entry):
        message = f"`--personal` takes one skill, command or subagent, not a plugin or a pattern such as `{typed}`"
        hint = f"name each by itself; {spelled('why', typed)} lists them"
        raise failure("not-selected", message, hint=hint)
    if not wanted.kind.may_be_personal:
        message = f"{wanted.subject} cannot be left out for one checkout, as it is in a file that the team shares"
        raise failure("personal-refused", message, hint="switch it off in your client")
    if wanted in known:
        return wanted
    meant = [key for key in known if key.entry == typed]
    if len(meant) > 1:
        raise failure(USAGE, f"more than one source has `{typed}`", hint=f"write `{meant[0]}` or `{meant[1]}`")
    if not meant:
        hint = suggest(typed, [str(key) for key in known if key.kind.may_be_personal], "selected skills")
        raise failure("not-selected", f"the project has no skill `{typed}`", hint=hint)
    return meant[0]
