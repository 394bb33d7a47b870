"""The types with which each module of this package describes a client, and the output that follows from them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from posixpath import basename

from plugin_loom.base.errors import NOWHERE, Place
from plugin_loom.base.paths import parent, without_tail
from plugin_loom.base.trees import WHOLE, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.account import Account, Translation, taking_all
from plugin_loom.clients.entries import ClientEntry, ClientFile, StandIn, scope_or_user
from plugin_loom.clients.hooks.format import HookFormat
from plugin_loom.clients.user_folders import UserFile, UserFolder, UserPath
from plugin_loom.components.component import Component, Form, Key, Kind
from plugin_loom.components.shared_files import OTHER_CLIENTS, files_for
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.skill import SKILL

SKILL_KINDS: tuple[Kind, ...] = (SKILL, COMMAND)
"""The kinds that are installed as a skill's folder."""


@frozen
class Folder:
    """A folder in which a client looks, within a scope. Each component is one child of it, generated as a whole."""

    path: str
    kinds: tuple[Kind, ...] = SKILL_KINDS
    inherits: bool = True
    """Whether the client reads the same folder of the scopes above. If so it needs only what a scope adds."""
    also_reads: str | None = None
    """Another folder that the client reads in the same scope. What a target writes there is not repeated here."""
    form: Form | None = None
    suffix: str = ""
    """With a suffix, each child is one file: the component in that `form`, or else its main file."""
    part: Callable[[Component], Tree] | None = None
    """A function that picks the component's files which this folder holds. None means all of them."""
    replaces: "Folder | None" = None
    """A folder that several clients share. If this folder has a component, this client does not need it there."""
    stand_in: StandIn | None = None
    only_between: bool = False
    """Whether the folder holds only what the scopes between the root and its own add, as the client skips those."""
    falls_back: bool = False
    """Whether a component that does not need the `form` is held here too, as its main file."""
    reader: str = OTHER_CLIENTS
    """The reader whose version of a skill's main file goes here. `components/shared_files.py` names the readers."""

    @property
    def holds_copies(self) -> bool:
        """Whether components are here as they are, and not in a client's own format."""
        return self.form is None and (self.part is None or bool(self.suffix))

    def can_capture(self, component: Component, path: str) -> bool:
        """Return True if the child at `path` is a plain copy of a component, so that an edit can become a patch."""
        if component.kind not in self.kinds or not self.holds_copies:
            return False
        return not (self.stand_in and self.stand_in(component, self.scope_of(path)))

    def files(self, component: Component, scope: str = ".") -> Tree:
        """Return the component's files as this folder holds them in a scope.

        The tree is empty if the folder does not take the component.
        """
        if component.kind not in self.kinds:
            return Tree()
        stand_in = self.stand_in(component, scope_or_user(self.path, scope)) if self.stand_in else None
        if stand_in:
            return Tree({WHOLE: stand_in})
        if self.part:
            return self.part(component)
        if not self.suffix:
            return files_for(component.files, component.kind.main_file, self.reader, scope)
        file = component.forms.get(self.form.name) if self.form else None
        if file is None and (self.falls_back or not self.form):
            file = component.files.get(component.kind.main_file)
        return Tree({WHOLE: file} if file else {})

    def scope_of(self, path: str) -> str:
        """Return the scope that a child is in."""
        return without_tail(parent(path), self.path)

    def name_in(self, path: str) -> str:
        """Return the name of the component that a child stands for."""
        return basename(path).removesuffix(self.suffix)


@frozen
class Client:
    name: str
    """The client's name, as `targets` spells it."""
    folders: tuple[Folder, ...] = ()
    user_folders: tuple[UserFolder, ...] = ()
    """The folders that the client reads in every project. `--global` fills these."""
    files: tuple[ClientFile, ...] = ()
    user_files: tuple[UserFile, ...] = ()
    translations: Mapping[Kind, Translation] = field(default_factory=dict)
    """For each kind that the client gets as a file or folder, the function that delivers the keys it obeys."""
    hooks: HookFormat | None = None
    hooks_below_git_root: str | None = None
    """What becomes of hooks in a project that is not at the top of its repository, if they do not run as usual."""
    program: str | None = None
    """The name of the client's program, by which we tell that the client is installed."""

    def takes(self, kind: Kind) -> bool:
        if kind is HOOKS:
            return self.hooks is not None
        return any(kind in folder.kinds for folder in self.folders) or any(kind is file.kind for file in self.files)

    def translate(
        self, component: Component, targets: Collection[str]
    ) -> tuple[Account, list[tuple[ClientFile, ClientEntry]]]:
        """Return what becomes of each of a component's keys here, and its entries in the client's files."""
        account = Account(component, targets, has_hooks=self.hooks is not None)
        if component.kind in self.translations:
            self.translations[component.kind](account)
        files = [file for file in self.files if file.kind is component.kind]
        return account, [(file, entry) for file in files for entry in file.translate(account)]

    def folders_of(self, component: Component) -> list[Folder]:
        """Return the folders in which this client needs a component."""
        holding = [folder for folder in self.folders if component.kind in folder.kinds]
        replaced = [folder.replaces for folder in holding if folder.replaces and folder.files(component)]
        return [folder for folder in holding if folder not in replaced]

    @property
    def all_files(self) -> tuple[ClientFile, ...]:
        return (*self.files, *self.hooks.files) if self.hooks else self.files


@frozen
class Output:
    """A folder or file that is generated as a whole."""

    path: str
    files: Tree
    key: Key | None = None
    scope: str = "."
    folder: Folder | None = None
    """The target's folder that holds this output. It is None for output in the package."""
    at: Place = NOWHERE
    source: str | None = None
    """The source, if these files are not one component's. The source's `keep` then holds for them."""

    @property
    def target(self) -> str | None:
        return self.folder.path if self.folder else None


SHARED_SKILLS = Folder(".agents/skills")
"""The folder of skills that most clients read."""
USER_SKILLS = UserFolder(SHARED_SKILLS, UserPath(".agents", "skills"))


AS_WRITTEN: Mapping[Kind, Translation] = dict.fromkeys(SKILL_KINDS, taking_all)
"""The translations for a folder of skills that any client may read."""
