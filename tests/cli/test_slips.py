"""What a small mistake on the command line leads to. Each command that a hint gives is pasted."""

import pytest
from hint_kit import commands_in
from kit import enabling, skills
from plugin_kit import claude_plugin, hooks_file

NEW_RULE = ("new", "--rule", "errors", "--description", "Return JSON.")


@pytest.fixture
def with_api(acme, project):
    project.use_newest("catalogs: {qa: [testing]}", "targets: [claude]")
    project.write({"api/main.py": ""})
    project.ok("sync")
    return project


@pytest.mark.parametrize(
    "words",
    [
        NEW_RULE,
        ("new", "mine", "--description", "Mine."),
        ("enable", "qa", "--when", "Always."),
        ("add", "acme", "--skill", "review", "--catalog", "qa", "--when", "Always.", "--yes"),
    ],
)
def test_a_new_folder_with_nearly_the_name_of_another_is_a_warning(with_api, words):
    (problem,) = with_api.ok(*words, "--path", "apu/v1", "--json").json["problems"]
    assert (problem["code"], problem["severity"]) == ("new-folder", "warning")
    assert problem["hint"] == "did you mean `api/v1`?"
    assert with_api.exists("apu/v1")


def test_the_preview_points_out_a_new_folder(with_api):
    said = with_api.fails("add", "acme", "--skill", "review", "--catalog", "qa", "--when", "X", "--path", "apu", code=2)
    assert "warning: there is no folder `apu`, so this command creates it\nhint: did you mean `api`?\n" in said


def test_a_rule_in_the_wrong_folder_is_moved_by_the_commands_of_the_error(with_api):
    with_api.ok(*NEW_RULE, "--path", "apu")
    remove, add = commands_in(with_api.fails(*NEW_RULE, "--path", "api"))
    assert "`agent-kit/rules/errors.md` stays" in with_api.ok(*remove, "--yes").err
    assert commands_in(with_api.fails(*NEW_RULE, "--path", "api")) == [add]
    with_api.ok(*add, "--yes")
    assert with_api.names("api/.claude/rules") == ["errors.md"]
    assert list(with_api.lock["scopes"]) == [".", "api"]
    assert "is there already, and in use" in with_api.fails(*NEW_RULE, "--path", "api")


def test_a_rule_whose_source_was_removed_can_be_used_again(with_api):
    assert "to change the rule, edit `agent-kit/rules/errors.md`" in with_api.ok(*NEW_RULE).err
    assert "the files in `agent-kit` stay" in with_api.ok("remove", "agent-kit", "--yes").err
    (add,) = commands_in(with_api.fails(*NEW_RULE, cwd="api"))
    with_api.ok(*add, "--yes", cwd="api")
    assert with_api.names(".claude/rules") == ["errors.md"]


def test_a_catalog_goes_by_its_own_name_and_a_missing_when_gets_the_whole_command(with_api):
    with_api.write({"tests/AGENTS.md": enabling("acme/qa")})
    assert "there is no catalog `absent`" in with_api.fails("enable", "absent", "--path", "api")
    (enable,) = commands_in(with_api.fails("enable", "qa", "--path", "api", code=2))
    assert enable == ["enable", "acme/qa", "--when", "Always.", "--path", "api"]
    with_api.ok(*enable)
    assert with_api.names("api/.claude/skills") == ["testing"]
    with_api.ok("disable", "qa", "--path", "api")
    assert with_api.names("api/.claude/skills") == []


def test_a_catalog_that_two_sources_have_needs_its_source(with_api):
    with_api.write(skills("mine"))
    with_api.ok("add", "./skills", "--skill", "mine", "--catalog", "qa", "--yes")
    assert "hint: give one of `acme/qa`, `skills/qa`" in with_api.fails("enable", "qa", "--when", "Always.")


def test_hooks_without_a_plugin_get_the_whole_command(acme, project):
    acme.commit(claude_plugin("kit", {"hooks/hooks.json": hooks_file("SessionStart", "true")}, ""))
    (add,) = commands_in(project.fails("add", "../acme", "--hooks", "--target", "claude", code=2))
    assert add == ["add", "../acme", "--plugin", "kit", "--target", "claude", "--hooks"]
    project.ok(*add, "--yes")
    assert len(project.lock["hooks"]) == 1


@pytest.mark.parametrize(
    ("words", "code", "expected"),
    [
        ("add ../acme --plugins kit", 2, "hint: did you mean `--plugin`?"),
        ("add file:///absent.git --all --yes", 1, "hint: check the spelling of the repository's name"),
        ("import --from projct", 2, "'--from': 'projct' is not one of"),
        ("check --format jsn", 2, "'--format': 'jsn' is not one of"),
    ],
)
def test_a_mistyped_word_is_pointed_out(project, words, code, expected):
    assert expected in project.fails(*words.split(), code=code)
