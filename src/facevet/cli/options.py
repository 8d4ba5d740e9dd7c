"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class TaskChoice(StrEnum):
    liveness = "liveness"
    deepfake = "deepfake"


class SplitChoice(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"
    all = "all"


BundledTask = Annotated[
    TaskChoice | None, typer.Option(help="Which bundled model. Default: liveness.")
]
OwnModel = Annotated[str | None, typer.Option(metavar="FILE", help="Your own model file.")]
NewModel = Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The new model file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the model at --out.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the recipe. Repeatable."),
]
Profile = Annotated[
    str | None, typer.Option(help="A profile of the recipe, such as quick, for small machines.")
]
ClusterName = Annotated[
    str | None,
    typer.Option(
        "--cluster",
        metavar="WHERE",
        help="local, pbs, slurm, or a Dask scheduler's address such as tcp://HOST:8786.",
    ),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Worker processes; for pbs and slurm, jobs.")
]
ClusterOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--cluster-option",
        metavar="KEY=VALUE",
        help="A setting of dask-jobqueue, such as memory=16GB. Repeatable.",
    ),
]


def overrides_of(settings: list[str] | None, profile: str | None) -> dict[str, Any]:
    from facevet.recipes.loading import parse_overrides

    return parse_overrides(settings or ()) | ({"profile": profile} if profile else {})
