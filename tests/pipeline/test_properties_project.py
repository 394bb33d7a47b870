"""Whole projects, over generated set-ups and sequences of commands."""

import itertools
import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import PACKAGE, Project, Repo, command, enabling, skill, skills

CONFIG = """\
version: 1
sources:
  - id: acme
    repo: ../acme
    ref: v1
    core: [review, commits]
    catalogs: {qa: [testing], équipe: [planning]}
overrides:
  acme/commits: {mode: patch, path: .plugin-loom/overrides/commits.patch}
targets: [agents, claude, loom]
"""
FILES = {
    "plugin-loom.yaml": CONFIG,
    "Zone/AGENTS.md": enabling("acme/qa"),
    "mes données/AGENTS.md": enabling("acme/équipe", "acme/qa"),
    "mes données/b/AGENTS.md": enabling("acme/qa"),
    ".plugin-loom/overrides/commits.patch": "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -5,2 +5,3 @@\n \n # commits\n+Ça.\n",
    ".plugin-loom/local-skills/mine/SKILL.md": skill("mine", "À nous."),
    **{f".plugin-loom/local-skills/mine/{name}": "one\ntwo\n" for name in ("a.md", "B.md", "é.md", "a/b.md")},
}
FOLDERS = [".", "Zone", "mes données", "mes données/b"]


def source(top):
    acme = Repo(top / "acme")
    acme.commit(skills("commits", "planning", "review", "testing", "extra"), tag="v1")
    acme.commit({"skills/review/SKILL.md": skill("review", description="Newer."), "skills/testing/a.md": "a"}, tag="v2")


def test_the_lock_is_the_same_wherever_and_however_it_is_made(tmp_path):
    source(tmp_path)
    first = Project(tmp_path / "first")
    first.write(FILES)
    first.ok("sync")
    copies = iter(range(100))

    @settings(max_examples=8)
    @given(st.permutations(list(FILES)), st.sets(st.sampled_from(list(FILES))), st.sampled_from(FOLDERS), st.booleans())
    def check(order, with_crlf, folder, in_git):
        project = Project(tmp_path / f"copy {next(copies)}", init=in_git)
        project.write({name: FILES[name].replace("\n", "\r\n" if name in with_crlf else "\n") for name in order})
        project.ok("sync", cwd=folder)
        assert project.read("plugin-loom.lock") == first.read("plugin-loom.lock")

    check()


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C", "TZ": "EAST-14", "PYTHONHASHSEED": "1"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        {"LC_ALL": "tr_TR.UTF-8", "LANGUAGE": "tr", "PYTHONHASHSEED": "2"},
    ],
)
def test_the_lock_is_the_same_in_any_locale(tmp_path, project, env):
    source(tmp_path)
    other = Project(tmp_path / "other")
    for copy in (project, other):
        copy.write(FILES)
    project.ok("sync")
    subprocess.run(command("sync"), cwd=other.path, env=os.environ | env, check=True, capture_output=True)
    assert other.read("plugin-loom.lock") == project.read("plugin-loom.lock")


catalogs, paths = st.sampled_from(["acme/qa", "acme/équipe"]), st.sampled_from([*FOLDERS, "new"])
keys = st.sampled_from(["acme/review", "acme/testing", "acme/commits"])
later = st.sampled_from(["--no-sync", "--quiet", "--dry-run"])


def words(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts))


steps = st.one_of(
    words("enable", catalogs, "--when", "Now.", "--path", paths, later),
    words("disable", catalogs, "--path", paths, later),
    words("update", "acme", "--to", st.sampled_from(["v1", "v2", "main"]), later),
    words("update", "--latest", "--rebase"),
    words("override", st.sampled_from(["extend", "patch", "remove"]), keys),
    words("override", "replace", keys, "--reason", "Ours."),
    words("add", "../acme", "--skill", "extra", "--yes"),
    words("remove", keys | st.just("acme"), "--yes"),
    words("sync", "--cwd", st.sampled_from(FOLDERS)),
    words("edit", st.sampled_from([f"{PACKAGE}/skills/review", ".claude/skills/commits"]), keys),
)


def run_step(project, step):
    """A command may be refused, but then it changes nothing."""
    if step[0] == "edit":
        file = f"{step[1]}/SKILL.md"
        if project.exists(file):
            project.write({file: project.read(file) + "By hand.\n"})
        step = ("override", "patch", step[2])
    before = project.snapshot()
    result = project.run(*step)
    assert result.code != 2, result.err
    if result.code or "--dry-run" in step:
        assert project.snapshot() == before


def test_any_commands_followed_by_sync_pass_check(tmp_path, monkeypatch):
    """Each sequence starts from a copy of a synced project, and all share a source and a cache."""
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "cache"))
    source(tmp_path)
    starts = []
    for name, setting in (("ignored", ""), ("committed", "commitTargets: true\n")):
        start = Project(tmp_path / name, init=False)
        start.git("init", "-q", "--template=")
        start.write(FILES | {"plugin-loom.yaml": CONFIG + setting})
        start.ok("sync")
        starts.append(start.path)
    copies = itertools.count()

    @settings(max_examples=int(os.environ.get("LOOM_TEST_SEQUENCES", "50")))
    @given(st.lists(steps, min_size=3, max_size=6), st.sampled_from(starts))
    def check(sequence, start):
        project = Project(shutil.copytree(start, tmp_path / f"copy {next(copies)}"), init=False)
        for step in sequence:
            run_step(project, step)
        project.ok("sync")
        project.ok("check")
        # What is left when all that git ignores is gone is what a clone has.
        project.git("add", "-A")
        project.git("clean", "-qfdx")
        project.ok("check")
        shutil.rmtree(project.path, ignore_errors=True)

    check()
