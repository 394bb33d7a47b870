"""What a remote's refs point at."""

import re
from collections.abc import Mapping
from typing import Literal

from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen

TAGS = "refs/tags/"
HEADS = "refs/heads/"
_USUAL_STYLES = [("v", "."), ("", ".")]
_VERSION = regex(
    r"(?P<prefix>.*?)(?P<number>\d{4}-\d\d-\d\d|\d{1,18}(?:\.\d{1,18})*)"
    r"(?P<prerelease>[-.]?(?:alpha|beta|rc|pre|preview|dev|next|canary|nightly|snapshot)(?:[-.]?\d[\w.-]*|\.[\w.-]+)?)?",
    re.IGNORECASE,
)


@frozen
class Revision:
    """The commit that a requested ref points at now. A pin is what the lock keeps of it."""

    commit: str
    kind: Literal["tag", "branch", "commit"]
    tip: str | None = None
    """The object that the remote advertises: for an annotated tag, not the commit."""
    shadows_branch: bool = False


@frozen
class Refs:
    ids: Mapping[str, str]
    default_branch: str | None

    @staticmethod
    def parse(listing: str) -> "Refs":
        default = re.search(rf"^ref: {HEADS}(\S+)\tHEAD$", listing, re.MULTILINE)
        ids = {name: found for found, name in re.findall(r"^([0-9a-f]{40})\t(\S+)$", listing, re.MULTILINE)}
        return Refs(ids, default[1] if default else None)

    def names(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self.ids if name.startswith(prefix) and not name.endswith("^{}")]

    def find(self, ref: str | None) -> Revision | None:
        """Find a ref by its exact name. As in git, a tag comes before a branch."""
        ref = ref or "HEAD"
        for name in (ref, f"refs/{ref}", TAGS + ref, HEADS + ref):
            if name in self.ids:
                commit = self.ids.get(f"{name}^{{}}", self.ids[name])
                shadows = self.ids.get(HEADS + ref, commit) != commit
                kind: Literal["tag", "branch"] = "tag" if name.startswith(TAGS) else "branch"
                return Revision(commit, kind, self.ids[name], shadows_branch=shadows)
        return None

    def releases(self) -> list[str]:
        """Return the tags that are like `v1.2.3`, the highest first."""
        return [version[0] for version in sorted(self._releases(_USUAL_STYLES), key=_rank, reverse=True)]

    def _releases(self, styles: list[tuple[str, str]]) -> list[re.Match[str]]:
        versions = filter(None, map(_VERSION.fullmatch, self.names(TAGS)))
        return [version for version in versions if not version["prerelease"] and _style(version) in styles]

    def newest_tag(self, ref: str | None) -> str | None:
        """Return the highest release in the style of the tag `ref`, or like `v1.2.3` for a branch or a commit."""
        tag = (ref or "").removeprefix(TAGS)
        own = _VERSION.fullmatch(tag) if TAGS + tag in self.ids else None
        styles = [_style(own)] if own else _USUAL_STYLES
        newest = max(self._releases(styles), key=_rank, default=None)
        if own and (newest is None or _rank(newest) <= _rank(own)):
            return ref
        return newest[0] if newest else None


def _style(version: re.Match[str]) -> tuple[str, str]:
    """Return the prefix, and what separates the numbers: neither `v2` nor `20240222` follows `v1.9.0`."""
    return version["prefix"], re.sub(r"\d", "", version["number"])[:1]


def _rank(version: re.Match[str]) -> tuple[list[int], bool]:
    return [int(part) for part in re.findall(r"\d+", version["number"])], not version["prerelease"]
