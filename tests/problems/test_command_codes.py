"""The code for each thing that a command can be wrongly asked to do."""

import io
import json
import sys

import pytest
import questionary
from kit import enabling, skill, skills
from problem_kit import errors, warnings
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import DummyInput
from prompt_toolkit.output import DummyOutput

from plugin_loom import Problem
from plugin_loom.cli.main import run

OLD_LOCK = "skills-lock.json"
FROM_GIT = {"source": "../acme", "sourceType": "git"}
FROM_ELSEWHERE = {"source": "a-package", "sourceType": "node_modules"}


def old_lock(**entries):
    return {OLD_LOCK: json.dumps({"version": 1, "skills": entries})}


@pytest.mark.parametrize(
    ("line", "files", "code"),
    [
        ("init", {}, "config-exists"),
        ("sync --cwd absent", {}, "folder-missing"),
        ("add ../acme --ref main --as acme --skill testing --yes", {}, "source-exists"),
        ("remove acme/planning --yes", {}, "not-selected"),
        ("enable acme/qa --when Always. --path ..", {}, "outside-project"),
        ("enable acme/qa --when Always. --path file", {"file": ""}, "bad-scope"),
        ("enable acme/qa --when Always.", {"AGENTS.md": "```\nNever closed.\n"}, "agent-file-edit"),
        ("export out", {"out/mine": ""}, "export-refused"),
        ("override extend mine", {".plugin-loom/local-skills/mine/SKILL.md": skill("mine")}, "local-skill"),
        ("override remove acme/review", {}, "unknown-override"),
        ("override patch acme/review", {}, "no-edits"),
        ("override patch acme/testing", {}, "not-active"),
        ("override patch acme/review --from skills/commits", skills("commits"), "wrong-skill"),
        ("import --yes", {}, "import-missing"),
        ("import --yes", {OLD_LOCK: "{"}, "import-invalid"),
        ("import --yes", old_lock(other=FROM_ELSEWHERE), "nothing-imported"),
    ],
)
def test_a_command_that_cannot_be_carried_out_changes_nothing(acme, project, line, files, code):
    project.use("core: [commits, review]\ncatalogs: {qa: [testing]}")
    project.write(files)
    project.ok("sync")
    assert errors(project, *line.split()) == [code]


def test_a_question_with_no_terminal_is_wrong_usage(acme, project):
    project.use()
    assert errors(project, "remove", "acme", code=2) == ["usage"]


def test_a_list_that_an_anchor_shares_is_not_edited(acme, project):
    project.use("core: &both [review]\ncatalogs: {qa: *both}")
    assert errors(project, "add", "acme", "--skill", "testing", "--yes") == ["config-edit"]


def test_import_warns_of_an_entry_that_it_leaves(acme, project):
    project.write(old_lock(review=FROM_GIT, other=FROM_ELSEWHERE))
    assert warnings(project, "import", "--yes") == ["not-imported"]


def test_a_catalog_that_is_enabled_elsewhere_is_not_disabled_here(acme, project):
    project.use("catalogs: {qa: [testing]}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    assert errors(project, "disable", "acme/qa") == ["not-enabled"]


def test_the_answer_no_declines(acme, project, monkeypatch):
    """`--json` never prompts, so the code is read where the problem is made."""
    made = []

    def note(problem, *fields, create=Problem.__init__, **named):
        create(problem, *fields, **named)
        made.append(problem.code)

    class Screen(io.StringIO):
        def isatty(self):
            return True

    project.use()
    monkeypatch.setattr(Problem, "__init__", note)
    monkeypatch.setattr(questionary.Question, "unsafe_ask", lambda _: False)
    for stream in ("stdin", "stdout", "stderr"):
        monkeypatch.setattr(sys, stream, Screen())
    # On Windows a question needs a console.
    with create_app_session(DummyInput(), DummyOutput()):
        assert run(["remove", "acme", "--project-root", str(project.path)]) == 1
    assert made == ["declined"]
