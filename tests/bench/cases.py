"""The cases. Each is a function of a `Bench` that yields the rows of the table."""

import json
import sys
import time
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

import sources
from gitserver import GitServer
from report import Row, seconds
from timing import TARGET, Project, Wrong, race
from tools import APM, LOOM, PEERS, RULESYNC, loom_config

SYNC, CHECK = ["plugin-loom", "sync"], ["plugin-loom", "check"]
ALL_TARGETS = "claude, codex, copilot, cursor, gemini, kiro, loom, opencode, vscode"
FIVE_TARGETS = "claude, codex, copilot, gemini, opencode"
CLONES = "git clone"


@dataclass
class Bench:
    folder: Path
    runs: int
    repositories: list[Path]
    clones: Path | None
    """The folder that has the repositories of the real plugins, each as OWNER/NAME."""
    skipped: dict[str, str]
    """Why each peer that takes no part does not."""
    races: dict = field(default_factory=dict)
    """The times of each entrant, by the race's title."""

    @property
    def remotes(self):
        return self.folder / "remotes"

    @cached_property
    def sources(self):
        if self.repositories:
            return sources.link(self.remotes, self.repositories)
        return [sources.generate(self.remotes, f"team-{letter}") for letter in "abcde"]

    @property
    def skills(self):
        return {name: files for source in self.sources for name, files in source.chosen.items()}

    @property
    def tools(self):
        return [LOOM, *(peer for peer in PEERS if peer.name not in self.skipped)]

    def project(self, name, files=None):
        return Project(self.folder / name.replace(" ", "-"), self.remotes, files)

    def configured(self, case, tool):
        return self.project(f"{case}/{tool.name}", tool.config(self.sources))

    def install(self, tool, project):
        taken = project.run(*tool.commands(self.sources))
        project.verify(self.skills)
        return taken

    def race(self, title, entrants):
        self.races[title] = race(entrants, self.runs, self._drop)
        return self.races[title]

    def _drop(self, name, wrong):
        if name not in {RULESYNC, *(peer.name for peer in PEERS)}:
            raise wrong
        print(f"{name}: {wrong}", file=sys.stderr)
        self.skipped[name] = str(wrong).splitlines()[0]


def _against_peers(case, times, ours=LOOM.name):
    taken = times[ours].wall
    peers = {peer.name: times[peer.name].wall for peer in PEERS if peer.name in times}
    if not peers:
        return Row(case, f"{seconds(taken)}; no peer to compare with")
    best = min(peers, key=peers.get)
    ratio = peers[best] / taken
    said = f"{seconds(taken)}, {ratio:.1f} times as fast as {best} ({seconds(peers[best])})"
    return Row(case, said)


def cold(bench):
    """No lock, no cache and a new home for every run."""

    def install(tool):
        return bench.install(tool, bench.configured("cold", tool))

    def clone():
        commands = (["git", "clone", "-q", "--depth=1", source.url] for source in bench.sources)
        return bench.project("cold/git", {}).run(*commands)

    entrants = {tool.name: partial(install, tool) for tool in bench.tools}
    times = bench.race("Cold install", entrants | {CLONES: clone})
    yield _against_peers("Cold `sync`", times)
    ratio, clones = times[LOOM.name].wall / times[CLONES].wall, times[CLONES].wall
    yield Row(
        f"Cold `sync`, against {len(bench.sources)} of `git clone --depth=1`",
        f"{ratio:.1f} times their {seconds(clones)}",
    )


def idle(bench):
    """The round that is not counted installs, and the others find nothing to do."""
    projects = {tool.name: bench.configured("idle", tool) for tool in bench.tools}
    times = bench.race("Nothing to do", {t.name: partial(bench.install, t, projects[t.name]) for t in bench.tools})
    _notices_damage(bench, projects[LOOM.name])
    yield _against_peers("`sync` with nothing to do", times)


def _notices_damage(bench, project):
    project.tamper(bench.skills)
    bench.install(LOOM, project)
    (project.path / TARGET / max(bench.skills) / "SKILL.md").unlink()
    bench.install(LOOM, project)


def _with_a_change(project):
    """So that `check` cannot repeat its last pass."""
    project.write({"AGENTS.md": f"# Written at {time.time_ns()}\n"})
    return project


def check(bench):
    """In a clone. Ours has no output to verify until `sync` runs, and does more work after any input has changed."""

    @cache
    def clone(name, tool, synced):
        origin, project = bench.configured("check/origin", tool), bench.project(f"check/{name}")
        bench.install(tool, origin)
        # Only config and lock are committed: over committed output, APM drops a skill whose links it rewrote.
        origin.run(["rm", "-r", TARGET])
        origin.commit()
        sources.git(bench.folder, "clone", "-q", origin.path, project.path)
        if synced:
            bench.install(tool, project)
        return project

    synced, changed = f"{LOOM.name}, synced", f"{LOOM.name}, changed"
    entrants = {
        LOOM.name: lambda: clone(LOOM.name, LOOM, False).run(CHECK),
        synced: lambda: clone("synced", LOOM, True).run(CHECK),
        changed: lambda: _with_a_change(clone("changed", LOOM, True)).run(CHECK),
    }
    if APM in bench.tools:
        entrants[APM.name] = lambda: clone(APM.name, APM, True).run(["apm", "audit", "--ci"])
    times = bench.race("Check, warm cache", entrants)
    project = clone("synced", LOOM, True)
    project.tamper(bench.skills)
    if project.start(CHECK).returncode != 1:
        raise Wrong("`check` did not notice an edited file")
    bench.install(LOOM, project)
    yield _against_peers("`check` in a clone, again with nothing changed", times)
    yield _against_peers("The same after `sync`, with output to verify", times, synced)
    yield _against_peers("`check` for the first time, or after a change to an input", times, changed)


def _over_http(bench, server, name, source):
    project = bench.project(name, loom_config([source], url=lambda source: server.url(f"{source.name}.git")))
    return project, _served(server, project, source)


def _served(server, project, source):
    server.reset()
    project.run(SYNC)
    project.verify(source.chosen)
    return len(server.requests)


def transfer(bench):
    source = sources.generate(bench.remotes, "heavy", chosen=1, ballast=100)
    with GitServer(bench.remotes) as server:
        _over_http(bench, server, "transfer", source)
    yield Row("One skill from a source with 100 MB of other files", f"{server.sent / 1000:,.0f} kB transferred")


def requests(bench):
    every = sources.generate(bench.remotes, "wide", skills=100, chosen=100)
    single = sources.Source(every.name, every.ref, dict([min(every.chosen.items())]))
    with GitServer(bench.remotes) as server:
        _, one = _over_http(bench, server, "requests/one", single)
        project, hundred = _over_http(bench, server, "requests/hundred", every)
        # With the output gone, `sync` cannot take its short cut and has to read the cache.
        project.run(["rm", "-r", TARGET, ".plugin-loom/effective"])
        warm = _served(server, project, every)
    yield Row("Requests for a cold source", f"{one} for 1 skill, {hundred} for 100; {warm} when warm")


def distant(bench):
    """The `cold` case with a server that is as slow to answer as one across a network."""
    with GitServer(bench.remotes, latency=0.05) as server:

        def url(source):
            return server.url(f"{source.name}.git")

        def install():
            return bench.install(LOOM, bench.project("distant/loom", loom_config(bench.sources, url=url)))

        def clone():
            commands = (["git", "clone", "-q", "--depth=1", url(source)] for source in bench.sources)
            return bench.project("distant/git", {}).run(*commands)

        times = bench.race("Cold, 50 ms a request", {LOOM.name: install, CLONES: clone})
    ours, clones = times[LOOM.name].wall, times[CLONES].wall
    yield Row(
        f"Cold `sync` at 50 ms a request, against {len(bench.sources)} of `git clone --depth=1`",
        f"{seconds(ours)}, {ours / clones:.1f} times their {seconds(clones)}",
    )


def scale(bench):
    """All targets. Each source has a server, and two scopes that enable a catalog of five skills each."""
    sizes, projects = (5, 50), {}
    made = [sources.generate(bench.remotes, f"one-of-many-{number}", 10, 10) for number in range(sizes[1])]

    def catalogs(source):
        names = list(source.chosen)
        return {"first": names[:5], "second": names[5:]}

    def selection(source):
        groups = catalogs(source)
        groups["first"].append(f"mcp:{source.name}")
        return {"catalogs": groups}

    def scopes(size):
        for source in made[:size]:
            for catalog, names in catalogs(source).items():
                yield f"{source.name}/{catalog}", {name: source.chosen[name] for name in names}

    def new(size):
        files = {f"{s}/AGENTS.md": enabling(s) for s, _ in scopes(size)}
        files |= loom_config(made[:size], selection, targets=ALL_TARGETS)
        projects[size] = bench.project(f"scale/{size}", files)
        return projects[size]

    def timed(project_of, command, size):
        taken = project_of(size).run(command)
        for scope, skills in scopes(size):
            projects[size].verify(skills, scope)
        return taken

    def changed(size):
        return _with_a_change(projects[size])

    steps = (("cold `sync`", new, SYNC), ("nothing to do", projects.get, SYNC), ("a whole `check`", changed, CHECK))
    for step, project_of, command in steps:
        entrants = {f"{size} sources": partial(timed, project_of, command, size) for size in sizes}
        small, large = (times.wall for times in bench.race(f"Scale: {step}", entrants).values())
        peak = project_of(sizes[1]).peak_bytes(command) / 10**6
        yield Row(
            f"50 sources, 500 skills, 100 scopes and 50 servers against a tenth: {step}",
            f"{large / small:.1f} times ({seconds(large)} against {seconds(small)}), {peak:.0f} MB",
        )


def monorepo(bench):
    """Start-up is importing the entry point: `--version` would load Typer, which this `sync` does not."""
    project = bench.project("monorepo")
    files = ((f"src/{n // 2000}/{n // 20 % 100}/file{n}.py", b"value = %d\n" % n) for n in range(100_000))
    sources.commit(project.path, files, bare=False)
    project.run(["git", "reset", "-q", "--hard"])
    project.write(loom_config(bench.sources))
    bench.install(LOOM, project)
    project.commit()
    entrants = {
        LOOM.name: partial(bench.install, LOOM, project),
        "git status": partial(project.run, ["git", "status"]),
        "start-up": partial(project.run, ["python", "-Pc", "import plugin_loom.cli.main"]),
    }
    ours, status, start = (times.wall for times in bench.race("100,000 tracked files", entrants).values())
    _notices_damage(bench, project)
    yield Row(
        "Nothing to do among 100,000 tracked files",
        f"{seconds(ours)}; `git status` takes {seconds(status)} and start-up {seconds(start)}",
    )


def link(bench):
    """One source is linked to a clone. Each run changes a skill there, and the target must then have the change."""
    project = bench.configured("link", LOOM)
    source = bench.sources[0]
    work = project.path.with_name("work")
    project.run(["git", "clone", "-q", source.url, str(work)], SYNC, ["plugin-loom", "link", source.name, str(work)])
    skills = bench.skills
    name = min(source.chosen)
    file = next(work.glob(f"skills/**/{name}/SKILL.md"))

    def edit_and_sync():
        file.write_bytes(file.read_bytes() + b"\nOne more line.\n")
        taken = project.run(SYNC)
        project.verify(skills | {name: {"SKILL.md": file.read_bytes()}})
        return taken

    times = bench.race("Edit a linked skill", {LOOM.name: edit_and_sync})[LOOM.name]
    yield Row(f"`sync` after an edit to a linked skill, among {len(skills)}", seconds(times.wall))


def search(bench):
    """A source as large as the largest public one. Both commands have a warm cache."""
    source = sources.generate(bench.remotes, "large", skills=838, chosen=10)
    project = bench.project("search", loom_config([source]))
    words = ["plugin-loom", "search", "s837", "review"]
    project.run(SYNC, words)
    entrants = {"search": partial(project.run, words), "check": lambda: _with_a_change(project).run(CHECK)}
    searching, checking = (times.wall for times in bench.race("Search 838 skills", entrants).values())
    if "large/large-s837" not in str(project.start(words).stdout)[:30]:
        raise Wrong("`search` did not put the best match first")
    yield Row("`search` among 838 skills", f"{seconds(searching)}, {searching / checking:.1f} times a whole `check`")


def hooks(bench):
    """A hook that only refuses, by itself and through the entries of Claude Code and of Codex."""
    refusal = "cat > /dev/null; echo no >&2; exit 2"
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": refusal}]}
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    config = 'version: 2\nsources: [{id: own, folder: kit, core: ["hooks:kit"]}]\ntargets: [claude, codex]\n'
    files = {
        "plugin-loom.yaml": config,
        "kit/.claude-plugin/plugin.json": json.dumps({"name": "kit"}),
        "kit/hooks/hooks.json": json.dumps({"hooks": {"PreToolUse": [group]}}),
        "call.json": json.dumps(call),
    }
    project = bench.project("hooks", files)
    project.run(SYNC)
    project.env["CLAUDE_PROJECT_DIR"] = str(project.path)

    def entry(file):
        return json.loads((project.path / file).read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def calling(command, refused):
        words = ["sh", "-c", f"exec < call.json; {command}"]
        done = project.start(words)
        if not refused(done):
            raise Wrong(f"the hook did not refuse\n{done.stdout}{done.stderr}")
        return partial(project.run, ["sh", "-c", f"exec < call.json; {command}; exit 0"])

    entrants = {
        "the hook alone": calling(f"bash -c '{refusal}'", lambda done: done.returncode == 2),
        "Claude Code's entry": calling(entry(".claude/settings.json"), lambda done: done.returncode == 2),
        "Codex's entry": calling(entry(".codex/hooks.json"), lambda done: '"deny"' in done.stdout),
        "python3 -c pass": partial(project.run, ["python3", "-c", "pass"]),
    }
    alone, native, adapted, python = (times.wall for times in bench.race("One call of a hook", entrants).values())
    yield Row("What the launcher adds to a hook in Claude Code, with no Python", seconds(native - alone))
    yield Row("What the adapter adds in Codex", f"{seconds(adapted - alone)}; Python starts in {seconds(python)}")


def servers(bench):
    """Each run is a first `sync`, which writes every entry into the files of five clients."""

    def first_sync(count):
        entries = {f"s{number}": {"command": "serve", "args": [str(number)]} for number in range(count)}
        source = {"id": "project", "servers": entries, "core": [f"mcp:{name}" for name in entries]}
        config = f"version: 2\nsources: [{json.dumps(source)}]\ntargets: [claude, codex, gemini, loom, opencode]\n"
        project = bench.project(f"servers/{count}", {"plugin-loom.yaml": config})
        taken = project.run(SYNC)
        if (project.path / ".codex/config.toml").read_text().count("[mcp_servers.") != count:
            raise Wrong("Codex did not get every server")
        return taken

    entrants = {f"{count} servers": partial(first_sync, count) for count in (5, 60)}
    few, many = (times.cpu for times in bench.race("Write servers", entrants).values())
    yield Row("60 servers against 5, in CPU time", f"{many / few:.1f} times ({seconds(many)} against {seconds(few)})")


def enabling(catalog):
    return f"## Plugin Loom\n\nEnable catalogs:\n\n- {catalog}\n"


def rules(bench):
    """A first `sync` for five clients, of ten rules or ten skills in each of 50 scopes. Each has the same text."""
    texts = {f"n{number}": sources.skill(f"n{number}")["SKILL.md"] for number in range(500)}
    files = [(f"skills/{name}/SKILL.md", text) for name, text in texts.items()]
    files += [(f"rules/{name}.md", text) for name, text in texts.items()]
    sources.commit(bench.remotes / "standards.git", files)
    source = sources.Source("standards", sources.TAG, {})

    def first_sync(prefix, last_file):
        catalogs = {f"c{scope}": [f"{prefix}n{10 * scope + step}" for step in range(10)] for scope in range(50)}
        config = loom_config([source], lambda _: {"catalogs": catalogs}, targets=FIVE_TARGETS)
        scopes = {f"{catalog}/AGENTS.md": enabling(f"standards/{catalog}") for catalog in catalogs}
        project = bench.project("rules", config | scopes)
        taken = project.run(SYNC)
        if not (project.path / "c49/.claude" / last_file).exists():
            raise Wrong(f"`{last_file}` is missing")
        return taken

    entrants = {
        "rules": partial(first_sync, "rule:", "rules/n499.md"),
        "skills": partial(first_sync, "", "skills/n499/SKILL.md"),
    }
    ours, skills = (times.wall for times in bench.race("500 in 50 scopes", entrants).values())
    yield Row(
        "500 rules in 50 scopes against 500 skills",
        f"{ours / skills:.1f} times ({seconds(ours)} against {seconds(skills)})",
    )


def policy(bench):
    """A whole `check`, with and without the rules that look at clients' files."""
    required = f"{bench.sources[0].name}/{next(iter(bench.sources[0].chosen))}"
    rules = f'policy: {{require: [{required}], allowServers: ["https://a.invalid/*"], deny: [unpinned, unmanaged]}}\n'

    def prepared(name, lines):
        project = bench.project(
            f"policy/{name}", {"plugin-loom.yaml": loom_config(bench.sources)["plugin-loom.yaml"] + lines}
        )
        project.run(SYNC)
        return lambda: _with_a_change(project).run(CHECK)

    entrants = {"with a policy": prepared("with", rules), "without": prepared("without", "")}
    judged, plain = (times.cpu for times in bench.race("Check a policy", entrants).values())
    yield Row(
        "A policy's share of a whole `check`, in CPU time",
        f"{judged / plain - 1:+.0%} ({seconds(judged)} against {seconds(plain)})",
    )


WITH_PEERS = {case.__name__: case for case in (cold, idle, check)}
ALONE = {
    case.__name__: case
    for case in (transfer, requests, distant, scale, monorepo, link, search, hooks, servers, rules, policy)
}
