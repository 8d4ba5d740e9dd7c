"""A small data set to train on: one portrait, posed afresh in a new room for every picture."""

import csv
import json

import cv2
import numpy as np

from tests.support.media import portrait, save

SIDE = 160
ATTACK_TYPES = ("print", "screen")
PLAIN = {
    "profile": "quick",
    "learner.classifier": "logistic",
    "learner.search.draws": 0,
    "learner.outputs": {"compare": [], "ablation": False, "pictures": False},
}
"""Makes a classical recipe as cheap as it gets."""


def room(rng):
    return cv2.resize(rng.integers(0, 256, (5, 5, 3), dtype=np.uint8), (SIDE, SIDE))


def picture(seed, attack_type=""):
    """Attacks are bluer, and have stripes: across for a print, down for a screen."""
    rng = np.random.default_rng(seed)
    pixels = room(rng).astype(np.float32)
    side = int(rng.integers(84, 104))
    head = cv2.resize(portrait()[30:200, 140:310], (side, side), interpolation=cv2.INTER_AREA)
    x, y = rng.integers(0, SIDE - side, 2)
    pixels[y : y + side, x : x + side] = head[:, :: rng.choice([1, -1])] * rng.uniform(0.8, 1.05)
    if attack_type:
        stripes = 12 * np.sin(np.arange(SIDE) * 1.6)
        pixels += stripes[:, None, None] if attack_type == "print" else stripes[None, :, None]
        pixels *= (0.85, 1, 1.15)
    return np.clip(pixels + rng.normal(0, 2, pixels.shape), 0, 255).astype(np.uint8)


def write_people(folder, subjects=10):
    """Two live pictures and one of each attack for every subject. Gives the manifest's rows."""
    rows = []
    for subject in range(subjects):
        for attack_type in ("", "", *ATTACK_TYPES):
            path = save(folder / f"{len(rows)}.png", picture(len(rows), attack_type))
            label = "attack" if attack_type else "bona_fide"
            rows.append(
                {"path": path, "label": label, "attack_type": attack_type, "subject": subject}
            )
    return rows


def with_splits(rows):
    """The last three subjects are for testing, and the two before them for validation."""
    last = rows[-1]["subject"]
    splits = {last - back: "test" if back < 3 else "validation" for back in range(5)}
    return [row | {"split": splits.get(row["subject"], "train")} for row in rows]


def write_manifest(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def as_options(overrides):
    """The same overrides for the command line."""
    return [
        part for key, value in overrides.items() for part in ("--set", f"{key}={json.dumps(value)}")
    ]
