from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from facevet.cli.options import NewModel, Overwrite
from facevet.cli.terminal import printable
from facevet.core.tasks import Task


def _listed(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def command(
    networks: Annotated[
        list[Path],
        typer.Argument(metavar="FILE.onnx...", help="A network, or several to average."),
    ],
    out: NewModel,
    task: Annotated[Task, typer.Option(help="What the network detects.")],
    crop: Annotated[str, _listed("box|square|aligned|patch|frame", "How a face is cut out.")],
    resize: Annotated[
        str, _listed("FILTER", "opencv_bilinear, area, nearest, bilinear, bicubic or lanczos.")
    ],
    colour: Annotated[Literal["rgb", "bgr", "grey"], typer.Option(help="The channels' order.")],
    range_: Annotated[
        str, typer.Option("--range", metavar="BLACK,WHITE", help="Such as 0,255 or 0,1 or -1,1.")
    ],
    scores: Annotated[
        Literal["logits", "probabilities"], typer.Option(help="What the network gives.")
    ],
    attack: Annotated[str | None, _listed("I,...", "The values that mean attack, from 0.")] = None,
    bona_fide: Annotated[str | None, _listed("I,...", "Or those that mean bona fide.")] = None,
    scale: Annotated[str, _listed("S,...", "Grows the crop: for all networks, or each.")] = "1",
    mean: Annotated[str, _listed("M,...", "Subtracted after --range, by channel.")] = "0",
    std: Annotated[str, _listed("S,...", "Divides after --mean, by channel.")] = "1",
    size: Annotated[int | None, typer.Option(help="The crop's side, if the file has none.")] = None,
    layout: Annotated[
        Literal["nchw", "nhwc"] | None, typer.Option(help="The axes, if the file leaves them open.")
    ] = None,
    output: Annotated[str | None, _listed("NAME", "The output, if there are several.")] = None,
    threshold: Annotated[float, typer.Option(help="Scores from this up are attacks.")] = 0.5,
    quality_limits: Annotated[
        bool, typer.Option(help="Leave dark, blurred and tightly cropped faces undetermined.")
    ] = True,
    trained_on: Annotated[
        list[str] | None, _listed("NAME", "A data set that it was trained on. Repeatable.")
    ] = None,
    terms: Annotated[str, _listed("TEXT", "Its licence, for the card.")] = "not stated",
    overwrite: Overwrite = False,
) -> None:
    """Give someone else's ONNX network a card, to check, serve, calibrate and evaluate with it."""
    from facevet.importing import import_model

    lists = {"range": range_, "attack": attack, "bona_fide": bona_fide}
    lists |= {"scale": scale, "mean": mean, "std": std}
    import_model(
        networks,
        out,
        overwrite=overwrite,
        task=task,
        crop=crop,
        resize=resize,
        colour=colour,
        scores=scores,
        size=size,
        layout=layout,
        output=output,
        threshold=threshold,
        quality_limits=quality_limits,
        trained_on=trained_on or (),
        terms=terms,
        **{key: text.split(",") for key, text in lists.items() if text is not None},
    )
    typer.echo(printable(f"Wrote {out}. Measure it with `facevet evaluate` before you rely on it."))
