import pytest

from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.tomledit import append, put, remove, remove_item


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", '[s.new]\nurl = "u"\n'),
        ("model = 'm' # why\n", "model = 'm' # why\n\n[s.new]\nurl = \"u\"\n"),
        ("  [s.a]\n    b = 1", '  [s.a]\n    b = 1\n\n  [s.new]\n    url = "u"'),
        ("s = { a = 1 }\n", 's = { a = 1, new = { url = "u" } }\n'),
        ("s.a = 1\nz = 2\n", 's.a = 1\ns.new = { url = "u" }\nz = 2\n'),
        ("[s.new] # why\nold = 1\n\n[s.new.env]\nA = 1\n\n[z]\n", '[s.new] # why\nurl = "u"\n\n[z]\n'),
    ],
)
def test_an_entry_follows_the_files_own_layout(text, expected):
    assert put(text, ("s", "new"), {"url": "u"}) == expected


def test_a_list_of_tables_is_written_with_headers():
    text = append(append("", ("s",), {"name": "a"}), ("s",), {"name": "b", "args": ["-y"]})
    assert text == '[[s]]\nname = "a"\n\n[[s]]\nname = "b"\nargs = ["-y"]\n'


def test_the_comments_around_a_removed_table_stay():
    assert remove("z = 1\n\n[a]\n# In.\nb = 1\n\n# About c.\n[c]\n", ("a",)) == "z = 1\n# In.\n\n# About c.\n[c]\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("b = 1\r\nc = 2\r\nd = \r\n", 3),
        ("b = 1\n<<<<<<< HEAD\n", 2),
        ("b = 1\nb = 2", None),
        ("[b]\nc = 1\nc = 2\n", None),
        ("b = 1\na = 2\n", 2),
        ("\n[[a]]\n", 2),
        pytest.param("b = " + "[" * 5000, 1, id="deep"),
    ],
)
def test_text_that_cannot_be_edited_is_refused_with_its_line(text, line):
    with pytest.raises(BadSyntax) as raised:
        put(text, ("a", "b"), 1)
    assert raised.value.line == line


@pytest.mark.parametrize("value", [None, "\ud800"])
def test_a_value_that_toml_cannot_hold_is_refused(value):
    with pytest.raises(ValueError):
        put("", ("a",), value)


def test_only_a_list_has_items():
    with pytest.raises(BadSyntax, match="not a list"):
        append("[a]\n", ("a",), 1)
    with pytest.raises(BadSyntax, match="only tables"):
        append("[[a]]\n", ("a",), 1)
    with pytest.raises(IndexError):
        remove_item("a = [1]\n", ("a",), 1)
