import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from identify.vendor.licenses import LICENSES
from kit import skill

TEXTS = dict(LICENSES)
MIT = TEXTS["MIT"].replace("[year] [fullname]", "2026 Acme")
APACHE_TERMS = TEXTS["Apache-2.0"].partition("APPENDIX")[0]
REVIEW = "skills/review/SKILL.md"
MANIFEST = {".claude-plugin/plugin.json": '{"name": "acme", "license": "ISC"}'}


def stating(text):
    return {REVIEW: skill("review", extra=f"license: {text}\n")}


@pytest.mark.parametrize(
    ("files", "licence"),
    [
        ({}, "MIT"),
        ({"LICENSE": b"\xef\xbb\xbf" + MIT.replace("\n", "\r\n").encode()}, "MIT"),
        ({"LICENSE-APACHE": TEXTS["Apache-2.0"]}, "Apache-2.0 AND MIT"),
        ({"LICENSE": APACHE_TERMS}, "Apache-2.0"),
        ({"LICENSE": APACHE_TERMS + "\nYou may not sell it.\n"}, None),
        (MANIFEST, "ISC"),
        (MANIFEST | stating("0bsd"), "0BSD"),
        (stating("See LICENSE.txt") | {"skills/review/LICENSE.txt": TEXTS["Apache-2.0"]}, "Apache-2.0"),
        (stating("Proprietary"), None),
        ({"skills/review/LICENSE": "All rights reserved.\n"}, None),
    ],
)
def test_the_nearest_statement_decides(project, acme, files, licence):
    acme.commit({"LICENSE": MIT} | files, tag="v1.0.0")
    project.use_newest()
    assert project.ok("list", "--json").json["skills"][0]["license"] == licence


def test_the_repositorys_licence_reaches_below_a_path_and_shows_in_the_preview(project, acme):
    acme.commit({"LICENSE": MIT}, tag="v1.0.0")
    project.use_newest("path: skills")
    result = project.ok("add", "acme", "--skill", "review", "--yes")
    assert "Licence  MIT" in result.out + result.err
    assert "MIT" not in project.ok("list").out


def test_servers_and_hooks_have_their_plugins_licence(project, acme):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    plugin = {
        ".claude-plugin/plugin.json": '{"name": "kit", "license": "ISC"}',
        ".mcp.json": '{"mcpServers": {"db": {"command": "dbtool"}}}',
        "hooks/hooks.json": json.dumps(hooks),
    }
    acme.commit({"LICENSE": MIT} | {f"plugins/kit/{path}": text for path, text in plugin.items()}, tag="v1.0.0")
    project.use_newest("core: [mcp:db, hooks:kit]")
    listed = project.ok("list", "--json").json
    assert [item["license"] for item in (*listed["servers"], *listed["hooks"])] == ["ISC", "ISC"]


def test_a_licence_rule_holds_offline_after_the_cache_is_cleaned(project, acme):
    acme.commit({"LICENSE": MIT}, tag="v1.0.0")
    project.use_newest(rest="policy: {allowLicenses: [MIT]}")
    project.ok("sync")
    project.ok("clean", "--cache")
    assert project.codes("--offline") == []
    assert project.clone().codes("--offline") == []


def test_the_bill_of_materials_is_valid_and_the_same_in_every_checkout(project, acme):
    commit = acme.commit({"LICENSE": MIT, "plugin-loom.yaml": "version: 2\n"}, tag="v1.0.0")
    project.git("config", "--global", f"url.{acme.path.as_uri()}.insteadOf", "git@github.com:Acme/skills.git")
    project.use_newest("core: [review, commits]", rest="extends: [{repo: ../acme}]")
    project.edit("plugin-loom.yaml", "repo: ../acme\n", "repo: git@github.com:Acme/skills.git\n")
    project.write({".plugin-loom/local-skills/mine/SKILL.md": skill("mine", extra="license: ISC\n")})
    project.ok("add", "--mcp", "db", "--url", "https://db.invalid", "--yes")
    project.ok("override", "replace", "acme/review", "--reason", "Audited.")
    text = project.ok("list", "--format", "cyclonedx").out
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None

    parts = {part["bom-ref"]: part for part in json.loads(text)["components"]}
    assert list(parts) == ["base:acme", "acme/commits", "acme/review", "mine", "project/mcp:db"]
    review = parts["acme/review"]
    assert review["purl"] == f"pkg:github/acme/skills@{commit}#skills/review"
    assert (review["licenses"], parts["mine"]["licenses"]) == ([{"expression": "MIT"}], [{"expression": "ISC"}])
    assert "Audited." in review["pedigree"]["notes"]
    assert review["components"][0]["hashes"][0]["content"] == project.lock["skills"]["acme/review"]["files"]["SKILL.md"]

    clone = project.clone()
    clone.ok("disable", "acme/commits", "--personal")
    assert clone.ok("list", "--format", "cyclonedx").out == text
