# Written by plugin-loom. Starts a server. Its arguments are: FOLDER [NAME=VALUE]... -- COMMAND [ARGUMENT]...

# The entry is a git alias. What git adds for an alias would lead the server's own git commands astray.
unset GIT_PREFIX GIT_DIR GIT_WORK_TREE GIT_CONFIG_PARAMETERS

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
    fill @PROJECT_ROOT@ "$root"
    set -- "$@" "$word"
done
case $1 in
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
