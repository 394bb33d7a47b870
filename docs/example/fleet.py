"""Say which projects are behind their base, or break its policy. Usage: fleet.py FOLDER..."""

import json
import subprocess
import sys
from typing import Any


def ask(folder: str, command: str) -> Any:
    words = ["plugin-loom", command, "--json", "--cwd", folder]
    return json.loads(subprocess.run(words, capture_output=True, check=False).stdout)


def findings(folder: str) -> list[str]:
    bases = [source for source in ask(folder, "outdated").get("sources", []) if source["id"].startswith("base:")]
    found = [f"{base['id']} is behind {base['candidate']}" for base in bases if base["outdated"]]
    found += [f"{base['id']} could not be checked" for base in bases if not base["reachable"]]
    errors = [problem for problem in ask(folder, "check")["problems"] if problem["severity"] == "error"]
    found += [f"{problem['code']}: {problem['message']}" for problem in errors]
    return found if bases else ["extends no base", *found]


if __name__ == "__main__":
    report = {folder: findings(folder) for folder in sys.argv[1:]}
    for name, lines in report.items():
        for line in lines or ["in order"]:
            print(f"{name}: {line}")
    sys.exit(any(report.values()))
