import pytest

from plugin_loom.base.jsonedit import append, put, read, remove, remove_item
from plugin_loom.base.syntax import BadSyntax


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", '{\n  "s": {\n    "new": [\n      1\n    ]\n  }\n}\n'),
        ('{"s": {"a": 1}}', '{"s": {"a": 1, "new": [1]}}'),
        ('{"s": {}}', '{"s": {"new": [1]}}'),
        ('{\n\t"s": {}\n}', '{\n\t"s": {\n\t\t"new": [\n\t\t\t1\n\t\t]\n\t}\n}'),
        ('{\n "s": {\n  "a": 1 // why\n }\n}', '{\n "s": {\n  "a": 1, // why\n  "new": [\n   1\n  ]\n }\n}'),
        ('{\n "s": {\n  "a": 1,\n },\n}', '{\n "s": {\n  "a": 1,\n  "new": [\n   1\n  ],\n },\n}'),
        ('{"s": {"new": 0 /* why */, "z": 2}}', '{"s": {"new": [1] /* why */, "z": 2}}'),
    ],
)
def test_an_entry_follows_the_files_own_layout(text, expected):
    assert put(text, ("s", "new"), [1]) == expected


def test_the_comments_around_a_removed_key_stay_on_their_lines():
    text = '{\n  "a": 1, // one\n  // Two.\n  "b": 2, // two\n  "c": 3\n}\n'
    assert remove(text, ("b",)) == '{\n  "a": 1, // one\n  // Two.\n  // two\n  "c": 3\n}\n'


@pytest.mark.parametrize("text", ["", " \n", "// Nothing.", "/* Nothing. */\n"])
def test_text_with_no_value_is_an_empty_object(text):
    assert read(text) == {}
    assert remove(text, ("a",)) == text
    assert append(text, ("a",), 1).startswith(text)
    assert read(append(text, ("a",), 1)) == {"a": [1]}


def test_half_a_surrogate_pair_is_escaped_so_that_the_text_can_be_saved():
    assert put('{"a": 1}', ("a",), "\ud800") == '{"a": "\\ud800"}'


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("[]", 1),
        ('{\n"a": 1\n"b": 2}', 3),
        ('{"a": 1,\n"\\u0061": 2}', 2),
        ('{\n<<<<<<< HEAD\n"a": 1}', 2),
        ('{"b": 01}', 1),
        ('{"b": NaN}', 1),
        ('{"b": "\\x"}', 1),
        ('{"b": [,]}', 1),
        ("{}\n/* open", 2),
        ('{"b": {\n', 2),
        pytest.param('{"b": ' + "[" * 5000, 1, id="deep"),
        ('{\n"a": [1]}', 2),
    ],
)
def test_text_that_cannot_be_edited_is_refused_with_its_line(text, line):
    with pytest.raises(BadSyntax) as raised:
        put(text, ("a", "b"), 1)
    assert raised.value.line == line


def test_only_a_list_has_items():
    with pytest.raises(BadSyntax, match="not a list"):
        append('{"a": {}}', ("a",), 1)
    with pytest.raises(IndexError):
        remove_item('{"a": [1]}', ("a",), 1)
