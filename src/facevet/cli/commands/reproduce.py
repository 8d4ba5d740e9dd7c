from collections.abc import Sequence
from pathlib import Path

import click
from click import argument, option
from click.exceptions import Exit

from facevet.cli import options
from facevet.cli.options import cluster_opener, overrides_of
from facevet.cli.terminal import printable


@options.command
@argument("study", help="A preset from `facevet recipes`, or its file.")
@options.data
@options.results
@option("--profile", help="A smaller size: quick, or cpu for the ViTs.")
@option(
    "--table", "tables", multiple=True, metavar="NAME", help="Make only this table. Repeatable."
)
@options.settings
@options.fold_seed
@options.show_faces
@options.cluster
@options.workers
@options.cluster_options
def command(
    study: str,
    data: Sequence[Path],
    out: Path,
    profile: str | None,
    tables: Sequence[str],
    settings: Sequence[str],
    seed: int,
    pictures: bool,
    cluster: str | None,
    workers: int | None,
    cluster_options: Sequence[str],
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
        tables=tables,
        overrides=overrides,
        seed=seed,
        cluster=cluster_opener(cluster, workers, cluster_options),
    )
    print_tables(printed_study(result), result.notes, fit=False)
    report = write_study_report(result, pictures)
    click.echo(printable(f"Wrote {result.folder / 'results.md'}, .tex, the CSVs and {report}."))
    for error in result.errors:
        click.echo(printable(f"error: {error}"), err=True)
    if result.errors:
        raise Exit(2)
