"""Text and its line ends."""

import codecs
import re

from plugin_loom.base.errors import Place, failure


def is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data


def encode_like(original: bytes | None, text: str) -> bytes:
    """Encode the new text of a file. It keeps its BOM, which decoding took off."""
    has_bom = original is not None and original.startswith(codecs.BOM_UTF8)
    return text.encode("utf-8-sig" if has_bom else "utf-8", "surrogateescape")


def without_bom(data: bytes) -> bytes:
    """Take the BOM off a patch, which is not decoded, as it can quote files in any encoding."""
    return data.removeprefix(codecs.BOM_UTF8)


def to_lf(data: bytes) -> bytes:
    return re.sub(rb"(?<!\r)\r+\n", b"\n", data) if b"\r\n" in data else data


def newline_of(text: str) -> str:
    """The line end that most of a text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def lines_of(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only a line feed ends one, as in git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def decode(data: bytes, file: str) -> str:
    """The UTF-8 text of a file of the project, with its BOM if it has one."""
    return decode_for(f"`{file}`", data, file)


def decode_for(subject: str, data: bytes, file: str | None = None) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as bad:
        line = data.count(b"\n", 0, bad.start) + 1
        where = "" if file else f" (line {line})"
        raise failure(
            "not-utf8", f"{subject} is not UTF-8 text{where}", Place(file, line), "save it as UTF-8"
        ) from None


def has_conflict(text: str) -> bool:
    return bool(re.search(r"^<{7}", text, re.MULTILINE))


def conflict_sides(text: str) -> tuple[str, str]:
    """Our version and theirs, of a text with git's conflict markers."""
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
