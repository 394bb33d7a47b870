"""Going through the rules of a policy."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import assert_never

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import NOWHERE, Place, Problem, collecting, errors_in
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.components.component import Key
from plugin_loom.policy.denied import denied
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.launchers import stray_launchers
from plugin_loom.policy.required import missing_or_changed
from plugin_loom.policy.servers import servers_outside
from plugin_loom.project.personal import read_personal
from plugin_loom.project.policy import PolicyRule, looks_at_hand_written
from plugin_loom.project.required import required_keys


def breaches(judged: Judged) -> list[Problem]:
    problems = _of_all_rules(judged)
    errors = errors_in(problems)
    # The remedy for one breach depends on the others, so several are worded again once all are known.
    return _of_all_rules(replace(judged, found=errors)) if len(errors) > 1 else problems


def personal_breaches(judged: Judged, disabled: Iterable[Key]) -> Iterator[Problem]:
    """Report each required component that one checkout leaves out."""
    refused: dict[Key, PolicyRule] = {}
    for rule in (rule for rule in judged.config.policy if rule.name == "require"):
        required = {key for text in rule.values for key in required_keys(text, rule, judged.config)}
        refused |= dict.fromkeys(sorted(required.intersection(disabled)), rule)
    for key, rule in refused.items():
        if key not in read_personal(judged.workspace.text(PERSONAL)).disabled:
            yield rule.denies(f"{key.subject} cannot be left out for you", NOWHERE).about(key)
            continue
        remedy = f"run {spelled('enable', str(key), '--personal')}" if len(refused) == 1 else "delete its line"
        yield rule.denies(f"{key.subject} is left out for you", Place(PERSONAL), remedy).about(key)


def rule_to_blame(policy: Iterable[PolicyRule]) -> PolicyRule | None:
    """Choose the rule to name for a stray file. It gets round most rules, and most plainly round `require`."""
    rules = [rule for rule in policy if looks_at_hand_written([rule])]
    return min(rules, key=lambda rule: rule.name != "require", default=None)


def _of_all_rules(judged: Judged) -> list[Problem]:
    problems: list[Problem] = []
    for rule in judged.config.policy:
        with collecting(problems):
            problems += _of_rule(rule, judged)
    blamed = rule_to_blame(judged.config.policy)
    if blamed:
        with collecting(problems):
            problems += stray_launchers(blamed, judged)
    return list(dict.fromkeys(problems))


def _of_rule(rule: PolicyRule, judged: Judged) -> Iterable[Problem]:
    match rule.name:
        case "allowSources":
            from plugin_loom.policy.side_sources import sources_outside

            return sources_outside(rule, judged)
        case "allowLicenses":
            from plugin_loom.policy.licences import licence_breaches

            return licence_breaches(rule, judged)
        case "allowServers":
            return servers_outside(rule, judged)
        case "require":
            return missing_or_changed(rule, judged)
        case "deny":
            return denied(rule, judged)
        case _:
            assert_never(rule.name)
