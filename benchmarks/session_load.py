"""Several sessions at once on a real server, and how long a frame waits for its answer.

    python benchmarks/session_load.py TURNS [--clients 4] [--sessions 5] [OPTIONS OF SERVE]

Each client is the stand-in of sessions.py. Like the widget, it sends one frame at a time, up to 8
a second. The clients share the machine with the server. It exits 1 if a request fails or if p95 is
above 300 ms.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from load import serving
from sessions import StandIn, as_sent, footage, read_clip


def run_session(client: httpx.Client, person: StandIn, waits: list[float]) -> dict:
    ticket = client.post("/v1/sessions").raise_for_status().json()
    path, headers = f"/v1/sessions/{ticket['id']}", {"Authorization": f"Bearer {ticket['token']}"}
    started, prompt = time.monotonic(), "look"
    while prompt:
        sent = time.monotonic()
        files = {"file": person(sent - started, prompt)}
        answer = client.post(f"{path}/frames", files=files, headers=headers).raise_for_status()
        waits.append(time.monotonic() - sent)
        prompt = answer.json()["prompt"]
        time.sleep(max(1 / 8 - waits[-1], 0))
    return client.get(path).json()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("turns", type=Path)
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--sessions", type=int, default=5, help="For each client.")
    options, for_serve = parser.parse_known_args()
    clip = footage(read_clip(options.turns / "bona_fide"))
    moves = {move: [as_sent(pixels) for pixels in frames] for move, frames in clip.items()}
    waits: list[float] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(["--session-store", f"{folder}/sessions.db", *for_serve]) as (server, port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
        ThreadPoolExecutor(options.clients) as pool,
    ):

        def cpu_seconds() -> float:
            return sum(sum(one.cpu_times()[:2]) for one in [server, *server.children()])

        run_session(client, StandIn(moves), [])
        before = cpu_seconds()
        people = [StandIn(moves, n / 3) for n in range(options.clients * options.sessions)]
        records = list(pool.map(lambda person: run_session(client, person, waits), people))
        cpu = cpu_seconds() - before

    p50, p95, p99 = np.percentile(waits, [50, 95, 99]) * 1000
    rows = {
        "Verdicts": dict(Counter(record["reason"] or record["verdict"] for record in records)),
        "Median session": f"{np.median([record['seconds'] for record in records]):.1f} s",
        "Answers, p50, p95 and p99": f"{p50:.0f} ms, {p95:.0f} ms, {p99:.0f} ms",
        "The server's CPU time for a frame": f"{cpu / len(waits) * 1000:.0f} ms",
    }
    print(f"| {options.clients} sessions at once, {len(waits):,} frames | Result |\n|---|---|")
    for name, value in rows.items():
        print(f"| {name} | {value} |")
    sys.exit(bool(p95 > 300))


if __name__ == "__main__":
    main()
