"""`make test-clients`. Claude Code has no command that lists skills, and is in the other file only."""

from collections import Counter

import pytest
from clients import CLIENTS, listed, obtain
from kit import enabling, skill

NEEDING_REPAIR = {
    "skills/marked/SKILL.md": "\ufeff" + skill("marked"),
    "skills/colon/SKILL.md": skill("colon", description="Use when: the text has a colon."),
    "skills/misnamed/SKILL.md": skill("Some Other Name"),
    "skills/nameless/SKILL.md": "---\ndescription: Has no name.\n---\n\nText.\n",
}
SOURCE = """
core: [review, marked]
catalogs: {web: [colon, misnamed], qa: [testing, nameless, review], unused: [planning]}
"""
EVERYWHERE = ["marked", "notes", "review"]
EXPECTED = {
    ".": EVERYWHERE,
    "apps/web": sorted([*EVERYWHERE, "colon", "misnamed"]),
    "tests": sorted([*EVERYWHERE, "nameless", "testing"]),
}


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
def test_a_client_lists_exactly_the_skills_of_its_folder_once_each(acme, project, home, client):
    program = obtain(client, home)
    built_in = Counter(listed(client, program, project.path, ".", home))
    acme.commit(NEEDING_REPAIR, tag="v1.0.0")
    project.use(SOURCE, "targets: [agents, claude, gemini, loom]")
    project.write({"apps/web/AGENTS.md": enabling("acme/web"), "tests/AGENTS.md": enabling("acme/qa")})
    project.write({".plugin-loom/local-skills/notes/SKILL.md": skill("notes")})
    project.ok("sync")
    seen = {folder: Counter(listed(client, program, project.path, folder, home)) - built_in for folder in EXPECTED}
    assert {folder: sorted(names.elements()) for folder, names in seen.items()} == EXPECTED
