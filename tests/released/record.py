"""Record what a release stores and prints: `cd tests && python -m released.record VENV/bin/plugin-loom`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from released import replay, scenes_0_1, scenes_0_2

SCENES = {"0.1.0": scenes_0_1, "0.2.0": scenes_0_2}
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


def record_commands(recorder, scenes):
    records = []
    for name, lines in scenes.REPORTS.items():
        for line in lines:
            records.append(recorder.command(name, line) | {"data": True})
            records.append(recorder.command(name, f"{line} --json"))
    records += [recorder.command(name, f"{line} --json") for name, lines in scenes.COMMANDS.items() for line in lines]
    records += [recorder.command(name, line) for name, lines in scenes.PLAIN.items() for line in lines]
    return records


def main(program):
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    scenes = SCENES[version]
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(Path(program).absolute(), Path(folder).resolve())
        replay.publish(recorder.folder / "acme", scenes.SOURCE)
        scenes.make(recorder)
        records = {
            "source": scenes.SOURCE,
            "projects": recorder.projects,
            "commands": record_commands(recorder, scenes),
            "api": [recorder.load(name, path) for name, paths in scenes.LOADS.items() for path in paths],
        }
    destination = Path(__file__).parent / version
    destination.mkdir(exist_ok=True)
    for name, record in records.items():
        text = json.dumps(record, indent=1) + "\n"
        assert folder not in text, f"{name} names a folder of this machine"
        (destination / f"{name}.json").write_bytes(text.encode())


if __name__ == "__main__":
    main(sys.argv[1])
