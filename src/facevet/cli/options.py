"""Options that several commands share, and how every command reads its own."""

import gc
import logging
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

from facevet.core.errors import RecipeError
from facevet.core.tasks import MAIN_TASK, TASKS, Task
from facevet.core.types import Split

if TYPE_CHECKING:
    from facevet.benchmarking import ClusterOpener
    from facevet.parallel.cluster import Cluster


class Command(TyperCommand):
    """Drops no value: Typer alone keeps only the last of a repeated option.

    An option whose metavar ends in `...` also takes several values in a row, as from `*.csv`.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [one for one in self.params if isinstance(one, TyperOption)]
        lists = {one.opts[0] for one in options if str(one.metavar).endswith("...")}
        spread: list[str] = []
        for argument in args:
            if len(spread) > 1 and spread[-2] in lists and not argument.startswith("-"):
                spread.append(spread[-2])
            spread.append(argument)
        values, _, given = self.make_parser(ctx).parse_args(list(spread))
        for option, count in Counter(given).items():
            name = " or ".join([*option.opts, *option.secondary_opts])
            if count > 1 and not option.multiple:
                ctx.fail(f"{name} is given {count} times, but takes one value. Give it once.")
            if str(option.metavar).startswith("KEY="):
                keys = Counter(text.partition("=")[0].strip() for text in values[option.name])
                [(key, count)] = keys.most_common(1)
                if count > 1:
                    ctx.fail(f"{name} names {key[:60]!r} {count} times. Give each key once.")
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: Any) -> Any:
        if not gc.isenabled():  # As `main` leaves it.
            gc.freeze()
            gc.enable()
        return super().invoke(ctx)


MediaPaths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Photos, videos or folders of them.")
]
CheckTask = Annotated[
    str | None,
    typer.Option(
        metavar="|".join([*TASKS, "all"]),
        help="By default both checks run, and liveness decides a pass. With all, both must.",
    ),
]
CheckModels = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="A model to use in place of its task's bundled one."),
]
FaceChoice = Annotated[
    str | None,
    typer.Option(
        metavar="largest|X,Y,W,H",
        help="Judge only this face, as a login should. Name corners: x1=..,y1=..,x2=..,y2=..",
    ),
]
Thresholds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="T|LOW,HIGH",
        help="Pass below LOW, and call an attack from HIGH. Name a task as in deepfake=0.2,0.8.",
    ),
]
TrustList = Annotated[
    Path | None,
    typer.Option(metavar="FILE.pem", help="The certificates of the C2PA signers that you trust."),
]
SplitChoice = Literal[Split, "all"]
DATA_HELP = "Class folders, manifests or research data sets."
Results = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
ShowFaces = Annotated[bool, typer.Option(help="Show faces from the data in the report.")]
Scores = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.csv...", help="Saved scores (path, label, score) in place of DATA."),
]
BundledTask = Annotated[
    Task | None, typer.Option(help=f"Which bundled model. Default: {MAIN_TASK}.")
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
FoldSeed = Annotated[int, typer.Option(min=0, help="Seeds the folds.")]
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

    overrides = parse_overrides(settings or ())
    if profile and overrides.setdefault("profile", profile) != profile:
        raise RecipeError("--profile and --set profile= name two profiles. Give one of them.")
    return overrides


def cluster_opener(
    cluster: str | None, workers: int | None, cluster_options: list[str] | None
) -> "ClusterOpener":
    from facevet.core.threads import usable_cores
    from facevet.recipes.loading import parse_overrides

    options = parse_overrides(cluster_options or ())

    def open_for(cells: int) -> AbstractContextManager["Cluster | None"]:
        if not (cluster or options):
            # A lone cell uses all cores by threads, and so needs no cluster started.
            if min(cells, workers or usable_cores()) == 1:
                return nullcontext()
            if not (workers or find_spec("distributed")):
                logging.getLogger(__name__).info("Cells run side by side with the cluster extra.")
                return nullcontext()
        from facevet.parallel.cluster import default_workers, open_cluster

        if cluster in (None, "local"):
            return open_cluster("local", workers or min(cells, default_workers()), options)
        return open_cluster(cluster, workers, options)

    return open_for
