"""Each scenario in this folder also pastes the commands that its problems suggest, each in a copy of the project."""

import itertools
import shutil

import pytest
from hint_kit import commands_in, has_placeholder, refusal_of
from kit import Project

AFTER_A_STEP_BY_HAND = {"lock-invalid", "name-clash", "rebase-in-progress"}
"""These hints ask for an edit first, or hold only in one case, so their commands may still find a problem."""


@pytest.fixture(autouse=True)
def pasting_hints(monkeypatch):
    run = Project.run
    numbers = itertools.count()

    def paste(project, problem, arguments):
        assert refusal_of(arguments) is None, problem
        if has_placeholder(arguments):
            return
        # The copy lies beside the project, so that relative sources still lead somewhere.
        copy = shutil.copytree(project.path, project.path.with_name(f"pasted-{next(numbers)}"), symlinks=True)
        agreeing = ["--yes"] if refusal_of([*arguments, "--yes"]) is None else []
        result = run(Project(copy, init=False), *arguments, *agreeing, "--json")
        if problem["code"] in AFTER_A_STEP_BY_HAND:
            assert result.code in (0, 1), result.out
        else:
            failures = {found["code"] for found in result.json["problems"] if found["severity"] == "error"}
            # An edit that upstream has overtaken conflicts, however it is captured.
            assert failures <= {"edit-conflict"}, f"{problem['hint']}\n{result.out}"

    def run_and_paste(project, *arguments, cwd="."):
        result = run(project, *arguments, cwd=cwd)
        problems = result.json["problems"] if "--json" in arguments else []
        for problem in {problem["hint"]: problem for problem in problems}.values():
            for suggested in commands_in(problem["hint"]):
                paste(project, problem, suggested)
        return result

    monkeypatch.setattr(Project, "run", run_and_paste)
