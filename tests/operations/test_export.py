import json
import os
import re
import shutil

import pytest
from kit import PACKAGE, Executable, Link, Repo, enabling, posix_only, skill
from plugin_kit import BUNDLED, manifest, mcp, stdio

from plugin_loom.base import schema

RECORD = "plugin-loom.export.json"


@pytest.fixture
def synced(acme, project):
    project.use("core: [review]\ncatalogs: {qa: [testing]}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    return project


@pytest.fixture
def out(tmp_path):
    return Repo(tmp_path / "out", init=False)


def version(project, out):
    project.ok("sync")
    project.ok("export", out.path)
    return json.loads(out.read("plugin.json"))["version"]


def test_an_export_is_the_working_folders_package_and_leaves_the_project_alone(synced, out):
    before = synced.snapshot()
    said = synced.ok("export", "../../out", "--name", "team.qa", cwd="tests").out
    assert re.fullmatch(r"Exported team\.qa 0\.0\.0-h\w{12} in \S+out: 2 skills of scope `tests`\.\n", said)
    assert sorted(os.listdir(out.path)) == [RECORD, "plugin.json", "skills"]
    assert out.names("skills") == ["review", "testing"]
    assert schema.violations("plugin", json.loads(out.read("plugin.json"))) == []
    assert synced.snapshot() == before


@posix_only
def test_an_export_has_real_files_with_their_modes_and_its_servers(acme, project, out):
    files = {"skills/review/run": Executable("#!/bin/sh\n"), "skills/review/notes.md": Link("../../server.py")}
    acme.commit(manifest() | mcp(probe=stdio("./bin/serve")) | BUNDLED | files, tag="v1.0.0")
    project.use("core: [review, 'mcp:probe']", "targets: [claude]")
    version(project, out)
    exported, package = out.snapshot(), project.snapshot(PACKAGE)
    assert {path for path in exported if exported[path] != package.get(path)} == {
        RECORD,
        "plugin.json",
        ".claude-plugin/plugin.json",
    }
    assert not any(path.is_symlink() for path in out.path.rglob("*"))


def test_claude_code_gets_the_name_and_version_even_without_servers(acme, project, out):
    project.use(rest="targets: [claude]")
    expected = version(project, out)
    found = json.loads(out.read(".claude-plugin/plugin.json"))
    assert (found["name"], found["version"]) == ("plugin-loom-effective", expected)


def test_the_version_follows_the_content_and_not_the_commit(acme, synced, out):
    first = version(synced, out)
    acme.commit({"README.md": "Unrelated.\n"}, tag="v1.1.0")
    synced.use(ref="v1.1.0")
    synced.write({"tests/AGENTS.md": None})
    assert version(synced, out) == first
    acme.commit({"skills/review/SKILL.md": skill("review", "Changed.")}, tag="v1.2.0")
    synced.use(ref="v1.2.0")
    assert version(synced, out) != first


def test_two_clones_export_the_same_bytes(synced, out, tmp_path):
    synced.ok("export", out.path)
    synced.clone().ok("export", tmp_path / "deep/down/second")
    assert Repo(tmp_path / "deep/down/second", init=False).snapshot() == out.snapshot()


def test_an_export_records_origins_and_commits(acme, synced, out):
    synced.write({".plugin-loom/local-skills/notes/SKILL.md": skill("notes")})
    version(synced, out)
    commit, record = acme.git("rev-parse", "HEAD"), json.loads(out.read(RECORD))
    assert record["sources"] == {"acme": {"repo": "../acme", "ref": "v1.0.0", "commit": commit, "path": "."}}
    assert record["skills"] == {
        "notes": {"source": None, "commit": None, "origin": ".plugin-loom/local-skills/notes", "mode": "local"},
        "review": {"source": "acme", "commit": commit, "origin": "skills/review", "mode": "shared"},
    }


def test_an_export_carries_the_licences_of_the_repository_and_of_its_subfolder(acme, project, out):
    texts = {"LICENSE": "outer", "NOTICE.md": "notice", "LICENSES/MIT.txt": "mit", "sub/LICENSE": "inner"}
    acme.commit({"sub/skills/review/SKILL.md": skill("review"), "README.md": "No.", **texts}, tag="v1.0.0")
    project.use("path: sub\ncore: [review]")
    version(project, out)
    found = {path: data for path, (data, _, _) in out.snapshot("licenses/acme").items() if data}
    assert found == {"LICENSE": b"inner", "NOTICE.md": b"notice", "LICENSES/MIT.txt": b"mit"}


def test_an_export_replaces_an_earlier_one_and_keeps_what_lies_beside_it(synced, out):
    synced.ok("export", out.path, cwd="tests")
    out.write({"README.md": "Mine.\n", ".claude-plugin/marketplace.json": "{}"})
    assert synced.ok("export", out.path).err == ""
    assert out.names("skills") == ["review"]
    assert (out.read("README.md"), out.read(".claude-plugin/marketplace.json")) == ("Mine.\n", "{}")


def test_an_export_with_nothing_to_do_writes_nothing(synced, out):
    synced.ok("export", out.path)
    before = out.snapshot(times=True)
    assert synced.ok("export", out.path, "--json").json["changed"] is False
    assert out.snapshot(times=True) == before


def test_edits_in_an_earlier_export_are_rescued(synced, out):
    synced.ok("export", out.path)
    out.write({"skills/review/SKILL.md": "Edited.\n", "skills/mine/SKILL.md": "Mine.\n"})
    assert "`skills/review` was edited" in synced.ok("export", out.path).err
    assert (out.names("skills"), out.read("skills/review/SKILL.md")) == (["review"], skill("review"))
    assert [synced.read(f".plugin-loom/rescued/{name}/SKILL.md") for name in ("review", "mine")] == [
        "Edited.\n",
        "Mine.\n",
    ]


@pytest.mark.parametrize("files", [{"notes.txt": "Mine."}, manifest(), {RECORD: "{}"}, {RECORD: "not JSON"}])
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_any_other_folder_that_is_not_empty_is_refused(synced, out, files, flags):
    out.write(files)
    before = out.snapshot()
    assert "is not empty, and is not an earlier export" in synced.fails("export", out.path, *flags)
    assert out.snapshot() == before


@pytest.mark.parametrize(
    "folder", [".", "..", "plugin-loom.lock", "plugin-loom.lock/x", PACKAGE, ".plugin-loom/x", ".claude/skills/x"]
)
def test_an_export_never_lands_on_the_project_or_its_output(synced, folder):
    assert synced.fails("export", folder).startswith("error: ")


@posix_only
def test_a_link_in_an_earlier_export_is_not_written_through(synced, out, tmp_path):
    synced.ok("export", out.path)
    elsewhere = Repo(shutil.move(out.path / "skills", tmp_path / "elsewhere"), init=False)
    out.write({"skills": Link(str(elsewhere.path))})
    assert "link" in synced.fails("export", out.path, cwd="tests")
    elsewhere.write({"mine/SKILL.md": "Mine.\n"})
    assert "link" in synced.fails("export", out.path)
    assert elsewhere.names(".") == ["mine", "review"]


def test_an_export_inside_the_project_does_not_disturb_it(acme, project):
    acme.commit({"skills/review/AGENTS.md": enabling("upstream/own")}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    project.ok("export", "dist/plugin")
    assert project.codes() == []


def test_a_dry_run_creates_nothing(synced, tmp_path):
    assert synced.ok("export", "../new/out", "--dry-run").out.startswith("Would export")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["Team", "a--b", "", "a" * 65, "a\n"])
def test_a_name_must_suit_the_specification(synced, name):
    assert "`--name` must be 1 to 64" in synced.fails("export", "out", "--name", name, code=2)


def test_an_export_needs_a_lock_that_is_up_to_date(synced):
    synced.edit("plugin-loom.yaml", "[review]", "[review, commits]")
    assert "plugin-loom sync" in synced.fails("export", "out")


def test_offline_an_export_needs_the_cache(synced):
    synced.ok("export", "../out", "--offline")
    assert "offline" in synced.clone().fails("export", "out", "--offline")
