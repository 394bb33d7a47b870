"""What `check` found, as SARIF 2.1.0 for code scanning."""

from urllib.parse import quote

from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import join
from plugin_loom.base.version import VERSION
from plugin_loom.cli.render.json_shapes import Shape
from plugin_loom.cli.terminal import Terminal
from plugin_loom.operations.check import check, in_project_files
from plugin_loom.pipeline.request import Request


def run_check_as_sarif(terminal: Terminal, request: Request, *, strict: bool) -> int:
    checked = check(request, strict=strict)
    problems = in_project_files(request, checked.problems)
    rules = [{"id": code} for code in sorted({problem.code for problem in problems})]
    run = {
        "tool": {"driver": {"name": "plugin-loom", "version": VERSION, "rules": rules}},
        "results": [_result(problem, checked.root) for problem in problems],
    }
    terminal.json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    return 0 if checked.ok else 1


def _result(problem: Problem, root: str) -> Shape:
    lines = [problem.message, *problem.details, *([f"hint: {problem.hint}"] if problem.hint else [])]
    place = {"artifactLocation": {"uri": quote(join(root, str(problem.file)))}, "region": {"startLine": problem.line}}
    return {
        "ruleId": problem.code,
        "level": problem.severity,
        "message": {"text": "\n".join(lines)},
        "locations": [{"physicalLocation": place}],
    }
