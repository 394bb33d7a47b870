"""Kiro, which reads the folder that is opened. This follows its documentation, and was not tried in Kiro."""

from operator import not_
from typing import Any

from plugin_loom.clients.account import Account, Spelling, as_they_are
from plugin_loom.clients.client import Client, Folder
from plugin_loom.clients.connection import Connection, exact_names, respelled_variables, server_entries
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.rules import RULE_FILES, Pointer, with_heading
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.components.records import filled
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.rule_keys import ON_REQUEST, PATHS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import ENABLED, EXCLUDED, SCOPES

_SERVER_KEYS = {
    **as_they_are("oauth.clientId", "oauth.redirectUri"),
    SCOPES: Spelling("oauthScopes"),
    EXCLUDED: Spelling("disabledTools", exact_names),
    ENABLED: Spelling("disabled", not_),
}


def _server(connection: Connection, account: Account) -> dict[str, Any]:
    if connection.is_process:
        entry = filled(command=connection.command, args=connection.args, env=connection.env)
    else:
        entry = filled(url=connection.url, headers=connection.headers)
    return dict(respelled_variables(entry | account.translate(_SERVER_KEYS), "${{{}}}"))


def _inclusion(rule: Component) -> dict[str, object]:
    if PATHS in rule.config:
        return {"inclusion": "fileMatch", "fileMatchPattern": rule.config[PATHS]}
    if ON_REQUEST in rule.config:
        return {"inclusion": "auto", "name": rule.name, "description": rule.config[ON_REQUEST]}
    return {"inclusion": "always"}


_RULES = Folder(
    ".kiro/steering",
    kinds=(RULE,),
    inherits=False,
    form=Form("kiro", (RULE,), with_heading(_inclusion)),
    suffix=".md",
    stand_in=Pointer(has=(PATHS, ON_REQUEST)),
)
_SKILLS = Folder(".kiro/skills", inherits=False)
_SERVERS = ClientFile(".kiro/settings/mcp.json", SERVER, server_entries("mcpServers", _server), holds="all")

CLIENT = Client(
    "kiro",
    program="kiro",
    folders=(_SKILLS, _RULES, RULE_FILES),
    user_folders=(UserFolder(_SKILLS, UserPath(".kiro", "skills")), UserFolder(_RULES, UserPath(".kiro", "steering"))),
    files=(_SERVERS,),
    user_files=(UserFile(_SERVERS, UserPath(".kiro", "settings/mcp.json")),),
)
