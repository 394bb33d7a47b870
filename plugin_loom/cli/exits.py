"""The one place where failures become messages and exit codes."""

from collections.abc import Callable

from plugin_loom.base.errors import PluginLoomError, Problem, error
from plugin_loom.cli.render.json_shapes import failure_json
from plugin_loom.cli.terminal import Terminal
from plugin_loom.pipeline.request import USAGE

DECLINED = "declined"


def perform(terminal: Terminal, command: Callable[[], int | None]) -> int:
    problems: tuple[Problem, ...]
    try:
        return command() or 0
    except PluginLoomError as failed:
        problems = failed.problems
    except KeyboardInterrupt:
        terminal.alert("interrupted")
        return 130
    except Exception as unexpected:
        if terminal.verbose:
            raise
        hint = "this is a bug in plugin-loom; `--verbose` shows where it happened"
        problems = (error("internal-error", f"{type(unexpected).__name__}: {unexpected}", hint=hint),)
    finally:
        terminal.settle()
    if problems[0].code == DECLINED:
        # Answering no is a choice, and should not look like a fault.
        terminal.alert("Cancelled. Nothing was changed.")
    else:
        terminal.problems(problems)
    if terminal.as_json:
        terminal.json(failure_json(problems))
    return 2 if any(problem.code == USAGE for problem in problems) else 1
