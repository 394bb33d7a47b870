"""Where each client wants each kind of component, and in what form."""
