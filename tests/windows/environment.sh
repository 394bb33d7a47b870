# Shared by the scripts of this folder. LOOM_TEST_WINE names where Wine's files are kept.
HERE=$(cd "$(dirname "$0")" && pwd)
REPOSITORY=$(cd "$HERE/../.." && pwd)
TOP=$(realpath --canonicalize-missing "${LOOM_TEST_WINE:-$REPOSITORY/.wine}")

export WINEPREFIX="$TOP/prefix" WINEARCH=win64 WINEDEBUG=-all
# Wine would otherwise offer to download .NET and a browser, and add entries to the desktop's menu.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe="
# Wine reads the names of files in the locale's encoding.
export LC_ALL=C.UTF-8
