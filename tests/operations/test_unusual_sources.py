"""Sources with LFS, odd URLs, linked folders or broken headers."""

from gitserver import GitServer
from kit import Executable, Link, posix_only, skill

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"


def test_a_source_that_uses_lfs_elsewhere_needs_no_lfs(acme, project):
    """https://github.com/vercel-labs/skills/pull/987"""
    acme.commit({".gitattributes": "*.mp4 filter=lfs\n", "demo.mp4": POINTER})
    project.git("config", "--global", "filter.lfs.process", "false")
    project.git("config", "--global", "filter.lfs.required", "true")
    project.ok("add", "../acme", "--skill", "review", "--yes")
    assert project.woven("review") == skill("review")


def test_a_branch_with_a_slash_is_found_in_a_link_that_names_no_folder(acme, project):
    """https://github.com/vercel-labs/skills/issues/196"""
    acme.git("switch", "-qc", "copilot/scaffold")
    acme.commit({"skills/review/SKILL.md": skill("review", "New.")})
    acme.git("switch", "-q", "main")
    project.git("config", "--global", f"url.{acme.path.as_uri()}.insteadOf", "https://github.com/o/r.git")
    project.ok("add", "https://github.com/o/r/tree/copilot/scaffold", "--skill", "review", "--yes")
    assert project.woven("review") == skill("review", "New.")


@posix_only
def test_an_ssh_url_keeps_its_user_and_port(acme, project, monkeypatch):
    """https://github.com/microsoft/apm/issues/661 and https://github.com/microsoft/apm/issues/1383"""
    acme.write({"../ssh": Executable('#!/bin/sh\necho "$*" > "$0.log"\nfor last; do :; done\nexec sh -c "$last"\n')})
    monkeypatch.setenv("GIT_SSH", str(acme.path.parent / "ssh"))
    url = f"ssh://ada@127.0.0.1:7999{acme.path}"
    project.ok("add", url, "--as", "acme", "--skill", "review", "--yes")
    assert project.lock["sources"]["acme"]["repo"] == url
    assert "-p 7999 ada@127.0.0.1" in acme.read("../ssh.log")


@posix_only
def test_a_client_folder_that_links_to_another_gets_the_skill(acme, project):
    """https://github.com/vercel-labs/skills/issues/293"""
    project.write({".agents/skills/mine/SKILL.md": skill("mine"), ".claude/skills": Link("../.agents/skills")})
    project.ok("add", "../acme", "--skill", "review", "--yes")
    assert project.names(".claude/skills") == ["mine", "review"]
    assert project.read(".claude/skills/review/SKILL.md") == skill("review")
    assert project.codes() == []


def test_a_skill_with_a_broken_header_is_named_with_its_cause(acme, project):
    """https://github.com/smnandre/symfony-ux-skills/issues/11"""
    acme.commit({"skills/live/SKILL.md": skill("live", description="Use when: it is live")})
    project.ok("add", "../acme", "--skill", "live", "--yes")
    acme.commit({"skills/torn/SKILL.md": "---\nname: torn\ndescription: Never closed.\n"})
    assert "frontmatter" in project.fails("add", "../acme#HEAD", "--as", "new", "--skill", "torn", "--yes")


def test_a_web_site_is_told_from_a_repository(acme, project, tmp_path):
    """https://github.com/vercel-labs/skills/issues/666"""
    acme.write({"../site/info/refs": "<!doctype html>\n<title>Docs</title>\n"})
    with GitServer(tmp_path, dumb=True) as server:
        assert "answers with a web page" in project.fails("add", server.url("site"), "--list")
