"""What a person sees on a terminal: tables, the picker, the prompts and `--help`."""

import re
import shutil

import pytest
from kit import PACKAGE, Executable, Project, enabling, skill
from plugin_kit import subagent
from screen_kit import CTRL_C, DOWN, ENTER, on_screen, shown

LONG = "Reads a change [bold]line by line[/bold], and says what would break, what is unclear and what is missing."
QUESTION = "? Go ahead? (y/N)\n"
PICKER = """\
? Which skills? (type to search, space to select, enter to go on)
 » ○ commits     23 chars  Use for commits.
   ○ planning    25 chars  Use for planning.
   ○ review     111 chars  Reads a change [bold]line by line[/bold], and says…
   ○ testing     23 chars  Use for testing.
  Description: Use for commits.
"""
REMOVAL = """\
Remove   acme/review
Context  each prompt in the root scope will have 0 chars of descriptions
Files    would update plugin-loom.yaml
         would update plugin-loom.lock
         would remove .plugin-loom/effective/skills/review
"""


@pytest.fixture
def commit(acme):
    files = {
        "skills/review/SKILL.md": skill("review", description=LONG),
        "skills/testing/SKILL.md": skill("testing", extra="allowed-tools: Bash\n"),
        "skills/testing/run.sh": Executable("#!/bin/sh\n"),
    }
    return acme.commit(files, tag="v1.0.0")[:12]


@pytest.fixture
def synced(commit, project):
    project.use("core: [review]\ncatalogs: {qa: [testing], spare: [planning]}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    return project


def test_a_sources_table_cuts_descriptions_and_reads_no_markup(commit, project):
    assert shown(project, "add", "../acme", "--list") == (
        "Name      Chars  Description\n"
        "commits      23  Use for commits.\n"
        "planning     25  Use for planning.\n"
        "review      111  Reads a change [bold]line by line[/bold], and says what would…\n"
        "testing      23  Use for testing.\n"
        f"4 skills in ../acme at main ({commit})\n"
    )


def test_list_is_a_table_for_each_source(commit, synced):
    assert shown(synced, "list") == (
        f"acme  ../acme at v1.0.0 ({commit})\n"
        "Name      Catalog  Mode    Chars  ~Tokens  Active in\n"
        "review    core     shared    111        3  .\n"
        "testing   qa       shared     23        3  tests\n"
        "planning  spare    shared     25        3  -\n"
    )


def test_the_effective_list_is_one_table(commit, synced):
    assert shown(synced, "list", "--effective", "--cwd", "tests", "--quiet") == (
        "Name     Source  Commit        Mode    Chars  ~Tokens\n"
        f"review   acme    {commit}  shared    111        3\n"
        f"testing  acme    {commit}  shared     23        3\n"
    )


def test_tree_wraps_inside_its_branches(synced):
    synced.edit("tests/AGENTS.md", "Always.", LONG)
    synced.ok("sync")
    assert shown(synced, "tree") == (
        ".\n"
        "│ █░░░░░░░░░░░░░░░ 111 of 8,000 chars, 1 skill\n"
        "│ has review\n"
        "└── tests\n"
        "      █░░░░░░░░░░░░░░░ 134 of 8,000 chars, 2 skills\n"
        "      acme/qa: Reads a change [bold]line by line[/bold], and says what would\n"
        "      break, what is unclear and what is missing.\n"
        "      adds testing\n"
        "\n"
        "A bar shows the descriptions in each prompt; 8,000 chars is where `check` warns.\n"
        "With everything enabled, each prompt would list 3 skills in 159 chars.\n"
        "The smallest scope needs 30% less than that.\n"
    )


def test_the_picker_searches_and_selects_and_then_the_preview_asks(commit, project):
    project.use("core: []")
    project.ok("sync")
    with on_screen(project, "add", "acme") as screen:
        screen.wait_for(PICKER)
        screen.press(DOWN + " rev")
        screen.wait_for(
            "? Which skills? (type to search, space to select, enter to go on)\n"
            " » ○ review     111 chars  Reads a change [bold]line by line[/bold], and says…\n"
            "  Description: Reads a change [bold]line by line[/bold], and says what would\n"
            "  break, what is unclear and what is missing.\n"
            "\n"
            "/ rev...\n"
        )
        screen.press(" " + ENTER)
        screen.wait_for(QUESTION)
        assert screen.text == (
            f"Source   acme, pinned at v1.0.0 ({commit})\n"
            "Skill    planning (skills/planning): 25 chars in every prompt, ~3 tokens when\n"
            "           used\n"
            "Skill    review (skills/review): 111 chars in every prompt, ~3 tokens when used\n"
            "Licence  unknown\n"
            "Context  each prompt in the root scope will have 136 chars of descriptions\n"
            "Files    would update plugin-loom.yaml\n"
            "         would update plugin-loom.lock\n"
            "         would write .plugin-loom/effective/ (2 created)\n" + QUESTION
        )
        screen.press("y" + ENTER)
        assert screen.finish() == 0
    assert project.names(f"{PACKAGE}/skills") == ["planning", "review"]


def test_the_picker_wants_a_choice_and_ctrl_c_changes_nothing(commit, project):
    with on_screen(project, "add", "../acme") as screen:
        screen.wait_for(PICKER)
        screen.press(ENTER)
        screen.wait_for(PICKER + "\nselect at least one with the space bar\n")
        screen.press(CTRL_C)
        assert screen.finish() == 130
    assert project.snapshot() == {}


def test_the_preview_shows_what_a_skill_can_run(commit, synced):
    with on_screen(synced, "add", "acme", "--skill", "testing") as screen:
        screen.wait_for(QUESTION)
        assert screen.text.splitlines()[1:4] == [
            "Skill    testing (skills/testing): 23 chars in every prompt, ~3 tokens when used",
            "           can run `run.sh`",
            "           allowed-tools: Bash",
        ]


def test_enter_alone_declines(synced):
    before = synced.snapshot()
    with on_screen(synced, "remove", "acme/review") as screen:
        screen.wait_for(REMOVAL + QUESTION)
        screen.press(ENTER)
        assert screen.finish() == 1
        assert screen.text == REMOVAL + "? Go ahead? No\nCancelled. Nothing was changed.\n"
    assert synced.snapshot() == before


def test_json_never_prompts(synced):
    with on_screen(synced, "remove", "acme/review", "--json") as screen:
        assert screen.finish() == 2
        assert "Go ahead" not in screen.text


def rows(text):
    """Each row of the boxes of `--help` on one line, with one space between its words."""
    found = []
    for line in re.findall(r"^│ (.*)│$", text, re.MULTILINE):
        if line.startswith(" " * 6):
            found[-1] += line
        else:
            found.append(line)
    return {" ".join(row.split()) for row in found}


def test_help_has_a_row_for_each_verb(project):
    assert rows(shown(project, "--help")) >= {
        "init Write a short, commented plugin-loom.yaml.",
        "sync Write the lock, the package and the targets.",
        "outdated Show which sources have moved on, and what that means for your skills.",
        "serve Offer this folder's skills to an MCP client, over stdio.",
    }


def test_a_verbs_help_gives_each_option_its_value_and_meaning(project):
    assert rows(shown(project, "add", "--help")) >= {
        "--skill NAME A name or path; NEW=NAME for an alias. Repeatable.",
        "--list Only show what the source has.",
        "--yes -y Do not ask.",
        "--dry-run Show what would change, and write nothing.",
        "--json Print the result as JSON.",
        "--cwd DIR The working folder.",
    }


@pytest.mark.parametrize("verb", [(), ("add",), ("override", "patch")])
def test_help_shows_no_python_type(project, verb):
    text = shown(project, *verb, "--help")
    assert "--help -h Show this message and exit." in rows(text)
    assert re.findall(r"<(?:bool|str|path)>", text) == []


@pytest.mark.parametrize(
    "words",
    [
        "add ../acme --as {source} --skill {name} --yes",
        "list",
        "list --effective",
        "why {name}",
        "diff --base HEAD",
        "remove {source} --yes",
        "clean",
    ],
)
def test_no_word_is_broken_at_the_edge_of_the_screen(acme, project, words):
    source = "an-owner-with-long-named-plugins"
    name = "a-skill-that-has-a-rather-long-name-too"
    acme.commit({f"skills/{name}/SKILL.md": skill(name)}, tag="v1.0.0")
    project.commit()
    project.ok("init", *(f"--target={target}" for target in ("agents", "claude", "codex", "copilot", "gemini", "kiro")))
    if not words.startswith("add"):
        project.ok("add", "../acme", "--as", source, "--skill", name, "--yes")
    arguments = words.format(source=source, name=name).split()
    twin = Project(shutil.copytree(project.path, project.path.with_name("twin")), init=False)
    with on_screen(twin, *arguments, columns=300) as wide:
        assert wide.finish() == 0
        unbroken = wide.text.partition("diff --git")[0]
    assert max(map(len, unbroken.splitlines())) > 80
    assert shown(project, *arguments).partition("diff --git")[0].split() == unbroken.split()


def test_a_command_in_a_message_stays_on_one_line(synced):
    with on_screen(synced, "add", "acme", "--skill", "planning", "--catalog", "a-later-one", "--yes") as screen:
        assert screen.finish() == 0
        assert "switch it on with\n  `plugin-loom enable acme/a-later-one --when TEXT --path DIR`\n" in screen.text


def test_what_a_client_cannot_do_is_said_before_the_question_and_only_there(acme, project):
    acme.commit({"agents/aide.md": subagent("aide", "tools: Read\n")})
    with on_screen(project, "add", "../acme", "--agent", "aide", "--target", "codex") as screen:
        screen.wait_for(QUESTION)
        assert screen.text.count("note: in codex, a subagent's tool limits") == 1
        screen.press("y" + ENTER)
        assert screen.finish() == 0
        assert screen.text.partition("Go ahead? Yes\n")[2] == "Synced. 1 subagent in 1 scope, for codex.\n"
