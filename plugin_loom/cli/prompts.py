"""What `add`, `remove` and `import` show and ask before they write."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from plugin_loom.base.errors import count, failure, some
from plugin_loom.cli.reports import table
from plugin_loom.cli.syncing import step_lines
from plugin_loom.cli.terminal import Terminal, clean, console, one_line
from plugin_loom.editing.selecting import Addition, Proposal
from plugin_loom.model import SERVER_PREFIX, describe_scope, launch_line
from plugin_loom.operations.add import Offer
from plugin_loom.pipeline.request import USAGE
from plugin_loom.sources.discovery import Candidate


def show_offer(terminal: Terminal, offer: Offer) -> None:
    if terminal.as_json:
        skills = [
            {
                "name": c.name,
                "path": c.path or ".",
                "description": c.description,
                "chars": c.cost.chars,
                "tokens": c.cost.tokens,
            }
            for c in offer.skills
        ]
        servers = [{"name": name, "config": config} for name, config in offer.servers.items()]
        pin = {"repo": offer.pin.repo, "ref": offer.pin.ref, "commit": offer.pin.commit}
        terminal.json({"ok": True, **pin, "skills": skills, "servers": servers})
    elif terminal.is_screen:
        rows = [
            (label, str(c.cost.chars), c.description) for label, c in zip(_labels(offer), offer.skills, strict=True)
        ]
        rows += [(name, "-", line) for name, _, line in _server_rows(offer)]
        table(terminal, ("Name", ">Chars", "Description"), rows, cut="Description")
        terminal.status((f"{count(len(offer.skills), 'skill')} in {offer.pin.repo} at {offer.pin}", "dim"))
    else:
        for row in [*((c.name, c.path or ".", c.description) for c in offer.skills), *_server_rows(offer)]:
            terminal.row(*row)


def _labels(offer: Offer) -> list[str]:
    """What `--skill` takes for each: the name, or the path where the name is ambiguous."""
    rivals = Counter(candidate.name for candidate in offer.skills)
    return [candidate.name if rivals[candidate.name] == 1 else candidate.path for candidate in offer.skills]


def _server_rows(offer: Offer) -> Iterator[tuple[str, str, str]]:
    for name, config in offer.servers.items():
        is_readable = isinstance(config, dict) and isinstance(config.get("args", []), list)
        yield SERVER_PREFIX + name, "mcp.json", launch_line(config) if is_readable else "not valid"


@dataclass(frozen=True)
class Prompter:
    terminal: Terminal
    yes: bool
    dry_run: bool

    def choose(self, offer: Offer) -> Sequence[Candidate]:
        if self.yes or not self._can_ask():
            message = f"{offer.pin.repo} has {count(len(offer.skills), 'skill')}; say which to add"
            listed = [f"{candidate.name}  ({candidate.path or '.'})" for candidate in offer.skills]
            raise failure(USAGE, message, hint="give `--skill NAME` for each, or `--all`", details=listed)
        import questionary

        self.terminal.settle()
        labels = _labels(offer)
        width = min(36, max(map(len, labels)))
        room = console(sys.stderr).width - 6
        choices = [
            questionary.Choice(
                clean(f"{labels[index]:<{width}} {c.cost.chars:>5} chars  {one_line(c.description)}")[:room],
                value=index,
                description=textwrap.fill(
                    clean(one_line(c.description)), room - 10, max_lines=4, subsequent_indent="  "
                ),
            )
            for index, c in enumerate(offer.skills)
        ]
        picked = questionary.checkbox(
            "Which skills?",
            choices,
            instruction="(type to search, space to select, enter to go on)",
            validate=lambda picked: bool(picked) or "select at least one with the space bar",
            use_search_filter=True,
            use_jk_keys=False,
            erase_when_done=True,
        ).unsafe_ask()
        return [offer.skills[index] for index in picked]

    def confirm(self, proposal: Proposal) -> None:
        unasked = self.yes or self.dry_run
        say = self.terminal.note if unasked else self.terminal.alert
        for addition in proposal.additions:
            for label, text in _addition_lines(addition):
                say((f"{label:<8}", "bold"), text)
        for name in proposal.removals:
            say(("Remove  ", "bold"), name if "/" in name else f"source {name}")
        say(("Context ", "bold"), f"{describe_scope(proposal.scope)} will list {proposal.chars:,} characters")
        if not unasked:
            for number, line in enumerate(step_lines(proposal.steps, False, planned=True)):
                say((" " * 8 if number else "Files   ", "bold"), line)
            for step in proposal.steps:
                if step.rescue:
                    say(" " * 8, f"would save the edited {step.path} in {step.rescue}")
        if unasked:
            return
        if not self._can_ask():
            raise failure(
                USAGE, "there is no terminal to ask on, so nothing was changed", hint="give `--yes` to go ahead"
            )
        import questionary

        try:
            agreed = questionary.confirm("Go ahead?", default=False, auto_enter=False).unsafe_ask()
        except EOFError:
            agreed = False
        if not agreed:
            raise failure("declined", "cancelled; nothing was changed")

    def _can_ask(self) -> bool:
        return self.terminal.can_prompt and self.terminal.is_screen and not self.terminal.as_json


def _addition_lines(addition: Addition) -> Iterator[tuple[str, str]]:
    yield "Source", f"{addition.source}: {addition.pin.repo}"
    yield "Ref", f"{addition.pin.ref or 'HEAD'} at commit {addition.pin.commit[:12]}"
    for skill in addition.skills:
        found = skill.candidate
        yield "Skill", f"{skill.name} ({found.path or '.'}): {skill.chars:,} chars, ~{found.cost.tokens:,} tokens"
        if skill.executables:
            yield "", f"  executables: {some(skill.executables)}"
        if found.allowed_tools:
            yield "", f"  allowed-tools: {one_line(found.allowed_tools)}"
    for name, config in addition.servers.items():
        yield "Server", f"{name}: {launch_line(config)}"
