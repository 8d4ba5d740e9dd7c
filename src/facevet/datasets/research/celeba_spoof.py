"""CelebA-Spoof (Zhang et al. 2020). The label files decide, as some `live` folders hold attacks."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter

from facevet.core.errors import DataError
from facevet.core.types import Sample, Split
from facevet.datasets.layouts import IMAGE, Download, Layout, has, read_json, read_lines

_FILES = rf"data/train|test/(?P<subject>\d+)/live|spoof/\d+{IMAGE}"
_TYPES = (
    *("", "photo", "poster", "a4", "face_mask", "upper_body_mask", "region_mask"),
    *("pc", "pad", "phone", "3d_mask"),
)
_SPLITS: tuple[Split, ...] = ("train", "test")

_Facts = tuple[int, ...]
"""Attack type, lighting, environment and label, where 1 is an attack."""


def _last_four(values: _Facts) -> _Facts:
    if values[40] not in range(len(_TYPES)) or values[43] not in (0, 1):
        raise ValueError("entry 40 must be 0 to 10, and entry 43 must be 0 or 1")
    return values[40:]


_Entry = Annotated[_Facts, Field(min_length=44, max_length=44), AfterValidator(_last_four)]


def _samples(download: Download) -> Iterator[Sample]:
    for split in _SPLITS:
        labels = _labels(download, split)
        for file in download.files(_FILES.replace("train|test", split)):
            if labels is None:
                raise DataError(
                    f"{download.root} lacks metas/intra_test/{split}_label.json, which holds "
                    "the labels. It comes with CelebA-Spoof: unpack it there."
                )
            if facts := labels.get(file.name.lower()):
                kind, lighting, environment, is_attack = facts
                yield download.sample(
                    file,
                    real=not is_attack,
                    attack_type=_TYPES[kind],
                    subjects=[file("subject")],
                    recording="",
                    split=split,
                    lighting=str(lighting),
                    environment=str(environment),
                )


def _labels(download: Download, split: Split) -> dict[str, _Facts] | None:
    stem = f"metas/intra_test/{split}_label"
    if path := download.find_list(rf"{stem}\.json"):
        entries = read_json(path, TypeAdapter(dict[str, _Entry]))
        return {name.lower().replace("\\", "/"): facts for name, facts in entries.items()}
    if path := download.find_list(rf"{stem}\.txt"):
        return {name: (0, 0, 0, int(label)) for name, label in read_lines(path, r"(\S+)\s+([01])")}
    return None


LAYOUT = Layout(
    "celeba-spoof",
    "CelebA-Spoof",
    has(r"metas/intra_test/(?:train|test)_label\.(?:json|txt)", _FILES.replace(IMAGE, r"_BB\.txt")),
    _samples,
    ((182_385, 379_190),),
)
