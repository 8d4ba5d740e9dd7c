"""The `facevet` command. Each module of `commands` is a subcommand, and imports its work lazily."""

import logging
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from facevet.cli import commands
from facevet.cli.terminal import printable
from facevet.errors import FacevetError

_EXTRAS = {
    "cluster": {"cryptography", "dask", "dask_jobqueue", "distributed"},
    "deep": {"lightning", "onnxscript", "peft", "safetensors", "torch", "transformers"},
    "serve": {"fastapi", "prometheus_client", "python_multipart", "starlette", "uvicorn"},
    "train": {
        *("imblearn", "joblib", "matplotlib", "onnx", "onnxmltools"),
        *("scipy", "skl2onnx", "sklearn", "xgboost", "yaml"),
    },
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(import_module(f"{commands.__name__}.{_module.name}").command)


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
    log = logging.getLogger("facevet")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        app()
    except (FacevetError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, packages in _EXTRAS.items() if package in packages), None)
        if extra is None:
            raise
        _fail(f"This needs the {extra!r} extra. In facevet's folder, run: pip install '.[{extra}]'")


def _fail(message: str) -> None:
    typer.echo(f"error: {printable(message)}", err=True)
    sys.exit(2)
