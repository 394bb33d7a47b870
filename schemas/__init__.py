"""The JSON Schemas, installed as `plugin_loom.schemas`."""
