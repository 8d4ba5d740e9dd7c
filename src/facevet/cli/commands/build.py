"""`facevet build`"""

from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import NewModel, Overwrite
from facevet.cli.terminal import printable


def command(
    checkpoint: Annotated[
        Path, typer.Argument(help="Such as models/deepfake-large.safetensors, in facevet's folder.")
    ],
    out: NewModel,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A copy of the backbone, in place of a download."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Build a model that is too large to ship, from a checkpoint and a downloaded backbone."""
    import torch  # noqa: F401  First, so that the advice names the one extra that has it all.

    from facevet.training.building import build

    build(checkpoint, out, backbone, overwrite=overwrite)
    typer.echo(printable(f"Wrote {out}. Name it with --model."))
