from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import (
    DATA_HELP,
    ClusterName,
    ClusterOptions,
    FoldSeed,
    Results,
    Settings,
    ShowFaces,
    Workers,
    cluster_opener,
    overrides_of,
)
from facevet.cli.terminal import printable


def command(
    study: Annotated[str, typer.Argument(help="A preset from `facevet recipes`, or its file.")],
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help=DATA_HELP)],
    out: Results,
    profile: Annotated[
        str | None, typer.Option(help="A smaller size: quick, or cpu for the ViTs.")
    ] = None,
    tables: Annotated[
        list[str] | None,
        typer.Option("--table", metavar="NAME", help="Make only this table. Repeatable."),
    ] = None,
    settings: Settings = None,
    seed: FoldSeed = 42,
    pictures: ShowFaces = True,
    cluster: ClusterName = None,
    workers: Workers = None,
    cluster_options: ClusterOptions = None,
) -> None:
    """Run a published study, and put its figures beside ours. Run it again to resume."""
    from facevet.cli.figures import print_tables
    from facevet.report.study import printed_study, write_study_report
    from facevet.reproducing import reproduce

    overrides = overrides_of(settings, profile)
    result = reproduce(
        study,
        data,
        out,
        profile=overrides.pop("profile", None),
        tables=tables or (),
        overrides=overrides,
        seed=seed,
        cluster=cluster_opener(cluster, workers, cluster_options),
    )
    print_tables(printed_study(result), result.notes, fit=False)
    report = write_study_report(result, pictures)
    typer.echo(printable(f"Wrote {result.folder / 'results.md'}, .tex, the CSVs and {report}."))
    for error in result.errors:
        typer.echo(printable(f"error: {error}"), err=True)
    if result.errors:
        raise typer.Exit(2)
