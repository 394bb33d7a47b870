"""A kill, a full disk or Ctrl-C at each change that a command makes to the disk."""

import contextlib
import errno
import os

import pytest
from fault_kit import COMMANDS, Scene, before_each_change, disk_full, failing, files, publish
from gitserver import GitServer
from kit import PACKAGE, skill

STAGING = ".plugin-loom/staging"
JOURNAL = f"{STAGING}/journal.json"


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """A scene whose source is in a cache outside the project, so that each step is one of the writer's."""
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "cache"))
    publish(tmp_path)
    return lambda verb: Scene.of(verb, tmp_path, "../acme")


def steps_of(scene):
    with failing(project := scene.copy(), at=0) as steps:
        project.ok(*scene.arguments)
    assert len(steps) > 15
    return steps


def killed(scene, event, name):
    """A copy in which the command died just before its first such change to a path that ends with `name`."""
    with failing(project := scene.copy(), lambda found, path: found == event and path.endswith(name)):
        project.run(*scene.arguments)
    assert project.exists(JOURNAL)
    return project


@pytest.mark.parametrize("verb", COMMANDS)
def test_the_next_sync_finishes_a_command_killed_at_any_step(stage, tmp_path, verb):
    scene, took_effect, last = stage(verb), [], None
    packs = {pack: pack.stat().st_ino for pack in (tmp_path / "cache").rglob("*.pack")}
    for number in range(1, len(steps_of(scene)) + 1):
        with failing(project := scene.copy(), number):
            project.run(*scene.arguments)
        scene.assert_whole(project)
        # Without a journal staged files are only thrown away, so kills that differ in nothing else need one sync.
        left = {name: found for name, found in files(project).items() if project.exists(JOURNAL) or STAGING not in name}
        if last != (last := (left, project.exists(STAGING))):
            took_effect.append(scene.assert_sync_finishes(project))
    assert took_effect == sorted(took_effect) and took_effect[-1]
    assert packs == {pack: pack.stat().st_ino for pack in (tmp_path / "cache").rglob("*.pack")}


@pytest.mark.parametrize("verb", COMMANDS)
def test_a_full_disk_or_ctrl_c_at_any_step_changes_nothing(stage, verb):
    scene = stage(verb)
    steps, project = steps_of(scene), scene.copy()
    last_rename = max(n for n, (event, path) in enumerate(steps, 1) if event == "os.rename" and "new-" in path)
    for number in range(1, last_rename + 1):
        # Both take the same way back, so one command gets both at each step, and the others get them in turn.
        faults = [(disk_full, 1), (KeyboardInterrupt, 130)]
        for fault, code in faults if verb == "override" else [faults[number % 2]]:
            with failing(project, number, fault):
                result = project.run(*scene.arguments)
            assert (result.code, files(project)) == (code, scene.before), steps[number - 1]
            assert ("No space left on device" if code == 1 else "interrupted") in result.err


@pytest.mark.parametrize("fault", [disk_full, KeyboardInterrupt])
def test_a_fault_while_tidying_up_comes_too_late_to_matter(stage, fault):
    scene = stage("add")
    steps = steps_of(scene)
    for number in range(next(n for n, step in enumerate(steps, 1) if step[1].endswith("journal.json")), len(steps), 2):
        with failing(project := scene.copy(), number, fault):
            result = project.run(*scene.arguments)
        assert result.code == (0 if fault is disk_full else 130)
        assert scene.assert_sync_finishes(project)


def test_a_kill_while_fetching_costs_at_most_the_pack_that_was_arriving(tmp_path, project):
    publish(tmp_path)
    with GitServer(tmp_path) as server:
        project.configure(f"sources: [{{id: acme, repo: '{server.url('acme')}', ref: v1, core: [review]}}]")
        scene = Scene(project, ["sync"])
        server.reset()
        steps, packs = steps_of(scene), server.packs
        moments = [n for n, (event, path) in enumerate(steps, 1) if event == "os.rename" and "incoming" in path]
        for number in [*range(2, moments[0], 7), *moments, moments[-1] + 1]:
            server.reset()
            with failing(project := scene.copy(), number):
                project.run("sync")
            assert scene.assert_sync_finishes(project)
            assert server.packs <= packs + (number <= moments[-1])


def test_a_kill_during_recovery_is_recovered_from_too(stage):
    scene = stage("enable")
    project, kills = killed(scene, "os.rename", "new-0"), 0
    # Each sync gets a little further than the one before.
    while project.exists(JOURNAL):
        with failing(project, kills + 2):
            project.run("sync")
        scene.assert_whole(project)
        kills += 1
        assert kills < 30
    assert kills > 2 and scene.assert_sync_finishes(project)


def test_a_kill_while_a_failure_is_being_undone_loses_nothing(stage):
    scene = stage("override")
    steps = steps_of(scene)
    last_rename = max(n for n, (event, path) in enumerate(steps, 1) if event == "os.rename" and "new-" in path)
    for undone in range(1, 8):
        project = scene.copy()
        with failing(project, last_rename + undone), failing(project, last_rename, disk_full):
            project.run(*scene.arguments)
        assert project.exists(STAGING)
        scene.assert_whole(project)
        project.ok("sync")
        kept = [content for name, (content, *_) in files(project).items() if name.endswith("SKILL.md")]
        assert any(b"# Our review" in content for content in kept)


def test_recovery_says_what_it_did_and_where_a_rescued_edit_is(stage):
    project = killed(stage("sync"), "os.rename", "new-1")
    said = project.ok("sync", "--quiet").err
    assert "finished the writes of a command that was killed" in said
    assert f"the edited `{PACKAGE}/skills/review` is saved in `.plugin-loom/rescued/review`" in said


def test_a_config_edited_after_the_kill_keeps_its_edit_and_its_pin(stage, tmp_path):
    scene = stage("update")
    project = killed(scene, "os.rename", "new-0")
    project.edit("plugin-loom.yaml", "# A comment.", "# Edited since.")
    assert "left alone: `plugin-loom.yaml`" in project.ok("sync", "--offline").err
    assert "# Edited since." in project.read("plugin-loom.yaml")
    assert project.read("plugin-loom.lock") == scene.start.read("plugin-loom.lock")


def test_a_capture_that_can_no_longer_be_declared_leaves_the_edit_to_be_rescued(stage):
    project = killed(stage("override"), "os.rename", "new-1")
    project.edit("plugin-loom.yaml", "# A comment.", "# Edited since.")
    project.ok("sync")
    assert "# Our review" in project.read(".plugin-loom/rescued/review/SKILL.md")


def test_a_skill_edited_after_the_kill_is_rescued(stage):
    project = killed(stage("update"), "os.rename", "new-1")
    project.write({".claude/skills/review/SKILL.md": skill("review", "Edited since.")})
    project.ok("sync")
    assert project.read(".plugin-loom/rescued/review/SKILL.md") == skill("review", "Edited since.")
    assert project.read(".claude/skills/review/SKILL.md") == skill("review", "Second.")


def test_a_folder_put_back_between_its_two_renames_does_not_block_recovery(stage):
    scene = stage("update")
    project = killed(scene, "os.rename", "new-2")
    assert not project.exists(".claude/skills/review")
    project.write(
        {f".claude/skills/review/{n}": data for n, (data, *_) in scene.start.snapshot(".claude/skills/review").items()}
    )
    assert scene.assert_sync_finishes(project)


def test_staged_files_that_a_power_cut_emptied_are_not_put_in_place(stage):
    scene = stage("update")
    project = killed(scene, "os.rename", "new-0")
    project.write({f"{STAGING}/new-1": ""})
    assert scene.assert_sync_finishes(project)


def test_a_target_on_another_mount_is_never_half_written(stage):
    scene = stage("update")

    @contextlib.contextmanager
    def mounted(project, number):
        def across(event, path, arguments):
            if event == "os.rename" and (".claude" in path) != (".claude" in str(arguments[1])):
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

        with failing(project, number) as steps, before_each_change(across):
            yield steps

    with mounted(project := scene.copy(), 0) as steps:
        project.ok(*scene.arguments)
    assert files(project) == scene.after
    for number in [n for n, (event, path) in enumerate(steps, 1) if ".claude" in path and event != "os.utime"]:
        with mounted(project := scene.copy(), number):
            project.run(*scene.arguments)
        scene.assert_whole(project)
        with mounted(project, 0):
            assert scene.assert_sync_finishes(project)
