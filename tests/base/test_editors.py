"""What holds for both editors, on files as people keep them."""

import copy
import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugin_loom.base import jsonedit, tomledit

JSON_FILES = [
    "{}",
    "{ }\n",
    "{\n}\n",
    "{\n\n}\n",
    "{ // nothing yet\n}\n",
    '{"a":{"b":1},"c":[1,2]}',
    '{ "a": {}, "b": [], "c": [ ] }\n',
    '{\n  "a": {},\n  "b": {\n  },\n  "c": [\n  ]\n}\n',
    '// Top.\n{\n\t"a": {\n\t\t"b": "//x", // why\n\t\t/* "c": 1 */\n\t},\n\t"c": [\n\t\t1,\n\t\t{"a": 2},\n\t],\n}\n',
    '{\n    "a": { /* none */ },\n    "b": {"c": [true] // last\n    } // end  \n}  \n\n',
    '{ "a": 1\n, "b" /* k */ : [ 1\n  , 2 ] /* v */ , "c": {\n "a": null}}',
    '{\n  // First.\n  "a": 1, "b": 2,\n  // Last.\n  "c": 3}\n',
]
TOML_FILES = [
    "",
    "\n",
    "# Only a comment.",
    "a = 1\n\n\n",
    '# Top.\n\nb = "x" # why\n\n# About a.\n[a]\n  b = 1\n\n# About c.\n[c.a]\nb = [1, 2]\n# End.\n',
    "# Touches.\n[a.b]\nc = 1\n\n[b]\n\n[a.c]\nc = 2\n\n[a.c.a]\nb = 3",
    "a.b = 1\n\"a\" . 'c'.a = []\nb = true\n[c]\na.b.c = 1979-05-27 07:32:00\n",
    "a = {b = {c = 1}, c.a = 2, c.b = [ ]}\nb = {}\nc = { }\n",
    "c = [\n  1, # one\n  {a = 2},\n  # more\n]\nb = [\n]\n",
    'a = """\n[b]\nc = \\""" # no""""\nb = \'\'\'\n[[c]]\'\'\'\n',
    "[[c]]\na = 1\n[c.b]\na = 2\n\n[a]\nb = 'x'\n\n[[c]] # second\na = 3\n",
    "[a]\n\t[a.b]\n\t\tc = 1\n\t[[a.c]]\n\t\tb = 2\n",
]

names = st.sampled_from("abc")
scalars = st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e300, 1e300)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3), max_leaves=4
)
ENTRY = {"command": 'say "hi"\n\x1b\x7f\u2028 # é😀', "args": ["${X}", "'''"], "env": {"a.b": "\\", "": True}}


def spellings(text):
    return [text, text.replace("\n", "\r\n")]


FILES = [(jsonedit, saved) for text in JSON_FILES for saved in spellings(text)]
FILES += [(tomledit, saved) for text in TOML_FILES for saved in spellings(text)]
each_file = pytest.mark.parametrize(("editor", "text"), FILES, ids=range(len(FILES)))


def data_of(editor, text):
    """TOML is held against another parser, which knows only TOML 1.0."""
    if editor is tomledit:
        assert editor.read(text) == tomllib.loads(text)
    return editor.read(text)


def same(found, expected):
    return json.dumps(found, sort_keys=True, default=str) == json.dumps(expected, sort_keys=True, default=str)


def holder(data, path):
    """The mapping that takes the path's last key, made if need be. None if something else is in the way."""
    for key in path[:-1]:
        data = data.setdefault(key, {})
        if not isinstance(data, dict):
            return None
    return data


def paths(data):
    """Every key that is there, and in each table a new one and a new one below that."""
    yield from [("new",), ("new", "x y")]
    for key, value in data.items():
        yield (key,)
        if isinstance(value, dict):
            yield from ((key, *path) for path in paths(value))


def exists(data, path):
    return path[-1] in holder(copy.deepcopy(data), path)


def without_created(editor, text, path, data):
    for depth in range(len(path), 0, -1):
        if not exists(data, path[:depth]):
            text = editor.remove(text, path[:depth])
    return text


def pruned(data):
    if not isinstance(data, dict):
        return data
    return {key: pruned(value) for key, value in data.items() if pruned(value) not in ({}, [])}


def check_put(editor, text, path, value):
    data, expected = editor.read(text), editor.read(text)
    if holder(expected, path) is None:
        return
    holder(expected, path)[path[-1]] = value
    edited = editor.put(text, path, value)
    assert same(data_of(editor, edited), expected), edited
    assert editor.put(edited, path, value) == edited
    if "\r\n" in editor.remove(text, path):
        assert "\n" not in edited.replace("\r\n", "")
    if not exists(data, path):
        assert without_created(editor, edited, path, data) == text, edited


def check_append(editor, text, path, value):
    data, expected = editor.read(text), editor.read(text)
    if holder(expected, path) is None:
        return
    items = holder(expected, path).setdefault(path[-1], [])
    if not isinstance(items, list):
        return
    items.append(value)
    edited = editor.append(text, path, value)
    assert same(data_of(editor, edited), expected), edited
    assert without_created(editor, editor.remove_item(edited, path, len(items) - 1), path, data) == text, edited


@each_file
def test_taking_out_what_was_put_in_gives_back_the_bytes(editor, text):
    for path in paths(editor.read(text)):
        check_put(editor, text, path, ENTRY)
        check_put(editor, text, path, 1)
        check_append(editor, text, path, {"name": "x"})


@each_file
def test_removing_what_a_person_wrote_leaves_the_rest(editor, text):
    for path in paths(editor.read(text)):
        expected = editor.read(text)
        gone = holder(expected, path).pop(path[-1], None)
        assert pruned(data_of(editor, editor.remove(text, path))) == pruned(expected), path
        for index in range(len(gone) if isinstance(gone, list) else 0):
            holder(expected, path)[path[-1]] = gone[:index] + gone[index + 1 :]
            assert pruned(data_of(editor, editor.remove_item(text, path, index))) == pruned(expected), path


@settings(max_examples=100)
@given(st.sampled_from(FILES), st.lists(names | st.text(), min_size=1, max_size=3).map(tuple), values)
def test_any_key_and_value_read_back_as_they_were_given(file, path, value):
    check_put(*file, path, value)
    check_append(*file, path, {"value": value})


@settings(max_examples=50)
@given(st.sampled_from(FILES), st.permutations(["x", "y", "z"]))
def test_entries_can_go_in_any_order(file, order):
    editor, text = file
    edited = text
    for name in "xyz":
        edited = editor.put(edited, ("servers", name), ENTRY)
    for name in order:
        edited = editor.remove(edited, ("servers", name))
    assert editor.remove(edited, ("servers",)) == text
