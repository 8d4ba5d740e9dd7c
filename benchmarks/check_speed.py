"""The speed and memory of `facevet check`, beside the peer's pipeline and plain video decoding.

    python benchmarks/check_speed.py WEIGHTS PHOTOS CLIP [--model FILE]...

WEIGHTS is the peer's folder (see peer.py). PHOTOS is a folder of 640 x 480 webcam JPEGs; the
12-megapixel photo is the first of them, enlarged and given a sensor's noise. CLIP is a short video
of one face, which is encoded as 1080p H.264 at 30 frames a second and repeated. Both sides may use
every core unless a row says otherwise. They take turns, and each figure is a median.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import av
import cv2
import numpy as np
from peer import Peer

from facevet import Checker
from facevet.pipeline.batch import check_files

FOLDER_PHOTOS = 100
LOOP_SECONDS, FPS = 6, 30
# Asked of a small process of its own: a child's peak starts from its parent's.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def compare(
    measure: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    most: float,
    rounds: int,
    items: int = 1,
) -> None:
    seconds: dict[Callable[[], object], list[float]] = {ours: [], theirs: []}
    for _ in range(rounds):
        for run, taken in seconds.items():
            started = time.perf_counter()
            run()
            taken.append(time.perf_counter() - started)
    row(measure, *(1000 * median(taken) / items for taken in seconds.values()), "ms", most)


def row(measure: str, ours: float, theirs: float, unit: str, most: float) -> None:
    figures = (f"{value:,.{1 if value < 100 else 0}f} {unit}" for value in (ours, theirs))
    target = f"at most {most:g}: {'met' if ours <= most * theirs else 'missed'}"
    print("|", " | ".join([measure, *figures, f"{ours / theirs:.2f}", target]), "|", flush=True)


def peak_megabytes(*command: str | Path) -> float:
    printed = subprocess.check_output([sys.executable, "-c", PEAK, *command])
    return int(printed) * (1 if sys.platform == "darwin" else 1024) / 1e6


def copy_photos(photos: list[Path], folder: Path, count: int) -> list[str]:
    folder.mkdir()
    chosen = enumerate(islice(cycle(photos), count))
    return [str(shutil.copy(photo, folder / f"{number}.jpg")) for number, photo in chosen]


def write_phone_photo(photo: Path, path: Path) -> None:
    large = cv2.resize(cv2.imread(str(photo)), (4032, 3024), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).standard_normal((3024, 4032, 1), np.float32) * 4
    cv2.imwrite(str(path), np.clip(large + noise, 0, 255).astype(np.uint8))


def fit_to_1080p(pixels: np.ndarray) -> np.ndarray:
    """As YUV planes, with the edges drawn out where the shape differs."""
    scale = min(1080 / pixels.shape[0], 1920 / pixels.shape[1])
    fitted = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    below, beside = 1080 - fitted.shape[0], 1920 - fitted.shape[1]
    filled = cv2.copyMakeBorder(fitted, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(filled, cv2.COLOR_RGB2YUV_I420)


def write_loop(clip: Path, path: Path) -> None:
    with av.open(clip) as source:
        decoded = islice(source.decode(video=0), LOOP_SECONDS * FPS // 2)
        frames = [fit_to_1080p(frame.to_ndarray(format="rgb24")) for frame in decoded]
    with av.open(path, "w") as target:
        stream = target.add_stream("libx264", FPS, {"preset": "superfast"}, width=1920, height=1080)
        stream.bit_rate = 8_000_000
        for planes in islice(cycle(frames + frames[::-1]), LOOP_SECONDS * FPS):
            target.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        target.mux(stream.encode())


def repeat_video(loop: Path, path: Path, times: int) -> None:
    with av.open(path, "w") as target:
        for turn in range(times):
            with av.open(loop) as source:
                stream = source.streams.video[0]
                copy = target.streams.video[0] if turn else target.add_stream_from_template(stream)
                shift = round(turn * LOOP_SECONDS / stream.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(stream)):
                    packet.pts += shift
                    packet.dts += shift
                    packet.stream = copy
                    target.mux(packet)


def decode_all(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def scored(checker: Checker, path: Path | str) -> None:
    """A face that was refused would cost nothing, and flatter us."""
    if any(task.score is None for task in checker.check(path).tasks.values()):
        sys.exit(f"{path} has no face that can be judged.")


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    both = Checker("all", arguments.model)
    liveness = both.models["liveness"].origin
    checker, one_core = Checker("liveness", liveness), Checker("liveness", liveness, threads=1)
    default = Checker("default", list(both.models.values()), threads=1)
    peer, one_core_peer = Peer(arguments.weights), Peer(arguments.weights, threads=1)
    found = sorted(arguments.photos.rglob("*.jpg"))
    spread = found[:: max(len(found) // FOLDER_PHOTOS, 1)]
    photos = [photo for photo in spread if checker.check(photo).tasks["liveness"].score is not None]
    few = copy_photos(photos, scratch / "few", FOLDER_PHOTOS)
    copy_photos(photos, scratch / "many", 10 * FOLDER_PHOTOS)
    phone, loop, minute = scratch / "phone.jpg", scratch / "loop.mp4", scratch / "minute.mp4"
    write_phone_photo(photos[0], phone)
    write_loop(arguments.clip, loop)
    repeat_video(loop, minute, 60 // LOOP_SECONDS)
    command = [sys.executable, "-m", "facevet", "check", "--task", "liveness", "--model", liveness]
    script = [sys.executable, Path(__file__).with_name("peer.py"), arguments.weights]

    print("| Measure | facevet | Reference | Ratio | Target |\n|---|---|---|---|---|")
    compare(
        "One warm 640 x 480 photo, against the peer",
        lambda: scored(checker, few[0]), lambda: peer.score_file(few[0]), 4, rounds=51,
    )  # fmt: skip
    compare(
        "A folder of webcam photos, per photo, against the peer",
        lambda: list(check_files(one_core, few)), lambda: list(map(peer.score_file, few)),
        2, rounds=3, items=len(few),
    )  # fmt: skip
    compare(
        "The same with the default check, which runs both tasks",
        lambda: list(check_files(default, few)), lambda: list(map(peer.score_file, few)),
        2, rounds=3, items=len(few),
    )  # fmt: skip
    cv2.setNumThreads(1)
    compare(
        "Liveness on that folder, with one core each",
        lambda: list(map(one_core.check, few)), lambda: list(map(one_core_peer.score_file, few)),
        2, rounds=1, items=len(few),
    )  # fmt: skip
    cv2.setNumThreads(-1)
    compare(
        "A 12-megapixel photo, against the peer",
        lambda: scored(checker, phone), lambda: peer.score_file(phone), 1, rounds=15,
    )  # fmt: skip
    compare(
        "A minute of 1080p, both tasks, against decoding every frame",
        lambda: scored(both, minute), lambda: decode_all(minute), 2, rounds=1,
    )  # fmt: skip
    compare(
        "Start to first verdict, against the peer as a script",
        lambda: subprocess.run([*command, few[0]], stdout=subprocess.DEVNULL, check=False),
        lambda: subprocess.run([*script, few[0]], stdout=subprocess.DEVNULL, check=True),
        2, rounds=21,
    )  # fmt: skip
    row("Peak memory for one photo, against 500 MB", peak_megabytes(*command, few[0]), 500, "MB", 1)
    for measure, larger, smaller in (
        (f"{10 * FOLDER_PHOTOS:,} photos, against {FOLDER_PHOTOS}", "many", "few"),
        (f"60 s of video, against {LOOP_SECONDS} s", minute.name, loop.name),
    ):
        peaks = (peak_megabytes(*command, scratch / name) for name in (larger, smaller))
        row(f"Peak memory for {measure}", *peaks, "MB", 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("weights", "photos", "clip"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", action="append")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
