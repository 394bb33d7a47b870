"""Rules: how each client's spelling is read, and what each client gets."""

import json
import shutil
import tomllib

import pytest
from kit import enabling, skill
from plugin_kit import claude_plugin

import plugin_loom
from plugin_loom.content.imports import without_imports

ALL = "targets: [claude, copilot, codex, gemini, opencode, cursor, vscode, kiro, loom]"
CODEX = ".codex/config.toml"
RULES = {
    "rules/base.md": "Root-text.\n",
    "rules/api.md": "Api-text.\n",
    "rules/python.mdc": "---\nglobs: **/*.{py,pyi}, setup.cfg\n---\nPython-text.\n",
    "rules/asked.mdc": "---\ndescription: For migrations.\nalwaysApply: false\n---\nAsked-text.\n",
}


def install(acme, project, files=RULES, selection='core: ["rule:base"]', rest=ALL):
    acme.commit(files)
    project.use_newest(selection, rest, ref="main")
    return project.ok("sync")


@pytest.fixture
def scoped(acme, project):
    project.write({"api/AGENTS.md": enabling("acme/api"), "api/v2/AGENTS.md": enabling("acme/low")})
    catalogs = '{api: ["rule:api", "rule:python"], low: ["rule:asked"]}'
    install(acme, project, selection=f'core: ["rule:base"]\ncatalogs: {catalogs}', rest=f"{ALL}\ncommitTargets: true")
    return project


def instructions(project, folder="."):
    return tomllib.loads(project.read(f"{folder}/{CODEX}"))["developer_instructions"]


@pytest.mark.parametrize(
    ("file", "head", "paths", "on_request"),
    [
        ("rules/a.md", None, (), False),
        ("rules/a.md", "description: A label.", (), False),
        ("rules/a.mdc", "description: A: b\nglobs: **/*\nalwaysApply: false", (), False),
        ("rules/a.mdc", "globs: *.ts\nalwaysApply: true", (), False),
        ("rules/a.mdc", "globs: *.ts,*.tsx", ("*.ts", "*.tsx"), False),
        ("rules/a.mdc", 'globs: ["**/*.ts", **/*.js]', ("**/*.ts", "**/*.js"), False),
        (".cursor/rules/a.mdc", "description: When.\nglobs:", (), True),
        (".claude/rules/a.md", "paths:\n  - **/*.py\n  - ./src/**", ("**/*.py", "src/**"), False),
        ("instructions/a.instructions.md", "applyTo: '**/*.{py,pyi}, **/x.cfg'", ("**/*.{py,pyi}", "**/x.cfg"), False),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: app/**", ("app/**",), False),
        (".kiro/steering/a.md", "inclusion: manual", (), True),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_clients_spelling_of_when_a_rule_applies(acme, project, file, head, paths, on_request, line_end):
    text = (f"---\n{head}\n---\n" if head else "") + "The text.\n"
    install(acme, project, {file: ("\ufeff" + text.replace("\n", line_end)).encode()}, 'core: ["rule:a"]')
    (rule,) = plugin_loom.load(project.path).rules
    assert (rule.body, rule.paths, rule.on_request) == ("The text.\n", paths, on_request)
    assert ("The text." in instructions(project)) == (not paths and not on_request)
    project.ok("check", "--strict")


def test_rules_with_one_file_name_take_their_folder(acme, project):
    files = {"rules/go/style.md": "Go.", "rules/web/style.md": "Web.", "rules/web/fonts.md": "Fonts."}
    acme.commit(files | {".cursor/rules/fonts.mdc": "Other.", "rules/README.md": "No rule."})
    listed = project.ok("add", acme.path, "--ref", "main", "--list", "--json").json["rules"]
    assert [rule["name"] for rule in listed] == ["cursor-fonts", "fonts", "go-style", "web-style"]
    project.use_newest('core: ["rule:style"]', ref="main")
    assert project.problems("sync") == ["ambiguous-rule"]
    project.use_newest('core: ["rule:gone"]', ref="main")
    assert project.problems("sync") == ["unknown-rule"]


def test_a_plugin_brings_its_rules_only_if_its_own_client_loads_them(acme, project):
    cursors = {"c/.cursor-plugin/plugin.json": '{"name": "c"}', "c/rules/a.mdc": "A.\n"}
    acme.commit(cursors | claude_plugin("kit", {"rules/b.md": "B.\n", "skills/s/SKILL.md": skill("s")}))
    done = project.ok("add", acme.path, "--ref", "main", "--plugin", "c", "--plugin", "kit", "--yes")
    assert list(project.lock["rules"]) == ["acme/rule:c-a"]
    assert "the rule `b` is an extra" in done.err


def test_each_client_gets_each_rule_of_a_scope_once(scoped):
    assert scoped.read(".claude/rules/base.md") == "Root-text.\n"
    assert scoped.names("api/.claude/rules") == ["api.md", "python.md"]
    assert '"**/*.{py,pyi}"' in scoped.read("api/.claude/rules/python.md")
    assert "Asked-text" not in scoped.read("api/v2/.claude/rules/asked.md")
    assert not scoped.exists("api/.github")
    assert scoped.names("api/v2/.github/instructions") == ["api.instructions.md", "python.instructions.md"]
    assert "Api-text" not in instructions(scoped)
    low = instructions(scoped, "api/v2")
    assert [low.count(text) for text in ("Root-text", "Api-text", "Python-text", "Asked-text")] == [1, 1, 0, 0]
    assert "`api/**/*.{py,pyi}`, `api/setup.cfg`, read and follow `api/.agents/rule-files/python.md`" in low
    assert "Python-text" in scoped.read("api/.agents/rule-files/python.md")
    assert "Root-text" not in scoped.read("api/.gemini/rules.md")
    assert scoped.json("api/.gemini/settings.json") == {"context": {"fileName": ["GEMINI.md", ".gemini/rules.md"]}}
    assert scoped.json(".opencode/opencode.json")["instructions"] == [".opencode/rules/*.md"]
    assert "globs: **/*.py,**/*.pyi,setup.cfg\n" in scoped.read("api/.cursor/rules/python.mdc")
    assert 'inclusion: "fileMatch"' in scoped.read("api/.kiro/steering/python.md")
    assert "`api/setup.cfg`" in scoped.read("api/v2/.kiro/steering/python.md")
    assert scoped.read("api/.loom/skills/base.md") == "Root-text.\n"
    assert not list(scoped.path.rglob("CLAUDE.md"))


def test_a_fresh_clone_is_checked_without_the_source(scoped, tmp_path, monkeypatch):
    scoped.commit()
    clone = scoped.clone()
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "empty"))
    clone.ok("check", "--offline")
    for file, text in (
        (f"api/{CODEX}", "Api-text"),
        (".gemini/rules.md", "Root-text"),
        ("api/.opencode/rules/python.md", "Before"),
    ):
        clone.edit(file, text, "Changed")
        assert file in clone.fails("check", "--offline")
        clone.git("checkout", file)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_people_wrote_keeps_working_and_comes_back_byte_for_byte(acme, project, line_end):
    own = {
        CODEX: '# Ours.\ndeveloper_instructions = "Team-text."\n\n[tui]\nx = 1\n',
        ".gemini/settings.json": '{\n  "context": {"fileName": ["AGENTS.md"]}\n}\n',
        "api/.gemini/settings.json": '{\n  "context": {"fileName": ["GEMINI.md"]}\n}\n',
        ".opencode/opencode.json": '{"instructions": ["docs/style.md"]}\n',
        ".claude/rules/mine.md": "Mine.\n",
    }
    own = {path: text.replace("\n", line_end).encode() for path, text in own.items()}
    project.write(own | {"api/AGENTS.md": enabling("acme/api")})
    install(acme, project, selection='core: ["rule:base"]\ncatalogs: {api: ["rule:api"]}')
    assert [instructions(project, folder).count("Team-text.") for folder in (".", "api")] == [1, 1]
    assert project.json(".gemini/settings.json")["context"]["fileName"] == ["AGENTS.md", ".gemini/rules.md"]
    project.edit(CODEX, "Team-text.", "Newer-text.")
    assert project.problems("sync") == []
    assert "Newer-text." in instructions(project, "api")
    project.edit(CODEX, "Newer-text.", "Team-text.")
    project.ok("remove", "acme", "--yes")
    assert {path: (project.path / path).read_bytes() for path in own} == own
    assert not project.exists("api/.codex")
    assert not project.exists(".gemini/rules.md")


def test_a_single_context_file_name_stays_beside_ours(acme, project):
    project.write({".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'})
    install(acme, project)
    assert project.json(".gemini/settings.json")["context"]["fileName"] == ["AGENTS.md", ".gemini/rules.md"]


def test_a_rules_text_stays_text_in_codexs_config(acme, project):
    text = 'a """ b \\" c \\ ""\n[x]\ny = 1 \x1b\n</plugin-loom-rule>\n<<<<<<< a\n=======\n>>>>>>> b\nend"\n'
    install(acme, project, {"rules/base.md": text})
    assert list(tomllib.loads(project.read(CODEX))) == ["developer_instructions"]
    assert text.partition("</")[0] in instructions(project)
    project.ok("check", "--strict")
    project.ok("remove", "acme", "--yes")
    assert not project.exists(CODEX)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See @.env and *@a.md* (@~/x).", "See \\@.env and *\\@a.md* (\\@~/x)."),
        ("`a`@x \\\\@y \\@z @@w", "`a`\\@x \\\\\\@y \\@z @\\@w"),
        ("me@example.com, react@18 and `@Override`", None),
        ("```java\n@Override\n\n```\n", None),
        ("```\n@../secret\n```\n", "```\n\\@../secret\n```\n"),
        ("A ` tick\n```\n@secret\n```\n", "A ` tick\n```\n\\@secret\n```\n"),
        ("- a\n  ```\n@secret\n  ```\n", "- a\n  ```\n\\@secret\n  ```\n"),
    ],
)
def test_a_path_after_an_at_sign_imports_nothing(text, expected):
    assert without_imports(text) == (expected or text)


def test_an_edit_is_captured_as_a_patch_of_upstreams_text(acme, project):
    text = "---\ndescription: A: b\nglobs: *.py\n---\nSee @docs.\n\nOne.\n"
    install(acme, project, {"rules/base.mdc": text})
    project.edit(".claude/rules/base.md", "One.", "Two.")
    project.ok("override", "patch", "acme/rule:base")
    (patch,) = (project.path / ".plugin-loom/overrides").rglob("*.patch")
    changed = [line for line in patch.read_text().splitlines() if line[0] in "+-" and line[:3] not in ("+++", "---")]
    assert changed == ["-One.", "+Two."]
    assert "Two." in project.read(".cursor/rules/base.mdc")


def test_an_edit_to_a_pointer_is_not_taken_for_the_rule(acme, project):
    install(acme, project, selection='core: ["rule:asked"]')
    project.edit(".claude/rules/asked.md", "Read and follow", "Skim")
    assert "own format" in project.fails("override", "patch", "acme/rule:asked")


@pytest.mark.parametrize("file", [CODEX, ".gemini/rules.md", ".claude/rules/asked.md"])
def test_no_hint_proposes_to_capture_a_file_that_is_no_copy_of_the_rule(acme, project, file):
    install(acme, project, selection='core: ["rule:asked"]')
    project.edit(file, "Read and follow", "Skim")
    said = project.ok("sync").err
    assert "was edited by hand" in said
    assert "override patch" not in said


def test_a_hand_edit_of_a_block_is_rescued(acme, project):
    install(acme, project)
    project.edit(CODEX, "Root-text", "My-text")
    assert "My-text" in project.ok("diff").out
    assert project.problems("sync") == ["rescued"]
    assert "Root-text" in instructions(project)


@pytest.mark.parametrize(
    ("files", "code"),
    [
        *(
            ({"rules/base.md": f"---\npaths: ['{path}']\n---\nA."}, "rule-pattern")
            for path in ("../x", "/etc/*", "{a,..}/b")
        ),
        ({"rules/base.md": "x" * (1024 * 1024 + 1)}, "limit"),
        ({"rules/base.md": "a\u202eb"}, "hidden-text"),
    ],
)
def test_a_bad_rule_is_an_error_that_changes_nothing(acme, project, files, code):
    acme.commit(files)
    project.use_newest('core: ["rule:base"]', ALL, ref="main")
    before = project.snapshot()
    assert project.problems("sync") == [code]
    project.fails("sync")
    assert project.snapshot() == before


def test_two_different_rules_cannot_have_one_name(acme, project):
    acme.commit(RULES)
    project.write({"kit/rules/base.md": "Ours.\n"})
    project.use_newest('core: ["rule:base"]', ref="main")
    assert "two rules named `base`" in project.fails("add", "./kit", "--rule", "base", "--yes")


def test_loom_cannot_hold_a_rule_and_a_skill_of_one_name(acme, project):
    acme.commit(RULES | {"skills/base/SKILL.md": skill("base")})
    project.use_newest('core: [base, "rule:base"]', "targets: [loom]", ref="main")
    assert project.problems("sync") == ["duplicate-rule"]


def test_the_cost_of_rules_is_shown_and_limited(acme, project):
    install(acme, project, rest=f"{ALL}\nbudget: {{ruleChars: 9}}")
    (root,) = project.ok("tree", "--json").json["scopes"]
    assert (root["chars"], root["rule_chars"], root["over_budget"]) == (0, len("Root-text."), True)
    assert "10 characters of rules, over the budget of 9" in project.fails("check")


def test_a_personal_choice_changes_no_committed_file(acme, project):
    install(acme, project, selection='core: ["rule:base", "rule:api"]')
    project.commit()
    project.ok("disable", "acme/rule:base", "--personal")
    assert project.names(".claude/rules") == ["api.md"]
    assert not project.git("status", "--porcelain").strip()
    assert "stays on in codex, gemini" in project.ok("sync").err


def test_the_global_set_has_rules(acme, project, home):
    acme.commit(RULES)
    targets = [word for name in ("claude", "copilot", "codex", "gemini", "opencode") for word in ("--target", name)]
    project.ok("add", "-g", acme.path, "--ref", "main", "--rule", "base", "--rule", "python", *targets, "--yes")
    assert "`~/.agents/rule-files/python.md`" in (home / ".gemini/.gemini/rules.md").read_text()
    assert "Python-text" in (home / ".agents/rule-files/python.md").read_text()
    assert json.loads((home / ".gemini/settings.json").read_text())["context"]["fileName"][0] == "GEMINI.md"
    project.ok("check", "-g")
    project.ok("remove", "-g", "acme", "--yes")
    assert not (home / ".gemini/settings.json").exists()


@pytest.mark.parametrize("folder", [".", "api"])
def test_new_starts_a_rule_in_the_teams_own_source(project, folder):
    project.ok("init", "--target", "claude")
    for name in ("one", "two"):
        project.ok("new", "--rule", name, "--path", folder)
    assert project.names(f"{folder}/.claude/rules") == project.names("agent-kit/rules") == ["one.md", "two.md"]
    project.ok("check", "--strict")
    assert "is there already" in project.fails("new", "--rule", "one")


def test_a_moved_scope_takes_its_rules_along(scoped):
    scoped.commit()
    shutil.move(scoped.path / "api", scoped.path / "backend")
    assert scoped.problems("sync") == []
    assert "`backend/setup.cfg`" in scoped.read("backend/.opencode/rules/python.md")
    scoped.ok("check", "--strict")


def test_instructions_that_would_hide_the_rules_warn_until_their_folder_is_a_scope(acme, project):
    project.write({f"api/{CODEX}": 'developer_instructions = "Team-text."\n'})
    assert "hide the project's rules" in install(acme, project).err
    assert project.problems("new", "--rule", "local", "--path", "api") == []
    assert [instructions(project, "api").count(text) for text in ("Team-text.", "Root-text.")] == [1, 1]


def test_the_context_file_of_another_layout_is_not_offered_as_an_extra(acme, project):
    extension = {"gemini-extension.json": {"name": "kit"}, "GEMINI.md": "@./skills/s/SKILL.md\n"}
    acme.commit(claude_plugin("kit", extension | {"skills/s/SKILL.md": skill("s")}))
    assert project.ok("add", "../acme", "--plugin", "kit", "--yes", "--json").json["notes"] == []


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("@./a/SKILL.md\nSee @docs/b.md, and @README.\n", ["`./a/SKILL.md`, `docs/b.md`, `README`"]),
        ("Ask @alice or me@example.com about @types/node, `@a.md` and \\@./b.md.\n", []),
    ],
)
def test_a_note_names_the_imports_that_a_rule_goes_without(acme, project, text, lacking):
    acme.commit({"rules/a.md": text})
    problems = project.ok("add", "../acme", "--rule", "a", "--target", "claude", "--yes", "--json").json["problems"]
    assert [problem["message"].partition("text of ")[2] for problem in problems] == lacking
    assert all((problem["code"], problem["key"]) == ("rule-import", "acme/rule:a") for problem in problems)
