"""The subagents and commands of a source that has no manifest and sorts them by topic, as in `kitchen/baker.md`."""

from collections import defaultdict
from posixpath import basename, dirname

from plugin_loom.base.errors import Problem, expecting, note
from plugin_loom.base.paths import is_within_any
from plugin_loom.base.text import text_of
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.skills import NOT_SEARCHED

SUBAGENTS = "agents"
COMMANDS = "commands"
_MOST_FILES = 5000
_OTHER_FOLDERS = NOT_SEARCHED | {"doc", "docs", "rules", "instructions", "skills", "output-styles", SUBAGENTS, COMMANDS}
_CLIENT_FOLDERS = {
    SUBAGENTS: (".github/agents", ".github/chatmodes", ".cursor/agents", ".gemini/agents", ".opencode/agents"),
    COMMANDS: (".github/prompts", ".cursor/commands", ".gemini/commands", ".opencode/commands"),
}
_ENDINGS = {".agent.md": SUBAGENTS, ".chatmode.md": SUBAGENTS, ".prompt.md": COMMANDS, ".instructions.md": ""}
_ABOUT_THE_REPOSITORY = {"readme", "agents", "claude", "gemini", "changelog", "contributing", "license", "skill"}
_KEYS_OF_COMMANDS = {"argument-hint", "allowed-tools"}
_UNCLEAR = "unclear"


def is_about_the_repository(path: str) -> bool:
    """Return True for a file such as README.md or AGENTS.md. A subagent may be called `claude.md`."""
    stem = basename(path).partition(".")[0]
    return stem.lower() == "readme" or (stem.isupper() and stem.lower() in _ABOUT_THE_REPOSITORY)


def loose_files(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the paths under `SUBAGENTS` and `COMMANDS`. Only a file's content tells which of them it is."""
    found = {role: _in_client_folders(snapshot, folders) for role, folders in _CLIENT_FOLDERS.items()}
    paths = _candidates(snapshot)[:_MOST_FILES]
    snapshot.prefetch(paths)
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        by_folder[dirname(path)][path] = _role_of(snapshot, path)
    for folder, roles in by_folder.items():
        # A command needs no frontmatter, so a plain file among commands is one too.
        holds_commands = bool(folder) and list(roles.values()).count(COMMANDS) * 2 > len(roles)
        for path, role in roles.items():
            if role in found:
                found[role].append(path)
            elif role == _UNCLEAR and holds_commands:
                found[COMMANDS].append(path)
    return found


def notes_on_unsearched(snapshot: Snapshot) -> list[Problem]:
    """Say so if `loose_files` stops before the last file."""
    found = len(_candidates(snapshot))
    if found <= _MOST_FILES:
        return []
    message = (
        f"{snapshot.subject} has {found:,} Markdown files and no manifest, "
        f"so only the first {_MOST_FILES:,} are searched for subagents and commands"
    )
    return [note("member-left-out", message, hint="give the source a `path`, or select a file by an alias to it")]


def _in_client_folders(snapshot: Snapshot, folders: tuple[str, ...]) -> list[str]:
    prefixes = tuple(f"{folder}/" for folder in folders)
    paths = sorted(path for path in snapshot.entries if path.startswith(prefixes))
    paths = [path for path in paths if path.endswith(".toml" if path.startswith(".gemini/commands/") else ".md")]
    return [path for path in paths if snapshot.file(path) and not is_about_the_repository(path)]


def _candidates(snapshot: Snapshot) -> list[str]:
    skills = {dirname(path) or "." for path in snapshot.entries if basename(path).upper() == SKILL_FILE.upper()}
    paths = []
    for path in sorted(snapshot.entries):
        if not path.endswith(".md") or is_about_the_repository(path) or "/." in f"/{path}":
            continue
        if _OTHER_FOLDERS.isdisjoint(path.split("/")[:1]) and NOT_SEARCHED.isdisjoint(path.split("/")):
            paths.append(path)
    return [path for path in paths if not is_within_any(path, skills) and snapshot.file(path)]


def _role_of(snapshot: Snapshot, path: str) -> str:
    for ending, role in _ENDINGS.items():
        if path.endswith(ending):
            return role
    document = snapshot.document(path)
    keys = set(document.fields.keys or ()) if document else set()
    if keys & _KEYS_OF_COMMANDS and "tools" not in keys:
        return COMMANDS
    if {"name", "description"} <= keys:
        return SUBAGENTS
    with expecting("limit"):
        if "model" in keys or "$ARGUMENTS" in text_of(snapshot.read(path) or b""):
            return COMMANDS
    return _UNCLEAR
