"""The values for a plugin's `${user_config.KEY}`: the source's `settings`, or else the defaults of its manifest."""

import json
import re
import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any

from plugin_loom.base.errors import failure
from plugin_loom.base.regex import regex
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.content.variables import VARIABLE, with_texts_changed
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex

PLACEHOLDER = regex(r"\$\{user_config\.([\w-]+)\}")


class Settings:
    def __init__(self, snapshot: Snapshot, plugin: Plugin | None) -> None:
        self._plugin = plugin
        self._given = dict(snapshot.pin.settings)
        self.declared = declared_settings(plugin) if plugin else {}

    def known(self) -> dict[str, str]:
        """Return each setting of the plugin that has a value."""
        return {key: self.value(key) for key in self.declared if self._written(key) is not None}

    def value(self, key: str) -> str:
        value = self._written(key)
        subject = f"the setting `{key}`" + (f" of plugin `{self._plugin.name}`" if self._plugin else "")
        if value is None:
            about = self.declared.get(key, {}).get("description")
            hint = f"give {self._flag(key)} to `plugin-loom add`, or put it under the source's `settings`"
            raise failure(
                "setting-missing", f"{subject} has no value", hint=hint, details=[str(about)] if about else []
            )
        if key in self._given and self._is_sensitive(key) and not is_variable(value):
            message = f"{subject} is sensitive, and the config is committed"
            raise failure("setting-secret", message, hint=f"name a variable, as in {self._flag(key)}")
        return value

    def filled(self, value: Any, *, leaves_missing: bool = False) -> Any:
        """Fill in the placeholders in every text of a JSON value."""

        def fill(found: re.Match[str]) -> str:
            if leaves_missing and (self._written(found[1]) is None or self._is_exposed(found[1])):
                return found[0]
            return self.value(found[1])

        return with_texts_changed(value, partial(PLACEHOLDER.sub, fill))

    def in_text(self, text: str) -> str:
        """Fill in a text that a model reads. A key that the plugin does not have is an example."""
        return PLACEHOLDER.sub(lambda found: self.value(found[1]) if found[1] in self.declared else found[0], text)

    def _written(self, key: str) -> str | None:
        if key in self._given:
            return self._given[key]
        default = self.declared.get(key, {}).get("default")
        if isinstance(default, list):
            return ",".join(map(str, default))
        return default if default is None or isinstance(default, str) else json.dumps(default)

    def _is_sensitive(self, key: str) -> bool:
        return bool(self.declared.get(key, {}).get("sensitive"))

    def _is_exposed(self, key: str) -> bool:
        return key in self._given and self._is_sensitive(key) and not is_variable(self._given[key])

    def _flag(self, key: str) -> str:
        value = f"${{{variable_name(key)}}}" if self._is_sensitive(key) else "VALUE"
        return f"`--set {shlex.quote(f'{key}={value}')}`"


def settings_at(snapshot: Snapshot, path: str) -> Settings:
    """Return the settings of the plugin that a path lies in."""
    return Settings(snapshot, snapshot.index(PluginIndex).holding(path))


def check_settings(snapshot: Snapshot) -> None:
    """Fail if the config holds the value of a sensitive setting, whether or not a component uses it."""
    if snapshot.pin.settings:
        for plugin in snapshot.index(PluginIndex).here:
            Settings(snapshot, plugin).known()


def declared_settings(plugin: Plugin) -> dict[str, Mapping[str, Any]]:
    declared = plugin.entry.get("userConfig") or plugin.manifest.get("userConfig")
    if not isinstance(declared, dict):
        return {}
    return {key: about for key, about in declared.items() if isinstance(about, dict)}


def is_variable(value: str) -> bool:
    found = VARIABLE.fullmatch(value)
    return found is not None and not found[2]


def variable_name(key: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", key.upper())
