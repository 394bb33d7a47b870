"""`add -g --mcp`, and the care that Claude Code's own state needs."""

import json
import stat
import tomllib

import pytest
from kit import Executable, Link, Project, posix_only

from plugin_loom.output import writer

CLIENTS = ("claude", "codex", "copilot", "gemini", "opencode")
TARGETS = [word for name in CLIENTS for word in ("--target", name)]
DOCS = ("add", "-g", "--mcp", "docs", "--url", "https://docs.example/mcp", "-y")
STATE = '{\n  "userID":   "own-state",\n  "mcpServers": {"mine": {"command": "mine"}}\n}\n'


@pytest.fixture
def user(home, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    user = Project(home, init=False)
    user.write({".claude.json": STATE})
    return user


def files_with_the_state(user):
    return [name for name, (content, _, _) in user.snapshot().items() if content and "own-state" in str(content)]


def test_a_server_reaches_each_client_and_goes_without_a_trace(project, user):
    project.ok(*DOCS, *TARGETS)
    assert list(user.json(".claude.json")["mcpServers"]) == ["mine", "docs"]
    assert "docs" in tomllib.loads(user.read(".codex/config.toml"))["mcp_servers"]
    assert "docs" in user.json(".copilot/mcp-config.json")["mcpServers"]
    assert "docs" in user.json(".gemini/settings.json")["mcpServers"]
    assert "docs" in user.json(".config/opencode/opencode.json")["mcp"]
    assert project.snapshot() == {}
    project.ok("check", "-g")
    project.ok("remove", "-g", "project", "-y")
    assert user.read(".claude.json") == STATE
    assert not user.exists(".copilot/mcp-config.json")


@posix_only
def test_a_new_config_has_the_installed_clients_and_an_old_one_names_them(project, user, monkeypatch):
    user.write({"bin/codex": Executable("")})
    monkeypatch.setenv("PATH", f"{user.path}/bin:/usr/bin:/bin")
    project.ok(*DOCS)
    assert user.exists(".codex/config.toml")
    user.write({"bin/gemini": Executable("")})
    assert "--target gemini" in project.ok(*DOCS).err
    project.ok(*DOCS, "--target", "gemini")
    assert user.exists(".gemini/settings.json")


@posix_only
def test_the_state_keeps_its_mode_and_waits_in_staging_for_its_owner_only(project, user, monkeypatch):
    (user.path / ".claude.json").chmod(0o640)
    modes = set()
    check = writer._require_unchanged

    def looking(root, move):
        staged = [path for path in (root / ".plugin-loom/staging").iterdir() if path.is_file()]
        modes.update(stat.S_IMODE(path.stat().st_mode) for path in staged if b"own-state" in path.read_bytes())
        check(root, move)

    monkeypatch.setattr(writer, "_require_unchanged", looking)
    project.ok(*DOCS)
    assert modes == {0o600}
    assert stat.S_IMODE((user.path / ".claude.json").stat().st_mode) == 0o640
    assert files_with_the_state(user) == [".claude.json"]


def test_only_our_edited_entry_is_rescued_and_the_rest_is_never_shown(project, user):
    project.ok(*DOCS)
    user.edit(".claude.json", "docs.example", "edited.example")
    results = [project.run(*words, "-g") for words in (["diff"], ["check"], ["sync", "--dry-run"], ["sync", "-v"])]
    assert not any("own-state" in result.out + result.err for result in results)
    assert "the edited entry is saved" in results[-1].err
    rescued = user.json(".local/state/plugin-loom/rescued/.claude.json")
    assert rescued == {"mcpServers/docs": {"type": "http", "url": "https://edited.example/mcp"}}
    assert files_with_the_state(user) == [".claude.json"]


@pytest.mark.parametrize(("saves", "code"), [(2, 0), (99, 1)])
def test_what_the_client_saves_meanwhile_is_kept(project, user, monkeypatch, saves, code):
    saved = []
    check = writer._require_unchanged

    def saving(root, move):
        is_last_look = (root / ".plugin-loom/staging").is_dir() and len(files_with_the_state(user)) == 3
        if move.is_private and is_last_look and len(saved) < saves:
            saved.append(len(saved))
            user.write({".claude.json": json.dumps(user.json(".claude.json") | {"saved": saved})})
        check(root, move)

    monkeypatch.setattr(writer, "_require_unchanged", saving)
    assert project.run(*DOCS).code == code
    state = user.json(".claude.json")
    assert state["saved"] == saved != []
    assert ("docs" in state["mcpServers"]) == user.exists(".config/plugin-loom/plugin-loom.yaml") == (code == 0)
    assert files_with_the_state(user) == [".claude.json"]


def test_a_state_of_many_megabytes_is_edited(project, user):
    user.write({".claude.json": json.dumps({"history": "x" * 6_000_000})})
    project.ok(*DOCS)
    assert "docs" in user.json(".claude.json")["mcpServers"]


def test_each_profile_keeps_its_server(project, user, monkeypatch):
    project.ok(*DOCS)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user.path / "work"))
    project.ok("sync", "-g")
    assert "docs" in user.json("work/.claude.json")["mcpServers"]
    assert "docs" in user.json(".claude.json")["mcpServers"]


@posix_only
def test_a_link_into_dotfiles_stays(project, user):
    user.write({".claude.json": None, "dotfiles/claude.json": STATE})
    user.write({".claude.json": Link("dotfiles/claude.json")})
    project.ok(*DOCS)
    assert (user.path / ".claude.json").is_symlink()
    assert "docs" in user.json("dotfiles/claude.json")["mcpServers"]


def test_a_server_of_the_users_own_and_a_relative_path_are_refused(project, user):
    assert "did not write" in project.fails("add", "-g", "--mcp", "mine", "-y", "--", "other")
    assert "absolute paths" in project.fails("add", "-g", "--mcp", "db", "-y", "--", "./db.sh")
    assert user.read(".claude.json") == STATE
