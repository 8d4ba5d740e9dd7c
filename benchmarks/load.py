"""The server under load, beside `facevet check` on a folder of the same photos.

    python benchmarks/load.py PHOTOS [--clients 16] [--photos 2000] [--workers 1] [--model FILE]

PHOTOS is a folder of JPEG files, which are repeated to make up the number. Each client sends its
next photo as soon as it has an answer, and the clients share the machine with the server. Neither
side's start-up is timed. It exits 1 if a request is lost, a score differs, throughput is under 80%
of the command's, or memory grows by more than a tenth.
"""

import argparse
import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from threading import local
from typing import NamedTuple

import numpy as np
import psutil

FACEVET = [sys.executable, "-m", "facevet"]
BOUNDARY = "facevet-load-benchmark"


class Answer(NamedTuple):
    seconds: float
    outcome: tuple[str, float | None] | None


def outcome_of(line: str | bytes) -> tuple[str, float | None]:
    result = json.loads(line)
    return result["verdict"], (result.get("liveness") or result["deepfake"])["score"]


def check_folder(photos: list[Path], options: list[str]) -> tuple[float, list[object]]:
    """Photos a second from the command's first line to its last, and each photo's outcome."""
    with tempfile.TemporaryDirectory() as folder:
        for number, photo in enumerate(photos):
            shutil.copyfile(photo, Path(folder, f"{number:07}.jpg"))
        command = [*FACEVET, "check", folder, "--json", *options]
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=unbuffered) as process:
            lines = [(time.perf_counter(), line) for line in process.stdout]
    rate = (len(lines) - 1) / (lines[-1][0] - lines[0][0])
    return rate, [outcome_of(line) for _, line in lines]


@contextmanager
def serving(options: list[str]) -> Iterator[tuple[psutil.Process, int]]:
    command = [*FACEVET, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announcement = process.stderr.readline()
            port = re.search(r"http://127\.0\.0\.1:(\d+)", announcement) or sys.exit(announcement)
            yield psutil.Process(process.pid), int(port[1])
        finally:
            process.terminate()


class Clients(local):
    """One kept-alive connection for each thread. http.client leaves the most CPU to the server."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def send(self, photo: Path) -> Answer:
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        body = head.encode() + photo.read_bytes() + f"\r\n--{BOUNDARY}--\r\n".encode()
        headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
        started = time.perf_counter()
        try:
            self.connection.request("POST", "/v1/check", body, headers)
            response = self.connection.getresponse()
            content = response.read()
            outcome = outcome_of(content) if response.status == 200 else None
        except (OSError, http.client.HTTPException):
            self.connection.close()
            outcome = None
        return Answer(time.perf_counter() - started, outcome)


def megabytes(server: psutil.Process) -> float:
    return sum(each.memory_info().rss for each in [server, *server.children(recursive=True)]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--photos", type=int, default=2000)
    parser.add_argument("--workers", default="1")
    parser.add_argument("--model", action="append", default=[])
    arguments = parser.parse_args()
    found = sorted(arguments.folder.rglob("*.jpg")) or sys.exit("The folder has no .jpg files.")
    photos = list(islice(cycle(found), arguments.photos))
    models = [word for model in arguments.model for word in ("--model", model)]

    folder_rate, expected = check_folder(photos, models)
    answers, memory = [], []
    with (
        serving([*models, "--workers", arguments.workers]) as (server, port),
        ThreadPoolExecutor(arguments.clients) as pool,
    ):
        clients = Clients(port)
        list(pool.map(clients.send, photos[: arguments.clients]))
        started = time.perf_counter()
        for answer in pool.map(clients.send, photos):
            answers.append(answer)
            if len(answers) % max(1, len(photos) // 50) == 0:
                memory.append(megabytes(server))
        rate = len(photos) / (time.perf_counter() - started)

    lost = sum(answer.outcome is None for answer in answers)
    unequal = sum(a.outcome not in (None, e) for a, e in zip(answers, expected, strict=True))
    p50, p99 = np.percentile([answer.seconds * 1000 for answer in answers], [50, 99])
    # Medians, as the allocator's holdings swing by a tenth from one moment to the next.
    early, *_, late = map(np.median, np.array_split(memory, 4))
    rows = {
        "Requests lost": lost,
        "Scores unlike the command's": unequal,
        "`check` on the folder": f"{folder_rate:.1f} photos/s",
        "`serve`": f"{rate:.1f} photos/s ({rate / folder_rate:.0%})",
        "Latency, p50": f"{p50:.0f} ms",
        "Latency, p99": f"{p99:.0f} ms",
        "Median memory, first and last quarter": f"{early:.0f} MB, {late:.0f} MB",
    }
    print(f"| {arguments.clients} clients, {len(photos):,} photos | Result |\n|---|---|")
    for name, value in rows.items():
        print(f"| {name} | {value} |")
    sys.exit(bool(lost or unequal or rate < 0.8 * folder_rate or late > 1.1 * early))


if __name__ == "__main__":
    main()
