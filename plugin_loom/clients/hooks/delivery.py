"""What a resolution's hooks and restrictions come to: entries, committed files, generated files, and limits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from plugin_loom.base.errors import NOWHERE, Problem, error, note
from plugin_loom.base.filenames import LAUNCH_LIST, LAUNCHER
from plugin_loom.base.trees import Tree
from plugin_loom.clients.client import Client
from plugin_loom.clients.connection import server_launch
from plugin_loom.clients.hooks.format import HookContext, HookFormat, PlacedEntry
from plugin_loom.clients.hooks.launcher import Launch, launch_folder, launch_list, shipped
from plugin_loom.clients.hooks.launches import PlacedHook, placed_hooks, restriction_of
from plugin_loom.clients.hooks.matchers import matcher_fault
from plugin_loom.components.component import Component, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.tools import in_tool_name
from plugin_loom.project.config import Config


class HookDelivery:
    """Gives each client its hooks. Only the team's instance is written, as the entries of hooks are committed."""

    def __init__(self, clients: Sequence[Client], config: Config, resolution: Resolution) -> None:
        self._config = config
        self._resolution = resolution
        self._context = HookContext([client.name for client in clients], list(resolution.scopes))
        self._hooks = [one for hooks in resolution.of(HOOKS) for one in placed_hooks(hooks, resolution, config)]
        self._launches: dict[str, Launch] = {}
        self._whole_files: dict[str, str] = {}
        self.entries: list[tuple[Key, PlacedEntry]] = []

    def deliver(self, client: HookFormat, reached: Iterable[Key], gaps: dict[Key, list[str]]) -> set[Key]:
        """Give a client the hooks, and the restrictions of the components in `reached`. Return the hooks that it got.

        A sentence is added to `gaps` for each thing that the client cannot do.
        """
        taken = [placed for placed in self._hooks if self._takes(client, placed, gaps[placed.key])]
        for key in sorted(key for key in reached if key.kind is client.restricts):
            restriction = restriction_of(self._resolution.components[key], self._resolution)
            if restriction:
                taken.append(restriction)
                gaps[key] += client.restriction_limits
        for placed in taken:
            self.entries += [(placed.key, entry) for entry in client.entries(placed, self._context)]
            if placed.hook.is_command:
                self._launches[placed.launch.name] = placed.launch
        self._whole_files |= client.whole_files(taken)
        return {placed.key for placed in taken}

    def add_server(self, server: Component) -> None:
        """Have the launcher start a server."""
        launch = server_launch(server)
        self._launches[launch.name] = launch

    def _takes(self, client: HookFormat, placed: PlacedHook, gaps: list[str]) -> bool:
        hook = placed.hook
        reason = client.why_left_out(hook)
        if reason:
            gaps.append(f"the `{hook.event}` hook is left out, as {reason}")
            return False
        gaps += client.limits(hook, self._context)
        if not hook.is_command and "." not in placed.scopes:
            gaps.append(f"a hook of type `{hook.handler['type']}` runs at most in a client started in a scope's folder")
        return True

    @property
    def guards(self) -> dict[Key, list[str]]:
        """The names of the hooks that stop a call if they cannot run."""
        guards = defaultdict(list)
        for placed in self._hooks:
            if placed.launch.role == "guard" and placed.launch.name in self._launches:
                guards[placed.key].append(placed.launch.name)
        return guards

    def committed_files(self) -> dict[str, str]:
        """Return the files, by path, that are generated as a whole and that every clone needs."""
        if not self._launches:
            return {}
        return {LAUNCHER: shipped("run.sh"), LAUNCH_LIST: launch_list(self._launches.values()), **self._whole_files}

    def launch_folder(self) -> Tree:
        servers = (in_tool_name(server.name) for server in self._resolution.of(SERVER))
        return launch_folder(list(self._launches.values()), servers)

    def problems(self) -> Iterator[Problem]:
        """Report each matcher that misses its tool.

        That is an error in a folder of the project, which the team can mend, and a note in a repository.
        """
        for placed in self._hooks:
            hook = placed.hook
            fault = matcher_fault(hook) if hook.contract == "claude" else None
            if not fault:
                continue
            message = f"the `{hook.event}` matcher `{hook.matcher}` of {placed.key.subject} {fault}"
            source = self._config.source(placed.key.source)
            at = source.selected.get(placed.key, NOWHERE)
            if source.repo:
                yield note("hook-matcher", message, at).about(placed.key)
            else:
                yield error("hook-matcher", message, at, f"mend the matcher in `{source.folder}`").about(placed.key)
