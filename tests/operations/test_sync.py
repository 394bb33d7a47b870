import json
import os
import shutil
import subprocess
import sys

import pytest
from kit import PACKAGE, Executable, Link, Project, enabling, posix_only, skill

from plugin_loom.pipeline.shortcut import unchanged


def test_first_sync_says_what_it_did(acme, project):
    project.use()
    commit = acme.git("rev-parse", "HEAD")
    result = project.ok("sync")
    assert result.out == (
        f"+ source acme: v1.0.0 ({commit[:12]})\n"
        "+ scope .: enables `acme/review`\n"
        "+ skill acme/review\n"
        "created plugin-loom.lock\n"
        "wrote .plugin-loom/effective/ (2 created)\n"
        "Synced. .plugin-loom/effective holds 1 skill for the root scope.\n"
    )
    assert (
        result.err == "fetching acme\nhint: agents load these skills once the config has `targets: [agents, claude]`\n"
    )
    assert project.woven("review") == skill("review")
    assert json.loads(project.read(f"{PACKAGE}/plugin.json"))["name"] == "plugin-loom.effective"


@posix_only
def test_a_skill_is_copied_byte_for_byte(acme, project):
    files = {".env.sample": "A=1\r\n", "font.bin": b"\0\xff\r\n", "id.txt": "$Format:%H$", ".gitignore": "*.log\n"}
    extra = {
        ".gitattributes": "*.bin export-ignore\nid.txt export-subst\n",
        "skills/review/run": Executable("#!/bin/sh\n"),
    }
    acme.commit({f"skills/review/{name}": data for name, data in files.items()} | extra, tag="v1.0.0")
    project.use()
    project.ok("sync")
    assert project.snapshot(f"{PACKAGE}/skills/review") == acme.snapshot("skills/review")
    assert project.lock["skills"]["acme/review"]["executable"] == ["run"]


def test_a_fresh_clone_passes_check_and_syncs_to_the_same_bytes(acme, project):
    project.use("core: [review]\ncatalogs: {qa: [testing]}", "targets: [agents, claude, gemini, loom]")
    project.write({"tests/AGENTS.md": enabling("acme/qa"), ".gitignore": "*.pyc\n"})
    project.ok("sync")
    clone = project.clone()
    acme.commit({"skills/review/SKILL.md": skill("review", "Moved on.")}, tag="v1.0.0")
    clone.ok("check", "--strict")
    assert clone.git("status", "--porcelain") == ""
    clone.ok("sync", "--locked")
    assert clone.git("status", "--porcelain") == ""
    ours, theirs = ({k: v for k, v in p.snapshot().items() if "stamp" not in k} for p in (project, clone))
    assert ours == theirs


@pytest.mark.parametrize(
    "last",
    [
        ["sync"],
        ["enable", "acme/qa", "--when", "Tests."],
        ["add", "../acme", "--skill", "commits", "--yes"],
        ["override", "replace", "acme/review", "--reason", "Ours."],
        ["update"],
    ],
)
def test_nothing_to_do_writes_nothing_and_imports_nothing_heavy(acme, project, last):
    project.use("core: [review]\ncatalogs: {qa: [testing]}", "targets: [agents, loom]")
    project.ok(*last)
    project.commit()
    shutil.rmtree(project.path / ".plugin-loom/cache")
    before = project.snapshot(times=True)
    script = "import sys; from plugin_loom.cli.main import run; print(run(['sync', '-q']), *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True)
    status, *modules = done.stdout.split()
    assert status == "0"
    assert not {"git", "jsonschema_rs", "yaml", "typer", "rich"} & set(modules)
    assert project.snapshot(times=True) == before
    assert not project.exists(".plugin-loom/cache")


def test_an_edit_that_keeps_size_and_time_is_noticed(acme, project):
    project.use()
    project.ok("sync")
    path = project.path / PACKAGE / "skills/review/SKILL.md"
    status = path.stat()
    project.edit(path, "# review", "# REVIEW")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "was edited by hand" in project.ok("sync").err
    assert project.woven("review") == skill("review")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"AGENTS.md": enabling("acme/qa")}, "+ skill acme/testing"),
        ({"deep/down/AGENTS.md": enabling("acme/qa")}, "+ scope deep/down"),
        ({".plugin-loom/local-skills/mine/SKILL.md": skill("mine")}, "+ skill mine"),
        ({".plugin-loom/overrides/review/more.md": "More."}, "~ skill acme/review"),
        ({"plugin-loom.lock": None}, "created plugin-loom.lock"),
        ({f"{PACKAGE}/plugin.json": None}, "(1 created)"),
        ({f"{PACKAGE}/skills/stray/SKILL.md": "Stray."}, f"removed {PACKAGE}/skills/stray"),
        ({".agents/skills/.gitignore": "mine\n"}, "updated .agents/skills/.gitignore"),
    ],
)
def test_every_kind_of_input_is_noticed_after_a_quiet_sync(acme, project, change, expected):
    overrides = "overrides: {acme/review: {mode: extend, path: .plugin-loom/overrides/review}}"
    project.use("core: [review]\ncatalogs: {qa: [testing]}", f"targets: [agents]\n{overrides}")
    project.write({".plugin-loom/overrides/review/SKILL.md": "Ours.\n"})
    project.ok("sync")
    assert project.ok("sync").out.startswith("Up to date.")
    project.write(change)
    assert expected in project.ok("sync").out
    project.ok("check")


def test_a_hand_edit_is_rescued_whole_and_never_over_an_earlier_one(acme, project):
    project.use()
    project.ok("sync")
    for number, rescue in enumerate([".plugin-loom/rescued/review", ".plugin-loom/rescued/review-2"]):
        project.write({f"{PACKAGE}/skills/review/notes.md": f"Note {number}"})
        assert project.codes() == ["output-edited"]
        assert f"`plugin-loom override patch acme/review --from {rescue}`" in project.ok("sync", "--quiet").err
        assert project.names(rescue) == ["SKILL.md", "notes.md"]
    assert project.read(".plugin-loom/rescued/review/notes.md") == "Note 0"
    assert project.names(f"{PACKAGE}/skills/review") == ["SKILL.md"]
    assert "rescued" not in project.git("status", "--porcelain", "-uall")


def test_an_edited_skill_that_is_dropped_is_rescued(acme, project):
    project.use()
    project.ok("sync")
    project.edit(f"{PACKAGE}/skills/review/SKILL.md", "# review", "# Mine")
    project.use("core: []")
    project.ok("sync")
    assert "# Mine" in project.read(".plugin-loom/rescued/review/SKILL.md")


def test_litter_is_not_an_edit(acme, project):
    project.use()
    project.ok("sync")
    project.write({f"{PACKAGE}/skills/review/{name}": "x" for name in (".DS_Store", "__pycache__/a.pyc", "SKILL.md~")})
    project.ok("check", "--strict")
    acme.commit({"skills/review/SKILL.md": skill("review", "New.")}, tag="v2.0.0")
    assert "edited" not in project.ok("update", "--to", "v2.0.0").err


def test_dry_run_writes_nothing(acme, project):
    project.use()
    before = project.snapshot()
    assert "would create plugin-loom.lock" in project.ok("sync", "--dry-run").out
    assert project.ok("sync", "--dry-run", "--json").json["writes"][0]["path"] == "plugin-loom.lock"
    assert project.snapshot() == before


def test_a_mistyped_skill_gets_the_line_and_a_hint(acme, project):
    project.use("core:\n  - commits\n  - reveiw")
    assert project.fails("sync", "--quiet") == (
        f"error: source `acme` has no skill `reveiw` at v1.0.0 ({acme.git('rev-parse', 'HEAD')[:12]})\n"
        "  at plugin-loom.yaml:8\n"
        "hint: did you mean `review`?\n"
    )


def test_check_reports_every_problem_at_once(acme, project):
    project.use(
        "core: [reveiw]\ncatalogs: {idle: [nope]}", "overrides: {acme/commits: {mode: patch, path: gone.patch}}"
    )
    project.write({"web/AGENTS.md": enabling("acme/wbe"), ".plugin-loom/local-skills/mine/SKILL.md": "No frontmatter"})
    expected = {"lock-missing", "unknown-skill", "overlay-missing", "unknown-catalog", "skill-frontmatter"}
    assert expected <= set(project.codes())
    assert project.codes().count("unknown-skill") == 2


def test_strict_fails_on_warnings(acme, project):
    project.use(rest="accept: {skill-field: [acme/gone]}")
    project.ok("sync")
    assert "acme/gone" in project.ok("sync").err
    project.ok("check")
    assert "acme/gone" in project.fails("check", "--strict")


def test_github_annotations_are_escaped_and_lead_from_the_repository(acme, project):
    inner = Project(project.path / "sub", init=False)
    inner.configure("")
    inner.write({"a,b/AGENTS.md": enabling("acme/100%")})
    lines = inner.run("check", "--format", "github").out.splitlines()
    assert lines[1] == (
        "::error file=sub/a%2Cb/AGENTS.md,line=5,title=unknown-catalog::"
        "there is no catalog `acme/100%25`%0Ahint: there are no catalogs"
    )


def test_a_project_outside_git_works(acme, tmp_path):
    project = Project(tmp_path / "plain", init=False)
    project.use("catalogs: {qa: [testing]}", "targets: [agents]")
    project.write({"a/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.names("a/.agents/skills") == ["testing"]
    project.write({"b/AGENTS.md": enabling("acme/qa")})
    assert "+ scope b" in project.ok("sync").out


def test_no_git_on_path_is_an_error(acme, project, monkeypatch):
    project.use()
    monkeypatch.setenv("PATH", "")
    assert project.fails("sync").startswith("error: git was not found on PATH\n")


def test_no_config_is_an_error_with_a_way_forward(project):
    assert "plugin-loom init" in project.fails("sync")


def test_wrong_usage_exits_with_2(project):
    project.fails("sync", "--lokced", code=2)
    project.use("catalogs: {qa: [testing]}")
    project.fails("enable", "acme/qa", code=2)


def test_version(project):
    assert project.ok("--version").out.startswith("plugin-loom 0.")


@posix_only
@pytest.mark.parametrize("path", [".plugin-loom", PACKAGE, ".plugin-loom/staging", "plugin-loom.lock"])
def test_nothing_is_written_through_a_link_that_leaves_the_project(acme, project, tmp_path, path):
    (tmp_path / "outside").mkdir()
    project.use()
    project.write({path: Link(str(tmp_path / "outside" / ("lock" if "lock" in path else "")))})
    assert "link" in project.fails("sync")
    assert not list((tmp_path / "outside").iterdir())


def test_text_from_a_source_cannot_steer_the_terminal(acme, project):
    acme.commit({"skills/review/SKILL.md": skill("review", "\x1b[2J[bold]Hi", '"\\e[31m[/red]"')}, tag="v1.0.0")
    project.use()
    shown = project.ok("diff").out + project.ok("add", "../acme", "--list").out
    assert "\x1b" not in shown
    assert "\\x1b[2J[bold]Hi" in shown


def test_a_stamp_that_was_altered_or_committed_is_not_believed(acme, project):
    project.use()
    project.ok("sync")
    stamp = ".plugin-loom/stamp.json"
    project.edit(stamp, '["skill", 1]', '["skill", 99]')
    assert "holds 1 skill" in project.ok("sync").out
    project.git("add", "-f", stamp)
    assert unchanged(project.path.resolve(), ".") is None
    project.git("rm", "-q", "--cached", stamp)
    assert unchanged(project.path.resolve(), ".").counts == [["skill", 1]]
