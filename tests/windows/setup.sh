#!/bin/sh
# Sets up Wine, a Windows Python and a Windows git, on Debian with micromamba. What is already there is kept.
set -eu
. "$(dirname "$0")/environment.sh"
CROSS=x86_64-w64-mingw32

install_system_packages() {
    packages="wine wine64 gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev xz-utils"
    if dpkg --status $packages >/dev/null 2>&1; then
        return
    fi
    if [ "$(id -u)" != 0 ]; then
        echo "install these first: apt-get install --no-install-recommends $packages" >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
}

make_prefix() {
    wine wineboot --init
    wine winecfg -v win10
    # Wheels that are built with Rust need this library, which Wine 8 lacks.
    $CROSS-gcc -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" "$HERE/prng.c" -ladvapi32
    $CROSS-gcc -s -o "$WINEPREFIX/drive_c/windows/system32/taskkill.exe" "$HERE/taskkill.c"
}

fetch_windows_build() {
    if ! command -v micromamba >/dev/null; then
        echo "install micromamba first: it fetches the Windows builds of Python and curl" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$1" --platform win-64 --channel conda-forge "$2"
}

make_python() {
    fetch_windows_build "$TOP/python" python=3.11
}

make_curl() {
    fetch_windows_build "$TOP/curl" libcurl
}

make_packages() {
    python3 "$HERE/requirements.py" >"$TOP/requirements.txt"
    python3 -m pip install --quiet --disable-pip-version-check --no-warn-conflicts --no-compile --target "$TOP/packages" \
        --platform win_amd64 --python-version 3.11 --only-binary :all: --requirement "$TOP/requirements.txt"
}

make_git() {
    "$HERE/git.sh" "$TOP/git" "$TOP/curl/Library"
}

# Make the folder NAME, unless it was finished from the same INPUT.
once() {
    name=$1 input=${2:-}
    if [ -f "$TOP/$name.done" ] && [ "$(cat "$TOP/$name.done")" = "$input" ]; then
        return
    fi
    echo "setting up $TOP/$name"
    rm -rf "${TOP:?}/$name" "$TOP/$name.done"
    "make_$name"
    echo "$input" >"$TOP/$name.done"
}

mkdir -p "$TOP"
install_system_packages
once curl
once git "$(cksum <"$HERE/git.sh")"
once prefix "$(cat "$HERE"/*.c | cksum)"
once python
once packages "$(python3 "$HERE/requirements.py")"
