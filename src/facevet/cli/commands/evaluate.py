"""`facevet evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import SplitChoice
from facevet.core.errors import FacevetError


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL", help="A model file, liveness, deepfake, or a training checkpoint."
        ),
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DATA...", help="Class folders, CSV manifests or research data sets."
        ),
    ] = None,
    scores: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.csv...",
            help="Judge saved scores (path, label, score) in place of MODEL and DATA.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also give figures for each value. Repeatable."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="Scores from this up are attacks. Default: the model's thresholds, "
            "the score file's verdicts, or 0.5."
        ),
    ] = None,
    split: Annotated[
        SplitChoice | None,
        typer.Option(
            metavar="NAME",
            help="train, validation, test or all. "
            "Default: the test split of DATA that names one, else all.",
        ),
    ] = None,
    pictures: Annotated[bool, typer.Option(help="Show faces in the report.")] = True,
) -> None:
    """Measure a model on labelled data, or anyone's saved scores, and write a report."""
    if not scores and not (model and data):
        raise FacevetError("Give a MODEL and DATA, or --scores FILE.csv.")
    if scores and (model or split):
        raise FacevetError("--scores takes no MODEL, DATA or --split. --by split parts its rows.")

    from facevet.cli.figures import print_figures
    from facevet.evaluation import evaluate, evaluate_scores
    from facevet.report.evaluation import write_report

    if scores:
        evaluation = evaluate_scores(scores, out, by=by or (), threshold=threshold)
    else:
        evaluation = evaluate(
            str(model), data or (), out, by=by or (), threshold=threshold, split=split
        )
    print_figures(evaluation.figures, write_report(evaluation, pictures))
