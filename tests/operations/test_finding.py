"""`search` and `show`."""

import shlex

import pytest
from kit import Executable, Repo, skill
from plugin_kit import claude_plugin, hooks_file, marketplace, subagent


@pytest.fixture
def shop(tmp_path):
    repo = Repo(tmp_path / "shop")
    files = {
        "skills/pdf/SKILL.md": skill("pdf", "Run !`date`", "Read documents.", "license: MIT\n"),
        "skills/pdf/fill.sh": Executable("true\n"),
        "skills/pdf-forms/SKILL.md": skill("pdf-forms", description="Fill forms."),
        "skills/print/SKILL.md": skill("print", description="Print a PDF."),
        "skills/broken/SKILL.md": "---\nname: broken\n---\nNo description \x1b[2J\n",
    }
    kit = {"agents/critic.md": subagent("critic"), "hooks/hooks.json": hooks_file("SessionStart", "echo hi")}
    far = {"source": "url", "url": "https://far.invalid/x.git"}
    repo.commit(files | claude_plugin("kit", kit) | marketplace(kit="./plugins/kit", faraway=far))
    return repo


def entries(project, *arguments):
    return [found["entry"] for found in project.ok("search", *arguments, "--json").json["results"]]


def test_search_ranks_before_there_is_a_project_and_writes_nothing(project, shop):
    assert entries(project, "PDF", "--in", "../shop") == ["pdf", "pdf-forms", "print"]
    assert entries(project, "pdf", "fill", "--in", "../shop", "--limit", "1") == ["pdf-forms"]
    assert entries(project, "faraway", "--in", "../shop") == ["plugin:faraway"]
    assert entries(project, "zebra", "--in", "../shop") == []
    assert [path.name for path in project.path.iterdir()] == [".git"]


@pytest.mark.parametrize("entry", ["print", "agent:critic", "plugin:kit", "hooks:kit"])
def test_the_line_of_a_result_adds_it(project, shop, entry):
    def result(*options):
        found = project.ok("search", entry.split(":")[-1], "--json", *options).json["results"]
        return next(match for match in found if match["entry"] == entry)

    before = result("--in", "../shop")
    project.ok(*shlex.split(before["command"])[1:], "--yes")
    assert (before["selected"], result()["selected"]) == (False, True)


def test_search_and_show_offline_from_the_cache(project, shop):
    project.ok("add", "../shop", "--skill", "print", "--yes")
    online = project.ok("search", "pdf").out, project.ok("show", "shop/pdf").out
    shop.path.rename(shop.path.with_name("gone"))
    assert (project.ok("search", "pdf", "--offline").out, project.ok("show", "shop/pdf", "--offline").out) == online
    assert online[0].splitlines()[0] == "shop/pdf\tplugin-loom add shop --skill pdf\tRead documents."


def test_a_source_out_of_reach_is_a_warning(project, acme):
    project.configure("sources:\n  - {id: acme, repo: ../acme}\n  - {id: gone, repo: ../gone}\n")
    assert entries(project, "review") == ["review"]
    assert project.problems("search", "review") == ["fetch-failed"]


@pytest.mark.parametrize("arguments", [["pdf"], ["?!", "--in", "../shop"], ["pdf", "--in", "../shop", "--limit", "0"]])
def test_search_without_a_source_or_a_word(project, shop, arguments):
    assert project.problems("search", *arguments) == ["usage"]


def test_show_before_anything_is_installed(project, shop):
    shown = project.ok("show", "../shop/pdf", "--json").json
    assert (shown["origin"], shown["license"], shown["active_in"]) == ("skills/pdf", "MIT", [])
    assert shown["files"] == ["SKILL.md", "fill.sh"]
    assert shown["runs"] == ["executable: fill.sh", "when loaded: date"]
    assert project.ok("show", "../shop/pdf").out.endswith(shop.read("skills/pdf/SKILL.md"))
    assert "echo hi" in project.ok("show", "../shop/hooks:kit", "--json").json["runs"][0]
    assert project.ok("show", "../shop/plugin:kit", "--json").json["members"] == ["agent:kit-critic"]
    assert "did you mean `pdf`" in project.fails("show", "../shop/pdff")


def test_show_reads_a_skill_that_cannot_be_installed(project, shop):
    shown = project.ok("show", "../shop/broken")
    assert "has no description" in shown.err
    assert "No description \\x1b[2J" in shown.out


def test_show_gives_what_agents_get(project, acme):
    project.use_newest(rest="overrides:\n  acme/review: {mode: extend, path: extra}")
    project.write({"extra/SKILL.md": "Our rule.\n", ".plugin-loom/local-skills/mine/SKILL.md": skill("mine")})
    project.ok("sync")
    shown = project.ok("show", "review", "--json").json
    assert (shown["key"], shown["mode"], shown["active_in"]) == ("acme/review", "extend", ["."])
    assert shown["text"] == project.woven("review")
    assert "local-skills/mine in the project" in project.ok("show", "mine").out
    assert project.problems("show", "nothing") == ["unknown-skill"]


@pytest.fixture
def twins(shop):
    for plugin in ("one", "two"):
        files = {
            "agents/twin.md": subagent("twin", body=f"Of {plugin}."),
            "commands/twin.md": f"---\ndescription: A twin.\n---\n\nOf {plugin}.\n",
            "skills/twin/SKILL.md": skill("twin", f"Of {plugin}."),
            ".mcp.json": {"twin": {"url": f"https://{plugin}.invalid/"}},
        }
        shop.commit(claude_plugin(plugin, files) | marketplace(one="./plugins/one", two="./plugins/two"))


@pytest.mark.parametrize("within", [["--in", "../shop"], []])
def test_each_result_has_a_key_of_its_own_which_show_takes(project, twins, within):
    project.ok("add", "../shop", "--skill", "print", "--yes")
    keys = [line.split("\t")[0] for line in project.ok("search", "twin", *within).out.splitlines()]
    shown = [project.ok("show", key, "--json").json for key in keys]
    assert len({(found["kind"], found["text"]) for found in shown}) == len(keys) == 8


def test_a_name_that_an_alias_has_taken_is_not_the_key_of_another(project, acme):
    project.use_newest("core: [review]\naliases: {review: skills/planning}")
    [found] = project.ok("search", "review", "--json").json["results"]
    assert (found["entry"], found["selected"]) == ("./skills/review", False)
    assert project.ok("show", f"acme/{found['entry']}", "--json").json["origin"] == "skills/review"


def test_the_hint_for_an_ambiguous_name_shows_one(project, twins):
    command = project.run("show", "../shop/agent:twin", "--json").json["problems"][0]["hint"].split("`")[1]
    assert project.ok(*shlex.split(command)[1:]).out.endswith("Of one.\n")


def test_show_knows_what_is_active_under_another_name(project, shop):
    project.ok("add", "../shop", "--plugin", "kit", "--yes")
    shown = project.ok("show", "shop/agent:critic", "--json").json
    assert (shown["key"], shown["active_in"]) == ("shop/agent:kit-critic", ["."])


@pytest.mark.parametrize("typed", ["shop", "../shop", "some/shop", "https://github.com/some/shop"])
def test_show_of_a_source_says_what_it_offers_and_what_is_selected(project, shop, typed):
    project.git("config", "--global", f"url.{shop.path.as_uri()}.insteadOf", "https://github.com/some/shop.git")
    project.git("config", "--global", "--add", f"url.{shop.path.as_uri()}.insteadOf", "https://github.com/some/shop")
    project.ok("add", "../shop" if typed in ("shop", "../shop") else "some/shop", "--skill", "print", "--yes")
    assert project.ok("show", typed).out.splitlines()[2:] == [
        "  licence    unknown",
        "  offers     4 skills, 1 subagent, 1 hook set and 2 plugins",
        "  selected   print",
    ]
    shown = project.ok("show", typed, "--json").json
    assert (shown["kind"], shown["commit"], shown["offers"]["skills"]) == ("source", shop.git("rev-parse", "HEAD"), 4)


def test_a_mistyped_id_is_not_taken_for_a_repository(project, shop):
    project.ok("add", "../shop", "--skill", "print", "--yes")
    assert project.problems("show", "shopp/print") == ["bad-repo"]
    assert "did you mean `shop`" in project.fails("show", "shopp")
