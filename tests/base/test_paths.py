"""Relative paths."""

import pytest

from plugin_loom.base.paths import folders_of, relative


@pytest.mark.parametrize(
    ("path", "folder", "way"),
    [("a/b", "", "a/b"), ("a/b", ".", "a/b"), ("", "a/b", "../.."), ("a/c", "a/b", "../c"), ("a", "a", ".")],
)
def test_the_way_from_a_folder_to_a_path(path, folder, way):
    assert relative(path, folder) == way


def test_the_folders_of_files_are_those_at_every_depth():
    assert folders_of(["top.md", "a/b/c/deep.md", "a/near.md"]) == {".", "a", "a/b", "a/b/c"}
