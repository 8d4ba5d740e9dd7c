"""Splits that leak on purpose, as published studies' did, to measure how much that flatters."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from facevet.core.types import Label, Sample, Split
from facevet.media.opening import is_video
from facevet.protocols.folds import Cut, Fold, FrameSplit, Overlap
from facevet.protocols.general import attack_parts, leave_one_attack_out
from facevet.protocols.groups import apart_from


def by_frame(samples: Sequence[Sample], cut: Cut, share: float = 0.2) -> Iterator[Fold]:
    """Photos are dealt at random. Each video is in every part, with other frames in each."""
    frames = FrameSplit(share, cut.share * (1 - share), cut.seed)
    video_paths = set(filter(is_video, {sample.path for sample in samples}))
    videos = [sample for sample in samples if sample.path in video_paths]
    # A checkpoint is known by its samples and their order, and must not outlive a new split.
    random.Random(repr(frames)).shuffle(videos)
    splits: list[Split] = ["train", "test", "validation"] if cut.share else ["train", "test"]
    dealt = [replace(video, split=split) for video in videos for split in splits]
    for label in get_args(Label):
        photos = [one for one in samples if one.label == label and one.path not in video_paths]
        dealt += [
            replace(photo, split=split)
            for photo, split in zip(photos, frames.deal(len(photos), label), strict=True)
        ]
    train, validation, test = (
        [sample for sample in dealt if sample.split == split] for split in get_args(Split)
    )
    yield Fold("by-frame", train, validation, test, frames=frames if videos else None).allowing(
        get_args(Overlap),
        f"A random {share:.0%} of the frames are the test part, so the model has seen its people "
        "and recordings. This flatters every figure.",
    )


def seen_attack(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    """The test parts of `leave-one-attack-out`, with each type left in training."""
    development, _ = attack_parts(samples, cut)
    for unseen in leave_one_attack_out(samples, cut):
        name = unseen.name.replace("without", "with", 1)
        moved_to_test = set(development).intersection(unseen.test)
        fold = cut.official_fold(name, apart_from(moved_to_test, development), unseen.test)
        yield fold.noting("The tested attack type is in training too.")
