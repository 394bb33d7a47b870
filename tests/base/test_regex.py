import gc
import importlib
import pkgutil
import re

import pytest

import plugin_loom
from plugin_loom.base.regex import regex


def test_deferred_expression_matches_as_a_compiled_one_does():
    words = regex(r"^(?P<word>[a-z]+)$", re.IGNORECASE | re.MULTILINE)
    assert [found["word"] for found in words.finditer("One\n2\nthree")] == ["One", "three"]
    assert words.sub("-", "One\n2") == "-\n2"


def test_expression_is_not_compiled_before_its_first_use():
    broken = regex("(")
    with pytest.raises(re.error):
        broken.match("")


def test_every_expression_of_the_program_compiles():
    for module in pkgutil.walk_packages(plugin_loom.__path__, "plugin_loom."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    deferred = type(regex(""))
    expressions = [found for found in gc.get_objects() if type(found) is deferred and found.pattern != "("]
    assert len(expressions) > 100
    assert all(expression.groups >= 0 for expression in expressions)
