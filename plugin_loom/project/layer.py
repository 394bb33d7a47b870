"""One file that fits the config's schema: the project's own, or a base's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.project.bases import Base
from plugin_loom.project.policy import POLICY_RULES, PolicyRule


@dataclass(frozen=True, eq=False)
class Layer:
    tree: yamltree.Node
    data: Mapping[str, Any]
    base: Base | None = None

    @property
    def file(self) -> str:
        return self.base.file if self.base else CONFIG

    def at(self, *steps: str | int) -> Place:
        return Place(self.file, self.tree.line_of(*steps))

    @property
    def rules(self) -> list[PolicyRule]:
        rules = []
        home = self.base.pin.repo if self.base else None
        for name in POLICY_RULES:
            values = (self.data.get("policy") or {}).get(name)
            if values is not None:
                if name == "allowSources":
                    values = list(self._source_patterns(values))
                elif name == "allowServers":
                    self._check_server_patterns(values)
                rules.append(PolicyRule(name, tuple(values), self.at("policy", name), home))
        return rules

    def _check_server_patterns(self, patterns: list[str]) -> None:
        from plugin_loom.project.server_patterns import is_server_pattern

        for index, pattern in enumerate(patterns):
            if not is_server_pattern(pattern):
                hint = "write it like `https://mcp.acme.example/*` or `npx -y @acme/*`"
                at = self.at("policy", "allowServers", index)
                raise failure("config-invalid", f"`{pattern}` is not a pattern for servers", at, hint)

    def _source_patterns(self, patterns: list[str]) -> Iterator[str]:
        from plugin_loom.project.addresses import is_address_pattern

        for index, pattern in enumerate(patterns):
            if not is_address_pattern(pattern):
                at = self.at("policy", "allowSources", index)
                hint = "write it like `https://github.com/acme/*`"
                raise failure("config-invalid", f"`{pattern}` is not a pattern for repositories", at, hint)
            yield self.base.repo_for(pattern) if self.base else pattern
