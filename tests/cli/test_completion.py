import shutil

import pytest


@pytest.fixture
def offered(project, acme, monkeypatch):
    project.use("core: [review]\ncatalogs: {qa: [testing]}")
    project.ok("sync")
    project.ok("add", "-g", acme.path, "--as", "mine", "--skill", "planning", "-y")
    shutil.move(acme.path, acme.path.with_name("gone"))

    def offered(line):
        words = f"plugin-loom {line}"
        monkeypatch.setenv("_PLUGIN_LOOM_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(len(words.split(" ")) - 1))
        result = project.ok()
        assert result.err == ""
        return result.out.split()

    return offered


def test_sources_catalogs_and_skills_are_offered_with_the_source_out_of_reach(offered):
    assert offered("update ") == offered("link a") == ["acme"]
    assert offered("enable ") == offered("disable acme/") == ["acme/qa"]
    assert offered("disable --personal ") == ["acme/review"]
    assert offered("override patch ") == ["acme/review", "acme/testing"]
    assert offered("why re") == ["review"]
    assert offered("add acme --skill ") == ["commits", "planning", "review", "testing"]
    assert offered("remove -g ") == ["mine", "mine/planning"]


def test_broken_config_offers_nothing(offered, project):
    project.write({"plugin-loom.yaml": "["})
    assert offered("update ") == []
