"""No skill arrives with a hole: its submodules and its files in Git LFS are fetched, or the command fails."""

import hashlib
import shutil

import pytest
from gitserver import GitServer
from kit import Repo

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
CONTENT = b"A large picture.\n"
DIGEST = hashlib.sha256(CONTENT).hexdigest()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{DIGEST}\nsize {len(CONTENT)}\n"
VENDOR = "skills/review/vendor"


def with_submodule(acme, tmp_path, url):
    far = Repo(tmp_path / "far")
    commit = far.commit({"lib/a.txt": "Pinned."})
    far.commit({"lib/a.txt": "Later."})
    acme.commit({".gitmodules": f'[submodule "v"]\n\tpath = {VENDOR}\n\turl = {url}\n'})
    acme.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{VENDOR}")
    acme.git("commit", "-qm", "Submodule")


def test_a_submodule_is_fetched_at_its_commit_and_its_url_shown(acme, project, tmp_path):
    with_submodule(acme, tmp_path, "../far")
    with GitServer(tmp_path) as server:
        said = project.ok("add", server.url("acme"), "--skill", "review", "--yes").err
        assert server.url("far") in said
    assert project.woven("review", "vendor/lib/a.txt") == "Pinned."
    shutil.rmtree(project.path / ".plugin-loom/effective")
    project.ok("sync", "--offline")
    assert project.codes("--strict", "--offline") == ["fetched-elsewhere"]


@pytest.mark.parametrize("url", ["https://other.example.invalid/far.git", "{local}", "file://{local}", "ext::true"])
def test_a_remote_source_takes_no_submodule_from_another_host_or_the_disk(acme, project, tmp_path, url):
    with_submodule(acme, tmp_path, url.format(local=(tmp_path / "far").as_posix()))
    with GitServer(tmp_path) as server:
        project.use("core: [review]", ref="main")
        project.edit("plugin-loom.yaml", "../acme", server.url("acme"))
        assert project.problems("sync") == ["content-missing"]
        assert "`exclude`" in project.fails("sync")
        project.edit("plugin-loom.yaml", "core: [review]", "core: [review]\n    exclude: [vendor]")
        assert project.problems("sync") == []


@needs_lfs
def test_an_lfs_file_is_fetched_and_kept_in_the_cache(acme, project):
    acme.commit({"skills/review/a.png": POINTER}, tag="v1.0.0")
    acme.write({f".git/lfs/objects/{DIGEST[:2]}/{DIGEST[2:4]}/{DIGEST}": CONTENT})
    project.use("core: [review]", "accept: {lfs-pointer: [acme/review], submodule: [acme/review]}")
    project.ok("sync")
    assert project.woven("review", "a.png") == CONTENT.decode()
    project.ok("clean", "--cache")
    shutil.rmtree(project.path / ".plugin-loom/effective", ignore_errors=True)
    project.ok("sync", "--offline")
    project.ok("check", "--strict")


@pytest.mark.parametrize("files", [{}, {".lfsconfig": "[lfs]\n\turl = https://other.example.invalid/lfs\n"}])
def test_lfs_content_that_cannot_be_had_is_an_error(acme, project, files):
    acme.commit({"skills/review/a.png": POINTER} | files, tag="v1.0.0")
    project.use("core: [review]")
    assert project.problems("sync") == ["content-missing"]
    project.use('core: [review]\nexclude: ["*.png"]')
    assert project.problems("sync") == []
