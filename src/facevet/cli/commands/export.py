import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from facevet.cli.terminal import printable


def command(
    data: Annotated[Path, typer.Argument(help="Class folders, a manifest or a research data set.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR|FILE.csv", help="The folder, or the manifest, to write.")
    ],
    frames: Annotated[bool, typer.Option("--frames", help="Save videos' frames as PNG.")] = False,
    crops: Annotated[bool, typer.Option("--crops", help="Save each frame's largest face.")] = False,
    annotations: Annotated[
        bool, typer.Option("--annotations", help="Save frames, with boxes and landmarks as CSV.")
    ] = False,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Take every Nth frame.")] = 1,
    crop: Annotated[
        Literal["aligned", "box", "square"], typer.Option(help="How a crop is cut.")
    ] = "aligned",
    size: Annotated[int, typer.Option(min=8, max=1024, help="A crop's side in pixels.")] = 224,
    scale: Annotated[float, typer.Option(min=0.1, max=10, help="Grow each crop this much.")] = 1.0,
) -> None:
    """Write a data set as a CSV manifest, with frames, crops and annotations on request."""
    from facevet.datasets.export import Pictures, export_dataset
    from facevet.pipeline.card import InputSpec

    if math.isnan(scale):
        raise typer.BadParameter("is not a number.", param_hint="--scale")
    spec = InputSpec(crop=crop, size=size, scale=scale, colour="rgb", resize="bilinear")
    pictures = Pictures(frames, spec if crops else None, annotations, every)
    for path, rows in export_dataset(data, out, pictures).items():
        typer.echo(printable(f"Wrote {path} ({rows:,} rows)."))
