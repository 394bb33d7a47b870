"""The values that the parts of the adapter hand to each other."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
SUBAGENT_EVENTS = ("SubagentStart", "SubagentStop")


class InputError(Exception):
    """The client's input is not what its contract says. The argument says how."""


class Hook:
    """One hook, as `sync` describes it in a JSON file beside the adapter."""

    def __init__(self, label: str, fields: Json) -> None:
        self.label = label
        """Its name and digest, as its entry has them."""
        self.event: str = fields["event"]
        self.scopes: list[str] = fields["scopes"]
        self.command: str = fields.get("command", "")
        self.matcher: str = fields.get("matcher", "")
        self.condition: str = fields.get("if", "")
        self.timeout: float | None = fields.get("timeout")
        self.is_async: bool = fields.get("async", False)
        self.rewake_message: str | None = fields.get("rewakeMessage")
        """It is set, though perhaps empty, if the hook's exit status 2 is feedback for the model."""
        self.contract: str = fields.get("contract", "claude")
        """The client that the hook was written for."""
        self.names_in_plugin: dict[str, str] = fields.get("namesInPlugin", {})
        """What Claude Code would call a server or a subagent in its plugin, by the name that it is installed under."""
        self.restriction: Json | None = fields.get("restriction")
        """It is set if the adapter enforces a list of tools, and runs no command."""


class Verdict:
    """What a hook's answer means, apart from any client's words for it."""

    def __init__(self, decision: str = "", reason: str = "") -> None:
        self.decision = decision
        """One of `allow`, `ask` and `deny`, or empty. After a tool call or a turn, `deny` is feedback."""
        self.reason = reason
        self.context = ""
        """This text goes to the model."""
        self.message = ""
        """This text is shown to the user."""
        self.updated_input: Json | None = None
        self.stop_reason: str | None = None
        """It is set if the hook ends the agent's turn."""

    @property
    def stops_the_call(self) -> bool:
        return self.decision in ("ask", "deny")


def joined(*texts: str) -> str:
    """Return the texts that are not empty as paragraphs, each of them once."""
    return "\n\n".join(dict.fromkeys(text for text in texts if text))


def object_at(document: Json, key: str) -> Json:
    """Return the object under a key, or an empty object if the key holds anything else."""
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def text_at(document: Json, key: str) -> str:
    """Return the text under a key, or an empty text if the key holds anything else."""
    value = document.get(key)
    return value if isinstance(value, str) else ""
