"""The code for each fault in reaching a source, or in what it holds."""

import os
import shutil

import pytest
from gitserver import GitServer
from kit import Executable, Link, Repo, posix_only, skill
from plugin_kit import manifest, mcp, remote, stdio
from problem_kit import errors, warnings

REVIEW = "skills/review"


def use_repo(project, repo):
    project.configure(f"sources: [{{id: acme, repo: '{repo}', core: [review]}}]")


@pytest.mark.parametrize(
    ("source", "files", "code"),
    [
        ("core: [absent]", {}, "unknown-skill"),
        ("path: absent", {}, "unknown-path"),
        ("core: [x]", {"a/x/SKILL.md": skill("x", "A."), "b/x/SKILL.md": skill("x", "B.")}, "ambiguous-skill"),
        ("core: [review]", {f"{REVIEW}/SKILL.md": "---\nname: review\n"}, "skill-frontmatter"),
        ("core: [review]", {f"{REVIEW}/SKILL.md": "---\nname: review\n---\n"}, "skill-description"),
        ("core: [review]", {f"{REVIEW}/SKILL.md": skill("review") + "x" * 2**23}, "limit"),
        ("core: [review]", {f"{REVIEW}/a.md": "\u202e"}, "hidden-text"),
        pytest.param("core: [review]", {f"{REVIEW}/a": Link("absent")}, "bad-link", marks=posix_only),
        pytest.param("core: [review]", {f"{REVIEW}/..\\a": ""}, "unsafe-path", marks=posix_only),
        ("core: [review]", manifest(name="Not Valid"), "manifest-invalid"),
        ("core: ['mcp:absent']", manifest() | mcp(a=remote()), "unknown-server"),
        ("core: ['mcp:a']", manifest() | mcp(a=stdio("./absent")), "server-invalid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_what_is_selected_stops_sync(acme, project, source, files, code):
    acme.commit(files, tag="v1.0.0")
    project.use(source)
    assert errors(project, "sync") == [code]


@pytest.mark.parametrize(
    ("entry", "files", "code"),
    [
        ("review", {f"{REVIEW}/a": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"}, "lfs-pointer"),
    ],
)
def test_a_doubt_about_what_is_selected_warns(acme, project, entry, files, code):
    acme.commit(files, tag="v1.0.0")
    project.use(f"core: ['{entry}']")
    assert warnings(project, "sync") == [code]


def test_a_submodule_on_disk_warns(project):
    project.write({"kit/skills/review/SKILL.md": skill("review")})
    Repo(project.path / "kit/skills/review/vendor").commit({"a": "a"})
    project.git("add", "-A")
    project.configure("sources: [{id: kit, folder: kit, core: [review]}]")
    assert warnings(project, "sync") == ["submodule"]


@pytest.mark.parametrize(
    ("repo", "code"),
    [
        ("../absent", "fetch-failed"),
        ("--option", "bad-repo"),
        ("https://user:secret@example.invalid/acme", "repo-credentials"),
    ],
)
def test_a_repo_that_cannot_be_used_stops_sync(project, repo, code):
    use_repo(project, repo)
    assert errors(project, "sync") == [code]


@pytest.mark.parametrize(("ref", "code"), [("v9", "unknown-ref"), ("'a..b'", "bad-ref")])
def test_a_ref_that_cannot_be_used_stops_sync(acme, project, ref, code):
    project.use(ref=ref)
    assert errors(project, "sync") == [code]


def test_a_ref_that_is_a_tag_and_a_branch_warns(acme, project):
    acme.commit()
    acme.git("branch", "v1.0.0")
    project.use()
    assert warnings(project, "sync") == ["ambiguous-ref"]


def test_update_warns_of_a_tag_that_moved(acme, project):
    project.use()
    project.ok("sync")
    acme.commit(tag="v1.0.0")
    assert warnings(project, "update") == ["tag-moved"]


def test_offline_needs_the_cache(acme, project):
    project.use()
    assert errors(project, "sync", "--offline") == ["offline"]


def test_a_host_that_asks_for_a_login_needs_credentials(acme, project, tmp_path):
    with GitServer(tmp_path, login="user:password") as server:
        use_repo(project, server.url("acme"))
        assert errors(project, "sync") == ["fetch-credentials"]


@posix_only
def test_a_host_that_refuses_every_way_of_asking_is_reported(project, tmp_path, monkeypatch):
    Repo(tmp_path, init=False).write({"ssh": Executable("#!/bin/sh\necho 'fatal: not our ref' >&2\nexit 1\n")})
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    use_repo(project, "ssh://example.invalid/acme")
    assert errors(project, "sync") == ["fetch-refused"]


@posix_only
def test_a_cache_that_cannot_be_read_even_when_fetched_again_is_damaged(acme, project, tmp_path, monkeypatch):
    # Git is real, but what it reads from the cache never arrives, as on a failing disk.
    script = f'#!/bin/sh\ncase "$* " in *" --batch "*) exit 1;; esac\nexec "{shutil.which("git")}" "$@"\n'
    Repo(tmp_path, init=False).write({"bin/git": Executable(script)})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    project.use()
    assert errors(project, "sync") == ["cache-damaged"]


def test_two_servers_of_one_name_are_duplicates(project, tmp_path):
    for name in ("one", "two"):
        Repo(tmp_path / name).commit(manifest() | mcp(a=remote(f"https://{name}.example.invalid")))
    project.configure("sources: [{id: one, repo: ../one}, {id: two, repo: ../two}]\ncore: [one/mcp:a, two/mcp:a]")
    assert errors(project, "sync") == ["duplicate-server"]


@pytest.mark.parametrize(
    ("entry", "files", "code"),
    [
        ("review", manifest(colour="red"), "manifest-field"),
        ("review", {"plugin-loom.catalogs.yaml": ""}, "source-catalogs"),
        ("review", {f"{REVIEW}/SKILL.md": skill("review", extra="metadata: [a]\n")}, "skill-field"),
        ("mcp:a", manifest() | mcp(a=stdio("serve", "${TOKEN}")), "server-variable"),
    ],
)
def test_a_flaw_of_a_source_is_a_note(acme, project, entry, files, code):
    acme.commit(files, tag="v1.0.0")
    project.use(f"core: ['{entry}']")
    project.ok("sync")
    problems = project.ok("check", "--strict", "--json").json["problems"]
    assert [(problem["code"], problem["severity"]) for problem in problems] == [(code, "note")]
