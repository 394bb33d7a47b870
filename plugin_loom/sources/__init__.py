"""The only code that fetches: locators, refs, the object store, skill discovery."""
