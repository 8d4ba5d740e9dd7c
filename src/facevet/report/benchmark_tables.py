"""A benchmark's main columns, for a terminal, Markdown and LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from facevet.benchmarking import Benchmark
from facevet.benchmarking.table import SEEN
from facevet.core.files import write_atomically
from facevet.report.wording import NONE, difference, figure, heading

_KEYS = ("auc", "eer", "apcer", "bpcer", "hter", "unscored")
_PAIRED = ("auc", "eer", "hter")
_MARK = " \N{DAGGER}"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*-'`"},  # Options of a line break, and ligatures.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "\N{DAGGER}": r"\dag{}",
    NONE: "--",
}


class Printed(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    names: int
    """How many columns name a row. The figures follow them."""


def printed_tables(
    results: Sequence[Mapping[str, Any]], differences: Sequence[Mapping[str, Any]]
) -> list[Printed]:
    columns, rows = list(results[0]), []
    names = columns[: columns.index("fold") + 1]
    for row in results:
        first, *others = (str(row[name] or "") for name in names)
        failed = ["failed", *[""] * (len(_KEYS) - 1)]
        figures = failed if row.get("error") else [figure(row[key], key) for key in _KEYS]
        rows.append([first + (_MARK if row.get(SEEN) else ""), *others, *figures])
    caption = "Figures on the test folds."
    if SEEN in columns:
        caption += f"{_MARK} Trained on a data set of the same name, which flatters it."
    headings = [*(name.rpartition(".")[2] for name in names), *map(heading, _KEYS)]
    main = Printed(caption, headings, rows, len(names))
    return [main, printed_differences(differences)] if differences else [main]


def printed_differences(differences: Sequence[Mapping[str, Any]]) -> Printed:
    caption = (
        f"Differences from {differences[0]['baseline']}, with paired 95% intervals. "
        "EER and HTER are in percentage points."
    )
    rows = [
        [row["recipe"], row["fold"], *(difference(row, key) for key in _PAIRED)]
        for row in differences
    ]
    return Printed(caption, ["recipe", "fold", *map(heading, _PAIRED)], rows, 2)


def write_tables(result: Benchmark) -> None:
    """`results.md` and `results.tex`, in the benchmark's folder."""
    write_printed(result.folder, printed_tables(result.rows, result.differences))


def write_printed(folder: Path, tables: Sequence[Printed], notes: Sequence[str] = ()) -> None:
    markdown = [*map(as_markdown, tables), *(f"{_escaped(note)}\n" for note in notes)]
    latex = [*map(as_latex, tables), *(f"% {_one_line(note)}\n" for note in notes)]
    for name, parts in ("results.md", markdown), ("results.tex", latex):
        write_atomically(folder / name, "\n".join(parts).encode())


def _escaped(words: str) -> str:
    # The colon, the at sign and the dot after www would make links.
    return re.sub(r"[\\`*_\[\]<>|~&$:@#]|(?<=www)\.", r"\\\g<0>", _one_line(words), flags=re.I)


def as_markdown(table: Printed) -> str:
    rule = ["---"] * table.names + ["--:"] * (len(table.headings) - table.names)
    head, *body = (map(_escaped, cells) for cells in (table.headings, *table.rows))
    lines = (f"| {' | '.join(cells)} |\n" for cells in (head, rule, *body))
    return f"{_escaped(table.caption)}\n\n{''.join(lines)}"


def as_latex(table: Printed) -> str:
    """It needs no package."""

    def text(words: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in _one_line(words))

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    def with_figures(cells: Sequence[str]) -> str:
        figures = (text(cell).replace("{-}", "$-$") for cell in cells[table.names :])
        return line([*map(text, cells[: table.names]), *figures])

    columns = "l" * table.names + "r" * (len(table.headings) - table.names)
    lines = [
        *(r"\begin{table}", r"\centering", rf"\caption{{{text(table.caption)}}}"),
        *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(map(text, table.headings))),
        *(r"\hline", *map(with_figures, table.rows), r"\hline"),
        *(r"\end{tabular}", r"\end{table}", ""),
    ]
    return "\n".join(lines)


def _one_line(words: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in words)
