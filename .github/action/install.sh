#!/usr/bin/env bash
# Installs the plugin-loom that this action comes with, and puts it on PATH for the job's later steps.
set -euo pipefail

venv=$RUNNER_TEMP/plugin-loom
"$PYTHON" -m venv "$venv"
programs=$venv/bin
[ -d "$programs" ] || programs=$venv/Scripts
"$programs/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

# Only this one program goes on PATH, so that the job keeps its own Python.
mkdir -p "$venv/path"
cp "$programs"/plugin-loom* "$venv/path/"
echo "$venv/path" >> "$GITHUB_PATH"
echo "PLUGIN_LOOM_CACHE_DIR=$RUNNER_TEMP/plugin-loom-cache" >> "$GITHUB_ENV"
