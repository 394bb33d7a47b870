"""Putting a recorded source and project on disk, and reading results in the form that they are recorded in.

The recorder and the tests share this. It imports nothing of plugin-loom, so that any version's Python can run it.
"""

import base64
import dataclasses
import hashlib
import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

RELEASES = ("0.1.0", "0.2.0")
CONFIG = "plugin-loom.yaml"
STAGING = ".plugin-loom/staging"
STAMP = ".plugin-loom/stamp.json"
STATE = ".plugin-loom/state.json"


def recorded(release, name):
    return json.loads((Path(__file__).parent / release / f"{name}.json").read_bytes())


def git(folder, *arguments, given=b""):
    """Without the caller's git set-up, which could change a commit or what is ignored."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": str(folder)}
    env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "1700000000 +0000")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=env, input=given, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def pack(data, *, executable=False):
    """A file as JSON: its text, or an object if it is binary or executable."""
    if b"\0" in data:
        return {"base64": base64.b64encode(data).decode()}
    return {"executable": data.decode()} if executable else data.decode()


def unpack(file):
    if isinstance(file, str):
        return file.encode()
    return base64.b64decode(file["base64"]) if "base64" in file else file["executable"].encode()


def is_executable(file):
    return isinstance(file, dict) and "executable" in file


def publish(folder, versions):
    """A repository with one tagged commit for each version. The same files give the same commit ids anywhere."""
    folder.mkdir()
    git(folder, "init", "-q", "--template=", "-b", "main")
    stream = b""
    for tag, files in versions.items():
        stream += b"commit refs/heads/main\ncommitter Test <test@example.invalid> 1700000000 +0000\n"
        stream += f"data {len(tag)}\n{tag}\ndeleteall\n".encode()
        for name, file in files.items():
            mode, data = "100755" if is_executable(file) else "100644", unpack(file)
            stream += f"M {mode} inline {name}\ndata {len(data)}\n".encode() + data + b"\n"
        stream += f"\nreset refs/tags/{tag}\nfrom refs/heads/main\n\n".encode()
    git(folder, "fast-import", "--quiet", given=stream)


def write(folder, files):
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(unpack(file))
        if is_executable(file):
            path.chmod(0o755)


def restore(folder, files):
    """A git checkout that holds these files, with all that git does not ignore committed."""
    folder.mkdir()
    write(folder, files)
    git(folder, "init", "-q", "--template=", "-b", "main")
    git(folder, "add", "-A")
    if os.name == "nt":
        for name in git(folder, "ls-files").splitlines():
            if is_executable(files[name]):
                git(folder, "update-index", "--chmod=+x", name)
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    journal = folder / STAGING / "journal.json"
    if journal.exists():
        tie(journal, journal.parent.stat().st_ino)


def tie(journal, inode):
    """A journal counts only in the folder whose inode it names."""
    journal.write_bytes(json.dumps(json.loads(journal.read_bytes()) | {"inode": inode}, sort_keys=True).encode())


def read(folder):
    """Every file but git's own and the cache."""
    files = {}
    for path in sorted(folder.rglob("*"), key=Path.as_posix):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not name.startswith((".git/", ".plugin-loom/cache/")):
            files[name] = pack(path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))
    return files


def changes(before, after):
    """Each file that differs, as a short hash, or None if it went. The state and the stamp are a checkout's own."""
    old, new = _hashes(before), _hashes(after)
    return {name: new.get(name) for name in sorted({*old, *new} - {STAMP, STATE}) if old.get(name) != new.get(name)}


def _hashes(files):
    return {name: hashlib.sha256(unpack(file)).hexdigest()[:16] for name, file in files.items()}


def scene(projects, name):
    """The files of a recorded project, which is stored as its difference from another."""
    stored = projects[name]
    files = scene(projects, stored["from"]) if stored["from"] else {}
    return {path: file for path, file in (files | stored["files"]).items() if file is not None}


def portable(text, folder):
    """Output, with a word in place of the folder that holds the source and the projects."""
    for spelling in (json.dumps(str(folder))[1:-1], str(folder), folder.as_posix()):
        text = text.replace(spelling, "<folder>")
    return text


def plain(value):
    """A value of the Python API as JSON that still tells its types."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"class": type(value).__name__, **fields}
    if isinstance(value, Mapping):
        return {"mapping": [[key, plain(value[key])] for key in sorted(value)]}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, list):
        return {"list": [plain(item) for item in value]}
    if isinstance(value, bytes):
        return {"bytes": pack(value)}
    return value


def loaded(package, path, *, offline):
    try:
        return plain(package.load(path, offline=offline))
    except package.PluginLoomError as failed:
        return {"problems": plain(tuple(failed.problems))}
