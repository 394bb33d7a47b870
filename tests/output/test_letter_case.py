"""One project gives one lock, whether or not the file system ignores case, as those of macOS and Windows do.

To run these on such a file system under Linux, give pytest a `--basetemp` on it.
"""

import shutil
import unicodedata

import pytest
from kit import enabling, skill

CAFE = "caf\u00e9"


@pytest.fixture
def ignores_case(tmp_path):
    if not (tmp_path / "HOME").exists():
        pytest.skip("needs a file system that ignores case")


def test_a_file_that_upstream_renames_in_case_alone_gets_its_new_name(acme, project):
    acme.commit({"skills/review/Notes.md": "Text.\n"})
    project.use(ref="main", rest="targets: [claude]")
    project.ok("sync")
    acme.git("mv", "skills/review/Notes.md", "skills/review/notes.md")
    acme.commit()
    project.ok("update")
    assert project.names(".claude/skills/review") == ["SKILL.md", "notes.md"]
    project.ok("check", "--strict")


def test_an_agent_file_in_lower_case_makes_no_scope(acme, project):
    project.use("catalogs: {qa: [testing]}")
    project.commit({"tests/agents.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.effective(cwd="tests") == []


def test_a_working_folder_that_is_typed_in_another_case_is_in_its_scope(acme, project, ignores_case):
    project.use("catalogs: {qa: [testing]}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.ok("list", "--effective", "--cwd", "Tests").out.startswith("testing\t")


def test_a_scope_that_is_typed_in_another_case_is_locked_as_it_is_on_disk(acme, project, ignores_case):
    project.use("catalogs: {qa: [testing]}")
    project.write({"tests/file": ""})
    project.ok("enable", "acme/qa", "--when", "Always.", "--path", "Tests")
    assert list(project.lock["scopes"]) == [".", "tests"]
    project.ok("check", "--strict")


def test_a_hand_written_skill_in_another_case_is_not_written_over(acme, project, ignores_case):
    project.use(rest="targets: [claude]")
    project.write({".claude/skills/Review/SKILL.md": skill("review", "Mine.")})
    assert ".claude/skills/review" in project.fails("sync")


@pytest.fixture
def decomposed(project):
    """A folder as the Finder names it."""
    name = unicodedata.normalize("NFD", CAFE)
    project.write({f"{name}/file": ""})
    if not project.exists(CAFE):
        pytest.skip("needs a file system that ignores composition")
    return name


def test_a_scope_that_is_enabled_from_a_decomposed_folder_is_locked_composed(acme, project, decomposed):
    shutil.rmtree(project.path / ".git")
    project.use("catalogs: {qa: [testing]}")
    project.ok("enable", "acme/qa", "--when", "Always.", "--path", ".", cwd=decomposed)
    assert list(project.lock["scopes"]) == [".", CAFE]
    assert project.effective(cwd=decomposed) == ["testing"]
    project.ok("check", "--strict")
