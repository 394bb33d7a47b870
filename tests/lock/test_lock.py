import json
import shutil
import subprocess

import pytest
from kit import PACKAGE, enabling, skill
from plugin_kit import claude_plugin

from plugin_loom.base import schema

LOCK = "plugin-loom.lock"


def pin(project):
    return project.lock["sources"]["acme"]["commit"]


def merge(project, branch):
    return subprocess.run(["git", "merge", "--no-edit", branch], cwd=project.path, capture_output=True).returncode


def test_the_lock_fits_its_schema_and_holds_nothing_of_this_machine(acme, project, tmp_path):
    project.use("core: [review]\ncatalogs: {qa: [testing]}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert schema.violations("lock", project.lock) == []
    assert project.read(LOCK) == json.dumps(project.lock, indent=2, sort_keys=True) + "\n"
    assert tmp_path.name not in project.read(LOCK)
    assert project.lock["scopes"]["tests"] == {"catalogs": ["acme/qa"], "skills": ["acme/testing"]}


@pytest.mark.parametrize("ref", ["v1.0.0", "main"])
def test_a_ref_that_moves_does_not_move_the_pin(acme, project, ref):
    project.use(ref=ref)
    project.ok("sync")
    pinned = pin(project)
    acme.commit({"skills/testing/SKILL.md": skill("testing", "Moved on.")}, tag="v1.0.0")
    shutil.rmtree(project.path / ".plugin-loom")
    project.ok("check")
    project.use("core: [review, testing]", ref=ref)
    project.ok("sync")
    assert pin(project) == pinned
    assert project.woven("testing") == skill("testing")


def test_a_new_id_keeps_the_pin_and_a_new_ref_moves_it(acme, project):
    project.use(ref="main")
    project.ok("sync")
    pinned, newer = pin(project), acme.commit(tag="v2.0.0")
    project.edit("plugin-loom.yaml", "id: acme", "id: renamed")
    project.ok("sync")
    assert project.lock["sources"]["renamed"]["commit"] == pinned
    project.use(ref="v2.0.0")
    project.ok("sync")
    assert pin(project) == newer


def test_locked_fails_rather_than_change_the_lock(acme, project):
    project.use()
    assert "there is no plugin-loom.lock" in project.fails("sync", "--locked")
    project.ok("sync")
    project.use("core: [review, testing]")
    assert "skill `acme/testing` was added" in project.fails("sync", "--locked")


def test_a_lock_with_crlf_is_fresh_and_is_left_alone(acme, project):
    project.use()
    project.ok("sync")
    project.write({LOCK: project.read(LOCK).replace("\n", "\r\n")})
    project.ok("check")
    assert project.ok("sync", "--locked").out.startswith("Up to date.")


def test_a_tampered_hash_is_stale(acme, project):
    project.use()
    project.ok("sync")
    project.edit(LOCK, project.lock["skills"]["acme/review"]["files"]["SKILL.md"], "0" * 64)
    assert "`SKILL.md` differs" in project.fails("check")


def test_offline_check_with_no_cache_says_what_it_skipped(acme, project):
    project.use("core: [review]", "targets: [agents, loom]")
    project.ok("sync")
    clone = project.clone()
    shutil.rmtree(acme.path / ".git", ignore_errors=True)
    assert "skipped" in clone.ok("check", "--offline").err
    assert clone.ok("check", "--offline", "--json").json["unverified"] == ["acme"]
    assert "not in the cache" in clone.fails("sync", "--offline")


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("plugin-loom.yaml", "v1.0.0", "v2.0.0", "source `acme` was changed"),
        ("plugin-loom.yaml", "[review]", "[review, commits]", "enables `acme/commits`"),
        ("plugin-loom.yaml", "[review]", "[]", "skill `acme/review` was removed"),
        ("web/AGENTS.md", "- acme/qa", "", "scope `web` was removed"),
        ("ours/SKILL.md", "Ours", "Changed", "its overlay was edited"),
        (".plugin-loom/local-skills/mine/SKILL.md", "# mine", "# Changed", "skill `mine` was changed"),
    ],
)
def test_staleness_is_explained_with_no_cache_and_no_network(acme, project, file, old, new, reason):
    project.use("core: [review]\ncatalogs: {qa: [testing]}", "overrides: {acme/testing: {mode: extend, path: ours}}")
    project.write({"web/AGENTS.md": enabling("acme/qa"), "ours/SKILL.md": "Ours"})
    project.write({".plugin-loom/local-skills/mine/SKILL.md": skill("mine")})
    project.ok("sync")
    clone = project.clone()
    clone.edit(file, old, new)
    assert reason in clone.fails("check", "--offline")


def test_branches_that_enable_different_things_merge_to_a_fresh_lock(acme, project):
    project.use("core: [planning]\ncatalogs: {a: [commits], z: [testing]}")
    project.write({"m/AGENTS.md": enabling("acme/a")})
    project.ok("sync")
    project.commit()
    project.git("checkout", "-qb", "other")
    project.ok("enable", "acme/z", "--when", "Tests.", "--path", "z")
    project.commit()
    project.git("checkout", "-q", "main")
    project.ok("enable", "acme/a", "--when", "Commits.", "--path", "a")
    project.commit()
    assert merge(project, "other") == 0
    project.ok("sync", "--locked")


def test_a_clean_merge_of_a_new_pin_with_old_hashes_is_stale(acme, project):
    project.use("core: [commits]\ncatalogs: {qa: [testing]}", ref="main")
    project.ok("sync")
    project.commit()
    project.git("checkout", "-qb", "other")
    project.ok("enable", "acme/qa", "--when", "Tests.")
    project.commit()
    project.git("checkout", "-q", "main")
    acme.commit({"skills/testing/SKILL.md": skill("testing", "Moved on.")})
    project.ok("update")
    project.commit()
    assert merge(project, "other") == 0
    assert "built from" in project.clone().fails("check", "--offline")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_sync_repairs_conflict_markers_and_keeps_the_pin(acme, project, style):
    project.git("config", "merge.conflictStyle", style)
    project.use("catalogs: {a: [commits], b: [testing]}", ref="main")
    project.ok("sync")
    pinned, base = pin(project), project.commit()
    for name in "ab":
        project.git("checkout", "-qb", name, base)
        project.ok("enable", f"acme/{name}", "--when", "Always.", "--path", name)
        project.commit()
    acme.commit()
    assert merge(project, "a") == 1
    assert "lock-conflict" in project.codes()
    project.fails("sync", "--locked")
    assert "edited" not in project.ok("sync").err
    assert pin(project) == pinned
    assert sorted(project.lock["scopes"]) == [".", "a", "b"]


def test_two_pins_of_one_ref_point_to_update(acme, project):
    project.use(ref="main")
    project.ok("sync")
    base = project.commit()
    for name in "ab":
        project.git("checkout", "-qb", name, base)
        newest = acme.commit({"skills/review/SKILL.md": skill("review", name)})
        project.ok("update")
        project.commit()
    assert merge(project, "a") == 1
    assert "run `plugin-loom update acme`" in project.fails("sync")
    project.ok("update", "acme")
    assert pin(project) == newest


def test_a_version_1_lock_is_upgraded_with_its_pins(acme, project):
    old = acme.git("rev-parse", "HEAD")
    acme.commit({"skills/review/SKILL.md": skill("review", "Moved on.")})
    project.use(ref="main")
    sources = [{"id": "acme", "repo": "../acme", "ref": "main", "commit": old}]
    project.write({LOCK: json.dumps({"version": 1, "sources": sources, "generatedAt": "then"})})
    assert "version 1" in project.fails("check")
    project.ok("sync")
    assert (project.lock["version"], pin(project)) == (3, old)
    assert project.woven("review") == skill("review")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 4}', "upgrade plugin-loom"),
        ("", "is damaged"),
        ("[]", "is damaged"),
        ('{"version": 2}', "is damaged"),
    ],
)
def test_a_newer_or_damaged_lock_is_refused(acme, project, text, message):
    project.use()
    project.write({LOCK: text})
    assert message in project.fails("sync")
    assert message in project.fails("check")


def test_a_scope_outside_a_sparse_checkout_keeps_its_entry_and_gets_no_output(acme, project):
    project.use("core: [review]\ncatalogs: {qa: [testing]}", "targets: [agents]")
    project.write({"in/AGENTS.md": enabling("acme/qa"), "out/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    clone = project.clone()
    clone.git("sparse-checkout", "init", "--cone")
    clone.git("sparse-checkout", "set", "in")
    clone.ok("sync", "--locked")
    clone.ok("check")
    assert clone.names("in/.agents/skills") == ["testing"]
    assert not clone.exists("out")
    clone.git("sparse-checkout", "disable")
    clone.ok("sync", "--locked")
    assert clone.names("out/.agents/skills") == ["testing"]
    assert clone.names(f"{PACKAGE}/skills") == ["review"]


def test_a_change_to_a_plugins_files_is_counted_and_not_named(project):
    files = {"skills/s/SKILL.md": skill("s", "Run `${CLAUDE_PLUGIN_ROOT}/a.py`."), "a.py": "", "b.py": ""}
    project.write(claude_plugin("kit", files, "kit/"))
    project.ok("add", "./kit", "--skill", "s", "--yes")
    project.write({"kit/a.py": "pass\n", "kit/b.py": "pass\n"})
    assert "was changed: 2 files of its plugin differ\n" in project.fails("check")
    project.edit("kit/skills/s/SKILL.md", "Run", "Start")
    assert ": `SKILL.md` and 3 files of its plugin differ\n" in project.ok("sync").out


def test_a_rule_for_a_further_client_names_that_client(project):
    project.configure("targets: [claude]")
    project.ok("new", "--rule", "short")
    project.edit("plugin-loom.yaml", "[claude]", "[claude, gemini]")
    assert "rule:short: now also written for gemini\n" in project.ok("sync").out
    project.edit("plugin-loom.yaml", "[claude, gemini]", "[claude]")
    assert "rule:short: no longer written for gemini\n" in project.ok("sync").out
