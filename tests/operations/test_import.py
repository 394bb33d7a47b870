import json

import pytest
from hint_kit import paste_git
from kit import Link, posix_only, skill

pytestmark = posix_only


@pytest.fixture
def installed(acme, project, home):
    """A project as the skills CLI leaves it."""
    with (home / ".gitconfig").open("a") as config:
        config.write(f'[url "{acme.path.as_uri()}"]\n\tinsteadOf = https://github.com/acme/team.git\n')
    acme.commit({"skills/review/metadata.json": "{}"})

    def install(**entries):
        for name, entry in entries.items():
            entries[name] = {
                "source": "acme/team",
                "sourceType": "github",
                "skillPath": f"skills/{name}/SKILL.md",
            } | entry
            project.write({f".agents/skills/{name}/SKILL.md": skill(name)})
            project.write({f".claude/skills/{name}": Link(f"../../.agents/skills/{name}")})
        project.write({"skills-lock.json": json.dumps({"version": 1, "skills": entries})})
        return project

    return install


def test_import_pins_and_takes_over_folders_and_links(installed):
    project = installed(review={}, commits={"ref": "main"}, testing={"ref": "v1.0.0"})
    project.fails("import", code=2)
    result = project.ok("import", "--yes")
    assert "skills-lock.json can now be deleted" in result.err
    assert "warning" not in result.err
    assert {name: pin["ref"] for name, pin in project.lock["sources"].items()} == {
        "acme-team": "main",
        "acme-team-2": "v1.0.0",
    }
    assert not (project.path / ".claude/skills/review").is_symlink()
    assert project.names(".claude/skills/review") == ["SKILL.md", "metadata.json"]
    project.ok("check", "--strict")
    assert project.ok("import").out.startswith("Up to date.")


def test_a_copy_that_differs_is_rescued_even_if_it_was_committed(installed):
    project = installed(review={})
    project.commit({".agents/skills/review/SKILL.md": skill("review", "Mine.")})
    paste_git(project, project.ok("import", "--yes").err)
    assert project.git("ls-files", ".agents/skills/review") == ""
    assert project.read(".plugin-loom/rescued/review/SKILL.md") == skill("review", "Mine.")
    assert project.read(".agents/skills/review/SKILL.md") == skill("review")


def test_an_entry_that_cannot_be_imported_is_named_and_left_alone(installed):
    odd = {"npm": {"sourceType": "node_modules"}, "gone": {}, "lost": {"ref": "nope"}, "bare": {"source": None}}
    project = installed(review={}, **odd)
    result = project.ok("import", "--yes")
    for name in odd:
        assert f"`{name}` is not imported, and is left alone" in result.err
        assert (project.path / f".claude/skills/{name}").is_symlink()
    assert "keep skills-lock.json" in result.err
    assert list(project.lock["sources"]) == ["acme-team"]


@pytest.mark.parametrize(
    "text", [None, "{", "[]", '{"version": 9, "skills": {}}', '{"version": 1, "skills": {"a": 1}}']
)
def test_a_missing_or_unusable_lock_changes_nothing(project, text):
    project.write({"skills-lock.json": text} if text else {})
    assert "skills-lock.json" in project.fails("import", "--yes")


def test_a_name_that_must_change_is_installed_once(installed, acme):
    acme.commit({"skills/my_skill/SKILL.md": skill("my_skill")})
    project = installed(my_skill={})
    assert "warning" not in project.ok("import", "--yes").err
    assert project.names(".agents/skills") == project.names(".claude/skills") == ["my-skill"]


def test_no_host_is_guessed_for_gitlab(installed):
    project = installed(review={}, commits={"sourceType": "gitlab"})
    assert "does not say which GitLab `acme/team` is on" in project.ok("import", "--yes").err


def test_a_skill_that_moved_upstream_is_found_by_its_name(installed):
    project = installed(review={"skillPath": "old/review/SKILL.md"})
    assert "is taken from `skills/review`" in project.ok("import", "--yes").err
    assert project.effective() == ["review"]
