"""The Loom terminal coder. It puts every `.md` below its skills folder in the prompt, so other files lie apart."""

from collections.abc import Iterator

from plugin_loom.base.text import newline_of
from plugin_loom.base.trees import Tree
from plugin_loom.clients.account import Account
from plugin_loom.clients.client import SKILL_KINDS, Client, Folder
from plugin_loom.clients.connection import open_connection
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.rules import RULE_FILES, Pointer
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.components.shared_files import OTHER_CLIENTS, files_for, own_files
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.variables import variables_in
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER

_KINDS = (*SKILL_KINDS, RULE)
_OTHER_FILES = ".loom/skill-files"


def _flat(skill: Component) -> bytes:
    """Write a skill or a rule as one file, which says where its other files are."""
    files = files_for(skill.files, skill.kind.main_file, OTHER_CLIENTS)
    text = files[skill.kind.main_file].read().decode()
    if len(files) == 1:
        return text.encode()
    folder = f"{_OTHER_FILES}/{skill.name}/"
    note = f"\n\nThe other files of this skill are in `{folder}`. Its relative paths lead from there.\n"
    return (text.rstrip("\r\n") + note.replace("\n", newline_of(text))).encode()


def _other_files(skill: Component) -> Tree:
    return skill.files.only(path for path in own_files(skill.files) if path != SKILL_FILE)


def _servers(account: Account) -> Iterator[ClientEntry]:
    server = account.component
    if server.config["type"] != "stdio":
        account.withhold("the client has only the stdio transport")
        return
    connection = open_connection(account, ["stdio"])
    if variables_in([connection.command, connection.args, connection.env]):
        account.withhold("the client fills in no variable")
    entry = filled(name=server.name, command=connection.command, args=list(connection.args), env=connection.env)
    yield ClientEntry.item(("mcp_servers",), entry)


CLIENT = Client(
    "loom",
    folders=(
        Folder(
            ".loom/skills", _KINDS, inherits=False, form=Form("flat", _KINDS, _flat), suffix=".md", stand_in=Pointer()
        ),
        RULE_FILES,
        Folder(_OTHER_FILES, inherits=False, part=_other_files),
    ),
    files=(ClientFile(".loom/loom.toml", SERVER, _servers, holds="all"),),
)
