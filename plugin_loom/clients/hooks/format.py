"""What every client's way of taking hooks has in common, and the accounting of a hook's keys."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import ClassVar

from plugin_loom.adapter.values import TOOL_EVENTS
from plugin_loom.base.paths import is_within
from plugin_loom.base.values import frozen
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.launcher import SECONDS_TO_RESTORE
from plugin_loom.clients.hooks.launches import PlacedHook
from plugin_loom.clients.hooks.matchers import is_valid
from plugin_loom.components.component import Kind
from plugin_loom.kinds.hook_contracts import CONTRACT, PROJECT_DIR
from plugin_loom.kinds.hooks import Hook

KEPT_BY_THE_LAUNCHER = ("type", "command", "args", "shell", "timeout", CONTRACT, PROJECT_DIR)
KEPT_BY_THE_ADAPTER = ("if", "async", "asyncRewake", "rewakeMessage")
WITHOUT_EFFECT = ("comment", "description", "id", "name", "once", "rewakeSummary", "statusMessage")
"""The keys that only label a hook. `once` is among them, as Claude Code obeys it only in a skill's own hooks."""
RUN_CODE = ("bash", "powershell", "commandWindows", "windows", "linux", "osx", "exec", "cwd", "env")
"""An entry never has these keys: with them, a client would run something else than the launcher."""

VERSIONED_FILE = '{\n  "version": 1\n}\n'
"""What a new file of hooks starts with in Copilot and in Cursor."""

_CLAUDES_TIMEOUT = 600


@frozen
class HookContext:
    """What an entry depends on besides its hook."""

    targets: Collection[str]
    scopes: Sequence[str]
    """The paths of all of the project's scopes."""


@frozen
class PlacedEntry:
    scope: str
    file: ClientFile
    entry: ClientEntry


class HookFormat(ABC):
    """How one client takes hooks."""

    client: ClassVar[str]
    files: ClassVar[tuple[ClientFile, ...]] = ()
    events: ClassVar[Mapping[str, str]]
    """The client's name for each of Claude Code's events that it has."""
    restricts: ClassVar[Kind | None] = None
    """The kind whose list of tools the client's config cannot hold, so that the adapter has to keep it."""
    restriction_limits: ClassVar[tuple[str, ...]] = ()
    limits_by_event: ClassVar[Mapping[str, str]] = {}
    """For each event at which a hook gets or does less than in Claude Code, the sentence that says so."""

    @abstractmethod
    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        """Yield the entries of a hook for which `refusal` has found nothing."""

    def whole_files(self, placed: Sequence[PlacedHook]) -> dict[str, str]:
        """Return the files, by path, that are generated as a whole for all the hooks that the client takes."""
        return {}

    def why_left_out(self, hook: Hook) -> str | None:
        """Return why the client does not get a hook, or None if it does."""
        return self.refusal(hook) if is_valid(hook.matcher) else "its matcher is not a regular expression"

    def refusal(self, hook: Hook) -> str | None:
        """Return why this client cannot take a hook whose matcher is valid, or None if it can."""
        if not self.is_own(hook) and not hook.has_claudes_form:
            return f"it is written for {hook.contract}"
        if not hook.is_command:
            return f"the client has no hooks of type `{hook.handler['type']}`"
        if not self.is_own(hook) and hook.event not in self.events:
            return "the client has no such event"
        return None

    def limits(self, hook: Hook, context: HookContext) -> Iterator[str]:
        """Yield a sentence for each thing that the client does not do with a hook that it gets."""
        known = (*KEPT_BY_THE_LAUNCHER, *KEPT_BY_THE_ADAPTER, *WITHOUT_EFFECT, *self.own_keys(hook))
        if hook.contract in ("copilot", "cursor"):
            # The command that the launcher runs sets these up.
            known += ("cwd", "env")
        for key in sorted({*hook.handler, *hook.group} - {*known}):
            yield f"a hook's `{key}` is left out"
        if self.is_own(hook):
            return
        if hook.handler.get("asyncRewake"):
            yield "a hook with `asyncRewake` cannot wake the model, so its feedback comes with the next hook's"
        if hook.event in self.limits_by_event and not hook.is_async:
            yield self.limits_by_event[hook.event]

    def is_own(self, hook: Hook) -> bool:
        """Return True if the hook was written for this client, so that it needs no translation."""
        return hook.contract == self.client

    def own_keys(self, hook: Hook) -> dict[str, object]:
        """Return the keys that go into the entry as they are, as the hook was written for this client."""
        if not self.is_own(hook):
            return {}
        return {key: value for key, value in hook.handler.items() if key not in (*KEPT_BY_THE_LAUNCHER, *RUN_CODE)}

    def event(self, hook: Hook) -> str:
        return hook.event if self.is_own(hook) else self.events[hook.event]


def seconds(hook: Hook) -> int:
    """Return an entry's timeout. It is a whole number, as one fraction makes Codex ignore all of its hooks."""
    own = hook.timeout
    if hook.claudes_event == "SessionEnd":
        # Nobody should wait for a repair in order to leave.
        return math.ceil(own or 3)
    return math.ceil(own) + SECONDS_TO_RESTORE if own else _CLAUDES_TIMEOUT


def scopes_concerned(placed: PlacedHook, context: HookContext) -> list[str]:
    """Return the scopes whose file needs a hook, in a client that reads only the folder that it starts in."""
    is_for_tools = placed.hook.claudes_event in TOOL_EVENTS
    return [
        scope
        for scope in context.scopes
        if any(is_within(scope, own) or (is_for_tools and is_within(own, scope)) for own in placed.scopes)
    ]
