"""Input that is easy to get subtly wrong gives the right result, or an error, with no option given."""

import json

import pytest
from kit import Repo, enabling, skill, skills
from plugin_kit import claude_plugin, hooks_file, marketplace

from plugin_loom.content import frontmatter

MINE = ".plugin-loom/local-skills/mine"
CATALOG = "catalogs: {qa: [testing]}"


@pytest.mark.parametrize("branch", ["main", "stable"])
def test_a_pin_stays_on_its_branch_when_a_tag_takes_the_name(project, acme, branch):
    old = acme.git("rev-parse", "HEAD")
    acme.commit({"skills/review/SKILL.md": skill("review", "Second.")})
    acme.git("branch", "stable")
    project.use(ref=branch)
    project.ok("sync")
    newest = acme.commit({"skills/review/SKILL.md": skill("review", "Third.")})
    acme.git("branch", "-f", "stable")
    acme.git("tag", branch, old)
    assert project.problems("update", "acme") == []
    assert project.lock["sources"]["acme"]["commit"] == newest


def test_a_pin_stays_on_a_tag_that_won_over_a_branch(project, acme):
    tagged = acme.commit(tag="main")
    acme.commit({"skills/review/SKILL.md": skill("review", "Second.")})
    project.use(ref="main")
    project.ok("sync")
    clone = project.clone()
    clone.ok("update", "acme")
    assert clone.lock["sources"]["acme"]["commit"] == tagged
    clone.ok("check")


@pytest.mark.parametrize("typed", ["deploy_prod", "Deploy-Prod", "deploy-prd", "deploy_*", "acme/deploy-prod"])
def test_an_exclusion_that_nearly_matches_is_an_error(project, acme, typed):
    acme.commit(skills("deploy-prod"), tag="v1.0.0")
    project.use(f'core: ["*", "!{typed}"]')
    assert "`!deploy-prod`" in project.fails("sync")


def test_a_missing_root_agent_file_uninstalls_nothing_and_enable_creates_it(project, acme):
    project.use(CATALOG, "rootAgentFile: RULES.md")
    assert "RULES.md" in project.fails("sync")
    project.ok("enable", "acme/qa", "--when", "Always.")
    assert project.effective() == ["testing"]


def test_the_keys_of_an_extend_overlay_are_merged(project, acme):
    upstream = skill("review", extra="metadata:\n  a: one\nallowed-tools:\n  - Read\n").replace("\n", "\r\n")
    acme.commit({"skills/review/SKILL.md": upstream}, tag="v1.0.0")
    project.use(rest="overrides: {acme/review: {mode: extend, path: more}}")
    project.write({"more/SKILL.md": "---\ndisable-model-invocation: true\nmetadata: {b: two}\n---\nMore.\n"})
    project.ok("sync")
    document = frontmatter.read(project.woven("review"))
    assert document.fields.data() == {
        "name": "review",
        "description": "Use for review.",
        "metadata": {"a": "one", "b": "two"},
        "allowed-tools": ["Read"],
        "disable-model-invocation": "true",
    }
    assert document.body.endswith("More.\r\n")


def test_an_edited_copy_of_an_older_version_does_not_undo_a_later_fix(project, acme):
    old = skill("review", "Bug.\n\nOne.\n\nTwo.\n\nThree.")
    acme.commit({"skills/review/SKILL.md": old})
    acme.commit({"skills/review/SKILL.md": old.replace("Bug", "Fixed")}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    project.write({"draft/SKILL.md": old.replace("Three", "Ours")})
    assert project.problems("override", "patch", "acme/review", "--from", "draft", "--offline") == ["base-unknown"]
    assert not project.exists(".plugin-loom/overrides")
    project.ok("override", "patch", "acme/review", "--from", "draft")
    assert project.woven("review") == old.replace("Bug", "Fixed").replace("Three", "Ours")


@pytest.mark.parametrize(
    ("folder", "config"), [(MINE, ""), ("kit/mine", "sources: [{id: own, folder: kit, core: [mine]}]")]
)
@pytest.mark.parametrize("rule", ["* -text", "*.bat text eol=crlf"])
def test_fixed_line_ends_and_tracked_backups_arrive_as_they_are(project, folder, config, rule):
    project.configure(config)
    files = {"SKILL.md": skill("mine"), "run.bat": "echo\r\n", "sample.bak": "Sample."}
    project.write({".gitattributes": f"{rule}\n", **{f"{folder}/{name}": text for name, text in files.items()}})
    project.ok("sync")
    project.ok("sync")
    project.commit()
    project.ok("sync")
    assert {name: project.woven("mine", name) for name in files} == files
    project.clone("clone", "-c", "core.autocrlf=true").ok("check")


def test_a_file_outside_the_sources_path_is_carried(project, acme):
    files = {"skills/review/SKILL.md": skill("review", "[Rules](../../shared/rules.md)")}
    acme.commit(files | {"shared/rules.md": "[More](more.md)", "shared/more.md": "More."}, tag="v1.0.0")
    project.use("path: skills\ncore: [review]")
    assert project.problems("sync") == []
    assert "(_plugin/_repository/shared/rules.md)" in project.woven("review")
    assert project.woven("review", "_plugin/_repository/shared/more.md") == "More."


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when a title has issue #12 in it.", "Use when a title has issue #12 in it."),
        ("Use for\n  issue #12.", "Use for issue #12."),
        ("#1 for reviews.", "#1 for reviews."),
        ("Use for reviews. # See #12.", "Use for reviews."),
        ('"Use for #12." #quoted', "Use for #12."),
    ],
)
def test_a_description_keeps_its_hash_sign(written, meant):
    repaired = frontmatter.read(skill("review", description=written)).text
    assert frontmatter.read(repaired).description == meant


@pytest.mark.parametrize(
    "files",
    [
        {"ops/agents.md": enabling("acme/qa")},
        {"CLAUDE.md": enabling("acme/qa")},
        {".github/copilot-instructions.md": enabling("acme/qa")},
        {"ops/AGENTS.md": enabling("acme/qa")},
        {"AGENTS.md": "Enable catalogs:\n\n- acme/qa\n"},
        *({"AGENTS.md": f"## Plugin Loom\n\n{line}\n"} for line in ("- Enable acme/qa", "> - acme/qa", "| acme/qa |")),
        *({"AGENTS.md": f"## Plugin Loom\n\n{line}\n"} for line in ("    - acme/qa", "- acme:qa", "Use acme / qa.")),
    ],
)
def test_a_line_that_was_meant_to_enable_a_catalog_warns(project, acme, files):
    project.use(CATALOG)
    project.write({".gitignore": "/ops/AGENTS.md\n"})
    assert project.problems("sync") == []
    project.write(files)
    assert project.problems("sync") in (["catalog-in-prose"], ["ignored-file"])


def test_a_copy_of_the_agent_file_for_another_client_does_not_warn(project, acme):
    project.use(CATALOG)
    project.write(dict.fromkeys(("AGENTS.md", "CLAUDE.md"), enabling("acme/qa")))
    assert project.problems("sync") == []


def test_an_agent_file_is_not_cut_off_at_a_deep_list(project, acme):
    project.use(CATALOG)
    project.write({"AGENTS.md": "- " * 20 + "deep\n\n" + enabling("acme/qa")})
    project.ok("sync")
    assert project.effective() == ["testing"]
    project.write({"AGENTS.md": "- " * 30 + "deep\n\n" + enabling("acme/qa")})
    assert project.problems("sync") == ["limit"]


def test_a_sources_json_is_read_as_a_clients_is(project, acme):
    acme.commit({".mcp.json": '// Ours.\n{"mcpServers": {"db": {"command": "serve"},},}'}, tag="v1.0.0")
    acme.commit({".mcp.json": "{\n'mcpServers': {}}"}, tag="v2.0.0")
    project.use('core: ["mcp:db"]', "targets: [claude]")
    project.ok("sync")
    assert project.json(".mcp.json")["mcpServers"] == {"db": {"command": "serve"}}
    assert "a single quote (line 2)" in " ".join(project.fails("update", "--to", "v2.0.0").split())


@pytest.mark.parametrize("pulled", [False, True])
def test_a_plugins_data_follows_it(project, tmp_path, pulled):
    files = {"hooks/hooks.json": json.dumps(hooks_file("Stop", "echo"))}
    source = Repo(tmp_path / "acme")
    source.commit(claude_plugin("guard", files) | marketplace(guard="./plugins/guard"), tag="v1.0.0")
    source.git("mv", "plugins", "moved")
    source.commit(marketplace(guard="./moved/guard"), tag="v2.0.0")
    project.use('core: ["hooks:guard"]', "targets: [claude]")
    project.ok("sync")
    project.write({".plugin-loom/data/.gitignore": "*\n", ".plugin-loom/data/acme/plugins/guard/db/a": "Saved."})
    updating = project.clone() if pulled else project
    updating.ok("update", "--to", "v2.0.0")
    updating.commit()
    project.git("pull", "-q", str(updating.path), "main")
    project.ok("sync")
    assert project.read(".plugin-loom/data/acme/moved/guard/db/a") == "Saved."
