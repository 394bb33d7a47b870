"""A bill of materials as CycloneDX 1.6. It has no time and no serial number, so one lock gives the same bytes."""

import re
from urllib.parse import quote

from plugin_loom.base.regex import regex
from plugin_loom.base.version import VERSION
from plugin_loom.cli.render.json_shapes import Shape
from plugin_loom.cli.terminal import Terminal
from plugin_loom.components.component import Component
from plugin_loom.components.records import filled
from plugin_loom.kinds.runs import runs_of
from plugin_loom.model import Pin
from plugin_loom.operations.list_.bill_of_materials import BillOfMaterials
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.project.source import Override

_GITHUB = regex(r"(?:https://|ssh://git@|git@)github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", re.IGNORECASE)


def show_bill(terminal: Terminal, bill: BillOfMaterials) -> None:
    terminal.warnings(bill.warnings)
    bases = [_base(name, bill.pins[name]) for name in bill.bases]
    locked = [_component(bill, component) for component in bill.components]
    unmanaged = [_unmanaged(number, found) for number, found in enumerate(bill.unmanaged, 1)]
    terminal.json(
        {
            "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {"tools": {"components": [{"type": "application", "name": "plugin-loom", "version": VERSION}]}},
            "components": [*bases, *locked, *unmanaged],
        }
    )


def _base(name: str, pin: Pin) -> Shape:
    properties = _properties([("kind", "base"), ("ref", pin.ref)])
    return {"type": "data", "bom-ref": name, "name": name, **_origin(pin, None), "properties": properties}


def _unmanaged(number: int, found: Unmanaged) -> Shape:
    facts: list[tuple[str, str | None]] = [
        ("kind", found.word),
        ("unmanaged", "true"),
        ("origin", found.path),
        ("scope", found.scope),
    ]
    return {
        "type": "data" if found.kind and found.kind.is_document else "application",
        "bom-ref": f"unmanaged-{number}",
        "name": found.name,
        "properties": _properties(facts),
    }


def _component(bill: BillOfMaterials, component: Component) -> Shape:
    key = component.key
    pin = bill.pins.get(key.source or "")
    licence = bill.licences.get(key)
    override = bill.overrides.get(key)
    facts = [("kind", key.kind.word), ("ref", pin.ref if pin else None), ("origin", component.origin)]
    facts += [("mode", component.inputs.mode), ("overlay", component.inputs.overlay)]
    facts += [("scope", scope) for scope in bill.scopes.get(key, ())]
    facts += [("runs", line) for line in runs_of(component).starts]
    files = [
        {"type": "file", "name": path, "hashes": _hashes(digest)} for path, digest in sorted(bill.hashes[key].items())
    ]
    return {
        "type": "data" if key.kind.is_document else "application",
        "bom-ref": str(key),
        **filled(group=key.source),
        "name": key.entry,
        **(_origin(pin, component.origin) if pin else {}),
        **filled(
            hashes=_hashes(component.files.hashes().digest()) if files else None,
            licenses=[{"expression": licence}] if licence else None,
            pedigree=_pedigree(override) if override else None,
        ),
        "properties": _properties(facts),
        **filled(components=files),
    }


def _origin(pin: Pin, path: str | None) -> Shape:
    on_github = _GITHUB.fullmatch(pin.repo)
    purl = None
    if on_github:
        purl = f"pkg:github/{on_github[1].lower()}@{pin.commit}"
    if purl and path and path != ".":
        purl += f"#{quote(path)}"
    return {"version": pin.commit, **filled(purl=purl), "externalReferences": [{"type": "vcs", "url": _url(pin.repo)}]}


def _url(repo: str) -> str:
    """Spell a repository as a URL, which git's `user@host:path` is not."""
    if "://" in repo:
        return quote(repo, safe="/:@%[]+~")
    short = re.fullmatch(r"([^/\\:]{2,}):/?(.*)", repo)
    return f"ssh://{quote(short[1], safe='@')}/{quote(short[2])}" if short else quote(repo)


def _pedigree(override: Override) -> Shape:
    reason = f": {override.reason}" if override.reason else ""
    return {"patches": [{"type": "unofficial"}], "notes": f"{override.mode} by {override.path}{reason}"}


def _hashes(digest: str) -> list[Shape]:
    return [{"alg": "SHA-256", "content": digest}]


def _properties(facts: list[tuple[str, str | None]]) -> list[Shape]:
    return [{"name": f"plugin-loom:{name}", "value": value} for name, value in facts if value]
