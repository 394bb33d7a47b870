import dataclasses
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kit import enabling, skill
from plugin_kit import BUNDLED, SERVER, manifest, mcp, stdio

import plugin_loom
from plugin_loom import Catalog, PluginLoomError, Skill, load


@pytest.fixture
def synced(acme, project):
    files = {"skills/review/logo.bin": b"\0\xff"} | manifest() | mcp(probe=stdio("./bin/serve", "-v")) | BUNDLED
    acme.commit(files, tag="v1.0.0")
    project.use(
        "core: [review]\ncatalogs: {qa: [testing, 'mcp:probe']}",
        "overrides: {acme/review: {mode: extend, path: ours}}",
    )
    project.write({"tests/AGENTS.md": enabling("acme/qa"), "tests/unit/x.py": "", "ours/SKILL.md": "Be kind.\n"})
    project.write({".plugin-loom/local-skills/notes/SKILL.md": skill("notes", description=">\n  Take\n  notes.")})
    project.ok("sync")
    return project


def refusal(path, **options):
    with pytest.raises(PluginLoomError) as caught:
        load(path, **options)
    return caught.value


def python(code, *arguments):
    return subprocess.run([sys.executable, "-P", "-c", code, *arguments], capture_output=True, text=True)


def test_load_gives_the_woven_skills(acme, synced):
    notes, review = load(synced.path).skills
    assert (notes.description, notes.source, notes.commit, notes.mode) == ("Take notes.", None, None, "local")
    assert review == Skill(
        name="review",
        description="Use for review.",
        body="# review\n\n## Project overlay\n\nBe kind.\n",
        files={"SKILL.md": synced.woven("review").encode(), "logo.bin": b"\0\xff"},
        source="acme",
        commit=acme.git("rev-parse", "HEAD"),
        mode="extend",
    )


def test_load_resolves_the_folder_that_it_is_given(synced, monkeypatch):
    assert (load(synced.path).servers, load(synced.path).catalogs) == ((), ())
    monkeypatch.chdir(synced.path / "tests")
    loaded = load("unit")
    assert loaded == load()
    assert (loaded.scope, loaded.catalogs) == ("tests", (Catalog("acme/qa", "Always.", "tests"),))
    assert [item.name for item in loaded.skills] == ["notes", "review", "testing"]
    (probe,) = loaded.servers
    assert (probe.name, probe.source, probe.files["server.py"]) == ("probe", "acme", SERVER.encode())
    assert probe.config == {"type": "stdio", "command": "./bin/serve", "args": ("-v",)}


def test_load_follows_the_lock_and_not_the_tag(acme, synced):
    clone = synced.clone()
    acme.commit({"skills/review/SKILL.md": skill("review", "Moved on.")}, tag="v1.0.0")
    assert load(clone.path) == load(synced.path)


def test_values_are_frozen_hashable_and_outlive_the_cache(synced):
    loaded = load(synced.path / "tests")
    shutil.rmtree(synced.path / ".plugin-loom/cache", ignore_errors=True)
    assert loaded.skills[1].files["logo.bin"] == b"\0\xff"
    assert loaded in {loaded}
    with pytest.raises(dataclasses.FrozenInstanceError):
        loaded.skills[0].name = "other"
    for mapping in (loaded.skills[0].files, loaded.servers[0].config):
        with pytest.raises(TypeError):
            mapping["other"] = b""


def test_load_writes_only_to_the_cache(synced):
    clone = synced.clone()
    before = clone.snapshot(times=True)
    load(clone.path)
    assert (clone.snapshot(times=True), clone.git("status", "--porcelain")) == (before, "")


def test_load_is_silent_and_leaves_the_process_alone(synced, monkeypatch):
    clone = synced.clone()
    monkeypatch.setenv("GIT_DIR", str(synced.path / ".git"))
    code = """
import os, signal, sys
def state():
    return dict(os.environ), os.getcwd(), signal.getsignal(signal.SIGINT)
before = state()
import plugin_loom
assert len(plugin_loom.load(sys.argv[1]).skills) == 2
assert state() == before
assert not {"typer", "rich"} & set(sys.modules)
"""
    done = python(code, clone.path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_threads_can_load_at_once_into_an_empty_cache(synced):
    clone = synced.clone()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, [clone.path] * 4)) == [load(synced.path)] * 4


def test_importing_the_package_brings_in_nothing_heavy():
    loaded = python("import sys, plugin_loom; print(*sys.modules)").stdout.split()
    assert "plugin_loom" in loaded
    assert not {"git", "jsonschema_rs", "rich", "typer", "yaml", "plugin_loom.api"} & set(loaded)


def test_the_package_is_typed_and_has_what_it_lists():
    assert (Path(plugin_loom.__file__).parent / "py.typed").exists()
    assert all(getattr(plugin_loom, name) and name in dir(plugin_loom) for name in plugin_loom.__all__)
    assert not hasattr(plugin_loom, "lod")


def test_one_exception_carries_every_problem_with_its_place(synced):
    synced.edit("plugin-loom.yaml", "[review]", "[review, comits, planing]")
    failed = refusal(synced.path)
    assert [(problem.code, problem.file, problem.line, problem.hint) for problem in failed.problems[:2]] == [
        ("unknown-skill", "plugin-loom.yaml", 6, "did you mean `commits`?"),
        ("unknown-skill", "plugin-loom.yaml", 6, "did you mean `planning`?"),
    ]
    assert "comits" in str(failed)
    assert pickle.loads(pickle.dumps(failed)).problems == failed.problems


def test_a_stale_or_missing_lock_is_refused(synced):
    synced.write({"ours/SKILL.md": "Be brief.\n"})
    assert refusal(synced.path).code == "lock-stale"
    synced.write({"plugin-loom.lock": None})
    assert refusal(synced.path).code == "lock-missing"


def test_a_path_that_is_no_folder_of_a_project_is_refused(synced, home):
    paths = [home, synced.path / "missing", synced.path / "plugin-loom.yaml"]
    assert [refusal(path).code for path in paths] == ["config-missing", "folder-missing", "folder-missing"]
    assert os.listdir(home) == [".gitconfig"]


def test_offline_needs_the_cache(synced):
    assert load(synced.path, offline=True) == load(synced.path)
    assert refusal(synced.clone().path, offline=True).code == "offline"


def test_warnings_and_notes_come_back_as_values(acme, project):
    acme.commit(manifest(colour="red"), tag="v1.0.0")
    project.use()
    project.write({".plugin-loom/local-skills/mine/SKILL.md": skill("mine", extra="metadata: [a]\n")})
    project.ok("sync")
    loaded = load(project.path)
    assert [(problem.code, problem.severity) for problem in loaded.warnings] == [("skill-field", "warning")]
    assert [(problem.code, problem.severity) for problem in loaded.notes] == [("manifest-field", "note")]
