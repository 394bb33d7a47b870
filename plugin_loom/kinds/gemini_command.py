"""Reading a command of Gemini CLI, which is a TOML file, as the Markdown that other commands are."""

from plugin_loom.base import yamltree
from plugin_loom.base.errors import failure
from plugin_loom.base.regex import regex
from plugin_loom.base.text import decode_for

_SHELL = regex(r"!\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_FILE = regex(r"@\{([^{}\n]+)\}")
_CLAUDES_COMMAND = regex(r"!(?=`)|(?<=```)!")
"""This is plain text to Gemini, and Claude Code would run it."""


def as_markdown(data: bytes, subject: str) -> str:
    # Few projects have such a command, and the parser is slow to import.
    import tomllib

    try:
        document = tomllib.loads(decode_for(subject, data))
    except (tomllib.TOMLDecodeError, RecursionError) as bad:
        raise failure("skill-frontmatter", f"{subject} is not valid TOML: {bad}") from None
    prompt = document.get("prompt")
    if not isinstance(prompt, str) or not prompt.strip():
        raise failure("skill-frontmatter", f"{subject} has no `prompt`")
    description = document.get("description")
    fields = f"description: {yamltree.quoted(description)}\n" if isinstance(description, str) else ""
    return f"---\n{fields}---\n\n{_in_common_words(prompt).strip()}\n"


def _in_common_words(prompt: str) -> str:
    """Gemini asks before it runs `!{...}`. As a request to the model, the command meets each client's own question."""
    text = _CLAUDES_COMMAND.sub("! ", prompt).replace("```! ", "``` !")
    text = _SHELL.sub(lambda found: f"(run `{found[1].strip()}` and use its output here)", text)
    text = _FILE.sub(r"(read `\1` and use its content here)", text)
    text = text.replace("${extensionPath}", "${CLAUDE_PLUGIN_ROOT}").replace("${/}", "/")
    return text.replace("{{args}}", "$ARGUMENTS")
