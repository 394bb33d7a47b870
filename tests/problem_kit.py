"""Reading a command's problems by their codes, as their wording may change."""


def errors(project, *arguments, code=1):
    """The codes of a command that must fail and change nothing."""
    before = project.snapshot()
    result = project.run(*arguments, "--json")
    assert result.code == code, result.out + result.err
    assert project.snapshot() == before
    return _codes(result, "error")


def warnings(project, *arguments):
    """The codes of a command that must succeed."""
    return _codes(project.ok(*arguments, "--json"), "warning")


def _codes(result, severity):
    return sorted({problem["code"] for problem in result.json["problems"] if problem["severity"] == severity})
