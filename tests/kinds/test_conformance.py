"""Appendix A of the Agent Plugins specification. The items about starting a server are in test_servers.py."""

import json

import pytest
from kit import PACKAGE, Link, posix_only, skill
from plugin_kit import BUNDLED, declared, manifest, mcp, remote, stdio

from plugin_loom.base import schema


@pytest.fixture
def using(acme, project):
    """The project, once its source is an Agent Plugin with these files and it selects these names."""

    def prepare(files, *names):
        acme.commit(manifest() | files, tag="v1.0.0")
        project.use(f"core: {list(names or ['review'])}")
        return project

    return prepare


def packaged(project):
    project.ok("sync")
    return json.loads(project.read(f"{PACKAGE}/mcp.json"))["mcpServers"]


def assert_each_is_refused(using, cases, files=BUNDLED):
    """One run reports every problem, so a table of entries costs one repository."""
    servers = {f"case-{number:02}": entry for number, (entry, _) in enumerate(cases)}
    project = using(mcp(**servers) | files, *(f"mcp:{name}" for name in servers))
    project.fails("sync")
    problems = [p for p in project.run("check", "--json").json["problems"] if p["code"] == "server-invalid"]
    found = {name: " ".join(p["details"]) for p in problems for name in servers if name in p["message"]}
    assert [case for name, case in zip(servers, cases, strict=True) if case[1] not in found.get(name, "")] == []


def assert_each_is_kept(using, entries):
    servers = {f"case-{number}": entry for number, entry in enumerate(entries)}
    assert packaged(using(mcp(**servers), *(f"mcp:{name}" for name in servers))) == servers


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"plugin.json": json.dumps(declared("plugin"))[:-1]}, "is not JSON"),
        ({"plugin.json": json.dumps(declared("plugin"))}, "has no `name`"),
        (manifest(**declared("plugin", "2.0.0")), "version 2.0.0"),
        (manifest(**declared("mcp")), "`$schema` cannot be"),
        (manifest(name="Acme"), "`name` must be 1 to 64"),
        (manifest(version=1), "`version` must be text"),
        (manifest(author={"handle": "x"}), "unknown key `handle`"),
        (manifest(keywords=[1], extensions=dict.fromkeys(map(str, range(60)), 0)), "`keywords[0]` must be text"),
    ],
)
def test_an_invalid_manifest_rejects_the_source(using, files, expected):
    assert expected in using(files).fails("sync")


def test_metadata_is_judged_by_its_type_alone(using):
    project = using(manifest(version="next", homepage="here", license="ours", author={"email": "me"}))
    assert "warning" not in project.ok("sync").err


def test_plugin_names_follow_the_constraints():
    valid = ["a", "7", "team.web-2", "a.-b", "a" * 64]
    invalid = ["", "a" * 65, "A", "a_b", "é", "-a", "a-", ".a", "a.", "a--b", "a..b", "a\n", 7]
    assert [name for name in valid + invalid if not schema.violations("plugin", name, "name")] == valid


@pytest.mark.parametrize("text", ['{"name": "Other Tool"}', '{"$schema": "https://example.invalid/x"}', "[]", "<xml>"])
def test_another_tools_manifest_is_ignored(using, text):
    assert "warning" not in using({"plugin.json": text}).ok("sync").err


def test_unknown_manifest_fields_are_reported_and_given_no_meaning(using):
    files = manifest(skills="./other", mcpServers={"inline": remote()}) | {"other/extra/SKILL.md": skill("extra")}
    said = (project := using(files)).ok("sync").err
    assert "unknown key `skills`" in said and "unknown key `mcpServers`" in said
    project.use("core: [extra, 'mcp:inline']")
    assert {"unknown-skill", "unknown-server"} <= set(project.codes())


def test_extensions_that_are_no_object_are_reported_and_ignored(using):
    assert "ignored: `extensions` must be a mapping" in using(manifest(extensions=[])).ok("sync").err


def test_extension_namespaces_and_unsupported_components_are_ignored(using):
    files = {"com.example.client/hooks.json": "{", "agents/x.md": "", "hooks/hooks.json": "{", ".mcp.json": "{"}
    project = using(manifest(extensions={"com.example.client": {"name": 1}, "org.example": 2}) | files)
    assert "warning" not in project.ok("sync").err
    assert set(project.snapshot(PACKAGE)) == {"plugin.json", "skills", "skills/review", "skills/review/SKILL.md"}


@posix_only
@pytest.mark.parametrize(
    ("path", "selected"),
    [("plugin.json", "review"), ("mcp.json", "mcp:x"), ("skills/x/SKILL.md", "x"), ("skills/review/x", "review")],
)
def test_a_path_that_leaves_the_plugin_is_rejected(acme, project, path, selected):
    inside = manifest() | mcp(x=remote()) | {"skills/review/SKILL.md": skill("review"), "skills/x/SKILL.md": skill("x")}
    link = Link("../" * (path.count("/") + 1) + "outside")
    files = {f"plugin/{name}": data for name, data in (inside | {path: link}).items()}
    acme.commit(files | {"outside": inside.get(path, "")}, tag="v1.0.0")
    project.use(f"path: plugin\ncore: ['{selected}']")
    assert "leaves the source" in (said := project.fails("sync")) or "not a file inside the source" in said


def test_skills_are_the_immediate_children_of_the_skills_folder(using):
    paths = ["SKILL.md", "skills/group/deep/SKILL.md", "other/SKILL.md"]
    listed = using(dict.fromkeys(paths, skill("stray"))).ok("add", "../acme", "--list").out
    assert [line.split("\t")[0] for line in listed.splitlines()] == ["commits", "planning", "review", "testing"]


def test_missing_locations_are_no_error(acme, using):
    project = using({})
    assert "warning" not in project.ok("add", "../acme", "--list").err
    acme.git("rm", "-rq", "skills")
    assert list(packaged(using(mcp(search=remote()), "mcp:search"))) == ["search"]


@posix_only
@pytest.mark.parametrize("content", ["A file.", Link("../elsewhere")])
def test_a_broken_skills_location_does_not_block_the_servers(acme, using, content):
    acme.git("rm", "-rq", "skills")
    project = using(mcp(search=remote()) | {"skills": content}, "mcp:search")
    assert list(packaged(project)) == ["search"]
    assert "mcp:search" in project.ok("add", "../acme", "--list").out


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"mcp.json": "{"}, "is not JSON"),
        ({"mcp.json/x": ""}, "is not a file"),
        ({"mcp.json": '{"mcpServers": {}}'}, "has no `$schema`"),
        ({"mcp.json": json.dumps(declared("mcp") | {"mcpServers": []})}, "`mcpServers` must be a mapping"),
        ({"mcp.json": json.dumps(declared("mcp") | {"mcpServers": {}, "inputs": []})}, "unknown key `inputs`"),
        ({"mcp.json": json.dumps(declared("mcp", "2.0.0") | {"mcpServers": {}})}, "`$schema` cannot be"),
        ({"mcp.json": json.dumps(declared("mcp", "1.1.0") | {"mcpServers": {}})}, "is not for version 1.0.0"),
    ],
)
def test_an_invalid_mcp_file_blocks_its_servers_and_not_the_skills(using, files, expected):
    project = using(files, "review", "mcp:search")
    assert expected in project.fails("sync")
    project.use()
    project.ok("sync")
    assert "review\t" in project.ok("add", "../acme", "--list").out


def test_a_plugin_of_version_1_1_is_written_as_version_1_0(using):
    document = declared("mcp", "1.1.0") | {"mcpServers": {"search": remote()}}
    project = using(manifest(**declared("plugin", "1.1.0")) | {"mcp.json": json.dumps(document)}, "mcp:search")
    project.ok("sync")
    for kind in ("plugin", "mcp"):
        written = json.loads(project.read(f"{PACKAGE}/{kind}.json"))
        assert (written["$schema"], schema.violations(kind, written)) == (declared(kind)["$schema"], [])


def test_a_server_matches_exactly_one_closed_variant(using):
    cases = [
        ("text", "must be a mapping"),
        ({"command": "serve"}, "has no `type`"),
        (remote(type="http"), "`type` cannot be `http`"),
        ({"type": "stdio"}, "has no `command`"),
        ({"type": "sse"}, "has no `url`"),
        (stdio("serve", url="https://example.invalid"), "unknown key `url`"),
        (remote(command="serve"), "unknown key `command`"),
        (stdio("serve", 1), "`args[0]` must be text"),
        (stdio("serve", env={"A": 1}), "`env.A` must be text"),
    ]
    assert_each_is_refused(using, cases)


def test_each_transport_is_passed_on_as_declared(using):
    assert_each_is_kept(using, [stdio("serve"), remote(), remote(type="sse")])


def test_plain_http_is_fine_on_loopback(using):
    assert_each_is_kept(using, [remote(f"http://{host}:8080/mcp") for host in ("localhost", "127.1.2.3", "[::1]")])


def test_remote_urls_and_headers_are_held_to_the_rules(using):
    cases = [
        *((remote(url), "absolute HTTP") for url in ("/mcp", "wss://x.invalid", "https://", "https://x.invalid:port")),
        *((remote(url), "absolute HTTP") for url in ("https://x.invalid/a b", "http://x.invalid\\@localhost")),
        *((remote(f"http://{host}"), "must use HTTPS") for host in ("x.invalid", "localhost.invalid", "192.0.2.1")),
        (remote("https://me@x.invalid"), "no user information"),
        (remote("https://x.invalid/#"), "no fragment"),
        *((remote(headers=pair), "not a valid HTTP header") for pair in ({"A B": ""}, {"": ""}, {"A": "1\r\nB: 2"})),
        (remote(headers={"X-Key": "1", "x-key": "2"}), "one name twice"),
    ]
    assert_each_is_refused(using, cases)


def test_a_command_is_one_bare_or_relative_token(using):
    commands = ["node server.js", "/bin/sh", "bin/serve", "../serve", "${PLUGIN_ROOT}/bin/serve", "./bin/serve -v"]
    cases = [(stdio(command), "one token") for command in (*commands, "./bin", "./missing", "bin\\serve", "..")]
    assert_each_is_refused(using, [*cases, (stdio(""), "empty"), (stdio("./../acme/bin/serve"), "leaves the plugin")])


def test_a_cwd_has_one_of_three_forms_and_stays_inside(using):
    cases = {
        "must start with": ["data", ".", "/tmp", "${PLUGIN_ROOT}x", "${HOME}/x"],
        "leaves its folder": ["./..", "./data/../..", "${PLUGIN_ROOT}/../acme", "${PLUGIN_DATA}/..", "./..\\x"],
        "not a folder": ["./missing", "${PLUGIN_ROOT}/server.py"],
    }
    assert_each_is_refused(using, [(stdio("serve", cwd=cwd), fault) for fault in cases for cwd in cases[fault]])


@posix_only
def test_containment_is_judged_after_links_are_followed(using):
    cases = [(stdio("./up"), "not a file of the plugin"), (stdio("serve", cwd="./up"), "not a folder of the plugin")]
    assert_each_is_refused(using, cases, {"up": Link("..")})


def test_env_leaves_the_reserved_names_to_the_client(using):
    names = ("PLUGIN_ROOT", "PLUGIN_DATA", "plugin_root")
    assert_each_is_refused(using, [(stdio("serve", env={name: "x"}), "reserved") for name in names])


def test_only_the_root_placeholder_is_rewritten_and_only_where_it_is_expanded(using):
    def entry(root, cwd):
        env = {"${PLUGIN_ROOT}": f"{root}:{root}", "PATH": "/opt/bin"}
        return stdio("serve", f"{root}/x", "${PLUGIN_DATA}", "../opaque", env=env, cwd=cwd)

    web = remote(headers={"X-Root": "${PLUGIN_ROOT}"})
    project = using(mcp(probe=entry("${PLUGIN_ROOT}", "./"), web=web), "mcp:probe", "mcp:web")
    assert packaged(project) == {"probe": entry("${PLUGIN_ROOT}/servers/acme", "./servers/acme")}
    # The specification takes a header for plain text, and a client would fill the placeholder in.
    assert project.codes() == ["server-variable"]


def test_components_that_are_broken_but_not_selected_block_nothing(using):
    files = mcp(search=remote(), socket=remote(type="websocket"), junk=None) | {"skills/broken/SKILL.md": b"\xff---"}
    project = using(files, "review", "mcp:search")
    assert (list(packaged(project)), project.names(f"{PACKAGE}/skills")) == (["search"], ["review"])
    assert "mcp:search" in project.ok("add", "../acme", "--list").out
