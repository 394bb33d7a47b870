#!/bin/sh
# Builds git for Windows from Debian's source: `git.sh FOLDER CURL`, where CURL holds a Windows libcurl.
set -eu
FOLDER=$1 CURL=$2
CROSS=x86_64-w64-mingw32

# With the machine's own apt sources, read as sources of code. The machine's apt settings stay as they are.
fetch_source() {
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

adapt_source() {
    # The cross compiler's headers have names in lower case.
    sed -i -E 's/<(NTSecAPI|Psapi|tlHelp32)\.h>/<\L\1.h>/' wrapper.c compat/win32/trace2_win32_process_info.c
    # Wine's pipes can have no name.
    sed -i 's/name = nameinfo->Name.Buffer;/& if (!name) return;/' compat/winansi.c
    # There is no sh.exe, through which git would start the other end of a local fetch. That shell also turns the
    # `/C:/x` of a file URL into `C:/x`.
    path="path + (*path == '\/' \&\& has_dos_drive_prefix(path + 1))"
    direct="{ conn->use_shell = 0; strvec_pushl(\&conn->args, prog, $path, NULL); }"
    sed -i "s/strvec_push(&conn->args, cmd.buf);/if (protocol == PROTO_SSH) & else $direct/" connect.c
    # Wine takes most of a process's time to load user32.dll. Only the stack protector and window messages need it.
    sed -i 's/-fstack-protector-strong//' config.mak.uname
    sed -i -e 's/MsgWaitForMultipleObjects (/WaitForMultipleObjects (/; s/wait_timeout, QS_ALLINPUT/wait_timeout/' \
        -e 's/PeekMessage (.*PM_REMOVE)/0/; /TranslateMessage/d; /DispatchMessage/d' compat/poll/poll.c
}

build() {
    # Wine maps a program whose sections are aligned to pages, and has to copy any other.
    make --silent --jobs "$(nproc)" uname_S=MINGW MSYSTEM=MINGW64 CC=$CROSS-gcc AR=$CROSS-ar RC="$CROSS-windres -O coff" \
        CFLAGS="-O0 -w" LDFLAGS="-static -s -Wl,--file-alignment=4096" \
        CURL_CFLAGS="-I$CURL/include" CURL_LDFLAGS="$CURL/lib/libcurl.lib" CURL_CONFIG=true \
        USE_LIBPCRE= NO_OPENSSL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 git.exe git-remote-http.exe git-http-backend.exe
}

mkdir -p "$FOLDER/build" "$FOLDER/bin" "$FOLDER/share/git-core/templates"
cd "$FOLDER/build"
fetch_source
adapt_source
build
cp git.exe git-remote-http.exe git-http-backend.exe ../bin
cd ../bin
cp git.exe git-upload-pack.exe
cp git.exe git-receive-pack.exe
cp git-remote-http.exe git-remote-https.exe
rm -r ../build
