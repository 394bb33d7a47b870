"""Text and its line ends."""

import codecs
import re

from plugin_loom.base.errors import Place, failure


def is_binary(data: bytes) -> bool:
    """Tell a binary file as git does."""
    return b"\0" in data


def is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return not is_binary(data)


def encode_like(original: bytes | None, text: str) -> bytes:
    """Encode the new text of a file. It keeps its BOM, which decoding took off."""
    has_bom = original is not None and original.startswith(codecs.BOM_UTF8)
    return text.encode("utf-8-sig" if has_bom else "utf-8", "surrogateescape")


def without_bom(data: bytes) -> bytes:
    """Take the BOM off a patch, which is not decoded, as it can quote files in any encoding."""
    return data.removeprefix(codecs.BOM_UTF8)


def to_lf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\r+\n", b"\n", data) if b"\r\n" in data else data


def to_lf_if_text(data: bytes) -> bytes:
    return to_lf(data) if is_text(data) else data


def newline_of(text: str) -> str:
    """Return the line end that most of a text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def lines_of(text: str) -> list[str]:
    """Split a text into lines that keep their ends. Unlike `str.splitlines`, only a line feed ends one, as in git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def text_of(data: bytes, errors: str = "replace") -> str:
    """Decode a file without its BOM. By default, a byte that is not UTF-8 does not fail."""
    return data.decode("utf-8-sig", errors)


def decode(data: bytes, file: str) -> str:
    """Decode a file of the project, or fail if it is not UTF-8."""
    return decode_for(f"`{file}`", data, file)


def decode_for(subject: str, data: bytes, file: str | None = None) -> str:
    try:
        return text_of(data, "strict")
    except UnicodeDecodeError as bad:
        line = bad.object.count(b"\n", 0, bad.start) + 1
        where = "" if file else f" (line {line})"
        raise failure(
            "not-utf8", f"{subject} is not UTF-8 text{where}", Place(file, line), "save it as UTF-8"
        ) from None


def has_conflict(text: str) -> bool:
    return bool(re.search(r"^<{7}", text, re.MULTILINE))


def conflict_sides(text: str) -> tuple[str, str]:
    """Return our version and theirs, of a text with git's conflict markers."""
    ours: list[str] = []
    theirs: list[str] = []
    receivers = {"<<<<<<<": [ours], "|||||||": [], "=======": [theirs], ">>>>>>>": [ours, theirs]}
    current = [ours, theirs]
    for line in lines_of(text):
        if line[:7] in receivers:
            current = receivers[line[:7]]
            continue
        for side in current:
            side.append(line)
    return "".join(ours), "".join(theirs)
