"""A hook's command as one line for a POSIX shell, in which each of the plugin's paths stays one word."""

import re
import shlex

from plugin_loom.base.regex import regex
from plugin_loom.kinds.hook_contracts import CONTRACT, PROJECT_DIR
from plugin_loom.kinds.hooks import Hook

_PATH_VARIABLE = regex(r"\$\{((?:CLAUDE_|COPILOT_|CURSOR_)?PLUGIN_(?:ROOT|DATA|OPTION_\w+)|CLAUDE_PROJECT_DIR)\}")
_GEMINIS_VARIABLES = {
    "${extensionPath}": "${PLUGIN_ROOT}",
    "${workspacePath}": "${CLAUDE_PROJECT_DIR}",
    "${pathSeparator}": "/",
    "${/}": "/",
}
_TOKEN = regex(rf"{_PATH_VARIABLE.pattern}|\$\(|.", re.DOTALL)
_SPELLINGS = {'"': '${}""', "'": "'\"${}\"'"}
"""A variable inside each kind of quotes. It has no braces, as Claude Code would then fill it in in the package."""
_CLOSERS = {"$(": ")", "(": ")", "`": "`", '"': '"', "'": "'"}


def shell_command(hook: Hook) -> str:
    """Return the line that runs a hook as the client that it was written for would."""
    handler = hook.handler
    if "args" in handler:
        command = " ".join(map(_one_word, (handler["command"], *handler["args"])))
    elif handler.get("shell") == "powershell":
        command = f"pwsh -NoProfile -NonInteractive -Command {_one_word(handler['command'])}"
    elif handler.get(CONTRACT) == "gemini":
        command = _with_whole_paths(_in_claudes_variables(handler["command"]))
    else:
        command = _with_whole_paths(handler["command"])
    return "\n".join([*_in_project_dir(hook), *_preparations(hook), command])


def _in_project_dir(hook: Hook) -> list[str]:
    """Make a client that was started in another folder look to the command as if it was started in `projectDir`."""
    if PROJECT_DIR not in hook.handler:
        return []
    folder = str(hook.handler[PROJECT_DIR])
    below = "" if folder == "." else shlex.quote(f"/{folder}")
    variables = "CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR" if hook.contract == "gemini" else "CLAUDE_PROJECT_DIR"
    return [
        f'project_dir="${{PLUGIN_DATA%/.plugin-loom/data/*}}"{below}',
        '[ "$CLAUDE_PROJECT_DIR" -ef "$project_dir" ] || cd -- "$project_dir" || exit',
        *(f'export {variable}="$project_dir"' for variable in variables.split()),
    ]


def _preparations(hook: Hook) -> list[str]:
    """Return the lines that set up the folder and the variables which Copilot or Cursor give to a plugin's hook."""
    handler = hook.handler
    contract = handler.get(CONTRACT)
    if contract not in ("copilot", "cursor"):
        return []
    lines = [f'export {contract.upper()}_PLUGIN_{part}="$PLUGIN_{part}"' for part in ("ROOT", "DATA")]
    lines += [f"export {_one_word(f'{name}={value}')}" for name, value in handler.get("env", {}).items()]
    if PROJECT_DIR in handler:
        return [*lines, f'cd -- "$project_dir" && cd -- {_one_word(handler.get("cwd") or ".")} || exit']
    return [*lines, f"cd -- {_one_word(handler.get('cwd') or '${PLUGIN_ROOT}')} || exit"]


def _in_claudes_variables(command: str) -> str:
    for own, claudes in _GEMINIS_VARIABLES.items():
        command = command.replace(own, claudes)
    return command


def _one_word(text: str) -> str:
    """Quote a text as one word for the shell, in which the path variables are still filled in."""
    return _PATH_VARIABLE.sub(r"""'"$\1"'""", shlex.quote(text))


def _with_whole_paths(command: str) -> str:
    """Quote each path variable as its place needs. A client fills these in even between single quotes.

    Quotes nest inside a substitution, as in `"$(cat "${CLAUDE_PLUGIN_ROOT}/x")"`, so the open ones are kept on a stack.
    """
    line = ""
    awaited: list[str] = []
    is_escaped = False
    for token in _TOKEN.finditer(command):
        inside = awaited[-1] if awaited else ""
        text = token[0]
        if is_escaped:
            is_escaped = False
        elif token[1]:
            text = _SPELLINGS.get(inside, '"${}"').format(token[1])
        elif text == inside:
            awaited.pop()
        elif inside not in ("'", "\n"):
            is_escaped = text == "\\"
            awaited += _opened_by(text, inside, line)
        line += text
    return line


def _opened_by(text: str, inside: str, before: str) -> list[str]:
    """Return the character that will close what `text` opens, if it opens anything. A comment ends with its line."""
    if inside == '"':
        return [_CLOSERS[text]] if text in ("$(", "`") else []
    if text == "#" and before[-1:] in ("", " ", "\t", "\n", ";"):
        return ["\n"]
    return [_CLOSERS[text]] if text in _CLOSERS else []
