"""Capture, apply and rebase, over generated trees."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import File
from plugin_loom.overlays.diff import as_edited, make_patch
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.overlays.rebase import merge

NAMES = ["SKILL.md", "docs/a.md", "a.md", "review/a.md", "b/a.md", "é à", "x b/y", " lead", "trail ", 'q"t', "t\tn\n"]
NAMES += ["dev/null", "-rf", "x and y differ"]
LINES = [
    "a",
    "b",
    "",
    " ",
    "à",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "\\ No newline",
    "- ",
    "x\ry",
    "\ufeffa",
    "\x0c\u2028",
]


@st.composite
def texts(draw):
    ends = st.sampled_from(draw(st.sampled_from([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n", "\r\r\n"]])))
    lines = draw(st.lists(st.tuples(st.sampled_from(LINES), ends), max_size=12))
    return ("".join(map("".join, lines)) + draw(st.sampled_from(["", "", "end", "\r"]))).encode()


files = st.builds(File.of, st.one_of(texts(), texts(), st.binary(max_size=80)), st.booleans())
trees = st.dictionaries(st.sampled_from(NAMES), files, max_size=4)


@st.composite
def edits(draw):
    old, new = draw(trees), draw(trees)
    for name, file in old.items():
        lines = file.read().splitlines(keepends=True)
        start = draw(st.integers(0, len(lines)))
        lines[start : start + draw(st.integers(0, 2))] = [draw(texts())[:20]]
        changed = [File.of(b"".join(lines), file.executable), File.of(file.read(), not file.executable), file, None]
        if choice := draw(st.sampled_from(changed)):
            new[name] = choice
    return old, new


@settings(max_examples=150)
@given(edits())
@example(({}, {"review/a.md": File.of(b"a\n")}))
@example(({"a": File.of(b"a\n")}, {"a/b": File.of(b"a\n")}))
@example(({"a": File.of(b"\xef\xbb\xbfa\n")}, {}))
def test_capture_then_apply_gives_the_edited_tree(edit):
    old, new = edit
    patch, expected = make_patch(old, new), as_edited(old, new)
    # A checkout can change a patch's line ends either way.
    for written in (patch, patch.replace(b"\n", b"\r\n")):
        assert (apply_patch(Git(Observer()), old, written, "p", origins=("review",)) if patch else old) == expected
    assert {name: (to_lf(file.read()), file.executable) for name, file in expected.items()} == {
        name: (to_lf(file.read()), file.executable) for name, file in new.items()
    }


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from(["ours", "theirs"]), st.integers(0, 2), st.booleans()), min_size=1, max_size=6),
    st.tuples(*[st.sampled_from(["\n", "\r\n"])] * 2),
    trees,
)
def test_a_rebase_over_edits_that_do_not_overlap_keeps_both_sides(blocks, newlines, added):
    def side(editors, newline):
        lines = []
        for number, (editor, size, keeps) in enumerate(blocks):
            old, new = [f"old {number}"], [f"{editor} {number}.{line}" for line in range(size)]
            lines += [*(old * keeps + new if editor in editors else old), f"between {number}"]
        tree = {"text.md": File.of("".join(line + newline for line in lines).encode(), "ours" in editors)}
        tree |= {f"{editor}/{name}": file for editor in editors for name, file in added.items()}
        return tree | {f"dropped by {other}": File.of(b"x") for other in {"ours", "theirs"} - set(editors)}

    git, (was, now) = Git(Observer()), newlines
    upstream = side(["theirs"], now)
    merged = merge(git, side([], was), side(["ours"], was), upstream, subject="it")
    assert (merged.conflicts, merged.tree) == ((), side(["ours", "theirs"], now))
    assert apply_patch(git, upstream, make_patch(upstream, merged.tree), "p") == merged.tree
