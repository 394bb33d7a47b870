"""A client's file that we can edit, and its client cannot parse."""

import json

import pytest
from plugin_kit import claude_plugin, hooks_file

SERVERS = json.dumps({"mcpServers": {"db": {"url": "https://db.example/mcp"}}})
KIT = {"hooks/hooks.json": hooks_file("PreToolUse", "exit 2"), ".mcp.json": SERVERS}
PLAIN = [".claude/settings.json", ".mcp.json", ".codex/hooks.json"]
GEMINI = ".gemini/settings.json"


@pytest.fixture
def synced(acme, project):
    acme.commit(claude_plugin("kit", KIT))
    project.use_newest('core: ["hooks:kit", "mcp:db"]', "targets: [claude, codex, gemini, opencode]", ref="main")
    project.ok("sync")
    return project


def ignored(project, verb):
    done = project.run(verb, "--json")
    found = [one for one in done.json["problems"] if one["severity"] != "note"]
    assert {one["code"] for one in found} <= {"client-file-ignored"}
    assert done.code == (1 if found and verb == "check" else 0)
    return [(one["file"], one["line"]) for one in found]


@pytest.mark.parametrize("file", PLAIN)
def test_a_comment_fails_check_and_is_kept_by_sync(synced, file):
    synced.write({file: synced.read(file).replace("{\n", "{\n  /* Ours. */\n", 1)})
    assert ignored(synced, "check") == ignored(synced, "sync") == [(file, 2)]
    assert "/* Ours. */" in synced.read(file)


@pytest.mark.parametrize("file", [*PLAIN, GEMINI])
def test_a_trailing_comma_fails_check(synced, file):
    before = synced.read(file).rstrip().removesuffix("}").rstrip()
    synced.write({file: f"{before},\n}}\n"})
    assert ignored(synced, "check") == [(file, before.count("\n") + 1)]


def test_it_cannot_be_accepted(synced):
    synced.write({".mcp.json": "// Ours.\n" + synced.read(".mcp.json")})
    synced.write({"plugin-loom.yaml": synced.read("plugin-loom.yaml") + '\naccept: {client-file-ignored: ["*"]}\n'})
    assert "`.mcp.json` has a comment" in synced.fails("check")


def test_what_the_clients_can_read_passes(synced):
    for file in (GEMINI, ".opencode/opencode.json"):
        synced.write({file: "// Ours.\n" + synced.read(file)})
    synced.write({".mcp.json": "\ufeff" + synced.read(".mcp.json").replace("\n", "\r\n")})
    synced.ok("check", "--strict")
