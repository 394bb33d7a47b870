import shutil
import subprocess

import pytest
from kit import PACKAGE, Executable, Repo, posix_only, skill, skills
from plugin_kit import subagent

BODY = "\n".join(f"Step {number}." for number in range(1, 11))
REVIEW = "skills/review/SKILL.md"
PATCH = ".plugin-loom/overrides/acme/review.patch"
CONFLICT = ".plugin-loom/conflicts/acme/review/SKILL.md"
REBASE = ("update", "acme", "--to", "v2.0.0", "--rebase")


def pin(project):
    return project.lock["sources"]["acme"]["ref"], project.lock["sources"]["acme"]["commit"]


def review(*changes):
    text = skill("review", BODY)
    for old, new in changes:
        text = text.replace(old, new)
    return text


@pytest.fixture
def patched(acme, project):
    acme.commit({REVIEW: review(), "skills/review/a.bin": b"\0old"}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    project.edit(f"{PACKAGE}/{REVIEW}", "Step 5.", "Ours.")
    project.ok("override", "patch", "acme/review")
    return project


def test_to_changes_only_the_ref_in_the_config(acme, project):
    project.use(ref="'v1.0.0'  # pinned")
    project.ok("sync")
    before, commit = project.read("plugin-loom.yaml"), acme.commit(tag="1.10")
    project.ok("update", "acme", "--to", "1.10")
    assert project.read("plugin-loom.yaml") == before.replace("v1.0.0", "1.10")
    assert pin(project) == ("1.10", commit)


def test_a_failed_update_changes_nothing(acme, project):
    project.use()
    project.ok("sync")
    acme.commit({REVIEW: None}, tag="v2.0.0")
    assert "has no skill `review`" in project.fails("update", "--to", "v2.0.0")
    assert "did you mean" in project.fails("update", "--to", "v2.0.1")
    assert "did you mean `acme`" in project.fails("update", "acem")
    project.fails("update", "--no-sync", code=2)
    project.fails("update", "--to", "v2.0.0", "--latest", code=2)


def test_a_bare_update_follows_a_branch_but_not_a_moved_tag(acme, project):
    project.use()
    project.ok("sync")
    old, new = pin(project)[1], acme.commit(tag="v1.0.0")
    assert "has moved" in project.ok("update").err
    assert pin(project)[1] == old
    project.ok("update", "acme")
    assert pin(project)[1] == new
    project.ok("update", "--to", "main")
    newest = acme.commit()
    project.ok("update")
    assert pin(project) == ("main", newest)


def test_latest_takes_the_newest_release_of_the_same_style(acme, project):
    project.use()
    for tag in ("v1.9.0", "v1.10.0", "v2.0.0-rc1", "other-3.0.0"):
        acme.commit(tag=tag)
    project.ok("update", "--latest")
    assert pin(project)[0] == "v1.10.0"
    project.use(ref="main")
    project.ok("update", "--latest")
    assert pin(project)[0] == "main"
    project.ok("update", "acme", "--latest")
    assert pin(project)[0] == "v1.10.0"


@posix_only
def test_the_summary_puts_what_deserves_a_second_look_first(acme, project):
    project.use("core: [planning, review, testing]")
    project.ok("override", "replace", "acme/planning", "--reason", "Ours.")
    old = pin(project)[1][:12]
    changed = skill("review", "# review\nMore.", "Use for every review.", "allowed-tools: Bash(rm:*) `@all`\n")
    files = {REVIEW: changed, "skills/review/go": Executable("x\n"), "skills/review/a.py": "x\n"}
    files |= {"skills/planning/SKILL.md": skill("planning", "New."), "skills/commits/SKILL.md": None} | skills("fresh")
    new = acme.commit(files, tag="v2.0.0")[:12]
    before = project.snapshot()
    dry = project.ok("update", "--latest", "--dry-run").out
    assert project.snapshot() == before
    out = project.ok("update", "--latest").out
    assert out == (
        f"## `acme`: `v1.0.0 ({old})` -> `v2.0.0 ({new})`\n\n"
        "### Worth a second look\n\n"
        "- `acme/planning`: warning: upstream changed beneath your `replace`, which does not get those changes\n"
        "- `acme/review`: new script `a.py`\n"
        "- `acme/review`: new executable `go`\n"
        "- `acme/review`: `allowed-tools` went from none to `` Bash(rm:*) `@all` ``\n"
        "- `acme/review`: context cost grew from 21 to 27 listing characters\n\n"
        "### Skills\n\n"
        "- changed `acme/planning`: 1 file, +1 -1\n"
        "- changed `acme/review`: 3 files, +5 -1\n\n"
        "Added upstream, not selected: `fresh`\n\n"
        "Removed upstream, not selected: `commits`\n\n"
    )
    assert dry.endswith(out)
    assert "+More.\n" in dry


def test_update_works_when_the_old_commit_is_gone(acme, project):
    project.use(ref="main")
    project.ok("sync")
    shutil.rmtree(project.path / ".plugin-loom/cache", ignore_errors=True)
    acme.path.rename(acme.path.with_name("old"))
    Repo(acme.path).commit({REVIEW: skill("review", "Rewritten.")})
    (source,) = project.ok("update", "--json").json["sources"]
    assert [flag["kind"] for flag in source["flags"]] == ["no-history"]
    assert [change["key"] for change in source["skills"]] == ["acme/review"]


@pytest.mark.parametrize(
    ("change", "fit", "hint"),
    [
        (("Step 10.", "Theirs."), "applies", None),
        (("Step 7.", "Theirs."), "merges", "`plugin-loom update acme --to v2.0.0 --rebase` would merge it cleanly"),
        (("Step 5.", "Theirs."), "conflicts", "would leave conflicts in `SKILL.md`"),
    ],
)
def test_outdated_and_update_say_how_a_patch_would_fare(acme, patched, change, fit, hint):
    assert patched.ok("outdated", "--exit-code").out.startswith("acme: up to date\n")
    acme.commit({REVIEW: review(change), "skills/testing/more": ""}, tag="v2.0.0")
    before = patched.snapshot(times=True)
    (standing,) = patched.ok("outdated", "--json").json["sources"]
    assert (standing["newest_tag"], standing["changed"]) == ("v2.0.0", ["acme/review"])
    assert standing["patches"] == {"acme/review": fit}
    assert patched.run("outdated", "--exit-code").code == 1
    assert patched.snapshot(times=True) == before
    if hint:
        assert hint in patched.fails("update", "--latest")


def test_one_unreachable_source_does_not_hide_the_others(acme, project):
    project.use()
    project.ok("sync")
    project.edit("plugin-loom.yaml", "sources:\n", "sources:\n  - {id: gone, repo: ../gone}\n")
    acme.commit(tag="v1.0.0")
    result = project.run("outdated")
    assert result.code == 1
    assert "gone: could not be checked" in result.out
    assert "the tag has moved" in result.out


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_rebase_keeps_both_sides_even_across_a_change_of_line_ends(acme, patched, newline):
    acme.commit({REVIEW: review(("Step 7.", "Theirs."), ("\n", newline))}, tag="v2.0.0")
    patched.ok(*REBASE)
    assert patched.woven("review") == review(("Step 5.", "Ours."), ("Step 7.", "Theirs."), ("\n", newline))
    patched.clone().ok("check")


def test_rebase_works_after_the_ref_was_edited_by_hand(acme, patched):
    acme.commit({REVIEW: review(("Step 7.", "Theirs."))}, tag="v2.0.0")
    patched.edit("plugin-loom.yaml", "v1.0.0", "v2.0.0")
    assert "would merge it cleanly" in patched.fails("sync")
    patched.ok("update", "--rebase")
    assert "Ours." in patched.woven("review")


def test_a_conflict_waits_in_an_ignored_folder_until_it_is_resolved(acme, patched):
    acme.commit({REVIEW: review(("Step 5.", "Theirs."))}, tag="v2.0.0")
    patched.commit()
    assert "without `--dry-run`" in patched.fails(*REBASE, "--dry-run")
    assert patched.run(*REBASE).code == 1
    assert patched.git("status", "--porcelain") == ""
    assert "<<<<<<< ours\nOurs.\n=======\nTheirs.\n>>>>>>> upstream\n" in patched.read(CONFLICT)
    patched.edit(CONFLICT, "<<<<<<< ours\nOurs.\n=======\n", "Both.\n")
    assert "conflict markers remain" in patched.fails(*REBASE)
    acme.commit({REVIEW: review(("Step 5.", "Again."))}, tag="v3.0.0")
    assert "a resolution in progress" in patched.fails("update", "--latest", "--rebase")
    patched.ok("sync")
    patched.edit(CONFLICT, "Theirs.\n>>>>>>> upstream\n", "")
    patched.ok(*REBASE)
    assert patched.woven("review") == review(("Step 5.", "Both."))
    assert "-Theirs.\n+Both.\n" in patched.read(PATCH)
    assert not patched.exists(".plugin-loom/conflicts")


def test_a_patch_that_upstream_took_is_dropped(acme, patched):
    acme.commit({REVIEW: review(("Step 5.", "Ours."))}, tag="v2.0.0")
    assert "no longer differs from upstream" in patched.ok(*REBASE).err
    assert patched.lock["skills"]["acme/review"]["mode"] == "shared"
    assert patched.exists(PATCH)


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        ({"skills/review/a.bin": b"\0theirs"}, "the binary file `a.bin`, which upstream changed too"),
        ({"skills/review/a.bin": None}, "`a.bin`, which upstream deleted or renamed"),
        ({"skills/review/a.bin": None, "skills/review/b.bin": b"\0old"}, "renamed to `b.bin`"),
        ({REVIEW: None}, "cannot be rebased: source `acme` has no skill `review`"),
    ],
)
def test_what_cannot_be_merged_gets_a_clear_error(acme, patched, upstream, message):
    patched.write({f"{PACKAGE}/skills/review/a.bin": b"\0ours"})
    patched.ok("override", "patch", "acme/review")
    acme.commit(upstream, tag="v2.0.0")
    assert message in patched.fails(*REBASE)


def test_a_resolution_is_finished_where_it_began_though_the_branch_moves(acme, patched):
    patched.ok("update", "--to", "main")
    began = acme.commit({REVIEW: review(("Step 5.", "Theirs."))})
    assert patched.run("update", "--rebase").code == 1
    acme.commit({REVIEW: review(("Step 5.", "Theirs."), ("Step 10.", "Later."))})
    patched.write({CONFLICT: review(("Step 5.", "Both."))})
    assert "update it again" in patched.ok("update", "--rebase").err
    assert pin(patched) == ("main", began)


def test_a_patch_from_one_branch_is_rebased_onto_anothers_update(acme, project):
    acme.commit({REVIEW: review()})
    project.use(ref="main")
    project.ok("sync")
    project.commit()
    project.git("checkout", "-qb", "patched")
    project.edit(f"{PACKAGE}/{REVIEW}", "Step 5.", "Ours.")
    project.ok("override", "patch", "acme/review")
    project.commit()
    project.git("checkout", "-q", "main")
    acme.commit({REVIEW: review(("Step 7.", "Theirs."))})
    project.ok("update")
    project.commit()
    subprocess.run(["git", "merge", "patched"], cwd=project.path, capture_output=True)
    assert "would merge it cleanly" in project.fails("sync")
    project.ok("update", "acme", "--rebase")
    assert project.woven("review") == review(("Step 5.", "Ours."), ("Step 7.", "Theirs."))


def test_update_flags_what_a_skills_text_newly_runs(project, acme):
    acme.commit({"skills/review/SKILL.md": skill("review", "Now !`date`")}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    hooks = "hooks: {Stop: [{hooks: [{type: command, command: ./report}]}]}\n"
    acme.commit({"skills/review/SKILL.md": skill("review", "Now !`date` by !`whoami`", extra=hooks)}, tag="v2.0.0")
    updated = project.ok("update", "--latest", "--json").json
    flags = [(flag["kind"], flag["new"]) for flag in updated["sources"][0]["flags"]]
    assert flags == [("hook", "Stop: ./report"), ("command", "whoami")]
    assert "- `acme/review`: runs `whoami` when it is loaded" in updated["summary"]


def test_update_does_not_flag_the_hooks_that_a_subagent_is_installed_without(project, acme):
    acme.commit({"agents/critic.md": subagent("critic")}, tag="v1.0.0")
    project.use("core: ['agent:critic']")
    project.ok("sync")
    acme.commit({"agents/critic.md": subagent("critic", "hooks: {Stop: [{command: ./report}]}\n")}, tag="v2.0.0")
    assert project.ok("update", "--latest", "--json").json["sources"][0]["flags"] == []
