"""`--global`, in a scratch home."""

import json
import shutil

import pytest
from kit import Link, Project, posix_only, skill
from plugin_kit import claude_plugin, hooks_file

CONFIG = ".config/plugin-loom"
AGENT = "---\nname: critic\ndescription: Finds fault.\n---\nBe harsh.\n"


@pytest.fixture
def user(home):
    return Project(home, init=False)


def add(project, acme, *words):
    return project.ok("add", "-g", acme.path, "--ref", "v1.0.0", "-y", *(words or ("--skill", "review")))


def test_skills_go_beside_hand_written_ones_and_the_config_stands_alone(project, acme, user):
    user.write({".claude/skills/mine/SKILL.md": skill("mine")})
    assert "~/.claude/skills" in add(project, acme, "--skill", "review", "-v").out
    assert user.names(".claude/skills") == ["mine", "review"]
    assert user.names(".agents/skills") == ["review"]
    assert sorted(user.snapshot(CONFIG)) == ["plugin-loom.lock", "plugin-loom.yaml"]
    assert project.snapshot() == {}
    for verb in ("sync", "check", "list", "tree", "diff", "outdated", "update"):
        project.ok(verb, "-g")
    project.ok("remove", "-g", "acme", "-y")
    assert user.snapshot(".claude").keys() == {"skills", "skills/mine", "skills/mine/SKILL.md"}


def test_hand_written_skill_of_the_same_name_is_never_touched(project, acme, user):
    user.write({".claude/skills/review/SKILL.md": skill("review", "Mine.")})
    before = user.snapshot()
    assert "~/.claude/skills/review" in project.fails("add", "-g", acme.path, "--skill", "review", "-y")
    assert user.snapshot() == before


def test_second_machine_gets_the_same_bytes_with_overlays_and_own_skills(project, acme, user, tmp_path, monkeypatch):
    add(project, acme)
    user.edit(".claude/skills/review/SKILL.md", "# review", "# My review")
    hint = project.ok("sync", "-g").err.split("run `plugin-loom ")[1].split("`")[0]
    project.ok(*hint.replace("~", user.path.as_posix()).split())
    project.ok("new", "-g", "notes", "--description", "Take notes.")
    acme.commit({"skills/review/SKILL.md": skill("review", "Moved.")}, tag="v1.0.0")
    other = Project(tmp_path / "other", init=False)
    shutil.copytree(user.path / CONFIG, other.path / "dotfiles/plugin-loom")
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(other.path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(other.path / "dotfiles"))
    project.ok("sync", "-g", "--locked")
    assert "# My review" in other.read(".agents/skills/review/SKILL.md")
    assert other.snapshot(".agents/skills") == user.snapshot(".agents/skills")
    assert other.names("skills") == ["notes", "review"]


def test_each_client_s_variable_moves_its_folder(project, acme, user, tmp_path, monkeypatch):
    acme.commit({"agents/critic.md": AGENT}, tag="v1.0.0")
    away = Project(tmp_path / "away", init=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(away.path / name))
    source = f'{{id: acme, repo: "{acme.path.as_posix()}", core: [review, "agent:critic"]}}'
    targets = "[claude, codex, opencode, gemini, copilot, {path: .other/skills}]"
    away.write({"XDG_CONFIG_HOME/plugin-loom/plugin-loom.yaml": f"version: 2\ntargets: {targets}\nsources: [{source}]"})
    project.ok("sync", "-g")
    assert away.names("CLAUDE_CONFIG_DIR/skills") == user.names(".other/skills") == ["review"]
    assert away.names("CODEX_HOME/agents") == ["critic.toml"]
    assert away.names("XDG_CONFIG_HOME/opencode/agents") == user.names(".gemini/agents") == ["critic.md"]
    assert not user.exists(".claude")
    project.ok("check", "-g")
    project.ok("remove", "-g", "acme/agent:critic", "-y")
    assert away.names("CODEX_HOME/agents") == user.names(".copilot/agents") == []


def test_what_one_profile_got_says_nothing_about_another(project, acme, user, monkeypatch):
    user.write({"second/skills/review/SKILL.md": skill("review", "Mine.")})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user.path / "first"))
    add(project, acme)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user.path / "second"))
    assert "was not written by plugin-loom" in project.fails("sync", "-g")


@posix_only
def test_links_into_a_dotfiles_repository_are_followed_and_stay(project, acme, user, tmp_path):
    dotfiles = Project(tmp_path / "dotfiles")
    dotfiles.commit({"claude/settings.json": "{}", "loom.yaml": "version: 2\ntargets: [claude]\n"})
    user.write(
        {".claude": Link("../dotfiles/claude"), f"{CONFIG}/plugin-loom.yaml": Link(f"{dotfiles.path}/loom.yaml")}
    )
    add(project, acme)
    assert dotfiles.names("claude/skills") == ["review"]
    assert dotfiles.git("status", "--porcelain") == " M loom.yaml"
    assert (user.path / ".claude").is_symlink()


@posix_only
def test_folder_that_links_to_the_other_is_written_once(project, acme, user):
    (user.path / ".agents/skills").mkdir(parents=True)
    user.write({".claude/skills": Link("../.agents/skills")})
    add(project, acme)
    assert user.names(".claude/skills") == ["review"]
    project.ok("check", "-g")


def test_hooks_and_scopes_are_refused_with_the_reason(project, acme, user):
    acme.commit(claude_plugin("kit", {"hooks/hooks.json": hooks_file("SessionStart", "echo hi")}), tag="v1.0.0")
    add(project, acme)
    before = user.snapshot(CONFIG)
    assert "would run in every project" in project.fails("add", "-g", "acme", "--plugin", "kit", "--hooks", "-y")
    for words in (
        ["add", "acme", "--skill", "testing", "--catalog", "qa", "-y"],
        ["enable", "acme/qa", "--when", "Always."],
        ["new", "seed", "--description", "Seed.", "--path", "api"],
    ):
        assert "applies in every folder" in project.fails(*words, "-g")
    assert user.snapshot(CONFIG) == before
    user.edit(f"{CONFIG}/plugin-loom.yaml", "version: 2", "version: 2\ncommitTargets: true")
    assert "not-global" in project.codes("-g")


def test_home_and_the_config_s_folder_are_not_projects(project, acme, user):
    user.git("init", "-q")
    assert "--global" in user.fails("add", acme.path, "--all", "-y")
    assert user.run("init", "--json").json["problems"][0]["code"] == "not-a-project"
    assert "no global config" in user.fails("sync", "-g")
    add(project, acme)
    assert "--global" in user.fails("sync", cwd=CONFIG)
    user.write({"code/app/main.py": ""})
    user.ok("add", acme.path, "--all", "-y", cwd="code/app")
    assert user.exists("code/app/plugin-loom.yaml")


def test_looking_and_dry_runs_leave_an_empty_home_empty(project, acme, user):
    before = user.snapshot()
    project.ok("add", "-g", acme.path, "--list")
    project.ok("add", "-g", acme.path, "--all", "--dry-run")
    assert user.snapshot() == before


def test_link_and_personal_choice_hold_for_this_machine_only(project, acme, user):
    add(project, acme, "--all")
    before = user.snapshot(CONFIG)
    acme.write({"skills/review/SKILL.md": skill("review", "Draft.")})
    project.ok("link", "-g", "acme", acme.path)
    project.ok("disable", "-g", "testing", "--personal")
    assert "Draft." in user.read(".agents/skills/review/SKILL.md")
    assert user.names(".agents/skills") == ["commits", "planning", "review"]
    assert user.snapshot(CONFIG) == before


def test_why_and_tree_mention_global_skills_and_check_does_not_depend_on_them(project, acme, user):
    project.use()
    project.ok("sync")
    checked = project.ok("check", "--strict", "--json").json
    add(project, acme, "--skill", "review")
    project.ok("new", "-g", "notes", "--description", "Take notes.")
    assert "clients differ" in project.ok("why", "review").out
    assert "notes is global" in project.ok("why", "notes").out
    assert "add 37 characters in every folder: review, notes" in project.ok("tree").out
    user.write({f"{CONFIG}/plugin-loom.lock": "{"})
    assert project.ok("tree", "--json").json["problems"][0]["code"] == "global-unreadable"
    assert project.ok("check", "--strict", "--json").json == checked


@posix_only
@pytest.mark.parametrize("folder", [".agents", "state/skills"])
def test_import_takes_over_the_skills_cli_s_user_level_installs(project, acme, user, monkeypatch, folder):
    monkeypatch.setenv("XDG_STATE_HOME", str(user.path / "state"))
    entry = {"sourceType": "git", "sourceUrl": acme.path.as_uri(), "skillPath": "skills/review/SKILL.md"}
    user.write(
        {
            f"{folder}/.skill-lock.json": json.dumps({"version": 3, "skills": {"review": entry}}),
            ".agents/skills/review/SKILL.md": skill("review"),
            ".agents/skills/mine/SKILL.md": skill("mine"),
            ".claude/skills/review": Link("../../.agents/skills/review"),
        }
    )
    assert "edited by hand" not in project.ok("import", "-g", "-y").err
    assert not (user.path / ".claude/skills/review").is_symlink()
    assert user.names(".agents/skills") == ["mine", "review"]
    project.ok("check", "-g", "--strict")
