"""`facevet adapt`"""

from collections.abc import Sequence
from pathlib import Path

from click import argument

from facevet.cli import options
from facevet.cli.options import PATH
from facevet.core.tasks import Task


@options.command
@argument(
    "data",
    type=PATH,
    nargs=-1,
    required=True,
    help="Bona fide and attack pictures or clips of your camera.",
)
@options.new_model
@options.bundled_task
@options.own_model
@options.overwrite
def command(
    data: Sequence[Path], out: Path, task: Task | None, model: str | None, overwrite: bool
) -> None:
    """Fit a model to your own camera, and show its errors before and after."""
    from facevet.adapting import adapt
    from facevet.cli.figures import print_adaptation

    result = adapt(data, out, task=task, model=model, overwrite=overwrite)
    print_adaptation(result, out)
