"""Every key of a server or a subagent is delivered, without effect or reported, and no restriction is weakened."""

import json
import random
import tomllib
from dataclasses import replace

import feature_table
import pytest
import yaml
from kit import skill
from plugin_kit import claude_plugin, subagent

from plugin_loom.base.trees import File, Tree
from plugin_loom.clients.account import RESTRICTIONS, WITHOUT_EFFECT, State
from plugin_loom.clients.known import known_clients
from plugin_loom.content import frontmatter
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_entry import with_usual_keys
from plugin_loom.kinds.subagent import SUBAGENT

FIVE = "targets: [claude, copilot, codex, gemini, opencode]"
URL = {"type": "http", "url": "https://mcp.example.invalid/v1"}
SERVER_KEYS = {
    "disabled_tools": ["drop"],
    "tools": ["look"],
    "enabled": False,
    "timeout": 1500,
    "startup_timeout_sec": 7,
    "alwaysLoad": True,
    "headersHelper": "helper",
    "trust": True,
    "note": "A label.",
    "pinCert": "abc",
    "oauth": {"scopes": "read", "clientId": "me", "callbackPort": 99, "later": 1},
    "required": "of a wrong type",
}
SUBAGENT_LINES = [
    *("tools: Read, mcp__db__look", "disallowedTools: Grep", "model: haiku", "maxTurns: 3", "color: red"),
    *("effort: high", "temperature: 0.5", "maxSpend: 3", "disable-model-invocation: true", "skills: [a]"),
]


def random_server(chance):
    base = chance.choice([{"type": "stdio", "command": "serve"}, URL | {"type": "streamable-http"}])
    chosen = chance.sample(sorted(SERVER_KEYS), chance.randint(0, 5))
    return feature_table.component(SERVER, with_usual_keys(base | {key: SERVER_KEYS[key] for key in chosen}))


def random_subagent(chance):
    sample = feature_table.subagent("\n".join(chance.sample(SUBAGENT_LINES, chance.randint(1, 5))))
    return replace(sample, files=Tree({"agent.md": File.of(subagent("one").encode())}))


def without(component, key):
    outer, _, inner = key.partition(".")
    config = {name: value for name, value in component.config.items() if name != key}
    if inner and outer in config:
        config[outer] = {name: value for name, value in config[outer].items() if name != inner}
    if key == "startup_timeout_ms":
        del config["startup_timeout_sec"]
    return replace(component, config=config, fields={name: v for name, v in component.fields.items() if name != key})


def written_for(client, component):
    _, entries = client.translate(component, [client.name])
    forms = [folder.form for folder in client.folders if folder.form and component.kind in folder.kinds]
    return [entry for _, entry in entries], [form.render(component) for form in forms]


@pytest.mark.parametrize("name", feature_table.CLIENTS)
@pytest.mark.parametrize("make", [random_server, random_subagent])
def test_every_key_ends_in_exactly_one_state(name, make):
    client = known_clients()[name]
    chance = random.Random(name)
    for _ in range(150):
        component = make(chance)
        if not client.takes(component.kind):
            continue
        account, _ = client.translate(component, [name])
        notes = " ".join(account.limits())
        for key in account.keys.keys() - {"type", "command", "url"}:
            state = account.state_of(key)
            assert (state is State.WITHOUT_EFFECT) == (key in WITHOUT_EFFECT[component.kind])
            if account.refusal:
                assert "is left out" in notes
            elif state is State.LIMIT:
                assert f"`{key}`" in notes or (key in RESTRICTIONS[component.kind] and notes)
            else:
                assert f"`{key}`" not in notes
            is_kept_by_the_adapter = client.hooks and client.hooks.restricts is component.kind
            has_the_file_itself = name == "claude" and component.kind is SUBAGENT
            is_redundant = key == "disallowedTools" and "tools" in account.keys
            if state is State.DELIVERED and not (has_the_file_itself or is_redundant):
                changes = written_for(client, component) != written_for(client, without(component, key))
                assert changes or (is_kept_by_the_adapter and key in RESTRICTIONS[component.kind]), (key, component)


def test_the_table_in_the_docs_is_current():
    assert feature_table.PAGE.read_text(encoding="utf-8") == feature_table.current_page()
    assert feature_table.table() in feature_table.current_page()


def install(acme, project, files, entries='["plugin:kit"]', targets=FIVE):
    acme.commit(claude_plugin("kit", files))
    project.use_newest(f"core: {entries}", targets, ref="main")
    return project.ok("sync")


def with_server(acme, project, entry, targets=FIVE, name="db"):
    return install(acme, project, {".mcp.json": {name: entry}}, f'["mcp:{name}"]', targets)


def fields_in(project, path):
    return yaml.safe_load("".join(frontmatter.split(project.read(path))[1][1:-1]))


def notes(project):
    problems = project.run("check", "--json").json["problems"]
    return [problem["message"] for problem in problems if problem["severity"] == "note"]


@pytest.mark.parametrize("spelling", ["excludeTools", "disabled_tools", "disabledTools"])
def test_a_ban_is_written_in_each_clients_own_words(acme, project, spelling):
    with_server(acme, project, URL | {spelling: ["drop"]})
    for settings in (".claude/settings.json", ".claude/settings.local.json"):
        assert project.json(settings)["permissions"] == {"deny": ["mcp__db__drop"]}
    assert project.json(".mcp.json")["mcpServers"]["db"]["excludeTools"] == ["drop"]
    assert tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["db"]["disabled_tools"] == ["drop"]
    assert project.json(".gemini/settings.json")["mcpServers"]["db"]["excludeTools"] == ["drop"]
    assert project.json(".opencode/opencode.json")["permission"] == {"db_drop": "deny"}
    assert not project.exists(".plugin-loom/effective/mcp.json")
    project.ok("check", "--strict")
    project.ok("remove", "acme/mcp:db", "--yes")
    assert not project.exists(".claude/settings.json")
    assert not project.exists(".opencode/opencode.json")


def test_an_empty_list_allows_no_tool(acme, project):
    with_server(acme, project, {"command": "serve", "tools": []})
    assert project.json(".mcp.json")["mcpServers"]["db"]["tools"] == []
    assert tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["db"]["enabled_tools"] == []
    assert project.json(".opencode/opencode.json")["permission"] == {"db_*": "deny"}


@pytest.mark.parametrize(
    ("keys", "reached"),
    [
        ({"enabled": False}, ["codex", "opencode", "kiro"]),
        ({"disabled": True}, ["codex", "opencode", "kiro"]),
        ({"excludeTools": ["drop_*"]}, ["opencode"]),
        ({"oauth": {"scopes": "read"}}, ["claude", "codex", "opencode", "cursor", "kiro"]),
        ({"tools": ["*"], "disabled": False}, ["claude", "codex", "opencode", "cursor", "vscode", "kiro"]),
        ({"type": "ws", "url": "wss://mcp.example.invalid"}, ["claude"]),
    ],
)
def test_a_client_that_cannot_keep_a_restriction_does_not_get_the_server(acme, project, keys, reached):
    with_server(acme, project, URL | keys, "targets: [claude, codex, opencode, cursor, vscode, kiro]")
    assert project.ok("list", "--json").json["servers"][0]["targets"] == reached


def test_a_restriction_that_cannot_be_read_is_an_error(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"db": URL | {"excludeTools": {"drop": True}}}}))
    project.use_newest('core: ["mcp:db"]', FIVE, ref="main")
    assert "`excludeTools` must be a list of names" in project.fails("sync")


def test_a_note_is_printed_once_and_passes_strict(acme, project):
    first = with_server(acme, project, URL | {"pinCert": "abc", "trust": True}, "targets: [gemini]")
    assert "`pinCert`" in first.err
    assert "`trust` is left out, as it widens rights" in first.err
    assert project.json(".gemini/settings.json")["mcpServers"]["db"] == {"httpUrl": URL["url"]}
    again = project.ok("sync")
    assert (len(again.out.splitlines()), again.err) == (1, "")
    assert "pinCert" not in project.ok("check", "--strict").err
    assert len(notes(project)) == 2


def test_sync_names_only_the_targets_that_got_everything(acme, project):
    done = with_server(acme, project, URL | {"type": "sse"}, "targets: [claude, codex]")
    assert done.out.splitlines()[-1].endswith("in 1 scope, for claude. The target `codex` supports none of this.")


def test_a_typo_in_the_teams_own_server_is_an_error(project):
    servers = '{docs: {url: "https://a.invalid", header: {A: b}}}'
    project.configure(f'sources: [{{id: own, servers: {servers}, core: ["mcp:docs"]}}]\n{FIVE}')
    assert "did you mean `headers`?" in project.fails("sync")


def test_the_teams_own_server_takes_switches_and_fractions(project):
    servers = "{db: {command: serve, enabled: false, tool_timeout_sec: 1.5}}"
    project.configure(f'sources: [{{id: own, servers: {servers}, core: ["mcp:db"]}}]\ntargets: [codex]')
    project.ok("sync")
    expected = {"command": "serve", "enabled": False, "tool_timeout_sec": 1.5}
    assert tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["db"] == expected


def test_two_servers_that_codex_would_spell_alike_are_an_error(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"my db": URL, "my_db": {"command": "serve"}}}))
    project.use_newest('core: ["mcp:my db", "mcp:my_db"]', "targets: [codex]", ref="main")
    assert "would both be `my_db`" in project.fails("sync")


def test_vs_code_gets_its_own_file_with_its_own_variables(project):
    servers = '{docs: {url: "https://a.invalid", headers: {Authorization: "Bearer ${TOKEN}"}}}'
    project.configure(f'sources: [{{id: own, servers: {servers}, core: ["mcp:docs"]}}]\ntargets: [vscode]')
    project.ok("sync")
    assert project.json(".vscode/mcp.json")["servers"]["docs"]["headers"] == {"Authorization": "Bearer ${env:TOKEN}"}
    assert not project.exists(".mcp.json")


def test_the_policy_takes_a_headers_helper_for_a_command(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"db": URL | {"headersHelper": "print-headers"}}}))
    project.use_newest('core: ["mcp:db"]', FIVE + "\npolicy: {deny: [executables]}", ref="main")
    assert "runs a command for its headers" in project.fails("sync")


@pytest.mark.parametrize(
    ("line", "claude", "copilot", "gemini"),
    [
        ("Tools: Read", "Read", None, ["read_file"]),
        ("tools: [read_file, mcp_db_ping]", "Read, mcp__db__ping", "db/ping", ["read_file", "mcp_db_ping"]),
        ("tools: ['edit/editFiles', 'problems']", "Edit, Write", "problems", ["replace", "write_file"]),
        ("tools: Read, mcp__gh\ndisallowedTools: mcp__gh__delete", "Read, mcp__gh", "read", ["read_file"]),
        ("tools: Read, Bash\nreadonly: true", "Read", "read", ["read_file"]),
        ("tools: Read, Bash\npermissionMode: plan", "Read, Bash", "read", ["read_file"]),
        ('disallowedTools: "*"', [], None, []),
    ],
)
def test_a_subagents_tools_are_read_from_and_written_to_each_clients_names(
    acme, project, line, claude, copilot, gemini
):
    install(acme, project, {"agents/aide.md": subagent("aide", line + "\n")})
    assert fields_in(project, ".claude/agents/kit-aide.md")["tools"] == claude
    assert fields_in(project, ".gemini/agents/kit-aide.md")["tools"] == gemini
    assert project.exists(".github/agents/kit-aide.agent.md") == bool(copilot)
    if copilot:
        tools = fields_in(project, ".github/agents/kit-aide.agent.md")["tools"]
        assert copilot in tools
        assert not {"gh/*", "execute"} & {*tools}
    project.commit()
    project.ok("check", "--strict")


def test_a_ban_in_gemini_leaves_the_servers_tools(acme, project):
    install(acme, project, {"agents/aide.md": subagent("aide", "disallowedTools: Bash\n")})
    tools = fields_in(project, ".gemini/agents/kit-aide.md")["tools"]
    assert "mcp_*" in tools
    assert "run_shell_command" not in tools


def test_a_subagent_in_opencode_does_not_get_back_what_its_server_bans(acme, project):
    files = {
        "agents/aide.md": subagent("aide", "tools: mcp__db\n"),
        ".mcp.json": {"db": URL | {"excludeTools": ["drop"]}},
    }
    install(acme, project, files, '["plugin:kit", "mcp:db"]')
    rules = fields_in(project, ".opencode/agents/kit-aide.md")["permission"]
    assert list(rules.items())[-2:] == [("db_*", "allow"), ("db_drop", "deny")]


@pytest.mark.parametrize(
    ("model", "claude", "gemini"),
    [("fast", "haiku", "flash"), ("GPT-4.1", None, None), ("Claude Sonnet 4.5", "sonnet", None)],
)
def test_a_client_is_told_only_a_model_that_it_can_run(acme, project, model, claude, gemini):
    install(acme, project, {"agents/aide.md": subagent("aide", f"model: {model}\n")})
    assert fields_in(project, ".claude/agents/kit-aide.md").get("model") == claude
    assert fields_in(project, ".gemini/agents/kit-aide.md").get("model") == gemini
    assert "in codex, a subagent runs on the session's model, and not on the `model` that it names" in notes(project)


def test_cursor_gets_readonly(acme, project):
    install(acme, project, {"agents/aide.md": subagent("aide", "tools: Read\n")}, targets="targets: [cursor]")
    assert fields_in(project, ".cursor/agents/kit-aide.md")["readonly"] is True
    assert not project.exists(".claude/agents")


def test_gemini_acts_on_no_text_of_a_source(acme, project):
    files = {
        "agents/aide.md": subagent("aide", body="Use ${name}."),
        "commands/go.md": "Run !{id} on @{/etc/a}: $ARGUMENTS\n",
    }
    install(acme, project, files)
    assert project.read(".gemini/agents/kit-aide.md").endswith("Use $\\{name}.\n")
    assert tomllib.loads(project.read(".gemini/commands/kit-go.toml"))["prompt"].endswith(
        "!\\{id} on @\\{/etc/a}: {{args}}"
    )


@pytest.mark.parametrize(
    "files",
    [
        {
            "SKILL.md": skill("wipe", extra="disable-model-invocation: true\n"),
            "agents/openai.yaml": "interface: {a: b}\n",
        },
        {"SKILL.md": skill("wipe", extra='Disable_Model_Invocation: "yes"\n')},
        {"SKILL.md": skill("wipe"), "agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"},
    ],
)
def test_a_user_only_skill_is_hidden_in_every_client(acme, project, files):
    files = {f"skills/wipe/{path}": text for path, text in files.items()}
    install(acme, project, files, targets=FIVE.replace("]", ", kiro]\ncommitTargets: true"))
    assert fields_in(project, ".claude/skills/wipe/SKILL.md")["disable-model-invocation"] is True
    codex = yaml.safe_load(project.read(".agents/skills/wipe/agents/openai.yaml"))
    assert codex["policy"] == {"allow_implicit_invocation": False}
    assert ("interface" in codex) == ("interface" in json.dumps(files))
    assert project.json(".gemini/settings.json") == {"skills": {"disabled": ["wipe"]}}
    assert project.json(".opencode/opencode.json")["permission"] == {"skill": {"wipe": "deny"}}
    assert not project.exists(".kiro/skills")


def test_a_command_that_the_model_may_call_is_hidden_nowhere(acme, project):
    install(acme, project, {"commands/go.md": "---\ndisable-model-invocation: false\n---\nGo.\n"})
    assert project.names(".agents/skills/kit-go") == ["SKILL.md"]
    assert not project.exists(".gemini/settings.json")


@pytest.mark.parametrize("sentence", ["It does a thing. ", "\N{ROCKET} Go! ", "word ", "x"])
@pytest.mark.parametrize("style", ["{}", ">-\n  {}"])
def test_the_end_of_a_long_description_opens_the_body(acme, project, sentence, style):
    description = (sentence * (1200 // len(sentence))).strip()
    install(acme, project, {"skills/wordy/SKILL.md": skill("wordy", "The body.", style.format(description))})
    document = frontmatter.read(project.read(".agents/skills/wordy/SKILL.md"))
    assert 512 < len(document.description.encode("utf-16-le")) // 2 <= 1024
    assert document.description.endswith(sentence.strip())
    assert "".join((document.description + document.body).split()) == "".join(f"{description} The body.".split())
    project.ok("check", "--strict")


def test_an_edit_to_a_translated_subagent_is_captured_without_the_translation(acme, project):
    install(acme, project, {"agents/aide.md": subagent("aide", "tools: ['read']\nmodel: fast\n")})
    project.edit(".claude/agents/kit-aide.md", "Review the change.", "Review it well.")
    project.ok("override", "patch", "acme/agent:kit-aide")
    (patch,) = (project.path / ".plugin-loom/overrides").rglob("*.patch")
    assert [line for line in patch.read_text().splitlines()[2:] if line[0] in "+-" and line[1] not in "+-"] == [
        "-Review the change.",
        "+Review it well.",
    ]


@pytest.mark.parametrize(
    ("requires", "code"), [(">=0.3", None), (">= 0.2.9", None), (">=0.10", "config-version"), ("0.3", "config-invalid")]
)
def test_requires_names_the_oldest_release(acme, project, requires, code):
    project.use(rest=f'requires: "{requires}"' + ("\nnextMonths: key" if code == "config-version" else ""))
    before = project.snapshot()
    if code:
        assert project.codes() == [code]
        project.fails("sync")
        assert project.snapshot() == before
    else:
        project.ok("sync")


@pytest.mark.parametrize(
    ("own", "expected"), [("ask", {"*": "ask", "skill": {}}), ({"skill": "ask"}, {"skill": {"*": "ask"}})]
)
def test_opencodes_one_answer_for_everything_stays_beside_our_rules(acme, project, own, expected):
    project.write({".opencode/opencode.json": json.dumps({"permission": own})})
    install(acme, project, {"commands/go.md": "Go.\n"})
    permission = project.json(".opencode/opencode.json")["permission"]
    assert permission["skill"].popitem() == ("kit-go", "deny")
    assert permission == expected


def test_hiding_a_command_never_lifts_the_teams_ban_of_all_skills(acme, project):
    project.write({"opencode.json": '{"permission": {"skill": "deny"}}'})
    acme.commit(claude_plugin("kit", {"commands/go.md": "Go.\n"}))
    project.use_newest('core: ["plugin:kit"]', FIVE, ref="main")
    assert '"skill": {"*": "deny"}' in project.fails("sync")
    project.edit("opencode.json", '"deny"', '{"*": "deny"}')
    project.ok("sync")


def test_a_subagents_limits_name_its_plugins_server_as_the_project_does(acme, project):
    files = {
        ".mcp.json": {"mcpServers": {"db": {"command": "db"}}},
        "agents/reader.md": subagent("reader", "tools: Read, mcp__plugin_kit_db__query\n"),
        "agents/careful.md": subagent("careful", "disallowedTools: mcp__plugin_kit_db__drop\n"),
    }
    acme.commit(claude_plugin("kit", files, folder=""))
    project.use('core: ["agent:reader", "agent:careful", "mcp:db"]', "targets: [gemini, opencode]", ref="main")
    project.ok("sync")
    assert '["read_file", "mcp_db_query"]' in project.read(".gemini/agents/reader.md")
    assert "mcp_db_*" not in project.read(".gemini/agents/careful.md")
    assert '"db_drop": "deny"' in project.read(".opencode/agents/careful.md")
