"""Starting the server. Whatever can be wrong with its settings fails before it listens."""

import logging
import os
import socket
import ssl
import tempfile
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from facevet.core.errors import FacevetError
from facevet.serve.app import create_app
from facevet.serve.monitoring import SHARED_FOLDER_VARIABLE
from facevet.serve.settings import Settings, is_loopback

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Run until interrupted."""
    _check_certificate(settings)
    # Built here even when the workers build their own, so that a bad model is one clear error.
    app = create_app(settings)
    with listen(settings) as listener:
        _announce(settings, listener.getsockname()[1])
        if settings.workers == 1:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(uvicorn_config(app, settings)).run([listener])
            return
        del app
        config = uvicorn_config(partial(create_app, settings), settings)
        with tempfile.TemporaryDirectory(prefix="facevet-metrics-") as folder:
            os.environ[SHARED_FOLDER_VARIABLE] = folder
            Multiprocess(config, sockets=[listener]).run()


def uvicorn_config(app: Any, settings: Settings) -> uvicorn.Config:
    """`app` is the application for one worker, and a function that makes it for several."""
    return uvicorn.Config(
        app,
        factory=settings.workers > 1,
        workers=settings.workers,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        # The middleware then sees HTTP requests and nothing else.
        lifespan="off",
        ws="none",
        log_level="info" if settings.access_log else "warning",
        access_log=settings.access_log,
        server_header=False,
        # Longer than clients and proxies keep an idle connection, so it is they who close it.
        timeout_keep_alive=75,
        timeout_worker_healthcheck=60,
    )


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        raise FacevetError(
            f"Can't listen on {settings.host} port {settings.port}: {error}. "
            "Choose another --port or --host."
        ) from error
    # Otherwise each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(settings: Settings) -> None:
    if settings.tls_cert is None:
        return
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        files = " and ".join(str(path) for path in (settings.tls_cert, settings.tls_key) if path)
        raise FacevetError(
            f"Can't use {files} for TLS ({error.strerror}). Pass a PEM certificate as --tls-cert "
            "and its own private key, without a passphrase, as --tls-key."
        ) from error


def _announce(settings: Settings, port: int) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"{'https' if settings.tls_cert else 'http'}://{host}:{port}"
    log.info("Serving the page at %s and the API docs at /docs. Ctrl+C stops it.", address)
    if not settings.tls_cert and not is_loopback(settings.host):
        log.warning(
            "Without --tls-cert or a TLS proxy, the key and the pictures travel unencrypted "
            "and browsers won't open the camera."
        )
