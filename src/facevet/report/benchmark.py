"""`report.html` of a benchmark: its comparison table, and its runs side by side."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from facevet.core.files import write_atomically
from facevet.core.progress import track
from facevet.evaluation import read_evaluation
from facevet.evaluation.folder import REPORT_FILE
from facevet.report import plots
from facevet.report.benchmark_tables import printed_differences
from facevet.report.evaluation import (
    SMALL_PLOT_HEIGHT,
    band_of,
    curves_of,
    method_pictures,
    write_report,
)
from facevet.report.pages import render

MAX_PICTURE_BYTES = 20_000_000
"""Past this, a run's own report is the only one to hold its pictures."""


def write_benchmark_report(
    folder: Path,
    title: str,
    rows: Sequence[Mapping[str, object]],
    runs: Mapping[str, Path],
    notes: Sequence[str] = (),
    pictures: bool = True,
    differences: Sequence[Mapping[str, object]] = (),
) -> Path:
    """`runs` names the folders of finished evaluations, each of which gets its own report too."""
    shown, series, figures, room = [], [], {}, MAX_PICTURE_BYTES
    for name, run_folder in track(list(runs.items()), "Writing reports"):
        run = read_evaluation(run_folder)
        own_report = write_report(run, pictures)
        own_pictures = method_pictures(run.record) if pictures else {}
        room -= sum(map(len, own_pictures.values()))
        outcomes, eer_threshold = run.sheet.outcomes, run.figures["eer_threshold"]
        shown.append(
            {
                "name": name,
                "link": quote(
                    Path(os.path.relpath(own_report, folder)).as_posix(), errors="surrogateescape"
                ),
                "record": run.record,
                "density": plots.densities(
                    outcomes, band_of(run), eer_threshold, SMALL_PLOT_HEIGHT
                ),
                "pictures": own_pictures if room >= 0 else {},
            }
        )
        series.append((name, outcomes))
        figures[name] = run.figures
    all_notes = [*notes, *(note for of_run in figures.values() for note in of_run["notes"])]
    page = render(
        "benchmark.html",
        title=title,
        columns=list({column: None for row in rows for column in row}),
        rows=rows,
        differences=printed_differences(differences) if differences else None,
        runs=shown,
        figures=figures,
        notes=list(dict.fromkeys(all_notes)),
        curves=curves_of(series),
    )
    write_atomically(folder / REPORT_FILE, page)
    return folder / REPORT_FILE
