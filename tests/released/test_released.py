"""Every version opens what each release stored, and answers as it did. A release's records are never edited.

Held exactly: exit codes, data on stdout, the lock and generated files. JSON and the API's values may gain keys. Not
held: the wording of messages, hints and notes, the text that a command writes into the config, and the stamp.
"""

import json
import os
import re

import pytest
from kit import Project
from released import replay
from released.replay import CONFIG, RELEASES, STAGING, STAMP, STATE
from released.scenes_0_2 import RUNTIME_DATA

import plugin_loom

PROJECTS = {release: replay.recorded(release, "projects") for release in RELEASES}
NEW_PROJECTS = ("empty", "skills-cli")
"""These get the present config version, so their files are not 0.1.0's."""


def cases(name, label):
    return [
        pytest.param(release, record, id=f"{release} {record['project']}: {record[label]}")
        for release in RELEASES
        for record in replay.recorded(release, name)
    ]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    found = {release: tmp_path_factory.mktemp("released").resolve() for release in RELEASES}
    for release, folder in found.items():
        replay.publish(folder / "acme", replay.recorded(release, "source"))
    return found


@pytest.fixture
def folder(folders, release):
    return folders[release]


@pytest.fixture
def restore(release, folder, tmp_path, monkeypatch):
    """A recorded project, beside the source. Tests share a cache, except those that need an empty one."""

    def restored(name, *, cached=True):
        if cached:
            monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(folder / "cache"))
        replay.restore(folder / tmp_path.name, replay.scene(PROJECTS[release], name))
        return Project(folder / tmp_path.name, init=False)

    return restored


def as_released(found, recorded):
    """`found` without what it may gain: keys, warnings of other codes, and new wording."""
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [as_released(item, was) for item, was in zip(found, recorded, strict=True)]
    if not (isinstance(found, dict) and isinstance(recorded, dict)):
        return found
    kept = {}
    for key in recorded.keys() & found.keys():
        value, was = found[key], recorded[key]
        if key in ("problems", "warnings"):
            codes = {problem["code"] for problem in was}
            value = [problem for problem in value if problem["code"] in codes or problem["severity"] != "warning"]
        is_wording = key == "notes" or ("severity" in recorded and key in ("message", "hint", "details"))
        if is_wording and isinstance(value, list) == isinstance(was, list):
            value = was
        kept[key] = as_released(value, was)
    return kept


def assert_only_gains(found, recorded):
    # As text, since `True == 1` in Python.
    assert json.dumps(as_released(found, recorded), indent=1, sort_keys=True) == json.dumps(
        recorded, indent=1, sort_keys=True
    )


def annotations(text):
    return re.findall(r"^::error .*?::", text, re.MULTILINE)


@pytest.mark.parametrize(("release", "record"), cases("commands", "command"))
def test_a_command_answers_as_it_did(restore, folder, record):
    if os.name == "nt" and record["project"] == "killed" and record["command"].startswith("sync"):
        pytest.skip("the recorded journal has executable bits, and no journal leaves its machine")
    project = restore(record["project"], cached="--offline" not in record["command"])
    before = replay.read(project.path)
    result = project.run(*record["command"].split())
    assert result.code == record["exit"], result.out + result.err

    output = replay.portable(result.out.replace(project.path.name, "project"), folder)
    if "json" in record:
        assert_only_gains(json.loads(output), record["json"])
    elif record.get("data"):
        assert output == record["stdout"]
    else:
        assert annotations(output) == annotations(record["stdout"])

    changed = replay.changes(before, replay.read(project.path))
    assert (CONFIG in changed) == (CONFIG in record["files"])
    if record["project"] not in NEW_PROJECTS:
        assert changed | {CONFIG: None} == record["files"] | {CONFIG: None}


@pytest.mark.parametrize(("release", "record"), cases("api", "path"))
def test_load_gives_the_values_that_it_did(restore, record):
    project = restore(record["project"], cached=not record["offline"])
    found = replay.loaded(plugin_loom, project.path / record["path"], offline=record["offline"])
    assert_only_gains(found, record["value"])


@pytest.mark.parametrize(("release", "name"), [("0.1.0", "synced"), ("0.1.0", "rescued"), ("0.2.0", "synced")])
def test_a_synced_project_is_in_order_and_sync_changes_no_byte(restore, name):
    project = restore(name, cached=False)
    before = replay.read(project.path)
    project.ok("check", "--strict", "--offline")
    project.ok("check", "--strict")
    project.ok("sync", "--locked")
    (project.path / STAMP).unlink()
    project.ok("sync", "--locked")
    after = replay.read(project.path)
    assert replay.changes(before, after) == {}
    assert_only_gains(json.loads(after[STATE]), json.loads(before[STATE]))
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("release", RELEASES)
def test_a_clone_gets_the_bytes_and_modes_of_the_project_that_it_came_from(restore, release):
    project = restore("clone", cached=False)
    project.ok("sync", "--locked")
    found, synced = replay.read(project.path), replay.scene(PROJECTS[release], "synced")
    synced.pop(RUNTIME_DATA, None)
    assert replay.changes(synced, found) == {}
    assert project.git("status", "--porcelain") == ""
    if any(map(replay.is_executable, found.values())):
        assert all(replay.is_executable(found[name]) == replay.is_executable(synced[name]) for name in synced)


@pytest.mark.parametrize("release", ["0.1.0"])
def test_an_unfinished_journal_is_finished_and_its_hand_edit_is_saved(restore):
    project = restore("killed")
    assert "interrupted" in [problem["code"] for problem in project.ok("sync", "--json").json["problems"]]
    assert not project.exists(STAGING)
    saved = replay.read(project.path / ".plugin-loom/rescued")
    assert any("Draw in our colours." in file for file in saved.values())
    project.ok("check", "--strict")


@pytest.mark.parametrize(
    "found",
    [
        {"skills": [{"name": "a"}], "problems": []},
        {"ok": 1, "skills": [{"name": "a"}], "problems": []},
        {"ok": True, "skills": [{"title": "a"}], "problems": []},
        {"ok": True, "skills": [{"name": "a"}, {"name": "b"}], "problems": []},
        {"ok": True, "skills": [{"name": "a"}], "problems": [{"code": "new", "severity": "error"}]},
    ],
)
def test_the_comparison_takes_a_new_key_and_nothing_else(found):
    recorded = {"ok": True, "skills": [{"name": "a"}], "problems": []}
    assert_only_gains(recorded | {"skills": [{"name": "a", "kind": "skill"}], "more": 1}, recorded)
    with pytest.raises(AssertionError):
        assert_only_gains(found, recorded)
