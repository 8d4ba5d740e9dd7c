import os
from pathlib import Path
from typing import Annotated

import typer

from facevet.serve.settings import KEY_VARIABLE, STORE_VARIABLE, Settings


def command(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs an API key.")
    ] = Settings.host,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="0 picks a free one.")
    ] = Settings.port,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your own model, in place of its task's bundled one."),
    ] = None,
    api_key_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help=f"Holds the key that callers must send. Or set {KEY_VARIABLE}."
        ),
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its private key, if in another file.")
    ] = None,
    workers: Annotated[
        int, typer.Option(min=1, help="Processes. They share the cores, up to 8 each.")
    ] = Settings.workers,
    max_upload_mb: Annotated[
        int, typer.Option(min=1, help="Larger uploads get 413.")
    ] = Settings.max_upload_mb,
    queue: Annotated[
        int, typer.Option(min=0, help="Photos, and videos, that may wait in a worker before 503.")
    ] = Settings.queue,
    access_log: Annotated[
        bool, typer.Option("--access-log", help="Log each request's address, route and status.")
    ] = False,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="ORIGIN", help="A site that may embed the widget. Repeat for more."),
    ] = None,
    session_store: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|URL",
            envvar=STORE_VARIABLE,
            help="An SQLite file, or a postgresql:// URL that several machines share.",
        ),
    ] = None,
    max_sessions: Annotated[
        int, typer.Option(min=1, help="Sessions that may be open at once, in the whole store.")
    ] = Settings.max_sessions,
    session_seconds: Annotated[
        int, typer.Option(min=60, max=86400, help="How long a session and its best frame last.")
    ] = Settings.session_seconds,
    record_days: Annotated[
        int, typer.Option(min=0, max=36500, help="How long a session's audit record is kept.")
    ] = Settings.record_days,
) -> None:
    """Serve the HTTP API and the webcam page."""
    key = (
        api_key_file.read_text("utf-8-sig", "replace") if api_key_file else os.getenv(KEY_VARIABLE)
    )
    settings = Settings(
        host=host,
        port=port,
        models=tuple(model or ()),
        api_key=key and key.strip(),
        tls_cert=tls_cert,
        tls_key=tls_key,
        workers=workers,
        max_upload_mb=max_upload_mb,
        queue=queue,
        access_log=access_log,
        allowed_origins=tuple(allow_origin or ()),
        session_store=session_store,
        max_sessions=max_sessions,
        session_seconds=session_seconds,
        record_days=record_days,
    )
    from facevet.serve.server import serve

    serve(settings)
