# Written by plugin-loom. The launcher reads this file once it has read the variables of one hook or server.

if [ -n "$plugin" ]; then
    export PLUGIN_ROOT="$root/.plugin-loom/plugins/$plugin" PLUGIN_DATA="$root/.plugin-loom/data/$plugin"
    export CLAUDE_PLUGIN_ROOT="$PLUGIN_ROOT" CLAUDE_PLUGIN_DATA="$PLUGIN_DATA"
    [ -d "$PLUGIN_DATA" ] || mkdir -p "$PLUGIN_DATA"
fi
if [ ! -f "$root/.plugin-loom/data/.gitignore" ]; then
    mkdir -p "$root/.plugin-loom/data" && echo '*' >"$root/.plugin-loom/data/.gitignore"
fi

if [ "$client" = server ]; then
    shift 4
    . "$launch/server.sh"
fi
. "$launch/hook.sh"
