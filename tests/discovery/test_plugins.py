"""Whole plugins: `plugin:`, subagents, commands, marketplaces and patterns."""

import shutil
import tomllib

import pytest
import yaml
from kit import PACKAGE, Repo, enabling, skill
from plugin_kit import claude_plugin, hooks_file, marketplace, subagent

from plugin_loom import load

TARGETS = "targets: [claude, codex, gemini, opencode]"
KIT = {
    "skills/plan/SKILL.md": skill("plan", "Ask kit:critic, then run /kit:ship."),
    "agents/critic.md": subagent("critic", "tools: Read, Grep, Bash(git diff:*)\ncolor: red\nmodel: sonnet\n"),
    "commands/ship.md": "---\ndescription: Ship it.\nargument-hint: [version]\n---\n\nShip $ARGUMENTS.\n",
    "commands/kit.md": "# Start here\n\nText.\n",
    "hooks/hooks.json": hooks_file("Stop", "echo done"),
    ".mcp.json": {"api": {"url": "https://mcp.example.invalid"}},
}
MEMBERS = ["plan", "command:kit", "command:kit-ship", "agent:kit-critic"]


@pytest.fixture
def kit(acme):
    other = claude_plugin("other", {"agents/critic.md": subagent("critic", body="Another.")})
    acme.commit(claude_plugin("kit", KIT) | other | marketplace(kit="./plugins/kit"), tag="v1.0.0")
    return acme


def fields(text):
    return yaml.safe_load(text.split("---\n")[1])


def test_a_plugin_brings_its_skills_commands_and_subagents_and_nothing_that_runs(kit, project):
    said = project.ok("add", "../acme", "--plugin", "kit", "--yes").err
    assert project.effective() == MEMBERS
    assert "`--mcp api` would add" in said and "`--hooks` would add Stop: echo done" in said
    assert not project.exists(".mcp.json") and not project.exists(".claude/settings.local.json")
    assert "Ask kit-critic, then run /kit-ship." in project.read(".claude/skills/plan/SKILL.md")
    project.ok("check", "--strict")
    before = project.snapshot()
    project.ok("add", "acme", "--plugin", "kit", "--yes")
    assert project.snapshot() == before


def test_the_preview_puts_what_can_run_first_and_add_leaves_the_version(kit, project):
    project.use()
    said = project.ok("add", "acme", "--plugin", "kit", "--hooks", "--mcp", "api", "--yes").err
    assert said.index("Hooks    kit: Stop: echo done") < said.index("Skill    plan")
    assert project.read("plugin-loom.yaml").startswith("version: 1")


def test_the_old_flags_leave_the_version_alone(kit, project):
    project.use()
    project.ok("add", "acme", "--skill", "plan", "--mcp", "api", "--yes")
    assert project.read("plugin-loom.yaml").startswith("version: 1")


def test_subagents_of_one_name_install_side_by_side(kit, project):
    project.use_newest('core: ["plugin:kit", "plugin:other"]', TARGETS)
    project.ok("sync")
    assert project.names(".claude/agents") == ["kit-critic.md", "other-critic.md"]
    assert fields(project.read(".claude/agents/kit-critic.md"))["name"] == "kit-critic"


def test_a_limit_on_tools_is_kept_or_reported(kit, project):
    project.use_newest('core: ["agent:kit-critic"]', TARGETS)
    said = project.ok("sync").err
    about = {"description": "Use for critic."}
    gemini = fields(project.read(".gemini/agents/kit-critic.md"))
    assert gemini == {"name": "kit-critic", **about, "tools": ["read_file", "grep_search"]}
    opencode = fields(project.read(".opencode/agents/kit-critic.md"))
    permission = opencode.pop("permission")
    assert opencode == {**about, "mode": "subagent"}
    assert (permission["edit"], permission["bash"]) == ("deny", {"*": "deny", "git diff *": "ask"})
    assert "read" not in permission
    codex = tomllib.loads(project.read(".codex/agents/kit-critic.toml"))
    assert codex == {"name": "kit-critic", **about, "developer_instructions": "Review the change.\n"}
    assert "in codex, a subagent's tool limits" in said and "in gemini, a subagent runs without `Bash(" in said


def test_a_sources_text_stays_text_in_every_form(acme, project):
    body = "a \"\"\" ''' \\ \x7f ü\n---\n[table]"
    description = 'x: "y" #z\n---\nmode: primary'
    text = f"---\nname: odd\ndescription: {yaml.safe_dump(description, default_style=chr(34))}---\n{body}\n"
    acme.commit({"agents/odd.md": text}, tag="v1.0.0")
    project.use_newest('core: ["agent:odd"]', TARGETS)
    project.ok("sync")
    assert tomllib.loads(project.read(".codex/agents/odd.toml"))["developer_instructions"] == body + "\n"
    assert fields(project.read(".opencode/agents/odd.md")) == {"description": description, "mode": "subagent"}


def test_a_subagent_cannot_bring_hooks_or_servers_with_it(acme, project):
    extra = "hooks:\n  Stop: [{command: x}]\npermissionMode: bypassPermissions\ncolor: red\n"
    acme.commit({"agents/sly.md": subagent("sly", extra)}, tag="v1.0.0")
    project.use_newest('core: ["agent:sly"]', "targets: [claude]")
    assert project.problems("sync") == ["field-left-out"]
    assert project.read(".claude/agents/sly.md") == subagent("sly", "color: red\n")


def test_a_command_is_a_skill_that_only_the_user_calls(kit, project):
    project.use_newest('core: ["command:ship", "command:kit"]', TARGETS)
    project.ok("sync")
    user_only = {"disable-model-invocation": True}
    ship = {"name": "ship", "description": "Ship it.", "argument-hint": "[version]", **user_only}
    assert fields(project.read(".claude/skills/ship/SKILL.md")) == ship
    assert fields(project.woven("kit")) == {"name": "kit", "description": "Start here", **user_only}
    assert "allow_implicit_invocation: false" in project.read(".agents/skills/ship/agents/openai.yaml")


def test_an_alias_renames_a_member_and_an_exclusion_drops_one(kit, project):
    project.use_newest('core: ["plugin:kit", "!command:kit"]\naliases: {"agent:judge": plugins/kit/agents/critic.md}')
    project.ok("sync")
    assert project.effective() == ["plan", "command:kit-ship", "agent:judge"]
    assert "Ask judge," in project.woven("plan")


def test_a_skill_whose_subagent_is_not_selected_says_what_to_add(kit, project):
    project.use_newest("core: [plan]")
    assert project.problems("sync") == ["dependency-missing"]
    assert "select `agent:kit-critic`, `command:kit-ship` beside it" in project.ok("check", "-v").err
    project.ok("add", "acme", "--agent", "kit-critic", "--command", "kit-ship", "--yes")
    project.ok("check", "--strict")


@pytest.mark.parametrize(
    ("entries", "files", "code"),
    [
        (["plugin:none"], {}, "unknown-plugin"),
        (["agent:none"], {}, "unknown-subagent"),
        (["command:none"], {}, "unknown-command"),
        (["hooks:other"], {}, "unknown-hooks"),
        (["agent:critic"], {}, "ambiguous-subagent"),
        (["command:ship"], {"plugins/other/commands/ship.md": "Other."}, "ambiguous-command"),
        (["plan", "command:plan"], {"plugins/other/commands/plan.md": "Other."}, "duplicate-skill"),
        (["plugin:kit", "plugin:other"], {"plugins/other/skills/plan/SKILL.md": skill("plan")}, "duplicate-skill"),
        (["agent:mute"], {"agents/mute.md": "---\nname: mute\n---\n"}, "skill-description"),
        (["hooks:kit"], {"plugins/kit/hooks/hooks.json": "{"}, "hooks-invalid"),
        (["hooks:kit"], {"plugins/kit/hooks/hooks.json": '{"hooks": {"Stop": [1]}}'}, "hooks-invalid"),
        (["plugin:out"], marketplace(out="../../etc"), "plugin-invalid"),
        (["plugin:out"], marketplace(out={"source": "url", "url": "/etc"}), "plugin-invalid"),
        (["plugin:out"], claude_plugin("out", {}, agents="../../../x"), "plugin-invalid"),
        (["none-*"], {}, "pattern-empty"),
        (["mcp:*"], {}, "config-invalid"),
    ],
)
def test_bad_input_is_one_clear_error(kit, project, entries, files, code):
    kit.commit(files, tag="v1.0.0")
    project.use_newest(f"core: {entries}")
    assert project.problems("sync") == [code]
    project.fails("sync")


@pytest.mark.parametrize(("entry", "code"), [("agent:critic", "duplicate-subagent"), ("hooks:kit", "duplicate-hooks")])
def test_two_sources_cannot_give_a_scope_one_name(project, tmp_path, entry, code):
    for name in "ab":
        files = {"agents/critic.md": subagent("critic", body=name), "hooks/hooks.json": hooks_file("Stop", name)}
        Repo(tmp_path / name).commit(claude_plugin("kit", files))
    project.configure("sources:\n" + "".join(f"  - {{id: {n}, repo: ../{n}, core: ['{entry}']}}\n" for n in "ab"))
    assert project.problems("sync") == [code]


def test_a_broken_plugin_does_not_block_the_others(kit, project):
    broken = {"plugins/bad/.claude-plugin/plugin.json": "{", "plugins/bad/.mcp.json": "["}
    kit.commit(broken | marketplace(kit="./plugins/kit", bad="./plugins/bad", gone="./gone", npm={"source": "npm"}))
    assert "plugin:gone\t.\tcannot be added" in project.ok("add", "../acme", "--list", "--plugins").out
    assert "plugin:" not in project.ok("add", "../acme", "--list").out
    project.ok("add", "../acme", "--plugin", "kit", "--mcp", "api", "--yes")
    project.ok("check", "--strict")


def test_a_marketplace_entry_says_what_its_plugin_has(acme, project):
    entry = '{"plugins": [{"name": "pair", "source": "./", "skills": ["./skills/review", "./skills/testing"]}]}'
    acme.commit({".claude-plugin/marketplace.json": entry})
    project.ok("add", "../acme", "--plugin", "pair", "--yes")
    assert project.effective() == ["review", "testing"]


def test_a_plugin_in_another_repository_becomes_a_source_at_its_sha(acme, project, tmp_path, home):
    far = Repo(tmp_path / "far")
    sha = far.commit(claude_plugin("kit", KIT))
    far.commit({"plugins/kit/commands/later.md": "Later."})
    acme.commit(marketplace(kit={"source": "git-subdir", "url": "team/far", "path": "plugins/kit", "sha": sha}))
    assert "plugin:kit\thttps://github.com/team/far.git" in project.ok("add", "../acme", "--list", "--plugins").out
    project.git("config", "--global", f"url.{far.path.as_posix()}.insteadOf", "https://github.com/team/far.git")
    project.ok("add", "../acme", "--plugin", "kit", "--hooks", "--yes")
    assert {name: pin["commit"] for name, pin in project.lock["sources"].items()} == {"kit": sha}
    assert project.effective() == [*MEMBERS, "hooks:kit"]


def test_every_kind_is_checked_offline_in_a_clone(kit, project):
    entries = 'catalogs: {qa: ["plugin:kit", "hooks:kit", "mcp:api"]}'
    project.use_newest(entries, f"{TARGETS}\ncommitTargets: true")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    clone = project.clone()
    assert clone.ok("check", "--offline", "--json").json["unverified"] == ["acme"]
    clone.edit("tests/.codex/agents/kit-critic.toml", "Review", "Skip")
    assert "output-edited" in clone.codes("--offline")


def test_every_kind_is_reported_exported_and_loaded(kit, project):
    project.use_newest('core: ["plugin:kit", "hooks:kit"]', "targets: [claude]")
    project.ok("sync")
    assert "is active" in project.ok("why", "agent:kit-critic").out
    assert len(project.ok("why", "plugin:kit", "--json").json["matches"]) == 4
    listed = project.ok("list", "--json").json
    assert project.ok("tree", "--json").json["scopes"][0]["chars"] == sum(
        item["chars"] for section in ("skills", "commands", "subagents") for item in listed[section]
    )
    project.ok("export", "out")
    assert project.names("out/agents") == project.names(f"{PACKAGE}/agents") == ["kit-critic.md"]
    assert project.json("out/hooks/hooks.json") == KIT["hooks/hooks.json"]
    loaded = load(project.path)
    assert [command.name for command in loaded.commands] == ["kit", "kit-ship"]
    assert (loaded.subagents[0].tools, loaded.hooks[0].name) == (("Read", "Grep", "Bash(git diff:*)"), "kit")


def test_remove_takes_a_member_or_the_whole_plugin(kit, project):
    project.use_newest('core: ["plugin:kit"]', TARGETS)
    project.ok("remove", "acme/command:kit", "--yes")
    assert "command:kit" not in project.effective()
    project.ok("remove", "acme/plugin:kit", "--yes")
    assert not any(project.exists(name) for name in (".claude", ".codex", ".gemini", ".opencode"))


@pytest.mark.parametrize(
    ("key", "copy", "old", "upstream"),
    [
        ("agent:kit-critic", ".claude/agents/kit-critic.md", "Review the change.", "agents/critic.md"),
        ("command:kit", ".claude/skills/kit/SKILL.md", "Text.", "commands/kit.md"),
        ("command:kit-ship", ".claude/skills/kit-ship/SKILL.md", "Ship $ARGUMENTS.", "commands/ship.md"),
    ],
)
def test_an_edit_is_captured_alone_and_kept_through_an_upgrade(kit, project, key, copy, old, upstream):
    project.use_newest('core: ["plugin:kit"]', TARGETS)
    project.ok("sync")
    project.edit(copy, old, "Ours.")
    project.ok("override", "patch", f"acme/{key}")
    patch = project.read(f".plugin-loom/overrides/acme/{key.replace(':', '.')}.patch")
    assert [line for line in patch.splitlines()[3:] if line[0] in "+-"] == [f"-{old}", "+Ours."]
    text = KIT[upstream].replace("# Start", "# Begin").replace("[version]", "[tag]").replace("sonnet", "opus")
    kit.commit({f"plugins/kit/{upstream}": text}, tag="v2.0.0")
    project.ok("update", "--to", "v2.0.0", "--rebase")
    assert "Ours." in project.read(copy)


@pytest.mark.parametrize("mode", [["extend"], ["replace", "--reason", "Ours."]])
def test_a_subagent_takes_the_other_overlays(kit, project, mode):
    project.use_newest('core: ["plugin:kit"]', TARGETS)
    project.ok("override", *mode, "acme/agent:kit-critic")
    file = ".plugin-loom/overrides/acme/agent.kit-critic/agent.md"
    project.write({file: project.read(file) + "Ours.\n"})
    assert "+Ours." in project.ok("diff").out
    project.ok("sync")
    assert "Ours." in project.read(".codex/agents/kit-critic.toml")


def test_an_update_puts_hooks_their_scripts_and_tools_first(kit, project):
    hook = hooks_file("Stop", "sh ${CLAUDE_PLUGIN_ROOT}/run.sh")
    kit.commit(claude_plugin("kit", {"hooks/hooks.json": hook, "run.sh": "true"}), tag="v1.0.0")
    project.use_newest('core: ["plugin:kit", "hooks:kit"]', TARGETS)
    project.ok("sync")
    changes = {
        "hooks/hooks.json": hooks_file("PreToolUse", "sh ${CLAUDE_PLUGIN_ROOT}/run.sh", "Bash"),
        "run.sh": "false",
        "agents/critic.md": subagent("critic"),
        "skills/plan/scripts/x.py": "pass",
        "commands/new.md": "New.",
    }
    kit.commit(claude_plugin("kit", changes), tag="v2.0.0")
    assert "acme/hooks:kit" in project.ok("outdated", "--json").json["sources"][0]["changed"]
    updated = project.ok("update", "--to", "v2.0.0", "--json").json
    flags = [(flag["key"], flag["kind"]) for flag in updated["sources"][0]["flags"]]
    hooks = "acme/hooks:kit"
    assert flags[:4] == [("acme/agent:kit-critic", "tools"), (hooks, "hook"), (hooks, "hook"), (hooks, "script")]
    assert "- added `acme/command:kit-new`" in updated["summary"]


def test_patterns_follow_upstream_and_the_lock_lists_what_they_match(acme, project):
    project.use_newest('core: ["*", "!*ing"]', ref="main")
    project.ok("sync")
    assert project.effective() == ["commits", "review"]
    acme.commit({"skills/docs/SKILL.md": skill("docs"), "skills/commits/SKILL.md": None})
    summary = project.ok("update").out
    assert "- added `acme/docs`" in summary and "- removed `acme/commits`" in summary
    assert project.lock["groups"] == {"acme/*": ["acme/docs", "acme/planning", "acme/review", "acme/testing"]}
    shutil.rmtree(project.path / ".plugin-loom/cache")
    project.ok("check", "--offline", "--strict")
