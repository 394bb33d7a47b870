#!/bin/bash
# The Windows Python, with this checkout, its dependencies and the Windows git: `python.sh -m plugin_loom sync`.
set -eu -o pipefail
. "$(dirname "$0")/environment.sh"

export WINEPATH="Z:$TOP/git/bin;Z:$TOP/python;Z:$TOP/python/Library/bin;Z:$TOP/curl/Library/bin"
export PYTHONPATH="Z:$REPOSITORY;Z:$HERE/site"
export LOOM_TEST_PACKAGES="Z:$TOP/packages"
# Compiling on every start would take most of the time of a test that starts Python.
export PYTHONPYCACHEPREFIX="Z:$TOP/bytecode"
unset PYTHONDONTWRITEBYTECODE

# Starting Wine's server takes seconds, so it stays for a minute. It must not hold on to the pipes below.
wineserver --persistent=60 </dev/null >/dev/null 2>&1 || true
wine wineboot </dev/null >/dev/null 2>&1

# Python under Wine cannot start with its output in a plain file.
{ wine "$TOP/python/python.exe" "$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat
