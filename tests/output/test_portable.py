"""What differs on Windows and macOS, as far as any system can show it."""

import os
import unicodedata
from pathlib import PureWindowsPath

import pytest
from kit import Executable, posix_only, skill
from plugin_kit import claude_plugin, hooks_file

from plugin_loom.base import renaming
from plugin_loom.base.disk import unlimited
from plugin_loom.output import windows
from plugin_loom.output.windows import is_legal_on_windows


@pytest.mark.parametrize("path", ["aux.md", "a/NUL", "what?.md", "end.", "a /b", "com1.tar.gz", "a:b", "con/x"])
def test_a_name_that_windows_forbids(path):
    assert not is_legal_on_windows(path)


@pytest.mark.parametrize("path", ["auxiliary.md", "a.aux", ".env", "com10", "a b/c", "agent.critic.patch"])
def test_a_name_that_windows_takes(path):
    assert is_legal_on_windows(path)


@posix_only
def test_a_forbidden_name_warns_where_it_can_be_written(acme, project):
    acme.commit({"skills/review/aux.md": "Text.\n"})
    project.use_newest("core: [review]", ref="main")
    assert "aux.md" in project.ok("sync").err
    assert project.codes() == ["windows-name"]
    project.use_newest("core: [review]\nexclude: [aux.md]", ref="main")
    project.ok("sync")
    project.ok("check", "--strict")


@pytest.mark.parametrize(
    ("path", "spelled"),
    [(r"C:\a\b", r"\\?\C:\a\b"), (r"\\host\share\a", r"\\?\UNC\host\share\a"), (r"\\?\C:\a", r"\\?\C:\a")],
)
def test_staging_is_spelled_so_that_it_may_be_long(path, spelled):
    assert str(unlimited(PureWindowsPath(path))) == spelled


def test_a_rename_is_tried_again_while_another_program_holds_the_file(tmp_path, monkeypatch):
    held = PermissionError(13, "in use")
    held.winerror = 32
    refusals = [held, held]
    replace = os.replace

    def scanned(source, destination):
        if refusals:
            raise refusals.pop()
        replace(source, destination)

    monkeypatch.setattr(os, "replace", scanned)
    (tmp_path / "new").write_text("text")
    renaming.rename(tmp_path / "new", tmp_path / "place")
    assert (tmp_path / "place").read_text() == "text"


def test_a_replacement_leaves_a_fresh_lock_where_files_have_no_modes(acme, project):
    acme.commit({"skills/review/run.sh": Executable("#!/bin/sh\n")})
    project.git("config", "core.fileMode", "false")
    project.use_newest("core: [review]", ref="main")
    project.ok("sync")
    assert project.problems("override", "replace", "acme/review", "--reason", "Ours.") == ["mode-lost"]
    project.ok("sync", "--locked")


@pytest.mark.parametrize("folder", [".plugin-loom/local-skills", "tools"])
def test_a_decomposed_name_reaches_the_lock_composed(project, folder):
    project.configure("sources: [{id: own, folder: tools, core: [notes]}]" if folder == "tools" else "")
    project.write({f"{folder}/notes/SKILL.md": skill("notes")})
    project.write({unicodedata.normalize("NFD", f"{folder}/notes/caf\u00e9/men\u00fc.md"): "Text.\n"})
    project.ok("sync")
    (locked,) = project.lock["skills"].values()
    assert sorted(locked["files"]) == ["SKILL.md", "caf\u00e9/men\u00fc.md"]


def test_an_agent_file_in_lower_case_enables_nothing_and_is_not_written_over(acme, project):
    project.use("catalogs: {qa: [testing]}")
    project.write({"agents.md": "## Plugin Loom\n\nEnable catalogs:\n\n- acme/qa\n"})
    project.ok("sync")
    assert project.effective() == []
    assert "rename it to `AGENTS.md`" in project.fails("enable", "acme/qa", "--when", "Always.")


@pytest.fixture
def programs(acme, project):
    servers = {
        "bundled": {"command": "${CLAUDE_PLUGIN_ROOT}/serve"},
        "packaged": {"command": "npx", "args": ["-y", "some-server@1.2.3"]},
        "native": {"command": "uvx", "args": ["some-server"]},
    }
    files = {".mcp.json": {"mcpServers": servers}, "serve": Executable("#!/bin/sh\n")}
    acme.commit(claude_plugin("kit", files | {"hooks/hooks.json": hooks_file("Stop", "echo done")}))
    project.use_newest('core: ["mcp:bundled", "mcp:packaged", "mcp:native", "hooks:kit"]', "targets: [claude]", "main")
    return project


def test_on_windows_a_sync_that_writes_says_what_servers_and_hooks_need(programs, monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    bundled, packaged, hooks = programs.ok("sync", "--json").json["notes"]
    assert "starting `acme/mcp:bundled` needs Git for Windows" in bundled
    assert "the command of `acme/mcp:packaged` is a batch file" in packaged
    assert "`acme/hooks:kit` can run only in a client that starts hooks in Git Bash" in hooks
    assert programs.ok("sync").err.count("Windows") == 0
    programs.ok("check", "--strict")


def test_elsewhere_a_sync_says_nothing_of_windows(programs, monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", False)
    assert programs.ok("sync", "--json").json["notes"] == []


def test_the_cwd_that_the_note_suggests_sends_a_server_through_gits_shell(programs, monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)
    programs.edit("plugin-loom.yaml", "    core:", "    servers: {packaged: {cwd: ./}}\n    core:")
    assert "batch file" not in programs.ok("sync").err
    entry = programs.json(".mcp.json")["mcpServers"]["packaged"]
    assert entry["command"] == "git"
    assert entry["args"][-5:] == ["@PLUGIN_ROOT@/", "--", "npx", "-y", "some-server@1.2.3"]
    assert programs.exists(".plugin-loom/plugins/acme/plugins/kit")
