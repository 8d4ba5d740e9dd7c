"""The comparison table."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from facevet.benchmarking.cells import Cell

Row = dict[str, str | float | int | None]

MEAN = "mean"
TEST_RATES = ("auc", "eer", "apcer", "bpcer", "hter", "acer", "accuracy", "balanced_accuracy")
_VALIDATION_RATES = ("auc", "hter")


def comparison(cells: Sequence[Cell], errors: Mapping[str, str]) -> list[Row]:
    """A row for each cell. A variant whose folds all ended also gets their unweighted mean."""
    axes = list(dict.fromkeys(axis for cell in cells for axis in cell.variant.choices))
    rows: list[Row] = []
    for variant, own_cells in itertools.groupby(cells, key=lambda cell: cell.variant):
        heading: Row = {"recipe": variant.name} | {axis: variant.choices.get(axis) for axis in axes}
        results = [_result(cell, errors.get(cell.label)) for cell in own_cells]
        if len(results) > 1 and not any(result.get("error") for result in results):
            results.append(_mean(results))
        rows += [heading | result for result in results]
    columns = sorted(dict.fromkeys(key for row in rows for key in row), key="error".__eq__)
    return [{column: row.get(column) for column in columns} for row in rows]


def _result(cell: Cell, error: str | None) -> Row:
    figures = None if error else cell.figures()
    if figures is None:
        unseen = f"{cell.folder} holds no result. The workers must share that folder."
        return {"fold": cell.fold.name, "error": error or unseen}
    low, high = figures["intervals"].get("auc") or (None, None)
    return {
        "fold": cell.fold.name,
        **{rate: figures[rate] for rate in TEST_RATES},
        "auc_low": low,
        "auc_high": high,
        **{f"validation_{rate}": figures["validation"].get(rate) for rate in _VALIDATION_RATES},
        "scored": figures["scored"],
        "unscored": figures["unscored"],
        "folder": cell.folder.relative_to(cell.out).as_posix(),
    }


def _mean(results: Sequence[Mapping[str, Any]]) -> Row:
    row: Row = {"fold": MEAN}
    for rate in (*TEST_RATES, *(f"validation_{rate}" for rate in _VALIDATION_RATES)):
        values = [result[rate] for result in results]
        if None not in values:
            row[rate] = statistics.fmean(values)
            if rate in TEST_RATES:
                row[f"{rate}_std"] = statistics.stdev(values)
    return row | {count: sum(one[count] for one in results) for count in ("scored", "unscored")}
