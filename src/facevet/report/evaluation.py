"""`report.html` of one evaluation."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from facevet.core.files import write_atomically
from facevet.evaluation import Evaluation
from facevet.evaluation.figures import implied_band
from facevet.evaluation.folder import REPORT_FILE
from facevet.evaluation.record import Band
from facevet.evaluation.rows import DATA_SET
from facevet.metrics import eer
from facevet.metrics.outcomes import Outcomes
from facevet.metrics.summary import UNSPECIFIED
from facevet.report import plots
from facevet.report.pages import render
from facevet.report.pictures import method_pictures, method_tables, with_pictures

Series = tuple[str, Outcomes]
SMALL_PLOT_HEIGHT = 2.3


def write_report(evaluation: Evaluation, pictures: bool = True) -> Path:
    """Without `pictures` the page shows no face, and so none of the method's own pictures."""
    figures, record, sheet = evaluation.figures, evaluation.record, evaluation.sheet
    outcomes, showcase, band = sheet.outcomes, sheet.showcase, band_of(evaluation)
    data_sets = _at_most_all_lines(sheet.columns[DATA_SET].rows_of_each())
    bona_fide = np.flatnonzero(~outcomes.is_attack)
    attack_types = _at_most_all_lines(outcomes.rows_of_each_attack_type())
    of_data_sets = [(name, outcomes.take(rows)) for name, rows in data_sets.items()]
    of_types = (
        (name, outcomes.take(np.append(bona_fide, rows))) for name, rows in attack_types.items()
    )
    files = record if pictures else None
    page = render(
        "evaluation.html",
        figures=figures,
        record=record,
        showcase=showcase,
        curves=curves_of([("All samples", outcomes), *of_data_sets]),
        density=plots.densities(outcomes, band, figures["eer_threshold"]),
        data_set_densities=_densities(of_data_sets, band),
        type_densities=_densities(of_types, band),
        passed_attacks=with_pictures(showcase.passed_attacks.rows, files),
        stopped_bona_fide=with_pictures(showcase.stopped_bona_fide.rows, files),
        gallery=with_pictures(
            (row for kept in showcase.gallery.values() for row in kept.rows), files
        ),
        method_pictures=method_pictures(record) if pictures else {},
        method_tables=method_tables(record),
    )
    path = evaluation.folder / REPORT_FILE
    write_atomically(path, page)
    return path


def band_of(evaluation: Evaluation) -> Band:
    return evaluation.record.thresholds or implied_band(evaluation.sheet.outcomes)


def curves_of(series: Iterable[Series]) -> dict[str, Any] | None:
    """Both plots and their legend, of the series that have scores of both classes."""
    drawn = [(name, outcomes) for name, outcomes in series if plots.has_curve(outcomes)]
    if not drawn:
        return None
    roc, det = plots.roc_and_det([outcomes for _, outcomes in drawn])
    legend = [(name, *line) for (name, _), line in zip(drawn, plots.LINES, strict=False)]
    return {"roc": roc, "det": det, "legend": legend}


def _at_most_all_lines(parts: Iterable[tuple[str, np.ndarray]]) -> Mapping[str, np.ndarray]:
    """As many parts as a plot can tell apart. A single part would only repeat the whole."""
    kept = {
        name or UNSPECIFIED: rows for name, rows in itertools.islice(parts, len(plots.LINES) - 1)
    }
    return kept if len(kept) > 1 else {}


def _densities(series: Iterable[Series], band: Band) -> dict[str, str]:
    return {
        name: plots.densities(
            part, band, eer(part.is_attack, part.scores).threshold, SMALL_PLOT_HEIGHT
        )
        for name, part in series
    }
