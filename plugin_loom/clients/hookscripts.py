"""A hook as a client's file has it, and the script that runs it: once, and only in its scopes.

The plugin's command stands in the script, as Claude Code refuses `${CLAUDE_PLUGIN_ROOT}` in settings and Gemini fills
in variables there. The script's name has a hash of the command, so a client that asks for trust asks again on a change.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from plugin_loom.base.trees import Tree
from plugin_loom.clients.entries import ClientEntry, Translate, value_digest
from plugin_loom.clients.launch import LAUNCH, NOT_SYNCED, plugin_path, script_file, through_git
from plugin_loom.components.component import Component
from plugin_loom.components.records import filled
from plugin_loom.content import names
from plugin_loom.kinds.hooks import Hook, hooks_in

_NOT_SYNCED = rf'echo "{{\"systemMessage\":\"{NOT_SYNCED}\"}}"; exit 0'

_HOOK = r"""# Written by plugin-loom. Runs $command if the client was started in one of the folders "$@".
. .plugin-loom/plugins/.launch/common.sh
input=$(cat)

# Copilot runs every hook at git's root, and gives the start folder only in its input.
if [ -n "$COPILOT_CLI" ]; then
    given=$(printf '%s\n' "$input" | grep -o '"cwd": *"[^"]*"' | sed -n '1{s/^"cwd": *"//;s/"$//;s,\\\\,/,g;p;}')
    [ -d "$given" ] && start=$given
    CLAUDE_PROJECT_DIR=$start
fi
export CLAUDE_PROJECT_DIR="${CLAUDE_PROJECT_DIR:-$start}"

top=$(pwd -P)
began=$(cd "$CLAUDE_PROJECT_DIR" && pwd -P)
in_scope=
for scope do
    case $scope in .) in_scope=yes ;; esac
    case $began/ in "$top/$scope"/*) in_scope=yes ;; esac
done
[ -n "$in_scope" ] || exit 0

cd "$start" || exit 0
shell=$(command -v bash || echo sh)
if [ -z "$renames" ]; then
    printf '%s\n' "$input" | "$shell" -c "$command"
    exit
fi

# This client has its own names in its input, or takes a refusal only in the older form, with a reason.
output=$(printf '%s\n' "$input" | sed "$renames" | "$shell" -c "$command")
status=$?
if printf '%s\n' "$output" | grep -q '"permissionDecision": *"deny"'; then
    reason=$(printf '%s\n' "$output" | grep -oE '"(permissionDecisionReason|systemMessage)": *"([^"\\]|\\.)+"' | sort)
    reason=$(printf '%s\n' "${reason:-:\"Refused by a hook.\"}" | sed -n '1s/^[^:]*://p')
    output="{\"decision\":\"block\",\"reason\":$reason}"
fi
printf '%s\n' "$output"
exit $status
"""


def hook_entries(events: Collection[str], *arguments: str, other_keys: Collection[str] = ()) -> Translate:
    """Make the translation for a client that takes Claude's events as they are.

    With no `events`, it takes all of them.
    """

    def translate(hooks: Component, gaps: list[str]) -> Iterator[ClientEntry]:
        for hook in runnable_hooks(hooks, events, gaps):
            handler = {"type": "command", "command": hook_command(hooks, hook, *arguments)}
            handler |= {key: hook.handler[key] for key in ("timeout", *other_keys) if key in hook.handler}
            yield ClientEntry.item(("hooks", hook.event), {**filled(matcher=hook.matcher), "hooks": [handler]})

    return translate


def runnable_hooks(hooks: Component, events: Collection[str], gaps: list[str]) -> Iterator[Hook]:
    for hook in hooks_in(hooks.config):
        if events and hook.event not in events:
            gaps.append(f"the `{hook.event}` hook is left out, as the client has no such event")
        elif hook.handler["type"] != "command":
            kind = hook.handler["type"]
            gaps.append(
                f"the `{hook.event}` hook of type `{kind}` is left out, as only a command can be held to a scope"
            )
        else:
            yield hook


def hook_command(hooks: Component, hook: Hook, *arguments: str) -> str:
    """The one argument that a script takes names a `sed` script, which puts the client's input in Claude's words."""
    return shlex.join([*through_git(script_name(hooks, hook), _NOT_SYNCED), *arguments])


def hook_scripts(hooks: Component, scopes: Sequence[str]) -> Tree:
    scripts = Tree({"hook.sh": script_file(_HOOK)})
    for hook in runnable_hooks(hooks, (), []):
        lines = [
            "# Written by plugin-loom.",
            f"plugin={shlex.quote(plugin_path(hooks))}",
            f"command={shlex.quote(shell_command(hook))}",
            f'renames=${{1:+$(cat "{LAUNCH}/$1")}}',
            f"set -- {shlex.join(scopes)}",
            f". {LAUNCH}/hook.sh",
        ]
        scripts[f"{script_name(hooks, hook)}.sh"] = script_file("\n".join(lines) + "\n")
    return scripts


def shell_command(hook: Hook) -> str:
    """Claude Code fills in the plugin's variables even between single quotes, and starts one with `args` directly."""
    handler = hook.handler
    if "args" in handler:
        words = [shlex.quote(word) for word in (handler["command"], *handler["args"])]
        return _PATH_VARIABLE.sub(r"""'"$\1"'""", " ".join(words))
    return _QUOTED_OR_VARIABLE.sub(_for_the_shell, handler["command"])


_PATH_VARIABLE = re.compile(r"\$\{((?:CLAUDE_)?PLUGIN_(?:ROOT|DATA)|CLAUDE_PROJECT_DIR)\}")
_QUOTED_OR_VARIABLE = re.compile(rf"""\\.|"(?:[^"\\]|\\.)*"|'[^']*'|{_PATH_VARIABLE.pattern}""", re.DOTALL)


def _for_the_shell(found: re.Match[str]) -> str:
    """Quote a variable so that it stays one word, even in a project whose path has a space in it."""
    if found[1]:
        return f'"${found[1]}"'
    if found[0].startswith("'"):
        return _PATH_VARIABLE.sub(r"""'"$\1"'""", found[0])
    return _PATH_VARIABLE.sub(r'''$\1""''', found[0])


def script_name(hooks: Component, hook: Hook) -> str:
    label = re.sub("[^a-z0-9-]", "", names.slug(f"{hooks.name}-{hook.event}"))
    return f"{label}-{value_digest([str(hooks.key), hook])[:8]}"
