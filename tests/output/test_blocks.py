import subprocess

import pytest

from plugin_loom.output.blocks import ATTRIBUTES, IGNORE, listed, with_block

NAMES = ["a.md", "my notes [1]*!.txt", "name.toml", "review", "settings.local.json"]


def test_a_block_covers_files_of_any_name_and_folders(project):
    paths = [*NAMES[:3], "review/SKILL.md", NAMES[4]]
    for file in (IGNORE, ATTRIBUTES):
        project.write({file: with_block(file, None, NAMES)})
        assert listed(project.read(file).encode()) == NAMES
    assert project.git("check-ignore", *paths, "my notes 1x!.txt").splitlines() == paths
    assert project.git("check-attr", "text", *paths).splitlines() == [f"{path}: text: unset" for path in paths]


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("base", [[], ["commits"]], ids=["both made it", "both changed it"])
@pytest.mark.parametrize("file", [IGNORE, ATTRIBUTES])
@pytest.mark.parametrize("own", [b"*.png\n", b"*.png\r\n"])
def test_a_merge_conflict_in_the_block_is_repaired(project, style, base, file, own):
    project.commit({file: with_block(file, own, base)})
    project.git("switch", "-qc", "other")
    project.commit({file: with_block(file, own, [*base, "review"])})
    project.git("switch", "-q", "main")
    project.commit({file: with_block(file, own, [*base, "testing"])})
    subprocess.run(["git", "-c", f"merge.conflictStyle={style}", "merge", "other"], cwd=project.path)
    assert "<<<<<<<" in project.read(file)
    kept = [*base, "testing"]
    assert with_block(file, project.read(file).encode(), kept) == with_block(file, own, kept)


def test_the_users_own_conflict_and_lines_stay():
    own = b"<<<<<<< HEAD\n/a\n=======\n/b\n>>>>>>> other\n"
    clean = with_block(IGNORE, own, ["review"])
    conflicted = clean.replace(b"/review\n", b"<<<<<<< HEAD\n/review\n=======\n*.log\n>>>>>>> other\n/mine\n")
    assert with_block(IGNORE, conflicted, ["review"]) == clean + b"*.log\n/mine\n"
