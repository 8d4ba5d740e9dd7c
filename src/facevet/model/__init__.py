"""Model files: their cards, and running them."""
