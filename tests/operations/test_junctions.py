"""Junctions, which the skills CLI makes on Windows in place of links. Python reports one as a folder with a tag."""

import json
import os
import stat

import pytest
from kit import PACKAGE, skill

from plugin_loom.base.disk import discard

JUNCTION = 0xA0000003
CLOUD_FOLDER = 0x9000001A


class Tagged:
    """The status of a folder that is a reparse point."""

    st_mode = stat.S_IFDIR | 0o777

    def __init__(self, status, tag):
        self._status = status
        self.st_reparse_tag = tag

    def __getattr__(self, name):
        return getattr(self._status, name)


def report_links_as_junctions(monkeypatch):
    """To all but `realpath`, which on Windows follows a junction too."""
    plain_stat, plain_realpath = os.stat, os.path.realpath

    def windows_stat(path, *, follow_symlinks=True, **options):
        status = plain_stat(path, follow_symlinks=follow_symlinks, **options)
        return Tagged(status, JUNCTION) if stat.S_ISLNK(status.st_mode) else status

    def realpath(path, **options):
        folder, name = os.path.split(os.path.abspath(path))
        if not name:
            return plain_realpath(folder, **options)
        place = os.path.join(realpath(folder), name)
        if getattr(os.path.lexists(place) and os.lstat(place), "st_reparse_tag", 0):
            return realpath(os.readlink(place))
        return place

    monkeypatch.setattr(os, "stat", windows_stat)
    monkeypatch.setattr(os, "lstat", lambda path, **options: windows_stat(path, follow_symlinks=False, **options))
    monkeypatch.setattr(os.path, "realpath", realpath)


@pytest.fixture
def junction(monkeypatch):
    """Makes a real one on Windows. Elsewhere a link stands in, and is reported as Windows would report a junction."""

    def make(path, target):
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.name != "nt":
            path.symlink_to(target)
            return
        import _winapi

        try:
            _winapi.CreateJunction(str(target), str(path))
        except OSError as failed:
            if failed.winerror != 50:
                raise
            pytest.skip("Wine cannot make a junction")

    if os.name != "nt":
        report_links_as_junctions(monkeypatch)
    return make


def test_import_takes_over_a_junction(acme, project, junction):
    entry = {"sourceType": "git", "sourceUrl": acme.path.as_uri(), "skillPath": "skills/review/SKILL.md"}
    project.write({"skills-lock.json": json.dumps({"version": 1, "skills": {"review": entry | {"source": "acme"}}})})
    project.write({".agents/skills/review/SKILL.md": skill("review")})
    junction(project.path / ".claude/skills/review", project.path / ".agents/skills/review")
    assert not (project.path / ".claude/skills/review").is_symlink()
    assert "warning" not in project.ok("import", "--yes").err
    assert not os.path.samefile(project.path / ".claude/skills/review", project.path / ".agents/skills/review")
    assert project.read(".claude/skills/review/SKILL.md") == project.read(".agents/skills/review/SKILL.md")
    project.ok("check", "--strict")


def test_removing_a_junction_leaves_what_it_leads_to(project, junction):
    project.write({"kept/file": "Text.\n"})
    junction(project.path / "gone/link", project.path / "kept")
    discard(project.path / "gone")
    assert not project.exists("gone")
    assert project.read("kept/file") == "Text.\n"


def test_a_junction_to_a_data_folder_is_runtime_data(acme, project, junction):
    project.use(ref="main")
    project.ok("sync")
    project.write({"shared/module.js": ""})
    junction(project.path / PACKAGE / "skills/review/node_modules", project.path / "shared")
    assert project.codes() == []
    acme.commit({"skills/review/SKILL.md": skill("review", "Newer.")})
    project.ok("update")
    assert project.exists(f"{PACKAGE}/skills/review/node_modules/module.js")


def test_a_junction_in_place_of_the_packages_skills_is_not_written_through(acme, project, junction):
    project.use()
    project.write({"mine/notes/SKILL.md": skill("notes")})
    junction(project.path / PACKAGE / "skills", project.path / "mine")
    assert "a link leads it elsewhere" in project.fails("sync")
    assert project.names("mine") == ["notes"]


def test_a_folder_that_a_cloud_drive_has_tagged_is_removed_with_its_files(project, monkeypatch):
    project.write({"gone/file": "Text.\n"})
    folder = project.path / "gone"
    lstat = os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: Tagged(lstat(path), CLOUD_FOLDER) if path == folder else lstat(path))
    discard(folder)
    assert not project.exists("gone")
