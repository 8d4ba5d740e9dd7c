"""A training set drawn from the training files, as pairs of a bona fide row and an attack."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from joblib import Parallel, delayed

from facevet.core.errors import DataError, MediaError, RecipeError
from facevet.core.progress import track
from facevet.core.types import Pixels, Sample
from facevet.learning.contract import Examples
from facevet.learning.rows import RowWriter
from facevet.media.folders import find_media
from facevet.media.images import read_image
from facevet.pipeline.card import InputSpec
from facevet.protocols import block_ids
from facevet.synthesis.chance import Chance, Item
from facevet.synthesis.drawing import presentation_shot, swap_shot
from facevet.synthesis.gallery import Gallery
from facevet.synthesis.presentation import KINDS, Props
from facevet.synthesis.scenes import Scene, scenes_of, with_person
from facevet.synthesis.screens import Device
from facevet.synthesis.settings import Synthesis
from facevet.synthesis.shares import Pair, draw_pairs
from facevet.tables import read_table

log = logging.getLogger(__name__)

CORNER_COLUMNS = tuple(f"{axis}{corner}" for corner in range(1, 5) for axis in "xy")

_LARGEST_FACE = {"presentation": 140, "swap": 280}
_ROOM_SIDE, _DEVICE_SIDE = 320, 512
_ROWS_A_TASK = 256
_PROPS_A_TASK = {"presentation": 32, "swap": 256}


class Order(NamedTuple):
    scene: Scene
    synthetic: bool
    seed: int
    """Shared by a pair, whose rows then have the same framing and camera."""
    original: Scene
    """What a real attack was made from, where that is known. Else the scene itself."""


def synthesise(
    samples: Sequence[Sample],
    settings: Synthesis,
    specs: Mapping[str, InputSpec],
    seed: int,
    folder: Path,
) -> Examples:
    """Equal arguments give equal rows, however many cores draw them."""
    context = max(spec.scale for spec in specs.values())
    with Parallel(n_jobs=-1, return_as="generator", max_nbytes=None) as parallel:
        paths = _background_paths(settings)
        rooms = [_picture(path, _ROOM_SIDE, "backgrounds")[0] for path in paths]
        devices = list(_devices(settings))
        found = parallel(delayed(_scenes)(sample, settings, context) for sample in samples)
        scenes = list(track(found, "Finding faces", len(samples)))
        usable = [index for index, each in enumerate(scenes) if each]
        if skipped := [
            sample.name for sample, each in zip(samples, scenes, strict=True) if not each
        ]:
            log.warning(
                "%d files show no face or can't be read: %s", len(skipped), ", ".join(skipped[:10])
            )
        people = [scenes[index][0] for index in usable if samples[index].label == "bona_fide"]
        if not people:
            raise DataError(
                "Attacks are made from bona fide faces, and the training data have none."
            )

        chance = Chance(seed)
        planned = draw_pairs([samples[index] for index in usable], settings.rows // 2, chance)
        pairs = [Pair(usable[live], usable[attack]) for live, attack in planned]
        orders = [order for pair in pairs for order in _orders(pair, samples, scenes, chance)]
        starts = range(0, len(orders), _ROWS_A_TASK)
        tasks = (
            delayed(_draw)(
                orders[start : start + _ROWS_A_TASK],
                _some_props(Props(rooms, people, devices), settings, Chance(seed, 1, start)),
                settings,
                specs,
            )
            for start in starts
        )
        writer, synthetic_types, face_sizes = RowWriter(folder), [], []
        for inputs, types, sizes in track(parallel(tasks), "Synthesising attacks", len(starts)):
            writer.append(inputs)
            synthetic_types += types
            face_sizes += sizes

    drawn, synthetic = np.ravel(pairs), [order.synthetic for order in orders]
    real_types = np.array([sample.attack_type for sample in samples])[drawn]
    return Examples(
        inputs=writer.finish(),
        labels=np.arange(len(drawn)) % 2,
        groups=np.array(block_ids(samples))[drawn],
        attack_types=np.where(synthetic, synthetic_types, real_types),
        face_sizes=np.array(face_sizes),
        paired=True,
    )


def _orders(
    pair: Pair, samples: Sequence[Sample], scenes: Sequence[Sequence[Scene]], chance: Chance
) -> list[Order]:
    """Both rows show the same moment of their clips."""
    moment, seed = chance.between(0, 1), chance.new_seed()
    live, attack = (scenes[index][int(moment * len(scenes[index]))] for index in pair)
    first, second = (samples[index].recording for index in pair)
    original = live if first and first == second else attack
    return [Order(live, False, seed, live), Order(attack, attack is live, seed, original)]


def _background_paths(settings: Synthesis) -> list[Path]:
    if settings.attacks != "presentation":
        return []
    folder = Path(settings.backgrounds) if settings.backgrounds else None
    paths = list(find_media(folder)) if folder and folder.is_dir() else []
    if not paths:
        raise RecipeError(
            f"synthesis.backgrounds: {folder or 'it'} must be a folder of pictures without people. "
            "Name one with --set synthesis.backgrounds=FOLDER."
        )
    return paths


def _picture(path: Path, side: int, setting: str) -> tuple[Pixels, float]:
    """Reduced until its shorter side is at most `side`, and the scale that this took."""
    try:
        pixels = read_image(path)
    except MediaError as error:
        raise DataError(f"{path}: {error} Remove it from the {setting}.") from error
    scale = min(side / min(pixels.shape[:2]), 1)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale


def _devices(settings: Synthesis) -> Iterator[Device]:
    if settings.attacks != "presentation" or not settings.devices:
        return
    table = read_table(Path(settings.devices), ("path", *CORNER_COLUMNS))
    for row in table:
        try:
            corners = np.array([row[name] for name in CORNER_COLUMNS], np.float32).reshape(4, 2)
        except ValueError:
            corners = np.zeros((4, 2), np.float32)
        if not (cv2.contourArea(corners, oriented=True) > 0 and cv2.isContourConvex(corners)):
            raise table.error(row, "give the screen's four corners, clockwise from the top left.")
        pixels, scale = _picture(table.path.parent / row["path"], _DEVICE_SIDE, "devices")
        yield Device(pixels, corners * scale)


def _scenes(sample: Sample, settings: Synthesis, context: float) -> list[Scene]:
    cv2.setNumThreads(1)
    try:
        scenes = scenes_of(
            sample, settings.frames_per_video, context * 1.15, _LARGEST_FACE[settings.attacks]
        )
    except MediaError:
        return []
    movable = settings.attacks == "presentation" and sample.label == "bona_fide"
    return [with_person(scene) for scene in scenes] if movable else scenes


def _some_props(props: Props, settings: Synthesis, chance: Chance) -> Props:
    """A few of each: sending them all to every worker would cost more than the drawing."""

    def some(items: Sequence[Item]) -> list[Item]:
        return [chance.pick(items) for _ in range(_PROPS_A_TASK[settings.attacks] if items else 0)]

    return Props(some(props.rooms), some(props.people), some(props.devices))


def _draw(
    orders: Sequence[Order],
    props: Props,
    settings: Synthesis,
    specs: Mapping[str, InputSpec],
) -> tuple[dict[str, np.ndarray], list[str], list[tuple[int, int]]]:
    cv2.setNumThreads(1)
    context = max(spec.scale for spec in specs.values())
    gallery = Gallery(props.people) if settings.attacks == "swap" else None
    shots = [
        swap_shot(scene, synthetic, context, gallery, Chance(seed), original)
        if gallery
        else presentation_shot(
            scene, synthetic, context, props, Chance(seed), settings.kinds or KINDS
        )
        for scene, synthetic, seed, original in orders
    ]
    rows = [shot.inputs(specs) for shot in shots]
    inputs = {name: np.stack([row[name] for row in rows]) for name in specs}
    return inputs, [shot.attack_type for shot in shots], [shot.face.box[2:] for shot in shots]
