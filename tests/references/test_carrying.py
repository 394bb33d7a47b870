"""A skill works by itself: what it names outside its folder comes with it."""

import pytest
from gitserver import GitServer
from kit import Executable, enabling, skill
from plugin_kit import claude_plugin, subagent

SHARED = {
    "tools/INDEX.md": "See [a](docs/a.md), [back](../skills/main/SKILL.md) and [none](gone.md).\n",
    "tools/docs/a.md": "Back to [the index](../INDEX.md).\n",
    "tools/my notes.md": "Notes.\n",
    "tools/unused.md": "Unused.\n",
    "scripts/run.py": "import helper\n",
    "scripts/helper.py": "",
    "skills/other/SKILL.md": skill("other", "Read `references/x.md`."),
    "skills/other/references/x.md": "X.\n",
}


@pytest.fixture
def using(acme, project):
    def use(body, source="core: [main]", files=None):
        acme.commit(SHARED | {"skills/main/SKILL.md": skill("main", body)} | (files or {}), tag="v1.0.0")
        project.use_newest(source, "targets: [claude]")
        project.ok("sync")
        return project

    return use


def carried(project):
    return sorted(path for path in project.lock["skills"]["acme/main"]["files"] if path.startswith("_plugin/"))


@pytest.mark.parametrize(
    ("written", "rewritten"),
    [
        ("[x](../../tools/unused.md#top)", "[x](_plugin/tools/unused.md#top)"),
        ("[x](<../../tools/my notes.md>)", "[x](<_plugin/tools/my notes.md>)"),
        ("[x](../../tools/my%20notes.md)", "[x](_plugin/tools/my%20notes.md)"),
        ("Read `../../tools/unused.md`.", "Read `_plugin/tools/unused.md`."),
        ("See ../../tools/unused.md.", "See _plugin/tools/unused.md."),
        ('cat "${CLAUDE_PLUGIN_ROOT}"/tools/unused.md', 'cat "${CLAUDE_SKILL_DIR}"/_plugin/tools/unused.md'),
        ("cat ${CLAUDE_SKILL_DIR}/../../tools/unused.md", "cat ${CLAUDE_SKILL_DIR}/_plugin/tools/unused.md"),
    ],
)
def test_a_path_is_rewritten_and_its_file_carried(using, written, rewritten):
    project = using(written)
    assert project.woven("main") == skill("main", rewritten)
    assert len(carried(project)) == 1


@pytest.mark.parametrize(
    "body", ["`../../nothing.md`", "${CLAUDE_PLUGIN_ROOT}/scripts/example.sh", "cd ../../", "`../../../../etc/passwd`"]
)
def test_what_names_nothing_in_the_source_stays_byte_for_byte(using, body):
    project = using(body)
    assert project.woven("main") == skill("main", body)
    assert (carried(project), project.codes()) == ([], [])


def test_a_link_that_leaves_the_source_is_named(using):
    assert using("[x](../../../secret.md)").codes() == ["outside-reference"]


def test_links_are_followed_through_a_cycle_and_back_home(using):
    project = using("[x](../../tools/INDEX.md)")
    assert carried(project) == ["_plugin/tools/INDEX.md", "_plugin/tools/docs/a.md"]
    assert "[a](docs/a.md), [back](../../SKILL.md) and [none](gone.md)" in project.woven("main", carried(project)[0])


def test_a_script_that_is_in_no_plugin_comes_with_its_folder(using):
    project = using("```sh\npython ../../scripts/run.py\n```")
    assert carried(project) == ["_plugin/scripts/helper.py", "_plugin/scripts/run.py"]


def test_the_skills_own_file_is_not_carried(using):
    project = using("${CLAUDE_PLUGIN_ROOT}/skills/main/go.sh", files={"skills/main/go.sh": Executable("true")})
    assert project.woven("main") == skill("main", "${CLAUDE_SKILL_DIR}/go.sh")


@pytest.mark.parametrize(
    ("source", "is_carried"),
    [
        ("core: [main, other]", False),
        ("core: [main]", True),
        ("core: [main, renamed]\naliases: {renamed: other}", True),
        ("core: [other]\ncatalogs: {qa: [main]}", True),
    ],
)
def test_a_sibling_is_carried_unless_it_always_lands_beside(using, project, source, is_carried):
    if "qa" in source:
        project.write({"tests/AGENTS.md": enabling("acme/qa")})
    using("[x](../other/SKILL.md)", source)
    expected = ["_plugin/skills/other/SKILL.carried.md", "_plugin/skills/other/references/x.md"]
    assert carried(project) == (expected if is_carried else [])
    project.ok("check", "--strict")


def test_the_version_of_the_config_changes_neither_the_lock_nor_the_output(using):
    project = using("`../../tools/INDEX.md`")
    project.ok("sync")
    project.edit("plugin-loom.yaml", "version: 2", "version: 1")
    assert project.ok("sync", "--locked", "--json").json["writes"] == []
    assert carried(project)


def test_carried_files_are_held_to_a_skills_rules(acme, project):
    acme.commit({"skills/main/SKILL.md": skill("main", "[x](../../x.md)"), "x.md": "a\u202eb"}, tag="v1.0.0")
    project.use_newest("core: [main]")
    assert project.problems("sync") == ["hidden-text"]


def test_a_patch_is_against_upstreams_text(using):
    project = using("One [x](../../tools/INDEX.md).\nTwo [y](../../tools/unused.md).")
    project.edit(".claude/skills/main/SKILL.md", "Two", "Ours")
    project.ok("override", "patch", "acme/main")
    patch = project.read(".plugin-loom/overrides/acme/main.patch")
    assert "+Ours [y](../../tools/unused.md)." in patch and "_plugin" not in patch
    assert "Ours [y](_plugin/tools/unused.md)" in project.woven("main")


def test_an_edit_made_before_an_update_is_still_captured_alone(using, acme):
    project = using("One [x](../../tools/INDEX.md).\n\n\n\n\nTwo.")
    project.edit(".claude/skills/main/SKILL.md", "Two", "Ours")
    acme.commit({"skills/main/SKILL.md": skill("main", "First [x](../../tools/INDEX.md).\n\n\n\n\nTwo.")}, tag="v2")
    project.ok("update", "--to", "v2")
    project.ok("override", "patch", "acme/main", "--from", ".plugin-loom/rescued/main")
    assert project.woven("main") == skill("main", "First [x](_plugin/tools/INDEX.md).\n\n\n\n\nOurs.")


def test_an_edit_to_a_carried_file_is_refused_and_not_lost(using):
    project = using("[x](../../tools/unused.md)")
    project.write({".claude/skills/main/_plugin/tools/unused.md": "Edited."})
    assert project.problems("override", "patch", "acme/main") == ["edit-carried"]
    assert project.read(".claude/skills/main/_plugin/tools/unused.md") == "Edited."


def test_an_update_flags_a_carried_script(using, acme):
    project = using("`../../scripts/run.py`")
    acme.commit({"scripts/helper.py": "print()"}, tag="v2")
    assert "changed script `_plugin/scripts/helper.py`" in project.ok("update", "--to", "v2").out


def test_a_subagent_finds_its_plugins_files_in_the_project(acme, project):
    files = {"agents/a.md": subagent("a", body="Read ${CLAUDE_PLUGIN_ROOT}/rules.md."), "rules.md": "Rules."}
    acme.commit(claude_plugin("kit", files))
    project.ok("add", "../acme", "--agent", "a", "--yes")
    path = ".plugin-loom/plugins/acme/plugins/kit/rules.md"
    assert f"Read {path}." in project.read(".claude/agents/a.md")
    assert project.read(path) == "Rules."
    project.edit(".claude/agents/a.md", "Read ", "Obey ")
    project.ok("override", "patch", "acme/agent:a")
    assert "+Obey ${CLAUDE_PLUGIN_ROOT}/rules.md." in project.read(".plugin-loom/overrides/acme/agent.a.patch")
    project.ok("export", "out")
    assert "${CLAUDE_PLUGIN_ROOT}/servers/acme/plugins/kit/rules.md" in project.read("out/agents/a.md")


def test_a_level_of_references_costs_one_fetch_for_all_skills(acme, project, tmp_path):
    names = [f"s{number}" for number in range(5)]
    for name in names:
        files = {f"skills/{name}/SKILL.md": skill(name, f"[x](../../docs/{name}.md)")}
        acme.write(files | {f"docs/{name}.md": f"[y]({name}-2.md)", f"docs/{name}-2.md": name})
    acme.commit(tag="v1.0.0")
    with GitServer(tmp_path) as server:
        project.use_newest(f"core: {names}")
        project.edit("plugin-loom.yaml", "../acme", server.url("acme"))
        project.ok("sync")
        assert server.packs == 4
