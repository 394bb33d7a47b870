"""What becomes of each key of a component in one client: it is delivered, without effect, or a limit.

A translation takes the keys that it knows. Any other key is a limit, which is reported. If that key is a restriction,
the client does not get the component at all. So a translation that forgets a key can neither hide it nor widen it.
"""

from collections.abc import Callable, Collection, Mapping
from enum import Enum
from typing import Any, NamedTuple

from plugin_loom.base.errors import some
from plugin_loom.components.component import Component, Kind
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import ENABLED, EXCLUDED, INCLUDED, LABELS, SCOPES, WIDENING
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED
from plugin_loom.kinds.user_only import USER_ONLY

_ABOUT_THE_FILE = ("argument-hint", "author", "category", "license", "metadata", "tags", "title", "version")
WITHOUT_EFFECT: Mapping[Kind, tuple[str, ...]] = {
    SERVER: LABELS,
    SUBAGENT: (*_ABOUT_THE_FILE, "color", "display_name", "mode"),
    RULE: (*_ABOUT_THE_FILE, "name"),
    COMMAND: (*_ABOUT_THE_FILE, "compatibility", "hide-from-slash-command-tool"),
}
"""The keys that change nothing in what a component does."""
RESTRICTIONS: Mapping[Kind, Mapping[str, str]] = {
    SERVER: {
        INCLUDED: "limit it to a list of tools",
        EXCLUDED: "keep these tools from the model",
        ENABLED: "switch it off",
        SCOPES: "narrow the scopes of its login",
    },
    SUBAGENT: {ALLOWED: "limit its tools", BANNED: "limit its tools", USER_ONLY: "keep it from the model"},
    SKILL: {USER_ONLY: "keep it from the model"},
    COMMAND: {USER_ONLY: "keep it from the model"},
}
"""The keys that restrict a component, each with what it asks of a client.

A client that cannot deliver such a key does not get the component.
"""


class State(Enum):
    DELIVERED = "delivered"
    WITHOUT_EFFECT = "without effect"
    LIMIT = "limit"


class Spelling(NamedTuple):
    """The key that a client uses for one of our keys. In a key such as `oauth.scope`, the dot leads into a mapping."""

    key: str
    convert: Callable[[Any], Any] = lambda value: value
    """A function that returns the value as the client wants it, or None if the client cannot take that value."""


KeyTable = Mapping[str, Spelling]


def as_they_are(*keys: str) -> dict[str, Spelling]:
    """Make the table for keys that a client spells as we do."""
    return {key: Spelling(key) for key in keys}


class Account:
    """Records which keys of one component one client's translation delivers, and which it cannot."""

    def __init__(self, component: Component, targets: Collection[str] = (), *, has_hooks: bool = False) -> None:
        self.component = component
        self.targets = targets
        """All of the project's targets, as two clients may read one file."""
        self.has_hooks = has_hooks
        """Whether the hook adapter can keep a restriction in this client."""
        self.keys = component.kind.keys(component)
        self._states: dict[str, State] = {}
        self._limits: list[str] = []
        self._refusal: str | None = None

    def take(self, key: str) -> Any:
        """Return a key's value, or None if it is not set. The caller delivers it."""
        self.deliver(key)
        return self.keys.get(key)

    def deliver(self, *keys: str) -> None:
        for key in keys:
            self._states.setdefault(key, State.DELIVERED)

    def translate(self, table: KeyTable) -> dict[str, Any]:
        """Deliver the keys of a table, and return them in the client's words."""
        translated: dict[str, Any] = {}
        for key, spelling in table.items():
            is_open = key in self.keys and self._states.get(key) is not State.LIMIT
            value = spelling.convert(self.keys[key]) if is_open else None
            if value is not None:
                self.deliver(key)
                outer, _, inner = spelling.key.rpartition(".")
                holder = translated.setdefault(outer, {}) if outer else translated
                holder[inner] = value
        return translated

    def limit(self, sentence: str, *keys: str) -> None:
        """Report that the client does less than these keys mean. It must never do more."""
        self._limits.append(sentence)
        self._states |= dict.fromkeys(keys, State.LIMIT)

    def withhold(self, reason: str) -> None:
        """Keep the component from this client. Only the first reason is reported."""
        self._refusal = self._refusal or reason

    @property
    def refusal(self) -> str | None:
        """Why the client does not get the component, or None if it does."""
        restrictions = RESTRICTIONS.get(self.component.kind, {})
        unkept = [key for key in restrictions if key in self.keys and key not in self._states]
        if self._refusal or not unkept:
            return self._refusal
        return f"the client cannot {restrictions[unkept[0]]} (`{unkept[0]}`)"

    def state_of(self, key: str) -> State:
        """Return what becomes of one key of the component, such as a subagent's `model`, in this client.

        A key is a limit if no translation took it, or if the client does not get the component at all.
        """
        if key in WITHOUT_EFFECT.get(self.component.kind, ()):
            return State.WITHOUT_EFFECT
        return State.LIMIT if self.refusal else self._states.get(key, State.LIMIT)

    def limits(self) -> list[str]:
        """Return a sentence for each thing that the client cannot do. Every key that is a limit is named in one."""
        word = self.component.kind.word
        if self.refusal:
            return [f"a {word} is left out, as {self.refusal}"]
        untaken = [key for key in self.keys if key not in self._states and self.state_of(key) is State.LIMIT]
        widening = [key for key in untaken if key in WIDENING]
        unknown = [key for key in untaken if key not in (*WIDENING, "model")]
        sentences = list(self._limits)
        if widening:
            sentences.append(f"a {word}'s {some(widening)} is left out, as it widens rights")
        if "model" in untaken:
            sentences.append(f"a {word} runs on the session's model, and not on the `model` that it names")
        if unknown:
            sentences.append(f"the client is not known to take a {word}'s {some(unknown, len(unknown))}")
        return sentences


Translation = Callable[[Account], object]
"""A function that takes those keys of a document which a client delivers."""


def taking(*keys: str) -> Translation:
    """Make the translation for a client that reads these keys in the file as it is."""
    return lambda account: account.deliver(*keys)


def taking_all(account: Account) -> None:
    """Account for a client of which nothing is known. It gets the file as its author wrote it."""
    account.deliver(*account.keys)
