"""The code for each fault in the config, the agent files, the lock and the output."""

import os
import subprocess

import pytest
from fault_kit import before_each_change, disk_full, failing
from kit import PACKAGE, enabling, skill
from problem_kit import errors, warnings

from plugin_loom.cli.main import run

CONFIG = "plugin-loom.yaml"
LOCK = "plugin-loom.lock"
LOCAL = ".plugin-loom/local-skills/mine"
SOURCE = "core: [review]\ncatalogs: {qa: [testing]}"
pytestmark = pytest.mark.usefixtures("acme")


@pytest.mark.parametrize(
    ("rest", "files", "code"),
    [
        ("", {CONFIG: "version: [1\n"}, "config-syntax"),
        ("", {CONFIG: "version: 99\n"}, "config-version"),
        ("", {CONFIG: b"version: 1 # \xe9\n"}, "not-utf8"),
        ("", {CONFIG: None}, "config-missing"),
        ("colour: red", {}, "config-invalid"),
        ("rootAgentFile: RULES.md", {}, "agent-file-missing"),
        ("core: [other/review]", {}, "unknown-source"),
        ("", {"AGENTS.md": enabling("acme/absent")}, "unknown-catalog"),
        ("", {".plugin-loom/local-skills/My Skill/SKILL.md": skill("mine")}, "skill-name"),
        ("", {".plugin-loom/local-skills/review/SKILL.md": skill("review", "Ours.")}, "duplicate-skill"),
        ("", {f"{LOCAL}/notes.md": ""}, "skill-missing"),
        ("", {LOCK: "[]"}, "lock-invalid"),
        ("", {LOCK: '{"version": 99}'}, "lock-version"),
        ("", {f"{LOCK}/file": ""}, "not-a-file"),
        ("targets: [agents]", {".agents/skills/review/SKILL.md": skill("review", "Ours.")}, "name-clash"),
        ("targets: [agents]", {".agents": "A file."}, "target-unsafe"),
    ],
)
def test_a_fault_in_the_project_stops_sync(project, rest, files, code):
    project.use(SOURCE, rest)
    project.write(files)
    assert errors(project, "sync") == [code]


@pytest.mark.parametrize(
    ("rest", "files", "code"),
    [
        ("", {"AGENTS.md": enabling("qa")}, "catalog-in-prose"),
        ("", {f"{LOCAL}/SKILL.md": skill("mine"), f"{LOCAL}/a.log": "", ".gitignore": "*.log\n"}, "ignored-file"),
        ("targets: [agents]", {"docs/.agents/skills/review/SKILL.md": skill("review", "Ours.")}, "name-shadowed"),
        ("budget: {chars: 5}", {}, "over-budget"),
        (
            "",
            {f"{LOCAL}-{n}/SKILL.md": skill(f"mine-{n}", description="x" * 1000) for n in range(8)},
            "context-cost",
        ),
    ],
)
def test_a_doubt_about_the_project_warns(project, rest, files, code):
    project.use(SOURCE, rest)
    project.write({"docs/AGENTS.md": enabling("acme/qa"), **files})
    assert warnings(project, "sync") == [code]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({LOCK: None}, "lock-missing"),
        ({"docs/AGENTS.md": enabling("acme/qa")}, "lock-stale"),
        ({f"{PACKAGE}/skills/review/SKILL.md": "Edited."}, "output-edited"),
        ({".agents/skills/review/SKILL.md": None}, "output-stale"),
        ({".gitignore": ".agents/\n"}, "output-ignored"),
        ({".plugin-loom/staging/journal.json": "{}"}, "interrupted"),
    ],
)
def test_check_finds_what_changed_since_sync(project, files, code):
    project.use(SOURCE, "targets: [agents]\ncommitTargets: true")
    project.ok("sync")
    project.write(files)
    assert code in errors(project, "check")


def test_a_lock_in_the_middle_of_a_merge_fails_check(project):
    project.use()
    project.ok("sync")
    project.write({LOCK: f"<<<<<<< ours\n{project.read(LOCK)}=======\n{project.read(LOCK)}>>>>>>> theirs\n"})
    assert errors(project, "check") == ["lock-conflict"]


def test_a_hand_edit_is_rescued(project):
    project.use()
    project.ok("sync")
    project.edit(f"{PACKAGE}/skills/review/SKILL.md", "# review", "# Ours")
    assert warnings(project, "sync") == ["rescued"]


def test_a_local_skill_must_be_checked_out(project):
    project.use()
    project.commit({f"{LOCAL}/SKILL.md": skill("mine"), "docs/a.md": ""})
    project.git("sparse-checkout", "init", "--cone")
    assert errors(project, "sync") == ["sparse-checkout"]


def test_a_damaged_index_is_gits_failure(project):
    project.use()
    project.write({".git/index": "damaged"})
    assert errors(project, "sync") == ["git-failed"]


def test_git_must_be_installed(project, monkeypatch):
    project.use()
    monkeypatch.setenv("PATH", str(project.path))
    assert errors(project, "sync") == ["git-missing"]


def test_a_damaged_git_is_not_blamed_on_the_disk(project, monkeypatch, tmp_path):
    project.use()
    program = tmp_path / "programs" / ("git.exe" if os.name == "nt" else "git")
    program.parent.mkdir()
    program.write_bytes(b"\0 half a download")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    assert errors(project, "sync") == ["io-error"]
    said = project.fails("sync")
    assert "cannot start git: " in said
    assert "disk space" not in said


def test_a_full_disk_is_an_io_error(project):
    project.use()
    with failing(project, lambda _, path: "staging/new-" in path, disk_full):
        assert errors(project, "sync") == ["io-error"]


def test_a_file_that_someone_saves_during_a_command_is_kept(project):
    project.use(SOURCE)

    def save(event, path, _):
        if event == "os.rename" and path.endswith(f"staging{os.sep}draft"):
            project.write({"AGENTS.md": "Saved just now.\n"})

    with before_each_change(save):
        result = project.run("enable", "acme/qa", "--when", "Always.", "--json")
    assert [problem["code"] for problem in result.json["problems"]] == ["changed-meanwhile"]
    assert project.read("AGENTS.md") == "Saved just now.\n"


def test_an_unexpected_exception_is_reported_without_a_traceback(project, monkeypatch, capsys):
    def broken(*_, **__):
        raise RuntimeError("unforeseen")

    project.use()
    monkeypatch.setattr(subprocess.Popen, "__init__", broken)
    assert run(["sync", "--json", "--project-root", str(project.path)]) == 1
    said = capsys.readouterr()
    assert "internal-error" in said.out
    assert "Traceback" not in said.err
