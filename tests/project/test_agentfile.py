import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import Link, enabling, posix_only
from markdown_it import MarkdownIt

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.project import agent_file, agent_file_edit

HEAD = "## Plugin Loom\n\nEnable catalogs:\n\n"
QA = "- acme/qa\n  - When to include: Tests.\n"
UI = "- acme/ui\n  - When to include: Pages.\n"


def read(text):
    return agent_file.read(text, "AGENTS.md", ["acme"])


def active(text):
    return {item.catalog: item.when for item in read(text).activations}


def enable(text, catalog="acme/ui", when="Pages."):
    return agent_file_edit.enable(text, "AGENTS.md", ["acme"], catalog, when)


def disable(text, catalog="acme/qa"):
    return agent_file_edit.disable(text, "AGENTS.md", ["acme"], [catalog])


@pytest.mark.parametrize(
    "text",
    [
        HEAD + QA,
        (HEAD + QA).replace("\n", "\r\n"),
        (HEAD + QA).replace("\n", "\r"),
        (HEAD + QA).replace("\n", "  \n"),
        (HEAD + QA).rstrip(),
        "# PLUGIN LOOM\n" + QA,
        "###### plugin-loom: ######\n" + QA,
        "## 🧵 __Plugin Loom__ <!-- ours -->\n" + QA,
        "Plugin Loom\n-----------\n" + QA,
        HEAD + "### Testing\n" + QA,
        HEAD + "* `acme/qa`\n    * **When to include:** Tests.\n",
        HEAD + "+ **acme/qa**\n\t+ when: Tests.\n",
        HEAD + "1. acme/qa\n   When to use: Tests.\n",
        HEAD + "7) acme/qa\n\n   When to include:\n   Tests.\n",
        HEAD + "- acme/qa: Tests.\n",
        HEAD + "- acme/qa \u2014 Tests.\n",
        HEAD + "- acme/qa <!-- ours -->\n  - When to include: Tests. <!-- why -->\n",
        HEAD + "- Testing\n  - acme/qa\n    - When to include: Tests.\n",
        HEAD + QA + "Prose right below.\n",
        HEAD + QA + "  - docs/testing.md\n",
        "".join("  " * depth + "- deep\n" for depth in range(12)) + "\n" + HEAD + QA,
        (HEAD + QA).replace(" ", "\xa0"),
    ],
)
def test_what_people_type_is_read(text):
    assert active(text) == {"acme/qa": "Tests."}


def test_the_when_line_is_optional():
    assert active(HEAD + "- acme/qa\n- acme/ui.\n") == {"acme/qa": None, "acme/ui": None}


@pytest.mark.parametrize(
    "inert",
    [
        "```\n- acme/ui\n```\n",
        "~~~md\n## Plugin Loom\n- acme/ui\n~~~\n",
        "Example:\n\n    - acme/ui\n",
        "<!--\n- acme/ui\n\n- acme/ui\n-->\n",
        "<!-- - acme/ui -->\n",
        "- <!-- acme/ui -->\n",
        "Off for now: <!--\n- acme/ui\n-->\n",
        "- `note` <!--\n- acme/ui\n-->\n",
        "- note\n  <!--\n- acme/ui\n  -->\n",
        "Write `<!--` to open a comment.\n",
        "```\n- a <!--\n```\n",
        "> - acme/ui\n",
        "- See acme/ui for more.\n- docs/style.md: read it first\n- https://example.invalid/a\n- [ ] acme/ui\n",
    ],
)
def test_code_comments_and_prose_activate_nothing(inert):
    assert active(f"{HEAD}{inert}\n{QA}\nThen --> on.\n") == {"acme/qa": "Tests."}


def test_the_section_ends_at_the_next_heading_of_its_level():
    assert active(f"{UI}\n{HEAD}{QA}\n## Other\n\n{UI}") == {"acme/qa": "Tests."}


@pytest.mark.parametrize("item", ["acme/qa is for tests", "acme/qa, acme/ui", "[x] acme/qa", "[acme/qa](qa.md)"])
def test_an_item_that_is_more_than_a_reference_warns(acme, project, item):
    project.use("catalogs: {qa: [testing]}")
    project.write({"AGENTS.md": f"{HEAD}- {item}\n"})
    assert "  at AGENTS.md:5\n" in project.ok("sync").err
    assert project.effective() == []


@pytest.mark.parametrize("heading", ["##Plugin Loom", "**Plugin Loom**", "## Plugin Loom catalogs"])
def test_items_below_a_mistyped_heading_are_noticed(heading):
    section = read(f"{heading}\n\n{QA}")
    assert (section.activations, [(item.catalog, item.at.line) for item in section.strays]) == ([], [("acme/qa", 3)])


@pytest.mark.parametrize("item", ["acme/aq", "acem/qa", "`Acme/QA`", "acem/qa: for tests", "Acme/qa (tests)"])
def test_an_item_that_names_no_catalog_is_an_error(acme, project, item):
    project.use("catalogs: {qa: [testing]}")
    project.write({"mes données/AGENTS.md": f"{HEAD}- {item}\n"})
    assert project.fails("sync").endswith("\n  at mes données/AGENTS.md:5\nhint: did you mean `acme/qa`?\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# App\n", f"# App\n\n{HEAD}{UI}"),
        ("# App\n\n", f"# App\n\n{HEAD}{UI}"),
        ("# App\n\nText", f"# App\n\nText\n\n{HEAD}{UI}"),
        ("## Plugin Loom\n## Next\n", f"{HEAD}{UI}\n## Next\n"),
        (f"{HEAD}{QA}\nProse.\n\n## Next\n", f"{HEAD}{QA}{UI}\nProse.\n\n## Next\n"),
        (f"{HEAD}* acme/qa\n", f"{HEAD}* acme/qa\n* acme/ui\n  - When to include: Pages.\n"),
        (f"{HEAD}9. acme/qa\n", f"{HEAD}9. acme/qa\n10. acme/ui\n    - When to include: Pages.\n"),
        (f"{HEAD}- acme/ui\n{QA}", f"{HEAD}{UI}{QA}"),
        (f"{HEAD}- acme/ui\n  - When to include: Old,\n    wrapped.\n  - Note.\n", f"{HEAD}{UI}  - Note.\n"),
        (f"{HEAD}- acme/ui\n  - When to include: Old.\nProse.\n", f"{HEAD}{UI}Prose.\n"),
        (f"{HEAD}- acme/ui\n\t* **When:** Old. <!-- c -->\n", f"{HEAD}- acme/ui\n\t* **When:** Pages. <!-- c -->\n"),
    ],
)
def test_enable_writes_the_form_and_keeps_the_rest(before, after, newline):
    assert enable(before.replace("\n", newline)) == after.replace("\n", newline)


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_enable_fills_an_empty_file_and_keeps_its_bom(acme, project, bom):
    project.use("catalogs: {ui: [testing]}")
    project.write({"AGENTS.md": bom})
    project.ok("enable", "acme/ui", "--when", "Pages.")
    assert project.read("AGENTS.md") == bom + HEAD + UI
    assert project.effective() == ["testing"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{HEAD}{QA}{UI}", HEAD + UI),
        (f"{HEAD}{QA}{UI}{QA}", HEAD + UI),
        (f"{HEAD}{QA}Prose right below.\n", f"{HEAD}Prose right below.\n"),
        (f"{HEAD}{QA}  - A note.\n", f"{HEAD}  - A note.\n"),
        (f"{HEAD}- acme/qa <!-- a -->\n  - When: x <!-- b -->\n", f"{HEAD}<!-- a -->\n<!-- b -->\n"),
        (f"{HEAD}- acme/qa <!-- a\n{UI}-->\n", f"{HEAD}<!-- a\n{UI}-->\n"),
        ("# Plugin Loom\nOn:\n1. acme/qa\n2. acme/ui\n", "# Plugin Loom\nOn:\n\n2. acme/ui\n"),
    ],
)
def test_disable_takes_only_the_item_and_its_when_line(before, after):
    assert disable(before) == after


@pytest.mark.parametrize("below", ["", "\n## Next\n", "\nProse.\n"])
def test_disabling_and_enabling_again_does_not_grow_the_file(below):
    once = enable(disable(HEAD + QA + below), "acme/qa", "Tests.")
    assert enable(disable(once), "acme/qa", "Tests.") == once


def test_an_edit_that_would_land_in_an_open_code_block_is_refused():
    with pytest.raises(PluginLoomError) as failed:
        enable("```\nnever closed\n")
    assert failed.value.code == "agent-file-edit"
    assert "- acme/ui" in failed.value.problems[0].details


@posix_only
def test_a_symlinked_agent_file_stays_a_symlink(acme, project):
    project.use("catalogs: {qa: [testing]}")
    project.write({"CLAUDE.md": "# Ours\n", "AGENTS.md": Link("CLAUDE.md")})
    project.ok("enable", "acme/qa", "--when", "Always.")
    assert os.readlink(project.path / "AGENTS.md") == "CLAUDE.md"
    assert project.read("CLAUDE.md") == "# Ours\n\n" + enabling("acme/qa")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_an_agent_file_that_is_not_utf8_is_refused_with_that_cause(acme, project, encoding):
    project.use("catalogs: {qa: [testing]}")
    project.write({"AGENTS.md": f"# Équipe\n{HEAD}{QA}".encode(encoding)})
    assert "`AGENTS.md` is not UTF-8 text\n  at AGENTS.md:1\n" in project.fails("sync")


def test_a_stray_byte_does_not_matter_in_an_agent_file_that_has_no_section(acme, project):
    project.use()
    project.write({"AGENTS.md": "# Équipe\n".encode("latin-1")})
    project.ok("sync")
    assert project.effective() == ["review"]


pieces = [
    "\n",
    "\r",
    "\u2028",
    "\x85",
    "\n## Next",
    "\n- acme/x",
    "<!--",
    "-->",
    "```",
    "`",
    "\\",
    "<b>",
    "*",
    " ",
    "é",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*pieces, "When:", "\n===", "👩\u200d💻", "<"]), max_size=6).map("".join))
def test_when_text_stays_text(typed):
    text = enable(enable(HEAD + QA + "\nA --> B\n", when=f"{typed}."), "acme/z", "Last.")
    assert active(text) == {"acme/qa": "Tests.", "acme/ui": " ".join(f"{typed}.".split()), "acme/z": "Last."}
    plain = enable(enable(HEAD + QA + "\nA --> B\n"), "acme/z", "Last.")
    assert [token.type for token in MarkdownIt().parse(text)] == [token.type for token in MarkdownIt().parse(plain)]
    assert disable(text, "acme/ui") == disable(plain, "acme/ui")


prose = st.lists(
    st.sampled_from(
        ["\nText é.\n", "Text below.\n", "\n", "\n- a note\n", "\n```\n- acme/ui\n```\n", "\n<!--\n- acme/ui\n-->\n"]
    ),
    max_size=2,
).map("".join)


@st.composite
def agent_files(draw):
    marker = draw(st.sampled_from(["- ", "* ", "+ ", "1. ", "  - ", "-   "]))
    whens = st.sampled_from(["", "- When to include: Old.\n", "When: Old.\n"])
    section = draw(st.sampled_from(["\n## Plugin Loom\n\n", "\n# plugin loom\n", f"\n{HEAD}"]))
    for name in draw(st.lists(st.sampled_from(["acme/a", "`acme/b`", "acme/qa"]), unique=True)):
        when = draw(whens)
        section += f"{marker}{name}\n{when and ' ' * len(marker) + when}{draw(prose)}"
    text = draw(prose) + draw(st.sampled_from([section, section, ""])) + draw(st.sampled_from(["", "\n# Next\n"]))
    return (text + draw(prose)).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def others(text):
    ours = ("acme/qa", "When", "Plugin Loom", "Enable catalogs:")
    return [line for line in text.splitlines(True) if line.strip("\r\n") and not any(w in line for w in ours)]


@settings(max_examples=200)
@given(agent_files())
def test_an_edit_changes_only_its_item(text):
    enabled, disabled = enable(text, "acme/qa", "New."), disable(text)
    assert active(enabled) == active(text) | {"acme/qa": "New."}
    assert active(disabled) == {catalog: when for catalog, when in active(text).items() if catalog != "acme/qa"}
    assert others(enabled) == others(text) == others(disabled) == others(disable(enabled))
    assert enable(enabled, "acme/qa", "New.") == enabled


def test_a_section_typed_with_no_break_spaces_can_be_edited():
    text = (HEAD + QA).replace(" ", "\xa0")
    assert enable(text) == text + UI
    assert active(enable(text, "acme/qa", "Other.")) == {"acme/qa": "Other."}
    assert disable(text) == HEAD.replace(" ", "\xa0")
