# Written by plugin-loom. Runs a hook: by itself where it needs no translation, and otherwise through the adapter.
# The hook's own file has set $command, $timeout and $renamed, and has defined `has_scope`.

shell=$(command -v bash) || shell=sh

# Succeeds if Claude Code itself has called, and the hook takes its input as it is.
is_native() {
    [ "$client" = claude ] && [ -n "$command" ] && [ -n "$CLAUDE_PROJECT_DIR" ] && [ -z "$COPILOT_CLI" ] || return 1
    case $input in
        *'"timestamp"'* | *'"cursor_version"'*) return 1 ;;
        '{'*'"hook_event_name"'*'}') ;;
        *) return 1 ;;
    esac
    for word in $renamed; do
        case $input in *"$word"*) return 1 ;; esac
    done
}

# Succeeds if Claude Code was started in a scope of the hook. The adapter judges every other case.
began_in_scope() {
    has_scope . && return
    began=$(cd "$CLAUDE_PROJECT_DIR" && pwd -P) && has_scope "${began#"$root"/}"
}

if is_native && began_in_scope; then
    if [ -z "$timeout" ]; then
        printf '%s\n' "$input" | "$shell" -c "$command"
        exit
    fi
    # The entry's timeout leaves room for a repair, so the hook's own is kept here. macOS has no `timeout`.
    if command -v timeout >/dev/null; then
        printf '%s\n' "$input" | timeout -s KILL "$timeout" "$shell" -c "$command"
        exit
    fi
fi

# The adapter exits with 100 plus the status for the client. Any other status means that this Python does not work.
for python in python3 python py; do
    command -v $python >/dev/null || continue
    printf '%s\n' "$input" | $python -I -S "$launch/adapter/start.py" "$root" "$name.$digest" "$client" "$shell"
    case $? in
        100) exit 0 ;;
        101) exit 1 ;;
        102) exit 2 ;;
        103) cannot_run 'the adapter failed. Run `plugin-loom sync` in the project' ;;
    esac
done
cannot_run 'it needs Python 3.9 or later. Put `python3` on PATH'
