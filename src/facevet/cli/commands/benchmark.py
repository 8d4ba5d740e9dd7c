from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import (
    DATA_HELP,
    ClusterName,
    ClusterOptions,
    FoldSeed,
    Profile,
    Results,
    Settings,
    ShowFaces,
    Workers,
    cluster_opener,
    overrides_of,
)
from facevet.cli.terminal import printable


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
    seed: FoldSeed = 42,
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
    from facevet.cli.figures import print_tables
    from facevet.recipes.variants import parse_grid
    from facevet.report.benchmark import write_benchmark_report
    from facevet.report.benchmark_tables import printed_tables, write_tables

    result = benchmark(
        recipes,
        data,
        protocol,
        out,
        overrides=overrides_of(settings, profile),
        grid=parse_grid(grid or ()),
        seed=seed,
        max_test_samples=max_test_samples,
        cluster=cluster_opener(cluster, workers, cluster_options),
    )
    print_tables(printed_tables(result.rows, result.differences), result.notes)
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
