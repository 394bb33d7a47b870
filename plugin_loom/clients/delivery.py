"""What a resolution comes to for the project's clients: generated files, entries in their own files, and gaps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from plugin_loom.base import yamltree
from plugin_loom.base.errors import NOWHERE, Place, Problem, error, note, some, warning
from plugin_loom.base.filenames import LAUNCH, PLUGINS
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join
from plugin_loom.base.trees import Tree
from plugin_loom.clients.account import Account
from plugin_loom.clients.client import Client, Folder, Output
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.clients.entries import ClientEntry, ClientFile, value_digest
from plugin_loom.clients.hooks.delivery import HookDelivery
from plugin_loom.clients.hooks.launches import restriction_of, with_overlays
from plugin_loom.clients.known import known_clients
from plugin_loom.clients.targets import Targets
from plugin_loom.components.component import Component, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.content.variables import unknown_placeholder, variables_in
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_entry import launch_line
from plugin_loom.project.config import Config
from plugin_loom.project.source import Source

_LIMIT = "client-limit"
PLUGIN_FOLDER = Folder(PLUGINS, kinds=())


@dataclass
class DesiredFile:
    """A client's file in one scope, and our entries in it."""

    scope: str
    is_local: bool
    new_text: str
    entries: dict[str, ClientEntry] = field(default_factory=dict)
    """Our entries, by their ids."""
    keys: dict[str, Key] = field(default_factory=dict)
    """The component that each entry belongs to, by the entry's id."""

    def digests(self) -> dict[str, str]:
        return {entry_id: value_digest(entry.value) for entry_id, entry in self.entries.items()}


class Delivery:
    """Works out what each target gets of a resolution, and what it cannot be given."""

    def __init__(
        self, targets: Targets, config: Config, resolution: Resolution, team: "Delivery | None" = None
    ) -> None:
        """Work out the files and entries for every target.

        `team` is given for a checkout with links or personal choices, which keeps the team's hooks and entries.
        """
        self._targets = targets
        self._config = config
        self._resolution = resolution
        self.files: dict[str, DesiredFile] = {}
        self.reach: dict[Key, list[str]] = {key: [] for key in resolution.components}
        """The targets that each component reaches."""
        self.problems: list[Problem] = []
        self._team = team
        self.hooks = HookDelivery(targets.clients, config, resolution)
        self._refused = self._refuse_servers()
        self._needed: dict[Folder, set[Key]] = defaultdict(set)
        self.limits: dict[Key, list[Problem]] = defaultdict(list)
        """A note for each thing that a client cannot do for a component."""
        for client in targets.clients:
            self._deliver_to(client)
        self.outputs = list(targets.outputs(resolution, self._needed))
        """What goes into the clients' folders, at the paths that the config spells."""
        self.problems += self._path_clashes()
        for server in resolution.of(SERVER):
            if self.reach[server.key] and needs_launcher(server):
                self.hooks.add_server(server)
        self.problems += self.hooks.problems()
        if team:
            self.hooks = team.hooks
            self.files = team.files
        else:
            for key, placed in self.hooks.entries:
                self._put(placed.scope, placed.file, placed.entry, key)
        self.problems += self._limit_problems()

    @cached_property
    def plugin_outputs(self) -> list[Output]:
        """The files that the delivered servers, hooks and subagents need, and the scripts that start them."""
        by_source: dict[str, Tree] = defaultdict(Tree)
        documents = list((self._team or self)._resolution.components.values())
        for key, component in self._resolution.components.items():
            if self.reach[key]:
                by_source[str(key.source)].update(with_overlays(component, documents))
        outputs = [Output(f"{PLUGINS}/{name}", files, source=name) for name, files in by_source.items()]
        outputs.append(Output(LAUNCH, self.hooks.launch_folder()))
        return [replace(output, folder=PLUGIN_FOLDER) for output in outputs if output.files]

    def limits_below_git_root(self) -> Iterator[Problem]:
        """Report what clients miss in a project that is not at the top of its repository.

        What is written does not depend on that.
        """
        for client in self._targets.clients:
            if not client.hooks_below_git_root:
                continue
            gap = f"{client.hooks_below_git_root}, as the project is not at the top of its repository"
            for key in dict.fromkeys(key for key, _ in self.hooks.entries if key.kind in (HOOKS, SERVER)):
                if client.name in self.reach[key]:
                    limit = note("hooks-below-root", gap, self._selected_at(key), details=[key.subject])
                    yield limit.about(key).in_client(client.name)

    def _path_clashes(self) -> Iterator[Problem]:
        """Report two kinds that one folder would hold under the same name."""
        keys: dict[str, Key] = {}
        for output in self.outputs:
            if output.key and keys.setdefault(output.path, output.key) != output.key:
                message = f"`{keys[output.path]}` and `{output.key}` would both be `{output.path}`"
                yield self._duplicate(output.key, message)

    def _duplicate(self, key: Key, message: str) -> Problem:
        hint = "select one of them under an alias"
        return error(key.kind.duplicate, message, self._selected_at(key), hint).about(key)

    def _selected_at(self, key: Key) -> Place:
        return self._config.sources[key.source].selected.get(key, NOWHERE) if key.source else NOWHERE

    def _deliver_to(self, client: Client) -> None:
        gaps: dict[Key, list[str]] = defaultdict(list)
        names = [target.name for target in self._targets.clients]
        entries: dict[ClientFile, dict[Key, list[ClientEntry]]] = {file: {} for file in client.files}
        reached = set()
        for key, component in self._resolution.components.items():
            if key in self._refused or key.kind is HOOKS or not client.takes(key.kind):
                continue
            account, its_entries = client.translate(component, names)
            if self._team and self._needs_committed_file(client, account, its_entries):
                account.withhold("it is a choice of this checkout, and the client needs it in a committed file")
            gaps[key] += account.limits()
            if account.refusal:
                continue
            reached.add(key)
            for folder in client.folders_of(component):
                self._needed[folder].add(key)
            for file, entry in its_entries:
                entries[file].setdefault(key, []).append(entry)
        for file, by_key in entries.items():
            self._place(file, by_key)
        if client.hooks:
            reached |= self.hooks.deliver(client.hooks, reached, gaps)
        for key in reached:
            self.reach[key].append(client.name)
        for key, reasons in gaps.items():
            for reason in dict.fromkeys(reasons):
                limit = note(_LIMIT, reason, self._selected_at(key), details=[key.subject])
                self.limits[key].append(limit.about(key).in_client(client.name))

    def _needs_committed_file(
        self, client: Client, account: Account, entries: Sequence[tuple[ClientFile, ClientEntry]]
    ) -> bool:
        """Return whether a component would miss an entry that the team's files lack, or the hook for its tools."""
        component = account.component
        assert self._team
        teams = self._team._resolution.components.get(component.key)
        if teams and teams.config == component.config:
            return False
        if client.hooks and client.hooks.restricts is component.kind:
            return restriction_of(component, self._resolution) is not None
        # A command is hidden by default, which is no restriction of its author's.
        if component.kind is COMMAND and not component.config:
            return False
        written = {entry for file in self._team.files.values() for entry in file.entries}
        return any(entry.id not in written for _, entry in entries)

    def _place(self, file: ClientFile, entries: Mapping[Key, list[ClientEntry]]) -> None:
        """Put each component's entries into a client's file, in every scope that needs them."""
        for scope in self._resolution.scopes.values() if entries else ():
            home = "." if file.holds == "every scope" else scope.path
            held = scope.components if file.holds == "all" else scope.added
            for component in held:
                for entry in entries.get(component.key, ()):
                    self._put(home, file, file.in_scope(entry, component, scope.path), component.key)

    def _put(self, scope: str, file: ClientFile, entry: ClientEntry, key: Key) -> None:
        wanted = self.files.setdefault(join(scope, file.path), DesiredFile(scope, file.is_local, file.new_text))
        before = wanted.entries.get(entry.id)
        if before and not entry.in_list and isinstance(entry.value, dict):
            other = wanted.keys[entry.id]
            if other.name != key.name:
                message = f"`{other}` and `{key}` would both be `{entry.name}` in `{file.path}`"
                self.problems.append(self._duplicate(key, message))
            # Two clients share the file, and each adds its own keys.
            entry = replace(entry, value=before.value | entry.value)
        wanted.entries[entry.id] = entry
        wanted.keys[entry.id] = key

    def _refuse_servers(self) -> set[Key]:
        """Report and return the servers that no client may get."""
        if not any(client.takes(SERVER) for client in self._targets.clients):
            return set()
        refused = set()
        for server in self._resolution.of(SERVER):
            for problem in variable_problems(self._config.source(server.key.source), server):
                self.problems.append(problem.about(server.key))
                refused.add(server.key)
        return refused

    def _limit_problems(self) -> Iterator[Problem]:
        """Yield each limit as a note. The limits of a component that reaches no client make one warning instead."""
        for key, targets in self.reach.items():
            if targets or key in self._refused or not self._targets.clients:
                yield from self.limits[key]
                continue
            takers = [name for name, client in known_clients().items() if client.takes(key.kind)]
            message = f"{key.subject} reaches no client"
            hint = f"the targets that take a {key.kind.noun} are {some(takers)}"
            reasons = [limit.message for limit in self.limits[key]]
            yield warning("no-client", message, self._selected_at(key), hint, details=reasons).about(key)


def variable_problems(source: Source, server: Component) -> Iterator[Problem]:
    """Yield an error if a server has an unknown placeholder, or names a variable that its source may not be given."""
    key = server.key
    at = source.selected.get(key, NOWHERE)
    placeholder = unknown_placeholder([server.name, server.config])
    if placeholder:
        message = f"{key.subject} has the placeholder `{placeholder}`, which is not a variable that clients share"
        hint = f"replace the key that holds it: `servers: {{{yamltree.scalar(key.name, flow=True)}: {{KEY: VALUE}}}}`"
        yield error("server-invalid", message, at, hint)
        return
    forbidden = [name for name in variables_in([server.name, server.config]) if not source.allows(key, name)]
    if forbidden:
        message = f"{key.subject} asks for {some(forbidden)} from your environment, which its source may not be given"
        line = f"allowEnv: [{', '.join(sorted({*source.allow_env, *forbidden}))}]"
        hint = f"if you trust it with that, put `{line}` on source `{source.id}`"
        yield error("variable-not-allowed", message, at, hint, details=[launch_line(server.config)])
