"""After the upgrade step, each command answers as it did in each release. A release's records are never edited.

Held exactly: exit codes, data on stdout, error codes, and what a command writes into overlays and agent files. JSON and
the API's values may gain keys. Not held: the wording of messages, warnings, and which files are generated.
"""

import json
import re

import pytest
from kit import Project
from released import replay
from released.replay import CONFIG, RELEASES

import plugin_loom

PROJECTS = {release: replay.recorded(release, "projects") for release in RELEASES}
NOT_UPGRADED = ("empty", "skills-cli", "old-lock")
"""In these, the recorded command is itself the first that this release runs."""
CHANGED_SINCE_SYNC = ("pending", "edited", "mistyped", "forbidden")
"""Someone changed these after their last sync, so the change is made again after the upgrade."""


def cases(name, label):
    return [
        pytest.param(release, record, id=f"{release} {record['project']}: {record[label]}")
        for release in RELEASES
        for record in replay.recorded(release, name)
        if record["project"] != "killed"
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
    """A recorded project beside the source, after its upgrade. Tests share a cache, unless they need an empty one."""

    def restored(name, *, cached=True):
        monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(folder / "cache"))
        stored = PROJECTS[release][name]
        synced = stored["from"] if name in CHANGED_SINCE_SYNC else name
        replay.restore(folder / tmp_path.name, replay.scene(PROJECTS[release], synced))
        project = Project(folder / tmp_path.name, init=False)
        if name not in NOT_UPGRADED:
            project.ok("sync")
            project.commit()
        if name in ("clone", "committed"):
            project.git("clean", "-qfdx")
        if name in CHANGED_SINCE_SYNC:
            replay.write(project.path, stored["files"])
            project.commit()
        if not cached:
            monkeypatch.delenv("PLUGIN_LOOM_CACHE_DIR")
        return project

    return restored


def as_released(found, recorded):
    """`found` without what may differ: new keys, warnings, wording, and the list of generated files."""
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [as_released(item, was) for item, was in zip(found, recorded, strict=True)]
    if not (isinstance(found, dict) and isinstance(recorded, dict)):
        return found
    kept = {}
    for key in recorded.keys() & found.keys():
        value, was = found[key], recorded[key]
        if key in ("problems", "warnings") and has_errors_of(value, was):
            assert all(problem.keys() >= other.keys() for problem in value for other in was)
            value = was
        if key in ("notes", "writes") and isinstance(value, list):
            value = was
        is_newer_export = found.get("version") != recorded.get("version") and "0.0.0-h" in str(found.get("version"))
        if key in ("version", "changed") and is_newer_export:
            # An export's version is a hash of the generated files.
            value = was
        if key == "targets" and isinstance(value, list):
            # A component may reach more clients.
            value = [target for target in value if target in was]
        if key == "targets" and "/copy/" in str(recorded.get("origin")) and recorded["kind"] == "subagent":
            # A linked subagent's own list of tools is in no committed hook, so Codex does not get it.
            value = was if {*was} - {*value} == {"codex"} else value
        if key == "runs" and isinstance(value, list):
            # `show` may know of more that can run.
            value = [line for line in value if line in was]
        if key == "files" and "writes" in recorded:
            # `diff` may show more generated files.
            value = [file for file in value if file["path"] in {other["path"] for other in was}]
        kept[key] = as_released(value, was)
    return kept


def has_errors_of(found, recorded):
    """A command that failed may now have further errors."""
    return error_codes(found) >= error_codes(recorded) and bool(error_codes(found)) == bool(error_codes(recorded))


def error_codes(problems):
    return {problem["code"] for problem in problems if problem["severity"] == "error"}


def authored(changes):
    marks = ("AGENTS.md", "/overrides/", "/local-skills/", "/conflicts/", "personal.yaml")
    return {path: digest for path, digest in changes.items() if any(mark in path for mark in marks)}


def assert_only_gains(found, recorded):
    # As text, since `True == 1` in Python.
    assert json.dumps(as_released(found, recorded), indent=1, sort_keys=True) == json.dumps(
        recorded, indent=1, sort_keys=True
    )


def annotations(text):
    return re.findall(r"^::error .*?::", text, re.MULTILINE)


@pytest.mark.parametrize(("release", "record"), cases("commands", "command"))
def test_a_command_answers_as_it_did(restore, folder, record):
    project = restore(record["project"], cached="--offline" not in record["command"])
    before = replay.read(project.path)
    result = project.run(*record["command"].split())
    assert result.code == record["exit"], result.out + result.err

    output = replay.portable(result.out.replace(project.path.name, "project"), folder)
    if "--base" in record["command"]:
        # The upgrade is a commit of its own.
        output = output.replace(project.git("rev-parse", "HEAD"), record["json"]["base"]["commit"])
        output = output.replace(project.git("rev-parse", "HEAD")[:12], record["json"]["base"]["commit"][:12])
    if "json" in record:
        assert_only_gains(json.loads(output), record["json"])
    elif record.get("data"):
        # `diff` may show more generated files.
        assert output.startswith(record["stdout"]) if "diff" in record["command"] else output == record["stdout"]
    else:
        assert annotations(output) == annotations(record["stdout"])

    changed = replay.changes(before, replay.read(project.path))
    assert (CONFIG in changed) == (CONFIG in record["files"])
    assert authored(changed) == authored(record["files"])


@pytest.mark.parametrize(("release", "record"), cases("api", "path"))
def test_load_gives_the_values_that_it_did(restore, record):
    project = restore(record["project"], cached=not record["offline"])
    found = replay.loaded(plugin_loom, project.path / record["path"], offline=record["offline"])
    assert_only_gains(found, record["value"])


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
