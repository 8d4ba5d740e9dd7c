"""What an audit reports, and how it names a row."""

from dataclasses import dataclass
from typing import Literal

from facevet.core.types import Sample
from facevet.protocols.folds import Overlap

Kind = Overlap | Literal["near_copy", "both_labels", "shortcut", "repeat", "unreadable"]

MOST_SHOWN = 10


@dataclass(frozen=True)
class Finding:
    """One kind of fault: a sentence, a line for each case, and what to do about it."""

    kind: Kind
    summary: str
    cases: tuple[str, ...]
    remedy: str

    def describe(self, most: int | None = MOST_SHOWN) -> str:
        shown = self.cases[:most]
        hidden = len(self.cases) - len(shown)
        lines = [*shown, *([f"and {hidden:,} more"] if hidden else []), self.remedy]
        return "\n  ".join([self.summary, *lines])


def name_row(sample: Sample, where: str = "") -> str:
    """Such as `"faces/a.jpg" (photos.csv, row 12, train)`."""
    row = f"row {sample.row}" if sample.row else ""
    details = ", ".join(dict.fromkeys(filter(None, [sample.source, row, where])))
    # A name may hold a line break, and must not start a line of its own in the output.
    return f"{sample.name or str(sample.path)!r}" + (f" ({details})" if details else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
