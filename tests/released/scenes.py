"""What the recorder gives a release: a source, a project as people wrote it, and the commands to run."""

import json

from released.replay import pack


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
