# Shared by the scripts of this folder. LOOM_TEST_WINE names where Wine's files are kept.
HERE=$(cd "$(dirname "$0")" && pwd)
REPOSITORY=$(cd "$HERE/../.." && pwd)
TOP=$(realpath --canonicalize-missing "${LOOM_TEST_WINE:-$REPOSITORY/.wine}")

export WINEPREFIX="$TOP/prefix" WINEARCH=win64 WINEDEBUG=-all
# Wine would otherwise offer to download .NET and a browser, add entries to the desktop's menu, and start a console for
# each git that has no window.
# The C library is Microsoft's, which comes with Python: Wine's own gives no reason when a lock is taken.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,conhost.exe=;ucrtbase,taskkill.exe=native,builtin"
# Wine reads the names of files in the locale's encoding.
export LC_ALL=C.UTF-8
