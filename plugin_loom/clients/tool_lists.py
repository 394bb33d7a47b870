"""A subagent's limits on tools, in the form that a client can keep. That form may allow less, but never more."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from plugin_loom.base.errors import some
from plugin_loom.clients.account import Account
from plugin_loom.components.component import Component
from plugin_loom.kinds.server_keys import EXCLUDED, INCLUDED
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED
from plugin_loom.kinds.tools import (
    ALL_SERVERS,
    PARTS_OF_OTHERS,
    TOOLS,
    current_name,
    in_tool_name,
    of_server,
    server_and_tool,
    tool_and_pattern,
    tools_meant,
)


def take_limits(account: Account) -> tuple[list[str] | None, list[str]]:
    """Record the keys that limit a subagent's tools as delivered, and return the allowed and the banned tools.

    The allowed tools are None if there is no such list.
    """
    account.deliver(ALLOWED, BANNED, "readonly")
    if account.keys.get("permissionMode") == "plan":
        account.deliver("permissionMode")
    limits = account.component.config
    allowed = [current_name(tool) for tool in limits[ALLOWED]] if ALLOWED in limits else None
    return allowed, [current_name(tool) for tool in limits.get(BANNED, ())]


def words_of_one_client(account: Account) -> list[str]:
    """Return the tools in the author's list that only the author's own client has."""
    return [word for word in account.component.fields.get(ALLOWED, ()) if not tools_meant(word)]


def report_missing(account: Account, tools: Sequence[str]) -> None:
    """Report the tools that a subagent's author listed and that the client does not have."""
    missing = [tool for tool in dict.fromkeys(tools) if tool not in PARTS_OF_OTHERS]
    # A read-only subagent has a list that its author did not write, and misses nothing of that.
    if missing and ALLOWED in account.component.fields:
        account.limit(f"a subagent runs without {some(missing)}, which the client does not have", ALLOWED)


def as_one_list(
    account: Account, own_name: Callable[[str], str | None], also_banned: Sequence[str] = ()
) -> list[str] | None:
    """Return the tools for a client that has a list of allowed tools and no bans, or None if there is no limit.

    `own_name` gives the client's name for a tool, or None if the client cannot allow just that tool.
    `also_banned` are tools that would bring a banned one with them.
    """
    allowed, banned = take_limits(account)
    if allowed is None and not banned:
        return None
    wanted = allowed if allowed is not None else [*filter(own_name, TOOLS), ALL_SERVERS]
    tools = [part for tool in wanted for part in _in_parts(tool, account, own_name, banned)]
    tools = [tool for tool in tools if not any(covers(ban, tool) for ban in banned)]
    lost = [tool for tool in tools if any(_overlaps(ban, tool) for ban in (*banned, *also_banned))]
    if lost:
        account.limit(f"a subagent runs without all of {some(lost)}, as the client cannot ban only a part", BANNED)
    kept = [tool for tool in tools if tool not in lost]
    report_missing(account, [tool for tool in kept if not own_name(tool)])
    return list(dict.fromkeys(filter(None, map(own_name, kept))))


def _in_parts(
    tool: str, account: Account, own_name: Callable[[str], str | None], banned: Sequence[str]
) -> Iterator[str]:
    """Yield a tool. A wildcard that the client cannot take, or that a ban cuts into, yields its known parts."""
    of_a_server = server_and_tool(tool)
    is_whole = own_name(tool) and not any(_overlaps(ban, tool) for ban in banned)
    if of_a_server is None or of_a_server[1] != "*" or is_whole or any(covers(ban, tool) for ban in banned):
        yield tool
    elif tool == ALL_SERVERS:
        account.limit("a subagent with banned tools gets no server but those of the project", BANNED)
        for server in account.component.servers:
            yield from _in_parts(of_server(server.name), account, own_name, banned)
    else:
        listed = tools_offered(account.component, of_a_server[0])
        yield from [tool] if listed is None else listed


def tools_offered(subagent: Component, server: str) -> list[str] | None:
    """Return the tools that a server is limited to, or None if it has no such list."""
    lists = [found.config[INCLUDED] for found in _servers_named(subagent, server) if INCLUDED in found.config]
    if not lists:
        return None
    return [of_server(server, tool) for tool in lists[0] if all(tool in other for other in lists) and "*" not in tool]


def tools_withheld(subagent: Component, server: str) -> list[str]:
    """Return the tools that a server's own entry bans."""
    servers = _servers_named(subagent, server)
    return [of_server(server, tool) for found in servers for tool in found.config.get(EXCLUDED, ())]


def _servers_named(subagent: Component, name: str) -> list[Component]:
    """Return the servers of a name. Two scopes may each have their own."""
    return [server for server in subagent.servers if in_tool_name(server.name) == name]


def covers(rule: str, tool: str) -> bool:
    """Return whether a rule stands for every use of a tool."""
    ruled, named = server_and_tool(rule), server_and_tool(tool)
    if ruled and named:
        return all(fnmatchcase(name, pattern) for name, pattern in zip(named, ruled, strict=True))
    return rule in (tool, tool_and_pattern(tool)[0])


def _overlaps(rule: str, tool: str) -> bool:
    """Return whether a rule stands for at least some uses of a tool."""
    ruled, named = server_and_tool(rule), server_and_tool(tool)
    if ruled and named:
        return all("*" in name or fnmatchcase(name, pattern) for name, pattern in zip(named, ruled, strict=True))
    return tool_and_pattern(rule)[0] == tool_and_pattern(tool)[0]
