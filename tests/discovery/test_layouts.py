"""Each client's plugins are read by that client's rules, and one odd file does not keep a plugin out."""

import json
import tomllib

import pytest
from kit import Repo, skill, skills
from plugin_kit import claude_plugin, hooks_file, manifest, subagent

RUNS_ON = """---
name: sorter
description: Sorts things. Examples:

<sample>
asker: "Sort it"
agent: I will: now
</sample>
model: haiku
tools: Read
---
Sort.
"""
EXTENSION = {
    "gemini-extension.json": json.dumps(
        {"name": "kit", "mcpServers": {"db": {"command": "node", "args": ["${extensionPath}${/}db.js"]}}}
    ),
    "db.js": "",
    "GEMINI.md": "Be brief.\n",
    "commands/git/save.toml": 'description = "Saves: all"\nprompt = "Save {{args}} after !{git diff}. Not !`this`."\n',
    "hooks/hooks.json": json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true", "timeout": 5000}]}]}}
    ),
}
COPILOTS = {"agents/a.agent.md": subagent("a"), "prompts/b.prompt.md": "Do b.\n", "prompts/raw.md": "No command.\n"}


@pytest.fixture
def acme(tmp_path):
    return Repo(tmp_path / "acme")


def add(acme, project, files, *options):
    acme.commit(files)
    return project.ok("add", "../acme", "--plugin", "kit", "--target", "claude", "--yes", *options)


def members(project):
    return [key.removeprefix("acme/") for key in project.lock["groups"]["acme/plugin:kit"]]


def test_a_description_that_runs_on_keeps_its_text_and_the_later_keys(acme, project):
    add(acme, project, claude_plugin("kit", {"agents/sorter.md": RUNS_ON}))
    text = project.read(".claude/agents/kit-sorter.md")
    assert '<sample>\\nasker: \\"Sort it\\"\\nagent: I will: now\\n</sample>"\nmodel: haiku\ntools: Read\n' in text


def test_a_subagent_needs_no_frontmatter_and_a_note_is_no_subagent(acme, project):
    files = {"agents/bare.md": "# Checks things\n", "agents/guides/style.md": "Style.", "agents/x/y.md": subagent("y")}
    add(acme, project, claude_plugin("kit", files))
    assert members(project) == ["agent:kit-bare", "agent:kit-y"]
    assert 'description: "Checks things"' in project.read(".claude/agents/kit-bare.md")
    project.ok("check", "--strict")


def test_namesakes_take_their_folder_into_the_name(acme, project):
    add(acme, project, claude_plugin("kit", {"commands/bake/run.md": "Bake.", "commands/brew/run.md": "Brew."}))
    assert members(project) == ["command:kit-bake-run", "command:kit-brew-run"]


@pytest.mark.parametrize(
    "broken",
    [
        {"skills/bad/SKILL.md": "No frontmatter."},
        {"skills/bad/SKILL.md": b"\xff\xfe\xfa"},
        {"skills/bad/SKILL.md": skill("bad", "a\u202eb")},
    ],
)
def test_a_broken_member_is_left_out_unless_it_is_named(acme, project, broken):
    assert "`acme/bad` is left out" in add(acme, project, claude_plugin("kit", skills("good") | broken)).err
    assert (members(project), project.codes("--strict")) == (["good"], ["member-left-out"])
    assert "bad" in project.fails("add", "acme", "--skill", "bad", "--yes")


def test_an_override_mends_a_broken_member(acme, project):
    acme.commit(claude_plugin("kit", skills("good") | {"skills/bad/SKILL.md": "No frontmatter."}), tag="v1.0.0")
    project.write({"mended/SKILL.md": skill("bad")})
    project.use('core: ["plugin:kit"]', "overrides: {acme/bad: {mode: replace, path: mended, reason: Broken}}")
    project.ok("sync")
    assert members(project) == ["bad", "good"]


def test_a_gemini_extension_installs(acme, project):
    add(acme, project, EXTENSION, "--target", "gemini", "--hooks", "--mcp", "db")
    assert members(project) == ["command:kit-save", "rule:kit"]
    assert "Save $ARGUMENTS after (run `git diff`" in project.read(".claude/skills/kit-save/SKILL.md")
    assert "!`" not in project.read(".claude/skills/kit-save/SKILL.md")
    assert tomllib.loads(project.read(".gemini/commands/kit-save.toml"))["prompt"].startswith("Save {{args}} ")
    assert project.lock["servers"]["acme/mcp:db"]["config"]["args"] == ["${PLUGIN_ROOT}/db.js"]
    assert project.lock["hooks"]["acme/hooks:kit"]["config"]["SessionStart"][0]["hooks"][0]["timeout"] == 5


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"gemini-extension.json": '{"name": "acme"}', "commands/a.toml": "prompt = "}, "not valid TOML"),
        ({"gemini-extension.json": "{", "commands/a.toml": 'prompt = "A"'}, "not JSON"),
        ({"apm.yml": "name: [", ".apm/agents/a.agent.md": subagent("a")}, "not YAML"),
        ({".github/plugin/plugin.json": '{"name": "acme", "agents": "../x"}'}, "leaves the source"),
    ],
)
def test_what_does_not_parse_is_an_error(acme, project, files, said):
    acme.commit(files)
    assert said in project.fails("add", "../acme", "--plugin", "acme", "--yes")


@pytest.mark.parametrize(
    "files",
    [
        COPILOTS | {".github/plugin/plugin.json": '{"name": "kit"}'},
        COPILOTS | {"plugin.json": '{"name": "kit"}'},
        manifest(name="kit") | {f"com.github.copilot/{path}": text for path, text in list(COPILOTS.items())[:2]},
        {"apm.yml": "name: kit\n", ".apm/agents/a.agent.md": subagent("a"), ".apm/prompts/b.prompt.md": "Do b.\n"},
    ],
)
def test_the_plugins_of_copilot_and_apm_install(acme, project, files):
    add(acme, project, files)
    assert members(project) == ["agent:kit-a", "command:kit-b"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        (".github/plugin/marketplace.json", "parts/one"),
        (".cursor-plugin/marketplace.json", "./parts/one"),
        (".agents/plugins/marketplace.json", {"source": "local", "path": "./parts/one"}),
    ],
)
def test_each_clients_marketplace_is_read(acme, project, path, source):
    listing = json.dumps({"plugins": [{"name": "kit", "source": source}]})
    add(acme, project, {path: listing, "parts/one/skills/a/SKILL.md": skill("a")})
    assert members(project) == ["a"]


def test_topic_folders_offer_their_subagents_and_commands(acme, project):
    files = {"kitchen/baker.md": subagent("baker"), "tools/mix.md": "Mix $ARGUMENTS.", "kitchen/notes.md": "Notes."}
    acme.commit(files | {"docs/page.md": subagent("page")})
    listing = project.ok("add", "../acme", "--list", "--plugins").out
    assert "baker" in listing and "mix" in listing and "notes" not in listing and "page" not in listing
    project.ok("add", "../acme", "--agent", "baker", "--command", "mix", "--target", "claude", "--yes")
    assert project.exists(".claude/agents/baker.md") and project.exists(".claude/skills/mix/SKILL.md")


def test_markdown_files_past_the_limit_are_said_to_be_unsearched(acme, project, monkeypatch):
    monkeypatch.setattr("plugin_loom.discovery.loose_files._MOST_FILES", 2)
    acme.commit({f"kitchen/{name}.md": subagent(name) for name in ("baker", "cook", "waiter")}, tag="v1.0.0")
    said = "has 3 Markdown files and no manifest, so only the first 2 are searched"
    assert said in project.ok("add", "../acme", "--list", "--plugins").err
    project.use('core: ["agent:*"]', "targets: [claude]")
    assert said in project.ok("sync").err
    assert project.names(".claude/agents") == ["baker.md", "cook.md"]


def test_a_claude_manifest_adds_skills_and_describes_commands(acme, project):
    commands = {"go": {"source": "./x/y.md", "description": "Goes: far"}, "say": {"content": "Say it."}}
    files = skills("usual") | {"more/extra/SKILL.md": skill("extra"), "x/y.md": "Go.", "commands/old.md": "Old."}
    add(acme, project, claude_plugin("kit", files, skills="./more", commands=commands))
    assert members(project) == ["command:kit-go", "command:kit-say", "extra", "usual"]
    assert '"Goes: far"' in project.woven("kit-go") and project.woven("kit-say").endswith("Say it.")
    project.ok("check", "--strict")


def test_a_renamed_plugin_keeps_its_names_here(acme, project):
    listing = json.dumps({"renames": {"kit": "new"}, "plugins": [{"name": "new", "source": "./plugins/new"}]})
    add(acme, project, claude_plugin("new", {"commands/a.md": "A."}) | {".claude-plugin/marketplace.json": listing})
    assert members(project) == ["command:kit-a"]


def test_a_part_that_only_another_manifest_has_is_named_and_can_be_selected(acme, project):
    result = add(acme, project, EXTENSION | claude_plugin("kit", skills("a"), folder=""))
    assert members(project) == ["a"] and "`save`" in result.out + result.err
    project.ok("add", "acme", "--command", "save", "--yes")


def test_absent_parts_are_named_with_the_branch_that_has_them(acme, project):
    files = manifest(name="kit", extensions={"org.example": {"agents": ["./agents/a.md"]}})
    acme.commit(files | {"README.md": "Install from the branch `built`."})
    acme.git("checkout", "-qb", "built")
    acme.commit({"agents/a.md": subagent("a")})
    acme.git("checkout", "-q", "main")
    said = project.fails("add", "../acme", "--plugin", "kit", "--yes")
    assert "`./agents/a.md`" in said and "--ref built" in said


def test_parts_that_are_not_installed_are_named(acme, project):
    files = skills("a") | {".lsp.json": {}, ".app.json": {}, "output-styles/terse.md": "Terse."}
    said = add(acme, project, claude_plugin("kit", files, dependencies=["base"])).err
    assert "language servers, output styles, apps" in said and "plugin-loom add acme --plugin base" in said
    assert project.codes("--strict") == ["part-left-out", "part-left-out"]


def test_many_skills_with_one_flaw_get_one_note(acme, project):
    files = {f"skills/s{n}/SKILL.md": skill(f"s{n}", extra="metadata: [a]\n") for n in range(20)}
    assert add(acme, project, claude_plugin("kit", files)).err.count("`metadata`") == 1


def test_an_apm_package_has_each_file_of_its_hooks(acme, project):
    files = {f".apm/hooks/{event}.json": json.dumps(hooks_file(event, "true")) for event in ("Stop", "SessionStart")}
    add(acme, project, files | {"apm.yml": "name: kit\n"}, "--hooks")
    assert sorted(project.lock["hooks"]["acme/hooks:kit"]["config"]) == ["SessionStart", "Stop"]
