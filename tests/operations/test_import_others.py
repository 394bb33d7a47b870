"""`import` from APM and from Claude Code's settings."""

import hashlib
import json

import pytest
from hook_kit import Caller, shell
from kit import Executable, Project, Repo, posix_only, skill, skills
from plugin_kit import claude_plugin, hooks_file, marketplace, subagent

APM_CONFIG = """\
name: app
version: 1.0.0
dependencies:
  apm:
    - acme/kit#main
    - acme/late
  mcp:
    - {name: db, registry: false, transport: stdio, command: npx, args: [db]}
"""
PACKAGE = {
    ".apm/skills/plan/SKILL.md": skill("plan"),
    ".apm/agents/critic.agent.md": subagent("critic"),
    ".apm/prompts/ship.prompt.md": "---\ndescription: Ship.\n---\nShip it.\n",
    ".apm/instructions/style.instructions.md": '---\napplyTo: "**"\n---\nBe brief.\n',
}
DEPLOYED = {
    ".agents/skills/plan/SKILL.md": skill("plan"),
    ".claude/skills/plan/SKILL.md": skill("plan"),
    ".claude/agents/critic.md": subagent("critic"),
    ".claude/commands/ship.md": "Ship it.\n",
    ".claude/rules/style.md": "Be brief.\n",
    ".github/instructions/style.instructions.md": "Be brief.\n",
}


@pytest.fixture
def hosted(tmp_path, home):
    """Makes the repository that `https://github.com/acme/NAME.git` leads to."""
    with (home / ".gitconfig").open("a") as config:
        config.write(f'[url "{tmp_path.as_uri()}/"]\n\tinsteadOf = https://github.com/acme/\n')
    return lambda name: Repo(tmp_path / f"{name}.git")


def install_with_apm(project, commit, ref="main"):
    """With the fields of APM 0.35's lock that matter."""
    hashes = {path: f"sha256:{hashlib.sha256(text.encode()).hexdigest()}" for path, text in DEPLOYED.items()}
    package = {"repo_url": "acme/kit", "host": "github.com", "resolved_commit": commit, "resolved_ref": ref}
    package |= {"deployed_files": [".agents/skills/plan", *DEPLOYED], "deployed_file_hashes": hashes}
    lock = json.dumps({"lockfile_version": "1", "dependencies": [package]}, indent=1)
    project.write({"apm.yml": APM_CONFIG, "apm.lock.yaml": lock, **DEPLOYED})


@pytest.mark.parametrize("ref", ["main", "^1.0.0", "deleted-branch"])
def test_apm_keeps_its_pin_and_the_rest_is_named(project, hosted, ref):
    kit = hosted("kit")
    commit = kit.commit(PACKAGE)
    kit.commit({".apm/skills/plan/SKILL.md": skill("plan", "Later.")})
    install_with_apm(project, commit, ref)
    done = project.ok("import", "--yes", "--json").json
    [pin] = project.lock["sources"].values()
    assert (pin["commit"], pin["ref"]) == (commit, "main" if ref == "main" else commit)
    assert project.names(".claude/skills") == ["plan", "ship"]
    assert project.names(".claude/agents") == ["critic.md"]
    assert not project.exists(".claude/commands")
    assert not project.exists(".plugin-loom/rescued")
    assert project.read(".claude/rules/style.md") == "Be brief.\n"
    assert "rule:style" in project.read("plugin-loom.yaml")
    assert not project.exists(".github/instructions")
    left = [problem for problem in done["problems"] if problem["code"] == "not-imported"]
    assert [problem["message"].split("`")[1] for problem in left] == ["acme/late", "db"]
    assert (left[1]["file"], left[1]["line"]) == ("apm.yml", 8)
    assert "plugin-loom add --mcp db -- npx db" in left[1]["hint"]
    project.ok("check")


def test_an_edit_to_a_copy_of_apm_is_rescued(project, hosted):
    install_with_apm(project, hosted("kit").commit(PACKAGE))
    project.write({".claude/skills/plan/notes.md": "Mine.\n", ".claude/commands/ship.md": "My way.\n"})
    project.ok("import", "--yes")
    assert project.read(".plugin-loom/rescued/plan/notes.md") == "Mine.\n"
    assert project.read(".plugin-loom/rescued/ship.md") == "My way.\n"


@pytest.mark.parametrize(
    ("files", "code", "line"),
    [
        ({"apm.yml": APM_CONFIG}, "import-missing", None),
        ({"apm.yml": "a: 1\nb: [\n"}, "import-invalid", 3),
        ({"apm.yml": APM_CONFIG, "apm.lock.yaml": "a: 1\ndependencies: [x]\n"}, "import-invalid", 2),
        ({".claude/settings.json": '{\n"enabledPlugins": []}'}, "import-invalid", 2),
        ({".claude/settings.json": '{\n"enabledPlugins": {,}}'}, "import-invalid", 2),
    ],
)
def test_files_that_cannot_be_read(project, files, code, line):
    project.write(files)
    [problem] = project.run("import", "--yes", "--json").json["problems"]
    assert (problem["code"], problem["line"]) == (code, line)


def test_enabled_plugins_come_whole_and_the_settings_keep_their_entries(project, hosted):
    kit = skills("plan") | {"hooks/hooks.json": hooks_file("SessionStart", "echo hi")}
    files = claude_plugin("kit", kit) | claude_plugin("off", skills("idle")) | claude_plugin("twin", skills("plan"))
    far = {"source": "github", "repo": "acme/far"}
    hosted("market").commit(
        files | marketplace(kit="./plugins/kit", off="./plugins/off", twin="./plugins/twin", far=far)
    )
    hosted("far").commit(claude_plugin("far", skills("remote"), folder=""))
    enabled = {"far@acme": True, "kit@acme": True, "off@acme": False, "twin@acme": True, "lost@elsewhere": True}
    known = {"acme": {"source": {"source": "github", "repo": "acme/market"}}}
    settings = {"enabledPlugins": enabled, "extraKnownMarketplaces": known}
    project.write({".claude/settings.json": json.dumps(settings, indent=2)})
    done = project.ok("import", "--yes", "--json").json
    assert project.names(".claude/skills") == ["plan", "remote"]
    assert "hooks:kit" in project.read("plugin-loom.yaml")
    left = [
        (found["message"].split("`")[1], found["line"]) for found in done["problems"] if found["code"] == "not-imported"
    ]
    assert left == [("twin@acme", 6), ("lost@elsewhere", 7)]
    assert project.json(".claude/settings.json").items() >= settings.items()
    project.ok("check")


def test_the_first_tool_is_taken_and_the_others_are_named(project, hosted):
    install_with_apm(project, hosted("kit").commit(PACKAGE))
    project.write({".claude/settings.json": '{"enabledPlugins": {}}'})
    assert "import --from claude" in project.ok("import", "--yes").err
    assert project.problems("import", "--from", "claude") == ["nothing-imported"]


def test_apm_has_more_than_its_packages(project):
    own = {".apm/skills/own/SKILL.md": skill("own"), ".claude/skills/own/SKILL.md": skill("own")}
    lock = "local_deployed_files: [.claude/skills/own]\nmcp_configs:\n  far: {url: 'https://far.invalid/'}\n"
    project.write(own | {"apm.yml": "name: app\n", "apm.lock.yaml": lock, ".claude/apm-hooks.json": "{}"})
    said = project.ok("import", "--yes").err
    assert "folder: .apm" in project.read("plugin-loom.yaml")
    assert project.effective() == ["own"]
    assert "add --mcp far --url https://far.invalid/" in said


@pytest.mark.parametrize("arguments", [["import"], ["add", "acme/market", "--all"]])
def test_trying_a_skill_first_does_not_change_how_its_text_names_another(project, hosted, arguments):
    files = skills("plan") | {"skills/start/SKILL.md": skill("start", "Use kit:plan."), "agents/a.md": subagent("a")}
    hosted("market").commit(claude_plugin("kit", files))
    known = {"acme": {"source": {"source": "github", "repo": "acme/market"}}}
    project.write(
        {".claude/settings.json": json.dumps({"enabledPlugins": {"kit@acme": True}, "extraKnownMarketplaces": known})}
    )
    project.ok(*arguments, "--yes")
    assert "Use plan." in project.woven("start")
    project.ok("check")


@posix_only
def test_apms_servers_and_hooks_are_carried_once_and_outlive_its_scripts(project):
    def guard(command, **more):
        return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}], **more}]}

    commands = {".claude": '"${CLAUDE_PROJECT_DIR}/.claude/hooks/kit/guard.sh"', ".codex": ".codex/hooks/kit/guard.sh"}
    scripts = {
        f"{folder}/hooks/kit/guard.sh": Executable("#!/bin/sh\necho no-way >&2; exit 2\n") for folder in commands
    }
    for (folder, command), file in zip(commands.items(), ("settings.json", "hooks.json"), strict=True):
        project.write({f"{folder}/{file}": json.dumps({"hooks": guard(command)})})
        project.write({f"{folder}/apm-hooks.json": json.dumps(guard(command, _apm_source="acme/kit"))})
    package = {"repo_url": "acme/kit", "deployed_files": list(scripts)}
    db = {"command": "npx", "args": ["db"]}
    project.write(
        scripts
        | {
            "apm.yml": APM_CONFIG.replace("    - acme/late\n", ""),
            "apm.lock.yaml": json.dumps({"dependencies": [package], "mcp_servers": ["db"]}),
            ".mcp.json": json.dumps({"mcpServers": {"db": {"type": "stdio", **db}, "mine": {"command": "mine"}}}),
            ".github/mcp.json": json.dumps({"mcpServers": {"db": {"type": "local", "tools": ["*"], "id": "", **db}}}),
        }
    )
    said = project.ok("import", "--yes").err
    assert "can now be deleted" in said
    assert "have 1 hand-written component," in said
    assert "mcp:db" in project.read("plugin-loom.yaml")
    assert project.json(".mcp.json")["mcpServers"] == {"mine": {"command": "mine"}, "db": db}
    assert not project.exists(".github/mcp.json")
    assert len(project.json(".codex/hooks.json")["hooks"]["PreToolUse"]) == 1
    project.write(dict.fromkeys(scripts))
    done = Caller(project, "claude").call(shell("claude", "ls"))
    assert "no-way" in done.stdout + done.stderr
    project.ok("check")


def test_apms_copy_for_codex_and_a_copy_with_crlf_are_no_edits(project, hosted, monkeypatch):
    monkeypatch.setitem(DEPLOYED, ".codex/agents/critic.toml", 'name = "critic"\n')
    install_with_apm(project, hosted("kit").commit(PACKAGE))
    project.write({path: text.replace("\n", "\r\n") for path, text in DEPLOYED.items()})
    project.ok("import", "--yes")
    assert "developer_instructions" in project.read(".codex/agents/critic.toml")
    assert not project.exists(".plugin-loom/rescued")


def test_apms_config_is_kept_for_what_was_left(project, hosted):
    install_with_apm(project, hosted("kit").commit(PACKAGE))
    project.write({"apm.yml": "name: app\ndependencies:\n  apm: [acme/kit]\n  lsp: [pyright]\n"})
    said = project.ok("import", "--yes").err
    assert "`dependencies.lsp` is not imported" in said
    assert "can now be deleted" not in said


@pytest.fixture
def user(home, hosted):
    """A user who has run `/plugin marketplace add acme/market`."""
    servers = {"mcpServers": {"crm": {"type": "http", "url": ""}, "docs": {"type": "http", "url": "https://d.example"}}}
    files = claude_plugin("kit", skills("plan") | {".mcp.json": json.dumps(servers)})
    files |= claude_plugin("loud", {"hooks/hooks.json": hooks_file("SessionStart", "echo hi")})
    hosted("market").commit(files | marketplace(kit="./plugins/kit", loud="./plugins/loud"))
    known = {"acme": {"source": {"source": "github", "repo": "acme/market"}, "installLocation": "/nowhere"}}
    user = Project(home, init=False)
    user.write({".claude/plugins/known_marketplaces.json": json.dumps(known)})
    return user


def test_a_marketplace_that_only_the_user_knows_and_a_placeholder_server(project, user):
    project.write({".claude/settings.json": '{"enabledPlugins": {"kit@acme": true}}'})
    [left] = [found for found in project.ok("import", "-y", "--json").json["problems"] if "crm" in found["message"]]
    assert (left["code"], left["severity"]) == ("not-imported", "note")
    assert project.names(".claude/skills") == ["plan"]
    assert list(project.json(".mcp.json")["mcpServers"]) == ["docs"]
    _, verb, *words = left["hint"].split("`")[1].replace("URL", "https://crm.example").split()
    project.ok(verb, *words, "-y")
    assert "crm" in project.json(".mcp.json")["mcpServers"]


def test_the_users_own_plugins_go_into_the_global_set(project, user):
    settings = '{"enabledPlugins": {"kit@acme": true, "loud@acme": true}}'
    user.write({".claude/settings.json": settings})
    assert "`loud@acme` is not imported" in project.ok("import", "-g", "-y").err
    assert user.names(".claude/skills") == ["plan"]
    assert list(user.json(".claude/.claude.json")["mcpServers"]) == ["docs"]
    assert user.read(".claude/settings.json") == settings
    assert project.snapshot() == {}
