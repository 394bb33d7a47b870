"""`import --from project`: from hand-kept copies to one source."""

import json

import pytest
from hook_kit import Caller, shell
from kit import Executable, Link, posix_only, skill

MOVE = ("import", "--from", "project", "--yes")
CRITIC = "---\nname: critic\ndescription: Finds fault.\n---\nBe harsh.\n"
PERMISSIONS = '  "permissions": {"allow":   ["Bash(ls)"]}'
GUARD = {
    "matcher": "Bash",
    "hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh'}],
}
BROWNFIELD = {
    ".claude/skills/review/SKILL.md": skill("review"),
    ".agents/skills/review/SKILL.md": skill("review"),
    ".claude/commands/deploy.md": "Deploy $ARGUMENTS.\n",
    ".cursor/commands/deploy.md": "Deploy $ARGUMENTS.\n",
    ".claude/agents/any-file.md": CRITIC,
    ".claude/rules/python.md": '---\npaths: ["**/*.py"]\n---\nUse types.\n',
    ".cursor/rules/python.mdc": "---\nglobs: **/*.py\n---\nUse types.\n",
    ".claude/hooks/guard.sh": Executable("#!/bin/sh\necho no-way >&2\nexit 2\n"),
    ".claude/settings.json": f'{{\n{PERMISSIONS},\n  "hooks": {json.dumps({"PreToolUse": [GUARD]})}\n}}\n',
    ".mcp.json": json.dumps({"mcpServers": {"db": {"command": "db", "env": {"KEY": "${KEY}"}}}}),
    ".cursor/mcp.json": json.dumps({"mcpServers": {"db": {"command": "db", "args": [], "env": {"KEY": "${env:KEY}"}}}}),
    "api/.claude/skills/seed/SKILL.md": skill("seed"),
    "CLAUDE.md": "Read .claude/commands/deploy.md first.\n",
}


def left_alone(project, *words):
    done = project.ok(*MOVE, *words, "--json").json
    return [found for found in done["problems"] if found["code"] == "not-imported"]


def test_everything_moves_and_keeps_its_name_and_folder(project):
    project.commit(BROWNFIELD)
    said = project.ok(*MOVE).err
    assert "`CLAUDE.md` names `.claude/commands/deploy.md`" in said
    assert project.names("agent-kit") == ["agents", "commands", "hooks", "rules", "skills"]
    assert project.names(".claude/skills") == project.names(".agents/skills") == ["deploy", "review"]
    assert project.names("api/.claude/skills") == ["seed"]
    assert project.names(".claude/agents") == ["critic.md"]
    assert not project.exists(".claude/commands")
    assert not project.exists(".plugin-loom/rescued")
    assert "disable-model-invocation: false" in project.read(".claude/skills/deploy/SKILL.md")
    assert PERMISSIONS in project.read(".claude/settings.json")
    assert len(project.json(".claude/settings.json")["hooks"]["PreToolUse"]) == 1
    assert project.json(".mcp.json") == json.loads(BROWNFIELD[".mcp.json"])
    assert project.read("CLAUDE.md") == BROWNFIELD["CLAUDE.md"]
    assert "targets: [agents, claude, cursor]" in project.read("plugin-loom.yaml")
    assert project.ok("list", "--unmanaged").out == ""
    clone = project.clone()
    assert clone.exists(".claude/skills/deploy/SKILL.md")
    clone.ok("check")


def test_a_dry_run_and_a_second_run_change_nothing(project):
    project.commit(BROWNFIELD)
    before = project.snapshot()
    assert "agent-kit/commands/deploy.md" in project.ok(*MOVE, "--dry-run").out
    assert "give `--yes`" in project.fails("import", "--from", "project", code=2)
    assert project.snapshot() == before
    project.ok(*MOVE)
    after = project.snapshot()
    assert "nothing to move" in project.ok(*MOVE).err
    assert project.snapshot() == after


@posix_only
@pytest.mark.parametrize("folder", [".", "api"])
def test_a_hook_still_finds_its_script(project, folder):
    project.commit(BROWNFIELD)
    project.ok(*MOVE)
    done = Caller(project, "claude", folder).call(shell("claude", "ls"))
    assert "no-way" in done.stdout + done.stderr


@posix_only
def test_a_hook_of_copilot_still_runs_at_the_root(project):
    hooks = {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "./scripts/mark.sh"}]}}
    project.commit({".github/hooks/team.json": json.dumps(hooks), "scripts/mark.sh": Executable("touch marked\n")})
    assert left_alone(project) == []
    assert project.names(".github/hooks") == ["plugin-loom.json"]
    [entry] = project.json(".github/hooks/plugin-loom.json")["hooks"]["sessionStart"]
    caller = Caller(project, "copilot", "scripts")
    caller.run(entry.get("bash") or entry["command"], caller.input({}, "SessionStart"))
    assert project.exists("marked")


def test_one_hook_that_two_clients_have_becomes_one(project):
    hooks = json.dumps({"hooks": {"PreToolUse": [GUARD]}})
    project.write({".claude/settings.json": hooks, ".codex/hooks.json": hooks})
    project.ok(*MOVE)
    assert project.names("agent-kit/hooks") == ["claude"]
    assert len(project.json(".codex/hooks.json")["hooks"]["PreToolUse"]) == 1
    assert "commitTargets" not in project.read("plugin-loom.yaml")


SECRET = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({".claude/skills/a/SKILL.md": skill("a"), ".agents/skills/a/SKILL.md": skill("a", "Other.")}, "copies differ"),
        ({".claude/skills/a/SKILL.md": skill("b")}, "others `b`"),
        ({".claude/commands/my_run.md": "Run.\n"}, "could not keep the name"),
        ({".claude/commands/web/run.md": "Run.\n"}, "subfolder"),
        ({".claude/rules/a.md": "See @../../notes.md\n", "notes.md": "Notes.\n"}, "imports `@../../notes.md`"),
        ({".claude/agents/a.md": CRITIC.replace("---\nBe", "permissionMode: acceptEdits\n---\nBe")}, "permissionMode"),
        ({".claude/skills/a/SKILL.md": "---\nname: a\n---\n"}, "no description"),
        ({".github/skills/a/SKILL.md": skill("a", "Run .github/skills/a/go.sh")}, "no longer be there"),
        ({".gemini/commands/a.toml": 'prompt = "!{ls}"\n'}, "only Gemini"),
        ({".claude/commands/a.md": "Run.\n", ".gitignore": "/.claude/skills/a\n"}, "a clone would not have it"),
        ({".opencode/plugins/a.js": "export {}\n"}, "program"),
        ({".mcp.json": json.dumps({"mcpServers": {"a": {"command": "a", "env": {"TOKEN": SECRET}}}})}, "${TOKEN}"),
        ({".vscode/mcp.json": json.dumps({"servers": {"a": {"command": "a", "args": ["${input:x}"]}}})}, "placeholder"),
        ({".cursor/mcp.json": '{"mcpServers": {"a": {\n// Why.\n"command": "a"}}}'}, "comment"),
    ],
)
def test_what_a_move_would_change_is_named_and_left_alone(project, files, reason):
    project.commit(files | {".claude/skills/fine/SKILL.md": skill("fine")})
    [left] = left_alone(project)
    assert reason in json.dumps(left)
    assert SECRET not in json.dumps(left) + project.read("plugin-loom.yaml")
    assert {path: project.read(path) for path in files} == files
    assert project.effective() == ["fine"]
    project.ok("check")


def test_what_git_ignores_is_neither_moved_nor_committed(project):
    personal = {".claude/skills/mine/SKILL.md": skill("mine"), ".claude/skills/review/.env": "KEY=1\n"}
    project.commit(personal | {".gitignore": "mine/\n.env\n", ".claude/skills/review/SKILL.md": skill("review")})
    assert left_alone(project) == []
    assert {path: project.read(path) for path in personal} == personal
    assert sorted(project.snapshot("agent-kit/skills")) == ["review", "review/SKILL.md"]
    project.commit()
    assert ".env" not in project.git("ls-files")
    project.ok("check")


def test_two_folders_keep_their_own_skills_of_one_name(project):
    project.commit({f"{name}/.claude/skills/test/SKILL.md": skill("test", f"For {name}.") for name in ("api", "web")})
    assert left_alone(project, "--into", "tools/kit") == []
    assert "For api." in project.read("api/.claude/skills/test/SKILL.md")
    assert "For web." in project.read("web/.claude/skills/test/SKILL.md")
    assert project.exists("tools/kit/skills/test/SKILL.md")
    project.ok("check")


@posix_only
@pytest.mark.parametrize(
    "link", [{".claude/skills/a": Link("../../.agents/skills/a")}, {".claude/skills": Link("../.agents/skills")}]
)
def test_a_client_that_had_a_link_keeps_the_skill(project, link):
    project.commit({".agents/skills/a/SKILL.md": skill("a")} | link)
    assert left_alone(project) == []
    assert project.read(".claude/skills/a/SKILL.md") == skill("a")
    assert "targets: [agents, claude]" in project.read("plugin-loom.yaml")
    project.ok("check")


@posix_only
def test_a_link_that_the_move_leaves_dangling_is_named(project):
    project.commit({".claude/commands/a.md": "Run.\n", ".cursor/commands": Link("../.claude/commands")})
    assert "`.cursor/commands` is a link" in project.ok(*MOVE).err
    assert project.names(".agents/skills") == ["a"]


def test_a_link_in_a_text_still_leads_to_its_file(project):
    texts = {".claude/commands/a.md": "[A](../../a.md)\n", ".claude/rules/web/b.md": "[A](../../../a.md#top)\n"}
    project.commit(texts | {"a.md": "Notes.\n"})
    assert left_alone(project) == []
    assert project.read(".claude/skills/a/SKILL.md").endswith("[A](../../../a.md)\n")
    assert project.read(".claude/rules/web-b.md") == "[A](../../a.md#top)\n"


def test_a_hook_of_gemini_keeps_its_contract(project):
    group = {"hooks": [{"type": "command", "command": "echo hi", "timeout": 5000}]}
    project.commit({".gemini/settings.json": json.dumps({"hooks": {"SessionStart": [group]}})})
    assert left_alone(project) == []
    [written] = project.json(".gemini/settings.json")["hooks"]["SessionStart"]
    assert ".plugin-loom/run" in written["hooks"][0]["command"]
    assert '"contract": "gemini"' in project.read("plugin-loom.lock")


def test_toml_forms_and_opencodes_servers_are_read(project):
    server = {"type": "remote", "url": "https://docs.example/mcp", "headers": {"X-Key": "{env:KEY}"}, "enabled": True}
    project.write(
        {
            ".gemini/commands/ship.toml": 'description = "Ships."\nprompt = "Ship {{args}}."\n',
            ".codex/agents/critic.toml": 'name = "critic"\ndescription = "Finds."\ndeveloper_instructions = "Be."\n',
            "opencode.json": json.dumps({"theme": "dark", "mcp": {"docs": server}}),
        }
    )
    assert left_alone(project) == []
    assert "Ship $ARGUMENTS." in project.read("agent-kit/commands/ship.md")
    assert "Ship {{args}}." in project.read(".gemini/commands/ship.toml")
    assert "Be." in project.read(".codex/agents/critic.toml")
    assert project.json("opencode.json") == {"theme": "dark"}
    assert project.json(".opencode/opencode.json")["mcp"]["docs"]["headers"] == {"X-Key": "{env:KEY}"}


def test_what_the_skills_cli_installed_is_left_to_its_own_import(project):
    lock = json.dumps({"version": 1, "skills": {"far": {}}})
    project.write({"skills-lock.json": lock, ".agents/skills/far/SKILL.md": skill("far")})
    assert "import --from skills" in project.fails(*MOVE)


def test_the_files_of_a_plugin_or_a_template_stay_in_it(project):
    plugin = {"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/.mcp.json": BROWNFIELD[".mcp.json"]}
    project.write(plugin | {"templates/app/.claude/commands/run.md": "Run.\n"})
    assert project.problems(*MOVE) == ["nothing-imported"]


def test_import_and_init_say_that_there_is_something_to_take(project):
    project.write({".claude/commands/deploy.md": "Deploy.\n"})
    assert "plugin-loom import --from project" in project.fails("import")
    assert "plugin-loom import --from project" in project.ok("init", "--yes").err


@pytest.mark.parametrize("into", [".", "../elsewhere", ".claude/skills/kit", "CLAUDE.md"])
def test_into_must_be_a_folder_of_its_own(project, into):
    project.write(BROWNFIELD)
    assert "--into" in project.fails(*MOVE, "--into", into, code=2)
