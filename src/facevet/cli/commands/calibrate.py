"""`facevet calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import BundledTask, NewModel, Overwrite, OwnModel, Scores, SplitChoice
from facevet.core.errors import FacevetError


def command(
    out: NewModel,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DATA...", help="Labelled data that the model was not trained on."),
    ] = None,
    apcer: Annotated[
        float | None,
        typer.Option(help="The share of each attack type that may pass. Default: 0.05."),
    ] = None,
    bpcer: Annotated[
        float | None, typer.Option(help="The share of bona fide samples that may be stopped.")
    ] = None,
    task: BundledTask = None,
    model: OwnModel = None,
    scores: Scores = None,
    split: Annotated[
        SplitChoice | None, typer.Option(help="Default: validation, else train, else all.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Set a model's threshold for a target error rate, and show the price in the other rate."""
    if apcer is not None and bpcer is not None:
        raise FacevetError("Give --apcer or --bpcer, not both: each sets the other.")

    from facevet.calibration import DEFAULT_TARGET, Target, calibrate
    from facevet.cli.figures import print_calibration

    if bpcer is not None:
        target = Target("bpcer", bpcer)
    else:
        target = DEFAULT_TARGET if apcer is None else Target("apcer", apcer)
    result = calibrate(
        data or (),
        out,
        target,
        task=task,
        model=model,
        scores=scores,
        split=split,
        overwrite=overwrite,
    )
    print_calibration(result, out)
