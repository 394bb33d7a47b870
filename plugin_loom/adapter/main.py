"""One call of one hook: read the client's input, run the hook if it matches, and answer in the client's words."""

from __future__ import annotations

import json
import os
import sys

from . import inputs, memory, running, selection, verdicts
from .answers import answer
from .values import Hook, InputError, Json, Verdict, joined, text_at

STATUS_BASE = 100
"""The exit status is this plus the status for the client. The launcher takes any other for a Python that is broken."""
_FAILED = 3
_READ_CLAUDES_FILES = ("copilot", "cursor", "vscode")
_TAKE_CONTEXT = ("SessionStart", "UserPromptSubmit", "PostToolUse")
_DROP_CONTEXT_BEFORE_A_CALL = ("gemini", "cursor")


def main(root: str, label: str, entry: str, shell: str, mode: str = "") -> int:
    """Handle one call of a hook, and return the exit status for the launcher.

    `entry` is the client whose file called the launcher. `mode` is `detached` in the process of an `async` hook.
    """
    try:
        launch = os.path.join(root, ".plugin-loom", "plugins", ".launch")
        hook = Hook(label, _read_json(os.path.join(launch, f"{label}.json")))
        call = _Call(root, hook, entry, shell)
        servers = _read_json(os.path.join(launch, "servers.json"))["servers"]
        return STATUS_BASE + call.handle(servers, is_detached=mode == "detached")
    except Exception:  # noqa: BLE001
        # Python's own exit status would let a guarded call through. The launcher says that the hook cannot run.
        sys.excepthook(*sys.exc_info())
        return STATUS_BASE + _FAILED


def _read_json(path: str) -> Json:
    with open(path, encoding="utf-8") as file:
        document: Json = json.load(file)
    return document


class _Call:
    def __init__(self, root: str, hook: Hook, entry: str, shell: str) -> None:
        self._root = root
        self._hook = hook
        self._entry = entry
        self._shell = shell
        self._data = sys.stdin.buffer.read()
        self._client = inputs.client_behind({}) if entry == "claude" else entry

    def handle(self, servers: list[str], *, is_detached: bool) -> int:
        """Run the hook or enforce the restriction if the call matches, print the answer, and return the exit status.

        A detached hook prints nothing, and keeps its feedback for a later call.
        """
        hook = self._hook
        try:
            payload = inputs.parse(self._data)
            if self._entry == "claude":
                self._client = inputs.client_behind(payload)
            reader = inputs.Reader(self._client, hook.event, payload, servers)
            if hook.contract == self._client != "claude":
                return self._as_written(self._data, reader) if self._may_be_in_scope(reader) else 0
            given = reader.inputs()
        except InputError as fault:
            return self._answer(self._unreadable(fault))
        in_scope = [one for one in given if selection.is_in_scope(hook, one, self._root, reader.start)]
        spelled = [selection.as_meant(hook, one, reader.start) for one in in_scope]
        meant = [one for one in spelled if one]
        if not meant or self._has_own_entry(reader):
            return self._answer(Verdict())
        if hook.restriction:
            return self._answer(self._enforce(hook.restriction, meant, reader))
        if self._client == "claude":
            return self._as_written(json.dumps(meant[0]).encode(), reader)
        if is_detached:
            self._keep_feedback(self._run(meant, reader), reader)
            return 0
        return self._answer(self._once(meant, reader, payload, is_whole=len(meant) == len(given)))

    def _unreadable(self, fault: InputError) -> Verdict:
        text = f"plugin-loom cannot give the hook {self._hook.label} this client's input, as {fault}."
        if self._hook.event == "PreToolUse":
            return Verdict("deny", text)
        verdict = Verdict()
        verdict.message = text
        return verdict

    def _may_be_in_scope(self, reader: inputs.Reader) -> bool:
        """Test the scope of a hook that was written for this client, whose events have inputs of many shapes."""
        try:
            given = reader.inputs()
        except InputError:
            given = [{"cwd": reader.start, "tool_name": "Bash", "tool_input": reader.payload, **reader.payload}]
        return any(selection.is_in_scope(self._hook, one, self._root, reader.start) for one in given)

    def _has_own_entry(self, reader: inputs.Reader) -> bool:
        """Return True if Cursor called the entry in Claude Code's file, and will call the one in its own file too."""
        path = os.path.join(reader.start, ".cursor", "hooks.json")
        if (self._client, self._entry) != ("cursor", "claude") or not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return self._hook.label.rpartition(".")[2].encode() in file.read()

    def _as_written(self, data: bytes, reader: inputs.Reader) -> int:
        """Run a hook in the client that it was written for, which reads the answer by itself."""
        result = running.run(self._hook, self._shell, data, reader.start, os.getcwd())
        sys.stdout.buffer.write(result.output)
        sys.stderr.buffer.write(result.errors)
        return result.status if result.status in (0, 2) else 1

    def _enforce(self, restriction: Json, calls: list[Json], reader: inputs.Reader) -> Verdict:
        # Most calls have no use for this module, and each import takes time.
        from .restrictions import judge

        return verdicts.combined([judge(restriction, call, reader.start) for call in calls])

    def _once(self, meant: list[Json], reader: inputs.Reader, payload: Json, *, is_whole: bool) -> Verdict:
        """Return the hook's verdict. If the client calls two entries for one event, the hook runs for only one."""
        has_twin = self._entry == "claude" and self._client in _READ_CLAUDES_FILES
        twins = memory.Twins(self._root, self._hook, payload if has_twin else {})
        earlier = twins.first_verdict()
        if earlier:
            return earlier
        verdict = Verdict("deny", f"The hook {self._hook.label} could not be started.")
        try:
            verdict = self._verdict(meant, reader)
            if verdict.decision == "allow" and not is_whole:
                # The hook has not seen the other files of this patch.
                verdict.decision = ""
        finally:
            twins.remember(verdict)
        return verdict

    def _verdict(self, meant: list[Json], reader: inputs.Reader) -> Verdict:
        event = self._hook.event
        if self._hook.is_async:
            running.run_detached([self._root, self._hook.label, self._entry, self._shell, "detached"], self._data)
            verdict = Verdict()
        else:
            verdict = self._run(meant, reader)
        if verdict.updated_input:
            self._change_input(verdict, meant, reader)
        if event == "PreToolUse" and verdict.context and self._client in _DROP_CONTEXT_BEFORE_A_CALL:
            memory.keep_for_later(self._root, reader.payload, verdict.context)
        if event in _TAKE_CONTEXT:
            verdict.context = joined(memory.take_kept(self._root, reader.payload), verdict.context)
        return verdict

    def _run(self, meant: list[Json], reader: inputs.Reader) -> Verdict:
        found = []
        for one in meant:
            result = running.run(self._hook, self._shell, json.dumps(one).encode(), reader.start, reader.start)
            found.append(verdicts.read_result(self._hook, result))
            if found[-1].decision == "deny" and self._hook.event == "PreToolUse":
                break
        return verdicts.combined(found)

    def _change_input(self, verdict: Verdict, meant: list[Json], reader: inputs.Reader) -> None:
        updated = verdict.updated_input or {}
        is_unchanged = len(meant) == 1 and updated == meant[0]["tool_input"]
        verdict.updated_input = None if is_unchanged else reader.own_input(updated)
        if verdict.updated_input is None and not is_unchanged and verdict.decision != "deny":
            tool = text_at(reader.payload, "tool_name")
            verdict.decision = "deny"
            verdict.reason = f"A hook changes this call, and {tool} cannot take that. Make it: {json.dumps(updated)}"

    def _keep_feedback(self, verdict: Verdict, reader: inputs.Reader) -> None:
        """Save a background hook's feedback for the next hook to pass on, as only Claude Code can wake its model."""
        feedback = verdict.context
        if verdict.decision == "deny" and self._hook.rewake_message is not None:
            feedback = joined(self._hook.rewake_message, verdict.reason, feedback)
        if feedback:
            memory.keep_for_later(self._root, reader.payload, feedback)

    def _answer(self, verdict: Verdict) -> int:
        sys.stdout.write(json.dumps(answer(self._client, self._hook.event, verdict)) + "\n")
        return 0
