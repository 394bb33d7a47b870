"""Whatever people, clients and git do to a client's file, `sync` loses nothing of theirs and leaves nothing of ours."""

import json
import os
import random
import subprocess
import tomllib

import pytest
from kit import enabling

NAMES = ("a", "b", "c")
JSON = ".mcp.json"
TOML = ".codex/config.toml"


class Team:
    """One checkout. Each thing that a person or a client writes holds a mark, by which it is looked for."""

    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.marks = 0
        self.log = []
        project.write({"one/AGENTS.md": enabling("project/below"), ".gitignore": TOML * (seed % 2) + "\n"})
        self.change_config()
        self.sync()
        project.commit()
        project.git("branch", "other")

    @property
    def folder(self):
        return next(path.parent.name for path in self.project.path.glob("*/AGENTS.md"))

    def mark(self):
        self.marks += 1
        return f"mark{self.marks}x"

    def files(self):
        return [path for path in self.project.path.rglob("*") if path.name in (JSON, "config.toml")]

    def some_file(self, ending):
        found = [
            path for path in sorted(self.files()) if path.name.endswith(ending) and ".plugin-loom" not in path.parts
        ]
        return self.random.choice(found) if found else None

    def change_config(self):
        servers = {name: {"url": f"https://ours.invalid/{self.random.randrange(3)}"} for name in NAMES}
        core, below = ([f"mcp:{name}" for name in names if self.random.random() < 0.7] for names in ("ab", "c"))
        source = {"id": "project", "servers": servers, "core": core, "catalogs": {"below": below}}
        config = f"version: 2\nsources: [{json.dumps(source)}]\ntargets: [claude, codex]\n"
        self.project.write({"plugin-loom.yaml": config})

    def add_own_server(self):
        path = self.some_file(JSON) or self.project.path / JSON
        document = json.loads(path.read_text()) if path.exists() else {}
        document.setdefault("mcpServers", {})[self.mark()] = {"command": "mine"}
        path.write_text(json.dumps(document, indent=2))

    def edit_our_entry(self):
        path = self.some_file("")
        if path:
            path.write_text(path.read_text().replace("ours.invalid", f"{self.mark()}.invalid", 1))

    def comment_in_our_entry(self):
        path = self.some_file(".toml")
        if path:
            path.write_text(path.read_text().replace('"\n', f'" # {self.mark()}\n', 1))

    def client_saves(self):
        path = self.some_file(".toml")
        for name in list(tomllib.loads(path.read_text()).get("mcp_servers", ()))[:1] if path else ():
            path.write_text(
                f'{path.read_text()}\n[mcp_servers.{name}.tools.{self.mark()}]\napproval_mode = "approve"\n'
            )

    def switch(self):
        self.project.commit()
        self.project.git("switch", "-q", self.other_branch())

    def other_branch(self):
        return "other" if self.project.git("branch", "--show-current") == "main" else "main"

    def merge(self):
        self.project.commit()
        subprocess.run(["git", "merge", "--no-commit", self.other_branch()], cwd=self.project.path, capture_output=True)
        self.project.git("checkout", "HEAD", "plugin-loom.yaml")
        if len(list(self.project.path.glob("*/AGENTS.md"))) > 1 or self.project.run("sync", "--dry-run").code:
            self.project.git("reset", "-q", "--hard")

    def move(self):
        self.project.commit()
        self.project.git("mv", self.folder, f"folder{self.random.randrange(10**6)}")
        self.change_config()

    def lose_state(self):
        self.project.commit()
        self.project.write({".plugin-loom/state.json": None})
        if self.random.random() < 0.5:
            self.switch()

    def sync(self):
        before = self.marks_on_disk()
        self.project.ok("sync")
        assert before <= self.marks_on_disk(), self.log
        assert self.our_entries() == self.named_entries(), self.log

    def marks_on_disk(self):
        paths = [*self.files(), *self.project.path.glob(".plugin-loom/rescued/*")]
        text = "".join(path.read_text() for path in set(paths))
        return {number for number in range(self.marks + 1) if f"mark{number}x" in text}

    def our_entries(self):
        found = set()
        for path in self.files():
            if ".plugin-loom" not in path.parts:
                document = json.loads(path.read_text()) if path.name == JSON else tomllib.loads(path.read_text())
                servers = document.get("mcpServers", document.get("mcp_servers", {}))
                place = path.relative_to(self.project.path).as_posix()
                found |= {(place, name, server["url"]) for name, server in servers.items() if name in NAMES}
        return found

    def named_entries(self):
        (source,) = json.loads(self.project.read("plugin-loom.yaml").splitlines()[1].removeprefix("sources: "))
        scopes = {"": source["core"], f"{self.folder}/": source["catalogs"]["below"]}
        return {
            (scope + file, entry[4:], source["servers"][entry[4:]]["url"])
            for scope, entries in scopes.items()
            for entry in entries
            for file in (JSON, TOML)
        }


ACTIONS = (
    *(Team.change_config, Team.add_own_server, Team.edit_our_entry, Team.comment_in_our_entry, Team.client_saves),
    *(Team.change_config, Team.switch, Team.merge, Team.move, Team.lose_state),
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOOM_TEST_SEQUENCES", "6"))))
def test_sync_loses_nothing_and_leaves_nothing_behind(project, seed):
    team = Team(project, seed)
    for _ in range(8):
        for action in team.random.sample(ACTIONS, 2):
            team.log.append(action.__name__)
            action(team)
            if action is Team.merge:
                break
        team.log.append("sync")
        team.sync()
