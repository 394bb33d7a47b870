import subprocess

import pytest
from plugin_kit import claude_plugin, hooks_file

from plugin_loom.base.filenames import PLUGINS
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


@pytest.fixture
def committed(acme, project):
    """Committed output with the scripts of a hook, from a source whose id has a dot."""
    acme.commit(claude_plugin("kit", {"hooks/hooks.json": hooks_file("Stop", "${CLAUDE_PLUGIN_ROOT}/a"), "a": "a\n"}))
    project.use_newest('core: [review, "hooks:kit"]', "targets: [claude]\ncommitTargets: true", ref="main")
    project.edit("plugin-loom.yaml", "id: acme", "id: acme.io")
    project.ok("sync")
    return project


def test_committed_output_is_in_order_in_a_clone_with_autocrlf(committed):
    clone = committed.clone("clone", "--config", "core.autocrlf=true")
    assert "\r\n" in clone.read(".claude/skills/.gitignore")
    assert "\r" not in clone.read(f"{PLUGINS}/.launch/hook.sh")
    assert clone.read(f"{PLUGINS}/acme.io/plugins/kit/a") == "a\n"
    clone.ok("check", "--strict")
    clone.ok("sync")
    assert clone.git("status", "--porcelain") == ""


def test_a_block_that_takes_a_plugins_folder_for_a_file_is_mended_where_that_does_harm(committed):
    file = f"{PLUGINS}/{ATTRIBUTES}"
    mended = committed.read(file)
    committed.edit(file, "/** -text linguist-generated", " -text")
    committed.ok("check", "--strict")
    clone = committed.clone("clone", "--config", "core.autocrlf=true")
    clone.ok("sync")
    assert clone.read(file) == mended.replace("\n", "\r\n")
    assert "\r" not in clone.read(f"{PLUGINS}/.launch/hook.sh")
