"""Fake clips in the manner of the first swappers, as a way of faking that no model is taught.

    python benchmarks/autoencoder_swaps.py CLIPS OUT

A 64-pixel autoencoder learns the faces of the real validation clips in CLIPS, then redraws them and
pastes them back. It keeps each identity, so only its blur and seams give it away. OUT gets `real/`
and `fake/`, shrunk and compressed alike.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import av
import cv2
import degrading
import numpy as np
import torch
from torch import Tensor, nn

from facevet.core.types import Face, Pixels, Sample
from facevet.faces.detection import detect_faces
from facevet.media.opening import read_frames
from facevet.media.sampling import Sampling
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import alignment, cut

CROP = InputSpec(crop="aligned", scale=1.1, size=64, colour="rgb", resize="area")
STEPS, BATCH = 3000, 16
FRAMES_A_SECOND = 6
SAMPLING = Sampling(mode="rate", per_second=FRAMES_A_SECOND)


def autoencoder() -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in (3, 32), (32, 64), (64, 96), (96, 128):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.LeakyReLU(0.1)]
    layers += [nn.Flatten(), nn.Linear(2048, 192), nn.Linear(192, 2048)]
    layers.append(nn.Unflatten(1, (128, 4, 4)))
    for before, after in (128, 64), (64, 48), (48, 24):
        layers += [nn.Conv2d(before, after * 4, 3, 1, 1), nn.LeakyReLU(0.1), nn.PixelShuffle(2)]
    return nn.Sequential(*layers, nn.Conv2d(24, 12, 3, 1, 1), nn.PixelShuffle(2))


def centred(crops: np.ndarray) -> Tensor:
    return torch.from_numpy(crops).permute(0, 3, 1, 2) / 127.5 - 1


def trained_on(samples: Sequence[Sample]) -> nn.Module:
    frames = (frame.pixels for one in samples for frame in read_frames(one.path, SAMPLING))
    crops = np.stack([cut(each, face, CROP) for each in frames for face in detect_faces(each)[:1]])
    torch.manual_seed(0)
    network = autoencoder()
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, STEPS, pct_start=0.1)
    for _ in range(STEPS):
        batch = centred(crops[torch.randint(len(crops), (BATCH,))])
        optimiser.zero_grad()
        (network(batch) - batch).abs().mean().backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def redrawn(pixels: Pixels, face: Face, network: nn.Module, feather: float) -> Pixels:
    drawn = network(centred(cut(pixels, face, CROP)[None]))[0].permute(1, 2, 0)
    square = np.pad(np.ones((CROP.size - 8,) * 2, np.float32), 4)
    layers = np.dstack([(drawn.numpy() + 1) * 127.5, cv2.GaussianBlur(square, (7, 7), feather)])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    placed = cv2.warpAffine(layers, alignment(face, CROP), pixels.shape[1::-1], flags=flags)
    mask = placed[..., 3:].clip(0, 1)
    return (pixels + (placed[..., :3] - pixels) * mask).clip(0, 255).round().astype(np.uint8)


def shrunk_frames(path: Path, face_width: float) -> list[tuple[Pixels, Face]]:
    frames = [frame.pixels for frame in read_frames(path, SAMPLING)]
    widths = [face.box.width for pixels in frames[::4] for face in detect_faces(pixels)[:1]]
    scale = min(face_width / np.median(widths or [face_width]), 1)
    size = [2 * round(length * scale / 2) for length in frames[0].shape[1::-1]]
    frames = [cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) for pixels in frames]
    return [(pixels, face) for pixels in frames for face in detect_faces(pixels)[:1]]


def write_clip(path: Path, frames: Sequence[Pixels], compression: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", FRAMES_A_SECOND, {"crf": str(compression)})
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "clips", "out":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    held_out = degrading.samples_of([options.clips], "validation", None)
    clips = [clip for clip in held_out if clip.label == "bona_fide"]
    network = trained_on(clips)
    random = np.random.default_rng(0)
    for clip in clips:
        for face_width, compression in (80, 26), (120, 30), (160, 26):
            frames, feather = shrunk_frames(clip.path, face_width), random.uniform(0.3, 2.5)
            name = Path(clip.path.stem, f"{face_width}.mp4")
            write_clip(options.out / "real" / name, [each for each, _ in frames], compression)
            fakes = [redrawn(each, face, network, feather) for each, face in frames]
            write_clip(options.out / "fake" / name, fakes, compression)


if __name__ == "__main__":
    main()
