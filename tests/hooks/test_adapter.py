"""The parts of the adapter that have rules of their own: `if`, matchers and patches."""

import ast
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugin_loom import adapter
from plugin_loom.adapter.matching import matches, may_hold
from plugin_loom.adapter.patches import calls_in_patch
from plugin_loom.adapter.values import InputError


def holds(rule, tool="Bash", **tool_input):
    return may_hold(rule, {"tool_name": tool, "tool_input": tool_input}, "/p")


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "git push origin", "cd x && git push o", "A=1 git push o", "git  push  o", "git 'push' o"),
        *("timeout 5 git push o", "xargs git push", "sudo git push o", "env git push o", "(git push o)"),
        *("echo $(git push o)", "echo $(date)", "$G push o", "git $X o", "if true; then git push o; fi"),
        *("for i in 1; do echo $i; done", "cat <<E\nhi\nE"),
    ],
)
@pytest.mark.parametrize("rule", ["Bash(git push *)", "Bash(git push:*)"])
def test_if_holds_for_the_commands_for_which_claude_code_runs_the_hook(rule, command):
    assert holds(rule, command=command)


@pytest.mark.parametrize(
    "command",
    [
        *("git pushx", "echo git push o", "echo 'a; git push o'", "git -C x push o", "sh -c 'git push o'"),
        *("/usr/bin/git push o", "echo $HOME", "echo hi > f"),
    ],
)
def test_if_does_not_hold_for_the_commands_for_which_claude_code_skips_the_hook(command):
    assert not holds("Bash(git push *)", command=command)


@given(st.text(" \n\\'\"$`();&|<>#{}=!ab"), st.sampled_from(["; ", " && ", " | ", "\n"]))
def test_no_text_after_a_command_hides_it_from_if(rest, separator):
    assert holds("Bash(git push *)", command=f"git push{separator}{rest}")


@pytest.mark.skipif(os.name == "nt", reason="the paths are POSIX")
@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("Write(*.ts)", ["a.ts", "src/a.ts"]),
        ("Write(a.ts)", ["a.ts", "src/a.ts"]),
        ("Write(src/**)", ["src/a.ts"]),
        ("Write(/src/**)", ["src/a.ts"]),
        ("Write(./src/*)", ["src/a.ts"]),
        ("Write(**/src/**)", ["src/a.ts", "x/src/b.py"]),
        ("Write", ["a.ts", "src/a.ts", "x/src/b.py"]),
        ("Edit(*.ts)", []),
    ],
)
def test_if_holds_for_the_files_for_which_claude_code_runs_the_hook(rule, files):
    assert [
        name for name in ("a.ts", "src/a.ts", "x/src/b.py") if holds(rule, "Write", file_path=f"/p/{name}")
    ] == files


def test_a_matcher_is_a_list_of_whole_names_or_else_a_regular_expression():
    matching = ["", "*", "Bash", "Bash, Write", "Bash|Write", "Bas.", "^Bash$", "(?!x)Bash", "(?<tool>Bash)"]
    assert [text for text in [*matching, "bash", "BASH", "Bas", "Edit|Write"] if matches(text, "Bash")] == matching


def test_a_patch_is_a_call_for_each_change():
    patch = """*** Begin Patch
*** Add File: new
+one
+*** Delete File: not a header
*** Update File: ../old
*** Move to: moved
@@ def f():
 same
-was
+is
*** End of File
  *** Delete File: gone
*** End Patch
"""
    folder = os.path.abspath("/p/sub")
    calls = calls_in_patch(patch, folder)
    assert [(tool, os.path.relpath(given["file_path"], folder)) for tool, given in calls] == [
        ("Write", "new"),
        ("Edit", os.path.join("..", "old")),
        ("Write", "moved"),
        ("Write", "gone"),
        ("Edit", "gone"),
    ]
    assert calls[0][1]["content"] == "one\n*** Delete File: not a header\n"
    assert (calls[1][1]["old_string"], calls[1][1]["new_string"]) == ("same\nwas", "same\nis")


def test_a_patch_that_names_no_file_cannot_be_read():
    with pytest.raises(InputError):
        calls_in_patch("--- a\n+++ b\n", "/p")


@pytest.mark.parametrize("module", sorted(Path(adapter.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_the_adapter_has_the_syntax_of_python_3_9_and_imports_only_the_standard_library(module):
    imported = set()
    for node in ast.walk(ast.parse(module.read_text(encoding="utf-8"), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module)
    assert imported <= sys.stdlib_module_names
