"""Kinds of attack in words, for saying what a check covers and what it does not."""

from collections.abc import Iterable

TASK_ATTACKS = {"liveness": "prints and screens", "deepfake": "face swaps"}
_PLURALS = {
    "print": "prints",
    "screen": "screens",
    "mask": "masks",
    "makeup": "make-up",
    "injected_video": "video injected in place of a camera",
    "face_swap": "face swaps",
    "generated_face": "generated faces",
    "lip_sync": "lip-sync",
}


def attacks_in_words(kinds: Iterable[str]) -> str:
    words = [_PLURALS.get(kind, kind.replace("_", " ")) for kind in kinds]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def covered_in_words(kinds: Iterable[str]) -> str:
    return attacks_in_words(kinds) or "the attacks that it was trained on"
