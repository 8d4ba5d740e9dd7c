"""`facevet serve` as a process, and what stops it from starting."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys

import httpx
import psutil
import pytest
from click.testing import CliRunner

from facevet.cli.app import app
from facevet.core.errors import FacevetError
from tests.serve.support import HOSTILE_NAME, KEY, post


def failure_of(*arguments, key=None):
    outcome = CliRunner().invoke(app, ["serve", *map(str, arguments)], env={"FACEVET_API_KEY": key})
    assert isinstance(outcome.exception, FacevetError)
    return str(outcome.exception)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "faces.example"])
def test_only_loopback_needs_no_key(host):
    assert "FACEVET_API_KEY" in failure_of("--host", host)


@pytest.mark.parametrize("key", ["", " \n", "two words", "clé"])
def test_an_unusable_key_does_not_leave_the_server_open(key):
    assert "API key" in failure_of(key=key)


def test_a_busy_port_is_explained(models):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = failure_of("--port", port, "--model", models[0], "--model", models[1])
    assert str(port) in message
    assert "--port" in message


def test_a_bad_certificate_is_explained(certificate, tmp_path):
    cert, key = certificate
    assert "absent.pem" in failure_of("--tls-cert", tmp_path / "absent.pem")
    assert "--tls-key" in failure_of("--tls-cert", cert)
    assert "PEM certificate" in failure_of("--tls-cert", key, "--tls-key", cert)
    assert "--tls-cert" in failure_of("--tls-key", key)


def test_a_bad_model_is_explained_before_any_worker_starts(tmp_path):
    (tmp_path / "bad.onnx").write_text("not a model")
    assert "bad.onnx" in failure_of("--model", tmp_path / "bad.onnx", "--workers", 2)


def test_two_workers_behind_tls_and_a_key(models, certificate, photo, tmp_path):
    (tmp_path / "key").write_text(f"\ufeff{KEY}\r\n", "utf-8")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    arguments = [
        *("--port", 0, "--workers", 2, "--access-log", "--api-key-file", tmp_path / "key"),
        *("--tls-cert", certificate[0], "--tls-key", certificate[1]),
        *("--model", models[0], "--model", models[1]),
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "facevet", "serve", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    try:
        address = re.search(r"https://\S+", process.stdout.readline())[0]
        workers = []
        for line in process.stdout:
            workers += re.findall(r"Started server process \[(\d+)", line)
            if len(workers) == 2:
                break
        with httpx.Client(
            base_url=address,
            verify=ssl.create_default_context(cafile=certificate[0]),
            headers={"X-API-Key": KEY, "Connection": "close"},
            timeout=60,
            trust_env=False,
        ) as client:
            # With one worker paused, the other must answer.
            for paused in map(psutil.Process, map(int, workers)):
                paused.suspend()
                try:
                    assert post(client, photo, HOSTILE_NAME).status_code == 200
                    assert post(client, b"words", HOSTILE_NAME).status_code == 422
                finally:
                    paused.resume()
            assert post(client, photo, headers={"X-API-Key": "wrong"}).status_code == 401
            metrics = client.get("/metrics").text
    finally:
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=60)[0]

    assert 'facevet_requests_total{status="200"} 2.0' in metrics
    assert 'facevet_requests_total{status="401"} 1.0' in metrics
    assert 'facevet_verdicts_total{task="liveness",verdict="bona_fide"} 2.0' in metrics
    assert process.returncode == 0
    assert log.count("POST /v1/check") == 5
    assert not any(text in log + metrics for text in ("onerror", KEY, "Traceback"))
    assert not list(scratch.iterdir())
