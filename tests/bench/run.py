"""Time plugin-loom beside its peers, and as a project grows. docs/performance.md describes the method."""

import argparse
import contextlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import report
import tools
from cases import ALONE, WITH_PEERS, Bench
from plugins import REPOSITORIES, WHOLE_PLUGINS
from timing import Wrong

TIMED = WITH_PEERS | ALONE | WHOLE_PLUGINS
CASES = [*TIMED, "kills"]
DOCS = tools.CHECKOUT / "docs"
MARK = ".plugin-loom-bench"
WRONG = "**went wrong**"


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; default: all")
    add("--runs", type=int, default=9, metavar="N", help="timed runs of each command (default: 9)")
    add("--kills", type=int, default=200, metavar="N", help="how many times the kills case kills (default: 200)")
    add("--repo", type=Path, nargs="+", default=[], metavar="PATH", help="local clones to use as the sources")
    add("--plugins", type=Path, metavar="DIR", help=f"a folder with clones of {', '.join(REPOSITORIES)}")
    add("--folder", type=Path, default=tools.CHECKOUT / ".bench", help="where to work (default: .bench)")
    add("--chart", type=Path, metavar="FILE", help="write an SVG chart of the races with peers")
    add("--publish", action="store_true", help="put the tables and the chart in docs/")
    add("--installed", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case `{min(unknown)}`: choose from {', '.join(CASES)}")
    if min(options.runs, options.kills) < 1:
        parser.error("--runs and --kills must be at least 1")
    if options.publish and options.cases:
        parser.error("--publish replaces whole tables, so it takes no choice of cases")
    if options.repo and options.plugins:
        parser.error("--repo and --plugins are for different cases: choose one")
    options.cases = options.cases or usual_cases(options)
    if WHOLE_PLUGINS.keys() & options.cases and not options.plugins:
        parser.error("the cases of whole plugins need --plugins")
    options.peers = bool({*WITH_PEERS, "plugin-peers"} & set(options.cases))
    options.plugins = options.plugins and options.plugins.resolve()
    if options.chart and not WITH_PEERS.keys() & options.cases:
        parser.error(f"--chart needs one of {', '.join(WITH_PEERS)}")
    options.folder, options.repo = options.folder.resolve(), [path.resolve() for path in options.repo]
    for path in [*options.repo, *(options.plugins / name for name in REPOSITORIES if options.plugins)]:
        if not (path / ".git").exists() and not (path / "objects").is_dir():
            parser.error(f"{path} is not a git repository")
    if any(options.folder.glob("*")) and not (options.folder / MARK).exists():
        parser.error(f"{options.folder} holds other files, and the benchmark deletes what it finds")
    return options


def usual_cases(options):
    if options.repo:
        return list(WITH_PEERS)
    if options.plugins:
        return list(WHOLE_PLUGINS)
    return [*ALONE, "kills"] if options.publish else [*WITH_PEERS, *ALONE, "kills"]


def table_of(options):
    """The name of the block in docs/performance.md that this run's figures go into."""
    if options.repo:
        return "real"
    return "plugins" if options.plugins else "generated"


def install_and_restart(options):
    """Installing needs the network and the caller's set-up. What follows starts anew, without either."""
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / MARK).touch()
    print("installing", file=sys.stderr)
    versions, skipped = tools.install(options.folder / "tools", options.peers)
    env = {
        "PATH": os.pathsep.join([*map(str, tools.programs(options.folder / "tools")), os.environ["PATH"]]),
        "HOME": str(options.folder / "cases"),
        "LANG": "C.UTF-8",
        "CI": "1",
        "DO_NOT_TRACK": "1",
        "DISABLE_TELEMETRY": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(options.folder),
        # Node's compiled code outlives a cold run, as Python's does.
        "NODE_COMPILE_CACHE": str(options.folder / "tools/node-cache"),
    }
    prefix = loopback_only()
    installed = json.dumps({"versions": versions, "skipped": skipped, "isolated": bool(prefix)})
    words = [*prefix, sys.executable, __file__, "--installed", installed, *sys.argv[1:]]
    os.execvpe(words[0], words, env)


def loopback_only():
    """The words that start a command in a network of its own, if this machine allows that."""
    for flags in ("-n", "-rn") if shutil.which("unshare") else ():
        words = ["unshare", flags, "sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]
        if not subprocess.run([*words, "true"], capture_output=True).returncode:
            return words
    return []


def kill(count):
    import kills  # It needs the test dependencies, which the other cases do not.

    with contextlib.redirect_stdout(io.StringIO()) as said:
        failures = kills.main(count)
    if failures:
        raise Wrong(said.getvalue())
    yield report.Row("SIGKILL at random moments", said.getvalue().strip())


def setting(options, bench, load):
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpus.read_text()) if cpus.exists() else None
    git = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.split()[2]
    versions = ", ".join(f"{name} {version}" for name, version in options.installed["versions"].items())
    said = [
        f"Medians of {options.runs} runs on {platform.system()}, {os.cpu_count()} cores",
        f"({model[1] if model else platform.machine()}), load average {load:.1f} at the start,",
        "loopback only." if options.installed["isolated"] else "with the network in reach.",
        f"Python {platform.python_version()}, git {git}, {versions}.",
        *(f"Skipped {name}: {reason}." for name, reason in bench.skipped.items()),
    ]
    if options.repo:
        names = ", ".join(f"{path.parent.name}/{path.name.removesuffix('.git')}" for path in options.repo)
        said.append(f"{len(bench.skills)} skills from {names}.")
    return textwrap.fill(" ".join(said), 120, break_on_hyphens=False)


def measure(options):
    folder, load = options.folder / "cases", os.getloadavg()[0]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    bench, rows = Bench(folder, options.runs, options.repo, options.plugins, options.installed["skipped"]), []
    for name in sorted(set(options.cases), key=CASES.index):
        print(name, file=sys.stderr)
        try:
            rows += kill(options.kills) if name == "kills" else TIMED[name](bench)
        except Wrong as wrong:
            rows.append(report.Row(name, WRONG))
            print(f"error: {wrong}", file=sys.stderr)
    text = report.figures(setting(options, bench, load), rows)
    print(text, report.times_of(bench.races), sep="\n\n")
    if any(row.measured == WRONG for row in rows):
        sys.exit(1)
    if options.publish:
        report.paste(DOCS / "performance.md", table_of(options), text)
    if chart := options.chart or (options.publish and options.repo and DOCS / "performance.svg"):
        chart.write_text(report.chart(bench.races, tools.LOOM.name), encoding="utf-8")


if __name__ == "__main__":
    options = parse()
    (measure if options.installed else install_and_restart)(options)
