"""Every command that plugin-loom suggests parses, and those that lead out of a common situation do so.

`conftest.py` runs the commands in the hints of every scenario in this folder.
"""

import ast
import shlex
import subprocess
from pathlib import Path

import pytest
from hint_kit import commands_in, paste_git, refusal_of
from kit import posix_only, skill
from plugin_kit import claude_plugin

SOURCE = Path(__file__).parents[2] / "plugin_loom"
HIDING = {"skills/review/a.md": "\u202e"}
SAMPLES = {"tool": "skills", "other": "skills"}
"""A value for each variable that a command takes only some values for."""


def spelled(node):
    """Return a string of the source, with a word in place of each value that it is formatted with."""
    if isinstance(node, ast.FormattedValue):
        return SAMPLES.get(ast.unparse(node.value), "value")
    return "".join(map(spelled, node.values)) if isinstance(node, ast.JoinedStr) else node.value


def texts_in(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    if is_text or isinstance(node, ast.JoinedStr):
        yield spelled(node)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


@pytest.fixture
def synced(acme, project):
    project.use()
    project.ok("sync")
    return project


def only_hint(project, *arguments):
    (problem,) = project.run(*arguments, "--json").json["problems"]
    return problem["hint"]


def test_every_command_that_the_source_spells_out_parses():
    texts = [text for path in SOURCE.rglob("*.py") for text in texts_in(ast.parse(path.read_bytes()))]
    # A comment in a generated file may name a verb without suggesting it.
    lines = [line for text in texts for line in text.splitlines() if not line.startswith("#")]
    commands = {tuple(arguments) for text in lines for arguments in commands_in(text)}
    assert len(commands) > 30
    refusals = {shlex.join(arguments): refusal_of(arguments) for arguments in commands}
    assert {line: why for line, why in refusals.items() if why} == {}


def test_a_failed_first_add_says_how_to_declare_its_source(acme, project):
    acme.commit(HIDING)
    adding = ("add", "../acme", "--skill", "review", "--yes")
    (declaring,) = commands_in(only_hint(project, *adding))
    project.ok(*declaring)
    project.edit("plugin-loom.yaml", "    repo:", "    allowHiddenText: true\n    repo:")
    project.ok(*adding)
    assert project.effective() == ["review"]


def test_a_failed_add_to_a_config_gives_the_entry_to_paste(acme, project):
    acme.commit(HIDING)
    project.configure("sources: []")
    adding = ("add", "../acme", "--skill", "review", "--yes")
    entry = only_hint(project, *adding).split("`")[-4]
    project.configure("sources:\n" + entry.replace("}", ", allowHiddenText: true}"))
    project.ok(*adding)
    assert project.effective() == ["review"]


@posix_only
def test_an_edited_copy_in_the_way_of_add_becomes_a_patch(acme, project):
    project.write({".claude/skills/review/SKILL.md": skill("review", "# review\nOurs.")})
    adding = ("add", "../acme", "--skill", "review", "--yes")
    (problem,) = project.fails(*adding).split("hint: ")[1:]
    subprocess.run(shlex.split(problem.split("`")[1]), cwd=project.path, check=True)
    project.ok(*adding)
    (capturing,) = commands_in(problem)
    project.ok(*capturing)
    assert "Ours." in project.read(".claude/skills/review/SKILL.md")


@pytest.mark.parametrize(
    ("files", "added"),
    [
        ({"rules/style.md": "Be brief.\n"}, "rule:style"),
        ({"rules/a.md": "Be brief.\n", "rules/b.md": "Be kind.\n"}, "rule:a"),
    ],
)
def test_the_note_on_what_lies_beside_a_plugin_adds_it(acme, project, files, added):
    acme.commit(claude_plugin("kit", files, ""))
    (adding,) = commands_in(project.ok("add", "../acme", "--plugin", "kit", "--yes").err)
    project.ok(*adding, "--yes")
    assert added in project.effective()


def test_the_preview_says_how_to_add_a_skill_that_the_text_refers_to(acme, project):
    acme.commit(claude_plugin("kit", {"skills/review/SKILL.md": skill("review", "Then use kit:testing.")}, ""))
    (adding,) = commands_in(project.ok("add", "../acme", "--skill", "review", "--yes").err)
    project.ok(*adding, "--yes")
    assert project.effective() == ["review", "testing"]


def test_a_damaged_lock_comes_back_from_git(synced):
    synced.commit()
    synced.write({"plugin-loom.lock": "{"})
    paste_git(synced, only_hint(synced, "sync"))
    synced.ok("sync", "--locked")


def test_a_tracked_personal_file_is_untracked(synced):
    synced.ok("disable", "acme/review", "--personal")
    synced.git("add", "-f", ".plugin-loom/personal.yaml")
    paste_git(synced, only_hint(synced, "sync"))
    synced.ok("sync")
