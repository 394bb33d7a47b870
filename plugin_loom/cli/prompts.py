"""What commands ask before they write."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from plugin_loom.base.errors import PluginLoomError, Problem, count, error, failure, some
from plugin_loom.base.values import frozen
from plugin_loom.cli.exits import DECLINED
from plugin_loom.cli.render.offer import pick_skills
from plugin_loom.cli.render.preview import Row, file_rows, proposal_rows
from plugin_loom.cli.terminal import Terminal
from plugin_loom.components.component import Candidate
from plugin_loom.editing.offer import Offer
from plugin_loom.editing.proposal import Proposal
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.kinds.skill import SKILL
from plugin_loom.pipeline.request import USAGE

_LABEL_WIDTH = 9


@frozen
class Prompter:
    terminal: Terminal
    yes: bool
    dry_run: bool

    def choose(self, offer: Offer) -> Sequence[Candidate]:
        skills = offer.of(SKILL)
        if self.yes or not self._can_ask():
            message = f"{offer.pin.repo or offer.pin} has {count(len(skills), 'skill')}; say which to add"
            listed = [f"{skill.name}  ({skill.path})" for skill in skills]
            raise failure(USAGE, message, hint="give `--skill NAME` for each, or `--all`", details=listed)
        return pick_skills(self.terminal, skills)

    def go_on_without(self, unusable: Mapping[SelectedComponent, Sequence[Problem]], command: str) -> None:
        problems = [problem for faults in unusable.values() for problem in faults]
        names = some((skill.key.name for skill in unusable), len(unusable))
        message = f"{count(len(unusable), 'skill')} cannot be added: {names}"
        if self.yes or not self._can_ask():
            raise PluginLoomError(
                *problems, error("some-unusable", message, hint=f"to add the others, run `{command}`")
            )
        self.terminal.problems(problem.as_warning() for problem in problems)
        self.terminal.alert(message)
        if not _agrees("Go on with the others?"):
            raise failure(DECLINED, "cancelled; nothing was changed")

    def confirm(self, proposal: Proposal) -> None:
        if self.yes or self.dry_run:
            _show_rows(self.terminal.note, proposal_rows(proposal, each=self.terminal.verbose))
            return
        _show_rows(
            self.terminal.alert, [*proposal_rows(proposal, each=self.terminal.verbose), *file_rows(proposal.plan)]
        )
        self.terminal.forewarn(proposal.warnings)
        if not self._can_ask():
            message = "there is no terminal to ask on, so nothing was changed"
            raise failure(USAGE, message, hint="give `--yes` to go ahead")
        if not _agrees("Go ahead?"):
            raise failure(DECLINED, "cancelled; nothing was changed")

    def captures(self, path: str) -> bool:
        """Ask whether a new file goes into a patch. With nobody to ask, it does not."""
        if self.dry_run or not self._can_ask():
            return False
        self.terminal.alert(f"upstream does not ship `{path}`, and a patch is committed")
        return _agrees("Put it in the patch?")

    def _can_ask(self) -> bool:
        return self.terminal.can_prompt and self.terminal.is_screen

    def choose_targets(self, installed: Sequence[str]) -> Sequence[str]:
        """Ask which clients to write for. An empty answer means the default targets."""
        if self.yes or not installed or not self._can_ask():
            return ()
        import questionary

        self.terminal.settle()
        choices = [questionary.Choice(name, checked=True) for name in installed]
        question = questionary.checkbox(
            "Which clients are the project's targets?", choices, instruction="(space to switch, enter to go on)"
        )
        return list(question.unsafe_ask())


def _agrees(question: str) -> bool:
    import questionary

    try:
        return bool(questionary.confirm(question, default=False, auto_enter=False).unsafe_ask())
    except EOFError:
        return False


def _show_rows(say: Callable[..., None], rows: Iterable[Row]) -> None:
    for label, text in rows:
        indent = _LABEL_WIDTH + len(text) - len(text.lstrip())
        say((f"{label:<{_LABEL_WIDTH}}", "bold"), text, indent=indent + 2)
