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
from typing import Annotated, Any, NoReturn, cast

import typer
from typer.core import TyperGroup

from facevet.cli import commands
from facevet.cli.options import Command
from facevet.cli.terminal import printable
from facevet.core.errors import FacevetError, install_advice

_NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]


class _OnDemand(Mapping[str, Any]):
    """Building every command would slow the start of each."""

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)

    def __getitem__(self, name: str) -> Any:
        if name not in _NAMES:
            raise KeyError(name)
        single = typer.Typer(add_completion=False)
        single.command(name, cls=Command)(import_module(f"{commands.__name__}.{name}").command)
        return typer.main.get_command(single)


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = cast(Any, _OnDemand())

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, EOFError) as error:  # Typer would exit with 1, as for an attack.
            raise FacevetError(f"A pipe or file ended early ({error}).") from error
        except SystemExit as ending:  # So would Rich, where its pipe breaks.
            raise SystemExit(2 if ending.code == 1 else ending.code) from None


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"facevet {version('facevet')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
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
        app()
    except (FacevetError, OSError) as error:
        _fail(str(error))
    except Exception as error:  # Python would exit with 1, as for an attack.
        advice = install_advice(error) if isinstance(error, ModuleNotFoundError) else None
        if advice is None:
            traceback.print_exc()
        _fail(advice or "facevet failed unexpectedly. Please report the traceback above.")


def _fail(message: str) -> NoReturn:
    with suppress(OSError):  # The pipe that broke may be this one too.
        typer.echo(f"error: {printable(message)}", err=True)
    sys.exit(2)
