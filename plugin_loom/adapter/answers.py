"""Puts a verdict in the words that each client obeys. A client that cannot ask gets a refusal instead."""

from __future__ import annotations

from .values import Json, Verdict, joined

_AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure")
_AT_THE_END = ("Stop", "SubagentStop")
_CAN_ASK = ("claude", "copilot", "vscode")
"""Gemini has `ask`, but with `--prompt` it then waits for ever, and a hook cannot tell how Gemini was started."""
_CAN_END_A_TURN = ("claude", "gemini", "vscode")


def answer(client: str, event: str, verdict: Verdict) -> Json:
    _fit_to(client, event, verdict)
    return _without_blanks(_WORDS[client](event, verdict))


def _fit_to(client: str, event: str, verdict: Verdict) -> None:
    """Replace each effect that the client lacks with the nearest one that is no weaker."""
    if verdict.decision == "ask" and client not in _CAN_ASK:
        verdict.decision = "deny"
        verdict.reason += "\nA person has to confirm this call, and this client cannot ask."
    if verdict.stop_reason and event in _AT_THE_END:
        verdict.decision = ""
    elif verdict.stop_reason and client not in _CAN_END_A_TURN and event != "SessionStart":
        verdict.decision = "deny"
        verdict.reason = joined(verdict.reason, verdict.stop_reason)
        verdict.stop_reason = None
    if event in _AFTER_A_CALL and verdict.decision == "deny":
        # As a refusal, feedback would replace the tool's output.
        verdict.context = joined(verdict.reason, verdict.context)
        verdict.decision = ""
    if not verdict.stops_the_call:
        verdict.reason = ""
    if verdict.decision == "deny":
        verdict.updated_input = None


def _without_blanks(document: Json) -> Json:
    kept = {key: value for key, value in document.items() if value not in (None, "")}
    specific = {key: value for key, value in kept.pop("hookSpecificOutput", {}).items() if value not in (None, "")}
    if specific.keys() - {"hookEventName"}:
        kept["hookSpecificOutput"] = specific
    return kept


def _block(verdict: Verdict) -> Json:
    return {"decision": "block", "reason": verdict.reason} if verdict.decision == "deny" else {}


def _for_the_person(verdict: Verdict) -> Json:
    ending = {"continue": False, "stopReason": verdict.stop_reason} if verdict.stop_reason else {}
    return {"systemMessage": verdict.message, **ending}


def _permission(verdict: Verdict) -> Json:
    if verdict.decision == "deny":
        return {"behavior": "deny", "message": verdict.reason}
    return {"behavior": "allow"} if verdict.decision == "allow" else {}


def _claude(event: str, verdict: Verdict) -> Json:
    specific: Json = {"hookEventName": event}
    document = {**_for_the_person(verdict), "hookSpecificOutput": specific}
    if event == "PermissionRequest":
        specific["decision"] = _permission(verdict) or None
        return document
    if event not in _AT_THE_END:
        specific["additionalContext"] = verdict.context
    if event != "PreToolUse":
        return {**document, **_block(verdict)}
    specific["permissionDecision"] = verdict.decision
    specific["permissionDecisionReason"] = verdict.reason
    specific["updatedInput"] = verdict.updated_input
    return document


def _codex(event: str, verdict: Verdict) -> Json:
    if event == "PreToolUse" and verdict.decision != "deny":
        # Codex takes `allow` only with a changed input, and a changed input only with `allow`.
        verdict.decision = "allow" if verdict.updated_input else ""
    return _claude(event, verdict)


def _copilot(event: str, verdict: Verdict) -> Json:
    if event == "PermissionRequest":
        return _permission(verdict)
    if event == "PreToolUse":
        return _claude(event, verdict)
    return {**_for_the_person(verdict), **_block(verdict), "additionalContext": verdict.context}


def _vscode(event: str, verdict: Verdict) -> Json:
    document = _claude(event, verdict)
    if event == "Stop":
        document["hookSpecificOutput"].update(_block(verdict))
    return document


def _gemini(_event: str, verdict: Verdict) -> Json:
    specific = {"additionalContext": verdict.context, "tool_input": verdict.updated_input}
    return {**_for_the_person(verdict), **_block(verdict), "hookSpecificOutput": specific}


def _cursor(event: str, verdict: Verdict) -> Json:
    is_refused = verdict.decision == "deny"
    if event in _AT_THE_END:
        return {"followup_message": verdict.reason}
    if event == "UserPromptSubmit":
        return {"continue": not is_refused, "user_message": verdict.reason, "additional_context": verdict.context}
    if event != "PreToolUse":
        return {"additional_context": verdict.context}
    if is_refused:
        return {"permission": "deny", "user_message": verdict.reason, "agent_message": verdict.reason}
    return {"permission": verdict.decision, "updated_input": verdict.updated_input}


def _opencode(_event: str, verdict: Verdict) -> Json:
    """Word a verdict for opencode, where our own plugin file reads it."""
    return {
        **_block(verdict),
        "systemMessage": verdict.message,
        "additionalContext": verdict.context,
        "updatedInput": verdict.updated_input,
    }


_WORDS = {
    "claude": _claude,
    "codex": _codex,
    "copilot": _copilot,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
    "vscode": _vscode,
}
