"""What the recorder gives 0.1.0: a source, a project as people wrote it, and the commands to run."""

import json

from released import replay
from released.replay import CONFIG, STAGING, pack


def skill(name, body, extra=""):
    return f"---\nname: {name}\ndescription: Use for {name}.\n{extra}---\n\n# {name}\n\n{body}\n"


def enabling(title, catalog, when):
    return (
        f"# {title}\n\nOur notes.\n\n## Plugin Loom\n\nEnable catalogs:\n\n- {catalog}\n  - When to include: {when}\n"
    )


def declared(kind, **fields):
    return json.dumps({"$schema": f"https://agent-plugins.org/schemas/1.0.0/{kind}.schema.json", **fields}) + "\n"


def servers(url):
    browser = {"type": "stdio", "command": "./bin/serve", "args": ["--data", "${PLUGIN_ROOT}/data"]}
    return declared("mcp", mcpServers={"browser": browser, "search": {"type": "streamable-http", "url": url}})


STEPS = "\n".join(f"Step {number}." for number in range(1, 13))
FIRST = {
    "LICENSE": "Use it as you like.\n",
    "plugin.json": declared("plugin", name="acme"),
    "mcp.json": servers("https://mcp.example.invalid/v1"),
    "bin/serve": {"executable": "#!/bin/sh\nexit 0\n"},
    "data/settings.json": "{}\n",
    "skills/commits/SKILL.md": skill("commits", STEPS),
    "skills/design/SKILL.md": "\ufeff---\nname: Design\ndescription: Use when: drawing a café's page.\n---\n\nDraw.\n",
    "skills/design/logo.bin": pack(b"\0\1\2\xff"),
    "skills/design/notes.txt": "Saved on Windows.\r\n",
    "skills/legacy/SKILL.md": skill("legacy", "Old ways."),
    "skills/planning/SKILL.md": skill("planning", "Plan."),
    "skills/review/SKILL.md": skill("review", "Read the diff."),
    "skills/spare/SKILL.md": skill("spare", "Not selected."),
    "skills/testing/SKILL.md": skill("testing", "Run the tests."),
    "skills/testing/scripts/repeat.sh": {"executable": "#!/bin/sh\necho once\n"},
}
SECOND = {name: file for name, file in FIRST.items() if "legacy" not in name} | {
    "mcp.json": servers("https://mcp.example.invalid/v2"),
    "skills/commits/SKILL.md": skill("commits", STEPS.replace("Step 12.", "The last step.")),
    "skills/fresh/SKILL.md": skill("fresh", "New ways."),
    "skills/planning/SKILL.md": skill("planning", "Plan twice."),
    "skills/review/SKILL.md": skill("review", "Read the whole diff.", "allowed-tools: Read Grep\n"),
    "skills/testing/scripts/repeat.sh": {"executable": "#!/bin/sh\necho twice\n"},
}
SOURCE = {"v1.0.0": FIRST, "v2.0.0": SECOND}

WRITTEN = {
    "plugin-loom.yaml": """\
# The team's skills.
version: 1
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    core: [commits]
    catalogs:
      delivery: [planning]
      qa: [acme-testing, "mcp:browser"]
      web: [design]
    aliases:
      acme-testing: testing
core: [acme/review, "acme/mcp:search"]
targets: [agents, claude, gemini, loom, {path: .kiro/skills}]
budget: {chars: 4000, skills: 20}
""",
    "AGENTS.md": enabling("Project", "acme/delivery", "Planning work."),
    "tests/AGENTS.md": enabling("Tests", "acme/qa", "Writing tests."),
    "apps/web/AGENTS.md": enabling("Web", "acme/web", "Building pages."),
    "apps/web/src/page.txt": "A page.\n",
    "docs/AGENTS.md": "# Docs\n",
    ".claude/skills/own/SKILL.md": skill("own", "Written by hand."),
    ".plugin-loom/local-skills/release-notes/SKILL.md": skill("release-notes", "List the changes."),
}
SKILLS_CLI = {
    "skills-lock.json": json.dumps(
        {"version": 1, "skills": {"review": {"source": "../acme", "sourceType": "git", "ref": "v1.0.0"}}}
    ),
    ".agents/skills/review/SKILL.md": FIRST["skills/review/SKILL.md"],
}

# By project. These print data, so each runs both with and without `--json`.
REPORTS = {
    "synced": [
        "list",
        "list --effective",
        "list --effective --cwd tests",
        "list --effective --cwd apps/web/src",
        "tree",
        "why commits",
        "why planning",
        "why release-notes",
        "why acme-testing",
        "why acme/acme-testing --cwd tests",
        "why mcp:browser --cwd tests",
        "add acme --list",
        "add ../acme --ref v2.0.0 --list",
        "outdated",
        "outdated --exit-code",
        "update --latest",
        "update acme --to v2.0.0 --dry-run",
    ],
    "pending": ["diff", "diff --effective --exit-code", "diff --word"],
    "edited": ["diff"],
    "resolved": ["update acme --to v2.0.0 --rebase"],
}
# These print sentences, so only their JSON is held.
COMMANDS = {
    "synced": [
        "check --strict",
        "diff --exit-code",
        "sync",
        "sync --cwd tests",
        "update",
        "update acme --to v2.0.0 --no-sync",
        "update acme --to v9",
        "add acme --skill spare --yes",
        "add acme --skill other=spare --catalog extra --path docs --when Always. --yes",
        "add acme --mcp browser --yes --dry-run",
        "add acme --skill absent --yes",
        "add acme --skill spare",
        "remove acme/review --yes",
        "remove acme --yes",
        "enable acme/qa --when Checking. --path docs",
        "enable acme/qa --when Checking. --no-sync",
        "enable acme/absent --when Never.",
        "disable acme/web --path apps/web",
        "override extend acme/design",
        "override replace acme/design --reason Ours.",
        "override remove acme/commits",
        "why absent",
        "export out",
        "export dist/qa --cwd tests --name acme.qa",
        "init",
    ],
    "clone": ["check --strict", "check --offline", "sync --locked", "sync --offline", "sync --dry-run"],
    "committed": ["check --strict", "check --strict --offline", "sync --locked", "update --latest"],
    "pending": ["check", "sync --locked", "sync", "list", "export out"],
    "edited": ["check", "sync", "override patch acme/design"],
    "rescued": ["check --strict", "override patch acme/design --from .plugin-loom/rescued/{rescued}"],
    "old-lock": ["check", "sync --locked", "sync"],
    "killed": ["check", "sync"],
    "conflicted": ["update acme --to v2.0.0", "update acme --to v2.0.0 --rebase"],
    "mistyped": ["check"],
    "empty": [
        "check",
        "init",
        "init --source-id acme --repo ../acme --ref v1.0.0",
        "add ../acme --ref v1.0.0 --as acme --skill review --yes",
    ],
    "skills-cli": ["import --yes"],
}
PLAIN = {"mistyped": ["check --format github"], "synced": ["check", "sync --quiet", "sync --no-such-flag"]}
LOADS = {
    "synced": ["."],
    "clone": ["tests", "apps/web/src", "absent", "--offline"],
    "pending": ["."],
    "empty": ["."],
}
KILL = """
import os, sys

def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".claude/skills/review"):
        os._exit(137)

sys.addaudithook(die)
"""


def make_synced(recorder):
    recorder.open(None)
    recorder.save("empty", None)
    replay.write(recorder.project, WRITTEN)
    recorder.run("sync")
    recorder.edit(".claude/skills/commits/SKILL.md", "Step 2.", "Our second step.")
    recorder.run("override patch acme/commits")
    recorder.run("override replace acme/planning --reason Audited.")
    recorder.edit(".plugin-loom/overrides/acme/planning/SKILL.md", "Plan.", "Plan our way.")
    recorder.run("override extend acme/review")
    extension = {"SKILL.md": "Check the changelog.\n", "checklist.md": "- Tests\n"}
    replay.write(recorder.project / ".plugin-loom/overrides/acme/review", extension)
    recorder.run("sync")
    recorder.run("export dist/qa --cwd tests --name acme.qa")
    replay.git(recorder.project, "add", "-A")
    recorder.run("sync")
    recorder.save("synced", None)
    recorder.save("clone", "synced", tracked_only=True)


def make_variants(recorder):
    recorder.open("synced")
    recorder.edit(CONFIG, "budget:", "commitTargets: true\nbudget:")
    recorder.run("sync")
    recorder.save("committed", "synced", tracked_only=True)

    recorder.open("synced")
    recorder.edit(CONFIG, "v1.0.0", "v2.0.0")
    recorder.save("pending", "synced")

    recorder.open("synced")
    recorder.edit(CONFIG, "[commits]", "[comits]")
    recorder.edit("tests/AGENTS.md", "acme/qa", "acme/q")
    recorder.save("mistyped", "synced")

    recorder.open("synced")
    recorder.edit("apps/web/.claude/skills/design/SKILL.md", "Draw.", "Draw in our colours.")
    recorder.save("edited", "synced")
    recorder.run("sync")
    recorder.save("rescued", "synced")

    # No release wrote a version 1 lock, but each reads one. The branch has moved past its pin.
    recorder.open("clone")
    recorder.edit(CONFIG, "v1.0.0", "main")
    commit = replay.git(recorder.folder / "acme", "rev-parse", "v1.0.0").strip()
    lock = {"version": 1, "sources": [{"id": "acme", "repo": "../acme", "ref": "main", "commit": commit}]}
    replay.write(recorder.project, {"plugin-loom.lock": json.dumps(lock)})
    recorder.save("old-lock", "clone")

    recorder.open(None)
    replay.write(recorder.project, SKILLS_CLI)
    recorder.save("skills-cli", None)


def make_unfinished(recorder):
    recorder.open("edited")
    replay.write(recorder.folder, {"kill/sitecustomize.py": KILL})
    recorder.run("update --latest", 137, PYTHONPATH=str(recorder.folder / "kill"))
    replay.tie(recorder.project / STAGING / "journal.json", 0)
    recorder.save("killed", "edited")

    recorder.open("synced")
    recorder.edit(".claude/skills/commits/SKILL.md", "Step 12.", "Our last step.")
    recorder.run("override patch acme/commits")
    recorder.run("update acme --to v2.0.0 --rebase", 1)
    recorder.save("conflicted", "synced")
    merged = skill("commits", STEPS.replace("Step 12.", "The last step, our way."))
    replay.write(recorder.project, {".plugin-loom/conflicts/acme/commits/SKILL.md": merged})
    recorder.save("resolved", "conflicted")


def make(recorder):
    make_plain(recorder, 1, "review")
    make_synced(recorder)
    make_variants(recorder)
    make_unfinished(recorder)


def make_plain(recorder, version, name):
    """Record a project that has only plain skills, whose output no later release has a reason to change."""
    recorder.open(None)
    source = f"{{id: acme, repo: ../acme, ref: v1.0.0, core: [{name}]}}"
    replay.write(recorder.project, {CONFIG: f"version: {version}\nsources: [{source}]\ntargets: [agents, claude]\n"})
    recorder.run("sync")
    recorder.save("plain", None)
