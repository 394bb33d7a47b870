"""A skill that has been used."""

import itertools
import json
import shutil

import pytest
from fault_kit import Killed, disk_full, failing
from kit import PACKAGE, Project, skill

from plugin_loom.base import disk
from plugin_loom.pipeline.shortcut import unchanged

REVIEW = ".claude/skills/review"
DATA = {".env": "KEY=1\n", "node_modules/a/index.js": "a\n", "data/login.json": "{}\n", "cache/x.db": "rows\n"}
SHIPPED = {"skills/review/.gitignore": "/data/*.json\n", "skills/review/.env.example": "KEY=\n"}


@pytest.fixture
def used(acme, project):
    acme.commit(SHIPPED, tag="v1.0.0")
    acme.commit({"skills/review/SKILL.md": skill("review", "Second.")}, tag="v2")
    project.use('core: [review, commits]\nkeep: ["*.db"]', "targets: [claude]")
    project.ok("sync")
    project.write({f"{REVIEW}/{name}": text for name, text in DATA.items()})
    return project


def data_in(project, folder=REVIEW):
    return {name: project.read(f"{folder}/{name}") for name in DATA if project.exists(f"{folder}/{name}")}


def test_runtime_data_is_no_edit_and_stays_through_an_update(used):
    assert used.codes("--strict") == []
    assert not used.ok("diff", "--json").json["changed"]
    assert used.ok("update", "acme", "--to", "v2", "--json").json["problems"] == []
    assert "Second." in used.read(f"{REVIEW}/SKILL.md")
    assert data_in(used) == DATA
    assert not used.exists(".plugin-loom/rescued")


def test_the_shortcut_holds_and_reads_none_of_it(used, monkeypatch):
    for file in used.path.rglob(".env.example"):
        file.touch()
    read = []
    original = disk._hash
    monkeypatch.setattr(disk, "_hash", lambda where, mode: read.append(where) or original(where, mode))
    assert unchanged(used.path.resolve(), ".")
    assert any(path.endswith(".env.example") for path in read)
    assert [path for path in read if path.endswith(tuple(DATA))] == []


def test_a_shipped_file_that_matches_is_still_guarded(used):
    used.write({f"{REVIEW}/.env.example": "KEY=mine\n"})
    assert used.codes() == ["output-edited"]


def test_an_edit_is_captured_and_exported_without_it(used, tmp_path):
    used.edit(f"{REVIEW}/SKILL.md", "# review", "# Ours")
    assert "KEY=1" not in used.ok("diff").out
    used.ok("override", "patch", "acme/review")
    assert used.read(".plugin-loom/overrides/acme/review.patch").count("+++ ") == 1
    assert data_in(used) == DATA
    assert not used.exists(".plugin-loom/rescued")
    used.ok("export", tmp_path / "out")
    assert data_in(used, "../out/skills/review") == {}


def test_it_stays_when_an_edit_is_rescued(used):
    used.edit(f"{REVIEW}/SKILL.md", "# review", "# Ours")
    used.ok("sync")
    assert data_in(used) == DATA
    assert data_in(used, ".plugin-loom/rescued/review") == {}


def test_it_is_rescued_when_its_skill_goes(used):
    used.edit("plugin-loom.yaml", "review, ", "")
    assert "output-edited" not in used.codes()
    said = used.ok("sync").err
    assert "held `.env`" in said
    assert "edited" not in said
    assert data_in(used, ".plugin-loom/rescued/review") == DATA


def test_the_package_keeps_it_too(used):
    used.write({f"{PACKAGE}/skills/review/.venv/bin/python": "x"})
    used.ok("update", "acme", "--to", "v2")
    assert used.woven("review", ".venv/bin/python") == "x"


def test_a_file_that_upstream_starts_to_ship_is_rescued(used, acme):
    acme.commit({"skills/review/cache/x.db": "theirs\n"}, tag="v3")
    used.ok("update", "acme", "--to", "v3")
    assert used.read(".plugin-loom/rescued/review/cache/x.db") == "rows\n"
    assert data_in(used) == DATA | {"cache/x.db": "theirs\n"}


def tracked(project):
    project.commit()
    return [path.removeprefix(f"{REVIEW}/") for path in project.git("ls-files", REVIEW).splitlines()]


def test_git_never_sees_it_in_committed_output_even_in_a_clone_that_never_synced(used):
    used.edit("plugin-loom.yaml", "version: 1", "version: 2\ncommitTargets: true")
    used.ok("sync")
    clone = used.clone()
    clone.write({f"{REVIEW}/{name}": text for name, text in DATA.items()})
    assert tracked(clone) == tracked(used) == [".env.example", ".gitignore", "SKILL.md"]
    assert clone.codes("--strict") == []


def test_under_version_1_git_does_not_see_it_either(acme, project):
    project.use(rest="targets: [claude]\ncommitTargets: true")
    project.ok("sync")
    project.commit()
    project.write({f"{REVIEW}/.env": "KEY=1\n"})
    assert project.git("status", "--porcelain") == ""
    assert project.codes() == []


def rename_number(number):
    seen = itertools.count(1)
    return lambda event, _: event == "os.rename" and next(seen) == number


@pytest.mark.parametrize("fault", [Killed, disk_full])
def test_it_survives_a_fault_at_every_step(used, fault):
    used.edit("plugin-loom.yaml", "review, commits", "review")
    used.ok("update", "acme", "--to", "v2")
    used.edit("plugin-loom.yaml", "ref: v2", "ref: v1.0.0")
    copy = Project(used.path.with_name("copy"), init=False)
    for number in itertools.count(1):
        shutil.rmtree(copy.path)
        shutil.copytree(used.path, copy.path)
        with failing(copy, rename_number(number), fault) as steps:
            copy.run("sync")
        copy.ok("sync")
        assert data_in(copy) == DATA, number
        assert not copy.exists(".plugin-loom/rescued"), number
        if sum(event == "os.rename" for event, _ in steps) < number:
            break
    assert number > len(DATA) + 4


def killed_while_carrying(project):
    with failing(project, lambda event, path: event == "os.rename" and path.endswith("/.env")):
        project.run("update", "acme", "--to", "v2")


def test_it_is_rescued_if_the_journal_is_lost(used):
    killed_while_carrying(used)
    used.write({".plugin-loom/staging/journal.json": None})
    assert ".plugin-loom/rescued/review" in used.ok("sync").err
    assert data_in(used, ".plugin-loom/rescued/review") == DATA


def test_a_journal_of_the_first_release_is_finished(acme, project):
    project.use()
    with failing(project, lambda event, path: event == "os.rename" and path.endswith("new-0")):
        project.run("sync")
    journal = json.loads(project.read(".plugin-loom/staging/journal.json"))
    journal["moves"] = [row[:5] for row in journal["moves"]]
    project.write({".plugin-loom/staging/journal.json": json.dumps(journal)})
    assert "finished the writes" in project.ok("sync").err


def test_a_backup_stays_and_is_rescued_with_its_skill(used):
    used.write({".claude/skills/commits/notes.bak": "Mine.\n", ".claude/skills/planning/SKILL.md.bak": "Old.\n"})
    used.edit("plugin-loom.yaml", "commits", "planning")
    used.ok("sync")
    assert used.read(".plugin-loom/rescued/commits/notes.bak") == "Mine.\n"
    assert used.read(".claude/skills/planning/SKILL.md.bak") == "Old.\n"
