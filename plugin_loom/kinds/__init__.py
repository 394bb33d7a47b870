"""Each kind of component has a module here, which says how it is found, built and locked."""
