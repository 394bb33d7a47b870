import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.project import splice
from plugin_loom.project.config import parse_yaml

ENTRY = {"mode": "patch", "path": "p"}
SPELLINGS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "accents": lambda text: f"# é 😀\n{text}",
}
spelled = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)


@spelled
@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a:   v1   # pin\nb: v1\n", ("a",), "v2", "a:   v2   # pin\nb: v1\n"),
        ("a: 'v1'\n", ("a",), "it's", "a: 'it''s'\n"),
        ('a: "v1"\n', ("a",), "v2", 'a: "v2"\n'),
        ("a: v1\n", ("a",), "1.10", 'a: "1.10"\n'),
        ("a: &x v1\n", ("a",), "v2", "a: &x v2\n"),
        ("a: &x v1\nb: *x # same\n", ("b",), "v2", "a: &x v1\nb: v2 # same\n"),
        ("a: >\n  two\n  lines\n\nb: c\n", ("a",), "one", "a: one\n\nb: c\n"),
        ("a: | # why\n  text\nb: c\n", ("a",), "one", "a: one # why\nb: c\n"),
        ("a:  # later\nb: c\n", ("a",), "v", "a: v  # later\nb: c\n"),
        ("a: null\n", ("a",), "v", "a: v\n"),
        ("a: b", ("c",), "d", "a: b\nc: d"),
        ("s: [{a: b}]\n", ("s", 0, "r"), "x y", 's: [{a: b, r: "x y"}]\n'),
        ("s: {a: , b: c}\n", ("s", "a"), "x", "s: {a: x, b: c}\n"),
        ("s:\n- a: b # c\n\n# next\n- a: d\n", ("s", 0, "r"), "x", "s:\n- a: b # c\n  r: x\n\n# next\n- a: d\n"),
        ("s:\n- &m {a: b}\n- <<: *m\n", ("s", 1, "a"), "c", "s:\n- &m {a: b}\n- <<: *m\n  a: c\n"),
        ("o: # mine\nz: 1\n", ("o", "a/b"), ENTRY, "o: # mine\n  a/b:\n    mode: patch\n    path: p\nz: 1\n"),
        ("o: {}\n", ("o", "a/b"), ENTRY, "o:\n  a/b:\n    mode: patch\n    path: p\n"),
        ("o: {x: y}\n", ("o", "a/b"), ENTRY, "o: {x: y, a/b: {mode: patch, path: p}}\n"),
    ],
)
def test_put_changes_only_the_value(spell, before, path, value, after):
    if "\n" in before or spell is SPELLINGS["plain"]:
        assert splice.put(spell(before), path, value) == spell(after)


@spelled
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("c: [a]  # list\n", "c: [a, n]  # list\n"),
        ("c: [ a, ]\n", "c: [ a, n, ]\n"),
        ("c: []\n", "c: [n]\n"),
        ("c:\nz: 1\n", "c: [n]\nz: 1\n"),
        ("z: 1\n", "z: 1\nc: [n]\n"),
        ("c: [\n  a, # one\n]\n", "c: [\n  a, # one\n  n,\n]\n"),
        ("c: [\n  a # one\n]\n", "c: [\n  a, # one\n  n\n]\n"),
        ("c:\n    - a # one\n\n# about z\nz: 1\n", "c:\n    - a # one\n    - n\n\n# about z\nz: 1\n"),
        ("c:\n- a\n  # about a\nz: 1\n", "c:\n- a\n  # about a\n- n\nz: 1\n"),
        ("c:\n  - a", "c:\n  - a\n  - n"),
        ("x: &x a\nc:\n  - *x\nz: 1\n", "x: &x a\nc:\n  - *x\n  - n\nz: 1\n"),
    ],
)
def test_extend_follows_the_style_of_the_list(spell, before, after):
    assert splice.extend(spell(before), ("c",), ["n"]) == spell(after)


@spelled
@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("c: [a, b, d]\n", ("c", 0), "c: [b, d]\n"),
        ("c: [a, b, d]\n", ("c", 2), "c: [a, b]\n"),
        ("c: [a] # list\n", ("c", 0), "c: [] # list\n"),
        ("c: [\n  a, # one\n  b,\n]\n", ("c", 0), "c: [\n  # one\n  b,\n]\n"),
        ("c:\n  - a\n  - b\n", ("c", 0), "c:\n  - b\n"),
        ("c:\n  - a\nz: 1\n", ("c", 0), "c:\nz: 1\n"),
        ("c:\n  - i: a # one\n    r: 'x # y'\n  # two\n  - i: b\n", ("c", 0), "c:\n  # one\n  # two\n  - i: b\n"),
        ("o:\n  a:\n    r: | # why\n      # text\n  b: c\n", ("o", "a"), "o:\n  # why\n  b: c\n"),
        ("o: {a: {m: p}, b: c}\n", ("o", "a"), "o: {b: c}\n"),
    ],
)
def test_remove_keeps_comments(spell, before, path, after):
    assert splice.remove(spell(before), path) == spell(after)


@pytest.mark.parametrize(
    ("edit", "line", "paste"),
    [
        (lambda text: splice.put(text, ("a", "ref"), "v2"), 2, ("ref: v2",)),
        (lambda text: splice.extend(text, ("a", "core"), ["y"]), 3, ("core: [x, y]",)),
        (lambda text: splice.extend(text, ("b", "core"), ["y"]), 6, ("core: [x, y]",)),
        (lambda text: splice.extend(text, ("c", "core"), ["y"]), 3, ("core: [x, y]",)),
        (lambda text: splice.remove(text, ("b", "core", 0)), 3, ()),
        (lambda text: splice.remove(text, ("c", "ref")), 2, ()),
        (lambda text: splice.remove(text, ("a",)), 1, ()),
    ],
)
def test_a_value_shared_through_an_anchor_is_refused_with_the_lines_to_paste(edit, line, paste):
    with pytest.raises(PluginLoomError) as failed:
        edit("a: &all\n  ref: &pin v1\n  core: &core [x]\nb:\n  ref: *pin\n  core: *core\nc:\n  <<: *all\n")
    (problem,) = failed.value.problems
    assert (problem.code, problem.line, problem.details) == ("config-edit", line, paste)


texts = st.one_of(
    st.sampled_from(["on", "1.10", "null", "~", "a: b", "a #b", "it's", "- a", "mcp:x", "é 😀", "<<", "=", "1:30"]),
    st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=6),
)
words = st.sampled_from(["a", "b", "on", "1.10", "x y", "é", "a # b", "c, d"])
lists = st.lists(words, max_size=3)
sources = st.fixed_dictionaries({"id": words}, optional={"ref": words, "core": lists})
documents = st.fixed_dictionaries({"sources": st.lists(sources, min_size=1, max_size=3)}, optional={"core": lists})


@st.composite
def configs(draw):
    """A document in one of YAML's layouts, with a numbered comment on or below some lines."""
    layout = {
        "default_flow_style": draw(st.sampled_from([False, None, True])),
        "default_style": draw(st.sampled_from([None, None, "'", '"'])),
        "indent": draw(st.sampled_from([2, 4])),
        "canonical": draw(st.integers(0, 5)) == 5,
    }
    lines = yaml.safe_dump(draw(documents), allow_unicode=True, sort_keys=False, width=999, **layout).splitlines()
    notes = st.sampled_from(["", "", " # note%d.", "\n# note%d.", "\n\n      # note%d.", "  "])
    text = "\n".join(line + draw(notes).replace("%d", str(number)) for number, line in enumerate(lines))
    return draw(st.sampled_from(list(SPELLINGS.values())))(text + draw(st.sampled_from(["\n", ""])))


def is_subsequence(short, long):
    rest = iter(long)
    return all(character in rest for character in short)


@settings(max_examples=150)
@given(configs(), texts, st.data())
def test_an_edit_changes_only_its_target(text, value, choices):
    data = yaml.load(text, yaml.BaseLoader)
    index = choices.draw(st.integers(0, len(data["sources"]) - 1))
    source, here = data["sources"][index], ("sources", index)
    kind = choices.draw(st.sampled_from(["ref", "core", "source", "override", "drop source", "drop skill"]))
    adds = not kind.startswith("drop") and not (kind == "ref" and "ref" in source)
    if kind == "ref":
        edited, source["ref"] = splice.put(text, (*here, "ref"), value), value
    elif kind == "core":
        edited, source["core"] = splice.extend(text, (*here, "core"), [value]), [*source.get("core", []), value]
    elif kind == "source":
        edited = splice.extend(text, ("sources",), [{"id": value, "core": [value]}])
        data["sources"].append({"id": value, "core": [value]})
    elif kind == "override":
        edited, data["o"] = splice.put(text, ("o", value), {"reason": value}), {value: {"reason": value}}
    elif kind == "drop skill" and source.get("core"):
        item = choices.draw(st.integers(0, len(source["core"]) - 1))
        edited = splice.remove(text, (*here, "core", item))
        del source["core"][item]
    else:
        edited = splice.remove(text, here)
        del data["sources"][index]
    assert filled(yaml.safe_load(edited)) == filled(data)
    assert filled(parse_yaml(edited).data()) == filled(data)
    assert all(f"# note{number}." in edited for number in range(60) if f"# note{number}." in text)
    assert not adds or is_subsequence(text, edited)
    assert "\r\n" not in text or "\n" not in edited.replace("\r\n", "")


def filled(data):
    """An emptied block list reads as null."""
    if isinstance(data, dict):
        return {key: filled(value) for key, value in data.items()}
    return ([filled(item) for item in data] or None) if isinstance(data, list) else data


@spelled
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("z: 1\n", "z: 1\nc:\n  - b\n  - n\n"),
        ("c: # mine\nz: 1\n", "c: # mine\n  - b\n  - n\nz: 1\n"),
        ("c: [] # mine\n", "c: # mine\n  - b\n  - n\n"),
        ("c: [x, a] # mine\n", "c: [x, a, b, n] # mine\n"),
        ("{c: [], z: 1}\n", "{c: [b, n], z: 1}\n"),
        ("c:\n- a\n- m\n- z", "c:\n- a\n- b\n- m\n- n\n- z"),
        ("c: # all\n  # about m\n  - m\n", "c: # all\n  - b\n  # about m\n  - m\n  - n\n"),
        ("c:\n- a # one\n  # more\n# about z\n- z\n", "c:\n- a # one\n  # more\n- b\n- n\n# about z\n- z\n"),
    ],
)
def test_names_go_into_their_sorted_place(spell, before, after):
    assert splice.insert_sorted(spell(before), ("c",), ["n", "b"]) == spell(after)


def test_a_shared_block_list_is_not_inserted_into():
    with pytest.raises(PluginLoomError) as failed:
        splice.insert_sorted("a: &core\n  - x\nb: *core\n", ("b",), ["m"])
    assert failed.value.problems[0].details == ("b: [m, x]",)


def test_two_branches_that_each_add_a_name_merge(project):
    def adding(text, *names):
        return {"config": splice.insert_sorted(text, ("sources", 0, "core"), names)}

    project.commit(adding("sources:\n  - id: acme\n", "planning"))
    base = project.read("config")
    project.git("switch", "-qc", "other")
    project.commit(adding(base, "testing"))
    project.git("switch", "-q", "main")
    project.commit(adding(base, "commits"))
    project.git("merge", "other")
    assert yaml.safe_load(project.read("config"))["sources"][0]["core"] == ["commits", "planning", "testing"]


@pytest.mark.parametrize("before", ["z: 1\n", "a:\nz: 1\n", "{z: 1}\n"])
@pytest.mark.parametrize(
    "value", [2, 0, True, False, "2", "true", [], {"s": {"args": ["-y", 1], "env": {}, "on": False}, "l": [{}, [1]]}]
)
def test_a_value_keeps_its_type(before, value):
    assert repr(yaml.safe_load(splice.put(before, ("a",), value))["a"]) == repr(value)


def test_a_number_replaces_a_quoted_one():
    assert splice.put("version: '1' # ours\n", ("version",), 2) == "version: 2 # ours\n"
