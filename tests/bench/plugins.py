"""The cases of whole plugins: ten real ones, with subagents, commands, hooks, rules and a server, for five clients."""

import json
import shutil
import time
from dataclasses import dataclass
from functools import partial

from cases import FIVE_TARGETS, SYNC, enabling
from report import Row, seconds
from sources import ORIGIN, git
from timing import Wrong
from tools import APM, LOOM, RULESYNC

OFFICIAL = "anthropics/claude-plugins-official"
OVERLAID = "brainstorming"
COPIES = 10


@dataclass(frozen=True)
class Plugin:
    repository: str
    folder: str
    entries: tuple[str, ...]
    proof: str
    """A file in which Claude Code finds a part of it, from the scope that enables it."""

    @property
    def name(self):
        return self.entries[0].partition(":")[2]


def _official(name, proof, *more):
    return Plugin(OFFICIAL, f"plugins/{name}", (f"plugin:{name}", *more), proof)


PLUGINS = (
    _official("feature-dev", ".claude/agents/*code-explorer.md"),
    _official("pr-review-toolkit", ".claude/agents/*comment-analyzer.md"),
    _official("plugin-dev", ".claude/skills/hook-development/SKILL.md"),
    _official("code-modernization", ".claude/agents/*legacy-analyst.md"),
    _official("hookify", ".claude/agents/*conversation-analyzer.md", "hooks:hookify"),
    _official("ralph-loop", ".claude/**/*cancel-ralph*", "hooks:ralph-loop"),
    Plugin(OFFICIAL, "external_plugins/context7", ("mcp:context7",), ".mcp.json"),
    Plugin("obra/superpowers", "", ("plugin:superpowers", "hooks:superpowers"), f".claude/skills/{OVERLAID}/SKILL.md"),
    Plugin("openai/codex-plugin-cc", "plugins/codex", ("plugin:codex", "hooks:codex"), ".claude/agents/*rescue.md"),
    Plugin("gemini-cli-extensions/conductor", "", ("plugin:conductor",), ".claude/rules/*conductor.md"),
)
REPOSITORIES = tuple(dict.fromkeys(plugin.repository for plugin in PLUGINS))


def _source_id(repository, copy):
    return f"{repository.partition('/')[0]}-{copy}"


def _url(bench, repository, copy):
    """Each copy has a URL of its own, so that no two share a store."""
    link = bench.remotes / f"{_source_id(repository, copy)}.git"
    if not link.exists():
        bench.remotes.mkdir(exist_ok=True)
        link.symlink_to(bench.clones / repository)
    return ORIGIN + link.name


def _scopes(copies):
    return {f"{plugin.name}-{copy}": (plugin, copy) for copy in range(copies) for plugin in PLUGINS}


def _config(bench, copies, *, in_scopes):
    entries = []
    for copy in range(copies):
        for repository in REPOSITORIES:
            own = {plugin.name: plugin.entries for plugin in PLUGINS if plugin.repository == repository}
            selection = {"catalogs": own} if in_scopes else {"core": sum(own.values(), ())}
            entries.append({"id": _source_id(repository, copy), "repo": _url(bench, repository, copy), **selection})
            if repository == OFFICIAL:
                entries[-1]["allowEnv"] = ["CONTEXT7_API_KEY"]
    lines = ["version: 2", f"targets: [{FIVE_TARGETS}]", "sources:", *(f"  - {json.dumps(entry)}" for entry in entries)]
    lines.append(f"overrides: {{obra-0/{OVERLAID}: {{mode: extend, path: overlay}}}}")
    return {"plugin-loom.yaml": "\n".join(lines) + "\n", "overlay/SKILL.md": "More.\n"}


def _edit_overlay(project):
    project.write({"overlay/SKILL.md": f"More, at {time.time_ns()}.\n"})
    return project


def _require(project, pattern, text=""):
    if not any(not text or text in path.read_text() for path in project.path.glob(pattern)):
        raise Wrong(f"it did not write `{pattern}` as it should")


def plugins(bench):
    """One plugin in each of ten scopes, against ten copies of all that."""
    projects = {}

    def new(copies):
        files = _config(bench, copies, in_scopes=True)
        for scope, (plugin, copy) in _scopes(copies).items():
            files[f"{scope}/AGENTS.md"] = enabling(f"{_source_id(plugin.repository, copy)}/{plugin.name}")
        projects[copies] = bench.project(f"plugins/{copies}", files)
        return projects[copies]

    def edited(copies):
        return _edit_overlay(projects[copies])

    def timed(project_of, copies):
        project = project_of(copies)
        taken = project.run(SYNC)
        for scope, (plugin, _) in _scopes(copies).items():
            _require(project, f"{scope}/{plugin.proof}")
        overlay = (project.path / "overlay/SKILL.md").read_text()
        _require(project, f"superpowers-0/.claude/skills/{OVERLAID}/SKILL.md", overlay)
        return taken

    for step, project_of in (("cold", new), ("nothing to do", projects.get), ("one overlay changed", edited)):
        entrants = {f"{copies * len(PLUGINS)} plugins": partial(timed, project_of, copies) for copies in (1, COPIES)}
        small, large = (times.wall for times in bench.race(f"A scope for each: {step}", entrants).values())
        peak = project_of(COPIES).peak_bytes(SYNC) / 10**6
        yield Row(
            f"10 plugins in 10 scopes, and 100 in 100: {step}",
            f"{seconds(small)}, and {seconds(large)}: {large / small:.1f} times, in {peak:.0f} MB",
        )


def _apm_config(bench):
    """APM does not install a Gemini extension, so it gets one plugin less."""
    entries = []
    for plugin in PLUGINS[:-1]:
        branch = git(bench.clones / plugin.repository, "symbolic-ref", "--short", "HEAD").decode().strip()
        entry = {"git": _url(bench, plugin.repository, 0), "ref": branch}
        entries.append(entry | {"path": plugin.folder} if plugin.folder else entry)
    config = {"name": "bench", "version": "1.0.0", "targets": FIVE_TARGETS.split(", ")}
    return {"apm.yml": json.dumps(config | {"dependencies": {"apm": entries}})}


def _rulesync_inputs(bench):
    """rulesync fetches only skills and rules. So it is handed our files for Claude Code, and only converts them."""
    project = bench.project("plugins/converted", _config(bench, 1, in_scopes=False))
    project.run(SYNC, ["rulesync", "import", "--targets", "claudecode", "--features", _RULESYNC_FEATURES])
    return project.path / ".rulesync"


_RULESYNC_FEATURES = "rules,mcp,subagents,commands,skills,hooks"
_RULESYNC = ["rulesync", "generate", "-t", "claudecode,codexcli,copilot,geminicli,opencode", "-f", _RULESYNC_FEATURES]


def plugin_peers(bench):
    """All ten plugins in one scope, as the peers have no scopes."""
    commands = {LOOM.name: SYNC, APM.name: ["apm", "install"], RULESYNC: _RULESYNC}
    commands = {name: words for name, words in commands.items() if name not in bench.skipped}
    inputs = _rulesync_inputs(bench) if RULESYNC in commands else None
    configs = {LOOM.name: _config(bench, 1, in_scopes=False), APM.name: _apm_config(bench), RULESYNC: {}}
    projects = {}

    def new(name):
        projects[name] = bench.project(f"plugins/{name}", configs[name])
        if name == RULESYNC:
            shutil.copytree(inputs, projects[name].path / inputs.name)
        return projects[name]

    def timed(project_of, name):
        project = project_of(name)
        taken = project.run(commands[name])
        for plugin in PLUGINS[:-1]:
            _require(project, plugin.proof)
        return taken

    for step, project_of in (("cold", new), ("nothing to do", projects.get)):
        entrants = {name: partial(timed, project_of, name) for name in commands if name not in bench.skipped}
        times = bench.race(f"One scope: {step}", entrants)
        ours = times[LOOM.name].wall
        others = [f"{name} takes {found.wall / ours:.1f} times as long" for name, found in times.items()][1:]
        yield Row(f"10 plugins in one scope: {step}", "; ".join([seconds(ours), *others]))


WHOLE_PLUGINS = {"plugins": plugins, "plugin-peers": plugin_peers}
