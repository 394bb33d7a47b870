"""One vocabulary of models. A client is told a model only if it can run it, and otherwise uses the session's."""

import re

INHERIT = "inherit"
_CLAUDES_ALIASES = ("sonnet", "opus", "haiku", "fable", "opusplan", "best", "default")
_FAST = ("fast", "haiku", "flash", "flash-lite")
"""Each client's word for its small and quick model."""


def for_claude(model: str) -> str | None:
    """Return Claude Code's name for a model. It would send any other name to the API, which refuses it."""
    name = model.removeprefix("anthropic/")
    is_own = name.partition("[")[0] in (INHERIT, *_CLAUDES_ALIASES)
    if is_own or re.fullmatch(r"claude-[a-z0-9@\[\]-]+|[\w.]*anthropic\.claude\S+|arn:\S+", name):
        return name
    family = re.search("sonnet|opus|haiku", name.lower())
    if family:
        return family[0]
    return "haiku" if name in _FAST else None


def for_gemini(model: str) -> str | None:
    name = model.removeprefix("google/")
    if name.startswith("gemini-") or name in ("pro", "flash", "flash-lite"):
        return name
    return "flash" if name in _FAST else None


def for_codex(model: str) -> str | None:
    """Return an id of OpenAI's. A name with capitals, such as `GPT-4.1`, is one of Copilot's menu."""
    name = model.removeprefix("openai/")
    return name if re.fullmatch(r"(gpt-|o\d)[a-z0-9.-]*", name) else None


def for_copilot(model: str) -> str | None:
    """Return a model's full name. Copilot has the models of every maker, but no aliases."""
    name = model.rpartition("/")[2]
    return name if re.search(r"\d", name) and "[" not in name else None


def for_opencode(model: str) -> str | None:
    """Return a name that has its provider, as nothing else says which provider the user has."""
    return model if re.fullmatch(r"[\w-]+/\S+", model) else None


def for_cursor(model: str) -> str | None:
    return "fast" if model in _FAST else for_copilot(model)
