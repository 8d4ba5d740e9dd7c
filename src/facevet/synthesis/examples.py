"""A training set drawn from the training files, as pairs of a bona fide row and an attack."""

import logging
from collections.abc import Mapping, Sequence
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
from facevet.synthesis.chance import Chance
from facevet.synthesis.drawing import presentation_shot, swap_shot
from facevet.synthesis.presentation import Props
from facevet.synthesis.scenes import Scene, scenes_of, with_person
from facevet.synthesis.settings import Synthesis
from facevet.synthesis.shares import Pair, draw_pairs

log = logging.getLogger(__name__)

_LARGEST_FACE = {"presentation": 140, "swap": 280}
_ROOM_SIDE = 320
_ROWS_A_TASK = 256
_PROPS_A_TASK = 24


class Order(NamedTuple):
    scene: Scene
    made_up: bool
    seed: int
    """Shared by a pair, whose rows then have the same framing and camera."""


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
        rooms = list(parallel(delayed(_room)(path) for path in _background_paths(settings)))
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
        orders = [order for pair in pairs for order in _orders(pair, scenes, chance)]
        starts = range(0, len(orders), _ROWS_A_TASK)
        tasks = (
            delayed(_draw)(
                orders[start : start + _ROWS_A_TASK],
                _some_props(rooms, people, Chance(seed, 1, start)),
                settings,
                specs,
            )
            for start in starts
        )
        writer, made_up_types, face_sizes = RowWriter(folder), [], []
        for inputs, types, sizes in track(parallel(tasks), "Making up attacks", len(starts)):
            writer.append(inputs)
            made_up_types += types
            face_sizes += sizes

    drawn, made_up = np.ravel(pairs), [order.made_up for order in orders]
    real_types = np.array([sample.attack_type for sample in samples])[drawn]
    return Examples(
        inputs=writer.finish(),
        labels=np.arange(len(drawn)) % 2,
        groups=np.array(block_ids(samples))[drawn],
        attack_types=np.where(made_up, made_up_types, real_types),
        face_sizes=np.array(face_sizes),
        paired=True,
    )


def _orders(pair: Pair, scenes: Sequence[Sequence[Scene]], chance: Chance) -> list[Order]:
    """Both rows show the same moment of their clips."""
    moment, seed = chance.between(0, 1), chance.new_seed()
    live, attack = (scenes[index][int(moment * len(scenes[index]))] for index in pair)
    return [Order(live, False, seed), Order(attack, pair.attack == pair.bona_fide, seed)]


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


def _room(path: Path) -> Pixels:
    try:
        pixels = read_image(path)
    except MediaError as error:
        raise DataError(f"{path}: {error} Remove it from the backgrounds.") from error
    scale = min(_ROOM_SIDE / min(pixels.shape[:2]), 1)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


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


def _some_props(rooms: Sequence[Pixels], people: Sequence[Scene], chance: Chance) -> Props:
    """A few of each: sending them all to every worker would cost more than the drawing."""
    return Props(
        [chance.pick(rooms) for _ in range(_PROPS_A_TASK if rooms else 0)],
        [chance.pick(people) for _ in range(_PROPS_A_TASK)],
    )


def _draw(
    orders: Sequence[Order],
    props: Props,
    settings: Synthesis,
    specs: Mapping[str, InputSpec],
) -> tuple[dict[str, np.ndarray], list[str], list[tuple[int, int]]]:
    cv2.setNumThreads(1)
    shoot = presentation_shot if settings.attacks == "presentation" else swap_shot
    context = max(spec.scale for spec in specs.values())
    shots = [shoot(scene, made_up, context, props, Chance(seed)) for scene, made_up, seed in orders]
    rows = [shot.inputs(specs) for shot in shots]
    inputs = {name: np.stack([row[name] for row in rows]) for name in specs}
    return inputs, [shot.attack_type for shot in shots], [shot.face.box[2:] for shot in shots]
