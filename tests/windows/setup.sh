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
}

make_python() {
    if ! command -v micromamba >/dev/null; then
        echo "install micromamba first: it fetches the Windows build of Python" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$TOP/python" --platform win-64 --channel conda-forge python=3.11
}

make_packages() {
    python3 "$HERE/requirements.py" >"$TOP/requirements.txt"
    python3 -m pip install --quiet --disable-pip-version-check --no-warn-conflicts --no-compile --target "$TOP/packages" \
        --platform win_amd64 --python-version 3.11 --only-binary :all: --requirement "$TOP/requirements.txt"
}

# With the machine's own apt sources, read as sources of code. The machine's apt settings stay as they are.
fetch_git_source() {
    mkdir -p parts lists/partial
    if [ -f /etc/apt/sources.list.d/debian.sources ]; then
        sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >parts/debian.sources
    else
        sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >parts/debian.list
    fi
    set -- -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/parts" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD"
    apt-get "$@" update
    apt-get "$@" source --download-only git
    tar --extract --strip-components=1 --file git_*.orig.tar.xz
}

make_git() {
    mkdir -p "$TOP/git/build" "$TOP/git/bin" "$TOP/git/share/git-core/templates"
    cd "$TOP/git/build"
    fetch_git_source
    # The cross compiler's headers have names in lower case.
    sed -i -E 's/<(NTSecAPI|Psapi|tlHelp32)\.h>/<\L\1.h>/' wrapper.c compat/win32/trace2_win32_process_info.c
    # Wine's pipes can have no name.
    sed -i 's/name = nameinfo->Name.Buffer;/& if (!name) return;/' compat/winansi.c
    # There is no sh.exe, through which git would start the other end of a local fetch.
    direct='{ conn->use_shell = 0; strvec_pushl(\&conn->args, prog, path, NULL); }'
    sed -i "s/strvec_push(&conn->args, cmd.buf);/if (protocol == PROTO_SSH) & else $direct/" connect.c
    make --silent --jobs "$(nproc)" uname_S=MINGW MSYSTEM=MINGW64 CC=$CROSS-gcc AR=$CROSS-ar RC="$CROSS-windres -O coff" \
        CFLAGS="-O0 -w" LDFLAGS="-static -s" USE_LIBPCRE= NO_OPENSSL=1 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 git.exe
    for program in git git-upload-pack git-receive-pack; do
        cp git.exe "../bin/$program.exe"
    done
    cd "$TOP"
    rm -r git/build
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
once git
once prefix
once python
once packages "$(python3 "$HERE/requirements.py")"
