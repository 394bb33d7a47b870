"""Holding a project to its policy. The cache itself enforces `allowSources`, before it contacts a repository."""
