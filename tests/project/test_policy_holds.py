"""`require`, `allowServers`, and `deny` of what is unpinned or hand-written, as a member of a base meets them."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from kit import Executable, Project, skill
from plugin_kit import claude_plugin, hooks_file, subagent

from plugin_loom.content.validate import hidden_text
from plugin_loom.kinds.downloads import unpinned_in_shell
from plugin_loom.project.server_patterns import covers_command, covers_url

KIT = {
    "hooks/hooks.json": hooks_file("PreToolUse", "${CLAUDE_PLUGIN_ROOT}/skills/ways/scripts/guard.sh"),
    "skills/ways/SKILL.md": skill("ways"),
    "skills/ways/scripts/guard.sh": Executable("#!/bin/sh\nexit 2\n"),
    "rules/one.md": "One.\n",
    "rules/two.md": "Two.\n",
    "notes/draft.md": "Draft.\n",
}
BASE = """\
version: 2
targets: [claude]
sources:
  - {id: acme, repo: ../acme, ref: v2.0.0, core: ["hooks:guard", ways, "rule:*"]}
policy:
  require: ["acme/hooks:guard", "acme/rule:*"]
  allowServers: ["https://mcp.acme.example/*", "npx -y @acme/*"]
  deny: [unpinned]
"""
OTHER = {"url": "https://mcp.other.example/mcp"}


@pytest.fixture
def base(acme, tmp_path):
    acme.commit(claude_plugin("guard", KIT, ""), tag="v2.0.0")
    acme.commit({"skills/ways/scripts/guard.sh": Executable("#!/bin/sh\n")}, tag="v2.0.1")
    base = Project(tmp_path / "base")
    base.write({"plugin-loom.yaml": BASE})
    base.ok("sync")
    base.commit(tag="v1")
    return base


@pytest.fixture
def member(base, project):
    project.write({"plugin-loom.yaml": "version: 2\nextends: [{repo: ../base, ref: v1}]\n"})
    project.ok("sync")
    project.commit()
    return project


def breaches(project, *flags):
    problems = project.run("check", "--json", *flags).json["problems"]
    return [problem for problem in problems if problem["code"] == "policy-denied"]


@pytest.mark.parametrize(
    "command",
    [
        "remove acme/hooks:guard --yes",
        "remove acme/rule:one --yes",
        "disable acme/rule:one --personal",
        "override extend acme/rule:two",
        "update acme --to v2.0.1",
        "add --mcp other --url https://mcp.other.example/mcp --yes",
        "add --mcp db --yes -- npx -y @acme/db@latest",
    ],
)
def test_a_command_that_would_break_the_policy_changes_nothing(member, command):
    before = member.snapshot()
    said = member.fails(*command.split())
    assert re.search(r"against `\w+` at base:base/plugin-loom.yaml:\d", said)
    assert member.snapshot() == before
    assert "allowServers" in member.ok(*shlex.split(re.findall("`plugin-loom ([^`]+)`", said)[-1])).out


@pytest.mark.parametrize(
    "lines",
    [
        'sources: [{id: acme, core: ["!hooks:guard"]}]',
        'sources: [{id: acme, core: ["!rule:t*"]}]\naccept: {policy-denied: "*"}',
        "sources: [{id: acme, optionalHooks: true}]",
        'sources: [{id: acme, aliases: {"rule:one": notes/draft.md}}]',
        "sources: [{id: acme, ref: v2.0.1}]",
        "overrides: {acme/ways: {mode: extend, path: mine}}",
    ],
)
def test_an_edit_cannot_undo_what_is_required(member, lines):
    member.write({"mine/SKILL.md": "More.\n", "mine/scripts/guard.sh": "true\n"})
    member.write({"plugin-loom.yaml": member.read("plugin-loom.yaml") + lines + "\n"})
    said = member.fails("sync")
    assert "against `require`" in said or ("aliases" in lines and "rule:one" in said)


def test_an_exclude_cannot_take_the_script_of_a_required_hook(base, member):
    script = "skills/ways/scripts/guard.sh"
    member.write({"plugin-loom.yaml": member.read("plugin-loom.yaml") + 'sources: [{id: acme, exclude: ["*.sh"]}]\n'})
    member.ok("sync")
    assert not member.exists(f".claude/{script}")
    assert member.exists(f".plugin-loom/plugins/acme/{script}")
    # With an overlay, the hook runs among the files of the overlaid skill, which `exclude` does change.
    base.ok("override", "extend", "acme/ways")
    base.commit(tag="v2")
    assert "`acme/hooks:guard` is changed by `exclude`" in member.fails("update", "--latest")


def test_a_member_can_still_add_and_change_the_rest(member):
    member.ok("add", "--mcp", "db", "--yes", "--", "npx", "-y", "@acme/db@1.2.3")
    member.ok("override", "extend", "acme/ways")
    member.ok("check", "--strict")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".mcp.json", {"mcpServers": {"other": OTHER}}),
        ("api/.mcp.json", {"other": OTHER}),
        (".gemini/settings.json", {"mcpServers": {"a": {"url": "https://mcp.acme.example/", "httpUrl": OTHER["url"]}}}),
        (".codex/config.toml", '[mcp_servers.other]\ncommand = "curl"\n'),
        ("opencode.json", {"mcp": {"other": {"type": "local", "command": ["npx", "-y", "@acme/db"]}}}),
        (".vscode/mcp.json", {"servers": {"other": OTHER}}),
        (".claude/agents/a.md", subagent("a", f"mcpServers:\n  - other: {json.dumps(OTHER)}\n")),
        ("api/.claude/settings.json", {"disableAllHooks": True}),
        ("api/.claude/settings.json", {"enabledPlugins": {"any@market": True}}),
        (".cursor/hooks.json", {"hooks": {"stop": [{"command": "npx fmt"}]}}),
    ],
)
def test_a_hand_written_file_is_judged_too_and_offline(member, file, content, tmp_path, monkeypatch):
    member.ok("check")
    member.write({file: content if isinstance(content, str) else json.dumps(content)})
    assert {problem["file"] for problem in breaches(member)} == {file}
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "empty"))
    assert breaches(member, "--offline")
    member.write({".gitignore": f"{file}\n"})
    assert not breaches(member, "--offline")


def test_what_is_hand_written_is_listed_marked_and_can_be_denied(acme, project):
    project.use("core: [review]", "targets: [claude]\ncommitTargets: true")
    project.ok("sync")
    files = {
        ".claude/skills/mine/SKILL.md": skill("mine"),
        "web/.cursor/rules/a.mdc": "A.",
        ".claude/commands/go.md": "Go.",
    }
    project.commit(files | {".claude/settings.json": json.dumps(hooks_file("Stop", "true"), indent=1)})
    listed = project.ok("list", "--unmanaged", "--json").json["unmanaged"]
    assert [(one["kind"], one["name"], one["scope"], one["line"]) for one in listed] == [
        *(("command", "go", ".", 1), ("hooks", "Stop", ".", 3), ("skill", "mine", ".", 1), ("rule", "a", "web", 1)),
    ]
    assert project.ok("list", "--format", "cyclonedx").out.count("plugin-loom:unmanaged") == 4
    project.edit("plugin-loom.yaml", "targets:", "policy: {deny: [unmanaged]}\ntargets:")
    assert len(breaches(project)) == 4
    project.ok("list", "--unmanaged")


@pytest.mark.parametrize(
    ("url", "is_covered"),
    [
        *((url, True) for url in ("https://mcp.acme.example", "https://MCP.acme.example:443/a/b?c=${D}")),
        *(
            (f"https://mcp.acme.example{rest}", False)
            for rest in ("@o.example/", ".o.example/", ":8443/", "${X}/", "\\@o/")
        ),
        *((url, False) for url in ("http://mcp.acme.example/", "https://o.example/mcp.acme.example/", "${URL}")),
    ],
)
def test_a_url_is_matched_by_its_parts(url, is_covered):
    assert covers_url("https://mcp.acme.example/*", url) == is_covered
    assert not covers_url("https://*.acme.example/team/*", "https://a.acme.example/team/%2e%2e/b")


@pytest.mark.parametrize(
    ("pattern", "line", "is_covered"),
    [
        ("npx -y @acme/*", "npx -y @acme/db@1.2.3", True),
        ("npx -y @acme/*", "npx -y @acme/db other", False),
        ("npx -y @acme/* *", "npx -y @acme/db other", True),
        ("npx -y @acme/* *", "npx -y other @acme/db", False),
        ("npx -y @acme/*", "npx -y @acme/db@npm:other", False),
        ("npx -y @acme/*", "npx -y @acme/../other", False),
        ("docker run ghcr.io/acme/*", "docker run ghcr.io/acme/db:1@sha256:ab", True),
    ],
)
def test_a_command_is_matched_word_by_word(pattern, line, is_covered):
    assert covers_command(pattern, line.split()) == is_covered


@pytest.mark.parametrize(
    ("line", "packages"),
    [
        *((f"npx -y {package}", [package]) for package in ("a", "a@latest", "a@^1.2.3", "@s/a@1", "a@1.2", "a@1.2.x")),
        *((line, []) for line in ("npx -y @s/a@1.2.3 --port 1", "npx ./a", "npx --no-install a", "node a.js")),
        *((line, []) for line in ("uvx a==1.2", "uvx --from a@1.2.3 b", f"docker run -e A a@sha256:{'0' * 64}")),
        ("cd x && sh -c 'pnpm dlx a' | bunx b", ["a", "b"]),
        ("cmd /c npx.cmd -p a@1.2.3 --package=b c", ["b"]),
        ("uvx --python 3.12 --with b 'a>=1'", ["a>=1", "b"]),
        ("pipx run a", ["a"]),
        ("docker run -i --rm -e TOKEN -v a:b ghcr.io/a/b:1.2.3 serve", ["ghcr.io/a/b:1.2.3"]),
    ],
)
def test_a_download_without_an_exact_version_is_found(line, packages):
    assert [found.package for found in unpinned_in_shell(line)] == packages


def test_without_the_rule_an_unpinned_server_is_a_note_that_shows_how_to_pin_it(project):
    done = project.ok("add", "--mcp", "db", "--yes", "--", "npx", "-y", "db@latest")
    assert '{db: {args: ["-y", "db@1.2.3"]}}' in done.err
    assert [problem["code"] for problem in project.ok("check", "--strict", "--json").json["problems"]] == ["unpinned"]


@pytest.mark.parametrize(
    ("text", "is_hidden"),
    [
        ("a" + "".join(chr(0xE0100 + byte) for byte in b"hi"), True),
        ("a\ufe00\ufe01\ufe02", True),
        ("a\u200b\u200c\u200b", True),
        ("\u2764\ufe0f\u200d\U0001f525 1\ufe0f\u20e3 \u0645\u06cc\u200c\u062e \u845b\U000e0100", False),
    ],
)
def test_runs_of_invisible_characters_are_hidden_text(acme, project, text, is_hidden):
    assert bool(hidden_text(text, "a", "b")) == is_hidden
    acme.commit({"skills/review/SKILL.md": skill("review", text)}, tag="v1.0.0")
    project.use()
    assert project.problems("sync") == (["hidden-text"] if is_hidden else [])


def test_show_of_a_plugin_gives_all_that_its_members_run(acme, project):
    command = "---\nallowed-tools: Bash(git push:*)\n---\nNow: !`git status`\n"
    acme.commit(claude_plugin("kit", KIT | {"commands/go.md": command}))
    shown = project.ok("show", f"{acme.path}/plugin:kit", "--files").out
    for expected in ("when loaded: git status", "Bash(git push:*)", "PreToolUse", "exit 2"):
        assert expected in shown


def test_show_says_how_to_look_at_a_source_outside_the_policy(acme, project):
    project.configure('policy: {allowSources: ["https://example.invalid/*"]}')
    command = re.search("`plugin-loom ([^`]+)`", project.fails("show", f"{acme.path}/review"))[1]
    assert "review" in project.ok(*shlex.split(command)).out


def test_an_update_gives_upstreams_tests_one_line(acme, project):
    project.use(ref="main")
    project.ok("sync")
    acme.commit({f"skills/review/{path}": "1" for path in ("tests/a.py", "scripts/test_b.py", "scripts/c.py")})
    (review,) = project.ok("update", "--json").json["sources"]
    assert [(flag["kind"], flag["path"]) for flag in review["flags"]] == [("script", "scripts/c.py"), ("tests", "")]


@pytest.mark.parametrize("tag", ["v9.0.0", None])
def test_a_commit_pin_is_behind_what_descends_from_it(acme, project, tag):
    acme.commit({"a": "1"})
    project.use(ref=acme.git("rev-parse", "HEAD").strip())
    project.ok("sync")
    project.ok("outdated", "--exit-code")
    acme.commit({"skills/review/SKILL.md": skill("review", "Newer.")}, tag=tag)
    expected = tag or acme.git("rev-parse", "HEAD").strip()
    (status,) = project.run("outdated", "--json").json["sources"]
    assert (status["outdated"], status["candidate"], status["changed"]) == (True, expected, ["acme/review"])
    project.ok("update", "--latest")
    assert project.lock["sources"]["acme"]["ref"] == expected
    project.ok("outdated", "--exit-code")


def test_a_pin_that_a_marketplace_gave_follows_its_entry(acme, project, tmp_path):
    market = Project(tmp_path / "market")
    url = "https://git.example.invalid/acme.git"
    project.git("config", "--global", f"url.{acme.path.as_uri()}.insteadOf", url)

    def list_it():
        source = {"source": "url", "url": url, "sha": acme.git("rev-parse", "HEAD").strip()}
        document = {"name": "market", "plugins": [{"name": "kit", "source": source}]}
        market.commit({".claude-plugin/marketplace.json": json.dumps(document)})
        return source["sha"]

    list_it()
    project.ok("add", market.path, "--plugin", "kit", "--yes")
    acme.commit({"a": "1"})
    project.ok("outdated", "kit", "--exit-code")
    listed = list_it()
    acme.commit({"a": "2"}, tag="v9.0.0")
    project.ok("update", "--latest")
    assert project.lock["sources"]["kit"]["commit"] == listed


def test_sarif_points_at_a_line_of_the_project(member):
    member.write({"a b/.mcp.json": json.dumps({"mcpServers": {"other": OTHER}}, indent=1)})
    done = member.run("check", "--format", "sarif")
    (run,) = json.loads(done.out)["runs"]
    (result,) = [result for result in run["results"] if result["level"] == "error"]
    place = {"artifactLocation": {"uri": "a%20b/.mcp.json"}, "region": {"startLine": 3}}
    assert (done.code, result["ruleId"], result["level"]) == (1, "policy-denied", "error")
    assert result["locations"] == [{"physicalLocation": place}]
    assert result["message"]["text"].splitlines()[-1].startswith("hint: delete it there")


def test_the_recipe_for_the_fleet(member, base):
    rogue = member.clone("rogue")
    rogue.write({".mcp.json": json.dumps({"mcpServers": {"other": OTHER}})})
    base.commit({"a": "1"}, tag="v2")
    member.ok("update", "--latest")
    script = Path(__file__).parents[2] / "docs/example/fleet.py"
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    words = [sys.executable, script, member.path.name, "rogue"]
    done = subprocess.run(words, cwd=member.path.parent, env=env, capture_output=True, text=True, check=False)
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[:2]) == (1, [f"{member.path.name}: in order", "rogue: base:base is behind v2"])
    assert lines[2].startswith("rogue: policy-denied: the hand-written server `other`")
