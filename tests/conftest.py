import os

import pytest
from hypothesis import HealthCheck, settings
from kit import Project, Repo, skills

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_GIT_CONFIG = "[user]\n\tname = Test\n\temail = test@example.invalid\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, and none of the caller's git set-up. Tests add to its `.gitconfig`."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "PLUGIN_LOOM_", "XDG_", "SSH_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(_GIT_CONFIG)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("APPDATA", str(folder / ".config"))
    monkeypatch.setenv("LOCALAPPDATA", str(folder / ".local/state"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(folder / ".codex"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    return folder


@pytest.fixture
def acme(tmp_path):
    """A source at `../acme` from the project, with four skills at the tag v1.0.0."""
    repo = Repo(tmp_path / "acme")
    repo.commit(skills("commits", "planning", "review", "testing"), tag="v1.0.0")
    return repo


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
