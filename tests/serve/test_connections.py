"""Clients that connect and then keep the server waiting."""

import re
import select
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from facevet.serve.settings import Settings
from tests.serve.support import post, running, status_of, wait_for

resource = pytest.importorskip("resource")

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
SCRIPT = HEALTH.replace(b"/health", b"/docs/assets/swagger-ui-bundle.js")
UPLOAD = b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n" + (
    b"Content-Type: multipart/form-data; boundary=cut\r\n\r\n"
)


def connect(client, sent=b""):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 20)
    connection.sendall(sent)
    return connection


def read_to_the_end(connection):
    size = 0
    with suppress(ConnectionError):
        while part := connection.recv(2**20):
            size += len(part)
    return size


@contextmanager
def command(files, *arguments):
    """`facevet serve`, which may open so many files. Gives its address."""
    limited = ["sh", "-c", f'ulimit -n {files} && exec "$@"', "sh", sys.executable]
    process = subprocess.Popen(
        [*limited, "-m", "facevet", "serve", "--port", "0", *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        yield re.search(r"http\S+", process.stderr.readline())[0]
    finally:
        process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=60)[1]
    assert "Traceback" not in log


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 2048), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize(
    ("files", "workers", "tls", "count"), [(1024, 1, False, 1200), (160, 2, True, 400)]
)
def test_the_server_answers_amid_more_connections_than_it_has_files(
    models, certificate, photo, many_files, files, workers, tls, count
):
    arguments = ["--workers", workers, "--model", models[0], "--model", models[1]]
    openings = [b"", b"GET /hea", HEALTH[:-2], HEALTH, HEALTH + b"GET /hea", UPLOAD]
    if tls:
        arguments += ["--tls-cert", certificate[0], "--tls-key", certificate[1]]
        openings = [b"", b"\x16\x03\x01"]
    with command(files, *arguments) as address, ExitStack() as stack:
        client = httpx.Client(
            base_url=address,
            verify=ssl.create_default_context(cafile=certificate[0]),
            headers={"Connection": "close"},
            trust_env=False,
        )
        stack.enter_context(client).get("/ready", timeout=60).raise_for_status()
        for number in range(count):
            stack.enter_context(connect(client, openings[number % len(openings)]))
        # Not as long as they take to time out.
        assert client.get("/health", timeout=Settings.stall_seconds - 1).status_code == 200
        assert post(client, photo + bytes(2_000_000), timeout=60).status_code == 200


@pytest.fixture(scope="module")
def impatient(models):
    with running(models=models, stall_seconds=0.5) as client:
        yield client


def test_silence_and_half_a_request_time_out_but_keep_alive_lasts(impatient):
    with connect(impatient, HEALTH) as kept:
        assert status_of(kept) == 200
        with connect(impatient) as silent, connect(impatient, b"GET /hea") as half:
            assert (silent.recv(1), half.recv(1)) == (b"", b"")
        kept.sendall(HEALTH.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
        assert b"200 OK" in kept.makefile("rb").read()


@pytest.mark.parametrize("before", [b"", HEALTH], ids=["first request", "second request"])
def test_headers_that_trickle_time_out(impatient, before):
    with connect(impatient, before + HEALTH[:-2] + b"X: ") as connection:

        def trickle():
            try:
                connection.send(b"x")
                return select.select([connection], [], [], 0)[0] and not connection.recv(4096)
            except ConnectionError:
                return True

        wait_for(trickle)
    assert impatient.get("/health").status_code == 200


def test_answers_that_are_not_read_time_out(impatient):
    whole = 30 * len(impatient.get("/docs/assets/swagger-ui-bundle.js").content)
    with connect(impatient, SCRIPT * 30) as deaf:
        for _ in range(3):
            with connect(impatient) as clock:
                assert clock.recv(1) == b""
        assert 0 < read_to_the_end(deaf) < whole
