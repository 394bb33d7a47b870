"""The verbs and their options, one module for each group of `--help`."""
