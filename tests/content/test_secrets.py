"""A secret's value reaches no committed file, no export and no message."""

import json

import pytest
from kit import Link, posix_only, skill

from plugin_loom.content.secrets import literal_secrets

VALUE = "q7Zk2Lm9Xw4Rt8Vb1Nc6Hy3Jp5Df0Gs"
COPY = ".claude/skills/review"
PATCH = ".plugin-loom/overrides/acme/review.patch"


@pytest.mark.parametrize(
    ("options", "instead"),
    [
        (["--env", f"DB_URL=postgres://app:{VALUE}@host/db", "--", "serve"], "DB_URL=${DB_URL}"),
        (["--env", f"GH=ghp_{VALUE}", "--", "serve"], "GH=${GH}"),
        (["--env", f"PGPASSWORD={VALUE}", "--", "serve"], "PGPASSWORD=${PGPASSWORD}"),
        (["--env", f"API_TOKEN=${{API_TOKEN:-{VALUE}}}", "--", "serve"], "API_TOKEN=${API_TOKEN}"),
        (["--env", f"DB=Server=host;Password={VALUE};", "--", "serve"], "DB=${DB}"),
        (["--url", f"https://example.invalid/mcp?a=b&api_key={VALUE}"], "api_key=${API_KEY}"),
        (["--url", "https://example.invalid/", "--header", f"X-Auth: Bearer {VALUE}"], "X-Auth=Bearer ${TOKEN}"),
        (["--", "serve", "--api-key", VALUE], "--api-key ${API_KEY}"),
        (["--", "sh", "-c", f"serve --verbose --api-key '{VALUE}'"], "--api-key ${API_KEY}"),
        (["--", "serve", f"--token={VALUE}"], "--token=${TOKEN}"),
        (["--", "docker", "run", "-e", f"SERVICE_KEY={VALUE}"], "SERVICE_KEY=${SERVICE_KEY}"),
        (["--", "remote", "--header", f"Authorization: Bearer {VALUE}"], "${AUTHORIZATION}"),
        (["--", "serve", f"redis://:{VALUE}@host"], "${SECRET}"),
    ],
)
def test_add_refuses_a_secret_and_shows_what_to_write(project, options, instead):
    said = project.fails("add", "--yes", "--mcp", "db", *options, code=2)
    assert instead in " ".join(said.split())
    assert VALUE not in said


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GOOGLE_TOKEN_PATH": "/home/me/token.json", "GOOGLE_APPLICATION_CREDENTIALS": "./keys/account.json"}},
        {"env": {"PASSWORD_POLICY": "strict", "TOKEN_ENCODING": "cl100k_base", "CREDENTIALS": "keys/account.json"}},
        {"env": {"MAX_TOKENS": "100000000", "TOKENIZER": "cl100k_base_v2", "SORT_KEY": "created_at_descending"}},
        {"env": {"DB_URL": "postgres://app:${PASSWORD}@host:5432/db", "USE_PASSWORD": "false"}},
        {"args": ["--api-key", "${KEY}", "--token-file", "token.json", "--no-password", "--verbose", "task-runner"]},
        {"url": "https://example.invalid:8443/mcp?key=${KEY}", "bearer_token_env_var": "SERVICE_TOKEN"},
    ],
)
def test_what_only_speaks_of_a_secret_is_none(entry):
    assert literal_secrets(entry) == []


@pytest.mark.parametrize("core", [["mcp:db"], []])
def test_a_secret_under_servers_is_an_error(project, core):
    source = {"id": "project", "servers": {"db": {"command": "serve", "env": {"A": f"ghp_{VALUE}"}}}, "core": core}
    project.configure(f"sources: [{json.dumps(source)}]")
    assert project.problems("sync") == ["server-secret"]
    assert VALUE not in project.fails("sync")


def test_a_patch_takes_a_new_file_only_when_asked(project, acme):
    project.use(rest="targets: [claude]")
    project.ok("sync")
    project.write({f"{COPY}/token.json": VALUE, f"{COPY}/notes.md": "Ours.\n"})
    assert "`token.json`" in project.fails("override", "patch", "acme/review")
    project.edit(f"{COPY}/SKILL.md", "# review", "# Edited")
    shown = project.ok("diff").out
    assert "token.json" in shown
    assert VALUE not in shown
    done = project.ok("override", "patch", "acme/review")
    assert "`token.json`" in done.out + done.err
    assert "token.json" not in project.read(PATCH)
    project.ok("check", "--strict")
    project.ok("override", "patch", "acme/review", "--include", f"{COPY}/notes.md")
    assert project.woven("review", "notes.md") == "Ours.\n"
    assert project.problems("sync") == []
    assert "token.json" not in project.read(PATCH)
    assert project.read(f"{COPY}/token.json") == VALUE


def exported(project):
    project.ok("sync")
    project.ok("export", "../out")
    return {path.name: path.read_text() for path in (project.path.parent / "out").rglob("*") if path.is_file()}


@posix_only
@pytest.mark.parametrize("target", ["../../../conf/.env", "../../../conf"])
def test_an_ignored_file_is_not_read_through_a_link(project, target):
    folder = ".plugin-loom/local-skills/mine"
    project.configure("")
    project.write({".gitignore": ".env\n", "conf/.env": VALUE, "conf/a.txt": "a"})
    project.write({f"{folder}/SKILL.md": skill("mine"), f"{folder}/settings": Link(target)})
    assert VALUE not in exported(project).values()
    project.clone().ok("check")


def test_a_folder_that_is_ignored_as_a_whole_keeps_its_secrets(project):
    project.configure("sources: [{id: own, folder: kit, core: [mine]}]")
    files = {"SKILL.md": skill("mine"), ".env": VALUE, "id.pem": VALUE, "notes.md": "Ours."}
    project.write({".gitignore": "kit/\n*.pem\n", **{f"kit/skills/mine/{name}": text for name, text in files.items()}})
    found = exported(project)
    assert VALUE not in found.values()
    assert found["notes.md"] == "Ours."
