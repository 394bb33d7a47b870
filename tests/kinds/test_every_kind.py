"""Every kind of component goes through every command. A new kind fails here until it has a sample, and works."""

import json

import pytest
from kit import PACKAGE, skill
from plugin_kit import claude_plugin, hooks_file, subagent

import plugin_loom
from plugin_loom.kinds.known import KINDS

SAMPLES = {
    "skill": ("thing", lambda text: {"skills/thing/SKILL.md": skill("thing", text)}),
    "command": ("thing", lambda text: {"commands/thing.md": f"---\ndescription: Do it.\n---\n\n{text}\n"}),
    "subagent": ("thing", lambda text: {"agents/thing.md": subagent("thing", body=text)}),
    "rule": ("thing", lambda text: {"rules/thing.md": f"{text}\n"}),
    "server": ("thing", lambda text: {".mcp.json": {"mcpServers": {"thing": {"command": "serve", "args": [text]}}}}),
    "hooks": ("kit", lambda text: {"hooks/hooks.json": hooks_file("Stop", f"echo {text}")}),
}
"""For each kind: the name of a sample, and a function that gives the sample's files with a text in them."""


def holds(project, folder, text):
    files = [path for path in (project.path / folder).rglob("*") if path.is_file()]
    return any(text.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_kind_goes_through_every_command(acme, project, kind):
    name, files = SAMPLES[kind.word]
    entry = kind.prefix + name
    key = f"acme/{entry}"
    acme.commit(claude_plugin("kit", files("first-text"), folder=""), tag="v1.0.0")
    project.use(rest="targets: [claude, codex]")
    project.ok("sync")
    project.commit()

    assert name in [found["name"] for found in project.ok("add", "acme", "--list", "--json").json[kind.section]]
    (match,) = [found for found in project.ok("search", name, "--json").json["results"] if found["kind"] == kind.word]
    project.ok(*match["command"].split()[1:], "--yes")
    assert key in project.lock[kind.section]
    assert holds(project, PACKAGE, "first-text")
    project.ok("check", "--strict")

    assert key in [found["key"] for found in project.ok("list", "--json").json[kind.section]]
    assert key in project.ok("tree", "--json").json["scopes"][0][kind.section]
    assert project.ok("why", key, "--json").json["matches"][0]["active"]
    assert "first-text" in project.ok("show", key).out
    assert key in project.ok("diff", "--base", "HEAD", "--json").json["folders"][0]["added"]
    bill = json.loads(project.ok("list", "--format", "cyclonedx").out)
    assert key in [found["bom-ref"] for found in bill["components"]]
    assert name in [found.name for found in getattr(plugin_loom.load(project.path), kind.section)]
    project.ok("export", "../exported")
    assert holds(project, "../exported", "first-text")
    project.clone().ok("check", "--offline")

    acme.commit(claude_plugin("kit", files("second-text"), folder=""), tag="v2.0.0")
    assert project.ok("outdated", "--json").json["sources"][0]["changed"] == [key]
    (review,) = project.ok("update", "--latest", "--json").json["sources"]
    assert [change["key"] for change in review[kind.section]] == [key]
    assert holds(project, PACKAGE, "second-text")

    assert (project.run("override", "extend", key).code == 0) == kind.takes_overlays
    assert (project.run("disable", key, "--personal", "--dry-run").code == 0) == kind.may_be_personal
    added_globally = project.run("add", acme.path, *match["command"].split()[3:], "--global", "--yes")
    assert (added_globally.code == 0) == kind.may_be_global

    project.ok("remove", key, "--yes")
    assert key not in project.lock.get(kind.section, {})
    assert not holds(project, PACKAGE, "second-text")
    project.ok("clean")
    assert not project.exists(".claude")
