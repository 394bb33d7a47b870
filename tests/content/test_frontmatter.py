import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from kit import skill

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.content import frontmatter, names

BODY = "---\n\n# Body\n\n---\nname: not this\n---\n"
newlines = pytest.mark.parametrize("newline", ["\n", "\r\n"])


@newlines
@pytest.mark.parametrize(
    ("fields", "description"),
    [
        ("name: review\ndescription: Révise 😀.\n", "Révise 😀."),
        ('description: "a: b"   # why\n\nname:   "review"  \n', "a: b"),
        ("name: review\ndescription: >-\n  Folded\n  text: here.\n", "Folded text: here."),
        ("name: review\ndescription: |\n  Kept\n  lines.\n", "Kept\nlines."),
        ("name: review\ndescription:\n  On the\n  next line.\n", "On the next line."),
        ("name: review\ndescription: 1.10\ncreated: 2026-13-45\nmetadata: {on: [1]}\n", "1.10"),
        ("{name: review, description: Flow.}\n", "Flow."),
    ],
)
def test_valid_frontmatter_is_left_alone(fields, description, newline):
    text = f"---\n{fields}{BODY}".replace("\n", newline)
    document = frontmatter.read(text, "review")
    assert (document.text, document.description) == (text, description)


@newlines
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n\n---  \nname: review\n", "---  \nname: review\n"),
        ("---\nname: Code Review # ours\nx: y\n", "---\nname: review # ours\nx: y\n"),
        ("---\nname: 'Other'# ours\n", "---\nname: review # ours\n"),
        ("---\nx: é\nname: >\n  two\n  lines\ny: z\n", "---\nx: é\nname: review\ny: z\n"),
        ("---\nname:\nx: y\n", "---\nname: review\nx: y\n"),
        ("---\nx: y\n", "---\nname: review\nx: y\n"),
        ("---\n  x: y\n", "---\n  name: review\n  x: y\n"),
        ("---\n{x: y}\n", "---\n{name: review, x: y}\n"),
        ("---\nname: review\nx: Use when: é  \n", '---\nname: review\nx: "Use when: é"  \n'),
        ("---\nname: review\nx: [a] [b]\ny: [c]\n", '---\nname: review\nx: "[a] [b]"\ny: [c]\n'),
        ('---\nname: review\nx: "a" \\b\n', '---\nname: review\nx: "\\"a\\" \\\\b"\n'),
        ("---\nname: review\nx: **/*.py\ny: @me\n", '---\nname: review\nx: "**/*.py"\ny: "@me"\n'),
        ("---\nname: review\nx: !important text\n", '---\nname: review\nx: "!important text"\n'),
        ("---\nname: review\nm:\n  x: `a`\n", '---\nname: review\nm:\n  x: "`a`"\n'),
        ("---\nname: review\nx: a: b\n  # note\n", '---\nname: review\nx: "a: b"\n  # note\n'),
        ("---\nname: review\nx: a: b\ny: |\n  k: c: d\n", '---\nname: review\nx: "a: b"\ny: |\n  k: c: d\n'),
        ("---\nname: review\nx: &a b\ny: *a\nz: c: d\n", '---\nname: review\nx: &a b\ny: *a\nz: "c: d"\n'),
    ],
)
def test_a_repair_changes_only_its_line_and_can_be_undone(before, after, newline):
    before, after = ((text + BODY).replace("\n", newline) for text in (before, after))
    document = frontmatter.read(before, "review")
    assert document.text == after
    assert frontmatter.undo_repairs(document, after + "More.") == before + "More."


@pytest.mark.parametrize("name", ["123", "no", "null", "1e3"])
def test_a_name_that_yaml_takes_for_another_type_is_quoted(name):
    assert frontmatter.read(f"---\nname: {name}\n---\n", name).text == f'---\nname: "{name}"\n---\n'


def test_a_repaired_line_that_the_user_edits_stays_edited():
    document = frontmatter.read("---\nname: Other\ndescription: a: b\n---\n", "review")
    edited = document.text.replace("a: b", "a: c")
    assert frontmatter.undo_repairs(document, edited) == '---\nname: Other\ndescription: "a: c"\n---\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not start with frontmatter"),
        ("# Title\n---\nname: a\n---\n", "does not start with frontmatter"),
        ("---\nname: a\n\n# Body\n", "no `---` line to end its frontmatter"),
        ("---\rname: a\r---\r", "carriage returns"),
        ("---\nJust text.\n---\n", "not a list of `key: value` lines (line 2)"),
        ("\n---\nname: a\nname: b\n---\n", "duplicate key `name`, first on line 3 (line 4)"),
        ("---\nname: a\nm:\n\tx: y\n---\n", "indented with a tab (line 4)"),
        ("---\nlicense: one\n  two: three\n---\n", "(line 3)"),
    ],
)
def test_frontmatter_that_cannot_be_repaired_is_named(text, message):
    with pytest.raises(PluginLoomError) as failed:
        frontmatter.read(text, "a")
    assert failed.value.code == "skill-frontmatter"
    assert message in str(failed.value)


@given(st.lists(st.sampled_from([*"[]{}*&!|>'\"%@`,?-\\ é", ": ", " #", "word"]), max_size=6).map("".join))
def test_any_one_line_value_comes_out_as_yaml_that_others_can_read(value):
    document = frontmatter.read(f"---\nname: a\ndescription: {value}\nlast: kept\n---\n", "a")
    fields = yaml.safe_load("".join(document.lines[1:-1]))
    assert (fields["name"], fields["last"]) == ("a", "kept")
    assert not isinstance(fields["description"], str) or fields["description"].strip() == document.description


@given(st.text(max_size=80))
def test_a_slug_is_a_valid_name(text):
    assert not names.slug(text) or names.is_valid(names.slug(text))


def test_upstream_and_local_skills_are_both_repaired(acme, project):
    broken = "\ufeff---\r\nname: Other\r\ndescription: Use when: asked\r\nextra: 1\r\n---\r\nBody\r\n"
    repaired = '---\r\nname: %s\r\ndescription: "Use when: asked"\r\nextra: 1\r\n---\r\nBody\r\n'
    acme.commit({"skills/review/SKILL.md": broken}, tag="v1.0.0")
    project.use()
    project.write({".plugin-loom/local-skills/mine/SKILL.md": broken})
    project.ok("sync")
    assert project.woven("review") == repaired % "review"
    assert project.woven("mine") == (repaired % "mine").replace("\r", "")


def test_the_cost_counts_characters_of_name_and_description():
    assert frontmatter.read(skill("ab", description="é" * 10)).cost("ab").chars == 12


def test_a_no_break_space_at_the_end_of_a_value_does_not_defeat_its_repair():
    document = frontmatter.read("---\nname: review\xa0\ndescription: Use for: reviews.\xa0\n---\n", "review")
    assert (document.field("name"), document.description) == ("review", "Use for: reviews.")


def test_a_name_that_cannot_be_made_to_match_is_an_error():
    with pytest.raises(PluginLoomError, match="something stray follows `name`"):
        frontmatter.read("---\n{description: &d x, name: *d\n\ufeff}\n---\n", "review")


@pytest.mark.parametrize("line", ["_\n", "<example>\n"])
def test_a_description_that_runs_on_past_the_limit_of_repairs_is_refused(line):
    with pytest.raises(PluginLoomError, match="not valid YAML"):
        frontmatter.read("---\ndescription: Use for: reviews.\n" + line * 50_000 + "---\n")
