"""The main figures of an evaluation, benchmark, calibration or adaptation, in a terminal."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from facevet.cli.terminal import printable
from facevet.metrics.summary import Summary
from facevet.report.wording import figure, heading, interval

if TYPE_CHECKING:
    from facevet.adapting import Adaptation
    from facevet.calibration import Calibration
    from facevet.report.benchmark_tables import Printed

_KEYS = ("samples", "unscored", "auc", "apcer", "bpcer", "hter", "eer")
_MAX_ROWS = 20


def print_figures(figures: Summary, report: Path) -> None:
    table = _table(map(heading, _KEYS))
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
            table.add_row(_text(f"{kind} {name}"), *cells)
        if len(parts) > _MAX_ROWS:
            table.add_row(f"and {len(parts) - _MAX_ROWS:,} more")
    intervals = ", ".join(
        f"{heading(key)} {interval(ends, key)}"
        for key, ends in figures["intervals"].items()
        if ends and key in _KEYS
    )
    first = [f"95% intervals: {intervals}."] if intervals else []
    _print(table, [*first, *figures["notes"], f"Report: {report}"])


def print_tables(tables: Sequence["Printed"], notes: Sequence[str], fit: bool = True) -> None:
    """Without `fit` the terminal wraps a wide table, and no figure is cut short."""
    for shown in tables:
        table = _table(shown.headings[shown.names :], shown.headings[: shown.names])
        for cells in shown.rows:
            table.add_row(*map(_text, cells))
        _print(table, [shown.caption, *(notes if shown is tables[-1] else [""])], fit)


def print_calibration(result: "Calibration", model: Path) -> None:
    table = _table(["Before", "After", "95% interval"])
    old, new = result.old_thresholds, result.new_thresholds
    before, after = result.before, result.after
    table.add_row("Threshold: passes below", figure(old.accept_below), figure(new.accept_below))
    table.add_row("Threshold: attack from", figure(old.reject_from), figure(new.reject_from))

    def add_rate(name: str, key: str, was: Summary, now: Summary, style: str = "") -> None:
        ends = interval(now["intervals"][key], key) or "too few groups"
        table.add_row(_text(name), figure(was[key], key), figure(now[key], key), ends, style=style)

    for key in ("bpcer", "apcer"):
        role = "the target" if key == result.target.rate else "the price"
        add_rate(f"{heading(key)}, {role}", key, before, after, "bold")
    for name, now in itertools.islice(after["attack_types"].items(), _MAX_ROWS):
        add_rate(f"  {name}", "apcer", before["attack_types"][name], now)
    bona_fide, attack = (figures["samples"] for figures in after["classes"].values())
    measured = (
        f"Set for {result.target} and measured on the same {bona_fide:,} bona fide and "
        f"{attack:,} attack samples, {after['unscored']:,} of them unscored."
    )
    _print(table, [measured, *result.notes, f"Model: {model}"])


def print_adaptation(result: "Adaptation", model: Path) -> None:
    # Stretches of one recording would give far too narrow an interval.
    table = _table(["Faces", "Before", "After", "" if result.optimistic else "95% interval"])
    before, after = result.before, result.after

    def add_rate(name: str, key: str, count: int, was: Summary, now: Summary) -> None:
        rates = figure(was[key], key), figure(now[key], key)
        ends = "" if result.optimistic else interval(now["intervals"][key], key)
        table.add_row(_text(name), figure(count), *rates, ends)

    live, attacks = (figures["samples"] for figures in after["classes"].values())
    add_rate("BPCER", "bpcer", live, before, after)
    add_rate("APCER", "apcer_pooled", attacks, before, after)
    for name, now in itertools.islice(after["attack_types"].items(), _MAX_ROWS):
        add_rate(f"  {name}", "apcer", now["samples"], before["attack_types"][name], now)
    add_rate("HTER", "hter", live + attacks, before, after)
    table.add_section()
    others = {f"Errors on replay buffer, {name}": one for name, one in result.replay_buffer.items()}
    if result.synthetic:
        others = {"Errors on synthetic attacks": result.synthetic} | others
    for name, (rows, *rates) in itertools.islice(others.items(), _MAX_ROWS):
        table.add_row(_text(name), figure(rows), *(figure(r, "apcer") for r in rates))
    _print(table, [result.outcome, *result.notes, f"Model: {model}"])


def _text(words: str) -> Text:
    return Text(printable(words))


def _table(headings: Iterable[str], names: Iterable[str] = ("",)) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in names:
        table.add_column(_text(name), overflow="fold")
    for words in headings:
        table.add_column(words, justify="right", no_wrap=True)
    return table


def _print(table: Table, sentences: Iterable[str], fit: bool = True) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    # A pipe or a log has no width to fit.
    console.width = console.width if fit and console.is_terminal else 200
    console.print(table, "")
    for sentence in sentences:
        console.print(printable(sentence), soft_wrap=True)
