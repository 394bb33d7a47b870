"""Showing what a source offers, and letting someone pick from it."""

import sys
import textwrap
from collections import Counter
from collections.abc import Sequence

from plugin_loom.cli.render.counts import counted
from plugin_loom.cli.render.json_shapes import Shape, problems_json, sections_json
from plugin_loom.cli.render.tables import table
from plugin_loom.cli.terminal import Terminal, clean, console, one_line
from plugin_loom.cli.wrapping import shortened
from plugin_loom.components.component import Candidate
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.editing.offer import Offer
from plugin_loom.kinds.skill import SKILL
from plugin_loom.project.groups import PLUGIN_PREFIX

_WIDEST_LABEL = 36


def show_offer(terminal: Terminal, offer: Offer) -> None:
    terminal.warnings(offer.warnings)
    if terminal.as_json:
        terminal.json(_json(offer))
        return
    if not terminal.is_screen:
        for candidate in offer.candidates:
            terminal.row(
                candidate.kind.prefix + candidate.name, candidate.path.partition("#")[0], candidate.description
            )
        for plugin in offer.plugins:
            terminal.row(PLUGIN_PREFIX + plugin.name, plugin.place, plugin.summary)
        return
    labels = _labels(offer.candidates)
    rows = [(labels[index], _chars(found), found.description) for index, found in enumerate(offer.candidates)]
    rows += [(PLUGIN_PREFIX + plugin.name, "-", plugin.summary) for plugin in offer.plugins]
    table(terminal, ("Name", ">Chars", "Description"), rows, cut=True)
    counts = [("skill", len(offer.of(SKILL)))]
    if offer.plugins:
        counts.append(("plugin", len(offer.plugins)))
    where = f"{offer.pin.repo} at {offer.pin}" if offer.pin.repo else offer.pin.subfolder or "the config"
    terminal.status((f"{counted(counts)} in {where}", "dim"))


def pick_skills(terminal: Terminal, skills: Sequence[Candidate]) -> list[Candidate]:
    import questionary

    terminal.settle()
    labels = _labels(skills)
    width = min(_WIDEST_LABEL, max(map(len, labels)))
    room = console(sys.stderr).width - 6
    choices = []
    for index, skill in enumerate(skills):
        description = clean(one_line(skill.description))
        title = f"{clean(labels[index]):<{width}} {_chars(skill):>5} chars  {description}"
        wrapped = textwrap.fill(description, room - 10, max_lines=4, subsequent_indent="  ")
        choices.append(questionary.Choice(shortened(title, room), value=index, description=wrapped))
    picked = questionary.checkbox(
        "Which skills?",
        choices,
        instruction="(type to search, space to select, enter to go on)",
        validate=lambda picked: bool(picked) or "select at least one with the space bar",
        use_search_filter=True,
        use_jk_keys=False,
        erase_when_done=True,
    ).unsafe_ask()
    return [skills[index] for index in picked]


def _labels(candidates: Sequence[Candidate]) -> list[str]:
    """Return what `add` takes for each: the name, or the path where the name is ambiguous."""
    namesakes = Counter((candidate.kind, candidate.name) for candidate in candidates)
    labels = []
    for candidate in candidates:
        is_unique = namesakes[candidate.kind, candidate.name] == 1
        labels.append(candidate.kind.prefix + (candidate.name if is_unique else candidate.path))
    return labels


def _chars(candidate: Candidate) -> str:
    return str(candidate.cost.chars) if candidate.cost else "-"


def _json(offer: Offer) -> Shape:
    return {
        "ok": True,
        "repo": offer.pin.repo,
        "ref": offer.pin.ref,
        "commit": offer.pin.commit,
        **sections_json((candidate.kind, _candidate_json(candidate)) for candidate in offer.candidates),
        "plugins": [_plugin_json(plugin) for plugin in offer.plugins],
        "problems": problems_json(offer.warnings),
    }


def _candidate_json(candidate: Candidate) -> Shape:
    shape: Shape = {"name": candidate.name, "path": candidate.path, "description": candidate.description}
    if candidate.cost:
        return shape | {"chars": candidate.cost.chars, "tokens": candidate.cost.tokens}
    return shape | {"config": candidate.config}


def _plugin_json(plugin: Plugin) -> Shape:
    elsewhere = plugin.elsewhere
    return {
        "name": plugin.name,
        "description": plugin.text("description"),
        "path": (elsewhere.path if elsewhere else plugin.folder) or ".",
        "repo": elsewhere.repo if elsewhere else None,
        "ref": elsewhere.ref if elsewhere else None,
        "problem": plugin.fault.message if plugin.fault else None,
    }
