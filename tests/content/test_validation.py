"""What makes a selected skill an error or a warning, and that no source reaches outside its folder."""

import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import PACKAGE, Link, Project, Repo, posix_only, skill

LOCAL = ".plugin-loom/local-skills/mine"
SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def plumb(repo, entries):
    """Tag a commit whose `skills/review` has these (name, content) entries, which `git add` might refuse."""

    def store(kind, data):
        command = ["git", "hash-object", "-w", "--literally", "--stdin", "-t", kind]
        return (
            subprocess.run(command, cwd=repo.path, input=data, capture_output=True, check=True).stdout.decode().strip()
        )

    def entry(content):
        if isinstance(content, list):
            rows = []
            for name, inner in sorted(content, key=lambda pair: pair[0] + "/" * isinstance(pair[1], list)):
                mode, object_id = entry(inner)
                rows.append(f"{mode} {name}\0".encode(errors="surrogateescape") + bytes.fromhex(object_id))
            return "40000", store("tree", b"".join(rows))
        if isinstance(content, Link):
            return "120000", store("blob", content.target.encode())
        return ("160000", "1" * 40) if content is None else ("100644", store("blob", content.encode()))

    review = [("SKILL.md", skill("review")), *entries]
    tree = entry([("shared", [("a.md", "shared")]), ("skills", [("review", review)])])[1]
    repo.git("tag", "-f", "v1.0.0", repo.git("commit-tree", "-m", "Odd", tree))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([("x", Link("../../../outside"))], "a link that leaves the source: `skills/review/x`"),
        ([("x", Link("/outside"))], "a link that leaves the source"),
        ([("x", Link("nothing"))], "a link that dangles"),
        ([("x", Link("y")), ("y", Link("x"))], "a link that loops"),
        ([("x", Link(".."))], "a link that loops"),
        ([("..", [("x", "")])], "cannot be written safely: `../x`"),
        ([(".git", [("config", "")])], "cannot be written safely: `.git/config`"),
        ([("a", [(".GIT", "")])], "cannot be written safely"),
        ([("git~1", "")], "cannot be written safely"),
        ([(".g\u200cit", "")], "cannot be written safely"),
        ([("..\\x", "")], "cannot be written safely"),
        ([("\udce9", "")], "cannot be written safely"),
        ([("n" * 256, "")], "cannot be written safely"),
        ([("skill.md", "")], "`SKILL.md` and `skill.md`, which differ only by letter case"),
        ([("A", [("x", "")]), ("a", [("y", "")])], "`A` and `a`, which differ only by letter case"),
        ([("é", ""), ("e\u0301", "")], "differ only by letter case"),
        ([("a.md", "one\nt\u202ewo")], "hidden text (U+202E) in `a.md`, line 2"),
        ([("run.sh", "\u2066")], "hidden text (U+2066) in `run.sh`"),
        ([("a.md", "hi\U000e0041")], "hidden text (U+E0041)"),
        ([("a.md", SCOTLAND[:-1] + "\U000e0061" * 9 + SCOTLAND[-1])], "hidden text"),
    ],
)
def test_an_unsafe_skill_is_refused(acme, project, entries, message):
    plumb(acme, entries)
    project.use()
    err = project.fails("sync")
    assert len(re.findall("error: (skill `acme/review`|source `acme`) has ", err)) == 1
    assert message in err
    assert "  at plugin-loom.yaml:6\n" in err


def test_a_link_inside_the_source_becomes_its_content(acme, project):
    plumb(acme, [("file", Link("../../shared/a.md")), ("folder", Link("../../shared"))])
    project.use()
    project.ok("sync")
    assert project.woven("review", "file") == project.woven("review", "folder/a.md") == "shared"
    assert not any(path.is_symlink() for path in (project.path / PACKAGE).rglob("*"))


def test_a_fault_in_a_skill_that_is_not_selected_does_not_matter(acme, project):
    acme.commit({"skills/testing/SKILL.md": "No frontmatter.\u202e"}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    assert project.codes() == []


def test_flags_and_binaries_are_not_hidden_text(acme, project):
    files = {"skills/review/a.md": SCOTLAND, "skills/review/a.png": b"\x89\0\xff\0" + "\u202e".encode()}
    acme.commit(files, tag="v1.0.0")
    project.use()
    project.ok("sync")
    assert project.woven("review", "a.md") == SCOTLAND


def test_a_source_can_be_trusted_with_hidden_text(acme, project):
    acme.commit({"skills/review/a.md": "\u202e"}, tag="v1.0.0")
    project.use("core: [review]\nallowHiddenText: true")
    project.ok("sync")
    assert project.woven("review", "a.md") == "\u202e"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\nname: mine\n---\n", "has no description"),
        ("---\nname: mine\ndescription: ' '\n---\n", "has no description"),
        ("---\nname: mine\ndescription: [a]\n---\n", "has no description"),
        ("# Mine\n", "does not start with frontmatter"),
        (skill("mine", description='"a\\u202eb"'), "hidden text (U+202E)"),
        (skill("mine", "é").encode("latin-1"), "is not UTF-8 text (line 6)"),
    ],
)
def test_local_skills_are_validated_too(project, text, message):
    project.configure("")
    project.write({f"{LOCAL}/SKILL.md": text})
    err = project.fails("sync")
    assert message in err
    assert f"  at {LOCAL}/SKILL.md" in err


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"a.png": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"}, "lfs-pointer"),
    ],
)
def test_what_may_disappoint_warns(acme, project, files, code):
    acme.commit({f"skills/review/{name}": data for name, data in files.items()}, tag="v1.0.0")
    project.use()
    assert "warning: skill `acme/review`" in project.ok("sync").err
    assert [code in found for found in project.codes()] == [True]
    project.fails("check", "--strict")


def test_a_submodule_without_a_url_is_an_error(acme, project):
    plumb(acme, [("vendor", None)])
    project.use()
    assert "has the submodule `skills/review/vendor`" in project.fails("sync")


SAFE_NAMES = ["a", "b c", "é", "..a", ".gitignore"]
UNSAFE_NAMES = ["..", ".", ".git", "..\\x", "C:x", ".. "]
MALFORMED_NAMES = ["../../x", "/x", "c/d"]
"""With a slash, a name is no child of its folder, so it is not copied."""
BAD_LINKS = ["..", ".", "../../../../../outside", "absent"]
safe_names = st.sampled_from(SAFE_NAMES)
unsafe_entries = st.one_of(
    st.tuples(st.sampled_from(UNSAFE_NAMES), st.sampled_from(["x", [("x", "x")]])),
    st.tuples(st.just("link"), st.sampled_from(BAD_LINKS).map(Link)),
)
safe_steps = st.lists(st.sampled_from(["x", "y", "outside", "review"]), max_size=2)


def outside(top):
    """Everything below the test's folder but what the project owns."""
    owned = tuple(
        f"project/{path}"
        for path in (".plugin-loom", "plugin-loom.lock", ".agents/skills/review/", ".agents/skills/.git")
    )
    found = Repo(top, init=False).snapshot()
    folders = ("project/.agents", "project/.agents/skills", "project/.agents/skills/review")
    return {name: value for name, value in found.items() if not name.startswith(owned) and name not in folders}


def sync_stays_inside(top, project, written_at):
    """`written_at` is the file that the skill gains, or None if `sync` must refuse."""
    Repo(top, init=False).write({"outside/keep": "ours"})
    before = outside(top)
    if written_at:
        project.ok("sync")
        files = [name for name, (content, *_) in project.snapshot(".agents/skills/review").items() if content]
        assert sorted(files) == sorted(["SKILL.md", written_at])
    else:
        project.fails("sync")
    assert outside(top) == before
    written = [path for folder in (PACKAGE, ".agents") for path in (project.path / folder).rglob("*")]
    assert not [path for path in written if path.is_symlink() or path.name.lower() == ".git"]
    assert project.names(f"{PACKAGE}/skills") == (["review"] if written_at else [])


@posix_only
@settings(max_examples=25)
@given(folders=st.lists(safe_names, max_size=2), name=safe_names, unsafe=st.none() | unsafe_entries)
def test_no_source_tree_writes_outside_its_skill(tmp_path_factory, folders, name, unsafe):
    entries = [(name, "x"), *((malformed, "x") for malformed in MALFORMED_NAMES)]
    if unsafe:
        entries.append(unsafe)
    for folder in reversed(folders):
        entries = [(folder, entries)]
    top = tmp_path_factory.mktemp("tree")
    plumb(Repo(top / "acme"), entries)
    project = Project(top / "project")
    project.use(rest="targets: [agents]")
    sync_stays_inside(top, project, None if unsafe else "/".join([*folders, name]))


CREATING = [
    "--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+x\n",
    "--- /dev/null\n+++ {0}\n@@ -0,0 +1 @@\n+x\n",
    "diff --git a/SKILL.md b/{0}\ncopy from SKILL.md\ncopy to {0}\n",
    "diff --git a/SKILL.md b/{0}\ncopy from SKILL.md\ncopy to ../elsewhere\n",
]
NEVER_SAFE = [
    "diff --git a/{0} b/{0}\nnew file mode 120000\n--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+..\n",
    "diff --git a/SKILL.md b/../{0}\ncopy from SKILL.md\ncopy to ../{0}\n",
]


@posix_only
@settings(max_examples=40)
@given(
    above=safe_steps,
    unsafe=st.none() | st.sampled_from(["..", "../../..", ".git", "..\\.."]),
    below=safe_steps,
    form=st.sampled_from(CREATING + NEVER_SAFE),
)
def test_no_patch_writes_outside_its_skill(tmp_path_factory, above, unsafe, below, form):
    path = "/".join(step for step in (*above, unsafe, *below, "file") if step)
    top = tmp_path_factory.mktemp("patch")
    Repo(top / "acme").commit({"skills/review/SKILL.md": skill("review")}, tag="v1.0.0")
    project = Project(top / "project")
    project.use(rest="targets: [agents]\noverrides: {acme/review: {mode: patch, path: x.patch}}")
    project.write({"x.patch": form.format(path)})
    sync_stays_inside(top, project, None if unsafe or form in NEVER_SAFE else path)
