import json
import subprocess
import sys
from pathlib import Path

import pytest
from kit import Executable, Repo, skill, skills

from plugin_loom.project.addresses import covers

CONFIG = "plugin-loom.yaml"


@pytest.mark.parametrize(
    "repo",
    [
        "https://github.com/acme/skills.git",
        "HTTPS://GitHub.com/ACME/skills/",
        "https://github.com:443/acme/skills",
        "https://someone@github.com/acme/skills",
        "git@github.com:acme/skills.git",
        "ssh://git@github.com:22/acme/group/skills",
    ],
)
def test_a_pattern_covers_each_spelling_of_its_repositories(repo):
    assert covers("https://github.com/acme/*", repo, Path("/project"))


@pytest.mark.parametrize(
    "repo",
    [
        "https://github.com/acme-evil/skills",
        "https://github.com/acme",
        "https://github.com/acme/../evil/skills",
        "https://github.com/acme/%2e%2e/evil/skills",
        "https://github.com/acme/%252e%252e/evil",
        "https://github.com/acme/..%2fevil",
        "https://github.com/acme/..\\evil",
        "https://github.com/acme/..;/evil",
        "git@github.com:acme/../evil/skills",
        "https://github.com:8443/acme/skills",
        "https://github.com@evil.example/acme/skills",
        "https://evil.example#@github.com/acme/skills",
        "https://evil.example\\@github.com/acme/skills",
        "https://github.com.evil.example/acme/skills",
        "https://evil.example/github.com/acme/skills",
        "https://g\u0131thub.com/acme/skills",
        "http://github.com/acme/skills",
        "evil@github.com:acme/skills",
        "helper::https://github.com/acme/skills",
        "github.com/acme/skills",
    ],
)
def test_a_pattern_cannot_be_dodged(repo):
    assert not covers("https://github.com/acme/*", repo, Path("/project"))


def test_a_star_in_the_host_stays_there_and_other_hosts_mind_case():
    assert covers("https://*.acme.example/ai/*", "git@git.acme.example:ai/x", Path())
    assert not covers("https://*.acme.example/ai/*", "https://evil.example/x.acme.example/ai/x", Path())
    assert not covers("https://*.acme.example/ai/*", "https://git.acme.example/AI/x", Path())
    assert not covers("../ok/*", "../ok/../evil", Path("/top/project"))


def extending(project, tmp_path, policy, rest=""):
    Repo(tmp_path / "standard").commit({CONFIG: f"version: 2\npolicy:\n  {policy}\n"}, tag="v1")
    project.write({CONFIG: "version: 2\nextends:\n  - {repo: ../standard, ref: v1}\n" + rest})


def test_a_source_outside_the_policy_is_never_contacted(project, acme, tmp_path):
    Repo(tmp_path / "other").commit(skills("x"))
    extending(project, tmp_path, "allowSources: [../acme]", 'policy: {allowSources: ["../*"]}\n')
    project.ok("add", "../acme", "--skill", "review", "--yes")
    said = project.fails("add", "../other", "--all", "--yes", "--verbose")
    assert "`allowSources` at base:standard/plugin-loom.yaml:3" in said
    project.edit(CONFIG, "sources:\n", "sources:\n  - {id: other, repo: ../other, core: ['*']}\n")
    for verb in ("sync", "update", "check", "outdated"):
        assert "policy-source" in project.problems(verb)
    assert not list(project.path.glob(".plugin-loom/cache/git/*other-*"))


def test_a_bases_policy_covers_later_bases(project, tmp_path):
    extending(project, tmp_path, "allowSources: [../acme]", "  - {repo: ../absent}\n")
    assert project.problems("sync") == project.problems("update") == ["policy-source"]


def test_policy_covers_a_marketplaces_entries(project, acme):
    entry = {"name": "far", "source": {"source": "url", "url": "https://far.invalid/plugin.git"}}
    acme.commit({".claude-plugin/marketplace.json": json.dumps({"name": "m", "plugins": [entry]})}, tag="v1.0.0")
    project.use_newest(rest="policy: {allowSources: [../acme]}")
    assert project.problems("add", "acme", "--plugin", "far", "--yes") == ["policy-source"]


@pytest.mark.parametrize(
    ("stated", "codes"),
    [
        ("mit", []),
        ("GPL-3.0-only OR MIT", []),
        ("Apache-2.0 WITH LLVM-exception", []),
        ("MIT AND GPL-3.0-only", ["policy-license"]),
        ("Ask us", ["policy-license"]),
        ("", ["policy-license"]),
    ],
)
def test_only_listed_licences_are_allowed(project, acme, stated, codes):
    acme.commit({"skills/review/SKILL.md": skill("review", extra=f"license: {stated}\n")}, tag="v1.0.0")
    project.use_newest(rest="policy: {allowLicenses: [MIT, Apache-2.0]}")
    assert project.problems("sync") == codes


@pytest.mark.parametrize("rule", ["allowLicenses: [MTI]", "allowSources: ['https://x/../*']", "deny: [servers]"])
def test_a_mistyped_rule_is_an_error_at_its_line(project, acme, rule):
    project.use_newest(rest=f"policy:\n  {rule}")
    [problem] = project.run("sync", "--json").json["problems"]
    assert (problem["code"], problem["line"]) == ("config-invalid", 8)


@pytest.mark.parametrize(
    ("word", "files"),
    [
        ("executables", {"skills/review/run": Executable("x")}),
        ("executables", {"skills/review/run.py": "x"}),
        ("executables", {"skills/review/SKILL.md": skill("review", "!`date`")}),
        ("hooks", {"skills/review/SKILL.md": skill("review", extra="hooks: {Stop: [{command: x}]}\n")}),
        ("mcp", {"skills/review/SKILL.md": skill("review", extra="mcpServers: [x]\n")}),
    ],
)
def test_deny_stops_an_update_that_brings_it(project, acme, word, files):
    project.use_newest(rest=f"policy: {{deny: [{word}]}}")
    project.ok("sync")
    acme.commit(files, tag="v2.0.0")
    assert "against `deny` at plugin-loom.yaml:7" in project.fails("update", "--latest")


def test_a_project_cannot_loosen_what_a_base_denies(project, acme, tmp_path):
    extending(project, tmp_path, "deny: [mcp, branches]", "policy: {deny: []}\n")
    assert project.problems("add", "--mcp", "db", "--yes", "--url", "https://db.invalid") == ["policy-denied"]
    assert project.problems("add", "../acme", "--skill", "review", "--yes") == ["policy-denied"]
    project.ok("add", "../acme", "--ref", "v1.0.0", "--skill", "review", "--yes")
    project.clone().ok("check", "--offline")


def test_check_without_a_licence_rule_loads_no_licence_library(project, acme):
    project.use_newest(rest="policy: {deny: [mcp]}")
    project.ok("sync")
    words = [sys.executable, "-X", "importtime", "-m", "plugin_loom", "check"]
    imports = subprocess.run(words, cwd=project.path, capture_output=True, text=True, check=True).stderr
    assert "license_expression" not in imports and "identify" not in imports


def test_a_branch_that_passed_offline_is_judged_by_the_next_sync(project, acme):
    project.use_newest(ref="main")
    project.ok("sync")
    project.use_newest(rest="policy: {deny: [branches]}", ref="main")
    project.ok("sync", "--offline")
    assert project.problems("sync") == ["policy-denied"]
