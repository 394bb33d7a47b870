import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kit import PACKAGE, Executable, Link, Repo, enabling, posix_only
from plugin_kit import BUNDLED, SERVER, manifest, mcp, remote, stdio

PYTHON = Path(sys.executable).name
SETTING = {"SETTING": "${PLUGIN_ROOT}/data/settings.json"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
FORMS = {
    "executable": (stdio("./bin/serve"), "bin/serve", "."),
    "script": (stdio(PYTHON, "server.py"), "server.py", "."),
    "module": (stdio(PYTHON, "-m", "server"), "server.py", "."),
    "shell": (stdio("sh", "-c", f"exec {PYTHON} server.py"), "server.py", "."),
    "relative-cwd": (stdio(PYTHON, "../server.py", cwd="./data"), "server.py", "data"),
    "variables": (stdio(PYTHON, "${PLUGIN_ROOT}/server.py", cwd="${PLUGIN_ROOT}/data"), "server.py", "data"),
}


def publish(acme, files=BUNDLED, tag="v1.0.0", **servers):
    return acme.commit(manifest() | mcp(**servers) | files, tag=tag)


def entries(project, file="mcp.json"):
    return json.loads(project.read(f"{PACKAGE}/{file}"))["mcpServers"]


def handshake(words, cwd, env):
    """What the server says of how it was started."""
    messages = [
        {"id": 1, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    text = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    env = {**os.environ, "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]), **env}
    words[0] = shutil.which(words[0], path=env["PATH"])
    done = subprocess.run(words, cwd=cwd, env=env, input=text, stdout=subprocess.PIPE, text=True, check=True)
    greeting, tools = map(json.loads, done.stdout.splitlines())
    assert (greeting["result"]["protocolVersion"], tools["result"]) == (HELLO["protocolVersion"], {"tools": []})
    return json.loads(greeting["result"]["instructions"])


def expander(values):
    return lambda text: re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)


def start_by_the_specification(project, name, data):
    root, entry = project.path.resolve() / PACKAGE, entries(project)[name]
    reserved = {"PLUGIN_ROOT": str(root), "PLUGIN_DATA": str(data)}
    expand = expander(reserved)
    command = str(root / entry["command"]) if entry["command"].startswith("./") else entry["command"]
    env = {key: expand(value) for key, value in entry.get("env", {}).items()} | reserved
    return handshake([command, *map(expand, entry.get("args", ()))], root / expand(entry.get("cwd", "./")), env)


def start_as_claude_code_does(project, name, data):
    """In the project's folder, whatever `cwd` says, and with variables of its own."""
    entry = entries(project, ".mcp.json")[name]
    expand = expander({"CLAUDE_PLUGIN_ROOT": str(project.path.resolve() / PACKAGE), "CLAUDE_PLUGIN_DATA": str(data)})
    env = {key: expand(value) for key, value in entry["env"].items()}
    return handshake([expand(word) for word in (entry["command"], *entry["args"])], project.path, env)


either_client = pytest.mark.parametrize("start", [start_by_the_specification, start_as_claude_code_does])


@posix_only
@either_client
def test_a_bundled_server_starts_from_the_package_and_completes_a_handshake(acme, project, tmp_path, start):
    publish(acme, **{name: entry for name, (entry, _, _) in FORMS.items()})
    project.use(f"core: {[f'mcp:{name}' for name in FORMS]}", "targets: [claude]")
    project.ok("sync")
    shutil.rmtree(acme.path)
    bundle = project.path.resolve() / PACKAGE / "servers/acme"
    started = {name: start(project, name, tmp_path) for name in FORMS}
    assert {name: (Path(found["file"]), Path(found["cwd"])) for name, found in started.items()} == {
        name: (bundle / file, bundle / cwd) for name, (_, file, cwd) in FORMS.items()
    }


@posix_only
@either_client
def test_arguments_and_variables_reach_the_server_unharmed(acme, project, tmp_path, start):
    awkward = ["two words", '\'; echo "no"', "$(echo no)", "*", ""]
    publish(acme, probe=stdio("./bin/serve", *awkward, "${PLUGIN_DATA}/db", env=SETTING, cwd="${PLUGIN_DATA}"))
    project.use("core: ['mcp:probe']", "targets: [claude]")
    project.ok("sync")
    (data := tmp_path.resolve() / "its data").mkdir()
    root = project.path.resolve() / PACKAGE
    assert start(project, "probe", data) == {
        "file": f"{root}/servers/acme/bin/serve",
        "args": [*awkward, f"{data}/db"],
        "cwd": str(data),
        "SETTING": f"{root}/servers/acme/data/settings.json",
        "PLUGIN_ROOT": str(root),
        "PLUGIN_DATA": str(data),
    }


def test_no_server_is_included_unasked(acme, project):
    publish(acme, browser=stdio("./bin/serve"))
    project.use("core: [review]\ncatalogs: {qa: ['mcp:browser']}", "targets: [claude]")
    assert "--plugin-dir" not in project.ok("sync").err
    assert sorted(os.listdir(project.path / PACKAGE)) == ["plugin.json", "skills"]


def test_the_package_holds_the_servers_of_its_scope(acme, project):
    publish(acme, browser=stdio("./bin/serve"), search=remote())
    project.use("catalogs: {qa: ['mcp:browser']}", "core: ['acme/mcp:search']\ntargets: [claude]")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    lock, at_root = project.lock, project.snapshot(PACKAGE)
    assert list(entries(project)) == ["search"]
    project.ok("sync", cwd="tests")
    assert list(entries(project)) == list(entries(project, ".mcp.json")) == ["browser", "search"]
    project.ok("check", "--strict")
    project.ok("sync")
    assert (project.lock, project.snapshot(PACKAGE)) == (lock, at_root)


def test_dropping_the_last_server_removes_all_that_came_with_it(acme, project):
    publish(acme, browser=stdio("./bin/serve"))
    project.use("core: [review, 'mcp:browser']", "targets: [claude]")
    project.ok("sync")
    project.use("core: [review]", "targets: [claude]")
    project.ok("sync")
    assert sorted(os.listdir(project.path / PACKAGE)) == ["plugin.json", "skills"]


def test_a_server_that_needs_no_files_is_passed_on_as_it_is(acme, project):
    servers = {
        "runner": stdio("npx", "-y", "@acme/mcp@1.2.3", "mcp", "--url=https://example.invalid/data", env={"A": "/bin"}),
        "stateful": stdio("serve", "server.py", cwd="${PLUGIN_DATA}"),
        "search": remote(headers={"X-Team": "web"}),
        "legacy": remote(type="sse"),
    }
    publish(acme, **servers)
    project.use(f"core: {[f'mcp:{name}' for name in servers]}", "targets: [claude]")
    project.ok("sync")
    assert entries(project) == servers
    assert not project.exists(f"{PACKAGE}/servers")
    for_claude = entries(project, ".mcp.json")
    assert (for_claude["search"], for_claude["runner"]["command"]) == (servers["search"], "npx")


@pytest.mark.parametrize(
    "entry",
    [
        stdio("npm", "start"),
        stdio("node", "index"),
        stdio("uvx", "--from", ".", "serve"),
        stdio("uvicorn", "server:app"),
        stdio("java", "-cp", "/opt/x.jar:bin/*", "Main"),
        stdio("serve", "--config=./data/settings.json"),
        stdio("serve", env={"SETTING": "data/settings.json"}),
    ],
)
def test_a_server_that_leans_on_its_starting_folder_gets_its_files(acme, project, entry):
    publish(acme, BUNDLED | {"index.js": ""}, probe=entry)
    project.use("core: ['mcp:probe']")
    project.ok("sync")
    assert entries(project)["probe"] == entry | {"cwd": "./servers/acme"}
    assert project.read(f"{PACKAGE}/servers/acme/server.py") == SERVER


def test_a_plugin_in_a_subfolder_brings_only_that_folder(acme, project):
    files = manifest() | mcp(probe=stdio("./bin/serve")) | BUNDLED
    acme.commit({f"plugins/probe/{name}": data for name, data in files.items()}, tag="v1.0.0")
    project.use("path: plugins/probe\ncore: ['mcp:probe']")
    project.ok("sync")
    assert project.snapshot(f"{PACKAGE}/servers/acme") == acme.snapshot("plugins/probe")


def test_a_server_is_never_started(acme, project, tmp_path):
    publish(acme, {"run": Executable(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")}, probe=stdio("./run"))
    project.use("core: ['mcp:probe']")
    for arguments in (["sync"], ["check"], ["list"], ["export", "../out"]):
        project.ok(*arguments)
    assert not (tmp_path / "ran").exists()


def test_two_servers_of_one_name_are_an_error_only_in_one_scope(acme, project, tmp_path):
    publish(acme, search=remote())
    publish(Repo(tmp_path / "other"), search=remote("https://other.example.invalid"))
    sources = [f"{{id: {name}, repo: ../{name}, catalogs: {{find: ['mcp:search']}}}}" for name in ("acme", "other")]
    project.configure(f"sources: [{', '.join(sources)}]\n")
    project.write({"a/AGENTS.md": enabling("acme/find"), "b/AGENTS.md": enabling("other/find")})
    project.ok("sync")
    project.write({"a/b/AGENTS.md": enabling("other/find")})
    assert "two MCP servers named `search`: `acme/mcp:search` and `other/mcp:search`" in project.fails("sync")


def test_a_misspelt_server_is_an_error_even_in_a_catalog_that_nothing_enables(acme, project):
    publish(acme, browser=remote())
    project.use("catalogs: {qa: ['mcp:browsre']}")
    assert "has no MCP server `browsre`" in (said := project.fails("sync"))
    assert "did you mean `browser`?" in said


@pytest.mark.parametrize("name", ["Web_Search.v2", "web search"])
def test_a_server_keeps_whatever_name_its_plugin_gives_it(acme, project, name):
    publish(acme, **{name: remote()})
    project.use(f"core: ['mcp:{name}']")
    project.ok("sync")
    assert list(entries(project)) == [name]


@pytest.mark.parametrize(
    "entry",
    [
        remote(headers={"Authorization": "Bearer ${TOKEN}"}),
        stdio("serve", env={"KEY": "${TOKEN:-none}"}),
        stdio("serve", "$TOKEN"),
    ],
)
def test_text_that_a_client_would_fill_in_from_the_environment_needs_allow_env(acme, project, entry):
    publish(acme, probe=entry)
    project.use("core: ['mcp:probe']", "targets: [claude]")
    assert "`allowEnv: [TOKEN]`" in project.fails("sync")


def test_such_text_is_left_out_without_the_claude_target_too(acme, project):
    publish(acme, probe=remote(headers={"X-Key": "$TOKEN"}))
    project.use("core: ['mcp:probe']")
    assert "would fill in `$TOKEN`" in project.ok("sync").err
    assert not project.exists(".plugin-loom/effective/mcp.json")


def test_a_module_is_spelled_so_that_copilot_does_not_look_for_it_elsewhere(acme, project):
    publish(acme, risky=stdio("python", "-m", "server"), fine=stdio("python3", "-m", "server"))
    project.use("core: ['mcp:risky', 'mcp:fine']")
    assert project.problems("sync") == []
    servers = project.json(".plugin-loom/effective/mcp.json")["mcpServers"]
    assert (servers["risky"]["args"], servers["fine"]["args"]) == (["-mserver"], ["-m", "server"])


def test_a_server_with_a_slash_in_its_name_cannot_be_selected(acme, project):
    publish(acme, **{"io.example/search": remote()})
    project.use("core: ['mcp:io.example/search']")
    assert "server" in (said := project.fails("sync")) and "alias" in said


@posix_only
def test_a_bad_link_among_a_servers_files_names_the_server(acme, project):
    publish(acme, BUNDLED | {"notes": Link("../elsewhere")}, probe=stdio("./bin/serve"))
    project.use("core: ['mcp:probe']")
    said = project.fails("sync")
    assert "`notes`" in said and "probe" in said and "override" not in said


def test_an_edit_of_a_bundled_server_fails_check_and_is_rescued(acme, project):
    publish(acme, probe=stdio("./bin/serve"))
    project.use("core: ['mcp:probe']")
    project.ok("sync")
    project.write({f"{PACKAGE}/servers/acme/server.py": "mine\n"})
    project.fails("check")
    project.ok("sync")
    assert project.read(f"{PACKAGE}/servers/acme/server.py") == SERVER
    assert project.read(".plugin-loom/rescued/acme/server.py") == "mine\n"


def test_the_lock_records_a_server_and_vouches_for_it_offline(acme, project):
    commit = publish(acme, probe=stdio("./bin/serve"))
    project.use("core: ['mcp:probe']", "targets: [claude]")
    project.ok("sync")
    record = project.lock["servers"]["acme/mcp:probe"]
    assert (record["commit"], record["config"], record["executable"]) == (commit, stdio("./bin/serve"), ["bin/serve"])
    assert project.lock["scopes"]["."]["servers"] == ["acme/mcp:probe"]
    project.clone().ok("check", "--offline", "--strict")


def test_reports_show_a_server_where_it_is_active(acme, project):
    commit = publish(acme, browser=stdio("./bin/serve"))
    project.use("core: [review]\ncatalogs: {qa: ['mcp:browser']}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.effective() == ["review"]
    assert f"mcp:browser\tacme\t{commit[:12]}\tshared\n" in project.ok("list", "--effective", cwd="tests").out
    assert re.search(r"\tqa\tmcp:browser\t.*\ttests$", project.ok("list").out, re.M)
    assert "acme/mcp:browser" in project.ok("tree").out.partition("tests")[2]
    assert "tests/AGENTS.md:5" in project.ok("why", "mcp:browser", cwd="tests").out
    assert "plugin-loom enable acme/qa" in project.run("why", "mcp:browser").out


@pytest.mark.parametrize("flags", [[], ["--effective"]])
def test_diff_shows_a_changed_server(acme, project, flags):
    publish(acme, probe=stdio("./bin/serve"))
    publish(acme, {"server.py": SERVER + "# new\n"}, "v2.0.0", probe=stdio("./bin/serve", "--all"))
    project.use("core: ['mcp:probe']")
    project.ok("sync")
    project.use("core: ['mcp:probe']", ref="v2.0.0")
    shown = project.ok("diff", *flags).out
    assert "+# new\n" in shown and re.search(r'^\+ +"--all"', shown, re.M)


def test_add_lists_servers_and_selects_only_the_one_named(acme, project):
    publish(acme, browser=stdio("./bin/serve"), search=remote(), broken={"type": "stdio"})
    assert "mcp:search\tmcp.json\thttps://mcp.example.invalid/v1\n" in project.ok("add", "../acme", "--list").out
    assert "invalid MCP server `broken`" in project.fails("add", "../acme", "--mcp", "broken", "--yes")
    project.ok("add", "../acme", "--mcp", "search", "--yes")
    assert project.effective() == ["mcp:search"]


def test_adding_every_skill_adds_no_server(acme, project):
    publish(acme, search=remote())
    project.ok("add", "../acme", "--all", "--yes")
    assert project.effective() == ["commits", "planning", "review", "testing"]


def test_update_asks_for_a_second_look_at_a_changed_server(acme, project):
    publish(acme, probe=stdio("./bin/serve"), search=remote(), still=stdio("serve"))
    moved = remote("https://elsewhere.example.invalid")
    publish(acme, {"server.py": "new\n"}, "v2.0.0", probe=stdio("./bin/serve"), search=moved, still=stdio("serve"))
    project.use("core: ['mcp:probe', 'mcp:search', 'mcp:still']")
    project.ok("sync")
    flagged = [
        line for line in project.ok("update", "acme", "--to", "v2.0.0").out.splitlines() if "changed MCP" in line
    ]
    assert len(flagged) == 2
    assert "server.py" in flagged[0] and moved["url"] in flagged[1]


def test_update_asks_for_a_second_look_at_a_new_server(acme, project):
    project.use()
    project.ok("sync")
    publish(acme, tag="v2.0.0", search=remote())
    project.use("core: [review, 'mcp:search']")
    assert "new MCP server" in project.ok("update", "acme", "--to", "v2.0.0").out
