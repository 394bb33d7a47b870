"""Fetching that begins before the config has been read in earnest."""

import shutil

import pytest
from gitserver import GitServer
from kit import skills

from plugin_loom.base.observer import Observer
from plugin_loom.sources.headstart import Guess, guesses, head_start

CACHE = ".plugin-loom/cache"


@pytest.fixture
def server(acme, tmp_path):
    with GitServer(tmp_path) as server:
        yield server


def use(project, repo, rest=""):
    project.configure(f"sources:\n  - id: acme\n    repo: '{repo}'\n    ref: main\n    core: [review]\n{rest}")


def test_the_trees_are_on_their_way_before_anything_asks_and_git_ends_with_the_command(project, server):
    use(project, server.url("acme"))
    server.fault = "stall"
    with head_start(project.path, Observer(), offline=False):
        assert server.stalled.wait(60)
    assert not list((project.path / CACHE).rglob("incoming-*"))


@pytest.mark.parametrize("repository", ["acme", "absent"])
def test_the_server_is_asked_no_more_than_without_a_head_start(project, server, repository):
    use(project, server.url(repository))
    first, requests = project.run("sync", "--dry-run"), server.requests
    server.reset()
    for store in (project.path / CACHE / "git").glob("[!.]*/"):
        shutil.rmtree(store)
    assert project.run("sync", "--dry-run") == first
    assert server.requests == requests


def test_with_a_lock_it_goes_by_the_pin(acme, project):
    use(project, "../acme")
    project.ok("sync")
    pinned = acme.git("rev-parse", "HEAD")
    acme.commit(skills("newer"))
    assert guesses(project.path) == [Guess("acme", "../acme", pinned)]
    use(project, "../other")
    assert guesses(project.path) == []


@pytest.mark.parametrize(
    "rest",
    [
        "policy: {allowSources: [github.com/acme/*]}",
        "polcy: {allowSources: [github.com/acme/*]}",
        "extends: [{repo: ../base}]",
        "    kore: [review]",
        "  - {id: option, repo: '--upload-pack=false'}",
        "  - {id: refspec, repo: ../acme, ref: 'a:b'}",
        "  - {id: [list], repo: ../acme}",
        "  - text",
        "[",
    ],
)
def test_nothing_is_guessed_from_a_config_that_may_forbid_it_or_looks_amiss(project, rest):
    use(project, "../acme")
    assert guesses(project.path) == [Guess("acme", "../acme", "main")]
    use(project, "../acme", rest)
    assert guesses(project.path) == []
