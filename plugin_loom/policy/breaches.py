"""Going through the rules of a policy."""

from collections.abc import Iterable, Iterator

from plugin_loom.base.errors import Place, Problem, collecting
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.components.component import Key
from plugin_loom.policy.denied import ABOUT_HAND_WRITTEN, denied
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.licences import licence_breaches
from plugin_loom.policy.required import missing_or_changed, required_keys
from plugin_loom.policy.servers import servers_outside
from plugin_loom.project.policy import PolicyRule


def breaches(judged: Judged) -> list[Problem]:
    problems: list[Problem] = []
    for rule in judged.config.policy:
        with collecting(problems):
            problems += _of_rule(rule, judged)
    return list(dict.fromkeys(problems))


def personal_breaches(judged: Judged, disabled: Iterable[Key]) -> Iterator[Problem]:
    """Report each required component that one checkout leaves out."""
    for rule in (rule for rule in judged.config.policy if rule.name == "require"):
        required = {key for text in rule.values for key in required_keys(text, rule, judged)}
        for key in sorted(required.intersection(disabled)):
            remedy = None if PERSONAL in judged.workspace.edits else f"run `plugin-loom enable {key} --personal`"
            yield rule.denies(f"{key.subject} is left out for you", Place(PERSONAL), remedy).about(key)


def looks_at_hand_written(policy: Iterable[PolicyRule]) -> bool:
    """Return whether a policy needs the files of all clients to be listed."""
    return any(
        rule.name in ("allowServers", "require")
        or (rule.name == "deny" and ABOUT_HAND_WRITTEN.intersection(rule.values))
        for rule in policy
    )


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
