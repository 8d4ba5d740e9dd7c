from collections.abc import Sequence
from pathlib import Path

import click
from click import option
from click.exceptions import Exit

from facevet.cli import options
from facevet.cli.terminal import printable


@options.command
@options.data
@option(
    "--all", "every_case", is_flag=True, help="List every case, not just the first ten of a kind."
)
def command(data: Sequence[Path], every_case: bool) -> None:
    """Find leaks between splits, pictures under both labels, and shortcuts to the label.

    Exits with 1 if it finds any, else with 2 if a file could not be read.
    """
    from facevet.audit import Finding, audit
    from facevet.audit.findings import MOST_SHOWN, counted
    from facevet.datasets import read_datasets

    def show(title: str, colour: str, finding: Finding) -> None:
        text = printable(finding.describe(None if every_case else MOST_SHOWN))
        click.echo(f"\n{click.style(title, colour, bold=True)}: {text}")

    result = audit(read_datasets(data))
    sizes = ", ".join(f"{count:,} in {name}" for name, count in result.splits.items())
    click.echo(printable(f"Samples: {sizes}."))
    if len(result.splits) < 2:
        click.echo("With one split there is nothing to leak into. Name two DATA to compare them.")
    for fault in result.faults:
        titles = {"shortcut": "shortcut", "both_labels": "conflict"}
        show(titles.get(fault.kind, "leak"), "red", fault)
    for note in result.notes:
        show("note", "yellow", note)
    if result.unreadable:
        show("error", "red", result.unreadable)
    if result.faults:
        click.echo(f"\nFailed, with {counted(len(result.faults), 'finding')}.")
        raise Exit(1)
    if result.unreadable:
        raise Exit(2)
    click.echo("\nPassed: nothing found that would flatter a figure.")
