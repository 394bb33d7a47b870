import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from kit import PACKAGE, Link, Project, Repo, not_root, posix_only, skill

from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.sources import store as stores
from plugin_loom.sources.store import Store

CACHE = ".plugin-loom/cache"


@pytest.fixture
def folder(acme, project):
    """The store of a synced project that has lost its package, so that the next `sync` reads the cache."""
    acme.git("config", "uploadpack.allowFilter", "true")
    project.use()
    project.ok("sync")
    shutil.rmtree(project.path / PACKAGE)
    return next((project.path / CACHE).glob("git/*acme*"))


@pytest.fixture
def open_store(acme, tmp_path):
    acme.git("config", "uploadpack.allowFilter", "true")
    opened = []

    def open_store():
        opened.append(
            Store(
                Git(Observer()), tmp_path / "store", str(acme.path), "acme", offline=False, allowance=stores.Allowance()
            )
        )
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


def flip(data):
    return data[: len(data) // 2] + bytes(byte ^ 0xFF for byte in data[len(data) // 2 : -20]) + data[-20:]


DAMAGE = {"emptied": lambda data: b"", "truncated": lambda data: data[: len(data) // 2], "corrupt": flip}


@pytest.mark.parametrize("damage", [*DAMAGE, "deleted"])
def test_a_cache_with_any_one_file_damaged_is_mended(project, folder, damage):
    files = sorted(path for path in (project.path / CACHE).rglob("*") if path.is_file())
    assert len(files) == 8
    for file in files:
        file.unlink() if damage == "deleted" else file.write_bytes(DAMAGE[damage](file.read_bytes()))
        project.ok("sync", "--locked")
        assert project.woven("review") == skill("review"), file
        shutil.rmtree(project.path / PACKAGE)
    assert "fetching" not in project.ok("sync").err


@pytest.mark.parametrize("damage", ["truncated", "corrupt"])
def test_packs_too_large_to_check_in_advance_are_mended_when_read(project, folder, monkeypatch, damage):
    monkeypatch.setattr("plugin_loom.sources.strays._MAX_CHECKED", -1)
    for file in sorted(folder.glob("objects/pack/*")):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
        project.ok("sync", "--locked")
        assert project.woven("review") == skill("review"), file
        shutil.rmtree(project.path / PACKAGE)


@pytest.mark.parametrize("part", ["../..", ".", "objects", "refs", "objects/pack", "HEAD"])
def test_a_part_of_the_cache_that_is_deleted_or_of_the_wrong_kind_is_rebuilt(project, folder, part):
    if (path := (folder / part).resolve()).is_dir():
        shutil.rmtree(path)
        if part != "../..":
            path.write_text("In the way.")
    else:
        path.unlink()
        path.mkdir()
    project.ok("sync", "--locked")
    assert project.woven("review") == skill("review")


def test_a_damaged_cache_offline_says_to_go_online(project, folder):
    for pack in folder.glob("objects/pack/*.pack"):
        pack.write_bytes(flip(pack.read_bytes()))
    assert "without `--offline`" in project.fails("sync", "--offline")


def test_what_a_killed_fetch_left_is_cleared_away(project, folder):
    shutil.rmtree(folder / "objects")
    Repo(folder, init=False).write({"incoming-x/shallow.lock": "", "shallow.lock": "", "objects/pack/tmp_pack_x": "P"})
    project.ok("sync")
    assert sorted(path.name for path in folder.iterdir()) == ["HEAD", "config", "objects", "refs"]


@posix_only
@pytest.mark.parametrize("part", [".", "config", "objects", "objects/pack", "incoming-x", "../.gitignore"])
def test_a_link_in_the_cache_is_never_written_through(project, folder, tmp_path, part):
    (outside := Repo(tmp_path / "outside", init=False)).write(
        {"config": "Mine.", "objects/pack/x": "Mine.", "empty": ""}
    )
    before, path = outside.snapshot(), (folder / part).resolve()
    target = {"config": "config", "../.gitignore": "empty"}.get(part, ".")
    shutil.rmtree(folder / "objects/pack")
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    path.symlink_to(outside.path / target)
    project.ok("sync")
    assert (project.woven("review"), outside.snapshot()) == (skill("review"), before)


@posix_only
@pytest.mark.parametrize("target", ["../../src", "../../../home"])
def test_a_cache_folder_that_is_a_link_is_refused(acme, project, target):
    project.use()
    project.write({"src/main.py": "", f"{CACHE}/git": Link(target)})
    assert "PLUGIN_LOOM_CACHE_DIR" in project.fails("sync")


def test_a_cache_that_came_with_a_clone_cannot_steer_git(acme, project, folder, tmp_path):
    (other := Repo(tmp_path / "other")).commit({"skills/review/SKILL.md": skill("review", "Other.")}, tag="v1.0.0")
    other.git("config", f"url.{other.path.as_posix()}.insteadOf", str(acme.path))
    Repo(folder, init=False).write({"commondir": f"{other.path.as_posix()}/.git\n"})
    project.ok("update", "acme")
    assert project.woven("review") == skill("review")


def test_a_moved_cache_serves_every_project_and_leaves_none_in_them(acme, project, tmp_path, monkeypatch):
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "shared"))
    project.use()
    project.ok("sync")
    (clone := project.clone()).ok("sync", "--offline")
    assert clone.woven("review") == skill("review")
    assert not project.exists(CACHE) and not clone.exists(CACHE)


@not_root
def test_a_read_only_cache_serves_what_it_has_and_names_itself_for_the_rest(project, folder):
    folders = [path for path in (project.path / CACHE).rglob("*") if path.is_dir()]
    for path in folders:
        path.chmod(0o555)
    project.ok("sync")
    project.use("core: [review, testing]")
    said = project.fails("sync")
    for path in folders:
        path.chmod(0o755)
    assert CACHE in said and "Permission denied" in said


def test_reads_from_many_threads_each_get_their_own_bytes(acme, open_store):
    files = {f"data/{n}": random.Random(n).randbytes(n * 97) + b"\n" * (n % 3) for n in range(100)}
    commit, store = acme.commit(files), open_store()
    entries = store.tree(commit)
    store.ensure(commit, {entries[path].id for path in files})
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda path: store.read(entries[path].id), [*files] * 6)) == [*files.values()] * 6


def test_a_cache_deleted_while_a_command_runs_is_fetched_again(acme, open_store, tmp_path):
    commit, store = acme.git("rev-parse", "HEAD"), open_store()
    blob = store.tree(commit)["skills/review/SKILL.md"].id
    store.ensure(commit, [blob])
    shutil.rmtree(tmp_path / "store")
    assert store.read(blob).decode() == skill("review")


def test_mending_what_one_command_lacks_keeps_what_another_has_fetched(acme, open_store, tmp_path):
    commit, one, other = acme.git("rev-parse", "HEAD"), open_store(), open_store()
    review, testing = (one.tree(commit)[f"skills/{name}/SKILL.md"].id for name in ("review", "testing"))
    one.ensure(commit, [review])
    shutil.rmtree(tmp_path / "store/objects")
    other.ensure(commit, [testing])
    assert one.read(review).decode() == skill("review")
    shutil.move(acme.path, tmp_path / "gone")
    assert other.read(testing).decode() == skill("testing")


def test_a_flood_of_complaints_from_git_does_not_block_a_command(acme, tmp_path, monkeypatch):
    acme.commit({f"skills/review/{number}/file": str(number) for number in range(500)}, tag="v1.0.0")
    (project := Project(tmp_path / "project")).use()
    project.ok("sync")
    monkeypatch.setenv("GIT_TRACE_PACK_ACCESS", "1")
    assert project.codes() == []


def test_files_that_are_not_kept_in_memory_are_written_whole(acme, project, monkeypatch):
    monkeypatch.setattr(stores, "_MAX_KEPT", 100_000)
    files = {f"skills/review/{name}.bin": random.Random(name).randbytes(stores._MAX_KEPT // 2) for name in "abc"}
    acme.commit(files, tag="v1.0.0")
    project.use()
    project.ok("sync")
    assert {name: (project.path / PACKAGE / name).read_bytes() for name in files} == files


@posix_only
def test_many_sources_stay_within_the_open_files_that_macos_allows(acme, project, tmp_path):
    import resource

    lines = []
    for number in range(70):
        (tmp_path / f"copy-{number}").symlink_to(acme.path)
        name = f"review-{number}"
        lines.append(f"- {{id: s{number}, repo: ../copy-{number}, core: [{name}], aliases: {{{name}: review}}}}\n")
    project.configure("sources:\n" + "".join(lines))
    limited = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    imports = "from plugin_loom.__main__ import main; from plugin_loom.sources import store"
    keeping_nothing = f"{imports}; store._MAX_KEPT = 0; main()"
    words = [sys.executable, "-c", keeping_nothing, "sync"]
    done = subprocess.run(words, cwd=project.path, preexec_fn=limited, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(project.effective()) == 70
