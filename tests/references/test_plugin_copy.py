"""A skill or a command runs a script among all the files of its plugin, by a path that each client can follow."""

import re
import subprocess

import pytest
import yaml
from kit import PACKAGE, Executable, Link, enabling, posix_only, skill
from plugin_kit import claude_plugin, subagent

GREET = Executable('#!/bin/sh\ncd "$(dirname "$0")/.." && cat wording/hello.txt .claude-plugin/plugin.json\n')
PLUGIN = {"scripts/greet.sh": GREET, "bin/tally-up": GREET, "wording/hello.txt": "Hello.\n"}
COPY = ".plugin-loom/plugins/acme/plugins/kit"


@pytest.fixture
def using(acme, project):
    def use(body, files=None, source='core: ["plugin:kit"]'):
        own = {"skills/main/SKILL.md": skill("main", body)}
        acme.commit(claude_plugin("kit", PLUGIN | own | (files or {})), tag="v1.0.0")
        project.use_newest(source, "targets: [claude, codex, gemini]")
        return project.ok("sync")

    return use


def output_of(text, cwd, skill_folder=None):
    """Run the first code span of a text. Only Claude Code fills in the skill's folder."""
    command = re.search(r"`([^`]+)`", text)[1]
    if skill_folder:
        command = command.replace("${CLAUDE_SKILL_DIR}", str(skill_folder))
    return subprocess.run(["sh", "-uc", command], cwd=cwd, capture_output=True, text=True).stdout


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh",
        'sh "${CLAUDE_PLUGIN_ROOT}"/scripts/greet.sh',
        "${CLAUDE_PLUGIN_ROOT:-.}/scripts/greet.sh",
        "sh ../../scripts/greet.sh",
        'cd "${CLAUDE_PLUGIN_ROOT}" && scripts/greet.sh',
        "tally-up now",
        "sh scripts/own.sh",
    ],
)
def test_a_script_runs_among_its_plugins_files(using, project, tmp_path, command):
    using(f"Run `{command}`.", {"skills/main/scripts/own.sh": 'sh "$(dirname "$0")/../../../scripts/greet.sh"'})
    shared = project.read(".agents/skills/main/SKILL.md")
    assert "CLAUDE_" not in shared and output_of(shared, project.path).startswith("Hello.\n{")
    claudes = project.path / ".claude/skills/main"
    assert output_of((claudes / "SKILL.md").read_text(), tmp_path, claudes).startswith("Hello.\n{")
    assert project.names(".claude/skills/main") == ["SKILL.md", "scripts"]
    project.ok("check", "--strict")
    project.ok("export", tmp_path / "out")
    exported = tmp_path / "out/skills/main"
    assert output_of((exported / "SKILL.md").read_text(), exported).startswith("Hello.\n{")


@posix_only
def test_claude_codes_path_is_exact_in_a_scope(using, project, tmp_path):
    project.write({"apps/web/AGENTS.md": enabling("acme/qa")})
    using("!`${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh`", source='catalogs: {qa: ["plugin:kit"]}')
    folder = project.path / "apps/web/.claude/skills/main"
    assert output_of((folder / "SKILL.md").read_text(), tmp_path, folder).startswith("Hello.")
    (project.path / ".plugin-loom/state.json").unlink()
    assert project.problems("sync") == []


@posix_only
def test_a_global_skill_holds_its_own_copy(acme, project, home):
    body = "Run `${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh`."
    acme.commit(claude_plugin("kit", PLUGIN | {"skills/main/SKILL.md": skill("main", body)}))
    project.ok("add", "--global", acme.path, "--plugin", "kit", "--target", "codex", "--yes")
    folder = home / ".agents/skills/main"
    assert output_of((folder / "SKILL.md").read_text(), folder).startswith("Hello.\n{")


def test_only_claude_code_gets_its_variable(using, project):
    using("Read ${CLAUDE_SKILL_DIR}/notes.md.", {"skills/main/notes.md": "Notes."})
    assert project.read(".claude/skills/main/SKILL.md") == skill("main", "Read ${CLAUDE_SKILL_DIR}/notes.md.")
    assert "\nRead notes.md.\n" in project.read(".agents/skills/main/SKILL.md")
    assert not project.exists(COPY)


def test_a_text_that_teaches_the_variables_stays_byte_for_byte(using, project):
    body = "Use `${CLAUDE_PLUGIN_ROOT}`, as in `${CLAUDE_PLUGIN_ROOT}/example.sh`."
    using(body)
    assert project.read(".agents/skills/main/SKILL.md") == skill("main", body)


def test_the_data_folder_is_there_and_hidden_from_git(using, project):
    using("Save to ${CLAUDE_PLUGIN_DATA}/log.")
    assert "Save to .plugin-loom/data/acme/plugins/kit/log." in project.read(".agents/skills/main/SKILL.md")
    (project.path / ".plugin-loom/data/acme/plugins/kit/log").write_text("Saved.")
    assert "data/" not in project.git("status", "--short", "--untracked-files=all")
    project.clone().ok("check", "--strict")


def test_the_command_that_installs_packages_is_shown_and_its_result_kept(using, acme, project):
    said = using("`${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh`", {"package.json": {}, "package-lock.json": {}}).err
    assert f"npm ci --ignore-scripts --prefix {COPY}" in said and project.codes() == ["plugin-packages"]
    project.write({f"{COPY}/node_modules/a/index.js": "Installed."})
    acme.commit({"plugins/kit/wording/hello.txt": "Hi.\n"}, tag="v2")
    project.ok("update", "--to", "v2")
    assert (project.read(f"{COPY}/node_modules/a/index.js"), project.read(f"{COPY}/wording/hello.txt")) == (
        "Installed.",
        "Hi.\n",
    )


@pytest.mark.parametrize("folder", [".claude/skills", ".agents/skills", f"{PACKAGE}/skills"])
def test_an_edit_to_any_readers_text_is_captured_in_upstreams_words(using, project, folder):
    using("Run ${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh once.\n\nThen stop.")
    project.edit(f"{folder}/main/SKILL.md", "once", "twice")
    project.ok("override", "patch", "acme/main")
    patch = project.read(".plugin-loom/overrides/acme/main.patch")
    added = [line for line in patch.splitlines() if line.startswith("+") and not line.startswith("+++")]
    assert added == ["+Run ${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh twice."]


def test_a_command_that_another_member_calls_stays_callable(using, project):
    using("Nothing.", {"commands/first.md": "Call /kit:second with $ARGUMENTS.", "commands/second.md": "Go."})
    assert "disable-model-invocation" in project.read(".claude/skills/kit-first/SKILL.md")
    assert "disable-model-invocation: true" not in project.read(".claude/skills/kit-second/SKILL.md")
    assert project.json(".gemini/settings.json")["skills"]["disabled"] == ["kit-first"]
    assert "stands for the text that the user gave" in project.read(".agents/skills/kit-first/SKILL.md")
    assert "stands for" not in project.read(".claude/skills/kit-first/SKILL.md")


def test_a_subagent_finds_the_root_the_programs_and_the_data(using, project):
    using(
        "Nothing.", {"agents/a.md": subagent("a", body="In ${CLAUDE_PLUGIN_ROOT}, `tally-up ${CLAUDE_PLUGIN_DATA}`.")}
    )
    assert f"In {COPY}, `{COPY}/bin/tally-up .plugin-loom/data/acme/plugins/kit`." in project.read(
        ".claude/agents/kit-a.md"
    )
    assert project.exists(f"{COPY}/wording/hello.txt")


def test_a_dangling_link_elsewhere_in_the_plugin_does_not_stop_a_subagent(using, project):
    using("Nothing.", {"agents/a.md": subagent("a", body="Run `tally-up`."), "wording/old.txt": Link("gone.txt")})
    assert project.names(f"{COPY}/wording") == ["hello.txt"]


def test_an_example_that_names_the_same_script_from_the_plugins_top_follows_it(using, project):
    using("Use `../../scripts/greet.sh`, as in `sh scripts/greet.sh`.")
    assert f"`sh {COPY}/scripts/greet.sh`" in project.read(".agents/skills/main/SKILL.md")


def test_an_allowed_tool_follows_its_program_and_stays_yaml(using, project):
    using("", {"skills/main/SKILL.md": skill("main", "`tally-up`", extra="allowed-tools: [Read, Bash(tally-up *)]\n")})
    fields = yaml.safe_load(project.read(".claude/skills/main/SKILL.md").split("---")[1])
    assert fields["allowed-tools"] == ["Read", f"Bash(${{CLAUDE_SKILL_DIR}}/../../../{COPY}/bin/tally-up *)"]


def test_an_export_has_no_variable_that_only_claude_code_fills_in(using, project, tmp_path):
    using("Read ${CLAUDE_PLUGIN_ROOT}/wording/hello.txt.")
    project.ok("export", tmp_path / "out")
    assert "Read _plugin/plugins/kit/wording/hello.txt." in (tmp_path / "out/skills/main/SKILL.md").read_text()


def test_a_manuals_other_members_only_talk_about_the_variable(using, project):
    examples = " ".join(f"${{CLAUDE_PLUGIN_ROOT}}/{name}.sh" for name in "abc")
    using(examples, {"commands/lint.md": "Check ${CLAUDE_PLUGIN_ROOT} usage."})
    assert project.woven("kit-lint").endswith("Check ${CLAUDE_PLUGIN_ROOT} usage.")


@pytest.mark.parametrize("commit_targets", ["true", "false"])
def test_edit_that_an_update_rescued_is_captured_without_claudes_paths(acme, project, commit_targets):
    body = "Run ${CLAUDE_PLUGIN_ROOT}/scripts/go.sh.\n\nTheirs.\n\nMiddle.\n\nOne.\n\nEnd."
    acme.commit(claude_plugin("kit", {"scripts/go.sh": "echo\n", "skills/go/SKILL.md": skill("go", body)}, folder=""))
    project.use("core: [go]", f"targets: [claude]\ncommitTargets: {commit_targets}", ref="main")
    project.ok("sync")
    project.edit(".claude/skills/go/SKILL.md", "One.", "Two.")
    acme.edit("skills/go/SKILL.md", "Theirs.", "Newer.")
    acme.commit()
    project.ok("update", "--yes")
    project.ok("override", "patch", "acme/go", "--from", ".plugin-loom/rescued/go")
    (patch,) = (project.path / ".plugin-loom/overrides").rglob("*.patch")
    changed = [line for line in patch.read_text().splitlines() if line[0] in "+-" and line[:3] not in ("+++", "---")]
    assert changed == ["-One.", "+Two."]
