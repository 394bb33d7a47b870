"""Reads what a hook printed, and its exit status, as Claude Code does."""

from __future__ import annotations

import json

from .running import Result
from .values import Hook, Json, Verdict, joined, object_at, text_at

_TAKE_PLAIN_TEXT = ("SessionStart", "UserPromptSubmit")
_CANNOT_BLOCK = ("SessionStart", "SessionEnd", "SubagentStart", "Notification", "PostCompact")
_DECISIONS = {"approve": "allow", "allow": "allow", "ask": "ask", "defer": "ask", "block": "deny", "deny": "deny"}
_STRENGTH = ("allow", "", "ask", "deny")
"""A call is allowed without a question only if the hook allows each of its files."""


def read_result(hook: Hook, result: Result) -> Verdict:
    output = result.output.decode(errors="replace").strip()
    errors = result.errors.decode(errors="replace").strip()
    document = _document(output)
    verdict = _read_document(hook.event, document or {})
    if result.status == 2 and hook.event not in _CANNOT_BLOCK:
        verdict.reason = (verdict.reason if verdict.decision == "deny" else "") or errors
        verdict.decision = "deny"
    elif result.status and document is None:
        verdict.message = f"The hook {hook.label} failed with status {result.status}: {errors}"
    elif document is None and hook.event in _TAKE_PLAIN_TEXT:
        verdict.context = output
    if verdict.stops_the_call and not verdict.reason:
        # Some clients ignore a refusal that has no reason.
        verdict.reason = verdict.message or f"The hook {hook.label} objected, and gave no reason."
    return verdict


def _document(output: str) -> Json | None:
    """Return None for plain text, which is whatever is not one JSON object."""
    try:
        document = json.loads(output)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _read_document(event: str, document: Json) -> Verdict:
    specific = object_at(document, "hookSpecificOutput")
    verdict = Verdict()
    if event not in _CANNOT_BLOCK:
        verdict = Verdict(_DECISIONS.get(text_at(document, "decision"), ""), text_at(document, "reason"))
    if event == "PreToolUse" and text_at(specific, "permissionDecision") in _DECISIONS:
        verdict.decision = _DECISIONS[specific["permissionDecision"]]
        verdict.reason = text_at(specific, "permissionDecisionReason") or verdict.reason
    if event == "PreToolUse":
        verdict.updated_input = object_at(specific, "updatedInput") or None
    if event == "PermissionRequest":
        decision = object_at(specific, "decision")
        verdict = Verdict(_DECISIONS.get(text_at(decision, "behavior"), ""), text_at(decision, "message"))
        if "updatedInput" in decision and verdict.decision == "allow":
            # The hook allows another call than the one that the client would make, so the person has to decide.
            verdict.decision = ""
    verdict.context = text_at(specific, "additionalContext")
    verdict.message = text_at(document, "systemMessage")
    if document.get("continue") is False:
        verdict.stop_reason = text_at(document, "stopReason") or "A hook ended the turn."
    return verdict


def combined(verdicts: list[Verdict]) -> Verdict:
    """Return one verdict for all the files of a call. One refusal refuses the call."""
    decision = max((verdict.decision for verdict in verdicts), key=_STRENGTH.index, default="")
    whole = Verdict(decision, joined(*(verdict.reason for verdict in verdicts if verdict.decision == decision)))
    whole.context = joined(*(verdict.context for verdict in verdicts))
    whole.message = joined(*(verdict.message for verdict in verdicts))
    for verdict in verdicts:
        whole.updated_input = whole.updated_input or verdict.updated_input
        whole.stop_reason = whole.stop_reason or verdict.stop_reason
    return whole
