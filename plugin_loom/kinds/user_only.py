"""Skills and commands that only the user may call, and that the model is not offered."""

from typing import Any

import yaml

from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Component

USER_ONLY = "disable-model-invocation"
CODEX_FILE = "agents/openai.yaml"
"""Codex takes from this file what other clients take from the frontmatter."""
_IMPLICIT = "allow_implicit_invocation"


def is_true(value: object) -> bool:
    """Return whether a value of a frontmatter says yes, in any of YAML's words."""
    return str(value).lower() in ("true", "yes", "on", "1")


def is_user_only(component: Component) -> bool:
    return bool(component.config.get(USER_ONLY, component.kind.is_user_only))


def is_hidden_from_codex(files: Tree) -> bool:
    if CODEX_FILE not in files or _IMPLICIT.encode() not in files[CODEX_FILE].read():
        return False
    return _codex_settings(files)["policy"].get(_IMPLICIT) is False


def hidden_from_codex(files: Tree) -> Tree:
    """Return a skill's files with Codex's own word for `USER_ONLY`. Its other settings for Codex stay."""
    if is_hidden_from_codex(files):
        return files
    settings = _codex_settings(files)
    settings["policy"][_IMPLICIT] = False
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    return Tree({**files, CODEX_FILE: File.of(text.encode())})


def _codex_settings(files: Tree) -> dict[str, Any]:
    """Read Codex's file. Codex takes no setting from one that is not a YAML mapping, so that counts as empty."""
    try:
        settings = yaml.safe_load(files[CODEX_FILE].read()) if CODEX_FILE in files else None
    except (yaml.YAMLError, ValueError, RecursionError):
        settings = None
    settings = settings if isinstance(settings, dict) else {}
    policy = settings.get("policy")
    return settings | {"policy": dict(policy) if isinstance(policy, dict) else {}}
