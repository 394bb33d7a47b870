"""Every problem code in the source is asserted by a test and has a row in docs/reference/errors.md."""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from plugin_loom.kinds.known import KINDS

TOP = Path(__file__).parents[2]
SEVERITIES = {"error": "error", "failure": "error", "warning": "warning", "note": "note"}
ROW = re.compile(r"^\| (`[a-z0-9`, -]+`) \| (error|warning|note|both) \| \S.* \|$", re.MULTILINE)


def parsed(folder, pattern):
    return [ast.parse(path.read_bytes()) for path in sorted((TOP / folder).rglob(pattern))]


def text_of(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def constants(module):
    assignments = (node for node in module.body if isinstance(node, ast.Assign) and text_of(node.value))
    return {name_of(node.targets[0]): node.value.value for node in assignments}


def codes_of(argument, statement, known):
    """A code is a string or a constant. A variable may stand for any hyphenated word in the statement around it."""
    if isinstance(argument, ast.IfExp):
        return codes_of(argument.body, statement, known) | codes_of(argument.orelse, statement, known)
    code = text_of(argument) or known.get(name_of(argument))
    if code:
        return {code}
    words = {text_of(node) or known.get(name_of(node), "") for node in ast.walk(statement)}
    return {word for word in words if re.fullmatch(r"[a-z]+(-[a-z]+)+", word)}


def statements(module):
    """Its functions, its classes' methods, and whatever else is at the top."""
    for node in module.body:
        yield from node.body if isinstance(node, ast.ClassDef) else [node]


@cache
def raised():
    """The severities that each code is made with."""
    modules = parsed("plugin_loom", "*.py")
    imported = {name: value for module in modules for name, value in constants(module).items()}
    found = defaultdict(set)
    for module in modules:
        known = imported | constants(module)
        for statement in statements(module):
            for call in ast.walk(statement):
                if isinstance(call, ast.Call) and getattr(call.func, "id", None) in SEVERITIES and call.args:
                    for code in codes_of(call.args[0], statement, known):
                        found[code].add(SEVERITIES[name_of(call.func)])
    for kind in KINDS:
        for code in (kind.unknown, kind.ambiguous, kind.duplicate):
            found[code].add("error")
    return found


def asserted():
    """The strings in an `assert`, or in a test's parameters."""
    places = []
    for module in parsed("tests", "test_*.py"):
        for node in ast.walk(module):
            places += [node.test] if isinstance(node, ast.Assert) else getattr(node, "decorator_list", [])
    return {text_of(node) for place in places for node in ast.walk(place)}


def documented():
    """Return each code with its severity. Codes that mean nearly the same share a row."""
    rows = ROW.findall((TOP / "docs/reference/errors.md").read_text(encoding="utf-8"))
    return [(code.strip("`"), severity) for codes, severity in rows for code in codes.split(", ")]


def test_every_code_is_asserted_by_a_test():
    assert sorted(raised().keys() - asserted()) == []


def test_the_manual_has_one_row_for_each_code_and_no_other():
    assert sorted(code for code, _ in documented()) == sorted(raised())


def test_the_manual_gives_each_codes_severity():
    wrong = [code for code, severity in documented() if severity != "both" and raised().get(code) != {severity}]
    assert wrong == []
