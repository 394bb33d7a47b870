"""Real SIGKILLs at seeded random moments of the commands that write most: `python tests/bench/kills.py [N]`.

After each, every file and skill folder must be whole, and one plain `sync` must reach the right bytes without claiming
a hand edit or fetching what the cache already held.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from fault_kit import COMMANDS, Scene, publish
from gitserver import GitServer
from kit import command

STAGING = ".plugin-loom/staging"


def launch(scene):
    project, quiet = scene.copy(), dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    return project, subprocess.Popen(command(*scene.arguments), cwd=project.path, **quiet)


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.0002)
    return time.monotonic()


def packs(project):
    return {index: index.stat().st_ino for index in project.path.glob(".plugin-loom/cache/git/*/objects/pack/*.idx")}


def rehearse(scene):
    """How long the command takes in all and to write, and how many packs it leaves."""
    project, process = launch(scene)
    began = time.monotonic()
    staging = wait_until(lambda: project.exists(STAGING), process)
    written = wait_until(lambda: not project.exists(STAGING), process)
    assert process.wait() == 0
    return time.monotonic() - began, written - staging, len(packs(project))


def kill(scene, rehearsal, dice):
    """Gives the phase that the kill fell in, or None if the command ended first."""
    whole, writing, most_packs = rehearsal
    project, process = launch(scene)
    # Writing takes a few milliseconds of the whole, so half of the kills are aimed at it.
    if aimed := dice.random() < 0.5:
        wait_until(lambda: project.exists(STAGING), process)
    time.sleep(dice.uniform(0, writing if aimed else whole))
    process.kill()
    if process.wait() == 0:
        return None
    marks = {"renaming": f"{STAGING}/journal.json", "staging or tidying": STAGING, "fetching": "*/cache/*/*/incoming-*"}
    phase = next((phase for phase, mark in marks.items() if any(project.path.glob(mark))), "elsewhere")
    held = packs(project)
    scene.assert_whole(project)
    scene.assert_sync_finishes(project)
    assert held.items() <= packs(project).items() and len(packs(project)) <= most_packs, "it fetched a pack again"
    return phase


def main(count=200):
    """Prints a report, and gives the number of kills after which something was wrong."""
    folder, dice = Path(tempfile.mkdtemp(prefix="plugin-loom-kills-")).resolve(), random.Random(0)
    (folder / ".gitconfig").write_text("[user]\n\tname = Bench\n\temail = bench@example.invalid\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PLUGIN_LOOM_", "XDG_"))}
    env |= {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "no_proxy": "127.0.0.1"}
    phases, failures = Counter(), 0
    with patch.dict(os.environ, env, clear=True), GitServer(folder) as server:
        publish(folder)
        scenes = [Scene.of(verb, folder, server.url("acme")) for verb in COMMANDS]
        rehearsals = [min(rehearse(scene) for _ in range(2)) for scene in scenes]
        while (number := phases.total() + failures) < count:
            scene, rehearsal = scenes[number % len(scenes)], rehearsals[number % len(scenes)]
            try:
                phases.update(filter(None, [kill(scene, rehearsal, dice)]))
            except AssertionError as wrong:
                failures += 1
                print(f"kill {number}, of `{' '.join(scene.arguments)}`: {wrong}")
    shutil.rmtree(folder, ignore_errors=True)
    landed = ", ".join(f"{number} {phase}" for phase, number in phases.most_common())
    print(f"{count} kills, {failures} left something wrong ({landed})")
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:2]))))
