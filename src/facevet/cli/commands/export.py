import math
from pathlib import Path
from typing import Literal, get_args

import click
from click import Choice, FloatRange, IntRange, argument, option

from facevet.cli import options
from facevet.cli.options import PATH
from facevet.cli.terminal import printable

_Crop = Literal["aligned", "box", "square"]


@options.command
@argument("data", type=PATH, help="Class folders, a manifest or a research data set.")
@option(
    "--out",
    type=PATH,
    required=True,
    metavar="DIR|FILE.csv",
    help="The folder, or the manifest, to write.",
)
@option("--frames", is_flag=True, help="Save videos' frames as PNG.")
@option("--crops", is_flag=True, help="Save each frame's largest face.")
@option("--annotations", is_flag=True, help="Save frames, with boxes and landmarks as CSV.")
@option("--every", type=IntRange(1), default=1, metavar="N", help="Take every Nth frame.")
@option("--crop", type=Choice(get_args(_Crop)), default="aligned", help="How a crop is cut.")
@option("--size", type=IntRange(8, 1024), default=224, help="A crop's side in pixels.")
@option("--scale", type=FloatRange(0.1, 10), default=1.0, help="Grow each crop this much.")
def command(
    data: Path,
    out: Path,
    frames: bool,
    crops: bool,
    annotations: bool,
    every: int,
    crop: _Crop,
    size: int,
    scale: float,
) -> None:
    """Write a data set as a CSV manifest, with frames, crops and annotations on request."""
    from facevet.datasets.export import Pictures, export_dataset
    from facevet.pipeline.card import InputSpec

    if math.isnan(scale):
        raise click.BadParameter("is not a number.", param_hint="--scale")
    spec = InputSpec(crop=crop, size=size, scale=scale, colour="rgb", resize="bilinear")
    pictures = Pictures(frames, spec if crops else None, annotations, every)
    for path, rows in export_dataset(data, out, pictures).items():
        click.echo(printable(f"Wrote {path} ({rows:,} rows)."))
