"""`facevet build`"""

from typing import Annotated

import typer

from facevet.cli.options import NewModel, Overwrite
from facevet.cli.terminal import printable


def command(
    name: Annotated[str, typer.Argument(help="The model: deepfake-large.")],
    out: NewModel,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A copy of the backbone, in place of a download."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Build a model that is too large to ship. Its backbone (1.2 GB) is downloaded once."""
    from facevet.training.building import build

    build(name, out, backbone, overwrite=overwrite)
    typer.echo(printable(f"Wrote {out}. Name it with --model."))
