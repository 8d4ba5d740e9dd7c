"""A leading apostrophe, which keeps a spreadsheet from running text as a formula.

Text with spaces at its ends gets one too, since reading trims every other cell.
"""

import re

_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")


def escape(text: str) -> str:
    return f"'{text}" if _needs_apostrophe(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_apostrophe(cell) else cell.strip()


def _needs_apostrophe(text: str) -> bool:
    core = text.lstrip("'")
    is_formula = core.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(core)
    return is_formula or core != core.strip()
