"""`facevet evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import DATA_HELP, Results, Scores, ShowFaces, SplitChoice
from facevet.core.errors import FacevetError


def command(
    out: Results,
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL", help="A model file, liveness, deepfake, or a training checkpoint."
        ),
    ] = None,
    data: Annotated[list[Path] | None, typer.Argument(metavar="DATA...", help=DATA_HELP)] = None,
    scores: Scores = None,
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
        SplitChoice | None, typer.Option(help="Default: the test split if there is one, else all.")
    ] = None,
    pictures: ShowFaces = True,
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
