import shutil
import subprocess

import pytest
from kit import PACKAGE, Executable, enabling, posix_only, skill


@pytest.fixture
def synced(acme, project):
    project.use(
        "core: [review]\ncatalogs:\n  web: [planning]\n  idle: [testing]",
        "overrides: {acme/review: {mode: extend, path: ours}}\nbudget: {chars: 160}",
    )
    project.write({"ours/SKILL.md": "Ours.\n", "web/AGENTS.md": enabling("acme/web")})
    project.write({".plugin-loom/local-skills/mine/SKILL.md": skill("mine")})
    project.ok("sync")
    project.short = acme.git("rev-parse", "HEAD")[:12]
    return project


def test_piped_effective_list_has_four_columns(synced):
    assert synced.ok("list", "--effective", cwd="web").out == (
        f"mine\tlocal\tlocal\tlocal\nplanning\tacme\t{synced.short}\tshared\nreview\tacme\t{synced.short}\textend\n"
    )


def test_bare_list_says_where_each_skill_is_active(synced):
    assert synced.ok("list").out == (
        "acme\tcore\treview\textend\t21\t10\t.\n"
        "acme\tweb\tplanning\tshared\t25\t3\tweb\n"
        "acme\tidle\ttesting\tshared\t23\t3\t-\n"
        "local\tlocal\tmine\tlocal\t17\t2\t.\n"
    )


def test_list_as_json(synced):
    found = synced.ok("list", "--effective", "--json").json
    assert found["scope"] == "."
    assert [(s["name"], s["mode"], s["description"], s["files"]) for s in found["skills"]] == [
        ("mine", "local", "Use for mine.", ["SKILL.md"]),
        ("review", "extend", "Use for review.", ["SKILL.md"]),
    ]


def test_reports_warn_of_a_stale_lock_and_write_nothing(synced):
    synced.write({"AGENTS.md": enabling("acme/idle")})
    before = synced.snapshot(times=True)
    for arguments in (["list"], ["tree"], ["why", "testing"]):
        assert "warning: plugin-loom.lock is out of date" in synced.ok(*arguments).err
    assert synced.snapshot(times=True) == before


def test_a_failure_is_json_too(synced):
    result = synced.run("why", "reveiw", "--json")
    assert (result.code, result.json["ok"]) == (1, False)
    assert result.json["problems"][0]["hint"] == "did you mean `review`?"


def test_tree_draws_scopes_costs_and_the_saving(synced):
    assert synced.ok("tree").out == (
        ".\n"
        "│ ████░░░░░░░░░░░░ 38 of 160 chars, 2 skills\n"
        "│ has mine, review\n"
        "└── web\n"
        "      ███████░░░░░░░░░ 63 of 160 chars, 3 skills\n"
        "      acme/web: Always.\n"
        "      adds planning\n"
        "\n"
        "With everything enabled: 4 skills, 86 characters in every folder.\n"
        "Scoping saves 27% to 56% of that.\n"
    )


def test_why_gives_each_line_that_activates_a_skill(synced):
    out = synced.ok("why", "planning", cwd="web").out
    assert out.startswith(f"acme/planning is active in web\n  source     ../acme at v1.0.0 ({synced.short})\n")
    assert (
        "  enabled at web/AGENTS.md:5, acme/web (when: Always.)\n  listed at  plugin-loom.yaml:8, catalog acme/web\n"
        in out
    )
    assert "  overlay    extend, ours\n" in synced.ok("why", "acme/review").out


@pytest.mark.parametrize("name", ["planning", "testing", "commits"])
def test_why_gives_a_command_that_enables_an_inactive_skill(synced, name):
    synced.write({"docs/x": ""})
    (match,) = synced.ok("why", name, "--json", cwd="docs").json["matches"]
    assert not match["active"]
    assert [reason["scope"] for reason in match["reasons"]] == ["web"] * (name == "planning")
    words = match["commands"][0].split()[1:]
    synced.ok(*words, *["--yes"] * (words[0] == "add"), cwd="docs")
    assert name in synced.effective("docs")


def test_diff_is_empty_after_a_sync(synced):
    result = synced.ok("diff", "--effective", "--exit-code")
    assert (result.out, result.err) == ("", "No changes. The package is for the root scope.\n")
    assert synced.ok("diff", "--exit-code").out == ""


def test_the_effective_diff_is_a_patch_that_does_what_sync_does(synced, tmp_path):
    synced.write({"ours/SKILL.md": "Ours, changed.", "ours/dos file.txt": "é\n"})
    result = synced.run("diff", "--effective", "--exit-code", cwd="web")
    assert result.code == 1
    copy = shutil.copytree(synced.path / PACKAGE, tmp_path / "copy")
    subprocess.run(["git", "apply"], input=result.out.encode(), cwd=copy, check=True)
    synced.ok("sync", cwd="web")
    assert synced.snapshot(copy) == synced.snapshot(PACKAGE)


@posix_only
def test_diff_shows_modes_and_binaries(synced):
    synced.write({"ours/run": "#!/bin/sh\n"})
    synced.ok("sync")
    synced.write({"ours/run": Executable("#!/bin/sh\n"), "ours/logo.png": b"\x89\0"})
    out = synced.ok("diff", "--effective").out
    assert "diff --git a/skills/review/run b/skills/review/run\nold mode 100644\nnew mode 100755\n" in out
    assert "Binary files /dev/null and b/skills/review/logo.png differ\n" in out


@pytest.mark.parametrize("targets", ["", "targets: [agents, claude, gemini, loom]\n"])
def test_bare_diff_shows_pins_and_each_skill_of_any_scope_once(acme, synced, targets):
    synced.write({"plugin-loom.yaml": synced.read("plugin-loom.yaml") + targets})
    synced.ok("sync")
    acme.commit({"skills/planning/SKILL.md": skill("planning", "Plan more.")}, tag="v2.0.0")
    synced.ok("update", "acme", "--to", "v2.0.0", "--no-sync")
    out = synced.ok("diff").out
    assert out.startswith(f"# ~ source acme: v1.0.0 ({synced.short}) -> v2.0.0")
    assert out.count("diff --git") == 1
    assert "-# planning\n+Plan more.\n" in out


def test_bare_diff_shows_a_hand_edit_in_a_target(synced):
    synced.write({"plugin-loom.yaml": synced.read("plugin-loom.yaml") + "targets: [claude]\n"})
    synced.ok("sync")
    synced.edit("web/.claude/skills/planning/SKILL.md", "# planning", "# Mine")
    assert "--- a/web/.claude/skills/planning/SKILL.md\n" in synced.ok("diff").out
    assert synced.ok("diff", "--effective").out == ""


def test_word_diff_marks_only_the_changed_words(synced):
    synced.write({"ours/SKILL.md": "Check each {slow} query twice.\n"})
    synced.ok("sync")
    synced.write({"ours/SKILL.md": "Check each {new} query twice.\nAnd more.\n"})
    assert synced.ok("diff", "--word").out.endswith("\nCheck each {[-slow-]{+new+}} query twice.\n{+And more.+}\n")
