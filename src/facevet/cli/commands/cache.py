from typing import Annotated

import typer

from facevet.cli.terminal import printable


def command(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every entry.")] = False,
) -> None:
    """Show or clear the stored crops and features. FACEVET_CACHE names their folder."""
    from rich.filesize import decimal

    from facevet.datasets.cache import Cache

    cache = Cache()
    files, size = cache.clear() if clear else cache.usage()
    state = "deleted" if clear else "stored"
    typer.echo(f"{printable(str(cache.folder))}: {files:,} entries {state}, {decimal(size)}")
