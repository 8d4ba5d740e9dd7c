"""The words that people use for labels, splits and columns."""

import re
import unicodedata
from functools import lru_cache

from facevet.core.types import Label, Split

_BONA_FIDE = "bona_fide bonafide real live genuine authentic original pristine client"
_ATTACK = (
    "attack fake spoof spoofed spoofing imposter impostor deepfake manipulated forged "
    "not_live non_live presentation_attack"
)
_LABELS: dict[str, Label] = {
    **dict.fromkeys(_BONA_FIDE.split(), "bona_fide"),
    **dict.fromkeys(_ATTACK.split(), "attack"),
}
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid", "dev", "devel", "development"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_PLACEHOLDERS = {"-", "?", "n/a", "#n/a", "nan", "none", "null", "unknown"}
_OWN_COLUMNS = re.compile(
    r"path|label|attack_type|subject|recording|split|score|verdict|reason|layout"
    r"|face_rect_(x|y|width|height)|landmark_\d+"
)
_OTHER_NAMES = {
    "path": ("image_file", "file", "filename", "file_name", "filepath", "file_path"),
    "attack_type": ("spoof_type",),
    "subject": ("subjects", "subject_id"),
    "recording": ("recording_id",),
}


@lru_cache(maxsize=4096)
def normalise(text: str) -> str:
    """Lower case, with one underscore between words: `Bona Fide` gives `bona_fide`."""
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


@lru_cache(maxsize=4096)
def label_of(text: str) -> Label | None:
    word = normalise(text)
    return _LABELS.get(word) or _LABELS.get(word.removesuffix("s"))


def split_of(text: str) -> Split | None:
    return _SPLITS.get(normalise(text))


def column_names(header: list[str]) -> list[str]:
    """Our name for each column that facevet knows. The user's own keep their spelling."""
    words = [normalise(cell) for cell in header]
    for name, others in _OTHER_NAMES.items():
        other = next((other for other in others if other in words), None)
        if other and name not in words:
            words[words.index(other)] = name
    return [
        word if _OWN_COLUMNS.fullmatch(word) else cell
        for word, cell in zip(words, header, strict=True)
    ]


def known(cell: str) -> str:
    """The cell, or nothing for a placeholder: two rows whose subject is `n/a` aren't one person."""
    return "" if cell.lower() in _PLACEHOLDERS else cell


def split_names(cell: str) -> tuple[str, ...]:
    """The names in a cell such as `id1|id2`."""
    return tuple(filter(None, map(str.strip, cell.replace(";", "|").split("|"))))


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, or in how their accents are stored."""
    return unicodedata.normalize("NFKC", text).casefold()


def as_utf8(name: str) -> str:
    """A file's name as text for a card. Bytes that are not UTF-8 become escapes."""
    return name.encode(errors="backslashreplace").decode()


class Spellings:
    """Gives each text its first spelling, so that `Print` and `print` stay one attack type."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        return self._first.setdefault(folded(text), text)
