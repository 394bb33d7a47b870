"""What `add` and `remove` show before they write, and how commands report a failure."""

import os
import shlex
import subprocess
import time

import pytest
from kit import Executable, Link, Project, command, enabling, posix_only, skill
from plugin_kit import claude_plugin, hooks_file
from problem_kit import errors, warnings

BAD = {"skills/bare/SKILL.md": "# No frontmatter\n", "skills/mute/SKILL.md": "---\nname: mute\n---\n"}
RUNNER = skill(
    "runner",
    "Branch: !`git status`\n\n```!\nmake all\n```",
    extra="hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks: [{type: command, command: ./guard}]\n",
)


def test_bad_skills_are_named_with_the_command_that_adds_the_rest(acme, project):
    acme.commit(BAD | {"a/twin/SKILL.md": skill("twin"), "b/twin/SKILL.md": skill("twin", "Other.")})
    arguments = ["add", "../acme", "--all", "--catalog", "qa", "--when", "It's time.", "--target", "codex", "-y"]
    assert "some-unusable" in errors(project, *arguments)
    said = project.fails(*arguments)
    assert "2 skills cannot be added: `bare`, `mute`" in said
    project.ok(*shlex.split(said.rpartition("run `")[2].rstrip("`\n"))[1:])
    assert project.effective() == ["a-twin", "b-twin", "commits", "planning", "review", "testing"]
    assert "targets: [codex]" in project.read("plugin-loom.yaml")


def test_on_a_terminal_it_offers_to_go_on(acme, project, monkeypatch):
    acme.commit(BAD)
    asked = []
    monkeypatch.setattr("plugin_loom.cli.prompts.Prompter._can_ask", lambda _: True)
    monkeypatch.setattr("plugin_loom.cli.prompts._agrees", lambda question: asked.append(question) or True)
    assert "`bare`, `mute`" in project.ok("add", "../acme", "--all").err
    assert asked == ["Go on with the others?", "Go ahead?"]
    assert project.effective() == ["commits", "planning", "review", "testing"]


@pytest.mark.parametrize("options", [[], ["--catalog", "idle"]])
def test_the_preview_shows_all_that_can_run(acme, project, options):
    files = {"SKILL.md": RUNNER, "go": Executable("x"), "tool.py": "", "plain": "#!/bin/sh\n", "notes.md": ""}
    acme.commit({f"skills/runner/{name}": content for name, content in files.items()})
    said = project.ok("add", "../acme", "--skill", "runner", "--yes", *options).err
    for line in ("can run `go`, `plain`, `tool.py`", "hook: PreToolUse: ./guard"):
        assert f"{line}\n" in said
    assert "runs when loaded: git status\n" in said
    assert "runs when loaded: make all\n" in said
    assert "large" not in said


def test_the_preview_flags_a_large_skill(acme, project):
    acme.commit({"SKILL.md": skill("app")} | {f"src/{number}.txt": "" for number in range(200)})
    assert "large: 205 files, 0.0 MiB; `exclude`" in project.ok("add", "../acme", "--skill", "app", "--dry-run").err


def test_add_stays_in_its_own_repository(acme, project):
    project.use()
    before = project.read("plugin-loom.yaml")
    inner = Project(project.path / "vendor/inner")
    inner.write({"src/a.py": ""})
    inner.ok("add", acme.path, "--skill", "testing", "--yes", cwd="src")
    assert project.read("plugin-loom.yaml") == before
    assert inner.effective() == ["testing"]


def test_an_error_points_only_at_lines_that_exist(acme, project):
    acme.commit(BAD, tag="v1.0.0")
    assert "plugin-loom.yaml" not in project.fails("add", "../acme", "--skill", "mute", "--yes")
    project.use("core:\n  - review\n  - typo")
    problems = project.run("add", "acme", "--skill", "mute", "--yes", "--json").json["problems"]
    places = {problem["code"]: (problem["file"], problem["line"]) for problem in problems}
    assert places == {"unknown-skill": ("plugin-loom.yaml", 8), "skill-description": (None, None)}


def test_a_copy_from_another_tool_has_a_way_out(acme, project):
    project.write({".claude/skills/review/SKILL.md": skill("review", "Older.")})
    assert "to keep its edits as a patch" in project.fails("add", "../acme", "--skill", "review", "--yes")


@posix_only
def test_remove_takes_only_the_agent_file_that_has_nothing_left(acme, project):
    project.use("catalogs: {qa: [testing]}")
    project.ok("enable", "acme/qa", "--when", "Testing.", "--path", "made")
    project.write({"ours/AGENTS.md": "# Ours\n\n" + enabling("acme/qa")})
    project.write({"linked/AGENTS.md": enabling("acme/qa"), "linked/CLAUDE.md": Link("AGENTS.md")})
    assert "removed made/AGENTS.md" in project.ok("remove", "acme", "--yes").out
    assert list((project.path / "made").iterdir()) == []
    assert project.read("ours/AGENTS.md").startswith("# Ours")
    assert project.read("linked/CLAUDE.md").startswith("## Plugin Loom")


def test_outdated_takes_a_source(acme, project):
    project.use(rest="")
    project.edit("plugin-loom.yaml", "sources:\n", "sources:\n  - {id: gone, repo: ../gone}\n")
    assert [source["id"] for source in project.ok("outdated", "acme", "--json").json["sources"]] == ["acme"]
    assert errors(project, "outdated", "acem") == ["unknown-source"]


@pytest.mark.parametrize("line", ["sync --nope --json", "why --json", "nope --json", "check --format json extra"])
def test_a_usage_error_is_json_too(project, line):
    result = project.run(*line.split())
    assert result.code == 2
    assert [problem["code"] for problem in result.json["problems"]] == ["usage"]


def test_text_from_a_source_gives_a_ci_runner_no_orders(acme, project):
    project.use()
    project.ok("sync")
    lines = "::warning::a\n  ::stop-commands::b\nSee ##[error]c\n"
    acme.commit({"skills/review/SKILL.md": skill("review", lines), "::error::x/SKILL.md": "---\n"}, tag="v2")
    project.edit("plugin-loom.yaml", "v1.0.0", "v2")
    project.ok("sync")
    project.edit(".plugin-loom/effective/skills/review/SKILL.md", "See", "Saw")
    for arguments in (["diff"], ["diff", "--word"], ["diff", "--json"]):
        said = project.ok(*arguments).out
        assert ":warning::a" in said
        assert "##[" not in said
        assert not [line for line in said.splitlines() if line.lstrip().startswith("::")]
    assert "##[error]c" in project.ok("diff", "--json").json["files"][0]["diff"]


def in_shell(project, line, redirection):
    script = f"set -o pipefail; {shlex.join(command(*line.split()))} {redirection}"
    return subprocess.run(["bash", "-c", script], cwd=project.path, capture_output=True, text=True)


@posix_only
@pytest.mark.parametrize("redirection", [">&-", "| true", ">&- 2>&-"])
def test_a_command_succeeds_though_nobody_reads_its_report(acme, project, redirection):
    project.use("catalogs: {qa: [testing]}")
    done = in_shell(project, "enable acme/qa --when Always", redirection)
    assert done.returncode == 0
    assert "error" not in done.stderr.lower()
    assert project.effective() == ["testing"]


@posix_only
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full disk")
@pytest.mark.parametrize("line", ["--help", "list --json"])
def test_a_report_that_is_lost_is_an_error_in_words(project, line):
    project.configure("")
    done = in_shell(project, line, ">/dev/full")
    assert done.returncode == 1
    assert "error: cannot write to stdout: No space left on device" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.fixture
def stash(acme, project, home, monkeypatch):
    """Does to a synced edit of the config what pre-commit does before it runs a hook."""
    project.use(rest="targets: [claude]")
    project.ok("sync")
    project.commit()
    project.ok("add", "acme", "--skill", "testing", "--yes")
    patch = home / f"patch{int(time.time())}-{os.getpid()}"
    patch.write_bytes(project.git("diff", "--binary").encode() + b"\n")
    project.git("checkout", "--", ".")
    monkeypatch.setenv("PRE_COMMIT", "1")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(home))
    return patch


def test_hooks_leave_the_output_of_stashed_edits_alone(stash, project):
    assert project.codes("--strict") == []
    assert warnings(project, "sync", "--quiet") == ["stashed"]
    assert project.names(".claude/skills") == ["review", "testing"]


def test_an_old_stash_counts_for_nothing(stash, project):
    stash.rename(stash.with_name(f"patch1-{os.getpid()}"))
    assert "output-stale" in project.codes()
    assert warnings(project, "sync") == []
    assert project.names(".claude/skills") == ["review"]


def test_the_preview_counts_the_scripts_of_a_skills_plugin(acme, project):
    files = {"skills/review/SKILL.md": skill("review", "Run `${CLAUDE_PLUGIN_ROOT}/a.py`."), "a.py": "", "b.py": ""}
    acme.commit(files | {".claude-plugin/plugin.json": '{"name": "kit"}'})
    assert "with 2 scripts: `a.py`, `b.py`" in project.ok("add", "../acme", "--skill", "review", "--dry-run", "-v").err
    said = project.ok("add", "../acme", "--skill", "review", "--yes").err
    assert "needs its whole plugin, with 2 scripts; add `-v` to list them" in said
    assert "_plugin/" not in said


@pytest.mark.parametrize("catalog", [[], ["--catalog", "qa"]])
def test_a_skill_that_the_text_names_is_offered_for_the_same_catalog(acme, project, catalog):
    files = {"skills/one/SKILL.md": skill("one", "Then use kit:two."), "skills/two/SKILL.md": skill("two")}
    acme.commit(files | {".claude-plugin/plugin.json": '{"name": "kit"}'})
    project.write({"tests/test_a.py": ""})
    enabling = ["--path", "tests", "--when", "Testing."] if catalog else []
    said = project.ok("add", "../acme", "--skill", "one", *catalog, *enabling, "--yes").err
    assert " ".join(["`plugin-loom add acme --skill two", *catalog]) + "` adds one" in said


def test_a_scopes_folder_stays_when_its_last_file_goes(acme, project):
    acme.commit({".mcp.json": '{"mcpServers": {"db": {"url": "https://db.example/mcp"}}}'})
    project.use_newest('catalogs: {qa: [review, "mcp:db"]}', "targets: [claude]", ref="main")
    (project.path / "e2e").mkdir()
    project.ok("enable", "acme/qa", "--path", "e2e", "--when", "Testing.")
    assert project.exists("e2e/.mcp.json")
    project.ok("disable", "acme/qa", "--path", "e2e")
    assert list((project.path / "e2e").iterdir()) == []


def test_the_preview_of_moving_in_has_the_cost_the_original_and_the_new_setting(project):
    project.commit({".claude/commands/deploy.md": "Deploy the current branch.\n"})
    preview = project.fails("import", "--from", "project", code=2)
    assert "deploy (commands/deploy.md): 32 chars" in preview
    assert ".claude/commands/deploy.md to agent-kit/commands/deploy.md" in preview
    assert "`commitTargets: true`" in preview
    assert len(project.ok("import", "--from", "project", "--yes").out.splitlines()) == 1


def test_a_plugins_scripts_are_counted_alike_for_a_skill_and_for_hooks(acme, project):
    files = {"skills/s/SKILL.md": skill("s", "Run `${CLAUDE_PLUGIN_ROOT}/a.py`."), "a.py": "", "scripts/b.lua": ""}
    files["hooks/hooks.json"] = hooks_file("SessionStart", "python3 ${CLAUDE_PLUGIN_ROOT}/a.py")
    acme.commit(claude_plugin("kit", files))
    said = project.ok("add", "../acme", "--plugin", "kit", "--hooks", "--yes").err
    assert said.count("needs its whole plugin, with 2 scripts") == 2


def test_the_preview_gives_the_cost_of_the_scope_that_changes(acme, project):
    project.use_newest("core: [review]\ncatalogs: {qa: [testing]}", "targets: [claude]")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    said = project.ok("add", "acme", "--skill", "commits", "--catalog", "qa", "--yes").err
    rows = [line for line in said.splitlines() if line.startswith("Context")]
    assert rows == ["Context  each prompt in scope `tests` will have 67 chars of descriptions"]


def test_the_preview_leaves_out_the_package_and_names_what_goes(acme, project):
    project.use_newest("core: [review]\ncatalogs: {qa: [testing]}", "targets: [claude]")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync", cwd="tests")
    said = project.fails("remove", "acme/review", code=2)
    assert "would remove .claude/skills/review\n" in said
    assert ".plugin-loom/effective" not in said
