"""Running git in repositories of our own."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from plugin_loom.base.errors import PluginLoomError, failure, redact
from plugin_loom.base.observer import Observer

# The names in `git rev-parse --local-env-vars` that point at a repository, as a hook inherits them, and where each
# points in one of ours.
REPOSITORY_VARIABLES = {
    "GIT_DIR": ".",
    "GIT_COMMON_DIR": ".",
    "GIT_WORK_TREE": ".",
    "GIT_OBJECT_DIRECTORY": "objects",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES": "objects",
    "GIT_INDEX_FILE": "index",
    "GIT_GRAFT_FILE": "grafts",
    "GIT_SHALLOW_FILE": "shallow",
    "GIT_CONFIG": "config",
}
_WIDE_PIPE = 1024 * 1024
_SKELETON = {
    "HEAD": b"ref: refs/heads/main\n",
    "config": b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
}


class GitConfigEntry(NamedTuple):
    scope: str
    """`system`, `global`, `local`, `worktree` or `command`."""
    key: str
    """The key is in lower case, except for a URL in its middle."""
    value: str


class GitConfig(NamedTuple):
    entries: tuple[GitConfigEntry, ...]
    """The entries are in git's order, so a later one wins."""
    checkout: Path | None
    """The top of the working tree that the `local` and `worktree` entries belong to."""

    @staticmethod
    def parse(listing: str, checkout: Path | None) -> "GitConfig":
        """Read the output of `git config --list --show-scope -z`."""
        fields = listing.split("\0")[:-1]
        entries = []
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            entries.append(GitConfigEntry(scope, key, value if has_value else "true"))
        return GitConfig(tuple(entries), checkout)

    def get(self, key: str) -> str | None:
        return next((entry.value for entry in reversed(self.entries) if entry.key == key), None)


class Finished(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


class Running(NamedTuple):
    process: "subprocess.Popen[bytes]"
    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]


class GitNotStarted(OSError):
    """The system refused to start git, as when it is out of processes or the program is damaged."""


@contextmanager
def starting_git() -> Iterator[None]:
    """Tell such a refusal from a failure to read or write a file, which is an `OSError` too."""
    try:
        yield
    except OSError as refused:
        raise GitNotStarted(refused.errno, refused.strerror, refused.filename) from None


def git_missing() -> PluginLoomError:
    return failure("git-missing", "git was not found on PATH", hint="install git 2.30 or later")


def git_program() -> str:
    """Return the full path of git. On Windows, a bare name and `shutil.which` both try the current folder first."""
    name = "git.exe" if sys.platform == "win32" else "git"
    for folder in os.get_exec_path():
        program = os.path.join(folder.strip('"'), name)
        if os.path.isabs(program) and os.path.isfile(program) and os.access(program, os.X_OK):
            return program
    raise git_missing()


@cache
def gitpython() -> Any:
    """GitPython is slow to import. Doing so runs git, by its bare name unless this variable gives another."""
    variable = "GIT_PYTHON_GIT_EXECUTABLE"
    is_ours = variable not in os.environ
    os.environ.setdefault(variable, git_program())
    try:
        import git
    except ImportError:
        raise git_missing() from None
    finally:
        if is_ours:
            del os.environ[variable]
    return git


def variables_for(repository: Path) -> dict[str, str]:
    """Return what points git at this repository, whatever a hook has set."""
    inherited = [name for name in REPOSITORY_VARIABLES if name == "GIT_DIR" or name in os.environ]
    return {name: str(repository / REPOSITORY_VARIABLES[name]) for name in inherited}


def _open_without_emptying(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)


def make_repository(folder: Path) -> None:
    """Make an empty bare repository, or a mended one: cheaper than `git init`, and free of the user's templates."""
    for name in ("objects/pack", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, content in _SKELETON.items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            # Never emptied on the way: another process may have just written it, and have git reading it.
            with open(folder / name, "wb", opener=_open_without_emptying) as file:
                file.write(content)
                file.truncate()


class Git:
    """Starts git processes, and sees to it that none outlives the command."""

    def __init__(self, observer: Observer, project: Path | None = None) -> None:
        self.observer = observer
        self._project = project
        self._settings: GitConfig | None = None
        self._running: dict[subprocess.Popen[bytes], bool] = {}
        self._guard = threading.Lock()
        self._stopped = False

    @contextmanager
    def start(
        self,
        repository: Path,
        arguments: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        terminal: bool = False,
        cwd: Path | None = None,
    ) -> Iterator[Running]:
        """Start git.

        Without `terminal`, git gets a session of its own, so that it and ssh cannot prompt and can be killed together.
        """
        variables = variables_for(repository)
        if not terminal:
            variables |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        variables |= env or {}
        # Git for Windows otherwise stops at 260 characters, which a pack's path in the cache soon has.
        command = [git_program(), "-c", f"core.hooksPath={os.devnull}", "-c", "core.longpaths=true", *arguments]
        self.observer.running(redact(" ".join(["git", *arguments])))
        with self._guard:
            self.raise_if_stopped()
            with starting_git():
                process = _launch(command, cwd or repository, variables, terminal=terminal)
            self._running[process] = not terminal
        try:
            yield Running(process, process.stdin, process.stdout, process.stderr)
        finally:
            with self._guard:
                _kill(process, own_session=self._running.pop(process))
            for stream in (process.stdin, process.stdout, process.stderr):
                with suppress(OSError):
                    stream.close()
            process.wait()

    def settings(self, repository: Path) -> GitConfig:
        """Return the user's git config, as seen from the project's checkout. With none, as seen from `repository`."""
        with self._guard:
            if self._settings is None:
                self._settings = self._read_settings(repository)
            return self._settings

    def _read_settings(self, repository: Path) -> GitConfig:
        # Git starts beside a `.git`, which no commit can hold. Lower down, it could take committed files for a bare
        # repository, and read their config.
        folders = (self._project, *self._project.parents) if self._project else ()
        checkout = next((folder for folder in folders if (folder / ".git").exists()), None)
        env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
        if checkout:
            listing = self._list_config(checkout, env)
            # A worktree that is mounted into a container has a `.git` that leads nowhere. Sources are still in reach.
            if listing is not None:
                return GitConfig.parse(listing, checkout)
        # If the user's own config is broken, the git that comes next says so.
        listing = self._list_config(repository, env | {"GIT_DIR": str(repository)})
        return GitConfig.parse(listing or "", None)

    def _list_config(self, folder: Path, env: Mapping[str, str]) -> str | None:
        arguments = ["config", "--list", "--show-scope", "-z"]
        self.observer.running(" ".join(["git", *arguments]))
        with starting_git():
            done = subprocess.run([git_program(), *arguments], cwd=folder, env=env, capture_output=True)
        return None if done.returncode else os.fsdecode(done.stdout)

    def run(
        self, repository: Path, arguments: Sequence[str], stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> Finished:
        with self.start(repository, arguments, env) as running:
            stdout, stderr = running.process.communicate(stdin)
        self.raise_if_stopped()
        return Finished(running.process.returncode, stdout, stderr.decode(errors="replace"))

    @contextmanager
    def stream(self, repository: Path, arguments: Sequence[str]) -> Iterator[Running]:
        """Start git for a caller that reads only stdout. Its stderr is drained, because a full pipe would block git."""

        def drain(descriptor: int) -> None:
            while os.read(descriptor, 65536):
                pass
            os.close(descriptor)

        with self.start(repository, arguments) as running:
            threading.Thread(target=drain, args=[os.dup(running.stderr.fileno())], daemon=True).start()
            _widen(running.stdout)
            yield running

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a throwaway repository, so that git does not find the user's around it."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="plugin-loom-") as name:
            make_repository(Path(name))
            yield Path(name)

    def run_isolated(self, scratch: Path, arguments: Sequence[str], stdin: bytes = b"") -> Finished:
        """Run in a `scratch` folder, out of reach of config such as `core.autocrlf` that would change the result."""
        nowhere = str(scratch / "nowhere")
        env = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"], nowhere)
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}
        return self.run(scratch, arguments, stdin, env | {"GIT_CONFIG_PARAMETERS": ""})

    def kill(self, running: Running) -> None:
        with self._guard:
            _kill(running.process, own_session=self._running.get(running.process, False))

    def stop(self) -> None:
        """Kill what is running and start nothing more: the threads that wait for git then end."""
        with self._guard:
            self._stopped = True
            for process, own_session in self._running.items():
                _kill(process, own_session=own_session)

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise KeyboardInterrupt


def _widen(pipe: IO[bytes]) -> None:
    """Let git write ahead while our threads are busy. This only saves time, so a user's limit on pipes is no error."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)


def _kill(process: "subprocess.Popen[bytes]", *, own_session: bool) -> None:
    """Kill git and the helpers that it started, which hold its pipes open."""
    if process.returncode is not None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            taskkill = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        elif own_session:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            # It shares our process group for the terminal's sake. SIGTERM lets a prompt turn the echo back on.
            for member in _family(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(member, signal.SIGTERM)


def _family(pid: int) -> set[int]:
    family = {pid}
    with suppress(OSError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True).stdout
        parents = {int(child): int(parent) for child, parent in map(bytes.split, listing.splitlines())}
        children = {pid}
        while children:
            children = {child for child, parent in parents.items() if parent in children} - family
            family |= children
    return family


def _launch(command: list[str], cwd: Path, variables: dict[str, str], *, terminal: bool) -> Any:
    env = {**os.environ, "LANGUAGE": "C", "LC_ALL": "C", **variables}
    flags = 0
    if sys.platform == "win32" and not terminal:
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=not terminal,
        creationflags=flags,
    )
