"""One skill: its name, frontmatter, validation and cost."""
