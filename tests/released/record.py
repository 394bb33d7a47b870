"""Record what a release stores and prints: `cd tests && python -m released.record VENV/bin/plugin-loom`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from released import replay, scenes
from released.replay import CONFIG, STAGING

KILL = """
import os, sys

def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".claude/skills/review"):
        os._exit(137)

sys.addaudithook(die)
"""
LOAD = """
import json, sys, plugin_loom
from released.replay import loaded

print(json.dumps(loaded(plugin_loom, sys.argv[1], offline=sys.argv[2] == "True")))
"""


class Recorder:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.project = folder / "project"
        self.projects = {}
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "PYTHONUTF8": "1"}

    def open(self, name):
        shutil.rmtree(self.project, ignore_errors=True)
        replay.restore(self.project, replay.scene(self.projects, name) if name else {})

    def save(self, name, base, *, tracked_only=False):
        files = replay.read(self.project)
        if tracked_only:
            replay.git(self.project, "add", "-A")
            files = {path: files[path] for path in replay.git(self.project, "ls-files").splitlines()}
        old = replay.scene(self.projects, base) if base else {}
        differing = {path: files.get(path) for path in sorted({*old, *files}) if old.get(path) != files.get(path)}
        self.projects[name] = {"from": base, "files": differing}

    def start(self, words, **env):
        return subprocess.run(
            words, cwd=self.project, env=self.env | env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )

    def run(self, line, code=0, **env):
        done = self.start([self.program, *line.split()], **env)
        assert done.returncode == code, done

    def edit(self, name, old, new):
        data = (self.project / name).read_bytes()
        assert old.encode() in data
        (self.project / name).write_bytes(data.replace(old.encode(), new.encode()))

    def command(self, name, line):
        self.open(name)
        if "{rescued}" in line:
            line = line.format(rescued=next((self.project / ".plugin-loom/rescued").glob("*design*")).name)
        before = replay.read(self.project)
        done = self.start([self.program, *line.split()])
        output = replay.portable(done.stdout, self.folder)
        record = {"project": name, "command": line, "exit": done.returncode}
        record |= {"json": json.loads(output)} if "--json" in line else {"stdout": output}
        return record | {"files": replay.changes(before, replay.read(self.project))}

    def load(self, name, path):
        self.open(name)
        offline = path == "--offline"
        path = "." if offline else path
        words = [self.program.with_name("python"), "-c", LOAD, path, str(offline)]
        done = self.start(words, PYTHONPATH=str(Path(__file__).parents[1]))
        value = json.loads(replay.portable(done.stdout, self.folder))
        return {"project": name, "path": path, "offline": offline, "value": value}


def make_synced(recorder):
    recorder.open(None)
    recorder.save("empty", None)
    replay.write(recorder.project, scenes.WRITTEN)
    recorder.run("sync")
    recorder.edit(".claude/skills/commits/SKILL.md", "Step 2.", "Our second step.")
    recorder.run("override patch acme/commits")
    recorder.run("override replace acme/planning --reason Audited.")
    recorder.edit(".plugin-loom/overrides/acme/planning/SKILL.md", "Plan.", "Plan our way.")
    recorder.run("override extend acme/review")
    extension = {"SKILL.md": "Check the changelog.\n", "checklist.md": "- Tests\n"}
    replay.write(recorder.project / ".plugin-loom/overrides/acme/review", extension)
    recorder.run("sync")
    recorder.run("export dist/qa --cwd tests --name acme.qa")
    replay.git(recorder.project, "add", "-A")
    recorder.run("sync")
    recorder.save("synced", None)
    recorder.save("clone", "synced", tracked_only=True)


def make_variants(recorder):
    recorder.open("synced")
    recorder.edit(CONFIG, "budget:", "commitTargets: true\nbudget:")
    recorder.run("sync")
    recorder.save("committed", "synced", tracked_only=True)

    recorder.open("synced")
    recorder.edit(CONFIG, "v1.0.0", "v2.0.0")
    recorder.save("pending", "synced")

    recorder.open("synced")
    recorder.edit(CONFIG, "[commits]", "[comits]")
    recorder.edit("tests/AGENTS.md", "acme/qa", "acme/q")
    recorder.save("mistyped", "synced")

    recorder.open("synced")
    recorder.edit("apps/web/.claude/skills/design/SKILL.md", "Draw.", "Draw in our colours.")
    recorder.save("edited", "synced")
    recorder.run("sync")
    recorder.save("rescued", "synced")

    # No release wrote a version 1 lock, but each reads one. The branch has moved past its pin.
    recorder.open("clone")
    recorder.edit(CONFIG, "v1.0.0", "main")
    commit = replay.git(recorder.folder / "acme", "rev-parse", "v1.0.0").strip()
    lock = {"version": 1, "sources": [{"id": "acme", "repo": "../acme", "ref": "main", "commit": commit}]}
    replay.write(recorder.project, {"plugin-loom.lock": json.dumps(lock)})
    recorder.save("old-lock", "clone")

    recorder.open(None)
    replay.write(recorder.project, scenes.SKILLS_CLI)
    recorder.save("skills-cli", None)


def make_unfinished(recorder):
    recorder.open("edited")
    replay.write(recorder.folder, {"kill/sitecustomize.py": KILL})
    recorder.run("update --latest", 137, PYTHONPATH=str(recorder.folder / "kill"))
    replay.tie(recorder.project / STAGING / "journal.json", 0)
    recorder.save("killed", "edited")

    recorder.open("synced")
    recorder.edit(".claude/skills/commits/SKILL.md", "Step 12.", "Our last step.")
    recorder.run("override patch acme/commits")
    recorder.run("update acme --to v2.0.0 --rebase", 1)
    recorder.save("conflicted", "synced")
    merged = scenes.skill("commits", scenes.STEPS.replace("Step 12.", "The last step, our way."))
    replay.write(recorder.project, {".plugin-loom/conflicts/acme/commits/SKILL.md": merged})
    recorder.save("resolved", "conflicted")


def record_commands(recorder):
    records = []
    for name, lines in scenes.REPORTS.items():
        for line in lines:
            records.append(recorder.command(name, line) | {"data": True})
            records.append(recorder.command(name, f"{line} --json"))
    records += [recorder.command(name, f"{line} --json") for name, lines in scenes.COMMANDS.items() for line in lines]
    records += [recorder.command(name, line) for name, lines in scenes.PLAIN.items() for line in lines]
    return records


def main(program):
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(Path(program).absolute(), Path(folder).resolve())
        replay.publish(recorder.folder / "acme", scenes.SOURCE)
        make_synced(recorder)
        make_variants(recorder)
        make_unfinished(recorder)
        records = {
            "source": scenes.SOURCE,
            "projects": recorder.projects,
            "commands": record_commands(recorder),
            "api": [recorder.load(name, path) for name, paths in scenes.LOADS.items() for path in paths],
        }
        version = recorder.start([recorder.program, "--version"]).stdout.split()[-1]
    destination = Path(__file__).parent / version
    destination.mkdir(exist_ok=True)
    for name, record in records.items():
        text = json.dumps(record, indent=1) + "\n"
        assert folder not in text, f"{name} names a folder of this machine"
        (destination / f"{name}.json").write_bytes(text.encode())


if __name__ == "__main__":
    main(sys.argv[1])
