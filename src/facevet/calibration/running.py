"""A calibration from start to end."""

import copy
from dataclasses import dataclass
from pathlib import Path

import onnx

from facevet.calibration.choosing import choose_band
from facevet.calibration.target import Target, refuse_unsupported
from facevet.core.errors import DataError, FacevetError, ModelError
from facevet.core.files import write_atomically
from facevet.core.types import Task
from facevet.datasets import Data, read_datasets
from facevet.evaluation.cards import card_values, earlier_figures
from facevet.evaluation.figures import cautions
from facevet.evaluation.record import Band
from facevet.evaluation.rows import DATA_SET, FRAME_COLUMNS, sample_row
from facevet.evaluation.score_file import ScoreFile
from facevet.evaluation.scoring import score_samples
from facevet.evaluation.selecting import choose_split, training_notes
from facevet.evaluation.sheet import Sheet, sheet_of
from facevet.learning.model_file import open_original, serialise
from facevet.metrics.summary import Summary, summarise
from facevet.pipeline.card import Figures, ModelCard
from facevet.pipeline.model import Model
from facevet.tables import as_utf8

DEFAULT_TARGET = Target("apcer", 0.05)


@dataclass(frozen=True)
class Calibration:
    target: Target
    old_thresholds: Band
    new_thresholds: Band
    before: Summary
    after: Summary
    """Both have the top-level keys of `metrics.json`, measured on the data that chose."""
    notes: tuple[str, ...]


def calibrate(
    data: Data,
    out: str | Path,
    target: Target = DEFAULT_TARGET,
    *,
    task: Task | None = None,
    model: str | Path | None = None,
    scores: str | Path | None = None,
    split: str | None = None,
) -> Calibration:
    """Write a copy of the model whose threshold meets `target` on `data`, or on saved `scores`."""
    if bool(data) == bool(scores) or (scores and split):
        raise FacevetError("Give either DATA (with --split, if you wish) or --scores FILE.csv.")
    out = Path(out)
    source, opened = open_original(model, task, out)

    sheet, notes = _read(opened, Path(scores)) if scores else _score(opened, data, split)
    refuse_unsupported(target, sheet)
    old = Band.of(opened.card)
    new = choose_band(target, sheet.outcomes, sheet.recordings, old)
    before, after = (
        summarise(sheet.outcomes.decided(band.accept_below, band.reject_from))
        for band in (old, new)
    )
    result = Calibration(
        target,
        old,
        new,
        before,
        after,
        (*notes, *cautions(after, sheet), *_warnings(target, after)),
    )
    name = as_utf8(Path(scores).name) if scores else ", ".join(sheet.columns[DATA_SET].names)
    graph = onnx.load_model_from_string(source.read_bytes())
    write_atomically(out, serialise(graph, _calibrated(opened, result, name)))
    return result


def _score(model: Model, data: Data, split: str | None) -> tuple[Sheet, list[str]]:
    samples, notes = choose_split(read_datasets(data), split, ("validation", "train"))
    notes += training_notes(model.card, samples)
    # A video of mostly poor frames can be an attack and can never pass. With nothing called an
    # attack it comes out unscored, and so is not expected to pass under a higher threshold.
    lenient = copy.copy(model)
    lenient.card = model.card.model_copy(update=Band.at(1).model_dump())
    return sheet_of(map(sample_row, score_samples(lenient, samples)), FRAME_COLUMNS), notes


def _read(model: Model, path: Path) -> tuple[Sheet, list[str]]:
    source = ScoreFile.open(path)
    scorer = source.record.model
    if scorer and scorer.sha256 != model.sha256:
        raise ModelError(
            f"{path} holds the scores of another model, {scorer.origin}. Give that as --model."
        )
    sheet = sheet_of(source.rows(), source.columns)
    if not sheet.outcomes.has_unit_scores:
        raise DataError(f"{path} has scores outside 0 to 1, so they are not this model's.")
    return sheet, [] if scorer else [f"Nothing shows that {path.name} holds this model's scores."]


def _warnings(target: Target, after: Summary) -> list[str]:
    price = "bpcer" if target.rate == "apcer" else "apcer"
    warnings = []
    if after[price] >= 0.5:
        warnings.append(
            f"The price is steep: {price.upper()} {after[price]:.1%}. The model tells these data "
            "apart poorly, which no threshold mends. Try `facevet adapt` first."
        )
    interval = after["intervals"][target.rate]
    if interval and interval[1] > target.value:
        warnings.append(
            f"On new data the {target.rate.upper()} may reach {interval[1]:.1%}. "
            "For a margin, ask for a lower target or add data."
        )
    return warnings


def _calibrated(model: Model, result: Calibration, data: str) -> ModelCard:
    old, new = result.old_thresholds, result.new_thresholds
    figures = Figures(
        data=data,
        method=f"on the samples that set the threshold for {result.target}"
        + ("" if result.after["grouped"] else ", ungrouped"),
        values=card_values(result.after),
    )
    earlier = earlier_figures(model.card, "calibration")
    entry = (
        f"Calibrated for {result.target} on {data} ({result.after['samples']:,} samples), from "
        f"model {model.sha256[:12]}: thresholds {old.accept_below:.4g} and {old.reject_from:.4g} "
        f"became {new.accept_below:.4g} and {new.reject_from:.4g}."
    )
    changes = {"validation": (figures, *earlier), "history": (*model.card.history, entry)}
    return model.card.model_copy(update=new.model_dump() | changes)
