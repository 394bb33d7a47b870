"""Pasting the commands that plugin-loom suggests."""

import re
import shlex

import typer

from plugin_loom.cli.app import app

_SPAN = re.compile(r"`(plugin-loom [^`]+)`")
_PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b(?![.\w])")
_UsageError = typer.BadParameter.__base__
"""Typer does not export this class."""


def commands_in(text):
    """Return the arguments of each command that a text has in backticks."""
    return [shlex.split(line)[1:] for line in _SPAN.findall(text or "")]


def paste_git(repository, text):
    """Run the one git command that a text has in backticks."""
    (line,) = re.findall(r"`git ([^`]+)`", text)
    repository.git(*shlex.split(line))


def has_placeholder(arguments):
    return any(_PLACEHOLDER.search(word) for word in arguments)


def refusal_of(arguments):
    """Return why the command line does not parse, or None. The command is not run."""
    command = typer.main.get_command(app)
    words = list(arguments)
    while hasattr(command, "commands"):
        if not words or words[0] not in command.commands:
            return "there is no such verb"
        command = command.commands[words.pop(0)]
    try:
        command.make_context("plugin-loom", words)
    except _UsageError as refused:
        return refused.format_message()
    return None
