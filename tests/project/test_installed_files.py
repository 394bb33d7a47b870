"""Each check on content covers every file that is installed, whatever kind brought it."""

import pytest
from identify.vendor.licenses import LICENSES
from kit import skill
from plugin_kit import claude_plugin, hooks_file

from plugin_loom.base import spdx

MIT = dict(LICENSES)["MIT"].replace("[year] [fullname]", "2026 Acme")
NO_SCRIPTS = "policy: {deny: [executables]}"
HOOKS = 'core: ["hooks:guard"]'


def guard(name, text):
    hooks = hooks_file("Stop", f"cat ${{CLAUDE_PLUGIN_ROOT}}/hooks/{name}")
    return claude_plugin("guard", {"hooks/hooks.json": hooks, f"hooks/{name}": text}, folder="")


def test_a_hooks_script_is_denied_without_its_executable_bit(project, acme):
    acme.commit(guard("notes.txt", "Notes."), tag="v1.0.0")
    acme.commit(guard("run", "#!/usr/bin/env python3\n"), tag="v2.0.0")
    project.use(HOOKS, NO_SCRIPTS)
    project.ok("sync")
    assert "`hooks/run`" in project.fails("update", "--to", "v2.0.0")


@pytest.mark.parametrize("body", ["- ```!\n  date\n  ```", "> ```!\n> date\n> ```", "First ```! date ```"])
def test_a_command_fence_is_denied_wherever_it_stands(project, acme, body):
    acme.commit({"skills/review/SKILL.md": skill("review", body)}, tag="v1.0.0")
    project.use(rest=NO_SCRIPTS)
    assert "runs a command" in project.fails("sync")


def test_hidden_text_in_a_hooks_script_is_an_error(project, acme):
    acme.commit(guard("run.sh", "echo \u202e"), tag="v1.0.0")
    project.use(HOOKS)
    assert project.problems("sync") == ["hidden-text"]
    project.use(f"{HOOKS}\nallowHiddenText: true")
    project.ok("sync")


@pytest.mark.parametrize("carried", ["SKILL.md", "notes.txt"])
@pytest.mark.parametrize("path", ["", "path: skills\n"])
def test_a_carried_file_is_judged_by_its_own_licence(project, acme, carried, path):
    files = {
        "LICENSE": MIT,
        "skills/review/SKILL.md": skill("review", f"[More](../closed/{carried})"),
        "skills/closed/SKILL.md": skill("closed", extra="license: Proprietary\n"),
        "skills/closed/notes.txt": "Closed.",
    }
    acme.commit(files, tag="v1.0.0")
    project.use(f"{path}core: [review]", "policy: {allowLicenses: [MIT]}")
    assert f"`skills/closed/{carried}`" in project.fails("sync")
    project.use(f"{path}core: [review]\nexclude: [closed/]", "policy: {allowLicenses: [MIT]}")
    project.ok("sync")


@pytest.mark.parametrize(
    "text",
    [
        MIT + "\nCommercial use is prohibited.\n",
        MIT + "\nFor Acme's customers.\n",
        "Non-commercial.\n" + MIT,
        MIT.replace("2026 Acme", "2026 Acme. Not for resale."),
        MIT.replace("and/or sell", ""),
    ],
)
def test_a_licence_with_other_terms_is_unknown(text):
    assert spdx.recognised(text.encode()) is None


def test_a_licence_may_have_its_own_title_and_holder():
    text = MIT.replace("MIT License", "# The MIT License (MIT)").replace("COPYRIGHT HOLDERS", "ACME INC")
    assert spdx.recognised(text.encode()) == "MIT"


def test_exclude_takes_a_carried_script_past_deny(project, acme):
    files = {"skills/review/SKILL.md": skill("review", "Run `../../tools/x.py`."), "tools/x.py": "print()"}
    acme.commit(files, tag="v1.0.0")
    project.use(rest=NO_SCRIPTS)
    assert "_plugin/tools/x.py" in project.fails("sync")
    project.use("core: [review]\nexclude: [tools/x.py]", NO_SCRIPTS)
    project.ok("sync")


def test_an_edit_to_a_carried_file_gets_advice_that_can_be_followed(project, acme):
    acme.commit({"skills/review/SKILL.md": skill("review", "[A](../../a.md)"), "a.md": "A."}, tag="v1.0.0")
    project.use()
    project.ok("sync")
    project.write({".plugin-loom/effective/skills/review/_plugin/a.md": "Edited."})
    (rescue,) = project.ok("sync", "--json").json["problems"]
    assert "under another name" in rescue["hint"]
    assert "override patch" not in rescue["hint"]
