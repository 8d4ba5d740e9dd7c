"""Showing users' text in a terminal."""


def printable(text: str) -> str:
    """Escapes control characters and undecodable bytes, so a name can't steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n")
