import re
from pathlib import Path

import pytest
import yaml

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.clients.known import known_clients
from plugin_loom.kinds.known import parse_key
from plugin_loom.project import config_reader, layer_reader

SOURCE = "version: 1\nsources:\n  - id: acme\n    repo: ../acme\n"
CLEAN = f"# Équipe 😀\n{SOURCE}    ref: v1.0.0\n    core: [review]\n    catalogs:\n      qa:\n        - testing\n"


def read_config(text):
    return config_reader.combined([layer_reader.read_layer(text, known_clients())])


def problems(text):
    with pytest.raises(PluginLoomError) as failed:
        raise PluginLoomError(*read_config(text).problems)
    return failed.value.problems


def test_the_example_loads_with_every_key():
    config = read_config((Path(__file__).parents[2] / "plugin-loom.yaml.example").read_text(encoding="utf-8"))
    acme = config.sources["acme"]
    assert (acme.ref, acme.path, acme.aliases[parse_key("acme/acme-testing")].target) == (
        "v2.3.0",
        "plugins/backend",
        "testing",
    )
    assert [str(entry.key) for entry in config.core] == ["acme/review", "acme/commits", "project/mcp:docs"]
    assert [entry.key.entry for entry in config.catalogs["acme/qa"]] == ["acme-testing", "mcp:browser"]
    assert [override.mode for override in config.overrides.values()] == ["extend", "patch", "replace"]
    assert [target.name or target.path for target in config.targets] == ["claude", "codex", "my/skills"]
    assert (config.budget.chars, config.budget.skills, config.commit_targets, config.problems) == (8000, 40, False, ())


@pytest.mark.parametrize("ref", ["1.10", "0123456", "2026-13-45", "1e3", "no", "1_000", "0x1F", "12345678"])
def test_a_ref_means_what_was_typed(ref):
    assert read_config(f"{SOURCE}    ref: {ref}\n").sources["acme"].ref == ref


def test_names_that_yaml_takes_for_other_types_stay_names():
    config = read_config(f"{SOURCE}    catalogs:\n      on: [no, 007, null]\n      1.10: []\n")
    assert {key: [entry.key.entry for entry in entries] for key, entries in config.catalogs.items()} == {
        "acme/on": ["no", "007", "null"],
        "acme/1.10": [],
    }


def test_empty_keys_are_empty():
    config = read_config("version: 1\nsources:\ncore:\noverrides: ~\ntargets: null\nbudget:\nrootAgentFile:\n")
    assert (config.sources, config.core, config.overrides, config.targets) == ({}, [], {}, ())
    assert config.root_agent_file == "AGENTS.md"


def test_anchors_aliases_and_merges_work():
    config = read_config(
        "version: 1\nsources:\n  - &base\n    id: a\n    repo: ../a\n    core: &both [x, y]\n"
        "  - <<: *base\n    id: b\n    catalogs: {qa: *both}\n"
    )
    assert config.sources["b"].repo == "../a"
    assert [str(entry.key) for entry in config.catalogs["b/qa"]] == ["b/x", "b/y"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n"),
        CLEAN.rstrip(),
        CLEAN.replace("# Équipe 😀", "---") + "...\n",
        CLEAN.replace("../acme", '"../acme"').replace("version: 1", "'version': '1'"),
    ],
)
def test_ordinary_spellings_read_alike(text):
    assert read_config(text) == read_config(CLEAN)


def test_paths_read_as_people_type_them():
    config = read_config(f"{SOURCE}    path: ./my plugins/é/\noverrides:\n  acme/x: {{mode: patch, path: a\\b.patch}}")
    assert (config.sources["acme"].path, config.overrides[parse_key("acme/x")].path) == ("my plugins/é", "a/b.patch")


@pytest.mark.parametrize(
    ("text", "line", "message", "hint"),
    [
        ("", 1, "the file has no `version`", "add `version: 2`"),
        ("- a\n", 1, "the file must be a mapping", ""),
        ("version: 3\nfuture: 1\n", 1, "has version 3", "upgrade"),
        ("version: 1\nsorces: []\n", 2, "unknown key `sorces`", "did you mean `sources`?"),
        (f"{SOURCE}    catalog: {{}}\n", 5, "unknown key `catalog`", "did you mean `catalogs`?"),
        (f"{SOURCE}    ref: a\n    ref: b\n", 6, "duplicate key `ref`, first on line 5", "keep one"),
        (f"{SOURCE}core:\n  - acme/a\ncore: []\n", 7, "duplicate key `core`, first on line 5", "keep one"),
        (f"{SOURCE}  - id: ACME\n    repo: ../b\n", 5, "two sources have the id `ACME`", "rename"),
        (f"{SOURCE}  - repo: ../b\n", 5, "`sources[1]` has no `id`", ""),
        (f"{SOURCE}\tref: a\n", 5, "indented with a tab", ""),
        (f"{SOURCE}    core: [a\ncore: []\n", 6, "not valid YAML", "bracket"),
        (f"{SOURCE}<<<<<<< ours\n=======\n>>>>>>> theirs\n", 5, "not valid YAML", "merge conflict"),
        (f"```yaml\n{SOURCE}```\n", 1, "a Markdown code fence", "delete"),
        (f"{SOURCE}---\nversion: 1\n", 5, "a second document", ""),
        (f"{SOURCE}    core: *none\n", 5, "`*none` has no anchor", ""),
        (f"{SOURCE}    core: &me [*me]\n", 5, "`*me` has no anchor", ""),
        (f"{SOURCE}    ref: a\0\n", 5, "control character", ""),
        (f"{SOURCE}\xa0\xa0\xa0\xa0ref: a\n", 5, "no-break space", "plain spaces"),
        (f"{SOURCE}    core: review\n", 5, "`sources[0].core` must be a list", "`[review]`"),
        (f"{SOURCE}    core:\n      - mcp: browser\n", 6, "`sources[0].core[0]` must be text", "`mcp:browser`"),
        (f"{SOURCE}    core: [Code Review]\n", 5, "cannot be a skill's name", "`code-review`"),
        (f"{SOURCE}    core: ['mcp:a/b']\n", 5, "an MCP server with a `/` in its name", ""),
        (f"{SOURCE}    core: [acme/review]\n", 5, "cannot be a skill's name", "without the source's id"),
        (f"{SOURCE}    catalogs:\n      my qa: []\n", 6, "the key `my qa` must be one word", ""),
        (f"{SOURCE}    catalogs:\n      qa(old): []\n", 6, "the key `qa(old)` must be one word", ""),
        (f"{SOURCE}    path: ../up\n", 5, "leaves the repository", ""),
        (f"{SOURCE}    allowHiddenText: maybe\n", 5, "must be true or false", ""),
        ('version: 1\nsources: [{id: "abc\\n", repo: a}]\n', 2, "must be one word", ""),
        (f"{SOURCE}core: [review]\n", 5, "must have the form source/skill", ""),
        (f"{SOURCE}core:\n  - acme/a\n  - acem/b\n", 7, "`acem/b` names no source", "did you mean `acme`?"),
        (f"{SOURCE}overrides:\n  acme/a: {{mode: extnd, path: a}}\n", 6, "cannot be `extnd`", "`extend`"),
        (f"{SOURCE}overrides:\n  acme/a: {{mode: replace, path: a}}\n", 6, "has no `reason`", ""),
        (f"{SOURCE}overrides:\n  acme/a: {{mode: replace, path: a, reason: ' '}}\n", 6, "must not be empty", ""),
        (f"{SOURCE}targets: [claud]\n", 5, "cannot be `claud`", "did you mean `claude`?"),
        (f"{SOURCE}targets:\n  - .kiro/skills\n", 6, "is written `{path: FOLDER}`", ""),
        (f"{SOURCE}budget:\n  chars: 0\n", 6, "must be at least 1", ""),
        (f"{SOURCE}budget:\n  chars: 8k\n", 6, "must be a whole number", ""),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, message, hint):
    (problem,) = problems(text)
    assert (problem.file, problem.line) == ("plugin-loom.yaml", line)
    assert message in problem.message
    assert hint in (problem.hint or "")


@pytest.mark.parametrize("path", ["../x", "/x", "C:/x", "a/../../x", ".git/x", ".", ".plugin-loom/effective/x"])
@pytest.mark.parametrize(
    "entry", ["overrides: {acme/a: {mode: extend, path: '%s'}}", "targets: [{path: '%s'}]", "rootAgentFile: '%s'"]
)
def test_paths_stay_inside_the_project(entry, path):
    assert [(problem.code, problem.line) for problem in problems(SOURCE + entry % path)] == [("unsafe-path", 5)]


@pytest.mark.parametrize("ref", ["--upload-pack=x", "-x", "+main", "a:b", "a..b", "main^", "a b", "v1.*", "@{1}"])
def test_a_ref_that_git_could_take_for_something_else_is_refused(ref):
    assert [(problem.code, problem.line) for problem in problems(f"{SOURCE}    ref: '{ref}'")] == [("bad-ref", 5)]


@pytest.mark.parametrize("repo", ["--upload-pack=x", "ext::x", "ssh://-oX=y/a", "git@-oX=y:a"])
def test_a_repo_that_git_could_take_for_an_option_is_refused(repo):
    assert [problem.code for problem in problems(SOURCE.replace("../acme", repo))] == ["bad-repo"]


@pytest.mark.parametrize(
    "repo",
    [
        "https://me:SECRET@git.invalid/a.git",
        "https://me:SE/CRET@git.invalid/a.git",
        "https://ghp_SECRET@git.invalid/a.git",
        "https://SECRET0123456789abcdef@git.invalid/a.git",
        "https://git.invalid/a.git?private_token=SECRET",
        "ssh://me:SECRET@git.invalid/a.git",
        "me:SECRET@git.invalid:a.git",
    ],
)
def test_a_secret_in_a_url_is_refused_and_not_echoed(repo):
    (problem,) = problems(SOURCE.replace("../acme", repo))
    assert (problem.code, problem.line) == ("repo-credentials", 4)
    assert "credential helper" in problem.hint
    assert "CRET" not in repr(problem)


@pytest.mark.parametrize(
    "repo",
    [
        "git@git.invalid:a/b.git",
        "ssh://git@git.invalid:2222/a.git",
        "https://git.invalid:8443/a@b.git",
        "https://me@git.invalid/team/a.git",
        "https://contoso-engineering-2024@git.invalid/contoso-engineering-2024/p/_git/a",
        "C:\\my skills",
    ],
)
def test_a_url_without_a_secret_is_kept_as_written(repo):
    assert read_config(SOURCE.replace("../acme", repo)).sources["acme"].repo == repo


def test_every_mistake_is_reported_at_once_and_nothing_changes(project):
    project.configure("sorces: []\ntargets: [claud]\n")
    assert project.fails("sync") == (
        "error: unknown key `sorces`\n  at plugin-loom.yaml:2\nhint: did you mean `sources`?\n"
        "error: `targets[0]` cannot be `claud`\n  at plugin-loom.yaml:3\nhint: did you mean `claude`?\n"
    )


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1)])
def test_a_config_that_is_not_utf8_is_named(project, encoding, line):
    project.write({"plugin-loom.yaml": "version: 1\n# Équipe\n".encode(encoding)})
    assert project.fails("sync") == (
        f"error: `plugin-loom.yaml` is not UTF-8 text\n  at plugin-loom.yaml:{line}\nhint: save it as UTF-8\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        "sources: foo",
        "sources: {id: acme}",
        "sources: [acme/skills]",
        "policy: foo",
        "budget: 500",
        "accept: [foo]",
        "targets: {claude: true}",
        "targets: claude, codex",
        "sources: [{id: acme, repo: x}]\noverrides: foo",
        "sources: [{id: acme, repo: x}]\noverrides: {acme/review: patch}",
        "sources: [{id: acme, repo: x, catalogs: [qa]}]",
        "sources: [{id: acme, repo: x, aliases: foo}]",
        "sources: [{id: acme, repo: x, core: '*'}]",
        "sources: [{id: acme, servers: [docs]}]",
        "sources: [{id: acme, servers: {docs: foo}}]",
    ],
)
def test_the_hint_for_a_value_of_the_wrong_shape_is_one_that_works(text):
    with pytest.raises(PluginLoomError) as failed:
        read_config(f"version: 2\n{text}\n")
    [problem] = failed.value.problems
    *above, last = re.findall(r"[^.\[\]]+", problem.message.split("`")[1])
    data = holder = yaml.safe_load(text)
    for step in above:
        holder = holder[int(step) if step.isdigit() else step]
    holder[int(last) if last.isdigit() else last] = yaml.safe_load(problem.hint.split("`")[1])
    assert read_config(yaml.safe_dump({"version": 2, **data})).problems == ()


def test_a_config_keeps_its_bom_through_an_edit(acme, project):
    project.use()
    project.write({"plugin-loom.yaml": "\ufeff" + project.read("plugin-loom.yaml")})
    project.ok("add", "acme", "--skill", "testing", "--yes")
    assert project.read("plugin-loom.yaml").startswith("\ufeffversion")
    assert project.effective() == ["review", "testing"]
