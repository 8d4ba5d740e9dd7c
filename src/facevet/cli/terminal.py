"""Showing users' text in a terminal."""


def printable(text: str) -> str:
    """Control characters and undecodable bytes as escapes, so a file name can't steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
