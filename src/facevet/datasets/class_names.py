"""What a folder's name says about the files in it."""

from functools import lru_cache
from typing import NamedTuple

from facevet.core.types import Label
from facevet.tables import label_of, normalise

_FILLERS = {"clip", "face", "frame", "image", "photo", "picture", "sample", "training", "video"}
_ATTACK_TYPES = {
    *("print", "printed", "printed_photo", "print_photo", "paper", "cutout", "cut_out"),
    *("screen", "replay", "video_replay", "display"),
    *("mask", "paper_mask", "3d_mask", "silicone_mask", "makeup", "make_up"),
    *("face_swap", "faceswap", "swap"),
}


class ClassName(NamedTuple):
    label: Label
    attack_type: str = ""


@lru_cache(maxsize=1024)
def class_of(folder: str) -> ClassName | None:
    """The class of a folder such as `Real`, `videos_fake` or `attack_cutout`."""
    words = normalise(folder).split("_")
    telling = [word for word in words if not (is_filler(word) or word.isdigit())]
    if label := label_of("_".join(telling)):
        return ClassName(label)
    if any(label_of(word) == "bona_fide" for word in words):
        return None
    if words[0] in {"attack", "spoof", "fake"}:
        return ClassName("attack", "_".join(words[1:]))
    if label_of(words[-1]) == "attack" and (kind := attack_type_of("_".join(words[:-1]))):
        return ClassName("attack", kind)
    return None


def is_filler(folder: str) -> bool:
    """Whether a name such as `images` says nothing about class or person."""
    return normalise(folder).removesuffix("s") in _FILLERS


@lru_cache(maxsize=1024)
def attack_type_of(folder: str) -> str:
    """The attack type that a folder is named after, or nothing."""
    word = normalise(folder).removesuffix("s")
    return word if word in _ATTACK_TYPES else ""
