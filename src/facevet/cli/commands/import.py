from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click import Choice, argument, option

from facevet.cli import options
from facevet.cli.options import PATH
from facevet.cli.terminal import printable
from facevet.core.tasks import TASKS

_LISTS = ("range", "attack", "bona_fide", "scale", "mean", "std")


@options.command
@argument(
    "networks",
    type=PATH,
    nargs=-1,
    required=True,
    metavar="FILE.onnx...",
    help="A network, or several to average.",
)
@options.new_model
@option("--task", type=Choice(TASKS), required=True, help="What the network detects.")
@option(
    "--crop", required=True, metavar="box|square|aligned|patch|frame", help="How a face is cut out."
)
@option(
    "--resize",
    required=True,
    metavar="FILTER",
    help="opencv_bilinear, area, nearest, bilinear, bicubic or lanczos.",
)
@option("--colour", type=Choice(["rgb", "bgr", "grey"]), required=True, help="The channels' order.")
@option("--range", required=True, metavar="BLACK,WHITE", help="Such as 0,255 or 0,1 or -1,1.")
@option(
    "--scores",
    type=Choice(["logits", "probabilities"]),
    required=True,
    help="What the network gives.",
)
@option("--attack", metavar="I,...", help="The values that mean attack, from 0.")
@option("--bona-fide", metavar="I,...", help="Or those that mean bona fide.")
@option("--scale", default="1", metavar="S,...", help="Grows the crop: for all networks, or each.")
@option("--mean", default="0", metavar="M,...", help="Subtracted after --range, by channel.")
@option("--std", default="1", metavar="S,...", help="Divides after --mean, by channel.")
@option("--size", type=int, help="The crop's side, if the file has none.")
@option("--layout", type=Choice(["nchw", "nhwc"]), help="The axes, if the file leaves them open.")
@option("--output", metavar="NAME", help="The output, if there are several.")
@option("--threshold", default=0.5, help="Scores from this up are attacks.")
@option(
    "--quality-limits/--no-quality-limits",
    default=True,
    help="Leave dark, blurred and tightly cropped faces undetermined.",
)
@option(
    "--trained-on",
    multiple=True,
    metavar="NAME",
    help="A data set that it was trained on. Repeatable.",
)
@option("--terms", default="not stated", metavar="TEXT", help="Its licence, for the card.")
@options.overwrite
def command(networks: Sequence[Path], out: Path, **given: Any) -> None:
    """Give someone else's ONNX network a card, to check, serve, calibrate and evaluate with it."""
    from facevet.importing import import_model

    lists = {key: text.split(",") for key in _LISTS if (text := given.pop(key)) is not None}
    import_model(networks, out, **given, **lists)
    click.echo(printable(f"Wrote {out}. Measure it with `facevet evaluate` before you rely on it."))
