"""Folders named after their class: [SPLIT/] [PERSON/] CLASS/ [TYPE/] [PERSON/] FILE."""

import logging
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from facevet.core.errors import DataError
from facevet.core.types import Label, Sample, Split
from facevet.datasets.names import is_clutter, natural_order, scope_of, scoped
from facevet.media.folders import find_media, holds_video
from facevet.tables import as_utf8, label_of, normalise, split_of

_log = logging.getLogger(__name__)
_FILLERS = {"clip", "face", "frame", "image", "photo", "picture", "sample", "training", "video"}
_ATTACK_TYPES = {
    *("print", "printed", "printed_photo", "print_photo", "paper", "cutout", "cut_out"),
    *("screen", "replay", "video_replay", "display"),
    *("mask", "paper_mask", "3d_mask", "silicone_mask", "makeup", "make_up"),
    *("face_swap", "faceswap", "swap"),
}


@dataclass(frozen=True)
class _Place:
    """What the folders above a file say about it."""

    label: Label
    attack_type: str
    split: Split | None
    subject: str
    is_subfolder: bool


def read_class_folders(data: Path, root: Path) -> list[Sample]:
    """The samples below `root`, which is `data` or lies in wrapper folders inside it."""
    skipped = len(root.parts)
    found = ((path.parts[skipped:], path) for path in find_media(root))
    files = sorted(
        (file for file in found if not any(map(is_clutter, file[0]))),
        key=lambda file: [natural_order(part) for part in file[0]],
    )
    place_of = cache(_place)
    placed = [(parts, path, place_of(root, parts[:-1])) for parts, path in files if len(parts) > 1]
    _refuse_unknown(root, [parts[:-1] for parts, _, place in placed if place is None])
    if not placed:
        cause = "has no class folders" if files else "holds no photos or videos"
        raise DataError(f"{root} {cause}. {_remedy(root)}")
    if stray := len(files) - len(placed):
        _log.warning("%s: left out %d files that lie beside the class folders.", root, stray)

    scope, source = scope_of(root), as_utf8(data.resolve().name)
    has_fakes = any("fake" in part.lower() for parts, _, _ in placed for part in parts[:-1])
    return [
        Sample(
            path,
            place.label,
            name="/".join(path.parts[len(data.parts) :]),
            source=source,
            attack_type=place.attack_type,
            subjects=(scoped(scope, place.subject),) if place.subject else (),
            recording=scoped(scope, _recording(parts, path, place, has_fakes)),
            split=place.split,
        )
        for parts, path, place in placed
        if place
    ]


def _place(root: Path, folders: tuple[str, ...]) -> _Place | None:
    plain = [name for name in folders if not (split_of(name) or _is_filler(name))]
    classes = [(depth, found) for depth, name in enumerate(plain) if (found := class_of(name))]
    if len({found.label for _, found in classes}) > 1:
        raise DataError(
            f"{root.joinpath(*folders)} is inside folders of both classes. Rename one of them."
        )
    types = [(depth, kind) for depth, name in enumerate(plain) if (kind := attack_type_of(name))]
    classes = classes or [(depth, ClassName("attack", kind)) for depth, kind in types]
    if not classes:
        return None
    class_depth, (label, attack_type) = classes[0]
    if label == "attack" and types:
        attack_type = attack_type or types[0][1]
    others = [name for name in plain if not (class_of(name) or attack_type_of(name))]
    return _Place(
        label,
        as_utf8(attack_type),
        split=next(filter(None, map(split_of, folders)), None),
        subject=others[0].casefold() if others else "",
        is_subfolder=class_depth < len(plain) - 1,
    )


def _recording(parts: tuple[str, ...], path: Path, place: _Place, has_fakes: bool) -> str:
    if not holds_video(path):
        return "/".join(parts[:-1]) if place.is_subfolder else ""
    if not has_fakes:
        return "/".join(parts)
    # real/7.mp4 and fake/7_fake.mp4 are taken for a fake and its original.
    stem = "_".join(word for word in normalise(path.stem).split("_") if not label_of(word))
    return "/".join(filter(None, [place.split, place.subject, stem])) if stem else "/".join(parts)


def _refuse_unknown(root: Path, folders: list[tuple[str, ...]]) -> None:
    names = list(dict.fromkeys("/".join(parts) for parts in folders))
    if names:
        shown = ", ".join(map(repr, names[:5])) + (" and more" if len(names) > 5 else "")
        raise DataError(f"{root}: unknown class folder {shown}. {_remedy(root)}")


def _remedy(root: Path) -> str:
    example = "".join(f", such as {path}" for path in sorted(root.glob("*.csv"))[:1])
    return (
        "Put the files in bona_fide/ and attack/ (or real/ and fake/, live/ and spoof/), or give "
        f"a CSV manifest with the columns path and label{example}."
    )


class ClassName(NamedTuple):
    label: Label
    attack_type: str = ""


@lru_cache(maxsize=1024)
def class_of(folder: str) -> ClassName | None:
    """The class of a folder such as `Real`, `videos_fake` or `attack_cutout`."""
    words = normalise(folder).split("_")
    telling = [word for word in words if not (_is_filler(word) or word.isdigit())]
    if label := label_of("_".join(telling)):
        return ClassName(label)
    if any(label_of(word) == "bona_fide" for word in words):
        return None
    if words[0] in {"attack", "spoof", "fake"}:
        return ClassName("attack", "_".join(words[1:]))
    if label_of(words[-1]) == "attack" and (kind := attack_type_of("_".join(words[:-1]))):
        return ClassName("attack", kind)
    return None


def _is_filler(folder: str) -> bool:
    """Whether a name such as `images` says nothing about class or person."""
    return normalise(folder).removesuffix("s") in _FILLERS


@lru_cache(maxsize=1024)
def attack_type_of(folder: str) -> str:
    """The attack type that a folder is named after, or nothing."""
    word = normalise(folder).removesuffix("s")
    return word if word in _ATTACK_TYPES else ""
