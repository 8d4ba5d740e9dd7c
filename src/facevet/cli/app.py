"""The `facevet` command. Each module of `commands` is a subcommand, and imports its work lazily."""

import gc
import io
import logging
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from facevet.cli import commands
from facevet.cli.terminal import printable
from facevet.core.errors import FacevetError, install_advice

_NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]
_INTERRUPTED = 130


class _OnDemand(Mapping[str, click.Command]):
    """Importing every command would slow the start of each."""

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)

    def __getitem__(self, name: str) -> click.Command:
        if name not in _NAMES:
            raise KeyError(name)
        return import_module(f"{commands.__name__}.{name}").command


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Click would end each of these with 1, as for an attack."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except (BrokenPipeError, EOFError) as error:
            raise FacevetError(f"A pipe or file ended early ({error}).") from error
        except SystemExit as ending:  # From Rich, where its pipe breaks.
            raise SystemExit(2 if ending.code == 1 else ending.code) from None


@click.group(cls=_Commands, commands=_OnDemand())
@click.version_option(
    package_name="facevet", message="facevet %(version)s", help="Print the version."
)
def app() -> None:
    """Is this a real face in front of the camera?"""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may not fit the encoding, such as that of redirected output on Windows.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Else pydantic would search every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.disable()  # Until `Command.invoke`: what is imported meanwhile lives for good.
    log = logging.getLogger("facevet")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        _run()
    except (FacevetError, OSError) as error:
        _fail(str(error))
    except Exception as error:  # Python would exit with 1, as for an attack.
        advice = install_advice(error) if isinstance(error, ModuleNotFoundError) else None
        if advice is None:
            traceback.print_exc()
        _fail(advice or "facevet failed unexpectedly. Please report the traceback above.")


def _run() -> None:
    try:
        app()
    except SystemExit as ending:
        # `check` has closed its files, and Python's own teardown is a tenth of one photo's run.
        if sys.argv[1:2] == ["check"] and isinstance(ending.code, int):
            print(end="", flush=True)
            os._exit(ending.code)
        raise


def _fail(message: str) -> NoReturn:
    with suppress(OSError):  # The pipe that broke may be this one too.
        click.echo(f"error: {printable(message)}", err=True)
    sys.exit(2)
