"""`allowServers`."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from plugin_loom.base.errors import Place, Problem, some
from plugin_loom.clients.hand_written import CLAUDE_SETTINGS, GEMINI_SETTINGS
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import HELPER
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import usual_key
from plugin_loom.output.client_places import line_of
from plugin_loom.output.unmanaged import Unmanaged, server_entry
from plugin_loom.policy.env_files import Variable, gemini_variables
from plugin_loom.policy.judged import Judged
from plugin_loom.policy.steering import steering_variables
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.server_patterns import covers_command, covers_url

_URL_KEYS = ("url", "httpUrl", "serverUrl", "tcp")
HELPER_KEYS = (HELPER, "http_headers_helper")


def servers_outside(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    allowed = []
    in_gemini = []
    for server in judged.resolution.of(SERVER):
        fault = _fault(rule, server.config, may_quote=True)
        if fault:
            yield judged.breach(rule, server.key, f"{server.key.subject} {fault}")
            continue
        allowed.append(server.config)
        if "gemini" in judged.desired.delivery.reach[server.key]:
            in_gemini.append(server.config)
    for found in judged.unmanaged:
        if found.is_opaque:
            yield judged.unmanaged_breach(rule, found, "can bring any server")
        for entry in _servers_of(found, judged):
            fault = _fault(rule, entry, may_quote=False)
            if fault:
                yield judged.unmanaged_breach(rule, found, fault)
                continue
            allowed.append(entry)
            if found.place == GEMINI_SETTINGS:
                in_gemini.append(entry)
    if allowed:
        yield from _steered(rule, allowed, _claudes_variables(judged))
    if in_gemini:
        yield from _steered(rule, in_gemini, gemini_variables(judged))


def _steered(
    rule: PolicyRule, servers: Sequence[Mapping[str, Any]], variables: Iterable[Variable]
) -> Iterator[Problem]:
    """Report the variables that a client gives to every server, if they change what a server runs."""
    for name, value, at in variables:
        if any(_fault(rule, {**server, "env": {name: value}}, may_quote=False) for server in servers):
            fault = f"`{at.file}` sets `{name}` for every server, which can change what its command runs"
            yield rule.denies(fault, at, "delete that variable")


def _claudes_variables(judged: Judged) -> Iterator[Variable]:
    for file in judged.places.at(*CLAUDE_SETTINGS):
        settings = judged.places.read(file.path)
        env = settings.at(("env",))
        if not isinstance(env, dict):
            continue
        for name, value in env.items():
            yield Variable(name, str(value), Place(file.path, line_of(name, settings.text)))


def _servers_of(found: Unmanaged, judged: Judged) -> Iterator[Mapping[str, Any]]:
    """Yield a hand-written server, or those that a hand-written subagent declares for itself."""
    if found.kind is SERVER and found.entry:
        yield server_entry(found.entry.value)
    elif found.kind is SUBAGENT and not found.entry:
        fields = judged.fields_of(found)
        declared = [item for key in fields if usual_key(key) == "mcpServers" for item in as_list(fields[key])]
        entries = (entry for item in declared if isinstance(item, dict) for entry in item.values())
        yield from (entry for entry in entries if isinstance(entry, dict))


def _fault(rule: PolicyRule, entry: Mapping[str, Any], *, may_quote: bool) -> str | None:
    """Say what no pattern covers. An entry may have several addresses, and clients differ in which one they take.

    A person's own entry may hold a secret, and is not quoted.
    """
    for url in (str(entry[key]) for key in _URL_KEYS if key in entry):
        if not any(covers_url(pattern, url) for pattern in rule.values):
            return f"connects to `{url}`" if may_quote else "connects to a URL that is not allowed"
    commands = [str(entry[key]).split() for key in HELPER_KEYS if key in entry]
    if "command" in entry:
        commands.append([str(word) for word in (entry["command"], *as_list(entry.get("args", [])))])
    for words in filter(None, commands):
        if not any(covers_command(pattern, words) for pattern in rule.values):
            return f"runs `{shlex.join(words)}`" if may_quote else "runs a command that is not allowed"
        variables = steering_variables(entry.get("env"), words[0])
        assignments = [f"{name}={value}" for name, value in variables.items()]
        if not any(covers_command(pattern, words, assignments) for pattern in rule.values):
            return f"sets {some(variables)}, which can change what its command runs"
        if entry.get("envFile"):
            return "has an `envFile`, which can change what its command runs"
    return None
