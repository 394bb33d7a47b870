"""`link`, `unlink` and `--personal`."""

import json
import shutil

import pytest
from kit import Repo, skill, skills
from plugin_kit import claude_plugin, subagent

COPY = ".agents/skills/review/SKILL.md"
PERSONAL = ".plugin-loom/personal.yaml"


@pytest.fixture(params=[1, 2], ids=["version 1", "version 2"])
def team(project, acme, request):
    project.use("core: [review, testing]", "targets: [agents, claude]")
    project.edit("plugin-loom.yaml", "version: 1", f"version: {request.param}")
    project.ok("sync")
    project.commit()
    return project


@pytest.fixture
def work(acme, tmp_path):
    acme.git("clone", "-q", ".", "../work")
    return Repo(tmp_path / "work", init=False)


def test_link_follows_uncommitted_edits_and_unlink_gives_back_every_byte(team, work):
    before = team.snapshot()
    team.ok("link", "acme", "../work")
    for body in ("First.", "Other."):
        work.write({"skills/review/SKILL.md": skill("review", body)})
        assert "`acme` is linked" in team.ok("sync").err
        assert team.read(COPY) == skill("review", body)
        assert team.git("status", "--porcelain") == ""
    for verb in ("list", "check"):
        assert "`acme` is linked" in team.ok(verb).err
        assert "`acme` is linked" in team.ok(verb, "--json").json["notes"][0]
    team.ok("unlink")
    after = team.snapshot()
    assert {path for path in {*before, *after} if before.get(path) != after.get(path)} <= {".plugin-loom/stamp.json"}


def test_skill_that_only_the_working_copy_has_can_be_tried(team, work):
    work.write(skills("draft"))
    assert "adds `draft`" in team.ok("link", "acme", "../work").err
    assert team.names(".claude/skills") == ["draft", "review", "testing"]
    assert team.git("status", "--porcelain") == ""
    team.ok("check", "--strict")
    team.ok("why", "draft")
    team.edit("plugin-loom.yaml", "[review", "[draft, review")
    assert "is active without being selected" in team.fails("sync")
    team.git("checkout", "plugin-loom.yaml")
    team.ok("unlink", "acme")
    assert team.names(".claude/skills") == ["review", "testing"]


def test_shared_ignore_file_of_a_target_does_not_change(team, work):
    team.write({".claude/skills/.gitignore": "*.tmp\n"})
    team.ok("sync")
    team.commit()
    work.write(skills("draft"))
    team.ok("link", "acme", "../work")
    team.ok("disable", "acme/testing", "--personal")
    assert team.names(".claude/skills") == ["draft", "review"]
    assert team.git("status", "--porcelain") == ""
    team.ok("check")


def test_shared_ignore_file_of_the_project_does_not_change(team, work):
    team.write({".plugin-loom/.gitignore": "*.tmp\n"})
    team.ok("sync")
    team.commit()
    team.ok("link", "acme", "../work")
    assert team.git("status", "--porcelain") == ""


def test_overlays_apply_to_a_link_and_capturing_is_refused(team, work):
    team.ok("override", "extend", "acme/review")
    team.write({".plugin-loom/overrides/acme/review/SKILL.md": "Ours too.\n"})
    team.ok("sync")
    work.write({"skills/review/SKILL.md": skill("review", "Theirs.")})
    team.ok("link", "acme", "../work")
    assert "Theirs.\n\n## Project overlay\n\nOurs too." in team.read(COPY)
    team.edit(".agents/skills/testing/SKILL.md", "# testing", "# Edited")
    assert "is linked" in team.fails("override", "patch", "acme/testing")
    assert f"make it in `{work.path.as_posix()}/skills/testing/SKILL.md`" in team.ok("sync").err


def test_link_whose_folder_is_gone_says_so_and_can_be_undone(team, work):
    team.ok("link", "acme", "../work")
    shutil.move(work.path, work.path.with_name("moved"))
    assert "which is not there" in team.fails("sync")
    assert "link-missing" in team.codes()
    team.ok("export", "../out")
    team.edit("plugin-loom.yaml", "[review", "[commits, review")
    team.ok("unlink", "acme")
    assert not team.exists(PERSONAL)


def test_link_to_a_wrong_folder_changes_nothing(team, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "has no skill `review` at its working copy" in team.fails("link", "acme", "../empty")
    assert "is not a folder" in team.fails("link", "acme", "../typo")
    assert "did you mean `acme`" in team.fails("link", "acne", "../acme")


def test_update_and_export_follow_the_pin_while_linked(team, acme, work):
    work.write({"skills/review/SKILL.md": skill("review", "Mine.")})
    team.ok("link", "acme", "../work")
    commit = acme.commit({"skills/review/SKILL.md": skill("review", "Second.")}, tag="v2.0.0")
    team.ok("update", "acme", "--to", "v2.0.0")
    assert team.lock["skills"]["acme/review"]["commit"] == commit
    assert "Mine." in team.read(COPY)
    team.ok("export", "../out")
    assert "Second." in team.read("../out/skills/review/SKILL.md")
    team.clone().ok("check")


def test_servers_keep_following_the_pin(project, acme):
    def servers(url):
        return {".mcp.json": json.dumps({"mcpServers": {"docs": {"type": "http", "url": url}}})}

    acme.commit(servers("https://pinned.example/mcp"), tag="v1.0.0")
    project.use('core: [review, "mcp:docs"]', "targets: [copilot]")
    project.ok("sync")
    project.commit()
    acme.write(servers("https://edited.example/mcp"))
    project.ok("link", "acme", "../acme")
    acme.write({"skills/review/SKILL.md": skill("review", "Edited.")})
    project.ok("sync")
    assert "Edited." in project.read(COPY)
    assert "pinned.example" in project.read(".mcp.json")
    assert project.git("status", "--porcelain") == ""
    assert "the team shares" in project.fails("disable", "acme/mcp:docs", "--personal")


def test_linked_documents_keep_the_names_and_limits_of_the_pinned_servers(project, acme):
    files = {
        ".mcp.json": {"mcpServers": {"db": {"command": "db"}}},
        "agents/reader.md": subagent("reader", "tools: Read, mcp__db__*\n"),
        "skills/ask/SKILL.md": skill("ask", "Call mcp__plugin_kit_db__query."),
    }
    acme.commit(claude_plugin("kit", files, folder=""))
    aliases = 'aliases: {"mcp:store": db}\nservers: {store: {excludeTools: [drop]}}'
    project.use(f'core: [ask, "agent:reader", "mcp:store"]\n{aliases}', "targets: [opencode]", ref="main")
    project.ok("sync")
    project.ok("link", "acme", "../acme")
    assert "Call mcp__store__query." in project.read(".agents/skills/ask/SKILL.md")
    assert '"store_*": "allow", "store_drop": "deny"' in project.read(".opencode/agents/reader.md")
    acme.write({".mcp.json": "{broken"})
    project.ok("sync")


def test_personal_choice_leaves_a_skill_out_of_this_checkout_only(team):
    team.ok("disable", "acme/review", "--personal")
    assert team.names(".claude/skills") == team.effective() == ["testing"]
    assert team.git("status", "--porcelain") == ""
    for verb in ("sync", "sync", "list", "check"):
        assert "left out for you: `acme/review`" in team.ok(verb).err
    assert "plugin-loom enable acme/review --personal" in team.ok("why", "review").out
    team.ok("enable", "review", "--personal")
    assert team.names(".claude/skills") == ["review", "testing"]
    assert not team.exists(PERSONAL)


def test_hand_edits_to_the_file_are_noticed_and_kept(team):
    team.ok("disable", "review", "--personal")
    team.write({PERSONAL: None})
    team.ok("sync")
    assert team.exists(COPY)
    team.write({PERSONAL: "\ufeff# Too chatty.\r\ndisabled: [acme/review]\r\n"})
    team.ok("sync")
    assert not team.exists(COPY)
    team.ok("enable", "acme/review", "--personal")
    assert "# Too chatty." in team.read(PERSONAL)
    assert team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("text", ["links: [a]", "disable: [acme/review]", "disabled: acme/review", "[", "word"])
def test_file_that_cannot_be_read_is_an_error(team, text):
    team.write({PERSONAL: text})
    assert team.codes() == ["personal-invalid"]


def test_refused_where_it_would_reach_the_team(team, work):
    assert "did you mean" in team.fails("disable", "acme/reveiw", "--personal")
    team.ok("link", "acme", "../work")
    team.git("add", "-f", PERSONAL)
    assert "git rm --cached" in team.fails("sync")
    assert "personal-refused" in team.codes()
    team.git("rm", "-qf", PERSONAL)
    team.edit("plugin-loom.yaml", "targets:", "commitTargets: true\ntargets:")
    team.ok("sync")
    assert "commitTargets" in team.fails("link", "acme", "../work")
    assert "commitTargets" in team.fails("disable", "acme/review", "--personal")


def test_sync_with_a_link_follows_the_working_copy_and_needs_no_network(team, acme, work):
    acme.commit(
        {"skills/testing/SKILL.md": skill("testing", "See [it](../other/gone.md)."), **skills("other")}, tag="v2.0.0"
    )
    team.edit("plugin-loom.yaml", "targets:", "  - {id: other, repo: ../acme, ref: v2.0.0, core: [testing]}\ntargets:")
    team.edit("plugin-loom.yaml", "[review, testing]", "[review]")
    team.ok("sync")
    first = team.ok("link", "acme", "../work", "--json").json
    assert [problem["code"] for problem in first["problems"]] == ["sibling-inactive"]
    work.write({"skills/review/SKILL.md": skill("review", "Edited."), **skills("draft")})
    again = team.ok("sync", "--json", "--offline")
    assert again.json["problems"] == first["problems"]
    assert team.names(".agents/skills") == ["draft", "review", "testing"]
    assert "Edited." in team.read(COPY)
    team.write({".agents/skills/testing/SKILL.md": None})
    team.ok("sync")
    team.ok("check")


def test_new_config_leaves_the_file_hidden(team):
    team.ok("disable", "review", "--personal")
    team.ok("init", "--force")
    assert team.git("check-ignore", PERSONAL) == PERSONAL
