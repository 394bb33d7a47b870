"""Real agent clients, run with an empty home, no credentials and no network, and asked which skills they see."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

# Taken before the `home` fixture replaces it, so that npm keeps the caller's settings.
CALLER = dict(os.environ)
FOLDER = Path(CALLER.get("LOOM_TEST_CLIENTS") or Path(__file__).parents[2] / ".venv/clients").resolve()


@dataclass(frozen=True)
class Client:
    name: str
    package: str
    arguments: tuple[str, ...]
    read: Callable[[str, str], list[str]]
    env: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """Files in its home, where `PROJECT` stands for the project's path."""


def _from_json(out, _err):
    return [skill["name"] for skill in json.loads(out)]


def _from_prompt(out, _err):
    texts = [part.get("text", "") for message in json.loads(out) for part in message.get("content", ())]
    return re.findall(r"^- (\S+): .*SKILL\.md\)$", "\n".join(texts), re.MULTILINE)


def _from_text(out, err):
    return re.findall(r"^(\S+) \[Enabled\]", f"{out}\n{err}", re.MULTILINE)


CLIENTS = [
    Client("codex", "@openai/codex@0.177.3", ("debug", "prompt-input", "hello"), _from_prompt),
    Client(
        "copilot",
        "@github/copilot@1.0.102",
        ("skill", "list", "--json"),
        _from_json,
        {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"},
    ),
    Client(
        "gemini",
        "@google/gemini-cli@0.72.0",
        ("skills", "list"),
        _from_text,
        {"GEMINI_API_KEY": "none"},
        {".gemini/trustedFolders.json": '{"PROJECT": "TRUST_FOLDER"}'},
    ),
    Client(
        "opencode",
        "opencode-ai@1.19.5",
        ("debug", "skill"),
        _from_json,
        {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"},
    ),
]


@functools.cache
def _without_network():
    """The words that start a command in a network namespace of its own, if this system has them."""
    for words in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        if shutil.which(words[0]) and subprocess.run([*words, "true"], capture_output=True).returncode == 0:
            return words
    return None


def run_in(words, cwd, home, env):
    # Some clients exit before a pipe has taken all of their output.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        done = subprocess.run(
            [*_without_network(), *words],
            cwd=cwd,
            env={"PATH": CALLER["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **env},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=180,
        )
        out.seek(0)
        return done.returncode, out.read(), done.stderr


def obtain(client, home):
    """Its program: one installed earlier, one on PATH, or else a new one from npm. Skips if none of them starts."""
    if not _without_network():
        pytest.skip("needs `unshare --net` to keep the clients off the network")
    prefix = FOLDER / client.name
    own = prefix / "node_modules/.bin" / client.name
    program = own if own.exists() else shutil.which(client.name)
    if not program:
        if not shutil.which("npm"):
            pytest.skip(f"{client.name} is not on PATH, and neither is npm")
        words = ["npm", "install", "--no-audit", "--no-fund", "--prefix", prefix, client.package]
        done = subprocess.run(words, env=CALLER, capture_output=True, text=True)
        if done.returncode:
            pytest.skip(f"npm cannot install {client.package}: {done.stderr[-300:]}")
        program = own
    code, _, err = run_in([program, "--version"], home, home, client.env)
    if code:
        pytest.skip(f"{program} does not start: {err[-300:]}")
    return program


def listed(client, program, project, folder, home):
    """The skills that the client sees when started in a folder, its built-in ones included."""
    for name, text in client.settings.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text.replace("PROJECT", str(project.resolve())))
    code, out, err = run_in([program, *client.arguments], project / folder, home, client.env)
    assert code == 0, out + err
    return client.read(out, err)
