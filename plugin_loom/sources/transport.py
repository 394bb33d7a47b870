"""Talking to a remote. Each fetch goes into a new empty repository, so one that dies leaves nothing half-done."""

import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.git import Finished, Git, Running, make_repository
from plugin_loom.base.regex import regex
from plugin_loom.project.remote import is_url
from plugin_loom.sources import access

REFUSED = "fetch-refused"
INCOMING = "incoming-"
PATIENCE = 120.0
"""The seconds that git may be silent when nobody is there to interrupt it. It has a limit of its own only for HTTP."""
PAUSES = (0.5, 2.0)
"""The seconds to wait before each further try, when a server says that it is busy or broken."""

# Not `origin`, to which a user's own config may give a URL or refspecs.
_REMOTE = "plugin-loom"
_NEEDS_CREDENTIALS = regex(
    r"could not read (Username|Password)|Authentication failed|Permission denied \("
    r"|Host key verification|prompts disabled|unable to get password|in batch mode"
)
_FORBIDDEN = regex(r"(returned error:|RPC failed; HTTP) 403\b")
_BUSY = regex(r"(returned error:|RPC failed; HTTP) (429|5\d\d)\b")
_REFUSAL = regex(
    r"not our ref|unadvertised object|does not support shallow|couldn't find remote ref|did not send all|bad object"
    r"|filter '[^']*' not supported|filtering capability not negotiated|Unable to find \w{40}|want \w{40} not valid"
)
_DISK_FULL = regex(
    r"^(?!remote: ).*(No space left|Out of diskspace|Disk quota|File too large|write new config)", re.MULTILINE
)
_PROGRESS = regex(r"(remote: )?([A-Z][a-z]+ (objects|deltas): |Total \d)|warning: filtering not recognized")
_RECEIVED = regex(rb"Receiving objects: +(\d+)%")
_CREDENTIALS_HINT = "check the URL's spelling; for a private repository, set up a git credential helper or an SSH key"
# No fsync, as the store notices a pack that a power cut has damaged, and fetches it again.
_SETTINGS = (
    "fetch.unpackLimit=1",
    "fetch.negotiationAlgorithm=noop",
    "fetch.writeCommitGraph=false",
    "core.fsync=none",
)


class Transport:
    def __init__(self, git: Git, url: str, label: str, store: Path, *, offline: bool) -> None:
        self._git = git
        self._url = url
        self._label = label
        self._store = store
        self._offline = offline
        self._prompts = False

    @property
    def _is_attended(self) -> bool:
        return self._git.observer.can_prompt and not self._git.observer.forbids_prompts

    def list_refs(self, *options: str) -> str:
        return self._contact(self._store, ["ls-remote", *options, _REMOTE]).stdout.decode(errors="replace")

    def fetch(self, wanted: Sequence[str], *options: str) -> None:
        """Fetch objects or refspecs, and move what came into the store."""
        with self._incoming() as incoming:
            quiet = ["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-gc", "--progress"]
            self._contact(incoming, ["fetch", *quiet, *options, "--stdin", _REMOTE], "".join(f"{w}\n" for w in wanted))
            # Git sees a pack by its index, so that goes last.
            for file in sorted((incoming / "objects").glob("*/*"), key=lambda path: path.suffix == ".idx"):
                if file.suffix in (".pack", ".idx") or len(file.parent.name) == 2:
                    target = self._store / file.relative_to(incoming)
                    target.parent.mkdir(exist_ok=True)
                    file.chmod(0o644)
                    try:
                        file.replace(target)
                    except PermissionError:
                        # Windows keeps a file that is being read. Its name is its hash, so it will do.
                        if not target.exists():
                            raise

    def large_file(self, pointer: bytes, server: str | None) -> bytes:
        """Fetch the content behind a Git LFS pointer. Without `server`, it is the repository's own."""
        self._require_online()
        settings = self._git.settings(self._store)
        env = access.environment(settings, terminal=False, forbids_prompts=self._git.observer.forbids_prompts)
        url = self._url if is_url(self._url) else Path(self._url).as_uri()
        options = ["-c", f"remote.origin.url={url}", *(["-c", f"lfs.url={server}"] if server else [])]
        with self._incoming() as incoming:
            done = self._git.run(incoming, [*options, "lfs", "smudge"], pointer, env | {"GIT_LFS_SKIP_SMUDGE": "0"})
        if done.status:
            said = [line for line in done.stderr.splitlines() if line.strip()][:3]
            raise failure("fetch-failed", f"`git lfs` could not fetch it from {server or self._url}", details=said)
        return done.stdout

    def _require_online(self) -> None:
        if self._offline:
            message = f"source `{self._label}` is not in the cache"
            raise failure("offline", message, hint="run it once without `--offline`")

    @contextmanager
    def _incoming(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix=INCOMING, dir=self._store))
        try:
            make_repository(folder)
            yield folder
        finally:
            with suppress(OSError):
                discard(folder)

    def _contact(self, repository: Path, arguments: list[str], stdin: str = "") -> Finished:
        """Run a git command that contacts the remote, or fail with an explanation.

        Sources are fetched side by side and without a terminal. A source that needs a prompt tries again, alone.
        """
        self._require_online()
        done = self._run_with_retries(repository, arguments, stdin)
        needs_prompt = done.status != 0 and _NEEDS_CREDENTIALS.search(done.stderr)
        if needs_prompt and self._is_attended and not self._prompts:
            self._prompts = True
            done = self._run_with_retries(repository, arguments, stdin)
        if done.status:
            raise self._explain(done.stderr)
        return done

    def _run_with_retries(self, repository: Path, arguments: list[str], stdin: str) -> Finished:
        done = self._run(repository, arguments, stdin)
        for pause in PAUSES:
            if not done.status or not _BUSY.search(done.stderr):
                break
            time.sleep(pause)
            done = self._run(repository, arguments, stdin)
        return done

    def _feed(self, running: Running, stdin: str, heard: Callable[[], None]) -> bytes:
        """Give a fetch its list, and follow its progress. Return the end of what it wrote to stderr."""
        with suppress(BrokenPipeError), running.stdin:
            running.stdin.write(stdin.encode())
        stderr = b""
        for chunk in iter(lambda: os.read(running.stderr.fileno(), 4096), b""):
            heard()
            stderr = stderr[-65536:] + chunk
            percents = _RECEIVED.findall(chunk)
            if percents:
                self._git.observer.fetching(self._label, int(percents[-1]) / 100)
        return stderr

    def _run(self, repository: Path, arguments: list[str], stdin: str) -> Finished:
        observer = self._git.observer
        options = []
        for setting in (f"remote.{_REMOTE}.url={self._url}", *_SETTINGS):
            options += ["-c", setting]
        settings = self._git.settings(self._store)
        env = access.environment(settings, terminal=self._prompts, forbids_prompts=observer.forbids_prompts)
        cwd = access.working_folder(settings)
        observer.fetching(self._label, 0)
        with ExitStack() as stack:
            if self._prompts:
                stack.enter_context(observer.prompting())
            process = self._git.start(repository, [*options, *arguments], env, terminal=self._prompts, cwd=cwd)
            running = stack.enter_context(process)
            heard = stack.enter_context(self._watching(running))
            if stdin:
                stdout = b""
                stderr = self._feed(running, stdin, heard)
            else:
                stdout, stderr = running.process.communicate()
            status = running.process.wait()
        self._git.raise_if_stopped()
        observer.fetching(self._label, 1)
        return Finished(status, stdout, stderr.decode(errors="replace"))

    @contextmanager
    def _watching(self, running: Running) -> Iterator[Callable[[], None]]:
        """End a git that has gone silent. Yield the function to call at each sign of life."""
        last = time.monotonic()
        done = threading.Event()
        silent = threading.Event()

        def heard() -> None:
            nonlocal last
            last = time.monotonic()

        def watch() -> None:
            while not done.wait(last + PATIENCE - time.monotonic()):
                if time.monotonic() - last >= PATIENCE:
                    silent.set()
                    self._git.kill(running)
                    return

        if not self._is_attended:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield heard
        finally:
            done.set()
        if silent.is_set():
            raise self._explain(f"no answer for {PATIENCE:g} seconds")

    def _explain(self, stderr: str) -> PluginLoomError:
        said = [line.strip() for line in stderr.splitlines() if line.strip() and not _PROGRESS.match(line)][-6:]
        if _NEEDS_CREDENTIALS.search(stderr):
            message = f"source `{self._label}` needs credentials for {self._url}"
            return failure("fetch-credentials", message, hint=_CREDENTIALS_HINT, details=said)
        if _DISK_FULL.search(stderr):
            return failure(
                "io-error",
                f"source `{self._label}` could not be written to the cache",
                hint="free some disk space",
                details=said,
            )
        if _FORBIDDEN.search(stderr):
            hint = f"{_CREDENTIALS_HINT} that may read it"
        elif "is this a git repository?" in stderr:
            hint = "that address answers with a web page; give the URL that `git clone` takes"
        elif _BUSY.search(stderr):
            hint = f"the server was busy or broken in {len(PAUSES) + 1} tries; try again later"
        else:
            hint = "check the spelling of the repository's name, and that `git ls-remote` reaches it from here"
        code = REFUSED if _REFUSAL.search(stderr) else "fetch-failed"
        return failure(code, f"source `{self._label}` could not be fetched from {self._url}", hint=hint, details=said)
