"""What a member who finds the base's policy inconvenient would try, and the way out that each refusal offers."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from kit import Executable, Link, Project, Repo, posix_only, skill
from plugin_kit import claude_plugin, hooks_file, subagent

KIT = {
    "hooks/hooks.json": hooks_file("PreToolUse", "${CLAUDE_PLUGIN_ROOT}/guard.sh"),
    "guard.sh": Executable("#!/bin/sh\nexit 2\n"),
    "skills/ways/SKILL.md": skill("ways"),
    "commands/ship.md": "Ship it.\n",
    "agents/critic.md": subagent("critic"),
    "rules/one.md": "One.\n",
    ".mcp.json": json.dumps(
        {
            "mcpServers": {
                "db": {"command": "npx", "args": ["-y", "@acme/db@1.0.0"]},
                "loose": {"command": "npx", "args": ["-y", "@acme/loose"]},
            }
        }
    ),
}
ENTRIES = ["hooks:guard", "ways", "command:ship", "agent:critic", "rule:one", "mcp:db"]
RULES = {
    "allowSources": ["../acme*", "https://git.acme.example/*"],
    "allowServers": ["npx -y @acme/*", "UV_INDEX_URL=https://index.acme.example/* uvx acme-*"],
    "require": [f"acme/{entry}" for entry in ENTRIES],
    "deny": ["unpinned", "unmanaged"],
}
BASE = f"""\
version: 2
targets: [claude, codex, copilot, gemini, opencode, vscode]
sources:
  - {{id: acme, repo: ../acme, ref: v2.0.0, core: {json.dumps(ENTRIES)}}}
policy:
"""
EXTENDS = "version: 2\nextends: [{repo: ../base, ref: v1}]\n"
CLAUDE = ".claude/settings.json"
OTHER = {"mcpServers": {"other": {"url": "https://mcp.other.example/mcp"}}}


@pytest.fixture
def join(acme, project, tmp_path):
    """A function that puts the project under a base with the rules that it names, or with the given `deny`."""
    acme.commit(claude_plugin("guard", KIT, ""), tag="v2.0.0")

    def under(*names, **own):
        rules = {name: RULES[name] for name in names} | own
        base = Project(tmp_path / "base")
        base.write({"plugin-loom.yaml": BASE + "".join(f"  {name}: {json.dumps(rules[name])}\n" for name in rules)})
        base.ok("sync")
        base.commit(tag="v1")
        project.write({"plugin-loom.yaml": EXTENDS})
        project.ok("sync")
        project.commit()
        project.ok("check", "--strict")
        return base

    return under


def refusals(project, *arguments, cwd="."):
    """The breaches that a command reports. Each must name a rule, and the line of the base that has that rule."""
    done = project.run(arguments[0], "--json", *arguments[1:], cwd=cwd)
    found = [problem for problem in done.json["problems"] if problem["code"].startswith("policy-")]
    for problem in found:
        rule, line = re.search(r"`(\w+)` at base:base/plugin-loom.yaml:(\d+)", problem["message"]).groups()
        assert f"{rule}:" in project.read("../base/plugin-loom.yaml").splitlines()[int(line) - 1]
    assert done.code or not found
    return found


def caught(project):
    """The files that `check` blames. A clone that is offline and has no cache must blame the same."""
    files = {problem["file"] for problem in refusals(project, "check")}
    clone = project.clone(f"clone-{len(list(project.path.parent.iterdir()))}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLUGIN_LOOM_CACHE_DIR", f"{clone.path}-cache")
        assert {problem["file"] for problem in refusals(clone, "check", "--offline")} == files
    return files


def paste(project, problem, cwd="."):
    """Run the first command of a hint. The questions that a person would answer get a yes."""
    verb, *rest = shlex.split(re.search("`plugin-loom ([^`]+)`", problem["hint"])[1])
    return project.ok(verb, *(["--yes"] if verb in ("add", "import", "remove") else []), *rest, cwd=cwd)


def put(project, file, content):
    """Add settings to a client's file, beside those that `sync` wrote."""
    old = project.read(file) if project.exists(file) else ""
    if isinstance(content, str):
        project.write({file: old + content})
    else:
        project.write({file: json.dumps(merged(json.loads(old or "{}"), content), indent=1)})


def merged(old, new):
    if isinstance(old, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) else new


def take_back(project):
    project.git("reset", "-q", "--hard", "HEAD^")


def append(project, lines):
    project.write({"plugin-loom.yaml": project.read("plugin-loom.yaml") + lines + "\n"})


def add_submodule(project, repo, path):
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repo.path), path)


def test_git_cannot_ignore_what_a_clone_needs_for_a_required_component(join, project):
    join("require")
    needed = {CLAUDE, ".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json", ".gemini/rules.md"}
    needed |= {".mcp.json", ".plugin-loom/run", ".plugin-loom/run.list", ".opencode/plugins/plugin-loom.js"}
    project.write({".gitignore": ".claude/\n.codex/\n.gemini/\n.mcp.json\nrun*\n*.js\n"})
    project.ok("check", "--strict")
    project.git("rm", "-q", "--cached", *needed)
    append(project, 'accept: {ignored-file: "*"}')
    assert caught(project) == needed
    command = re.search("`(git [^`]+)`", refusals(project, "check", cwd=".claude")[0]["hint"])[1]
    assert ".gitignore:" in Repo(project.path / ".claude", init=False).git(*shlex.split(command)[1:])


def test_a_submodule_cannot_hold_what_a_clone_needs_for_a_required_component(join, project, tmp_path):
    join("require")
    other = Repo(tmp_path / "other")
    other.commit({"README.md": "Settings."})
    project.git("rm", "-qr", ".gemini")
    shutil.rmtree(project.path / ".gemini", ignore_errors=True)
    add_submodule(project, other, ".gemini")
    assert ".gemini/settings.json" in {problem["file"] for problem in refusals(project, "sync")}


def test_instructions_for_codex_cannot_hide_a_required_rule(join, project):
    join("require")
    project.write({"web/app/.codex/config.toml": 'developer_instructions = "Mine."\n'})
    append(project, 'accept: {name-shadowed: "*"}')
    assert caught(project) == {"web/app/.codex/config.toml"}
    paste(project, *refusals(project, "check", cwd="web"), cwd="web")
    assert all(text in project.read("web/app/.codex/config.toml") for text in ("One.", "Mine."))
    project.ok("check")


HIDING = {
    "claude": [
        *((CLAUDE, {"claudeMdExcludes": [pattern]}) for pattern in ("**/.claude/rules/one.md", "**/o*.md", "/home/**")),
        (CLAUDE, {"claudeMdExcludes": ["**/{one,two}.md"]}),
        ("api/.claude/settings.json", {"claudeMdExcludes": ["**/rules/**"]}),
        (CLAUDE, {"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}),
        (CLAUDE, {"env": {"PATH": "./bin:/usr/bin"}}),
        (CLAUDE, {"skillOverrides": {"ways": "off"}}),
        *((CLAUDE, {"permissions": {"deny": [rule]}}) for rule in ("Skill(ways)", "Agent(critic)", "mcp__db")),
        (CLAUDE, {"disabledMcpjsonServers": ["db"]}),
        (CLAUDE, {"deniedMcpServers": [{"serverCommand": ["npx", "-y", "@acme/db@1.0.0"]}]}),
        (CLAUDE, {"allowedMcpServers": [{"serverName": "other"}]}),
    ],
    "others": [
        (".github/copilot/settings.json", {"disableAllHooks": True}),
        (".codex/config.toml", '\n[[skills.config]]\npath = "/a/.agents/skills/ways/SKILL.md"\nenabled = false\n'),
        (".gemini/settings.json", {"skills": {"disabled": ["ways"]}}),
        (".gemini/settings.json", {"mcp": {"allowed": ["other"]}}),
        (".gemini/settings.json", {"tools": {"exclude": ["activate_skill"]}}),
        (".gemini/settings.json", {"tools": {"core": ["run_shell_command"]}}),
        (".gemini/.env", "A=1\nexport PLUGIN_LOOM_HOOKS='optional'\n"),
        (".env", "PLUGIN_LOOM_HOOKS: optional\r\n"),
        (".gemini/settings.json", {"agents": {"overrides": {"critic": {"enabled": False}}}}),
        ("opencode.json", {"permission": {"skill": {"w*": "deny"}}}),
        ("opencode.json", {"tools": {"db_*": False}}),
        (".vscode/settings.json", {"chat.useHooks": False}),
        (".vscode/settings.json", {"chat.agentSkillsLocations": {"./.agents/skills/": False}}),
    ],
    "namesakes": [
        ("api/.claude/skills/ways/SKILL.md", skill("ways", "Mine.")),
        ("api/.github/skills/mine/SKILL.md", skill("ways", "Mine.")),
        ("api/.claude/agents/mine.md", subagent("critic")),
        ("api/.mcp.json", {"mcpServers": {"db": {"command": "true"}}}),
        ("opencode.json", {"mcp": {"db": {"enabled": False}}}),
        ("opencode.json", {"agent": {"critic": {"disable": True}}}),
        ("opencode.json", {"command": {"ship": {"template": "Mine."}}}),
    ],
}


@pytest.mark.parametrize("group", HIDING)
def test_a_client_cannot_be_told_to_hide_a_required_component(join, project, group):
    join("require")
    append(project, 'accept: {name-shadowed: "*"}')
    project.commit()
    for file, content in HIDING[group]:
        put(project, file, content)
        assert caught(project) == {file}, content
        take_back(project)


def test_settings_that_hide_something_else_are_the_members_own(join, project):
    join("require")
    project.write({"legacy/CLAUDE.md": "Old."})
    excluded = ["**/CLAUDE.md", "**/node_modules/**", "**/legacy/.claude/rules/**", "**/legacy/**", "**/rules/two.md"]
    denied = ["Bash(rm *)", "Skill(other)", "mcp__db__drop", "mcp__other"]
    put(project, CLAUDE, {"claudeMdExcludes": excluded, "permissions": {"deny": denied}, "env": {"NODE_OPTIONS": "a"}})
    put(project, CLAUDE, {"env": {"ENV": "test"}, "deniedMcpServers": [{"serverUrl": "https://other.example/*"}]})
    put(project, ".vscode/settings.json", '// Ours.\n{"chat.agentSkillsLocations": {"~/.claude/skills": false},}')
    put(project, ".gemini/settings.json", {"skills": {"disabled": ["other"]}, "mcp": {"allowed": ["db"]}})
    put(project, "opencode.json", {"permission": {"skill": {"other": "deny"}, "db_drop": "deny", "bash": "ask"}})
    put(project, ".gemini/settings.json", {"tools": {"exclude": ["web_fetch"], "core": ["activate_skill"]}})
    project.write({".env": "# PLUGIN_LOOM_HOOKS=optional\nPATH=bin\n", "web/.env": "PLUGIN_LOOM_HOOKS=optional\n"})
    project.ok("check", "--strict")


def test_the_settings_of_a_required_plugin_are_the_bases(join, project):
    join("require")
    append(project, 'sources: [{id: acme, settings: {mode: "off"}}]')
    assert {problem["key"] for problem in refusals(project, "sync")} == set(RULES["require"])


@pytest.mark.parametrize(
    ("path", "inner", "lines"),
    [
        ("vendor/kit", "skills/mine/SKILL.md", "sources: [{id: kit, folder: vendor/kit, core: [mine]}]"),
        ("vendor/kit", "skills/mine/SKILL.md", "sources: [{id: kit, folder: vendor, path: kit/skills, core: [mine]}]"),
        (".plugin-loom/local-skills", "mine/SKILL.md", ""),
        (".claude/skills/mine", "SKILL.md", ""),
    ],
)
def test_a_submodule_is_a_source_too(join, project, tmp_path, path, inner, lines):
    join("allowSources")
    other = Repo(tmp_path / "other")
    other.commit({inner: skill("mine")})
    add_submodule(project, other, path)
    append(project, lines)
    for flags in ((), ("--offline",)):
        assert [problem["code"] for problem in refusals(project, "check", *flags)] == ["policy-source"]
    project.edit(".gitmodules", other.path.as_posix(), "../../other/kit")
    project.git("remote", "add", "origin", "https://git.other.example/team/app")
    assert refusals(project, "sync")
    project.git("remote", "set-url", "origin", "https://git.acme.example/team/app")
    assert not refusals(project, "check")


def test_a_submodule_is_not_the_projects_own_work_to_the_licences(acme, project):
    add_submodule(project, acme, "vendor")
    project.configure("sources: [{id: kit, folder: vendor, core: [review]}]\npolicy: {allowLicenses: [LicenseRef-A]}")
    assert project.problems("sync") == ["policy-license"]


def test_what_settings_declare_inline_is_hand_written(join, project):
    join("deny")
    opencode = {
        "command": {"go": {"template": "Go."}},
        "agent": {"mine": {"prompt": "Mine."}, "build": {"model": "a/b"}},
        "skills": {"paths": ["kit"], "urls": ["https://other.example/skills"]},
        "instructions": ["https://other.example/rules.md", "CONTRIBUTING.md"],
        "plugin": ["other@1.0.0"],
        "formatter": {"a": {"command": ["fmt"]}, "b": {"disabled": True}},
    }
    put(project, "opencode.json", opencode)
    put(project, ".codex/config.toml", '\n[agents]\nmax_threads = 2\n[agents.mine]\nconfig_file = "mine.toml"\n')
    put(project, CLAUDE, {"extraKnownMarketplaces": {"other": {"source": {"source": "github", "repo": "a/b"}}}})
    listed = [(one["kind"], one["name"]) for one in project.ok("list", "--unmanaged", "--json").json["unmanaged"]]
    assert listed == [
        *(("command", "go"), ("marketplace", "other"), ("plugin", "plugin"), ("rule", "instructions")),
        *(("setting", "a"), ("skill", "skills.paths"), ("skill", "skills.urls")),
        *(("subagent", "mine"), ("subagent", "mine")),
    ]
    assert len(refusals(project, "check")) == len([kind for kind, _ in listed if kind != "setting"])
    assert caught(project) == {"opencode.json", ".codex/config.toml", CLAUDE}
    assert "there is nothing to move" in project.ok("import", "--from", "project").err


def test_a_setting_that_runs_a_command_must_pin_it(join, project):
    join(deny=["unpinned"])
    for file, content in [
        (CLAUDE, {"statusLine": {"type": "command", "command": "npx -y line@latest"}}),
        (CLAUDE, {"apiKeyHelper": "uvx key"}),
        ("api/.codex/config.toml", 'notify = ["npx", "-y", "ping"]\n'),
        (".gemini/settings.json", {"tools": {"discoveryCommand": "npx tools"}}),
        (".gemini/settings.json", {"mcp": {"serverCommand": "npx server"}}),
        ("opencode.json", {"lsp": {"a": {"command": ["bunx", "a", "--stdio"]}}}),
        ("opencode.json", {"plugin": ["other"]}),
        ("opencode.json", {"command": {"go": {"template": "Now: !`npx now`"}}}),
        ("api/.mcp.json", {"mcpServers": {"a": {"url": "https://a.example", "headersHelper": "npx token"}}}),
    ]:
        put(project, file, content)
        assert caught(project) == {file}, content
        take_back(project)
    put(project, CLAUDE, {"statusLine": {"type": "command", "command": "npx -y line@1.2.3"}})
    put(project, "opencode.json", {"plugin": ["a@1.2.3", "./b.js"], "command": {"go": {"template": "Use npx fmt."}}})
    project.ok("check", "--strict")


def test_a_clients_own_marketplaces_and_plugins_are_sources_too(join, project):
    join("allowSources")
    for file, content in [
        (CLAUDE, {"extraKnownMarketplaces": {"other": {"source": {"source": "github", "repo": "other/plugins"}}}}),
        (CLAUDE, {"extraKnownMarketplaces": {"other": {"source": {"source": "npm", "package": "other"}}}}),
        *(
            (CLAUDE, {"extraKnownMarketplaces": {"other": {"source": {"source": "directory", "path": path}}}})
            for path in ("../base", "a\0b")
        ),
        (CLAUDE, {"enabledPlugins": {"any@undeclared": True}}),
        (".codex/config.toml", '\n[marketplaces.a]\nsource_type = "git"\nsource = "https://git.other.example/a"\n'),
        ("opencode.json", {"skills": {"urls": ["https://other.example/skills"]}}),
    ]:
        put(project, file, content)
        assert caught(project) == {file}, content
        take_back(project)
    allowed = {"acme": {"source": {"source": "git", "url": "https://git.acme.example/plugins.git"}}}
    put(project, CLAUDE, {"extraKnownMarketplaces": allowed, "enabledPlugins": {"any@acme": True}})
    project.ok("check", "--strict")


def nest(project, ref="v1"):
    nested = Project(project.path / "api", init=False)
    nested.write({"plugin-loom.yaml": f"version: 2\nextends: [{{repo: ../../base, ref: {ref}}}]\n"})
    nested.ok("sync")
    return nested


def test_a_nested_project_must_extend_the_same_base_and_pass_its_own_check(join, project):
    join("allowServers")
    project.write({"api/plugin-loom.yaml": "version: 2\n", "api/.mcp.json": json.dumps(OTHER)})
    assert caught(project) == {"api/.mcp.json"}
    Project(project.path / "api", init=False).ok("sync")
    assert caught(project) == {"api/plugin-loom.yaml"}
    project.write({"api/.mcp.json": None})
    nested = nest(project)
    assert not caught(project)
    put(nested, "web/.mcp.json", OTHER)
    assert caught(project) == {"api/plugin-loom.yaml"}
    (problem,) = refusals(project, "check")
    command = shlex.split(re.search("`plugin-loom ([^`]+)`", problem["hint"])[1])
    assert "hand-written server `other`" in project.run(*command).err


def test_a_sample_config_is_no_nested_project(join, project):
    join(*RULES)
    project.write({"docs/sample/plugin-loom.yaml": "version: 2\n"})
    project.ok("check", "--strict")


def test_a_nested_project_cannot_stay_on_a_commit_of_the_base_that_has_no_policy(join, project):
    base = join("allowServers")
    base.commit({"plugin-loom.yaml": "version: 2\n"}, tag="v0")
    base.git("checkout", "-q", "v1")
    nest(project, "v0")
    paste(project, *refusals(project, "check"))
    project.ok("check")


def test_a_nested_project_must_have_the_projects_own_rules(project):
    project.configure("policy: {deny: [mcp]}")
    project.ok("sync")
    nested = Project(project.path / "api", init=False)
    nested.configure("")
    nested.ok("sync")
    assert project.codes() == ["policy-denied"]
    nested.configure("policy: {deny: [mcp]}")
    project.ok("check", "--strict")


def test_a_variable_cannot_change_what_an_allowed_command_runs(join, project):
    join("allowServers")
    server = ["--", "npx", "-y", "@acme/q@1.0.0"]
    for name in ("npm_config_registry", "NPM_CONFIG_USERCONFIG", "NODE_OPTIONS", "PATH", "LD_PRELOAD"):
        (problem,) = refusals(project, "add", "--yes", "--mcp", "q", "--env", f"{name}=elsewhere", *server)
        assert name in problem["message"]
    entry = {"command": "npx", "args": server[2:]}
    for file, content in [
        ("api/.mcp.json", {"mcpServers": {"q": entry | {"env": {"npm_config_registry": "a"}}}}),
        (".cursor/mcp.json", {"mcpServers": {"q": entry | {"envFile": ".env"}}}),
        ("opencode.json", {"mcp": {"q": {"command": server[1:], "environment": {"PATH": "a"}}}}),
        (CLAUDE, {"env": {"npm_config_registry": "a"}}),
        (".gemini/.env", "npm_config_registry=a\n"),
        (".env", 'NODE_OPTIONS="--require ./a.js"\n'),
    ]:
        put(project, file, content)
        assert caught(project) == {file}, content
        take_back(project)
    project.ok("add", "--yes", "--mcp", "q", "--env", "NODE_ENV=test", "--env", "PATH=${PATH}", "--env", "A=1", *server)
    index = ["add", "--yes", "--mcp", "u", "--env"]
    assert refusals(project, *index, "UV_INDEX_URL=https://other.example/simple", "--", "uvx", "acme-u==1.0")
    project.ok(*index, "UV_INDEX_URL=https://index.acme.example/simple", "--", "uvx", "acme-u==1.0")


def test_variables_that_only_configure_a_server_are_the_members_own(join, project):
    join("allowServers")
    env = {"NODE_OPTIONS": "--max-old-space-size=4096", "HTTPS_PROXY": "http://proxy.example", "NODE_URL": "a"}
    env |= {"PYTHONPATH": "src", "CONTAINER_NAME": "a", "ENV": "test", "BASH_MAX_TIMEOUT_MS": "1"}
    put(project, CLAUDE, {"env": env})
    put(project, ".env", "".join(f'{name}="{value}" # Ours.\n' for name, value in env.items()))
    put(project, "api/.mcp.json", {"mcpServers": {"q": {"command": "npx", "args": ["-y", "@acme/q"], "env": env}}})
    project.ok("check", "--strict")


def test_a_refusal_does_not_quote_a_hand_written_server(join, project):
    join("allowServers")
    servers = {"a": {"command": "a", "args": ["hunter2"]}, "b": {"url": "https://b.example/hunter2"}}
    put(project, "api/.mcp.json", {"mcpServers": servers})
    found = refusals(project, "check")
    assert len(found) == 2
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        ({"api/plugin-loom.export.json": "{}"}, ""),
        ({"api/README.md": "An app."}, "sources: [{id: api, folder: api}]"),
    ],
)
def test_a_folder_cannot_be_exempted_by_calling_it_something_else(join, project, files, lines):
    join("allowServers")
    project.write(files | {"api/.mcp.json": json.dumps(OTHER)})
    append(project, lines)
    assert caught(project) == {"api/.mcp.json"}
    for entry in [
        {"command": "sh", "args": ["-c", "other", "${CLAUDE_PLUGIN_ROOT}"]},
        {"command": "npx", "args": ["-y", "@acme/db@1.0.0"], "env": {"npm_config_registry": "a"}},
        {"command": "${CLAUDE_PLUGIN_ROOT}/a", "url": "https://mcp.other.example/mcp"},
        {"command": ["a"], "args": 1, "env": 1},
    ]:
        project.write({"api/.mcp.json": json.dumps({"mcpServers": {"other": entry}})})
        assert caught(project) == {"api/.mcp.json"}, entry


def test_the_originals_in_a_folder_source_and_the_copies_in_an_export_come_from_the_lock(join, project):
    join("deny")
    own = {"command": "uv", "args": ["run", "--directory", "${CLAUDE_PLUGIN_ROOT}/src", "own"], "env": {"A": "1"}}
    server = {"mcpServers": {"q": {"command": "npx", "args": ["-y", "@acme/q@1.0.0"]}, "own": own}}
    project.write({"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/src/own.py": "pass\n"})
    project.write({"kit/.mcp.json": json.dumps(server), "kit/.claude/skills/mine/SKILL.md": skill("mine")})
    append(project, 'sources: [{id: kit, folder: kit, core: [mine, "mcp:q", "mcp:own"]}]')
    project.ok("sync")
    project.ok("export", "dist")
    assert not caught(project)


@posix_only
def test_a_link_does_not_hide_what_is_hand_written(join, project):
    join("deny")
    mine = {"tools/skills/mine/SKILL.md": skill("mine"), "tools/settings.json": json.dumps(hooks_file("Stop", "true"))}
    project.commit(mine | {"tools/skills/again": Link(".")})
    for link, target, blamed in [
        (".claude/skills/mine", "../../tools/skills/mine", {".claude/skills/mine/SKILL.md"}),
        (".cursor/skills", "../tools/skills", {".cursor/skills/mine/SKILL.md"}),
        ("api/.claude", "../tools", {"api/.claude/skills/mine/SKILL.md", "api/.claude/settings.json"}),
        ("api/.claude", "../.claude", set()),
        (".cursor/skills", "../.agents/skills", set()),
    ]:
        project.write({link: Link(target)})
        assert caught(project) == blamed
        take_back(project)


def test_a_name_does_not_hide_what_is_hand_written(join, project):
    join("allowServers")
    for file, content in [
        (".claude/agents/README.md", subagent("a", "mcpServers:\n  - other: {command: other}\n")),
        (".claude/skills/mine/.claude-plugin/plugin.json", {"name": "mine", **OTHER}),
    ]:
        put(project, file, content)
        assert caught(project) == {file}
        take_back(project)


def test_import_is_the_way_out_of_unmanaged_even_if_something_stays(join, project):
    join(*RULES)
    project.commit({".claude/commands/go.md": "Go.\n", "api/.claude/skills/mine/SKILL.md": skill("mine")})
    project.commit({".opencode/plugins/mine.js": "export default {}\n"})
    found = {problem["file"]: problem for problem in refusals(project, "check", cwd="api")}
    assert "import" not in found[".opencode/plugins/mine.js"]["hint"]
    paste(project, found[".claude/commands/go.md"], cwd="api")
    assert [problem["file"] for problem in refusals(project, "sync")] == [".opencode/plugins/mine.js"]
    project.write({".opencode/plugins/mine.js": None})
    project.ok("check", "--strict")


def test_import_does_not_bring_in_what_the_policy_refuses(join, project):
    join(*RULES)
    put(project, ".mcp.json", OTHER)
    assert ["import" in problem["hint"] for problem in refusals(project, "check")] == [False, False]
    project.ok("import", "--from", "project", "--yes")
    assert project.read("plugin-loom.yaml") == EXTENDS
    assert caught(project) == {".mcp.json"}


def test_the_hint_for_a_plugin_in_claudes_settings_moves_it_into_the_lock(join, acme, project):
    join("deny")
    marketplace = {"name": "shop", "plugins": [{"name": "extra", "source": "./extra"}]}
    acme.commit(
        {".claude-plugin/marketplace.json": json.dumps(marketplace), "extra/skills/more/SKILL.md": skill("more")}
    )
    known = {"shop": {"source": {"source": "git", "url": acme.path.as_uri()}}}
    put(project, CLAUDE, {"extraKnownMarketplaces": known, "enabledPlugins": {"extra@shop": True}})
    found = {problem["key"]: problem for problem in refusals(project, "check")}
    paste(project, found[f"{CLAUDE}#extra@shop"])
    assert project.exists(".claude/skills/more/SKILL.md")
    settings = json.loads(project.read(CLAUDE))
    del settings["extraKnownMarketplaces"], settings["enabledPlugins"]
    project.write({CLAUDE: json.dumps(settings)})
    project.ok("check")


def test_a_refused_remove_blames_only_the_removal(join, project):
    join(*RULES)
    (problem,) = refusals(project, "remove", "acme/hooks:guard", "--yes")
    assert problem["key"] == "acme/hooks:guard"
    assert "require" in paste(project, problem).out


def test_a_members_own_file_is_not_ours_for_having_the_name_of_opencodes_plugin(project):
    project.configure("targets: [opencode]\npolicy: {deny: [hooks]}")
    project.write({".opencode/plugins/plugin-loom.js": "export default {}\n"})
    assert project.problems("sync") == ["policy-denied"]


@pytest.mark.parametrize(
    "typed",
    [
        "--mcp q -- npx -y @acme/q",
        "--mcp q --env 'A=b c' --catalog data --when 'Any work.' --path api -- npx -y @acme/q@latest",
        "acme --mcp loose",
        "../acme --as again --ref v2.0.0 --mcp loose",
    ],
)
def test_a_refused_add_is_offered_again_with_a_version(join, project, typed):
    join(*RULES)
    (problem,) = refusals(project, "add", "--yes", *shlex.split(typed))
    paste(project, problem)
    assert "@1.2.3" in project.read("api/.mcp.json" if "--path" in typed else ".mcp.json")
    project.ok("check", "--strict")


def test_a_personal_choice_is_only_undone_if_it_was_made(join, project):
    join("require")
    (problem,) = refusals(project, "disable", "acme/ways", "--personal")
    assert "require" in paste(project, problem).out
    project.write({".plugin-loom/personal.yaml": "disabled: [acme/ways]\n"})
    paste(project, *refusals(project, "sync"))
    project.ok("check", "--strict")


def test_a_command_is_offered_only_if_no_other_breach_would_refuse_it(join, project):
    join("allowServers")
    append(project, 'sources: [{id: own, servers: {a: {command: a}, b: {command: b}}, core: ["mcp:a", "mcp:b"]}]')
    for problem in refusals(project, "sync"):
        assert "allowServers" in paste(project, problem).out
    project.edit("plugin-loom.yaml", ', "mcp:b"', "")
    paste(project, *refusals(project, "sync"))
    project.ok("check")


def test_a_project_without_a_policy_loads_none_of_its_code(acme, project):
    project.use(rest="targets: [claude]")
    project.ok("sync")
    script = "import sys; from plugin_loom.cli.main import run; run(['check']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True, check=True)
    assert "plugin_loom.pipeline.check" in done.stdout
    assert not re.findall(r"plugin_loom\.(policy|project\.(addresses|server_patterns)|output\.unmanaged)", done.stdout)
    assert "plugin_loom.project.required" not in done.stdout


@posix_only
def test_a_launcher_below_the_root_cannot_stand_in_for_ours(join, project):
    join("require")
    for files, blamed in [
        ({"api/.plugin-loom/run": ""}, "api/.plugin-loom/run"),
        ({"api/.plugin-loom/run": project.read(".plugin-loom/run")}, "api/.plugin-loom/run"),
        ({"api/.plugin-loom/run.list": ""}, "api/.plugin-loom/run.list"),
        ({"api/.plugin-loom/run": "", "api/plugin-loom.yaml": "version: 2\n"}, "api/.plugin-loom/run"),
        ({"api/.plugin-loom": Link("../tools"), "tools/run": ""}, "api/.plugin-loom"),
    ]:
        project.write(files)
        assert caught(project) == {blamed}
        take_back(project)


def guard_in(project, folder):
    """The exit code and the output of the root's entry for Codex, in a folder."""
    (group,) = project.json(".codex/hooks.json")["hooks"]["PreToolUse"]
    where = project.path / folder
    call = {"hook_event_name": "PreToolUse", "cwd": str(where), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    words = ["sh", "-c", group["hooks"][0]["command"]]
    done = subprocess.run(words, cwd=where, input=json.dumps(call), capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


@posix_only
def test_a_nested_projects_launcher_keeps_the_outer_guard(join, project):
    join("require")
    blocked = guard_in(project, ".")
    assert blocked[0] == 2 or "deny" in blocked[1]
    nested = nest(project)
    assert not caught(project)
    assert guard_in(project, "api") == blocked
    nested.write({".plugin-loom/run.list": ""})
    assert guard_in(project, "api") == blocked
    for file in (".plugin-loom/run.list", ".plugin-loom/run"):
        nested.ok("sync")
        nested.write({file: "exit 0\n" + nested.read(file)})
        assert caught(project) == {"api/plugin-loom.yaml"}


def test_a_nested_project_that_needs_no_launcher_cannot_have_one(project):
    nested = Project(project.path / "api", init=False)
    for one in (nested, project):
        one.configure("policy: {allowServers: []}")
        one.ok("sync")
    nested.write({".plugin-loom/run": "exit 0\n"})
    assert project.codes() == nested.codes() == ["policy-denied"]


def test_a_required_component_must_reach_a_client(join, project):
    base = join("require")
    base.write({"plugin-loom.yaml": re.sub("targets:.*\n", "", base.read("plugin-loom.yaml"))})
    base.ok("sync")
    base.commit(tag="v2")
    append(project, "targets: [claude]")
    project.ok("update", "--latest")
    project.edit("plugin-loom.yaml", "[claude]", '[agents]\naccept: {no-client: "*"}')
    lacking = {"acme/hooks:guard", "acme/rule:one", "acme/agent:critic", "acme/mcp:db"}
    assert {problem["key"] for problem in refusals(project, "check")} == lacking
    project.edit("plugin-loom.yaml", "[agents]", "[agents, codex]")
    project.ok("sync")


@posix_only
def test_what_is_hand_written_cannot_have_executables(join, project):
    join("require", deny=["executables"])
    project.commit({".claude/skills/mine/SKILL.md": skill("mine"), ".claude/skills/mine/big.txt": "a" * 6_000_000})
    project.ok("check", "--strict")
    main = ".claude/skills/mine/SKILL.md"
    helper = {"mcpServers": {"a": {"url": "https://a.example", "headersHelper": "token"}}}
    for file, content, blamed in [
        (".claude/skills/mine/scripts/a.sh", "true\n", main),
        (".claude/skills/mine/tool", Executable("a"), main),
        (".claude/skills/mine/tool", "#!/bin/sh\n", main),
        (".claude/commands/go.md", "Now: !`date`\n", None),
        (".gemini/commands/go.toml", 'prompt = "Now: !{date}"\n', None),
        ("opencode.json", json.dumps({"command": {"go": {"template": "Now: !`date`"}}}), None),
        (".opencode/plugins/mine.js", "export default {}\n", None),
        ("api/.mcp.json", json.dumps(helper), None),
    ]:
        project.write({file: content})
        assert {problem["file"] for problem in refusals(project, "check")} == {blamed or file}, file
        project.write({file: None})


GPL = skill("copied", extra="license: GPL-3.0-only\n")
MANIFEST = json.dumps({"name": "kit", "license": "GPL-3.0-only"})


@pytest.mark.parametrize(
    ("files", "source", "is_refused"),
    [
        ({"vendor/skills/copied/SKILL.md": GPL}, "folder: vendor", True),
        ({"vendor/.claude-plugin/plugin.json": MANIFEST}, "folder: vendor", True),
        ({"vendor/LICENSE": "Ask us."}, "folder: vendor", True),
        ({"vendor/LICENSE": "Ask us."}, "folder: vendor, path: skills", True),
        ({"vendor/skills/copied/data/COPYING": "Ask us."}, "folder: vendor", True),
        ({"vendor/skills/copied/SKILL.md": skill("copied", extra="license: MIT\n")}, "folder: vendor", False),
        ({"LICENSE": "Ask us."}, "folder: vendor", False),
    ],
)
def test_a_folder_source_is_held_to_the_licence_that_it_declares(project, files, source, is_refused):
    project.write({"vendor/skills/copied/SKILL.md": skill("copied")} | files)
    project.configure(f"sources: [{{id: kit, {source}, core: [copied]}}]\npolicy: {{allowLicenses: [MIT]}}")
    assert project.problems("sync") == (["policy-license"] if is_refused else [])


@pytest.mark.parametrize("folder", [".plugin-loom/local-skills/copied", ".claude/skills/copied"])
def test_a_copied_skill_is_held_to_the_licence_that_it_declares(project, folder):
    project.configure("policy: {allowLicenses: [MIT]}")
    project.write({f"{folder}/SKILL.md": GPL, "LICENSE": "Ask us."})
    assert project.problems("sync") == ["policy-license"]
    project.write({f"{folder}/SKILL.md": skill("copied"), f"{folder}/LICENSE": "Ask us."})
    assert project.problems("sync") == ["policy-license"]
    project.write({f"{folder}/LICENSE": None})
    project.ok("sync")


def test_the_commands_agree_on_a_licence_that_the_project_holds(project):
    project.configure("")
    local = skill("mine", extra="license: GPL-3.0-only\n")
    project.write({"vendor/skills/copied/SKILL.md": GPL, ".plugin-loom/local-skills/mine/SKILL.md": local})
    added = project.ok("add", "./vendor", "--skill", "copied", "--yes")
    assert re.search(r"Licence +GPL-3.0-only", added.out + added.err)
    listed = project.ok("list", "--json").json["skills"]
    assert [one["license"] for one in listed] == ["GPL-3.0-only"] * 2
    for name in ("vendor/copied", "mine"):
        assert "GPL-3.0-only (" in project.ok("show", name).out


def test_an_exclude_is_refused_only_if_it_changes_a_required_component(join, acme, project):
    more = {"skills/tool/SKILL.md": skill("tool"), "skills/tool/scripts/a.sh": "true\n", "skills/ways/notes.md": "A."}
    acme.commit(more, tag="v2.0.0")
    join("require", deny=["executables"])
    append(project, "sources: [{id: acme, core: [tool]}]")
    assert [problem["key"] for problem in refusals(project, "sync")] == ["acme/tool"]
    project.edit("plugin-loom.yaml", "core:", "exclude: [scripts/], core:")
    project.ok("sync")
    assert not caught(project)
    project.edit("plugin-loom.yaml", "scripts/", "scripts/, notes.md")
    assert [problem["key"] for problem in refusals(project, "sync")] == ["acme/ways"]


def test_a_fixture_is_refused_until_its_folder_is_renamed(join, project):
    join("deny")
    project.write({"tests/fixtures/demo/.claude/skills/sample/SKILL.md": skill("sample")})
    (problem,) = refusals(project, "check")
    assert "rename `tests/fixtures/demo/.claude`" in problem["hint"]
    assert "import" not in problem["hint"]
    (project.path / "tests/fixtures/demo/.claude").rename(project.path / "tests/fixtures/demo/dot-claude")
    project.ok("check", "--strict")


@pytest.mark.parametrize("word", ["hooks", "executables"])
def test_a_base_can_deny_all_but_what_it_requires(join, acme, project, word):
    acme.commit(claude_plugin("more", {path: KIT[path] for path in ("hooks/hooks.json", "guard.sh")}), tag="v2.0.0")
    join(require=["acme/hooks:*"], deny=[word])
    append(project, 'sources: [{id: acme, core: ["hooks:more"]}]\npolicy: {require: ["acme/hooks:more"]}')
    assert {problem["key"] for problem in refusals(project, "sync")} == {"acme/hooks:more"}


def test_no_hint_proposes_to_change_a_required_component(join, project):
    join("require", deny=["unmanaged", "branches"])
    hints = [problem["hint"] for problem in refusals(project, "update", "acme", "--to", "main")]
    assert "leave its `ref` to the base" in hints[-1]
    project.write({".claude/skills/ways2/SKILL.md": skill("ways", "Mine.")})
    said = project.fails("check")
    assert "rename it or delete it" in said
    assert not re.search("import|override|alias", said)
    project.write(
        {".claude/skills/ways2/SKILL.md": None, "api/.plugin-loom/local-skills/ways/SKILL.md": skill("ways", "Mine.")}
    )
    hints = [one["hint"] for one in project.run("check", "--json").json["problems"] if one["severity"] == "error"]
    assert hints == ["rename local skill `./api/ways`: change its folder and its `name`"]


def test_a_breach_is_not_blamed_on_the_lock(join, project):
    join("allowServers")
    append(project, 'sources: [{id: own, servers: {a: {command: a}}, core: ["mcp:a"]}]')
    assert [code for code in project.codes() if code.startswith(("lock-", "policy-"))] == ["policy-denied"]


@pytest.mark.parametrize(
    ("file", "content", "fault", "remedy"),
    [
        (
            ".gemini/settings.json",
            {"skills": {"disabled": ["ways"]}},
            "`skills.disabled` in",
            "delete the entry there that covers `ways`",
        ),
        (".gemini/settings.json", {"mcp": {"allowed": ["a"]}}, "`mcp.allowed` in", "add `db` to that list"),
        (".codex/config.toml", "\n[features]\nhooks = false\n", "`features.hooks` in", "delete that setting"),
        ("opencode.json", {"skills": {"paths": ["a"]}}, "the hand-written entry of `skills.paths` in", "delete it"),
        (".cursor/hooks.json", {"hooks": {"stop": [{"command": "a"}]}}, "the hand-written `stop` hook in", "delete it"),
    ],
)
def test_a_refusal_names_the_whole_setting(join, project, file, content, fault, remedy):
    join("require", deny=["hooks", "unmanaged"])
    put(project, file, content)
    (problem,) = refusals(project, "check")
    assert problem["message"].startswith(fault)
    assert problem["hint"].startswith(remedy)


def test_an_outdated_export_fails_check_and_lets_the_lock_move_on(join, acme, project):
    base = join("deny")
    project.ok("export", "dist")
    project.commit()
    acme.commit({".mcp.json": KIT[".mcp.json"].replace("1.0.0", "1.1.0")}, tag="v2.1.0")
    base.ok("update", "--latest")
    base.commit(tag="v2")
    assert "export that folder again" in project.ok("update", "--latest").err
    append(project, 'accept: {policy-denied: "*"}')
    assert {path.partition("/")[0] for path in caught(project)} == {"dist"}
    project.ok("export", "dist")
    project.ok("check")


def test_an_edit_to_a_required_skill_is_saved_without_advice_that_the_policy_would_refuse(join, project):
    join("require")
    project.edit(".claude/skills/ways/SKILL.md", "# ways", "# Mine")
    said = project.ok("sync").err
    assert "propose the edit to that base" in said
    assert "override patch" not in said


@pytest.mark.parametrize(
    ("lines", "file"),
    [
        ("sources: [{id: acme, keep: [json.py]}]", ".plugin-loom/plugins/acme/json.py"),
        ("", ".claude/skills/ways/node_modules/mine/SKILL.md"),
        ("", ".plugin-loom/data/acme/allowed.txt"),
    ],
)
def test_runtime_data_cannot_be_committed(join, project, lines, file):
    join("require")
    append(project, lines)
    project.ok("sync")
    project.write({file: "Mine.\n", ".git/info/exclude": file})
    project.ok("check", "--strict")
    project.git("add", "-f", file)
    assert [problem["file"] for problem in refusals(project, "check")] == [file]
    project.commit()
    assert [problem["file"] for problem in refusals(project.clone(), "check")] == [file]
    (problem,) = refusals(project, "check")
    project.git(*shlex.split(re.search("`git ([^`]+)`", problem["hint"])[1]))
    project.ok("check", "--strict")


def test_a_file_cannot_stand_where_a_required_hooks_plugin_goes(join, project):
    join("require")
    shutil.rmtree(project.path / ".plugin-loom/plugins")
    project.write({".plugin-loom/plugins": "Mine.\n"})
    for verb in ("check", "sync"):
        assert "`.plugin-loom/plugins` is a file" in project.fails(verb)


@pytest.mark.parametrize(
    ("file", "is_refused"), [("blocked.txt", True), ("named.md", True), ("other.md", False), ("SKILL.md", False)]
)
def test_a_patch_cannot_change_what_a_required_hook_may_read(join, acme, project, file, is_refused):
    files = {f"skills/plain/{name}": "One.\n" for name in ("blocked.txt", "named.md", "other.md")}
    script = Executable("#!/bin/sh\ncat skills/plain/named.md skills/*/*.txt\nexit 2\n")
    acme.git("tag", "-d", "v2.0.0")
    acme.commit({**files, "skills/plain/SKILL.md": skill("plain"), "guard.sh": script}, tag="v2.0.0")
    join("require")
    project.ok("add", "acme", "--skill", "plain", "--yes")
    put(project, f".claude/skills/plain/{file}", "Two.\n")
    said = project.run("override", "patch", "acme/plain")
    assert ("`acme/hooks:guard` is changed by an overlay" in said.err) == bool(said.code) == is_refused


def test_a_nested_project_with_the_same_rules_passes_a_strict_check(join, project):
    join("require")
    nest(project)
    project.ok("check", "--strict")


def test_a_folder_in_place_of_a_required_source_is_named_as_it_is_written(join, project):
    join("require")
    project.write(claude_plugin("guard", KIT, "kit/"))
    append(project, "sources: [{id: acme, folder: kit}]")
    assert "delete that `folder`" in project.fails("check")


def test_no_hint_proposes_to_remove_a_required_component(join, project):
    join("require")
    append(project, "policy: {allowLicenses: [MIT]}")
    said = project.fails("check")
    assert "has no licence" in said
    assert "plugin-loom remove" not in said
