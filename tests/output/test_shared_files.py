"""A client's config file is shared with people."""

import json
import shutil

import pytest
from fault_kit import failing, files
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import Link, Project, posix_only

URL = "https://mcp.example.invalid/v1"
FILES = {
    "claude": ".mcp.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/opencode.json",
    "codex": ".codex/config.toml",
    "loom": ".loom/loom.toml",
}
JSON = [
    None,
    "",
    "{}",
    '{"KEY": {}}\n',
    '{\n  "theme": "dark"\n}\n',
    "// Ours.\n{\n  /* none yet */\n}\n",
    '{\n\t"KEY": {\n\t\t"mine": {"command": "x"} // Keep.\n\t},\n\t"z": [1, 2,],\n}',
]
TOML = [None, "", "# Ours.\n", 'model = "x"  # Keep.\n\n[other]\na = 1', "[other]\nb = [\n  1,\n]\n"]


def configure(project, *names, target="claude"):
    servers = {name: {"command": name} for name in ("a", "b")}
    entry = {"id": "project", "servers": servers, "core": [f"mcp:{name}" for name in names]}
    project.write({"plugin-loom.yaml": f"version: 2\nsources: [{json.dumps(entry)}]\ntargets: [{target}]\n"})
    return project


@settings(max_examples=40)
@given(target=st.sampled_from(list(FILES)), crlf=st.booleans(), bom=st.booleans(), data=st.data())
def test_adding_and_removing_servers_gives_back_the_original_bytes(tmp_path_factory, target, crlf, bom, data):
    project = Project(tmp_path_factory.mktemp("shared"), init=False)
    path = FILES[target]
    text = data.draw(st.sampled_from(TOML if path.endswith(".toml") else JSON))
    if text is not None:
        text = text.replace("KEY", "mcp" if target == "opencode" else "mcpServers")
        text = "\ufeff" * bom + text.replace("\n", "\r\n" if crlf else "\n")
        project.write({path: text})
    for names in (["a"], ["a", "b"], ["b"]):
        configure(project, *names, target=target).ok("sync")
        assert names[-1] in project.read(path)
    configure(project, target=target).ok("sync")
    assert (project.read(path) if project.exists(path) else None) == text


def test_a_fresh_clone_knows_which_entries_are_ours(project):
    project.write({".mcp.json": '{"mcpServers": {"mine": {"command": "x"}}}'})
    configure(project, "a").ok("sync")
    clone = project.clone()
    configure(clone).ok("sync")
    assert clone.read(".mcp.json") == '{"mcpServers": {"mine": {"command": "x"}}}'


def test_somebodys_entry_with_our_name_is_an_error_unless_it_is_the_same(project):
    project.write({".mcp.json": '{"mcpServers": {"a": {"command": "theirs"}}}'})
    assert configure(project, "a").problems("sync") == ["name-clash"]
    project.write({".mcp.json": '{"mcpServers": {"a": {"command": "a"}}}'})
    project.ok("sync")
    assert project.read(".mcp.json") == '{"mcpServers": {"a": {"command": "a"}}}'


def test_a_hand_edit_to_our_entry_is_rescued(project):
    configure(project, "a").ok("sync")
    written = project.read(".mcp.json")
    project.edit(".mcp.json", '"command": "a"', '"command": "edited"')
    assert project.codes() == ["output-edited"]
    assert project.problems("sync") == ["rescued"]
    assert project.json(".mcp.json") == json.loads(written)
    assert "edited" in project.read(".plugin-loom/rescued/.mcp.json")


@pytest.mark.parametrize("text", ['{"mcpServers": ', '{"mcpServers": 1}', "[]"])
def test_a_file_that_does_not_parse_is_left_alone(project, text):
    project.write({".mcp.json": text})
    assert configure(project, "a").problems("sync") == ["client-file-invalid"]
    assert project.read(".mcp.json") == text


def test_check_diff_and_a_dry_run_cover_the_entries(project):
    configure(project, "a").ok("sync")
    configure(project, "a", "b")
    assert "output-stale" in project.codes()
    assert "+++ b/.mcp.json" in project.ok("diff").out
    before = project.snapshot()
    assert "would update .mcp.json" in project.ok("sync", "--dry-run").out
    assert project.snapshot() == before


def test_the_shortcut_sees_a_deleted_entry(project):
    configure(project, "a").ok("sync")
    project.write({".mcp.json": "{}"})
    project.ok("sync")
    assert list(project.json(".mcp.json")["mcpServers"]) == ["a"]


def test_a_file_that_git_ignores_stays_ignored_and_may_be_absent(project):
    project.write({".gitignore": ".mcp.json\n"})
    configure(project, "a").ok("sync")
    clone = project.clone()
    assert not clone.exists(".mcp.json")
    clone.ok("check", "--strict")


@pytest.mark.parametrize("target", ["claude", "codex"])
@pytest.mark.parametrize("theirs_too", [False, True])
def test_a_merge_conflict_is_repaired_if_it_is_only_in_our_entries(project, target, theirs_too):
    path = FILES[target]
    configure(project, target=target).ok("sync")
    project.commit()
    for branch, name in (("other", "b"), ("ours", "a")):
        project.git("switch", "-qc", branch, "main")
        if theirs_too:
            project.write({path: f'theme = "{name}"\n' if target == "codex" else f'{{\n  "theme": "{name}"\n}}\n'})
        configure(project, name, target=target).ok("sync")
        project.commit()
    with pytest.raises(AssertionError):
        project.git("merge", "other")
    configure(project, "a", "b", target=target)
    if theirs_too:
        assert "merge conflict" in project.fails("sync")
        return
    project.ok("sync")
    assert "<<<" not in project.read(path)
    project.ok("check", "--strict")


def test_a_lock_cannot_have_another_file_edited(project):
    project.write({"package.json": '{"scripts": {"test": "x"}}'})
    configure(project, "a").ok("sync")
    lock = project.lock | {"entries": {"package.json": {"scripts/test": "0"}}}
    project.write({"plugin-loom.lock": json.dumps(lock)})
    project.ok("sync")
    assert project.read("package.json") == '{"scripts": {"test": "x"}}'


@posix_only
def test_a_file_that_links_out_of_the_project_is_refused(project, tmp_path):
    (tmp_path / "outside.json").write_text("{}")
    project.write({".mcp.json": Link("../outside.json")})
    assert configure(project, "a").problems("sync") == ["unsafe-path"]


def test_a_kill_at_any_write_is_finished_by_the_next_sync(project, tmp_path):
    project.write({".mcp.json": '{"mcpServers": {"mine": {"command": "x"}}}'})
    configure(project, "a", target="claude, codex").ok("sync")
    project.edit(".mcp.json", '"command": "a"', '"command": "edited"')
    configure(project, "b", target="claude, codex")

    def copy():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        return Project(shutil.copytree(project.path, tmp_path / "copy"), init=False)

    whole = copy()
    with failing(whole, 0) as steps:
        whole.ok("sync")
    expected = files(whole)
    for step in range(1, len(steps) + 1):
        killed = copy()
        with failing(killed, step):
            killed.run("sync")
        killed.ok("sync")
        assert files(killed) == expected, steps[step - 1]
