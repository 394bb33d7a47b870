"""Where each client wants files, the plan, and the only code that writes to a project."""
