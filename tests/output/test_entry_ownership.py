"""Whose an entry in a client's file is, and what of a person's or a client's survives a `sync`."""

import json
import tomllib

import pytest
from kit import Link, Repo, enabling, posix_only, skill
from plugin_kit import claude_plugin, hooks_file, marketplace, subagent

from plugin_loom.clients.entries import ClientEntry
from plugin_loom.output.client_file_text import ClientFileText

OLD = "https://old.example.invalid/mcp"
NEW = "https://new.example.invalid/mcp"
STATE = ".plugin-loom/state.json"
LOCAL = ".claude/settings.local.json"
CODEX = ".codex/config.toml"
BY_HAND = json.dumps({"mcpServers": {"db": {"type": "http", "url": OLD}}})


def configure(project, url=OLD, target="claude", core=("mcp:db",), **entry):
    entry = {"id": "project", "servers": {"db": {"url": url}}, "core": list(core), **entry}
    project.write({"plugin-loom.yaml": f"version: 2\nsources: [{json.dumps(entry)}]\ntargets: [{target}]\n"})
    return project


def in_api(project):
    project.write({"api/AGENTS.md": enabling("project/data")})
    return configure(project, core=(), catalogs={"data": ["mcp:db"]})


def rescued(project):
    return "".join(path.read_text() for path in (project.path / ".plugin-loom/rescued").rglob("*") if path.is_file())


@pytest.fixture
def hooked(project, tmp_path):
    source = Repo(tmp_path / "acme")
    for version in ("1", "2"):
        files = {"hooks/hooks.json": hooks_file("PreToolUse", f"echo {version}", "Bash")}
        source.commit(claude_plugin("guard", files) | marketplace(guard="./plugins/guard"), tag=f"v{version}.0.0")
    project.use('core: ["hooks:guard"]', "targets: [claude]")
    project.ok("sync")
    project.commit()
    return project


def test_a_committed_server_outlives_a_branch_that_adopted_it(project):
    project.write({".mcp.json": BY_HAND})
    configure(project, core=()).ok("sync")
    project.commit()
    project.git("switch", "-qc", "adopt")
    configure(project).ok("sync")
    project.commit()
    project.write({STATE: None})
    project.ok("sync")
    project.git("switch", "-q", "main")
    project.ok("sync")
    assert project.read(".mcp.json") == BY_HAND


def test_an_uncommitted_server_outlives_an_adoption_that_is_undone(project):
    configure(project, core=()).ok("sync")
    project.commit({".gitignore": ".mcp.json\n", ".mcp.json": BY_HAND})
    configure(project).ok("sync")
    project.git("checkout", ".")
    project.ok("sync")
    assert project.read(".mcp.json") == BY_HAND


def test_our_entry_in_a_tracked_file_goes_when_the_config_and_lock_are_reverted(project):
    configure(project, core=()).ok("sync")
    project.commit({".mcp.json": '{"mcpServers": {"mine": {"command": "x"}}}'})
    configure(project).ok("sync")
    project.git("checkout", "plugin-loom.yaml", "plugin-loom.lock")
    project.ok("sync")
    assert list(project.json(".mcp.json")["mcpServers"]) == ["mine"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_server_is_removed_from_a_folder_that_has_moved(project, committed):
    in_api(project).ok("sync")
    project.commit({"twin/AGENTS.md": "# Notes\n", "twin/.mcp.json": BY_HAND})
    project.git("mv", "api", "service")
    if committed:
        project.commit({STATE: None})
    project.ok("remove", "--yes", "project/mcp:db")
    assert not project.exists("service/.mcp.json")
    assert project.read("twin/.mcp.json") == BY_HAND


def test_a_changed_hook_is_there_once_after_the_state_is_lost(hooked):
    before = hooked.read(LOCAL)
    hooked.ok("update", "--to", "v2.0.0")
    hooked.commit()
    after = hooked.json(LOCAL)
    hooked.write({LOCAL: before, STATE: None})
    assert hooked.problems("sync") == []
    assert hooked.json(LOCAL) == after


@pytest.mark.parametrize(("url", "core"), [(NEW, ["mcp:db"]), (OLD, [])])
def test_an_ignored_file_follows_a_pull_after_the_state_is_lost(project, url, core):
    configure(project).ok("sync")
    project.commit({".gitignore": ".mcp.json\n"})
    before = project.read(".mcp.json")
    configure(project, url, core=core).ok("sync")
    project.commit({".mcp.json": before, STATE: None})
    assert project.problems("sync") == []
    assert not project.exists(".mcp.json") or OLD not in project.read(".mcp.json")


def test_a_persons_hook_in_our_matcher_group_stays(hooked):
    settings = hooked.json(LOCAL)
    mine = {"type": "command", "command": "echo mine"}
    settings["hooks"]["PreToolUse"][0]["hooks"].insert(0, mine)
    hooked.write({LOCAL: json.dumps(settings)})
    assert hooked.problems("sync") == []
    assert hooked.json(LOCAL) == settings
    hooked.ok("update", "--to", "v2.0.0")
    assert len(hooked.json(LOCAL)["hooks"]["PreToolUse"]) == 2
    hooked.ok("remove", "--yes", "acme/hooks:guard")
    assert [group["hooks"] for group in hooked.json(LOCAL)["hooks"]["PreToolUse"]] == [[mine]]


@pytest.mark.parametrize(
    ("target", "path", "comment"), [("gemini", ".gemini/settings.json", "// Why."), ("codex", CODEX, "# Why.")]
)
@pytest.mark.parametrize("core", [["mcp:db"], []])
def test_a_comment_inside_our_entry_is_rescued(project, target, path, comment, core):
    configure(project, target=target).ok("sync")
    project.edit(path, f'{OLD}"', f'{OLD}" {comment}')
    project.ok("check", "--strict")
    configure(project, NEW, target, core)
    assert project.problems("sync") == ["rescued"]
    assert comment in rescued(project)


@pytest.mark.parametrize("into", ["edit", "url"])
def test_an_edit_on_either_side_of_a_merge_is_rescued(project, into):
    configure(project).ok("sync")
    project.commit()
    project.git("switch", "-qc", "edit")
    project.edit(".mcp.json", OLD, f"{OLD}/by-hand")
    project.commit()
    project.git("switch", "-qc", "url", "main")
    configure(project, NEW).ok("sync")
    project.commit()
    project.git("switch", "-q", into)
    with pytest.raises(AssertionError):
        project.git("merge", "url" if into == "edit" else "edit")
    project.ok("sync")
    assert project.json(".mcp.json")["mcpServers"]["db"]["url"] == NEW
    assert "by-hand" in rescued(project)


@posix_only
def test_the_file_that_a_link_leads_to_is_never_deleted(project):
    project.write({"conf/mcp.json": "{}\n", ".mcp.json": Link("conf/mcp.json")})
    configure(project).ok("sync")
    clone = project.clone()
    clone.ok("remove", "--yes", "project/mcp:db")
    assert clone.json("conf/mcp.json") == {}


@posix_only
@pytest.mark.parametrize(
    "files",
    [
        {".mcp.json": "{}", "api/.mcp.json": Link("../.mcp.json")},
        {"api/.mcp.json": "{}", ".mcp.json": Link("api/.mcp.json")},
    ],
)
def test_a_link_cannot_take_a_server_out_of_its_scope(project, files):
    project.write(files)
    assert in_api(project).problems("sync") == ["target-unsafe"]


@posix_only
def test_a_link_between_two_clients_files_is_named_as_the_cause(project):
    project.write({".mcp.json": "", ".cursor/mcp.json": Link("../.mcp.json")})
    assert "a link makes" in configure(project, target="claude, cursor").fails("sync")


def test_what_codex_saves_under_our_server_stays(project):
    configure(project, target="codex").ok("sync")
    approval = '\n[mcp_servers.db.tools.query]\napproval_mode = "approve"\n'
    project.write({CODEX: project.read(CODEX) + approval})
    project.ok("check", "--strict")
    assert configure(project, NEW, "codex").problems("sync") == []
    assert project.read(CODEX) == f'[mcp_servers.db]\nurl = "{NEW}"\n{approval}'
    configure(project, target="codex", core=()).ok("sync")
    assert approval in rescued(project)


@pytest.mark.parametrize("path", ["a.json", "a.toml"])
def test_plain_entries_with_any_name_are_found_again_and_removed(path):
    entries = [ClientEntry(("permission", "skill"), name, "deny") for name in ("a/b", "a*")]
    entries += [ClientEntry.item(("instructions",), item) for item in ("rules/*.md", "b.md")]
    written = ClientFileText(path, "").edited(entries)
    held = [found for found in written.entries if found.entry in entries]
    assert sorted(found.entry.id for found in held) == sorted(entry.id for entry in entries)
    assert written.edited([], held).pruned([entry.container for entry in entries], ()).data == {}


def test_many_servers_change_and_go_together(project):
    def sync(url, count):
        servers = {f"s{number}": {"url": url} for number in range(count)}
        configure(project, target="claude, codex", servers=servers, core=[f"mcp:{name}" for name in servers]).ok("sync")
        assert tomllib.loads(project.read(CODEX))["mcp_servers"] == servers
        assert project.json(".mcp.json")["mcpServers"].keys() == servers.keys()

    for url, count in ((OLD, 4), (NEW, 6), (NEW, 2)):
        sync(url, count)


@pytest.mark.parametrize("options", [(), ("--json",), ("--word",)])
def test_diff_shows_nothing_of_a_clients_file_but_our_entries(project, options):
    configure(project).ok("sync")
    document = project.json(".mcp.json")
    document["mcpServers"]["db"]["headers"] = {"Key": "hush"}
    document["mcpServers"]["mine"] = {"command": "hush"}
    project.write({".mcp.json": json.dumps(document)})
    shown = configure(project, NEW).ok("diff", *options).out
    assert NEW in shown
    assert "hush" not in shown


@pytest.mark.parametrize(
    ("target", "path", "text"), [("claude", ".mcp.json", '{"key": hush}'), ("codex", CODEX, "my hush = 1\n")]
)
def test_a_syntax_error_quotes_nothing_of_the_file(project, target, path, text):
    project.write({path: text})
    assert "hush" not in configure(project, target=target).fails("sync")


def test_a_tracked_copy_that_was_taken_over_is_updated_in_a_fresh_clone(project, acme):
    project.commit({".claude/skills/review/SKILL.md": skill("review")})
    project.use(rest="targets: [claude]")
    project.ok("sync")
    acme.commit({"skills/review/SKILL.md": skill("review", "Newer.")}, tag="v2.0.0")
    clone = project.clone()
    clone.ok("update", "--to", "v2.0.0")
    assert "Newer." in clone.read(".claude/skills/review/SKILL.md")


def test_a_components_own_attributes_do_not_change_committed_bytes(project, acme):
    acme.commit({"skills/review/.gitattributes": "* text=auto\n*.md eol=crlf"}, tag="v1.0.0")
    project.use(rest="targets: [claude]\ncommitTargets: true")
    project.ok("sync")
    clone = project.clone("clone", "-c", "core.autocrlf=true")
    assert clone.read(".claude/skills/review/SKILL.md") == skill("review")
    clone.ok("check")


@pytest.mark.parametrize("commit_targets", ["false", "true"])
def test_runtime_data_returns_with_its_skill(project, acme, commit_targets):
    rest = f"targets: [claude]\ncommitTargets: {commit_targets}"
    project.use("core: [testing]", rest)
    project.ok("sync")
    project.commit()
    project.git("switch", "-qc", "with")
    project.use("core: [review, testing]", rest)
    project.ok("sync")
    project.commit({".claude/skills/review/.env": "KEY=1\n"})
    for branch in ("main", "with"):
        project.git("switch", "-q", branch)
        project.ok("sync")
    assert project.read(".claude/skills/review/.env") == "KEY=1\n"
    assert rescued(project) == ""
    project.ok("check", "--strict")


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        (".claude/agents/mine.md", subagent("critic"), "name-clash"),
        (".codex/agents/mine.toml", 'name = "critic"\n', "name-clash"),
        (".claude/commands/review.md", "Review.\n", "name-shadowed"),
        ("opencode.json", '{"mcp": {"db": {}}} // Mine.', "name-shadowed"),
    ],
)
def test_a_hand_written_twin_is_reported(project, acme, path, text, code):
    acme.commit({"agents/critic.md": subagent("critic"), ".mcp.json": BY_HAND}, tag="v1.0.0")
    project.use('core: [review, "agent:critic", "mcp:db"]', "targets: [claude, codex, opencode]")
    assert project.problems("sync") == []
    project.write({path: text})
    assert project.problems("sync") == [code]
