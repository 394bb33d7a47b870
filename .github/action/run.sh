#!/usr/bin/env bash
# Runs the action's command. The inputs come as variables, and no shell reads them as code.
set -euo pipefail

case $COMMAND in
    check) words=(check --format github) ;;
    sync) words=(sync --locked) ;;
    *)
        echo "::error::the input 'command' must be check or sync"
        exit 2
        ;;
esac
set -f
# shellcheck disable=SC2086 # The options are meant to be split into words.
exec plugin-loom "${words[@]}" $ARGS
