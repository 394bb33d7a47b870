"""Splits a shell command line into its simple commands, without running any of it."""

from __future__ import annotations

import re

_TOKEN = r"""(?sx)
      (?P<blank>    [ \t]+ | \\\n )
    | (?P<comment>  \#[^\n]* )
    | (?P<redirect> \d*(?:&>>?|>>|>&|<&|>\||[<>]) )
    | (?P<end>      [;&|\n()] )
    | (?P<word>     (?: [^ \t\n;&|()<>'"\\] | \\. | '[^']*' | "(?:[^"\\]|\\.)*" )+ )
"""
_PIECE = r"""(?s)\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"|([^'"\\]+)"""
_ESCAPE_IN_QUOTES = r'\\([$`"\\\n])'
_KEYWORDS = ("if", "then", "elif", "else", "for", "while", "until", "do", "case", "select", "function", "coproc")


class TooComplexError(Exception):
    """The line has something that we do not follow, such as a substitution, a loop or a here-document."""


class Command:
    """One simple command, with the quotes of its words removed."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.first_variable: int | None = None
        """The index of the first word that holds a variable, which can stand for anything."""
        self.has_wildcard = False
        self.redirections: list[str] = []

    def add(self, word: str) -> None:
        text = ""
        for escaped, in_single_quotes, in_double_quotes, bare in re.findall(_PIECE, word):
            self._note_expansions(re.sub(_ESCAPE_IN_QUOTES, "", in_double_quotes) + bare)
            self.has_wildcard |= bool(re.search(r"[*?\[{]", bare))
            in_quotes = re.sub(_ESCAPE_IN_QUOTES, r"\1", in_double_quotes.replace("\\\n", ""))
            text += escaped.strip("\n") + in_single_quotes + in_quotes + bare
        if not self.words and text in (*_KEYWORDS, "{", "!"):
            raise TooComplexError
        self.words.append(text)

    def _note_expansions(self, text: str) -> None:
        if "`" in text or "$(" in text:
            raise TooComplexError
        if "$" in text and self.first_variable is None:
            self.first_variable = len(self.words)


def commands_in(line: str) -> list[Command]:
    """Return the simple commands of a line, or raise `TooComplexError`."""
    commands = [Command()]
    position = 0
    redirection = ""
    while position < len(line):
        token = re.compile(_TOKEN).match(line, position)
        if not token or _opens_more(line, token):
            raise TooComplexError
        position = token.end()
        if token["end"]:
            commands.append(Command())
        elif token["redirect"]:
            redirection = token[0]
        elif token["word"] and redirection:
            Command().add(token[0])
            commands[-1].redirections.append(redirection + token[0])
            redirection = ""
        elif token["word"]:
            commands[-1].add(token[0])
    if redirection:
        raise TooComplexError
    return [command for command in commands if command.words or command.redirections]


def _opens_more(line: str, token: re.Match[str]) -> bool:
    """Return True at a here-document, at `$'...'`, and at a bracket that belongs to the word before it."""
    before = line[token.start() - 1 : token.start()]
    if token[0] == "(":
        return before not in ("", " ", "\t", "\n", ";", "&", "|")
    if token["word"]:
        return "$'" in re.sub(r"""\\.|(?<!\$)'[^']*'|"(?:[^"\\]|\\.)*\"""", "", token[0])
    return token[0] == "<" and before == "<"
