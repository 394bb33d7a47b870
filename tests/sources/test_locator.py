"""Only parsed: nothing here is fetched."""

import pytest

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.project.remote import check_repo
from plugin_loom.sources.locator import Locator, parse_locator

HUB = "https://github.com/o/r.git"
LAB = "https://gitlab.com/g/s/r.git"
PASTED = {
    "o/r/": Locator(HUB),
    " o/r\n": Locator(HUB),
    "o/r/skills/plan": Locator(HUB, folder="skills/plan"),
    "o/r/skills/plan/SKILL.md#v1": Locator(HUB, "v1", folder="skills/plan"),
    "o/r/skills/plan@v1": Locator(HUB, folder="skills/plan", skill_or_ref="v1"),
    "o/r/tree/main/x": Locator(HUB, ref_and_path="main/x"),
    "o/r@plan": Locator(HUB, skill_or_ref="plan"),
    "o/r@fix/x": Locator(HUB, skill_or_ref="fix/x"),
    "o/r@plan#v1": Locator(HUB, "v1", skill="plan"),
    "o/r#kit@1.0": Locator(HUB, "kit@1.0"),
    "o/r#readme": Locator(HUB, "readme"),
    "github:o/r#v1": Locator(HUB, "v1"),
    "github:o/r@plan": Locator(HUB, skill_or_ref="plan"),
    "gitlab:g/s/r": Locator(LAB),
    "gitlab:g/s/r@v1": Locator(LAB, skill_or_ref="v1"),
    "git@github:o/r": Locator("git@github:o/r"),
    "codeberg.org/o/r": Locator("https://codeberg.org/o/r"),
    "www.github.com/o/r#readme": Locator("https://github.com/o/r"),
    "https://github.com/o/r?tab=readme-ov-file#install": Locator("https://github.com/o/r"),
    "https://github.com/o/r@plan": Locator(HUB, skill_or_ref="plan"),
    "https://github.com/o/r/skills/plan": Locator(HUB, folder="skills/plan"),
    "https://github.com/o/r/tree/kit@1.0/a%20b#readme": Locator(HUB, ref_and_path="kit@1.0/a b"),
    "https://github.com/o/r/releases": Locator(HUB),
    "https://github.com/o/r/releases/tag/kit%2Fv1": Locator(HUB, "kit/v1"),
    "https://github.com/o/r/releases/download/v1/skills.zip": Locator(HUB, "v1"),
    "https://github.com/o/r/archive/refs/tags/v1.0.tar.gz": Locator(HUB, "v1.0"),
    "https://github.com/o/r/commit/0123abc": Locator(HUB, "0123abc"),
    "https://github.com/o/r/pull/7/files": Locator(HUB, "refs/pull/7/head"),
    "https://raw.githubusercontent.com/o/r/refs/heads/main/x/SKILL.md": Locator(HUB, ref_and_path="main/x/SKILL.md"),
    "https://raw.githubusercontent.com/o/r/v1/SKILL.md": Locator(HUB, ref_and_path="v1/SKILL.md"),
    "https://skills.sh/o/r": Locator(HUB),
    "skills.sh/o/r/plan": Locator(HUB, skill="plan"),
    "https://gitlab.com/g/s/r/-/releases/v1": Locator(LAB, "v1"),
    "https://gitlab.com/g/s/r/-/tree/main/x?ref_type=heads": Locator(LAB, ref_and_path="main/x"),
    "https://gitlab.com/g/s/src/r": Locator("https://gitlab.com/g/s/src/r"),
    "https://gitlab.com/g/s/tree/r.git": Locator("https://gitlab.com/g/s/tree/r.git"),
    "https://bitbucket.org/o/r/src/main/x/": Locator("https://bitbucket.org/o/r.git", ref_and_path="main/x"),
    "https://codeberg.org/o/r/src/branch/main/x": Locator("https://codeberg.org/o/r.git", ref_and_path="main/x"),
    "https://git.invalid/o/r/tree/main/x": Locator("https://git.invalid/o/r.git", ref_and_path="main/x"),
    "https://git.invalid/projects/AI/repos/r/browse/x?at=refs%2Ftags%2Fv1": Locator(
        "https://git.invalid/scm/ai/r.git", "v1", folder="x"
    ),
    "https://dev.azure.com/o/My%20P/_git/r?path=/x/SKILL.md&version=GBfix/y": Locator(
        "https://dev.azure.com/o/My%20P/_git/r", "fix/y", folder="x"
    ),
    "ssh://ada@git.invalid:7999/p/r.git#readme": Locator("ssh://ada@git.invalid:7999/p/r.git", "readme"),
}


@pytest.mark.parametrize("typed", PASTED)
def test_what_people_paste_is_understood(tmp_path, typed):
    assert parse_locator(typed, tmp_path, tmp_path) == PASTED[typed]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("https://github.com/o/r/releases/latest", "does not name a release"),
        ("https://skills.sh/site/docs.invalid/plan", "no commit to pin"),
        ("tools/skills/plan", "is not a git repository"),
        ("./o/r/x", "is not a source"),
    ],
)
def test_what_cannot_be_pinned_is_refused_with_its_cause(tmp_path, typed, cause):
    (tmp_path / "tools/skills/plan").mkdir(parents=True)
    with pytest.raises(PluginLoomError, match=cause):
        parse_locator(typed, tmp_path, tmp_path / "project")


@pytest.mark.parametrize("path", ["o/r", "o/r/deep", "o/r@2", "my.host/o/r"])
def test_a_local_repository_comes_before_a_shorthand(tmp_path, path):
    (tmp_path / path / ".git").mkdir(parents=True)
    assert parse_locator(path, tmp_path, tmp_path) == Locator(f"./{path}")


@pytest.mark.parametrize(
    "user", ["x-token-auth", "x-access-token", "oauth2", "tokenizer", "ciBot-at-123456789012", "platform-team-2024-bot"]
)
def test_a_user_name_alone_is_no_secret(user):
    assert check_repo(f"https://{user}@git.invalid/a.git") == []
    assert [problem.code for problem in check_repo(f"https://{user}:x@git.invalid/a.git")] == ["repo-credentials"]


@pytest.mark.parametrize("token", ["ghp_secret", "glpat-abcdefghijklmnop-rst", "aB3x-9Zq_k2LmN8pQr7s", "0a" * 20])
def test_a_token_in_place_of_the_user_name_is_one(token):
    assert [problem.code for problem in check_repo(f"https://{token}@git.invalid/a.git")] == ["repo-credentials"]
