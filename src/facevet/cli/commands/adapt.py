"""`facevet adapt`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import BundledTask, NewModel, Overwrite, OwnModel


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Bona fide and attack pictures or clips of your camera.")
    ],
    out: NewModel,
    task: BundledTask = None,
    model: OwnModel = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a model to your own camera, and show its errors before and after."""
    from facevet.adapting import adapt
    from facevet.cli.figures import print_adaptation

    result = adapt(data, out, task=task, model=model, overwrite=overwrite)
    print_adaptation(result, out)
