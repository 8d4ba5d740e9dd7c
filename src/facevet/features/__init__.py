"""Plain functions from an array to a vector."""
