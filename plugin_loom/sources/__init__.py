"""The only code that fetches: locators, refs, the object store, and the snapshots that are read from it."""
