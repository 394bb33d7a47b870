"""Starting a plugin's server or hook from a committed file: in any clone, from any folder, with only git on PATH.

No client has a variable for the project's root, so the entry is a git alias. Git runs it in its own shell, which it has
on Windows too. The alias walks up to the lock, and hands over to a script that `sync` writes. It names no variable with
`$`, as clients would fill that in first.
"""

from plugin_loom.base.filenames import LOCK, PLUGINS
from plugin_loom.base.paths import join
from plugin_loom.base.trees import File
from plugin_loom.components.component import Component

LAUNCH = f"{PLUGINS}/.launch"
NOT_SYNCED = "plugin-loom: run plugin-loom sync in this project"

_COMMON = """\
# Written by plugin-loom. Sets up the plugin whose folder below `plugins` is in $plugin, if any.
project=$PWD
start=${PLUGIN_LOOM_START:-$project}
# What git adds for an alias would lead the plugin's own git commands astray.
unset PLUGIN_LOOM_START GIT_PREFIX GIT_DIR GIT_WORK_TREE GIT_CONFIG_PARAMETERS
if [ -n "$plugin" ]; then
    export PLUGIN_ROOT="$project/.plugin-loom/plugins/$plugin"
    export PLUGIN_DATA="$project/.plugin-loom/data/$plugin"
    export CLAUDE_PLUGIN_ROOT="$PLUGIN_ROOT" CLAUDE_PLUGIN_DATA="$PLUGIN_DATA"
    mkdir -p "$PLUGIN_DATA"
    [ -f .plugin-loom/data/.gitignore ] || echo '*' > .plugin-loom/data/.gitignore
fi
"""

_SERVER = """\
# Written by plugin-loom. Usage: server.sh PLUGIN FOLDER [NAME=VALUE]... -- COMMAND [ARGUMENT]...
plugin=${1#.}
shift
. .plugin-loom/plugins/.launch/common.sh

# Puts $2 for each $1 in $word.
fill() {
    rest=$word
    word=
    while [ "${rest#*"$1"}" != "$rest" ]; do
        word=$word${rest%%"$1"*}$2
        rest=${rest#*"$1"}
    done
    word=$word$rest
}

for word do
    shift
    fill @PLUGIN_ROOT@ "$PLUGIN_ROOT"
    fill @PLUGIN_DATA@ "$PLUGIN_DATA"
    fill @PROJECT_ROOT@ "$project"
    set -- "$@" "$word"
done
case $1 in
    .) cd "$start" || exit ;;
    "${PLUGIN_DATA:-.}"/*) mkdir -p "$1" && cd "$1" || exit ;;
    *) cd "$1" || exit ;;
esac
shift
while [ "$1" != -- ]; do
    export "$1"
    shift
done
shift
exec "$@"
"""


def through_git(script: str, if_not_synced: str) -> list[str]:
    """Return the words that run a script of `LAUNCH` from the project's root. More words become its arguments."""
    path = f"{LAUNCH}/{script}.sh"
    steps = [
        'cd "./$(printenv GIT_PREFIX)"',
        'export PLUGIN_LOOM_START="$(pwd)"',
        f"until [ -f {LOCK} ] || [ . -ef .. ]; do cd ..; done",
        f"if [ ! -f {path} ]; then {if_not_synced}; fi",
        f"exec sh {path}",
    ]
    return ["git", "-c", f"alias.plugin-loom-run=!{'; '.join(steps)}", "plugin-loom-run"]


def plugin_path(component: Component) -> str:
    """Return the folder of a component's plugin below `PLUGINS`."""
    return join(str(component.key.source), component.plugin_folder)


def script_file(text: str) -> File:
    return File.of(text.encode())


COMMON_SCRIPT = {"common.sh": script_file(_COMMON)}
SERVER_SCRIPT = {"server.sh": script_file(_SERVER)}
