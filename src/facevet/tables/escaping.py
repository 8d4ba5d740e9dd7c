"""An apostrophe before text that a spreadsheet would run as a formula.

One also follows a semicolon or tab inside a cell, where some spreadsheets start a new cell. Text
with spaces at its ends gets one too, since reading trims every other cell.
"""

import re

_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")
_INNER_FORMULA = re.compile(r"(?<=[;\t])(?='*[=+@-])")
_INNER_APOSTROPHE = re.compile(r"(?<=[;\t])'(?='*[=+@-])")


def escape(text: str) -> str:
    text = _INNER_FORMULA.sub("'", text) if ";" in text or "\t" in text else text
    return f"'{text}" if _needs_apostrophe(text) else text


def unescape(cell: str) -> str:
    if "'" not in cell:
        return cell.strip()
    text = cell[1:] if cell.startswith("'") and _needs_apostrophe(cell) else cell.strip()
    return _INNER_APOSTROPHE.sub("", text)


def _needs_apostrophe(text: str) -> bool:
    core = text.lstrip("'")
    is_formula = core.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(core)
    return is_formula or core != core.strip()
