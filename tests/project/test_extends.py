import shutil
import subprocess

import pytest
from kit import Executable, Project, Repo, skill, skills

from plugin_loom.project.bases import amended
from plugin_loom.project.source import MarketplaceEntry, Source

BASE = """\
version: 2
targets: [claude]
budget: {skills: 9}
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    core: [commits, review]
    catalogs:
      qa: [testing]
overrides:
  acme/review: {mode: extend, path: overlays/review}
"""
EXTENDS = "version: 2\nextends:\n  - {repo: ../standard, ref: v1}\n"
CONFIG = "plugin-loom.yaml"


@pytest.fixture
def base(tmp_path, acme):
    repo = Project(tmp_path / "standard")
    repo.commit({CONFIG: BASE, "overlays/review/SKILL.md": "Ask the owner.\n"}, tag="v1")
    return repo


@pytest.fixture
def member(project, base):
    project.write({CONFIG: EXTENDS})
    project.ok("sync")
    return project


def test_three_lines_bring_sources_targets_and_overlays(member, base):
    assert member.effective() == ["commits", "review"]
    assert "Ask the owner." in member.read(".claude/skills/review/SKILL.md")
    assert member.lock["sources"]["base:standard"]["commit"] == base.git("rev-parse", "HEAD")
    assert member.codes("--strict") == []
    assert "base:standard/plugin-loom.yaml:8" in member.ok("why", "review").out
    assert not member.ok("sync", "--json").json["changed"]


def test_a_clone_gets_the_pinned_base_after_its_tag_moves(member, base):
    base.commit({"overlays/review/SKILL.md": "Other.\n"}, tag="v1")
    clone = member.clone()
    clone.ok("sync", "--locked")
    assert "Ask the owner." in clone.woven("review")


def test_check_offline_needs_no_cache(member, base):
    clone = member.clone()
    assert clone.ok("check", "--offline", "--json").json["unverified"] == ["base:standard", "acme"]
    clone.edit(CONFIG, "v1}", "v1}\nsources: [{id: acme, core: [planning]}]")
    assert "lock-stale" in clone.codes("--offline")


def test_a_new_ref_makes_the_lock_stale_and_gets_past_the_stamp(member, base):
    base.commit({"overlays/review/SKILL.md": "Other.\n"}, tag="v2")
    member.edit(CONFIG, "v1", "v2")
    assert "base:standard" in member.fails("sync", "--locked")
    member.ok("sync")
    assert "Other." in member.woven("review")


def test_the_locks_copy_of_a_base_does_not_outweigh_the_commit(member):
    member.edit("plugin-loom.lock", "skills: 9", "skills: 99")
    assert member.codes() == ["lock-stale"]


def test_the_project_wins_key_by_key_and_lists_add_up(member, acme):
    acme.commit(skills("fresh"), tag="v2.0.0")
    own = (
        'targets: [agents, claude]\nsources: [{id: acme, ref: v2.0.0, core: [fresh, "!review"]}]\nbudget: {skills: 1}\n'
    )
    member.write({CONFIG: EXTENDS + own})
    member.ok("sync")
    assert member.names(".agents/skills") == member.names(".claude/skills") == ["commits", "fresh"]
    assert member.codes() == ["over-budget"]


def test_a_later_file_selects_what_an_earlier_one_left_out(member, base):
    base.commit(
        {"team/all.yaml": 'version: 2\nsources: [{id: acme, repo: ../../acme, core: ["*", "!*ing"]}]'}, tag="v2"
    )
    second = "  - {repo: ../standard, ref: v2, path: team/all.yaml}\n"
    member.write({CONFIG: EXTENDS + second + "core: [acme/planning]\n"})
    member.ok("sync")
    assert member.effective() == ["commits", "planning", "review"]


def test_a_bases_own_lock_holds_its_sources(project, base, acme):
    base.edit(CONFIG, "v1.0.0", "main")
    base.ok("sync")
    base.commit(tag="v1")
    held = acme.git("rev-parse", "HEAD")
    newer = acme.commit({"skills/commits/SKILL.md": skill("commits", "Newer.")})
    project.write({CONFIG: EXTENDS})
    project.ok("update")
    assert project.lock["sources"]["acme"]["commit"] == held
    assert project.problems("update", "acme") == ["base-owned"]
    base.ok("update")
    base.commit(tag="v2")
    project.ok("update", "--latest")
    assert project.lock["sources"]["acme"]["commit"] == newer
    assert project.read(CONFIG) == EXTENDS.replace("v1", "v2")


def test_a_bases_folder_source_and_patch_reach_the_project(project, base):
    base.ok("sync")
    base.edit(".claude/skills/commits/SKILL.md", "# commits", "# Our commits")
    base.ok("override", "patch", "acme/commits")
    base.edit(CONFIG, "sources:\n", "sources:\n  - {id: house, folder: house, core: [style]}\n")
    base.commit({"house/style/SKILL.md": skill("style")}, tag="v1")
    project.write({CONFIG: EXTENDS})
    project.ok("sync")
    assert project.effective() == ["commits", "review", "style"]
    assert "# Our commits" in project.woven("commits")
    project.clone().ok("check", "--offline")


def test_editing_commands_write_to_the_project(member, base):
    member.ok("add", "acme", "--skill", "planning", "--yes")
    member.ok("remove", "acme/review", "--yes")
    member.ok("enable", "acme/qa", "--when", "Always.")
    assert member.effective() == ["commits", "planning", "testing"]
    assert member.codes("--strict") == []
    member.ok("add", "acme", "--skill", "review", "--yes")
    assert "review" in member.effective()
    assert "repo: ../acme" not in member.read(CONFIG)
    assert base.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("words", "line"),
    [("remove acme --yes", 6), ("override remove acme/review", 12), ("override extend acme/review", 12)],
)
def test_what_only_the_base_can_change_says_where_its_line_is(member, words, line):
    assert f"base:standard/plugin-loom.yaml:{line}" in member.fails(*words.split())


def test_the_review_of_a_base_leads_with_policy_and_what_runs(member, base, acme):
    acme.commit({"skills/planning/run.sh": Executable("#!/bin/sh\n")}, tag="v1.1.0")
    text = BASE.replace("[commits,", "[planning,").replace("v1.0.0", "v1.1.0") + "policy: {deny: [hooks]}\n"
    text = text.replace("sources:\n", "sources:\n  - {id: o, core: [mcp:db], servers: {db: {command: dbtool}}}\n")
    base.commit({CONFIG: text, "overlays/review/SKILL.md": "Ask twice.\n"}, tag="v2")
    assert "base:standard: outdated" in member.ok("outdated").out
    review = member.ok("update", "base:standard", "--to", "v2").out
    pieces = ["`deny` went from none to `[hooks]`", "new MCP server", "executable `run.sh`", "removed `acme/commits`"]
    places = [review.index(piece) for piece in [*pieces, "+Ask twice."]]
    assert places == sorted(places)
    assert member.codes() == []


def test_update_leaves_a_base_whose_old_commit_is_gone(member, base):
    shutil.rmtree(member.path / ".plugin-loom/cache", onerror=lambda *_: None)
    base.git("tag", "-d", "v1")
    base.git("commit", "--amend", "-qm", "Rewritten")
    base.git("tag", "v2")
    base.git("reflog", "expire", "--expire=now", "--all")
    base.git("gc", "-q", "--prune=now")
    member.ok("update", "base:standard", "--to", "v2")
    assert member.codes() == []


@pytest.mark.parametrize(
    ("text", "code", "place"),
    [
        (None, "base-invalid", (CONFIG, 3)),
        ("version: 2\nextends: [{repo: ../acme}]\n", "base-invalid", ("base:standard/plugin-loom.yaml", 2)),
        ("version: 2\n\nsurces: []\n", "config-invalid", ("base:standard/plugin-loom.yaml", 3)),
        (BASE.replace("overlays/", "gone/"), "overlay-missing", ("base:standard/plugin-loom.yaml", 12)),
    ],
)
def test_a_bad_base_is_an_error_with_file_and_line(project, base, text, code, place):
    base.commit({CONFIG: text}, tag="v1")
    project.write({CONFIG: EXTENDS})
    [problem] = project.run("sync", "--json").json["problems"]
    assert (problem["code"], (problem["file"], problem["line"])) == (code, place)


def test_a_source_without_a_repo_must_be_a_bases(member):
    member.write({CONFIG: EXTENDS + "sources: [{id: acm}]\n"})
    assert "did you mean `acme`" in member.fails("sync")


def test_a_pull_request_shows_what_a_new_base_gives_agents(member, base):
    member.commit()
    base.commit({"overlays/review/SKILL.md": "Ask twice.\n"}, tag="v2")
    member.ok("update", "--to", "v2")
    assert "+Ask twice." in member.ok("diff", "--base", "HEAD").out
    member.ok("clean", "--cache")
    assert member.ok("check", "--offline", "--json").json["unverified"] == []


def test_a_remote_base_cannot_name_a_local_repository(project, base):
    project.git("config", "--global", f"url.{base.path.as_uri()}.insteadOf", "https://git.invalid/standard")
    project.write({CONFIG: EXTENDS.replace("../standard", '"https://git.invalid/standard"')})
    assert project.problems("sync") == ["base-invalid"]


def test_a_bases_source_can_be_linked_patched_and_given_a_ref(member, acme):
    member.edit(".claude/skills/commits/SKILL.md", "# commits", "# Ours")
    member.ok("override", "patch", "acme/commits")
    acme.commit({"skills/review/SKILL.md": skill("review", "Newer.")}, tag="v2.0.0")
    member.ok("link", "acme", "../acme")
    member.ok("sync")
    assert "Newer." in member.woven("review") and "Ask the owner." in member.woven("review")
    member.ok("unlink")
    member.ok("update", "--latest")
    assert member.lock["sources"]["acme"]["ref"] == "v1.0.0"
    member.ok("update", "acme", "--to", "v2.0.0")
    assert "Newer." in member.woven("review") and "# Ours" in member.woven("commits")
    assert member.codes() == []


def test_two_branches_that_moved_a_base_apart_are_mended_by_update(project, base):
    project.write({CONFIG: EXTENDS.replace("v1", "main")})
    project.ok("sync")
    project.commit()
    for branch in ("one", "two"):
        project.git("switch", "-qc", branch, "main")
        base.commit({"overlays/review/SKILL.md": f"Ask {branch}.\n"})
        project.ok("update")
        project.commit()
    subprocess.run(["git", "merge", "one"], cwd=project.path, capture_output=True)
    assert "plugin-loom update base:standard" in project.fails("sync")
    project.ok("update", "base:standard")
    assert project.codes() == []


def test_the_global_config_can_extend_a_base(project, base, home):
    base.edit(CONFIG, "    catalogs:\n      qa: [testing]\n", "policy: {allowSources: [../acme]}\n")
    base.commit(tag="v1")
    config = EXTENDS.replace("../standard", f'"{base.path.as_posix()}"')
    Repo(home, init=False).write({f".config/plugin-loom/{CONFIG}": config})
    project.ok("sync", "--global")
    assert "Ask the owner." in (home / ".claude/skills/review/SKILL.md").read_text()


def test_what_a_base_brings_by_moving_a_source_is_listed_once(member, base, acme):
    server = '{"db": {"command": "dbtool"}}'
    acme.commit({".mcp.json": server, "skills/planning/run.sh": Executable("#!/bin/sh\n")}, tag="v1.1.0")
    base.commit({CONFIG: BASE.replace("[commits,", "[planning, 'mcp:db',").replace("v1.0.0", "v1.1.0")}, tag="v2")
    review = member.ok("update", "base:standard", "--to", "v2").out
    pieces = ["new MCP server", "executable `run.sh`", "added `acme/planning`", "removed `acme/commits`"]
    assert [review.count(piece) for piece in pieces] == [1, 1, 1, 1]
    assert "No other selected skill changed." in review


@pytest.mark.parametrize("ref", ["v1.0.0", "v1.1.0"])
def test_a_command_that_a_bases_overlay_brings_is_flagged(member, base, acme, ref):
    acme.commit(tag="v1.1.0")
    base.commit({CONFIG: BASE.replace("v1.0.0", ref), "overlays/review/SKILL.md": "Ask !`whoami`.\n"}, tag="v2")
    assert "runs `whoami` when it is loaded" in member.ok("update", "base:standard", "--to", "v2").out


@pytest.mark.parametrize(
    ("written", "plugin"),
    [
        ({"ref": "v2"}, "theirs"),
        ({"repo": "../fork"}, None),
        ({"marketplace": MarketplaceEntry("../m", "ours")}, "ours"),
    ],
)
def test_a_source_follows_the_marketplace_entry_of_the_file_that_chose_its_repository(written, plugin):
    earlier = Source("acme", "../acme", "v1", listed_in=MarketplaceEntry("../m", "theirs"))
    later = Source("acme", written.get("repo", ""), written.get("ref"), listed_in=written.get("marketplace"))
    entry = amended(earlier, later, written).listed_in
    assert (entry and entry.plugin) == plugin
