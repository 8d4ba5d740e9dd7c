"""`facevet adapt`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.commands.calibrate import TaskChoice


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Bona fide and attack pictures or clips of your camera.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The new model file.")],
    task: Annotated[
        TaskChoice | None, typer.Option(help="Which bundled model. Default: liveness.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="FILE", help="Your own model file.")] = None,
) -> None:
    """Fit a model to your own camera, and show its errors before and after."""
    from facevet.adapting import adapt
    from facevet.cli.figures import print_adaptation

    print_adaptation(adapt(data, out, task=task.value if task else None, model=model), out)
