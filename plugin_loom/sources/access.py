"""What git is told so that it reaches a remote as the user's own git would, and never waits on a hidden prompt."""

import os
import re
import shlex
import sys
from pathlib import Path

from plugin_loom.base.git import GitConfig, GitConfigEntry
from plugin_loom.base.regex import regex

HIDDEN_CONSOLE = sys.platform == "win32"
"""Whether ssh can still prompt once it is detached from our terminal."""

# Not `http.extraHeader`. actions/checkout leaves a token there that reaches only the project's own repository, and
# it would be sent in place of the credential that reaches a source.
_FROM_PROJECT = regex(
    r"url\..+\.insteadof|credential\..+|core\.(sshcommand|gitproxy|askpass)|ssh\.variant"
    r"|http\.(.+\.)?(proxy\w*|ssl\w+|schannel\w+|lowspeed\w+|emptyauth|delegation)"
)
_ADDS_UP = (".insteadof", ".helper", ".gitproxy")
_DEFAULTS = {"http.lowspeedlimit": "100", "http.lowspeedtime": "30"}
# An empty GIT_ASKPASS also keeps git from trying `core.askPass` and SSH_ASKPASS.
_NO_ASKPASS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_BATCH_OPTIONS = {"ssh": "-o BatchMode=yes", "plink": "-batch"}
_PROGRAM = regex(r"""\s*("[^"]*"|'[^']*'|\S*)""")


def environment(settings: GitConfig, *, terminal: bool, forbids_prompts: bool) -> dict[str, str]:
    """Return the variables for a git that contacts a remote.

    Settings go by the environment, as they may hold a token, and anyone can read a command line.
    """
    defaults = [GitConfigEntry("command", key, value) for key, value in _DEFAULTS.items() if settings.get(key) is None]
    parameters = [_parameter(setting) for setting in (*defaults, *_from_project(settings))]
    parameters.append(os.environ.get("GIT_CONFIG_PARAMETERS", ""))
    env = {"GIT_CONFIG_PARAMETERS": " ".join(parameters).strip(), "GIT_NO_LAZY_FETCH": "1"}
    if forbids_prompts:
        env |= _NO_ASKPASS
    askpass_answers = os.environ.get("SSH_ASKPASS_REQUIRE") == "force" and not forbids_prompts
    if HIDDEN_CONSOLE and not terminal and not askpass_answers:
        env |= _ssh_in_batch_mode(settings)
    return env


def working_folder(settings: GitConfig) -> Path | None:
    """Return the folder to run git in, if that matters.

    A path in the project's settings, such as a key's, leads from the top of its checkout.
    """
    return settings.checkout if _from_project(settings) else None


def _from_project(settings: GitConfig) -> list[GitConfigEntry]:
    """Return the settings of the project's own repository that help to reach a remote.

    Git reads the user's and the system's by itself. As in git, a value from the environment wins.
    """
    commanded = {entry.key for entry in settings.entries if entry.scope == "command"}
    overruled = {key for key in commanded if not key.endswith(_ADDS_UP)}
    own = [entry for entry in settings.entries if entry.scope in ("local", "worktree")]
    return [entry for entry in own if _FROM_PROJECT.fullmatch(entry.key) and entry.key not in overruled]


def _parameter(setting: GitConfigEntry) -> str:
    """Spell a setting for GIT_CONFIG_PARAMETERS. Git 2.30 knows only `'key=value'`, where the key cannot have `=`."""
    if "=" in setting.key:
        return f"{_quoted(setting.key)}={_quoted(setting.value)}"
    return _quoted(f"{setting.key}={setting.value}")


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def _ssh_in_batch_mode(settings: GitConfig) -> dict[str, str]:
    """Return the user's ssh, told to fail where it would ask.

    A program whose options we do not know is left as it is.
    """
    command = os.environ.get("GIT_SSH_COMMAND") or settings.get("core.sshcommand")
    command = command or shlex.quote(os.environ.get("GIT_SSH") or "ssh")
    program = _PROGRAM.findall(command)[0].strip("\"'")
    name = re.split(r"[/\\]", program)[-1].lower().removesuffix(".exe")
    if name not in _BATCH_OPTIONS:
        return {}
    return {"GIT_SSH_COMMAND": f"{command} {_BATCH_OPTIONS[name]}"}
