"""A team's own skills: `folder:` sources, local skills in a subfolder, and `new`."""

import json

import pytest
from kit import Executable, Link, enabling, posix_only, skill

from plugin_loom import load

TARGETS = "targets: [agents, claude]\n"
LOCAL = ".plugin-loom/local-skills"


@pytest.fixture
def own(project):
    project.write({f"tools/skills/{name}/SKILL.md": skill(name) for name in ("deploy", "triage")})
    source = "  - id: own\n    folder: tools/skills\n    core: [deploy]\n    catalogs: {ops: [triage]}\n"
    project.write({"plugin-loom.yaml": f"version: 2\n{TARGETS}sources:\n{source}"})
    return project


def test_folder_source_has_catalogs_and_no_pin(own):
    own.write({"ops/AGENTS.md": enabling("own/ops")})
    own.ok("sync")
    assert own.names(".agents/skills") == ["deploy"]
    assert own.names("ops/.agents/skills") == ["triage"]
    assert own.lock["sources"] == {}
    assert own.lock["skills"]["own/deploy"]["origin"] == "tools/skills/deploy"
    assert "tools/skills/deploy" in own.ok("why", "deploy").out
    for verb in ("list", "tree", "update", "outdated", "diff"):
        own.ok(verb)
    own.clone().ok("check", "--strict", "--offline")


def test_edit_or_new_file_in_a_folder_source_makes_the_lock_stale_and_is_synced(own):
    own.ok("sync")
    for path in ("SKILL.md", "notes/more.md"):
        own.write({f"tools/skills/deploy/{path}": skill("deploy", "Changed.")})
        assert "lock-stale" in own.codes()
        own.ok("sync")
        assert "Changed." in own.read(f".claude/skills/deploy/{path}")


@pytest.mark.parametrize("folder", ["tools/skills/deploy", f"api/{LOCAL}/seed"])
def test_lock_ignores_line_ends_litter_ignored_files_and_a_file_system_without_modes(own, folder):
    own.commit({f"{folder}/SKILL.md": skill("x"), f"{folder}/run.sh": Executable("true\n"), ".gitignore": "*.log\n"})
    own.ok("sync")
    lock = own.read("plugin-loom.lock")
    assert '"run.sh"\n' in lock
    own.git("config", "core.fileMode", "false")
    (own.path / folder / "run.sh").chmod(0o644)
    own.write(
        {f"{folder}/SKILL.md": skill("x").replace("\n", "\r\n"), f"{folder}/.DS_Store": "", f"{folder}/a.log": ""}
    )
    own.ok("sync")
    assert own.read("plugin-loom.lock") == lock


def test_folder_source_has_every_kind(own):
    agent = "---\nname: critic\ndescription: Finds fault.\n---\nBe harsh.\n"
    server = json.dumps({"mcpServers": {"docs": {"type": "http", "url": "https://docs.example/mcp"}}})
    own.write({"tools/skills/agents/critic.md": agent, "tools/skills/.mcp.json": server})
    own.edit("plugin-loom.yaml", "[deploy]", '[deploy, "agent:critic", "mcp:docs"]')
    own.ok("sync")
    assert own.read(".claude/agents/critic.md") == agent
    assert "docs.example" in own.read(".mcp.json")
    own.ok("check")


def test_add_writes_a_folder_source_and_finds_it_again(project):
    project.write({f"tools/skills/{name}/SKILL.md": skill(name) for name in ("deploy", "triage")})
    project.ok("add", "./skills", "--skill", "deploy", "-y", cwd="tools")
    project.ok("add", "tools-skills", "--skill", "triage", "-y")
    assert project.read("plugin-loom.yaml").count("folder: tools/skills\n") == 1
    assert project.effective() == ["deploy", "triage"]
    project.ok("export", "../out")
    project.ok("remove", "tools-skills", "-y")
    assert project.names("tools/skills") == ["deploy", "triage"]


@pytest.mark.parametrize(
    ("folder", "said"),
    [
        ("../elsewhere", "plugin-loom link"),
        ("~/skills", "plugin-loom link"),
        ("tools/typo", "is not there"),
        ("tools/skills\n    ref: main", "cannot have a `ref`"),
        (".claude/skills", "overlaps"),
    ],
)
def test_folder_in_a_wrong_place_is_refused(own, folder, said):
    own.write({f".claude/skills/{name}/SKILL.md": skill(name) for name in ("deploy", "triage")})
    own.edit("plugin-loom.yaml", "tools/skills", folder)
    assert said in own.fails("sync")


@posix_only
def test_folder_cannot_leave_the_project_through_a_link(own, acme):
    own.write({"away": Link("../acme")})
    own.edit("plugin-loom.yaml", "tools/skills", "away")
    assert "plugin-loom link" in own.fails("sync")


@pytest.mark.parametrize(
    ("copy", "real"),
    [(".agents/skills/deploy", "tools/skills/deploy"), ("api/.claude/skills/seed", f"api/{LOCAL}/seed")],
)
def test_edit_to_a_generated_copy_is_rescued_and_the_hint_names_the_real_file(own, copy, real):
    own.write({f"api/{LOCAL}/seed/SKILL.md": skill("seed")})
    own.ok("sync")
    own.edit(f"{copy}/SKILL.md", "Use for", "Mine, for")
    assert f"make it in `{real}/SKILL.md`" in own.ok("sync").err
    assert "Mine" in own.read(f".plugin-loom/rescued/{copy.rpartition('/')[2]}/SKILL.md")


def test_two_folders_each_have_a_local_skill_of_one_name(own):
    own.write({f"{service}/{LOCAL}/seed/SKILL.md": skill("seed", service) for service in ("api", "apps/web")})
    own.write({"api/src/main.py": ""})
    own.ok("sync")
    assert own.effective() == ["deploy"]
    assert own.effective("api/src") == ["deploy", "seed"]
    assert own.read("apps/web/.agents/skills/seed/SKILL.md") == skill("seed", "apps/web")
    assert own.lock["scopes"]["api"]["skills"] == ["./api/seed"]
    assert "./api/seed is active in api" in own.ok("why", "seed", cwd="api").out
    own.clone().ok("check", "--strict")


def test_local_skill_in_a_subfolder_counts_for_duplicates_and_the_budget(own):
    own.write({f"api/{LOCAL}/deploy/SKILL.md": skill("deploy", "Another.")})
    assert "scope `api` has two skills named `deploy`" in own.fails("sync")
    own.write({f"api/{LOCAL}/deploy/SKILL.md": None, f"api/{LOCAL}/seed/SKILL.md": skill("seed")})
    own.edit("plugin-loom.yaml", "version: 2\n", "version: 2\nbudget: {skills: 1}\n")
    own.ok("sync")
    assert own.codes() == ["over-budget"]


def test_version_1_has_local_skills_in_a_subfolder_too(project):
    project.configure(TARGETS)
    project.write({f"api/{LOCAL}/seed/SKILL.md": skill("seed")})
    project.ok("sync")
    assert list(project.lock["scopes"]) == [".", "api"]


def test_sparse_checkout_keeps_the_lock_of_a_folder_that_it_leaves_out(own):
    own.write({f"api/{LOCAL}/seed/SKILL.md": skill("seed")})
    own.ok("sync")
    clone = own.clone()
    clone.git("sparse-checkout", "set", "tools")
    clone.ok("sync", "--locked")
    assert not clone.exists("api")


def test_new_starts_a_project_and_a_valid_skill(project):
    description = 'Use when: "shipping" # or not'
    project.ok("new", "ship", "--description", description)
    project.ok("new", "seed", "--description", "Seed the database.", "--path", "api")
    assert load(project.path).skills[0].description == description
    assert project.names(".claude/skills") == ["ship"]
    assert project.names("api/.claude/skills") == ["seed"]
    project.ok("check", "--strict")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["My Skill"], "try `my-skill`"),
        (["../up"], "cannot be a skill's name"),
        (["deploy"], "`own/deploy` has that name"),
        (["deploy", "--path", "api"], "`own/deploy` has that name"),
        (["seed"], "`./api/seed` has that name"),
        (["seed", "--path", "api"], "is there already"),
        (["fine", "--path", "tools/skills"], "cannot be a skill of this project"),
        (["mine"], "was not written by plugin-loom"),
    ],
)
def test_new_with_a_taken_or_invalid_name_changes_nothing(own, words, said):
    own.write({f"api/{LOCAL}/seed/SKILL.md": skill("seed"), ".claude/skills/mine/SKILL.md": skill("mine")})
    assert said in own.fails("new", *words, "--description", "Text.")


def test_import_takes_a_local_entry_as_a_folder_source(project):
    entry = {"source": "./tools/deploy", "sourceType": "local"}
    project.write({"skills-lock.json": json.dumps({"version": 1, "skills": {"deploy": entry}})})
    project.write({f"{folder}/deploy/SKILL.md": skill("deploy") for folder in ("tools", ".agents/skills")})
    assert "can now be deleted" in project.ok("import", "-y").err
    assert "folder: tools/deploy" in project.read("plugin-loom.yaml")
    assert project.names(".claude/skills") == ["deploy"]
    assert not project.exists(".plugin-loom/rescued")


def test_folder_source_that_git_ignores_warns(own):
    own.write({".gitignore": "/tools/\n"})
    assert "git ignores `tools/skills`" in own.ok("sync").err
