"""`add --all --follow`."""

import shlex

from kit import skill, skills

MUTE = {"skills/mute/SKILL.md": "---\nname: mute\n---\n"}


def test_an_update_brings_the_new_skills(project, acme):
    project.ok("add", "../acme", "--all", "--follow", "--yes")
    config = project.read("plugin-loom.yaml")
    assert "*" in config
    assert "review" not in config
    project.ok("add", "acme", "--all", "--follow")
    acme.commit(skills("zebra"))
    project.ok("update")
    assert project.effective() == ["commits", "planning", "review", "testing", "zebra"]
    assert project.read("plugin-loom.yaml") == config


def test_a_skill_that_cannot_be_installed_comes_with_the_command_that_leaves_it_out(project, acme):
    acme.commit(MUTE)
    command = project.fails("add", "../acme", "--all", "--follow", "--yes").rstrip("`\n").rpartition("`")[2]
    assert command == "plugin-loom add ../acme --skill '!mute' --all --follow --yes"
    project.ok(*shlex.split(command)[1:])
    assert "mute" not in project.effective()
    project.ok("check")


def test_one_that_an_update_brings_names_the_line_that_leaves_it_out(project, acme):
    project.use_newest('core: ["*"]', ref="main")
    project.ok("sync")
    acme.commit(MUTE)
    assert 'add `"!mute"` beside `*`' in project.fails("update")
    project.use_newest('core: ["*", "!mute"]', ref="main")
    project.ok("update")


def test_skills_of_one_name_get_aliases(project, acme):
    acme.commit({"a/twin/SKILL.md": skill("twin", "A"), "b/twin/SKILL.md": skill("twin", "B")})
    project.ok("add", "../acme", "--all", "--follow", "--catalog", "all", "--when", "Always.", "--yes")
    assert project.effective()[:2] == ["a-twin", "b-twin"]


def test_wrong_use(project, acme):
    assert "needs `--all`" in project.fails("add", "../acme", "--follow", code=2)
    assert "did you mean `review`" in project.fails("add", "../acme", "--all", "--follow", "--skill", "!reveiw")
    project.fails("add", "../acme", "--all", "--follow", "--skill", "review", code=2)
