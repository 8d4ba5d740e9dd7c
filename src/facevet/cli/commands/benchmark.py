import logging
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facevet.cli.options import (
    DATA_HELP,
    ClusterName,
    ClusterOptions,
    Profile,
    Results,
    Settings,
    ShowFaces,
    Workers,
    overrides_of,
)
from facevet.cli.terminal import printable

if TYPE_CHECKING:
    from facevet.parallel.cluster import Cluster


def command(
    recipes: Annotated[
        list[str],
        typer.Argument(
            help="Recipes or studies (files, or names from `facevet recipes`), MODEL.onnx, "
            "SCORES.csv, bundled:liveness or bundled:deepfake. The first is the baseline."
        ),
    ],
    data: Annotated[list[Path], typer.Option(metavar="DATA...", help=DATA_HELP)],
    protocol: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="official, holdout, kfold, cross-dataset, leave-one-attack-out, ... "
            "An unknown name lists them all.",
        ),
    ],
    out: Results,
    settings: Settings = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each of these values. Repeatable."),
    ] = None,
    profile: Profile = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the folds.")] = 42,
    max_test_samples: Annotated[
        int | None, typer.Option(min=2, help="Thin each test part to about this many files.")
    ] = None,
    pictures: ShowFaces = True,
    cluster: ClusterName = None,
    workers: Workers = None,
    cluster_options: ClusterOptions = None,
) -> None:
    """Compare recipes, models and score files in one table. Run it again to resume."""
    from facevet.benchmarking import benchmark
    from facevet.cli.figures import print_benchmark
    from facevet.core.threads import usable_cores
    from facevet.recipes.loading import parse_overrides
    from facevet.recipes.variants import parse_grid
    from facevet.report.benchmark import write_benchmark_report
    from facevet.report.benchmark_tables import write_tables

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

    result = benchmark(
        recipes,
        data,
        protocol,
        out,
        overrides=overrides_of(settings, profile),
        grid=parse_grid(grid or ()),
        seed=seed,
        max_test_samples=max_test_samples,
        cluster=open_for,
    )
    print_benchmark(result)
    write_tables(result)
    title = f"{', '.join(Path(recipe).stem for recipe in recipes)}: {protocol}"
    report = write_benchmark_report(
        result.folder, title, result.rows, result.runs, result.notes, pictures, result.differences
    )
    typer.echo(printable(f"Wrote {result.folder / 'results.csv'}, .md and .tex, and {report}."))
    failed = [row for row in result.rows if row.get("error")]
    for error in dict.fromkeys(row["error"] for row in failed):
        typer.echo(printable(f"error: {error}"), err=True)
    if failed:
        raise typer.Exit(2)
