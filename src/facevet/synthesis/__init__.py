"""Synthetic attacks for training."""
