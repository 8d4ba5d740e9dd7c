"""Decoding photos and videos."""
