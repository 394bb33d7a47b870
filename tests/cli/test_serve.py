import asyncio
import base64
import json
import os
import signal
import subprocess
import sys

import pytest
from kit import command, enabling, posix_only, skill

pytest.importorskip("mcp", reason="needs the extra `serve`")

from mcp import Client, MCPError, StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension

from plugin_loom.cli.mcpserver import extension_catalog
from plugin_loom.operations.serve import ServedSkill

IMAGE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
NOTES = "Größe\r\nzwei\r\n"
OUTSIDE = ["../testing/SKILL.md", "docs/../../../plugin-loom.yaml", "/plugin-loom.yaml", ".."]


@pytest.fixture
def synced(project, acme):
    """`review` everywhere, with further files, and `testing` in `api`."""
    files = {"logo.png": IMAGE, "docs/my notes.md": NOTES, "template/SKILL.md": skill("template")}
    acme.commit({f"skills/review/{path}": content for path, content in files.items()}, tag="v1.0.0")
    project.use("core: [review]\ncatalogs: {quality: [testing]}")
    project.write({"api/AGENTS.md": enabling("acme/quality")})
    project.ok("sync")
    return project


def talk(folder, conversation):
    """Start the server in a folder, and give the SDK's client and its skills extension to a coroutine function."""
    program, *arguments = command("serve")
    server = StdioServerParameters(command=program, args=arguments, cwd=folder, env=dict(os.environ))

    async def connect():
        async with Client(server, extensions=[SkillsClientExtension()]) as client:
            await conversation(client, client.extension(SkillsClientExtension))

    asyncio.run(connect())


async def listed_by_tool(client):
    result = await client.call_tool("list_skills", {})
    assert json.loads(result.content[0].text) == result.structured_content
    return {entry["name"]: entry["description"] for entry in result.structured_content["skills"]}


async def listed_by_extension(extension):
    return {entry.name: entry.description for entry in (await extension.list_skills()).skills}


async def read(client, **arguments):
    result = await client.call_tool("read_skill", arguments)
    assert not result.is_error, result
    (content,) = result.content
    return content


async def refusal(client, **arguments):
    result = await client.call_tool("read_skill", arguments)
    assert result.is_error
    return result.content[0].text


def python(project, script):
    return subprocess.run([sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True, input="")


def test_the_extension_gives_a_folders_skills_byte_for_byte_and_nothing_else(synced):
    async def conversation(client, extension):
        assert await listed_by_extension(extension) == {"review": "Use for review.", "testing": "Use for testing."}
        review = (await extension.get_skill("skill://review/SKILL.md")).skill
        assert (await extension.read_file(review)).text == synced.woven("review")
        assert (await extension.read_file(review, "logo.png")).content == IMAGE
        assert (await extension.read_file(review, "docs/my notes.md")).text == NOTES
        assert (await extension.read_file(review, "template/SKILL.md")).text == skill("template")
        for path in ["review/../../plugin-loom.yaml", "review/%2E%2E/%2E%2E/plugin-loom.yaml", "planning/SKILL.md"]:
            with pytest.raises(MCPError):
                await client.read_resource(f"skill://{path}")

    talk(synced.path / "api", conversation)


def test_the_plain_tools_give_a_folders_skills_byte_for_byte_and_nothing_else(synced):
    async def conversation(client, _):
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            "list_skills": True,
            "read_skill": True,
        }
        assert await listed_by_tool(client) == {"review": "Use for review."}
        assert (await read(client, name="review")).text == synced.woven("review")
        assert (await read(client, name="review", path="./docs/my notes.md")).text == NOTES
        assert base64.b64decode((await read(client, name="review", path="logo.png")).resource.blob) == IMAGE
        for path in OUTSIDE:
            assert "is outside the skill `review`" in await refusal(client, name="review", path=path)
        assert "did you mean `logo.png`?" in await refusal(client, name="review", path="logo.jpg")
        assert "no skill `testing` in this folder" in await refusal(client, name="testing")

    before = synced.snapshot()
    talk(synced.path, conversation)
    assert synced.snapshot() == before


def test_a_running_server_lets_the_project_change_and_keeps_what_it_started_with(synced):
    async def conversation(client, _):
        synced.use("core: [planning]\ncatalogs: {quality: [testing]}")
        subprocess.run(command("sync"), cwd=synced.path, check=True, capture_output=True, timeout=120)
        assert (await read(client, name="review")).text == skill("review")

    talk(synced.path, conversation)


def test_a_skill_that_the_extension_refuses_is_named_and_left_to_the_tools(project, acme):
    lenient = skill("review", extra="allowed-tools: [Read, Grep]\n")
    acme.commit({"skills/review/SKILL.md": lenient}, tag="v1.0.0")
    project.use("core: [review, testing]")
    project.ok("sync")

    async def conversation(client, extension):
        assert list(await listed_by_extension(extension)) == ["testing"]
        assert list(await listed_by_tool(client)) == ["review", "testing"]
        assert (await read(client, name="review")).text == lenient

    talk(project.path, conversation)
    done = subprocess.run(command("serve"), cwd=project.path, capture_output=True, text=True, input="")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith(
        "warning: the skills extension cannot take `review`, so only the plain tools offer it"
    )
    assert "allowed-tools" in done.stderr


def test_a_refused_skill_has_a_problem_code():
    warnings = []
    long = ServedSkill("long", "", {"SKILL.md": skill("long", description="x" * 1025).encode()})
    assert extension_catalog([long], warnings).skills == {}
    assert [problem.code for problem in warnings] == ["serve-tools-only"]


def test_a_folder_without_skills_is_served_as_empty(project, acme):
    project.use("catalogs: {quality: [testing]}")
    project.ok("sync")

    async def conversation(client, extension):
        assert await listed_by_extension(extension) == {}
        assert await listed_by_tool(client) == {}

    talk(project.path, conversation)


def test_a_stale_lock_is_refused(synced):
    synced.use("core: [planning]\ncatalogs: {quality: [testing]}")
    assert "plugin-loom sync" in synced.fails("serve")


@posix_only
def test_a_signal_ends_the_server_while_its_stdin_is_open(synced):
    with subprocess.Popen(command("serve"), cwd=synced.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.terminate()
        assert server.wait(timeout=60) == -signal.SIGTERM


def test_without_the_extra_it_says_how_to_install_it(synced):
    hidden = "import sys; sys.modules['mcp'] = None; from plugin_loom.cli.main import run"
    done = python(synced, f"{hidden}; sys.exit(run(['serve', '--json']))")
    assert done.returncode == 1
    assert "plugin-loom[serve]" in done.stderr
    assert [problem["code"] for problem in json.loads(done.stdout)["problems"]] == ["serve-unavailable"]


def test_nothing_else_imports_the_sdk(synced):
    script = """
import importlib, pkgutil, sys, plugin_loom
from plugin_loom.cli.main import run
sys.stdout.reconfigure(errors="replace")
for module in pkgutil.walk_packages(plugin_loom.__path__, "plugin_loom."):
    if module.name not in ("plugin_loom.cli.mcpserver", "plugin_loom.__main__"):
        importlib.import_module(module.name)
for words in ("sync", "check", "list", "tree", "why review", "diff", "--help", "serve --help"):
    assert run(words.split()) == 0, words
assert "mcp" not in sys.modules
"""
    done = python(synced, script)
    assert done.returncode == 0, done.stderr
