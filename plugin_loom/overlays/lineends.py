"""Patches and merges work on LF text; a file then gets its own line ends back."""

from difflib import SequenceMatcher

from plugin_loom.base.text import to_lf


def byte_lines(data: bytes) -> list[bytes]:
    *whole, last = data.split(b"\n")
    lines = [line + b"\n" for line in whole]
    if last:
        lines.append(last)
    return lines


def to_crlf(data: bytes) -> bytes:
    return data.replace(b"\n", b"\r\n")


def like(original: bytes, changed: bytes) -> bytes:
    """Give the LF text `changed` the line ends of `original`. If those are mixed, unchanged lines keep theirs."""
    plain = to_lf(original)
    if plain == original:
        return changed
    if to_crlf(plain) == original:
        return to_crlf(changed)
    old = byte_lines(original)
    new = byte_lines(changed)
    mostly_crlf = 2 * original.count(b"\r\n") > len(old)
    result = byte_lines(to_crlf(changed) if mostly_crlf else changed)
    for source, target, size in SequenceMatcher(None, byte_lines(plain), new).get_matching_blocks():
        result[target : target + size] = old[source : source + size]
    return b"".join(result)
