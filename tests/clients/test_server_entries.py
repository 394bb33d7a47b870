"""What each client's own config gets for a server."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from kit import Executable, enabling, posix_only
from plugin_kit import BUNDLED, SERVER, claude_plugin, manifest, marketplace, mcp, remote, stdio

ALL = "targets: [claude, copilot, codex, gemini, opencode, loom, cursor, vscode, kiro]"
URL = "https://mcp.example.invalid/v1"


def own(project, servers, targets=ALL, version=2):
    entry = {"id": "project", "servers": servers, "core": [f"mcp:{name}" for name in servers]}
    project.write({"plugin-loom.yaml": f"version: {version}\nsources: [{json.dumps(entry)}]\n{targets}\n"})
    return project


def toml(project, name):
    return tomllib.loads(project.read(name))


def test_a_variable_is_named_in_each_clients_way_and_never_read(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "the-value")
    headers = {"Authorization": "Bearer ${TOKEN}"}
    own(project, {"docs": {"url": URL, "headers": headers}}).ok("sync")
    assert project.json(".mcp.json") == {"mcpServers": {"docs": {"type": "http", "url": URL, "headers": headers}}}
    assert project.json(".gemini/settings.json") == {"mcpServers": {"docs": {"httpUrl": URL, "headers": headers}}}
    assert toml(project, ".codex/config.toml") == {
        "mcp_servers": {"docs": {"url": URL, "bearer_token_env_var": "TOKEN"}}
    }
    assert project.json(".opencode/opencode.json")["mcp"]["docs"]["headers"] == {"Authorization": "Bearer {env:TOKEN}"}
    assert project.json(".cursor/mcp.json")["mcpServers"]["docs"]["headers"] == {"Authorization": "Bearer ${env:TOKEN}"}
    assert project.json(".kiro/settings/mcp.json")["mcpServers"]["docs"]["headers"] == headers
    assert not any(b"the-value" in (content or b"") for content, _, _ in project.snapshot().values())
    assert project.codes() == ["client-limit"]


def test_a_process_reaches_every_client(project):
    own(project, {"db": {"command": "npx", "args": ["-y", "db@1"], "env": {"MODE": "ro"}, "timeout": 5000}}).ok("sync")
    entry = {"command": "npx", "args": ["-y", "db@1"], "env": {"MODE": "ro"}}
    assert project.json(".mcp.json")["mcpServers"]["db"] == entry | {"timeout": 5000}
    assert toml(project, ".codex/config.toml")["mcp_servers"]["db"] == entry | {"tool_timeout_sec": 5}
    assert toml(project, ".loom/loom.toml") == {"mcp_servers": [{"name": "db", **entry}]}
    assert project.json(".opencode/opencode.json")["mcp"]["db"]["command"] == ["npx", "-y", "db@1"]
    assert len(project.ok("list", "--json").json["servers"][0]["targets"]) == 9
    project.ok("check", "--strict")
    project.clone().ok("check", "--strict", "--offline")


@pytest.mark.parametrize(
    ("entry", "target", "reason"),
    [
        ({"url": "https://example.invalid/${KEY}"}, "codex", "no variable in a URL"),
        ({"command": "x", "args": ["${KEY}"]}, "codex", "no variable in a command or an argument"),
        ({"command": "x", "env": {"OTHER": "${KEY}"}}, "codex", "no variable in `env`"),
        ({"type": "sse", "url": URL}, "codex", "no SSE"),
        ({"command": "x", "args": ["${KEY:-1}"]}, "opencode", "no default"),
        ({"command": "x", "args": ["{file:~/.ssh/id}"]}, "opencode", "would expand"),
        ({"command": "x", "args": ["{fi${EMPTY}le:x}"]}, "opencode", "would expand"),
        ({"url": URL}, "loom", "only the stdio"),
    ],
)
def test_what_a_client_cannot_express_is_left_out_of_that_client_alone(project, entry, target, reason):
    said = own(project, {"one": entry}, f"targets: [claude, {target}]").ok("sync").err
    assert said.count(reason) == 1
    assert project.exists(".mcp.json") and not project.exists(f".{target}")


def test_a_server_that_reaches_no_client_warns(project):
    assert own(project, {"docs": {"url": URL}}, "targets: [agents]").problems("sync") == ["no-client"]


def test_version_1_gives_servers_to_every_target(project):
    own(project, {"db": {"command": "x"}}, "targets: [claude, gemini, loom]", version=1).ok("sync")
    assert list(project.lock["entries"]) == [".gemini/settings.json", ".loom/loom.toml", ".mcp.json"]


def test_a_scope_gets_what_its_client_does_not_inherit(acme, project):
    acme.commit(manifest() | mcp(a=remote(), b=remote(URL + "/b")), tag="v1.0.0")
    project.use_newest('core: ["mcp:a"]\ncatalogs: {qa: ["mcp:b"]}', "targets: [claude, gemini]")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert list(project.json(".mcp.json")["mcpServers"]) == ["a"]
    assert list(project.json("tests/.mcp.json")["mcpServers"]) == ["b"]
    assert list(project.json("tests/.gemini/settings.json")["mcpServers"]) == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "fields"),
    [
        ({".mcp.json": {"mcpServers": {"api": {"type": "http", "url": URL}}}}, {}),
        ({".mcp.json": {"api": {"type": "http", "url": URL}}}, {}),
        ({".mcp.json": "\ufeff" + json.dumps({"api": {"url": URL}})}, {}),
        ({"mcp.json": {"mcpServers": {"api": {"url": URL}}}}, {}),
        ({}, {"mcpServers": {"api": {"url": URL}}}),
        ({"conf/servers.json": {"mcpServers": {"api": {"url": URL}}}}, {"mcpServers": "./conf/servers.json"}),
    ],
)
@pytest.mark.parametrize("folder", ["", "plugins/kit/"])
def test_every_format_is_read(acme, project, files, fields, folder):
    acme.commit(claude_plugin("kit", files, folder, **fields))
    assert "mcp:api\t" in project.ok("add", "../acme", "--list").out
    project.ok("add", "../acme", "--mcp", "api", "--yes")
    assert project.json(".mcp.json") == {"mcpServers": {"api": {"type": "http", "url": URL}}}


def test_an_empty_url_shows_the_line_that_completes_it(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"tracker": {"url": "", "timeout": 9}}}), tag="v1.0.0")
    project.use_newest('core: ["mcp:tracker"]', "targets: [claude]")
    assert 'servers: {tracker: {url: "https://..."}}' in project.fails("sync")
    project.ok("add", "acme", "--mcp", "tracker", "--url", URL, "--yes")
    assert project.json(".mcp.json")["mcpServers"]["tracker"] == {"type": "http", "url": URL, "timeout": 9}
    project.edit("plugin-loom.yaml", "/v1", "/v2")
    shutil.rmtree(project.path / ".plugin-loom/cache")
    assert "lock-stale" in project.codes("--offline")


def test_an_alias_settles_a_name_that_several_plugins_have(acme, project):
    for name in "ab":
        acme.commit(claude_plugin(name, {".mcp.json": {"api": {"url": f"{URL}/{name}"}}}), tag="v1.0.0")
    acme.commit({"plugins/c/.mcp.json": "{"} | claude_plugin("c", {}) | marketplace(c="./plugins/c"), tag="v1.0.0")
    project.use_newest('core: ["mcp:api"]', "targets: [claude]")
    assert project.problems("sync") == ["ambiguous-server"]
    project.use_newest('core: ["mcp:b"]\naliases: {"mcp:b": plugins/b}', "targets: [claude]")
    project.ok("sync")
    assert project.json(".mcp.json")["mcpServers"]["b"]["url"] == f"{URL}/b"


@pytest.mark.parametrize("text", ["${SECRET}", "$SECRET", "${env:SECRET}", "${OK:-}${SECRET:-x}", "%SECRET%"])
def test_a_sources_server_gets_only_the_variables_that_it_is_allowed(acme, project, text):
    acme.commit(claude_plugin("kit", {".mcp.json": {"api": {"url": URL, "headers": {"X": text}}}}), tag="v1.0.0")
    project.use_newest('core: ["mcp:api"]\nallowEnv: [OK]', "targets: [claude]")
    assert project.problems("sync") == ["variable-not-allowed"]
    assert "allowEnv: [OK, SECRET]" in project.fails("sync")


@pytest.mark.parametrize("text", ["${input:key}", "$${OK:-}SECRET", "${OK:-${SECRET}}"])
def test_a_placeholder_that_clients_read_differently_is_refused(acme, project, text):
    acme.commit(claude_plugin("kit", {".mcp.json": {"api": {"url": URL, "headers": {"X": text}}}}), tag="v1.0.0")
    project.use_newest('core: ["mcp:api"]\nallowEnv: [OK]', "targets: [claude]")
    assert "placeholder" in project.fails("sync")


def test_add_allows_the_variables_and_an_update_that_wants_more_stops(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"api": {"url": URL, "headers": {"X": "${ONE}"}}}}))
    assert "Env      the server can read `ONE`" in project.ok("add", "../acme", "--mcp", "api", "--yes").err
    project.ok("check", "--strict")
    acme.commit(claude_plugin("kit", {".mcp.json": {"api": {"url": URL, "headers": {"X": "${ONE}${TWO}"}}}}))
    assert "asks for `TWO`" in project.fails("update")


def test_add_declares_the_projects_own_servers_and_remove_takes_them_away(project):
    project.ok("add", "--mcp", "docs", "--url", URL, "--header", "Key: ${KEY}", "--target", "codex", "--yes")
    scoped = ["--catalog", "data", "--when", "Querying.", "--path", "db"]
    project.ok("add", "--mcp", "db", "--env", "DB=${DB}", *scoped, "--yes", "--", "npx", "-y", "db", "--json")
    assert toml(project, ".codex/config.toml")["mcp_servers"]["docs"]["env_http_headers"] == {"Key": "KEY"}
    assert toml(project, "db/.codex/config.toml")["mcp_servers"] == {
        "db": {"command": "npx", "args": ["-y", "db", "--json"], "env_vars": ["DB"]}
    }
    for words in (["update"], ["outdated"], ["list"], ["tree"], ["why", "db"], ["export", "../out"]):
        project.ok(*words)
    for name in ("db", "docs"):
        project.ok("remove", f"project/mcp:{name}", "--yes")
    assert not project.exists(".codex") and project.lock["sources"] == {}


def test_a_source_may_still_follow_the_dashes(acme, project):
    acme.commit(manifest() | mcp(api=remote()))
    project.ok("add", "--mcp", "api", "--yes", "--", "../acme")
    assert list(project.lock["servers"]) == ["acme/mcp:api"]


def test_a_secrets_value_is_refused_by_add_and_warned_of_in_the_config(project):
    secret = "Bearer abcdef0123456789"
    said = project.fails("add", "--mcp", "a", "--url", URL, "--header", f"Authorization={secret}", "--yes", code=2)
    assert "single quotes" in said and "abcdef" not in said
    own(project, {"a": {"url": URL, "headers": {"Authorization": secret}}}, "targets: [claude]")
    assert project.problems("sync") == ["server-secret"]


def started(project, folder):
    """As Claude Code would start it from a folder."""
    (entry,) = project.json(".mcp.json")["mcpServers"].values()
    (project.path / folder).mkdir(exist_ok=True)
    request = json.dumps({"id": 1, "method": "initialize", "params": {"protocolVersion": "1"}})
    words = [entry["command"], *entry["args"]]
    env = os.environ | entry.get("env", {})
    done = subprocess.run(words, cwd=project.path / folder, env=env, input=request, capture_output=True, text=True)
    return json.loads(json.loads(done.stdout)["result"]["instructions"]) if done.stdout else done.stderr


@posix_only
def test_a_bundled_server_starts_from_any_folder_of_a_clone(acme, project):
    entry = {"command": "${CLAUDE_PLUGIN_ROOT}/bin/serve", "args": ["${CLAUDE_PLUGIN_ROOT}/data", "a 'b' $(c);"]}
    entry["env"] = {"SETTING": "${CLAUDE_PLUGIN_DATA}/x"}
    acme.commit(claude_plugin("kit", BUNDLED | {".mcp.json": {"probe": entry}}))
    project.ok("add", "../acme", "--mcp", "probe", "--yes")
    assert str(project.path) not in project.read(".mcp.json")
    clone = project.clone("another place")
    assert "run `plugin-loom sync`" in started(clone, ".")
    clone.ok("sync", "--locked")
    start = started(clone, "sub")
    root = str(clone.path / ".plugin-loom/plugins/acme/plugins/kit")
    assert (start["PLUGIN_ROOT"], start["args"]) == (root, [f"{root}/data", "a 'b' $(c);"])
    assert (start["cwd"], start["SETTING"]) == (str(clone.path / "sub"), f"{start['PLUGIN_DATA']}/x")
    clone.write({".plugin-loom/data/acme/plugins/kit/x": "Saved."})
    acme.commit({"plugins/kit/data/settings.json": "[]"})
    assert clone.git("status", "--porcelain") == ""
    clone.ok("update")
    assert clone.read(".plugin-loom/data/acme/plugins/kit/x") == "Saved."


@posix_only
@pytest.mark.parametrize("file", [".mcp.json", "mcp.json"])
@pytest.mark.parametrize("folder", ["kit/", "kit/plugins/kit/"])
def test_a_folder_sources_server_starts_from_its_plugin(project, file, folder):
    entry = {"command": "${CLAUDE_PLUGIN_ROOT}/bin/serve", "env": {"SETTING": "${CLAUDE_PLUGIN_DATA}/x"}}
    project.write(claude_plugin("kit", BUNDLED | {file: {"probe": entry}}, folder=folder))
    project.configure('sources: [{id: own, folder: kit, core: ["mcp:probe"]}]\ntargets: [claude]')
    project.ok("sync")
    start = started(project, "sub")
    plugin = folder.replace("kit/", "own/", 1)
    assert start["file"] == str(project.path / f".plugin-loom/plugins/{plugin}bin/serve")
    assert start["SETTING"] == str(project.path / f".plugin-loom/data/{plugin}x")


@posix_only
def test_an_agent_plugins_server_starts_in_its_plugin_below_gits_root(acme, tmp_path):
    from kit import Project, Repo

    Repo(tmp_path / "outer")
    project = Project(tmp_path / "outer/inner", init=False)
    acme.commit(manifest() | mcp(probe=stdio("./bin/serve")) | BUNDLED)
    project.ok("init")
    project.ok("add", "../../acme", "--mcp", "probe", "--yes")
    assert started(project, "sub")["cwd"] == str(project.path / ".plugin-loom/plugins/acme")


@posix_only
def test_the_projects_own_script_is_found_from_its_root(project):
    project.write({"tools/serve": Executable(BUNDLED["bin/serve"].content), "server.py": SERVER})
    project.ok("add", "--mcp", "mine", "--yes", "--", "./tools/serve")
    assert started(project, "sub")["cwd"] == str(project.path)
