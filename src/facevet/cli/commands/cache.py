import click
from click import option

from facevet.cli import options
from facevet.cli.terminal import printable


@options.command
@option("--clear", is_flag=True, help="Delete every entry.")
def command(clear: bool) -> None:
    """Show or clear the stored crops and features. FACEVET_CACHE names their folder."""
    from rich.filesize import decimal

    from facevet.datasets.cache import Cache

    cache = Cache()
    files, size = cache.clear() if clear else cache.usage()
    state = "deleted" if clear else "stored"
    click.echo(f"{printable(str(cache.folder))}: {files:,} entries {state}, {decimal(size)}")
