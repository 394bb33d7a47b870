import pytest
from kit import PACKAGE, Executable, Link, posix_only, skill

COPY = ".claude/skills/review"
PATCH = ".plugin-loom/overrides/acme/review.patch"
BODY = "\n".join(f"Step {number}." for number in range(1, 21))


@pytest.fixture
def synced(acme, project):
    acme.commit({"skills/review/SKILL.md": skill("review", BODY), "skills/review/old.md": "Old.\n"}, tag="v1.0.0")
    project.use(rest="# Clients\ntargets: [agents, claude, loom]")
    project.ok("sync")
    return project


def test_patch_captures_an_edit_and_spreads_it(synced):
    config = synced.read("plugin-loom.yaml")
    synced.edit(f"{COPY}/SKILL.md", "Step 20.", "Step twenty.")
    assert "warning" not in synced.ok("override", "patch", "acme/review").err
    assert synced.read(PATCH) == (
        "diff --git a/SKILL.md b/SKILL.md\n--- a/SKILL.md\n+++ b/SKILL.md\n"
        "@@ -22,4 +22,4 @@\n Step 17.\n Step 18.\n Step 19.\n-Step 20.\n+Step twenty.\n"
    )
    assert (
        synced.read("plugin-loom.yaml") == f"{config}overrides:\n  acme/review:\n    mode: patch\n    path: {PATCH}\n"
    )
    assert "Step twenty." in synced.read(".agents/skills/review/SKILL.md")
    assert not synced.exists(".plugin-loom/rescued")
    synced.ok("check", "--strict")


@posix_only
def test_patch_captures_every_kind_of_file_and_folds_in_further_edits(synced):
    synced.write({f"{COPY}/old.md": None, f"{COPY}/bin/run é": Executable("#!/bin/sh\n"), f"{COPY}/a.png": b"\0\xff"})
    synced.ok("override", "patch", "acme/review", "--include", ".")
    synced.write({PATCH: "Why we do this.\n\n" + synced.read(PATCH), f"{PACKAGE}/skills/review/.DS_Store": "x"})
    synced.edit(f"{PACKAGE}/skills/review/SKILL.md", "Step 1.", "Step one.")
    synced.ok("override", "patch", "acme/review", "--include", ".")
    clone = synced.clone()
    clone.ok("sync", "--locked")
    assert sorted(clone.snapshot(COPY)) == ["SKILL.md", "a.png", "bin", "bin/run é"]
    assert clone.lock["skills"]["acme/review"]["executable"] == ["bin/run é"]
    assert "Step one." in clone.woven("review")
    assert clone.read(PATCH).startswith("Why we do this.\n")


def test_no_edits_or_only_new_line_ends_is_said(synced):
    assert "no edits to capture" in synced.fails("override", "patch", "acme/review")
    synced.edit(f"{COPY}/SKILL.md", "\n", "\r\n")
    assert "no edits to capture" in synced.fails("override", "patch", "acme/review")


def test_copies_that_disagree_need_from_and_the_loser_is_rescued(synced):
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "One.")
    synced.edit(".agents/skills/review/SKILL.md", "Step 1.", "Uno.")
    assert f"    .agents/skills/review\n    {COPY}\n" in synced.fails("override", "patch", "acme/review")
    synced.ok("override", "patch", "acme/review", "--from", COPY)
    assert "One." in synced.woven("review")
    assert "Uno." in synced.read(".plugin-loom/rescued/review/SKILL.md")


def test_the_patch_leaves_out_our_repairs(acme, project):
    acme.commit(
        {"skills/review/SKILL.md": f"\ufeff---\nname: Review It\ndescription: a: b\n---\n{BODY}\n"}, tag="v1.0.0"
    )
    project.use()
    project.ok("sync")
    project.edit(f"{PACKAGE}/skills/review/SKILL.md", "Step 1.", "One.")
    project.ok("override", "patch", "acme/review")
    assert [line for line in project.read(PATCH).splitlines()[4:] if line[0] != " "] == ["-Step 1.", "+One."]
    assert project.woven("review").startswith('---\nname: review\ndescription: "a: b"\n---\nOne.\n')


def test_the_command_in_a_rescue_warning_keeps_the_edit_from_any_folder(synced):
    synced.write({"sub/x": ""})
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "One.")
    synced.ok(*synced.ok("sync", cwd="sub").err.split("`")[-2].split()[1:], cwd="sub")
    assert "One." in synced.woven("review")


@pytest.mark.parametrize("options", [[], ["--no-sync"]])
def test_an_edit_to_the_old_version_does_not_undo_an_upgrade(acme, synced, options):
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "Ours.")
    upgrade = {
        "skills/review/SKILL.md": skill("review", BODY.replace("Step 20.", "Theirs.")),
        "skills/review/new.md": "New.",
    }
    acme.commit(upgrade, tag="v2.0.0")
    synced.ok("update", "--to", "v2.0.0", *options)
    synced.ok("override", "patch", "acme/review", *["--from", ".plugin-loom/rescued/review"] * (not options))
    assert synced.woven("review") == skill("review", BODY.replace("Step 20.", "Theirs.").replace("Step 1.", "Ours."))
    assert synced.woven("review", "new.md") == "New."


@pytest.mark.parametrize("already_patched", [False, True])
def test_a_rescued_edit_does_not_undo_a_later_patch(synced, already_patched):
    if already_patched:
        synced.edit(f"{COPY}/SKILL.md", "Step 10.", "Earlier.")
        synced.ok("override", "patch", "acme/review")
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "First.")
    synced.ok("sync")
    synced.edit(f"{COPY}/SKILL.md", "Step 20.", "Second.")
    synced.ok("override", "patch", "acme/review")
    synced.ok("override", "patch", "acme/review", "--from", ".plugin-loom/rescued/review")
    assert "First." in synced.woven("review")
    assert "Second." in synced.woven("review")


def test_editing_back_to_upstream_drops_the_override(synced):
    for old, new in (("Step 1.", "One."), ("One.", "Step 1.")):
        synced.edit(f"{COPY}/SKILL.md", old, new)
        synced.ok("override", "patch", "acme/review")
    assert synced.lock["skills"]["acme/review"]["mode"] == "shared"


@posix_only
def test_an_edit_that_cannot_be_a_patch_changes_nothing(synced):
    synced.write({f"{COPY}/link": Link("/etc/hostname")})
    assert "not links" in synced.fails("override", "patch", "acme/review")
    synced.write({f"{COPY}/link": None, f"{COPY}/SKILL.md": "No frontmatter."})
    assert "frontmatter" in synced.fails("override", "patch", "acme/review")


def test_extend_names_the_file_to_edit(synced):
    file = ".plugin-loom/overrides/acme/review/SKILL.md"
    assert f"`{file}`" in synced.ok("override", "extend", "acme/review").err
    synced.write({file: "Ours.\n"})
    synced.ok("override", "extend", "acme/review")
    assert synced.woven("review").endswith("Step 20.\n\n## Project overlay\n\nOurs.\n")


def test_replace_starts_from_a_copy_and_its_reason_stays_text(synced):
    synced.fails("override", "replace", "acme/review", "--reason", " ", code=2)
    synced.ok("override", "replace", "acme/review", "--reason", "Audit: #1\ntargets: []")
    assert synced.names(".plugin-loom/overrides/acme/review") == ["SKILL.md", "old.md"]
    assert synced.ok("why", "review", "--json").json["matches"][0]["overlay_reason"] == "Audit: #1 targets: []"
    synced.clone().ok("check")


def test_a_skill_has_one_mode(synced):
    synced.ok("override", "extend", "acme/review")
    assert "override remove acme/review" in synced.fails("override", "patch", "acme/review")
    assert "already has" in synced.fails("override", "replace", "acme/review", "--reason", "Ours.")


def test_remove_leaves_the_files_and_a_new_override_does_not_overwrite_them(synced):
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "One.")
    synced.ok("override", "patch", "acme/review")
    first = synced.read(PATCH)
    assert f"stays in `{PATCH}`" in synced.ok("override", "remove", "acme/review").err
    assert "One." not in synced.woven("review")
    synced.edit(f"{COPY}/SKILL.md", "Step 2.", "Two.")
    synced.ok("override", "patch", "acme/review")
    assert synced.read(PATCH) == first
    assert "Two." in synced.woven("review")


@pytest.mark.parametrize("verb", ["patch", "extend", "remove"])
def test_a_mistyped_skill_changes_nothing(synced, verb):
    assert "error: " in synced.fails("override", verb, "acme/reveiw")


def test_a_folder_of_unknown_descent_is_folded_in_with_a_warning(synced):
    synced.write({"copy/SKILL.md": skill("review", BODY.replace("Step 1.", "Copy.")), "copy/old.md": "Old.\n"})
    synced.edit(f"{COPY}/SKILL.md", "Step 20.", "Patch.")
    synced.ok("override", "patch", "acme/review")
    assert "is not known" in synced.ok("override", "patch", "acme/review", "--from", "copy").err
    assert synced.woven("review") == skill("review", BODY.replace("Step 1.", "Copy.").replace("Step 20.", "Patch."))
    old = synced.read(PATCH)
    synced.edit("copy/SKILL.md", "Step 20.", "Overruled.")
    synced.ok("override", "patch", "acme/review", "--from", "copy")
    assert "Overruled." in synced.woven("review")
    assert synced.read(".plugin-loom/rescued/review.patch") == old


def test_another_skills_folder_is_refused(synced):
    synced.edit("plugin-loom.yaml", "[review]", "[review, commits]")
    synced.ok("sync")
    assert "holds the skill `commits`" in synced.fails(
        "override", "patch", "acme/review", "--from", ".claude/skills/commits"
    )


def test_notes_above_a_patch_survive_and_ours_are_not_repeated(synced):
    for name in "ab":
        synced.write({f"{COPY}/skills/review/{name}.md": "New.\n"})
        synced.ok("override", "patch", "acme/review", "--include", ".")
        synced.write({PATCH: f"Note {name}.\n" + synced.read(PATCH)})
    synced.ok("sync")
    assert synced.read(PATCH).startswith("Note b.\nNote a.\n# Paths lead from the skill.\ndiff ")
    assert synced.names(f"{COPY}/skills/review") == ["a.md", "b.md"]


@pytest.mark.parametrize(
    ("rule", "named"), [("*.patch", PATCH), (".plugin-loom/", PATCH), ("*.lock", "plugin-loom.lock")]
)
def test_work_that_git_ignores_warns(synced, rule, named):
    synced.write({".gitignore": rule})
    synced.edit(f"{COPY}/SKILL.md", "Step 1.", "One.")
    synced.ok("override", "patch", "acme/review")
    assert f"git ignores `{named}`" in synced.fails("check", "--strict")


def test_a_replacement_file_that_git_ignores_warns_at_once(synced):
    synced.write({".gitignore": "old.md"})
    assert "without what git ignores" in synced.ok("override", "replace", "acme/review", "--reason", "Ours.").err
    synced.clone().ok("check")


def test_after_a_sync_has_set_the_edit_aside_the_hint_says_where(project, acme):
    project.use()
    project.ok("sync")
    project.edit(f"{PACKAGE}/skills/review/SKILL.md", "# review", "# Ours")
    project.ok("sync")
    assert "give `--from` its folder in `.plugin-loom/rescued`" in project.fails("override", "patch", "acme/review")
