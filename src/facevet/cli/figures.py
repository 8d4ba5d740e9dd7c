"""An evaluation's main figures in a terminal."""

import itertools
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from facevet.cli.terminal import printable
from facevet.metrics.summary import Summary
from facevet.report.wording import figure, heading, interval

_KEYS = ("samples", "unscored", "auc", "apcer", "bpcer", "hter", "eer")
_MAX_ROWS = 20


def print_figures(figures: Summary, report: Path) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(overflow="fold")
    for key in _KEYS:
        table.add_column(heading(key), justify="right", no_wrap=True)
    table.add_row("all", *(figure(figures[key], key) for key in _KEYS), style="bold")
    sections = [
        ("data set", figures["data_sets"] if len(figures["data_sets"]) > 1 else {}),
        ("level", figures["levels"]),
        ("type", figures["attack_types"]),
        *figures["by"].items(),
    ]
    for kind, parts in sections:
        for name, part in itertools.islice(parts.items(), _MAX_ROWS):
            cells = (figure(part[key], key) if key in part else "" for key in _KEYS)
            table.add_row(Text(printable(f"{kind} {name}")), *cells)
        if len(parts) > _MAX_ROWS:
            table.add_row(f"and {len(parts) - _MAX_ROWS:,} more")
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    intervals = [
        f"{heading(key)} {interval(ends, key)}"
        for key, ends in figures["intervals"].items()
        if ends and key in _KEYS
    ]
    if intervals:
        console.print(f"\n95% intervals: {', '.join(intervals)}.")
    for note in figures["notes"]:
        console.print(printable(note))
    console.print(printable(f"Report: {report}"), soft_wrap=True)
