"""`search`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import PluginLoomError, Problem, failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.once import cached_property
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Key
from plugin_loom.editing.lookup import entry_by_path, look_at
from plugin_loom.editing.new_config import new_root
from plugin_loom.editing.offer import OpenSource
from plugin_loom.editing.typed_keys import options_for
from plugin_loom.kinds.known import KINDS
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import GONE, PinnedSource

_WORD = regex(r"[^\W_]+")


@frozen
class Match:
    source: str
    """The source's id, or what was typed after `--in`."""
    kind: str
    name: str
    entry: str
    """What `show` takes after the source."""
    description: str
    options: tuple[str, ...]
    """The options of `add` that select it."""
    is_selected: bool

    @property
    def command(self) -> str:
        return our_command("add", self.source, *self.options)

    def weight(self, word: str) -> float:
        """Score a word: most as a whole word of the name, and least as the start of one in the description."""
        if word in self._name_words:
            return 6 + 2 / len(self._name_words)
        if word in self.name.casefold():
            return 3
        if word not in self.description.casefold():
            return 0
        words = _words(self.description)
        if word in words:
            return 2
        # Some scripts have no spaces between words.
        is_inside = not word.isascii() or any(other.startswith(word) for other in words)
        return 1 if is_inside else 0

    @cached_property
    def _name_words(self) -> list[str]:
        return _words(self.name)


@frozen
class SearchResult:
    matches: tuple[Match, ...]
    """The matches, with the best first."""
    searched: int
    warnings: tuple[Problem, ...]


def search(request: Request, typed: Sequence[str], within: Sequence[str]) -> SearchResult:
    words = list(dict.fromkeys(_words(" ".join(typed))))
    if not words:
        raise failure(USAGE, "there is no word to search for", hint="`plugin-loom add SOURCE --list` shows everything")
    with start(request, default_root=new_root(request)) as session:
        if within:
            offered = [
                match for source in dict.fromkeys(within) for match in _offered(look_at(session, source), source)
            ]
        else:
            offered = _in_project(session)
        # Two plugins of one name, for example, are one entry to the user.
        offered = list({(match.source, match.entry): match for match in reversed(offered)}.values())[::-1]
        return SearchResult(tuple(_ranked(offered, words)), len(offered), tuple(session.warnings))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _in_project(session: Session) -> list[Match]:
    """List what the project's sources offer. One that is out of reach does not hide what the others have."""
    if session.workspace.read(CONFIG) is None or not session.config_file.load().sources:
        raise failure(USAGE, "there is no source to search", hint="name one with `--in OWNER/REPO`")
    sources = list(session.config_file.load().sources)
    unreachable: dict[str, Problem] = {}
    found = session.cache.in_parallel(partial(_if_in_reach, session, unreachable), sources)
    problems = [unreachable[source] for source in sources if source in unreachable]
    if len(problems) == len(sources):
        raise PluginLoomError(*problems)
    session.warnings.extend(problem.as_warning() for problem in problems)
    return [match for matches in found for match in matches]


def _if_in_reach(session: Session, unreachable: dict[str, Problem], source: str) -> list[Match]:
    try:
        return list(_offered(OpenSource(session.pins.of(session.config_file.load().sources[source])), source))
    except PluginLoomError as failed:
        if failed.code not in GONE:
            raise
        unreachable[source] = failed.problems[0]
        return []


def _offered(opened: OpenSource, source: str) -> Iterator[Match]:
    pinned = opened.pinned
    candidates = opened.candidates(KINDS, [])
    selected = {(key.kind, pinned.look_for(key)) for key in pinned.source.selected}
    namesakes = Counter((candidate.kind, candidate.name) for candidate in candidates)
    for candidate in candidates:
        kind = candidate.kind
        if namesakes[kind, candidate.name] > 1 or _is_hidden_by_alias(pinned, candidate):
            entry = entry_by_path(kind, candidate.path)
            options = options_for(kind, as_path(candidate.location))
        else:
            entry = kind.prefix + candidate.name
            options = options_for(kind, candidate.name)
        is_selected = (kind, candidate.location) in selected
        yield Match(source, kind.word, candidate.name, entry, candidate.description, options, is_selected)
    for plugin in opened.plugins():
        if not plugin.fault:
            entry = PLUGIN_PREFIX + plugin.name
            is_selected = entry in pinned.source.matched
            yield Match(source, "plugin", plugin.name, entry, plugin.summary, ("--plugin", plugin.name), is_selected)


def _is_hidden_by_alias(pinned: PinnedSource, candidate: Candidate) -> bool:
    """Return whether the project has given its name to another."""
    key = Key(pinned.source.id, candidate.kind, candidate.name)
    return key in pinned.aliases and pinned.look_for(key) != candidate.location


def _ranked(offered: list[Match], words: list[str]) -> list[Match]:
    """Sort the matches by how many of the words each has, and then by where it has them.

    A rare word counts for more.
    """
    weights = [[match.weight(word) for word in words] for match in offered]
    having = [sum(map(bool, column)) for column in zip(*weights, strict=True)]
    rarity = [math.log(1 + len(offered) / max(1, number)) for number in having]
    scored = []
    for match, own in zip(offered, weights, strict=True):
        if any(own):
            score = sum(weight * factor for weight, factor in zip(own, rarity, strict=True))
            scored.append(((own.count(0), -score, match.name, match.source, match.entry), match))
    return [match for _, match in sorted(scored, key=lambda pair: pair[0])]
