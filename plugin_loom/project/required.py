"""The components that the entries of `require` stand for."""

from plugin_loom.components.component import Key
from plugin_loom.kinds.known import parse_key
from plugin_loom.project.config import Config
from plugin_loom.project.groups import Group
from plugin_loom.project.policy import PolicyRule


def required_keys(text: str, rule: PolicyRule, config: Config) -> list[Key]:
    """Return what an entry of `require` stands for. A pattern counts what later files have taken out too."""
    wanted = parse_key(text)
    source = config.sources.get(wanted.source or "")
    if source is None or not Group.is_written_as(wanted.entry):
        return [wanted] if source else []
    group = Group(wanted.entry, rule.at)
    declared = config.sources_as_of[rule.at.file].get(source.id, source)
    if group.plugin is not None:
        keys = set(source.matched.get(group.text, ()))
    else:
        mentioned = (*declared.selected, *source.selected, *(key for keys in source.matched.values() for key in keys))
        keys = set(filter(group.matches, mentioned))
    return sorted(keys)


def required_by(file: str | None, config: Config) -> set[Key]:
    """Return the components that one config file requires."""
    rules = [rule for rule in config.policy if rule.name == "require" and rule.at.file == file]
    return {key for rule in rules for text in rule.values for key in required_keys(text, rule, config)}
