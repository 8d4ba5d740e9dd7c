"""Research data sets as they ship. Each `Layout` is an entry point in pyproject.toml."""
