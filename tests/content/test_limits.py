"""Each limit is a clear refusal. Those that need hundreds of megabytes are held against sizes alone."""

import base64
import subprocess
import zlib
from functools import partial

import pytest
from kit import skill

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.base.trees import MIB, File
from plugin_loom.content import frontmatter
from plugin_loom.content.validate import check_sizes
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.project.config import parse_yaml

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
TOO_MUCH = {
    "nesting": ("a: " + "[" * 32 + "]" * 32 + "\n", "nested over 32 levels"),
    "endless nesting": ("a: " + "[" * 100_000 + "\n", "nested over 32 levels"),
    "block nesting": ("a:\n" + "- " * 100_000 + "\n", "nested over 32 levels"),
    "nesting by alias": ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(40)), "nested over"),
    "aliases": (BOMB, "over 1,000,000 nodes"),
    "aliases of long text": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]\n", "over 1,000,000 nodes"),
}
too_much = pytest.mark.parametrize(("text", "message"), TOO_MUCH.values(), ids=TOO_MUCH)


def refusal(action, *arguments):
    with pytest.raises(PluginLoomError) as failed:
        action(*arguments)
    assert failed.value.code == "limit"
    return str(failed.value)


@too_much
def test_a_config_past_a_yaml_limit_is_refused(text, message):
    assert message in refusal(parse_yaml, text)


@too_much
def test_frontmatter_past_a_yaml_limit_is_refused(text, message):
    assert message in refusal(frontmatter.read, f"---\n{text}---\n")


def test_32_levels_are_allowed():
    assert parse_yaml("[" * 32 + "]" * 32).height == 32


def test_aliases_within_the_limit_do_not_make_a_huge_message(project):
    items = "".join(f"  - {line.partition(' ')[2]}\n" for line in BOMB.splitlines()[:5])
    project.configure(f"core:\n{items}")
    assert len(project.fails("sync")) < 1000


def test_a_config_over_5_mib_is_refused(project):
    project.configure("#" * 5 * MIB)
    assert "`plugin-loom.yaml` is over the limit of 5 MiB" in project.fails("sync")


def test_a_skill_file_over_5_mib_is_refused(acme, project):
    acme.commit({"skills/review/SKILL.md": skill("review", "x" * 5 * MIB)}, tag="v1.0.0")
    project.use()
    assert "`skills/review` of source `acme` has a file over the limit of 5 MiB: `SKILL.md`" in project.fails("sync")


def test_sizes_are_allowed_up_to_their_limits_exactly():
    full = dict.fromkeys("abcde", 50 * MIB)
    many = dict.fromkeys(map(str, range(10_000)), 0)
    for allowed in (full, many, {"SKILL.md": 5 * MIB}):
        check_sizes(allowed, "it")
    assert "limit of 50 MiB: `a`" in refusal(partial(check_sizes, subject="it"), {"a": 50 * MIB + 1})
    assert "over 250 MiB" in refusal(partial(check_sizes, subject="it"), full | {"f": 1})
    assert "over 10,000 files" in refusal(partial(check_sizes, subject="it"), many | {"f": 0})


def make_tree(repo, entries):
    rows = "".join(f"{'100644 blob' if name == 'SKILL.md' else '040000 tree'} {id_}\t{name}\n" for name, id_ in entries)
    return subprocess.run(["git", "mktree"], cwd=repo.path, input=rows.encode(), capture_output=True).stdout.decode()[
        :40
    ]


@pytest.mark.parametrize(
    ("folders", "message"), [(10_000, "has over 10,000 files"), (20_001, "has over 20,000 skills")]
)
def test_too_many_files_or_skills_are_refused(acme, project, folders, message):
    one, text = (acme.git("rev-parse", f"HEAD:skills/review{name}") for name in ("", "/SKILL.md"))
    top = [("SKILL.md", text)] * (folders == 10_000)
    tree = make_tree(acme, [*top, *((f"s{number}", one) for number in range(folders))])
    tree = make_tree(acme, [("skills", make_tree(acme, [("review", tree)]))])
    acme.git("tag", "-f", "v1.0.0", acme.git("commit-tree", "-m", "Many", tree))
    project.use()
    assert message in project.fails("sync")


def binary_patch(name, kind, size, data):
    packed = zlib.compress(data)
    row = chr(64 + len(packed)) + base64.b85encode(packed, True).decode()
    return f"diff --git a/{name} b/{name}\nindex {'1' * 40}..{'2' * 40}\nGIT binary patch\n{kind} {size}\n{row}\n\n"


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (binary_patch("a", "literal", 50 * MIB + 1, b""), "over the limit of 50 MiB"),
        (binary_patch("a", "delta", 6, b"\x01\x80\x80\x80\x80\x40"), "over the limit of 50 MiB"),
        ("".join(binary_patch(name, "literal", 50 * MIB, b"") for name in "abcdef"), "over 250 MiB"),
        ("".join(f"diff --git a/a b/{n}\ncopy from a\ncopy to {n}\n" for n in range(251)), "over 250 MiB"),
    ],
    ids=["literal", "delta", "sum", "copies"],
)
def test_a_small_patch_cannot_unpack_past_a_limit(patch, message):
    assert message in refusal(apply_patch, Git(Observer()), {"a": File.of(bytes(MIB))}, patch.encode(), "p")
