#!/bin/sh
# Starts a hook or a server for an agent client. `plugin-loom sync` writes this file; commit it.
# Usage: run FOLDER NAME DIGEST [CLIENT | server ARGUMENT...]
root=$(CDPATH= cd -- "${0%/*}/.." && pwd -P)
launch=$root/.plugin-loom/plugins/.launch
cd -- "$1" 2>/dev/null || cd -- "$root"
name=$2 digest=$3 client=${4:-claude}

# Find the entry in run.list, which has what this commit runs. After a merge conflict, both sides count.
current= role= marks=
while read -r listed its_digest its_role its_marks; do
    if [ "$listed" = "$name" ] && [ "$current" != "$digest" ]; then
        current=$its_digest role=$its_role marks=$its_marks
    fi
done 2>/dev/null <"$root/.plugin-loom/run.list"

# The entry can belong to a project further up in the same repository.
above=$root
while [ "$current" != "$digest" ] && [ -n "$above" ] && [ ! -e "$above/.git" ]; do
    above=${above%/*}
    if grep -qs "^$name $digest " "$above/.plugin-loom/run.list"; then
        shift
        exec sh "$above/.plugin-loom/run" . "$@"
    fi
done

[ "$client" = server ] || input=$(cat)

# A guard that cannot run stops the call. Any other hook only says so.
cannot_run() {
    message="plugin-loom: $name cannot run, as $1."
    if [ "$client" = server ]; then
        echo "$message" >&2
        exit 1
    fi
    if [ "$role" != guard ] || [ "$PLUGIN_LOOM_HOOKS" = optional ]; then
        echo "{\"systemMessage\": \"$message\"}"
        exit 0
    fi
    message="$message To work without it, start the client with PLUGIN_LOOM_HOOKS=optional."
    ask="\"permissionDecision\": \"ask\", \"permissionDecisionReason\": \"$message\""
    case $client:$input in
        *'"cursor_version"'* | codex:* | cursor:* | gemini:* | opencode:*) echo "$message" >&2 && exit 2 ;;
        copilot:*) echo "{$ask}" ;;
        *) echo "{\"hookSpecificOutput\": {\"hookEventName\": \"PreToolUse\", $ask}}" ;;
    esac
    exit 0
}

# The files are ignored by git, so a new clone or worktree lacks them, and a pull can outdate them.
has_files() {
    [ -f "$launch/$name.$current.sh" ] && . "$launch/$name.$current.sh" && [ -e "$root/$needs" ]
}

# The subshell ends a repair that takes more than 60 seconds.
restore() {
    plugin-loom restore --project-root "$root" &
    restoring=$!
    (trap 'kill $!; exit' TERM; sleep 60 & wait; kill $restoring) &
    wait $restoring
    kill $!
} </dev/null >/dev/null 2>&1

if [ ! -f "$root/.plugin-loom/run.list" ]; then
    case $name in *.pre-* | *.allow | *.tools) role=guard ;; esac
    cannot_run '.plugin-loom/run.list is missing. Run `plugin-loom sync` in the project, and commit that file'
fi

# An entry that is not listed is left over from another branch.
if [ -z "$current" ]; then
    [ "$client" = server ] && cannot_run 'the project no longer has it'
    exit 0
fi

# An entry that keeps a restriction concerns only an input that has all of its marks.
for mark in $marks; do
    case $input in *"$mark"*) ;; *) exit 0 ;; esac
done

has_files || restore
has_files || cannot_run 'its files are missing. Install plugin-loom, and run `plugin-loom sync` in the project'
[ "$current" = "$digest" ] || cannot_run 'it has changed. Run `plugin-loom sync`, and restart the client'
. "$launch/start.sh"
