"""Reading the files of a source: snapshots, frontmatter, names, variables, and the limits on all of them."""
