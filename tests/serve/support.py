"""Real servers on a free loopback port, and the ways that tests talk to them."""

import io
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from PIL import Image

from facevet.serve.server import create_app, listen, uvicorn_config
from facevet.serve.settings import Settings
from tests.support.turning import Person

KEY = "a-key-for-tests"
HOSTILE_NAME = "=1+1 <img src=x onerror=alert(1)> <b>bold.jpg"
PART = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=cut"}


@contextmanager
def running(**options):
    """A client of a server that runs in a thread of this process."""
    settings = Settings(port=0, **options)
    server = uvicorn.Server(uvicorn_config(create_app(settings), settings))
    with listen(settings) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                client.get("/ready").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()


def encoded(pixels, file_format="JPEG", **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, file_format, **options)
    return content.getvalue()


def post(client, content, name="photo.jpg", **options):
    return client.post("/v1/check", files={"file": (name, content)}, **options)


def begin_upload(client, length, sent=b""):
    """A connection that has promised `length` bytes and has sent only `sent`."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 20)
    head = (
        "POST /v1/check HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: {MULTIPART['Content-Type']}\r\nContent-Length: {length}\r\n\r\n"
    )
    connection.sendall(head.encode() + sent)
    return connection


def status_of(connection):
    return int(connection.recv(4096).split()[1])


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def send_frame(client, ticket, frame, **headers):
    headers = {"Authorization": f"Bearer {ticket['token']}"} | headers
    return client.post(
        f"/v1/sessions/{ticket['id']}/frames", files={"file": frame}, headers=headers
    )


def answer_prompts(client, ticket, person=None):
    """Every answer that a person gets until their session is done."""
    person, steps = person or Person(), [{"prompt": "look"}]
    while steps[-1]["prompt"]:
        time.sleep(0.08)
        response = send_frame(client, ticket, person.frame(steps[-1]["prompt"]))
        steps.append(response.raise_for_status().json())
    return steps[1:]
