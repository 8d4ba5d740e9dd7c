"""The results of `check`, for people."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import get_args

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from facevet.cli.terminal import printable
from facevet.core.types import Task
from facevet.faces.reasons import REASONS
from facevet.pipeline.results import Result, TaskResult
from facevet.report.coverage import TASK_ATTACKS, attacks_in_words, covered_in_words

_STYLES = {"bona_fide": "green", "attack": "bold red", "undetermined": "yellow", "error": "red"}
_UNFOLDED_WIDTH = 1000
_ROWS_A_PAGE = 500
_MOST_STRETCHES = 5

_Row = tuple[str, str, str, str, str]


class CheckTable:
    """Keeps only the text of its rows, so that a large folder takes little memory."""

    def __init__(self) -> None:
        self._rows: list[_Row] = []
        self._totals: Counter[str] = Counter()
        self._tasks: Mapping[Task, TaskResult] = {}

    def add(self, result: Result) -> None:
        name = printable(result.path or "").replace("\n", r"\n")
        self._tasks = result.tasks
        self._totals["error" if result.error else result.verdict] += 1
        if result.error:
            self._rows.append((name, "", "error", "", REASONS["unreadable"].words))
            return
        self._add_rows(name, result.tasks)
        if len(result.faces) > 1:
            for face in result.faces:
                note = "" if face.counts else "bystander, not counted"
                self._add_rows(f"  face {','.join(map(str, face.box))}", face.tasks, note)

    def print(self) -> None:
        console = Console(highlight=False, markup=False, emoji=False)
        if not console.is_terminal:
            console.width = _UNFOLDED_WIDTH  # So that names stay whole for grep.
        for start in range(0, len(self._rows), _ROWS_A_PAGE):
            console.print(_table(self._rows[start : start + _ROWS_A_PAGE]))
        if self._totals.total() > 1:
            counts = ", ".join(f"{count} {word}" for word, count in self._totals.most_common())
            console.print(f"{self._totals.total()} files: {counts}.")
        for task, result in self._tasks.items():
            covers = printable(covered_in_words(result.covers))
            console.print(
                f"The {task} check covers {covers} only. "
                f"Not checked: {attacks_in_words(result.not_checked)}."
            )
        for task in get_args(Task):
            if task not in self._tasks:
                console.print(
                    f"The {task} check ({TASK_ATTACKS[task]}) was not run: add --task all."
                )

    def _add_rows(self, name: str, tasks: Mapping[Task, TaskResult], note: str = "") -> None:
        for task, result in tasks.items():
            score = "" if result.score is None else f"{result.score:.3f}"
            self._rows.append((name, task, result.verdict, score, note or _note(result)))
            name = ""


def _table(rows: Iterable[_Row]) -> Table:
    table = Table(
        Column("File", overflow="fold"),
        Column("Task", no_wrap=True),
        Column("Verdict", no_wrap=True),
        Column("Score", justify="right", no_wrap=True),
        "Note",
    )
    for name, task, verdict, score, note in rows:
        table.add_row(Text(name), task, Text(verdict, _STYLES[verdict]), score, Text(note))
    return table


def _note(result: TaskResult) -> str:
    if result.reason:
        return ": ".join(REASONS[result.reason])
    stretches = [f"{start:.1f}-{end:.1f} s" for start, end in result.flagged]
    if len(stretches) > _MOST_STRETCHES:
        stretches[_MOST_STRETCHES:] = [f"{len(stretches) - _MOST_STRETCHES} more"]
    return f"at {', '.join(stretches)}" if stretches else ""
