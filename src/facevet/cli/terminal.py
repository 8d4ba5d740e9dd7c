"""What the commands print and exit with."""

import sys
from collections.abc import Container, Sequence

from click.exceptions import Exit

# The first of these that any file has decides.
_EXIT_CODES = {"error": 2, "attack": 1, "undetermined": 3}


def printable(text: str) -> str:
    """Escapes control characters and undecodable bytes, so a name can't steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n")


def name_skipped(files: Sequence[str]) -> None:
    for file in files:
        print(f"Skipped, as no photo or video: {one_line(file)}", file=sys.stderr)
    if files:
        print(f"Files skipped: {len(files):,}.", file=sys.stderr)


def exit_for(outcomes: Container[str]) -> Exit:
    return Exit(next((code for word, code in _EXIT_CODES.items() if word in outcomes), 0))
