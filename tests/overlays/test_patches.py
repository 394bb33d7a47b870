"""Patches as the tools write them, applied to a skill's files."""

import os
import random
import shutil
import subprocess

import pytest
from kit import Executable, Link, Repo, posix_only

from plugin_loom.base.disk import on_disk
from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.base.trees import File
from plugin_loom.overlays.patch import apply_patch

TEXT = "".join(f"line {number} é\n" for number in range(1, 21))
EDITED = TEXT.replace("line 5 é", "five à").replace("line 16 é\n", "")
NAMES = "--- a/SKILL.md\n+++ b/SKILL.md\n"
HUNK = "@@ -4,3 +4,3 @@\n line 4 é\n-line 5 é\n+five\n line 6 é\n"
LATER = "@@ -15,3 +15,3 @@\n line 15 é\n-line 16 é\n+sixteen\n line 17 é\n"
FIVE = TEXT.replace("line 5 é", "five")
NOISE = random.Random(1).randbytes(4000)
BEFORE = {"SKILL.md": TEXT, "my docs/é ü.md": "a\nb", "gone.md": "gone\n"}
AFTER = {"SKILL.md": EDITED, "my docs/é ü.md": "a\nc", "new dir/ñ.md": "new\n"}
needs_diff = pytest.mark.skipif(not shutil.which("diff"), reason="needs diff")


def tree(files):
    return {name: File.of(data if isinstance(data, bytes) else data.encode()) for name, data in files.items()}


def apply(patch, files=None):
    data = patch if isinstance(patch, bytes) else patch.encode()
    return apply_patch(Git(Observer()), tree(files or {"SKILL.md": TEXT}), data, "x.patch", origins=("skills/review",))


def refusal(patch, files=None):
    with pytest.raises(PluginLoomError) as failed:
        apply(patch, files)
    return failed.value.problems[0]


def output(folder, *command, **env):
    return subprocess.run(command, cwd=folder, capture_output=True, env=os.environ | env).stdout


def staged(folder, before, after):
    repo = Repo(folder)
    repo.commit(before)
    repo.write(dict.fromkeys(before))
    repo.write(after)
    repo.git("add", "-A")
    return repo


@posix_only
@pytest.mark.parametrize("prefix", ["", "skills/review/"])
@pytest.mark.parametrize(
    "command",
    [
        "diff --cached --binary",
        "diff --cached --binary --no-renames -U1",
        "diff --cached --binary --no-prefix",
        "-c core.quotePath=false -c diff.mnemonicPrefix=true -c diff.suppressBlankEmpty=true diff --cached --binary",
        "format-patch -1 --stdout",
    ],
)
def test_what_git_writes_applies(tmp_path, command, prefix):
    before = BEFORE | {"a.bin": NOISE, "b.bin": b"\0", "run": "x\n", "old name": TEXT * 2, "void": "", "x y.md": "x\n"}
    after = AFTER | {"a.bin": NOISE + b"!", "é.bin": b"\0\1", "run": Executable("x\n"), "new name": TEXT * 2}
    after |= {"x y.md": "y\n"}
    repo = staged(tmp_path / "repo", *({prefix + n: data for n, data in side.items()} for side in (before, after)))
    if command.startswith("format-patch"):
        repo.git("commit", "-m", "Ours\n\n- one\n+ two\n@@ three\nOnly in our team.")
    expected = {name: file for name, file in on_disk(repo.path / prefix).items() if not name.startswith(".git/")}
    assert apply(output(repo.path, "git", *command.split()), before) == expected


@needs_diff
@pytest.mark.parametrize("zone", ["UTC0", "WEST8"])
@pytest.mark.parametrize("prefix", ["", "skills/review/"])
@pytest.mark.parametrize("command", ["diff -ruN old new", "diff -ruN ./old/ ./new/", "git diff --no-index old new"])
def test_a_diff_of_two_folders_applies(tmp_path, command, prefix, zone):
    Repo(tmp_path / "old" / prefix, init=False).write(BEFORE)
    Repo(tmp_path / "new" / prefix, init=False).write(AFTER)
    assert apply(output(tmp_path, *command.split(), TZ=zone), BEFORE) == tree(AFTER)


@needs_diff
@pytest.mark.parametrize(
    "names", [("SKILL.md.orig", "SKILL.md"), ("SKILL.md", "mine.md"), ("skills/review/SKILL.md", "SKILL.md")]
)
def test_a_diff_of_two_files_applies(tmp_path, names):
    Repo(tmp_path, init=False).write(dict(zip(names, (TEXT, EDITED), strict=True)))
    assert apply(output(tmp_path, "diff", "-u", *names)) == tree({"SKILL.md": EDITED})


@pytest.mark.parametrize(
    "name", ["b/scripts/new.sh", "scripts/new.sh", "./scripts/new.sh", "b/skills/review/scripts/new.sh"]
)
def test_a_patch_that_only_adds_a_file_puts_it_where_it_says(name):
    assert sorted(apply(f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n")) == ["SKILL.md", "scripts/new.sh"]


def test_a_file_that_is_gone_is_not_taken_for_one_of_its_name_elsewhere():
    problem = refusal((NAMES + HUNK).replace("SKILL.md", "docs/SKILL.md"))
    assert "it changes `docs/SKILL.md`, which the skill does not have" in problem.message


@pytest.mark.parametrize("file_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "patch",
    [
        NAMES + HUNK,
        (NAMES + HUNK).replace("\n", "\r\n"),
        NAMES + HUNK.replace("é\n", "é\r\n").replace("five\n", "five\r\n"),
        "\ufeff" + NAMES + HUNK,
        (NAMES + HUNK).rstrip(),
        f"Why:\n\n- we prefer words\n\n{NAMES}{HUNK}\n\nThe end.\n",
        "diff --git a/SKILL.md b/SKILL.md \n--- a/SKILL.md  \n+++ b/SKILL.md  \n" + HUNK,
        NAMES + HUNK.replace("-4,3 +4,3", "-9,3 +9,3"),
    ],
)
def test_a_patched_file_keeps_its_own_line_ends(patch, file_end):
    assert apply(patch, {"SKILL.md": TEXT.replace("\n", file_end)}) == tree({"SKILL.md": FIVE.replace("\n", file_end)})


def test_in_a_file_of_mixed_line_ends_unchanged_lines_keep_theirs():
    before, after = (text.replace("4 é\n", "4 é\r\n") for text in (TEXT, FIVE))
    assert apply(NAMES + HUNK, {"SKILL.md": before}) == tree({"SKILL.md": after})


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_a_patch_need_not_spell_the_bom_of_its_file(bom):
    patch = f"{NAMES}@@ -1,2 +1,3 @@\n {bom}a\n+b\n c\n"
    assert apply(patch, {"SKILL.md": "\ufeffa\nc\n"}) == tree({"SKILL.md": "\ufeffa\nb\nc\n"})


def test_a_hunk_goes_where_its_old_line_number_says():
    block = "a\nb\nc\n"
    patch = f"{NAMES}@@ -2,3 +20,3 @@\n a\n-b\n+B\n c\n"
    assert apply(patch, {"SKILL.md": f"-\n{block * 8}"}) == tree({"SKILL.md": f"-\na\nB\nc\n{block * 7}"})


@pytest.mark.parametrize(
    ("patch", "files", "line", "reason"),
    [
        (NAMES + HUNK + LATER, {"SKILL.md": TEXT.replace("16", "x")}, 8, "hunk 2 (@@ -15,3 +15,3 @@) does not fit"),
        (NAMES + HUNK, {"SKILL.md": TEXT.replace("4 é", "4 é ")}, 3, "only white space"),
        (NAMES + HUNK, {"SKILL.md": "top\n" + TEXT * 2}, 3, "fits in several places"),
        (NAMES + "@@ -4,1 +4,2 @@\n line 4 é\n+x\n", None, 3, "the very start or end of the file"),
        (NAMES + HUNK, {"other.md": TEXT}, 2, "it changes `SKILL.md`, which the skill does not have"),
        ("--- /dev/null\n+++ b/SKILL.md\n@@ -0,0 +1 @@\n+x\n", None, 2, "which the skill already has"),
        ("--- a/x\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n", {"x": "x\ny\n"}, 3, "does not fit `x`"),
        ("diff --git a/x b/x\ndeleted file mode 100644\n", {"x": "x\n"}, 1, "deletes `x`, which has changed"),
    ],
)
def test_a_patch_that_does_not_fit_names_file_and_hunk(patch, files, line, reason):
    problem = refusal(patch, files)
    assert (problem.code, problem.file, problem.line) == ("patch-failed", "x.patch", line)
    assert reason in problem.message


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        ("", "has no changes in it"),
        ("Please change line five.\n", "has no changes in it"),
        (NAMES, "has no changes in it"),
        (NAMES + "@@ -4 +4 @@\n line 4 é\n", "a hunk with no changes in it (line 3)"),
        (NAMES + HUNK + "+dropped\n", "more lines in a hunk than its `@@` header counts (line 8)"),
        (NAMES + HUNK + "\n\n+dropped\n", "more lines in a hunk than its `@@` header counts (line 10)"),
        (NAMES + HUNK + "--- dropped\n", "more lines in a hunk than its `@@` header counts (line 8)"),
        (NAMES + HUNK.replace("+five\n", "+five\n+more\n"), "that its `@@` header counts (line 8)"),
        (NAMES + HUNK.replace("-4,3 +4,3", "-4,9 +4,9"), "that its `@@` header counts (line 7)"),
        (NAMES + HUNK + LATER.replace("3 @@", "3"), "a hunk header that cannot be read (line 8)"),
        (NAMES + "@@ ... @@\n-line 5 é\n+five\n", "a hunk header that cannot be read (line 3)"),
        (NAMES + "@@ -4,0 +5 @@\n+not at the end\n", "no unchanged lines around it"),
        (NAMES + "@@ -0,0 +1 @@\n+not at the end\n", "no unchanged lines around it"),
        (HUNK, "cannot be read: unexpected hunk found (line 1)"),
        (NAMES + HUNK + NAMES + LATER, "changes `SKILL.md` twice"),
        (NAMES + HUNK + "Only in new: x.md\n", "names a file without its content (line 8)"),
        (NAMES + HUNK + "Binary files a/x and b/x differ\n", "names a binary file without its content (line 8)"),
        ((NAMES + HUNK).replace("\n", "\r"), "bare carriage returns"),
        ((NAMES + HUNK).encode("utf-16"), "is not UTF-8"),
        (b"--- /dev/null\n+++ b/\xe9\n@@ -0,0 +1 @@\n+x\n", "a file name that is not UTF-8"),
    ],
)
def test_a_malformed_patch_is_refused_rather_than_partly_applied(patch, reason):
    problem = refusal(patch)
    assert (problem.code, problem.file) == ("patch-invalid", "x.patch")
    assert reason in f"{problem.message} (line {problem.line})"


@pytest.mark.parametrize(
    "name", ["b/../x", "../x", "/x", "b/.git/config", "b/.GIT/x", "b/a\\..\\x", "b/C:/x", '"b/\\056\\056/x"']
)
def test_a_path_that_leaves_the_skill_is_refused(name):
    assert "reaches outside the skill" in refusal(f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n").message


@posix_only
def test_a_patch_cannot_make_a_link(tmp_path):
    repo = staged(tmp_path / "repo", {}, {"out": Link("../../x")})
    assert "changes a link" in refusal(output(repo.path, "git", "diff", "--cached")).message


def test_a_binary_patch_fits_only_the_file_it_was_made_for(tmp_path):
    repo = staged(tmp_path / "repo", {"a.bin": b"\0a"}, {"a.bin": b"\0b"})
    problem = refusal(output(repo.path, "git", "diff", "--cached", "--binary"), {"a.bin": b"\0c"})
    assert "`a.bin` is not the file that it was made for" in problem.message


def test_the_users_git_config_does_not_change_the_result(home, monkeypatch):
    (home / ".gitconfig").write_text("[core]\nautocrlf = true\n[apply]\nwhitespace = fix\nignoreWhitespace = change\n")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'core.autocrlf=true' 'apply.ignoreWhitespace=change'")
    assert apply(NAMES + HUNK.replace("five", "five  ")) == tree({"SKILL.md": FIVE.replace("five", "five  ")})
    assert refusal(NAMES + HUNK.replace("line 4", "line   4")).code == "patch-failed"


def test_a_patch_applies_when_the_temporary_folder_is_inside_another_repository(tmp_path, monkeypatch):
    Repo(tmp_path / "outer").commit({"tmp/keep": ""})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "outer/tmp"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "outer/.git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(tmp_path / "outer"))
    assert apply(f"diff --git a/SKILL.md b/SKILL.md\n{NAMES}{HUNK}") == tree({"SKILL.md": FIVE})
