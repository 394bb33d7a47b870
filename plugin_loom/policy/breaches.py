"""Going through the rules of a policy."""

from collections.abc import Iterable, Iterator

from plugin_loom.base.errors import Place, Problem, collecting
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.components.component import Key
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.policy.denied import denied
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.licences import licence_breaches
from plugin_loom.policy.required import missing_or_changed, required_keys
from plugin_loom.policy.servers import servers_outside
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.pinned import Pins


def breaches(workspace: Workspace, team: DesiredOutput, pins: Pins) -> list[Problem]:
    judged = Judged(workspace, team, pins)
    problems: list[Problem] = []
    for rule in judged.config.policy:
        with collecting(problems):
            problems += _of_rule(rule, judged)
    return list(dict.fromkeys(problems))


def personal_breaches(
    workspace: Workspace, team: DesiredOutput, pins: Pins, disabled: Iterable[Key]
) -> Iterator[Problem]:
    """Report each required component that one checkout leaves out."""
    judged = Judged(workspace, team, pins)
    for rule in (rule for rule in judged.config.policy if rule.name == "require"):
        required = {key for text in rule.values for key in required_keys(text, rule, judged)}
        for key in sorted(required.intersection(disabled)):
            remedy = None if PERSONAL in judged.workspace.edits else f"run `plugin-loom enable {key} --personal`"
            yield rule.denies(f"{key.subject} is left out for you", Place(PERSONAL), remedy).about(key)


def _of_rule(rule: PolicyRule, judged: Judged) -> Iterable[Problem]:
    match rule.name:
        case "allowLicenses":
            sources = [source for source in judged.config.repositories if source.id not in judged.resolution.unverified]
            others = [source for source in sources if source.repo != rule.home]
            return licence_breaches(rule, others, judged.resolution, judged.pins)
        case "allowServers":
            return servers_outside(rule, judged)
        case "require":
            return missing_or_changed(rule, judged)
        case "deny":
            return denied(rule, judged)
    return ()
