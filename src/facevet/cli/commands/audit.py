from pathlib import Path
from typing import Annotated

import typer

from facevet.cli.options import DATA_HELP
from facevet.cli.terminal import printable


def command(
    data: Annotated[list[Path], typer.Argument(help=DATA_HELP)],
    every_case: Annotated[
        bool, typer.Option("--all", help="List every case, not just the first ten of a kind.")
    ] = False,
) -> None:
    """Find leaks between splits, pictures under both labels, and shortcuts to the label.

    Exits with 1 if it finds any, else with 2 if a file could not be read.
    """
    from facevet.audit import Finding, audit
    from facevet.audit.findings import MOST_SHOWN, counted
    from facevet.datasets import read_datasets

    def show(title: str, colour: str, finding: Finding) -> None:
        text = printable(finding.describe(None if every_case else MOST_SHOWN))
        typer.echo(f"\n{typer.style(title, colour, bold=True)}: {text}")

    result = audit(read_datasets(data))
    sizes = ", ".join(f"{count:,} in {name}" for name, count in result.splits.items())
    typer.echo(printable(f"Samples: {sizes}."))
    if len(result.splits) < 2:
        typer.echo("With one split there is nothing to leak into. Name two DATA to compare them.")
    for fault in result.faults:
        titles = {"shortcut": "shortcut", "both_labels": "conflict"}
        show(titles.get(fault.kind, "leak"), "red", fault)
    for note in result.notes:
        show("note", "yellow", note)
    if result.unreadable:
        show("error", "red", result.unreadable)
    if result.faults:
        typer.echo(f"\nFailed, with {counted(len(result.faults), 'finding')}.")
        raise typer.Exit(1)
    if result.unreadable:
        raise typer.Exit(2)
    typer.echo("\nPassed: nothing found that would flatter a figure.")
