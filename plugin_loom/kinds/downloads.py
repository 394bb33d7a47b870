"""Finding the code that a command line downloads without an exact version. The lock pins only the line."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.regex import regex


class Unpinned(NamedTuple):
    package: str
    example: str
    """The same package with an exact version."""


_COMMIT = r"[#@][0-9a-f]{40}(#.*)?"
_LOCAL = regex(r"[./~]|file:|\$\{?(CLAUDE_)?(PLUGIN_ROOT|PROJECT_DIR)")
_EXACT_IN_NPM = regex(rf".+@[=v]?\d+\.\d+\.\d+([-+][\w.+-]+)?|.+{_COMMIT}")
_EXACT_IN_PYPI = regex(rf"[\w.-]+(\[[\w,.-]+\])?(===?|@)v?\d[\w.!+-]*|.+{_COMMIT}")
_NPM_VALUES = (
    "--registry",
    "--cache",
    "--prefix",
    "--userconfig",
    "--node-options",
    "--loglevel",
    "-c",
    "--call",
    "-w",
)
_NO_DOWNLOAD = ("--no-install", "--no", "--offline")
_PYPI_VALUES = (
    *("-p", "--python", "-i", "--index", "--index-url", "--default-index", "--extra-index-url", "--directory"),
    *("--env-file", "--cache-dir", "--pip-args", "--refresh-package", "--constraints", "-c", "--with-requirements"),
)
_CONTAINER_SWITCHES = regex(
    r"-[ditqP]+|--(rm|init|interactive|tty|detach|privileged|read-only|quiet|publish-all|no-healthcheck)"
)
_ENDS_A_COMMAND = regex(r"[;&|()<>]+")


def unpinned_in(words: Sequence[str]) -> list[Unpinned]:
    """Return what a program and its arguments would download. An argument may itself be a shell's command line."""
    found = []
    for index, word in enumerate(words):
        if re.search(r"\s", word):
            found += unpinned_in_shell(word)
            continue
        program = re.sub(r"\.(exe|cmd)$", "", basename(word.replace("\\", "/")).lower())
        for start, read in _RUNNERS.items():
            if (program, *words[index + 1 : index + len(start)]) == start:
                found += read(words[index + len(start) :])
    return list(dict.fromkeys(found))


def unpinned_in_shell(line: str) -> list[Unpinned]:
    return [found for words in _commands(line) if words != [line] for found in unpinned_in(words)]


def _commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("`", ";").replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        tokens = list(lexer)
    except ValueError:
        # A quote is left open, so the words alone have to do.
        tokens = re.sub("[\"'\\\\]", " ", line).split()
    words: list[str] = []
    for token in [*tokens, ";"]:
        if _ENDS_A_COMMAND.fullmatch(token):
            yield words
            words = []
        else:
            words.append(token)


def _packages(words: Sequence[str], naming: Sequence[str], with_values: Sequence[str], adding: str = "") -> list[str]:
    """Return the packages that a runner installs: those that the `naming` options give, or else its first argument."""
    named: list[str] = []
    added: list[str] = []
    rest = iter(words)
    for word in rest:
        option, has_value, value = word.partition("=")
        if not word.startswith("-"):
            return [*(named or [word]), *added]
        if word in _NO_DOWNLOAD:
            return []
        if option in (*naming, *with_values, adding):
            value = value if has_value else next(rest, "")
            named += [value] if option in naming else []
            added += [value] if option == adding else []
    return [*named, *added]


def _from_npm(words: Sequence[str]) -> Iterator[Unpinned]:
    for package in _packages(words, ("-p", "--package"), _NPM_VALUES):
        if not _LOCAL.match(package) and not _EXACT_IN_NPM.fullmatch(package):
            yield Unpinned(package, re.sub(r"(?<=.)@.*", "", package) + "@1.2.3")


def _from_pypi(words: Sequence[str]) -> Iterator[Unpinned]:
    for package in _packages(words, ("--from", "--spec"), _PYPI_VALUES, adding="--with"):
        if not _LOCAL.match(package) and not _EXACT_IN_PYPI.fullmatch(package):
            example = f"{package}@COMMIT" if "://" in package else re.split("[@=<>~!]", package)[0] + "==1.2.3"
            yield Unpinned(package, example)


def _from_registry(words: Sequence[str]) -> Iterator[Unpinned]:
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            if not re.search(r"@sha256:[0-9a-f]{64}$", word):
                yield Unpinned(word, f"{word}@sha256:DIGEST")
            return
        has_its_value = "=" in word or (len(word) > 2 and not word.startswith("--"))
        if not has_its_value and not _CONTAINER_SWITCHES.fullmatch(word):
            next(rest, None)


_RUNNERS: dict[tuple[str, ...], Callable[[Sequence[str]], Iterator[Unpinned]]] = {
    **dict.fromkeys([("npx",), ("bunx",), ("pnpx",), ("bun", "x"), ("npm", "exec"), ("npm", "x")], _from_npm),
    **dict.fromkeys([("pnpm", "dlx"), ("yarn", "dlx")], _from_npm),
    **dict.fromkeys([("uvx",), ("uv", "tool", "run"), ("pipx", "run")], _from_pypi),
    **dict.fromkeys([("docker", "run"), ("podman", "run"), ("docker", "container", "run")], _from_registry),
}
