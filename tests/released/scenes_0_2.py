"""What the recorder gives 0.2.0: what is new in it, under config version 2."""

import json
import shutil

from released import replay
from released.replay import CONFIG, STAGING, STAMP
from released.scenes_0_1 import KILL, enabling, make_plain, skill


def hooks(command):
    return json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}})


SERVERS = {
    "browser": {"command": "${CLAUDE_PLUGIN_ROOT}/bin/serve"},
    "tracker": {"type": "http", "url": "https://mcp.example.invalid", "headers": {"Authorization": "Bearer ${TOKEN}"}},
}
PLUGINS = [{"name": name, "source": f"./plugins/{name}"} for name in ("kit", "spare")]
BASE = """\
version: 2
targets: [claude]
sources:
  - {id: org, folder: own, core: ["*", "!draft"]}
overrides:
  org/style: {mode: extend, path: overlays/style}
policy:
  allowLicenses: [MIT]
"""
FIRST = {
    ".claude-plugin/marketplace.json": json.dumps({"name": "market", "plugins": PLUGINS}),
    "plugins/kit/.claude-plugin/plugin.json": json.dumps({"name": "kit", "license": "MIT"}),
    "plugins/kit/.mcp.json": json.dumps({"mcpServers": SERVERS}),
    "plugins/kit/agents/critic.md": skill("critic", "Find faults.", "tools: Read, Grep\n"),
    "plugins/kit/bin/serve": {"executable": "#!/bin/sh\nexit 0\n"},
    "plugins/kit/commands/ship.md": "---\ndescription: Ship it.\n---\n\nShip $ARGUMENTS with kit:review.\n",
    "plugins/kit/hooks/hooks.json": hooks("${CLAUDE_PLUGIN_ROOT}/bin/serve"),
    "plugins/kit/shared/rules.md": "Be kind.\n",
    "plugins/kit/skills/review/SKILL.md": skill("review", "Follow [the rules](../../shared/rules.md)."),
    "plugins/kit/skills/review/film.mp4": "Large.\n",
    "plugins/spare/.claude-plugin/plugin.json": json.dumps({"name": "spare", "license": "MIT"}),
    "plugins/spare/commands/tidy.md": "---\ndescription: Tidy up.\n---\n\nTidy.\n",
    "plugins/spare/skills/design/SKILL.md": skill("design", "Draw."),
    ".standard/plugin-loom.yaml": BASE,
    ".standard/overlays/style/SKILL.md": "Use our words.\n",
    ".standard/own/skills/draft/SKILL.md": skill("draft", "Not ready."),
    ".standard/own/skills/style/SKILL.md": skill("style", "Write plainly."),
}
SECOND = FIRST | {
    "plugins/kit/agents/critic.md": skill("critic", "Find faults.", "tools: Read, Grep, Bash\n"),
    "plugins/kit/hooks/hooks.json": hooks("${CLAUDE_PLUGIN_ROOT}/bin/serve --loud"),
    "plugins/kit/skills/fresh/SKILL.md": skill("fresh", "New ways."),
    "plugins/kit/skills/review/SKILL.md": skill("review", "Obey [the rules](../../shared/rules.md)."),
    ".standard/plugin-loom.yaml": BASE.replace("[MIT]", "[MIT, ISC]"),
}
SOURCE = {"v1.0.0": FIRST, "v2.0.0": SECOND}

WRITTEN = {
    "plugin-loom.yaml": """\
version: 2
extends:
  - {repo: ../acme, ref: v1.0.0, path: .standard/plugin-loom.yaml}
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    allowEnv: [TOKEN]
    exclude: ["*.mp4"]
    keep: ["*.db"]
    core: ["plugin:kit", "mcp:tracker"]
    catalogs:
      qa: ["hooks:kit", "mcp:browser"]
  - {id: tools, folder: tools, core: [deploy]}
  - id: project
    servers:
      db: {command: npx, args: [-y, some-server@1.2.3], env: {DB_URL: "${DB_URL}"}}
    core: ["mcp:db"]
targets: [codex, copilot, gemini, opencode]
accept:
  client-limit: ["acme/agent:kit-critic"]
""",
    ".gitignore": "/copy/\n",
    ".mcp.json": '{\n\t"mcpServers": {\n\t\t"ours": {"command": "true"}\n\t}\n}\n',
    ".codex/config.toml": '# Ours.\nmodel = "small"\n',
    "tests/AGENTS.md": enabling("Tests", "acme/qa", "Writing tests."),
    "tests/.plugin-loom/local-skills/seed/SKILL.md": skill("seed", "Fill the database."),
    "tools/skills/deploy/SKILL.md": skill("deploy", "Deploy."),
}
RUNTIME_DATA = ".claude/skills/review/notes.db"

REPORTS = {"synced": ["list", "list --effective --cwd tests", "add acme --list --plugins"]}
COMMANDS = {
    "synced": [
        "check --strict",
        "tree",
        "why agent:kit-critic",
        "why style",
        "show acme/review",
        "show acme/plugin:kit",
        "show acme/hooks:kit",
        "search tidy",
        "outdated",
        "update acme --to v2.0.0",
        "update --latest --dry-run",
        "add acme --plugin spare --yes",
        "add --mcp docs --url https://docs.example.invalid --yes",
        "remove acme/mcp:tracker --yes",
        "new notes --description Notes.",
        "disable acme/review --personal",
        "export out --cwd tests",
        "clean",
    ],
    "clone": ["check --strict --offline", "sync --locked"],
    "pending": ["check", "diff", "diff --base HEAD"],
    "edited": ["check", "sync", "override patch acme/agent:kit-critic"],
    "personal": ["check", "sync", "list --effective", "unlink", "enable tools/deploy --personal"],
    "forbidden": ["sync"],
    "killed": ["sync"],
}
PLAIN = {}
LOADS = {"clone": ["tests"]}
GLOBAL_CONFIG = """\
version: 2
sources:
  - {id: acme, repo: ../../../acme, ref: v1.0.0, core: ["plugin:kit", design]}
targets: [claude, codex, gemini]
"""


def make(recorder):
    recorder.open(None)
    replay.write(recorder.project, WRITTEN)
    recorder.run("sync")
    replay.git(recorder.project, "add", "-A")
    replay.write(recorder.project, {RUNTIME_DATA: "Saved by the skill.\n"})
    recorder.run("sync")
    recorder.save("synced", None)
    recorder.save("clone", "synced", tracked_only=True)

    recorder.open("synced")
    recorder.edit(CONFIG, '"plugin:kit"', '"plugin:kit", design')
    recorder.save("pending", "synced")

    recorder.open("synced")
    recorder.edit(CONFIG, "targets:", "policy: {deny: [hooks]}\ntargets:")
    recorder.save("forbidden", "synced")

    recorder.open("synced")
    recorder.edit(".claude/agents/kit-critic.md", "Find faults.", "Find our faults.")
    recorder.edit(".mcp.json", "some-server@1.2.3", "some-server@2")
    recorder.save("edited", "synced")

    recorder.open("synced")
    replay.write(recorder.project / "copy", SECOND)
    recorder.run("link acme copy")
    recorder.edit(".plugin-loom/personal.yaml", f"{recorder.project.as_posix()}/", "")
    recorder.run("disable tools/deploy --personal")
    (recorder.project / STAMP).unlink()  # It has the full path of the working copy.
    recorder.save("personal", "synced")

    recorder.open("synced")
    replay.write(recorder.folder, {"kill/sitecustomize.py": KILL})
    recorder.run("update acme --to v2.0.0", 137, PYTHONPATH=str(recorder.folder / "kill"))
    replay.tie(recorder.project / STAGING / "journal.json", 0)
    recorder.save("killed", "synced")

    make_stored(recorder)
    make_plain(recorder, 2, "design")


def make_stored(recorder):
    """Record the other things that a user stores: overlays, committed targets, an export and the global set."""
    recorder.open("synced")
    recorder.edit(".claude/skills/review/SKILL.md", "Follow", "Always follow")
    recorder.run("override patch acme/review")
    recorder.run("override extend acme/command:kit-ship")
    replay.write(recorder.project, {".plugin-loom/overrides/acme/command.kit-ship/SKILL.md": "Tag it too.\n"})
    recorder.run("override replace acme/agent:kit-critic --reason Ours.")
    recorder.save("overlaid", "synced")

    recorder.edit(CONFIG, "targets:", "commitTargets: true\ntargets:")
    recorder.run("sync")
    recorder.save("committed", "overlaid")
    recorder.save("committed-clone", "committed", tracked_only=True)

    recorder.open("overlaid")
    recorder.run("export out --cwd tests --name team")
    recorder.save("exported", "overlaid")

    recorder.open(None)
    replay.write(recorder.project, {f".config/plugin-loom/{CONFIG}": GLOBAL_CONFIG})
    recorder.run("sync --global", HOME=str(recorder.project))
    recorder.run("disable acme/design --personal --global", HOME=str(recorder.project))
    for cache in recorder.project.glob(".local/state/plugin-loom/cache"):
        shutil.rmtree(cache)
    recorder.save("global", None)
