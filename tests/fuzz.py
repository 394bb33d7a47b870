"""A seeded mutation fuzzer for the readers: only `PluginLoomError` may come out, and no input may take seconds.

Usage: python tests/fuzz.py [SECONDS_PER_READER] [--seed N] [--reader NAME]
"""

import argparse
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.base.text import decode
from plugin_loom.base.trees import File, Tree
from plugin_loom.clients.known import known_clients
from plugin_loom.components.component import Component
from plugin_loom.components.resolution import Selection
from plugin_loom.content import frontmatter, validate
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.known import parse_key
from plugin_loom.lock.format import Lock, render_lock
from plugin_loom.lock.stored import read_lock
from plugin_loom.model import Cost, Inputs, Pin
from plugin_loom.operations.sync import sync
from plugin_loom.overlays.diff import make_patch
from plugin_loom.overlays.extend import extend
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.pipeline.request import Request
from plugin_loom.project import agent_file_edit, splice
from plugin_loom.project.config_reader import combined
from plugin_loom.project.layer_reader import read_layer

SLOW = 5.0
"""CPU seconds for one input. The edits of an agent file with 5,000 list items take half of that, in linear time."""
LARGEST = 64 * 1024

WORDS = [
    *(bytes([byte]) for byte in b"\0\t\n\r !\"#%&'()*+,-./:<>?@[\\]_`{|}~\x7f\xff"),
    *b"--- +++ ... @@ <!-- --> ``` ~~~ << <<: &a *a !!str !x |- >+ null 0 -1 1e999 2026-13-45 ../ :// .git".split(),
    *b"\\x \\ud800 \\U00110000 \\377 <<<<<<< ======= ||||||| >>>>>>> /dev/null 120000 99999999999999999999".split(),
    *(b"\r\n", b"- ", b": ", b"? ", b"  ", b"1. ", b"\n---\n", b"\n\\ No newline at end of file\n", b"[]", b"{}"),
    *(text.encode() for text in "\ufeff\x85\xa0\u2028\u202eé\U0001f600"),
]

CONFIGS = [
    (Path(__file__).parent.parent / "plugin-loom.yaml.example").read_bytes(),
    b"{version: 1, sources: [{id: a, repo: ../a, ref: '1.10', core: [x, y]}], overrides: {}, core: [a/z]}\n",
    b"version: 1\nsources:\n- &s\n  id: a\n  repo: git@h:a\n  core: &c\n  - x # one\n  - y\n- <<: *s\n  id: b\n"
    b"  catalogs: {on: *c}\noverrides:\n  a/x:\n    mode: replace\n"
    b"    path: o\n    reason: |\n      Two\n      lines.\n",
]
AGENT_FILES = [
    b"# App\n\nProse.\n\n## Plugin Loom\n\nEnable catalogs:\n\n- acme/qa\n  - When to include: Tests.\n\n## Next\n",
    b"Plugin Loom\n===\n1. `acme/qa`: tests <!-- a\n2. acme/old\n-->\n3. **acme/ui**\n   When: x\n\n```\n- a/b\n```\n",
]
SKILLS = [
    b"---\nname: review\ndescription: Use for: reviews.\nmetadata:\n  a: [b] [c]\n---\n\n# Review\n[x](../a/b.md)\n",
    b"\xef\xbb\xbf---\r\nname: 'Other' # c\r\ndescription: >-\r\n  Folded\r\n  text.\r\nallowed-tools: [a]\r\n---\r\n",
    b"---\n{description: &d x, name: *d}\n---\nBody\n",
]
PIN = Pin("../acme", "v1", "a" * 40)
TREE = {SKILL_FILE: File.of(SKILLS[0]), "é b/n.txt": File.of(b"a\r\nb\r\nc"), "x.bin": File.of(b"\0\1\2" * 99)}
REVIEW, SERVER_KEY = parse_key("acme/review"), parse_key("acme/mcp:s")
INPUTS = Inputs("shared", PIN.commit)
LOCK = render_lock(
    Lock(
        {"acme": PIN},
        {".": Selection(("acme/qa",), (SERVER_KEY, REVIEW))},
        {
            REVIEW: Component(REVIEW, INPUTS, Tree(TREE), "skills/review", Cost(1, 2)),
            SERVER_KEY: Component(SERVER_KEY, INPUTS, Tree(), config={"command": "x", "args": ["y"]}),
        },
    )
)
LOCKS = [
    LOCK,
    LOCK.replace(b'      "ref": "v1",\n', b'<<<<<<< ours\n      "ref": "v1",\n=======\n      "ref": "v2"\n>>>>>>> b\n'),
    b'{"version": 1, "sources": [{"id": "a", "repo": "../a", "ref": "v1", "commit": "%b"}]}' % (b"b" * 40),
]
PATCHES = [
    make_patch(TREE, {**TREE, SKILL_FILE: File.of(SKILLS[0] + b"More.\n"), "run": File.of(b"x\r\n", True)}),
    make_patch(TREE, {SKILL_FILE: TREE[SKILL_FILE], "x.bin": File.of(b"\0\3"), "empty": File.of(b"")}),
    b"--- old/SKILL.md\t2026-01-01\n+++ new/SKILL.md\t2026-01-02\n@@ -1,3 +1,3 @@\n ---\n-name: review\n+name: x\n"
    b" description: Use for: reviews.\n",
    b"diff --git a/skills/review/x.bin b/skills/review/y.bin\nsimilarity index 100%\n"
    b"rename from x.bin\nrename to y.bin\n",
]


def try_config(data):
    config = combined([read_layer(text := decode(data, "input"), known_clients())])
    edits = [
        lambda: splice.put(text, ("overrides", "a/b"), {"mode": "patch", "path": "b.patch"}),
        lambda: splice.extend(text, ("sources",), [{"id": "new", "repo": "../new"}]),
    ]
    if config.sources:
        edits += [
            lambda: splice.put(text, ("sources", 0, "ref"), "v2"),
            lambda: splice.extend(text, ("sources", 0, "core"), ["new"]),
            lambda: splice.remove(text, ("sources", 0)),
        ]
    for edit in edits:
        with suppress(PluginLoomError):
            edit()


def try_agent_file(data):
    text = decode(data, "input")
    with suppress(PluginLoomError):
        agent_file_edit.disable(text, "AGENTS.md", ["acme"], ["acme/qa"])
    agent_file_edit.enable(text, "AGENTS.md", ["acme"], "acme/ui" if len(data) % 2 else "acme/qa", text[-20:] + "x")


def try_frontmatter(data):
    tree = Tree({SKILL_FILE: File.of(data)})
    validate.inspect(tree, "it", allow_hidden_text=False)
    extend(tree, tree, SKILL_FILE, "it")
    document = frontmatter.read(text := decode(data, "input"), "review")
    assert isinstance(document.allowed_tools, str)
    assert frontmatter.read(document.text).field("name") == "review"
    assert frontmatter.undo_repairs(document, document.text) == text


def try_lock(data):
    render_lock(read_lock(data).lock)


def try_patch(data):
    validate.check_paths(apply_patch(Git(Observer()), TREE, data, "x.patch", origins=("skills/review",)), "it")


PLUGIN_PROJECT = {
    "plugin-loom.yaml": b"""version: 2
sources:
  - {id: own, folder: own, allowEnv: [T], core: ["plugin:kit", "hooks:kit", "mcp:s", "mcp:w", "rule:*"]}
targets: [claude, codex, copilot, gemini, opencode, loom, cursor, vscode, kiro]
policy: {allowServers: ["https://h.invalid/*", "./run.sh *", "npx -y @a/*", "x *"], deny: [unpinned]}
""",
    "own/.claude-plugin/marketplace.json": b"""{"name": "m", "metadata": {"pluginRoot": "."}, "plugins": [
{"name": "kit", "source": "./kit", "agents": ["./agents/a.md"], "strict": false},
{"name": "far", "source": {"source": "github", "repo": "o/r", "ref": "v1"}}]}""",
    "own/kit/.mcp.json": b"""{"mcpServers": {
"s": {"command": "${CLAUDE_PLUGIN_ROOT}/run.sh", "args": ["-x"], "env": {"T": "${T}"}, "timeout": 5,
"disabled_tools": ["a"], "tools": ["b"], "enabled": true},
"w": {"type": "http", "url": "https://h.invalid/${T:-a}", "headers": {"Authorization": "Bearer ${T}"},
"oauth": {"scopes": "a b", "callbackPort": 1}, "tool_timeout_sec": 1.5, "headersHelper": "x 'a'"}}}""",
    "own/kit/hooks/hooks.json": b"""{"hooks": {"PreToolUse": [{"matcher": "Bash|Edit",
"hooks": [{"type": "command", "command": "'${CLAUDE_PLUGIN_ROOT}/run.sh' a", "timeout": 5}]}]}}""",
    "own/kit/agents/a.md": b"---\ndescription: A.\ntools: Bash(git:*)\ndisallowedTools: Edit\n---\nUse kit:b.\n",
    "own/kit/skills/b/SKILL.md": b"---\ndescription: B.\n---\n[a](../../n.md#x) `${CLAUDE_PLUGIN_ROOT}/run.sh` kit:a\n",
    "own/kit/agents/c.md": b"---\ndescription: C.\nTools: ['read', 's/*']\nmodel: [fast]\n"
    b"permission: {edit: deny}\n---\n${a}\n",
    "own/kit/commands/d.md": b"---\nargument-hint: [a]\ndisable-model-invocation: yes\n---\n!{a} $ARGUMENTS\n",
    "own/kit/skills/b/agents/openai.yaml": b"interface: {a: b}\npolicy:\n  allow_implicit_invocation: false\n",
    "own/rules/e.mdc": b"---\ndescription: E: f\nglobs: **/*.{a,b}, c\n---\n@a `@b`\n```\n@./c\n```\n",
    "own/rules/f.md": b"---\npaths:\n  - **/*\n---\nSee @a, me@b.c \\@d\n",
    ".gemini/rules.md": b'Ours.\n<plugin-loom-rule name="f">\nOld.\n</plugin-loom-rule>\n',
    "opencode.json": b'{"mcp": {"o": {"command": ["npx", "-y", "@a/b@1.2.3"]}, "p": {"url": "https://h.invalid/"}}}',
    "own/kit/n.md": b"[back](skills/b/SKILL.md)\n",
    "own/kit/run.sh": b"#!/bin/sh\n",
    ".gemini/settings.json": b'{\n\t// Ours.\n\t"mcpServers": {"o": {},},\n\t"hooks": {"BeforeTool": []}\n}\n',
    ".codex/config.toml": b'developer_instructions = "Ours."\n'
    b'model = "m" # Ours.\n\n[mcp_servers.own]\ncommand = "x"\nargs = ["a"]\n',
}


def in_a_project(path):
    """A reader that plans a whole sync, with the input in place of one file."""

    def attempt(data):
        with tempfile.TemporaryDirectory() as folder:
            for name, content in (PLUGIN_PROJECT | {path: data}).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            sync(Request(cwd=Path(folder), dry_run=True, offline=True))

    return attempt, [PLUGIN_PROJECT[path]]


READERS = {
    "config": (try_config, CONFIGS),
    "agent-file": (try_agent_file, AGENT_FILES),
    "frontmatter": (try_frontmatter, SKILLS),
    "lock": (try_lock, LOCKS),
    "patch": (try_patch, PATCHES),
    "marketplace": in_a_project("own/.claude-plugin/marketplace.json"),
    "servers": in_a_project("own/kit/.mcp.json"),
    "hooks": in_a_project("own/kit/hooks/hooks.json"),
    "subagent": in_a_project("own/kit/agents/a.md"),
    "references": in_a_project("own/kit/skills/b/SKILL.md"),
    "other-subagent": in_a_project("own/kit/agents/c.md"),
    "command": in_a_project("own/kit/commands/d.md"),
    "codex-skill": in_a_project("own/kit/skills/b/agents/openai.yaml"),
    "rule-patterns": in_a_project("own/rules/e.mdc"),
    "rule-text": in_a_project("own/rules/f.md"),
    "rule-blocks": in_a_project(".gemini/rules.md"),
    "hand-written": in_a_project("opencode.json"),
    "client-json": in_a_project(".gemini/settings.json"),
    "client-toml": in_a_project(".codex/config.toml"),
}


def mutate(chance, data, seeds):
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 8])):
        start = chance.randint(0, len(data))
        end = start + chance.choice([0, 0, 1, 1, 2, 5, 20])
        if chance.random() < 0.3:
            start, end = data.rfind(b"\n", 0, start) + 1, data.find(b"\n", end) + 1 or len(data)
        lines = chance.choice(seeds).splitlines(keepends=True)
        new = chance.choice(
            [b"", chance.choice(WORDS), chance.choice(WORDS), chance.choice(lines), data[start:end] * 2]
        )
        # A long run of one piece is what makes a pattern backtrack, or a parser recurse.
        if chance.random() < 0.02:
            piece = new + chance.choice([b"", chance.choice(WORDS)])
            new = piece * (chance.choice([100, LARGEST // 2]) // (len(piece) or 1))
        data = (data[:start] + new + data[end:])[:LARGEST]
    return data


def fuzz(name, seconds, seed):
    """Gives the number of distinct faults. The input of each is kept in a temporary file."""
    attempt, seeds = READERS[name]
    chance, outcomes, faults = random.Random(f"{name} {seed}"), Counter(), set()
    deadline, slowest = time.monotonic() + seconds, 0.0
    while time.monotonic() < deadline:
        data, fault, began = mutate(chance, chance.choice(seeds), seeds), None, time.process_time()
        try:
            attempt(data)
            outcomes["read"] += 1
        except PluginLoomError:
            outcomes["refused"] += 1
        except Exception as unexpected:  # noqa: BLE001
            frame = traceback.extract_tb(unexpected.__traceback__)[-1]
            fault = f"{type(unexpected).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            outcomes["crashed"] += 1
        slowest = max(slowest, took := time.process_time() - began)
        fault = fault or (f"took {took:.0f} s" if took > SLOW else None)
        if fault and fault not in faults:
            faults.add(fault)
            with tempfile.NamedTemporaryFile(prefix=f"fuzz-{name}-", delete=False) as kept:
                kept.write(data)
            print(f"{name}: {fault}; the input is in {kept.name}", flush=True)
    counts = ", ".join(f"{outcomes[kind]:,} {kind}" for kind in ("read", "refused", "crashed"))
    print(f"{name}: {outcomes.total():,} inputs: {counts}; the slowest took {slowest:.2f} s", flush=True)
    return len(faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("seconds", nargs="?", type=float, default=10, help="for each reader (default: 10)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--reader", choices=READERS, action="append")
    options = parser.parse_args()
    return int(any([fuzz(name, options.seconds, options.seed) for name in options.reader or READERS]))  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
