"""The speed, size and memory of `facevet check`, beside the peer's pipeline and plain decoding.

    python benchmarks/check_speed.py WEIGHTS CLIP PHOTOS... [--model FILE]... [--offline]

WEIGHTS is the peer's folder (see peer.py). PHOTOS are labelled data sets of 640 x 480 webcam JPEGs,
from cameras that set no threshold. Half of the photos in every row are attacks. The 12-megapixel
photos are some of them, enlarged and given a sensor's noise. CLIP is a short video of one face,
which is encoded as 1080p H.264 at 30 frames a second and repeated.

Both sides may use every core unless a row says otherwise. They take turns, and each figure is the
median of the rounds. The size is that of a fresh install of this checkout, which --offline skips.
To measure a CPU as if it had no VNNI, see hide_vnni.c.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median
from typing import Any, get_args

import av
import cv2
import numpy as np
from peer import Peer
from usage import usage_of

import facevet
from facevet import Checker
from facevet.core.tasks import TASKS
from facevet.core.threads import usable_cores
from facevet.core.types import Label
from facevet.datasets import read_datasets
from facevet.pipeline.batch import check_files
from facevet.pipeline.model import Model

FOLDER_PHOTOS, FEW_PHOTOS = 200, 50
LOOP_SECONDS, FPS = 6, 30
ROUNDS = 3

Work = Callable[[Any], object]


def compare(measure: str, most: float, items: Sequence[Any], ours: Work, theirs: Work) -> None:
    """Each side is given all the `items`. The times are for one."""
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(ROUNDS):
        for run, taken in zip((ours, theirs), seconds, strict=True):
            started = time.perf_counter()
            run(items)
            taken.append(time.perf_counter() - started)
    own, other = (1000 * median(taken) / len(items) for taken in seconds)
    times = (f"{value:,.{1 if value < 100 else 0}f} ms" for value in (own, other))
    row(measure, *times, f"{own / other:.2f}", f"{most:g}", met=own <= most * other)


def size_row(measure: str, megabytes: float, most: float) -> None:
    row(measure, f"{megabytes:.0f} MB", "", "", f"{most} MB", met=megabytes <= most)


def row(*cells: str, met: bool) -> None:
    print("|", " | ".join([*cells, "yes" if met else "no"]), "|", flush=True)


def each(work: Work) -> Work:
    return lambda items: list(map(work, items))


def is_scored(checker: Checker, path: Path | str) -> bool:
    return all(task.score is not None for task in checker.check(path).tasks.values())


def must_score(checker: Checker, path: Path) -> None:
    if not is_scored(checker, path):
        sys.exit(f"{path} has no face that can be judged.")


def choose_photos(checker: Checker, data: Iterable[Path]) -> list[str]:
    """Bona fide and attack in turn. A refused face would cost nothing, and flatter facevet."""
    samples, halves = read_datasets(list(data)), []
    for label in get_args(Label):
        paths = [str(sample.path) for sample in samples if sample.label == label]
        shuffled = np.random.default_rng(0).permutation(paths).tolist()
        halves.append(islice(filter(partial(is_scored, checker), shuffled), FOLDER_PHOTOS // 2))
    return list(chain(*zip(*halves, strict=False))) or sys.exit("PHOTOS need both labels.")


def write_phone_photo(photo: str, path: Path) -> Path:
    large = cv2.resize(cv2.imread(photo), (4032, 3024), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).standard_normal((3024, 4032, 1), np.float32) * 4
    cv2.imwrite(str(path), np.clip(large + noise, 0, 255).astype(np.uint8))
    return path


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


def installed_megabytes(folder: Path) -> float:
    """Of facevet and all that it needs, with their bytecode, but without Python and pip."""
    venv.create(folder, symlinks=True)
    install = ["--python", folder, "install", "--quiet", Path(__file__).parents[1]]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return sum(path.lstat().st_size for path in (folder / "lib").rglob("*")) / 1e6


def describe_cpu() -> str:
    """As the libraries see it, which hide_vnni.c changes."""
    features = map(cv2.getHardwareFeatureName, filter(cv2.checkHardwareSupport, range(512)))
    return f"Cores: {usable_cores()}, {'with' if 'VNNI' in ' '.join(features) else 'without'} VNNI."


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    files = {task: task for task in TASKS}
    files |= {Model.load(file).card.task: file for file in arguments.model or ()}
    default = Checker("default", list(files.values()))
    all_cores, one_core = (Checker("liveness", files["liveness"], threads) for threads in (0, 1))
    default_on_one_core = Checker("default", list(files.values()), threads=1)
    peer, one_core_peer = Peer(arguments.weights), Peer(arguments.weights, threads=1)
    photos = choose_photos(one_core, arguments.photos)
    few = photos[:FEW_PHOTOS]
    large = [write_phone_photo(photo, scratch / f"{n}.jpg") for n, photo in enumerate(few)]
    loop, minute = scratch / "loop.mp4", scratch / "minute.mp4"
    write_loop(arguments.clip, loop)
    repeat_video(loop, minute, 60 // LOOP_SECONDS)
    command = [sys.executable, "-m", "facevet", "check", "--task", "liveness"]
    command += ["--model", files["liveness"]]
    script = [sys.executable, Path(__file__).with_name("peer.py"), arguments.weights]
    compileall.compile_dir(Path(facevet.__file__).parent, quiet=1)  # As installing does.

    def in_a_folder(checker: Checker) -> Work:
        return lambda paths: list(check_files(checker, paths))

    def started(words: Sequence[Any]) -> Work:
        return each(lambda path: subprocess.run([*words, path], capture_output=True, check=False))

    # These runs also show that both commands work.
    peak = max(usage_of(*command, photo).megabytes for photo in few)
    usage_of(*script, few[0], codes=[0])
    print(describe_cpu(), f"Photos: {len(photos)}.\n")
    print("| Measure | facevet | Reference | Ratio | At most | Met |\n|---|--:|--:|--:|--:|---|")
    peer_on_each = each(peer.score_file)
    compare(
        "Liveness on a folder of webcam photos, per photo",
        0.5, photos, in_a_folder(one_core), peer_on_each,
    )  # fmt: skip
    usual = cv2.getNumThreads()
    cv2.setNumThreads(1)
    compare(
        "One warm photo, one core each",
        1, photos, each(one_core.check), each(one_core_peer.score_file),
    )  # fmt: skip
    cv2.setNumThreads(usual)
    compare(
        "The default check (both tasks) on that folder, per photo",
        2, photos, in_a_folder(default_on_one_core), peer_on_each,
    )  # fmt: skip
    large = list(filter(partial(is_scored, all_cores), large))
    compare("A 12-megapixel photo", 0.4, large, each(all_cores.check), peer_on_each)
    compare("Start to first verdict", 1.5, few, started(command), started(script))
    compare(
        "A minute of 1080p, default check, against decoding every frame",
        1.2, [minute], each(partial(must_score, default)), each(decode_all),
    )  # fmt: skip
    if not arguments.offline:
        size_row("Base install", installed_megabytes(scratch / "base"), 700)
    size_row(f"Peak memory for one photo, the highest of {len(few)}", peak, 400)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("weights", type=Path)
    parser.add_argument("clip", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--model", action="append")
    parser.add_argument("--offline", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
