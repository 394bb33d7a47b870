"""`make test-clients`: each rule is in the prompt once, in its own folders, beside what the team wrote by hand."""

import pytest
from kit import enabling
from scripted import ALL, converse

TARGETS = f"targets: [{', '.join(ALL)}]"
RULES = {
    f"rules/{name}.md": f"text-of-{name} @secret.txt @../secret.txt @../../secret.txt\n"
    for name in ("root", "api", "low", "web")
}
RULES["rules/python.mdc"] = "---\nglobs: **/*.py\n---\ntext-of-python\n"
BY_HAND = {
    ".claude/rules/own.md": "text-of-team\n",
    ".codex/config.toml": 'developer_instructions = "text-of-team"\n',
    "GEMINI.md": "text-of-gemini\n",
    ".opencode/opencode.json": '{"instructions": ["own.md"]}',
    "own.md": "text-of-team\n",
    "secret.txt": "text-of-secret\n",
}


def counts(requests, names):
    first = requests.splitlines()[0]
    return {name: first.count(f"text-of-{name}") for name in names}


@pytest.mark.parametrize("client", ALL)
@pytest.mark.parametrize("folder", [".", "api", "api/low"])
def test_a_folders_rules_are_in_the_prompt_once(acme, project, home, client, folder):
    acme.commit(RULES)
    catalogs = '{api: ["rule:api", "rule:python"], low: ["rule:low"], web: ["rule:web"]}'
    project.use_newest(f'core: ["rule:root"]\ncatalogs: {catalogs}', TARGETS, ref="main")
    scopes = {f"{path}/AGENTS.md": enabling(f"acme/{path.split('/')[-1]}") for path in ("api", "api/low", "web")}
    project.write(BY_HAND | scopes)
    project.ok("sync")
    requests = converse(client, home, project.path, [], folder=folder)
    expected = {"root": 1, "api": int("api" in folder), "low": int("low" in folder), "web": 0, "python": 0, "secret": 0}
    expected["gemini" if client == "gemini" else "team"] = 1
    assert counts(requests, expected) == expected
    if client != "claude" and folder != ".":
        assert "**/*.py" in requests


@pytest.mark.parametrize("client", ALL)
def test_a_global_rule_is_in_the_prompt_once(acme, project, home, client):
    acme.commit(RULES)
    targets = [word for name in ALL for word in ("--target", name)]
    project.ok("add", "--global", acme.path, "--ref", "main", "--rule", "root", *targets, "--yes")
    assert counts(converse(client, home, project.path, []), ["root"]) == {"root": 1}
