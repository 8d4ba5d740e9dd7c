"""Putting the page together. Each file's section goes to disk at once, so memory stays level."""

import os
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from facevet.core.errors import FacevetError
from facevet.core.files import sha256_of, write_atomically
from facevet.core.tasks import covered_in_words
from facevet.core.types import Task
from facevet.faces.reasons import wording
from facevet.pipeline import phrases
from facevet.pipeline.model import Model
from facevet.pipeline.options import FaceOption, parse_face
from facevet.pipeline.results import Result
from facevet.report.evidence.destination import checked_destination
from facevet.report.evidence.exhibits import MANY, add_pictures, people_in
from facevet.report.evidence.measures import measures
from facevet.report.evidence.omissions import omissions
from facevet.report.evidence.timeline import timelines
from facevet.report.pages import render, render_in_pieces

_CHANGED = (
    "The file changed while it was being checked, so it is shown without a hash or pictures. "
    "Check it again."
)


class _Stamp(NamedTuple):
    size: int
    modified: int


class EvidenceReport:
    """Enter it before the `files` are checked, and `add` each result. The page is written when
    the block ends without an error.

    `models` and `face` are those of the check. A bad `path` is refused at once.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        files: Sequence[str | os.PathLike[str]],
        models: Mapping[Task, Model],
        face: FaceOption = None,
    ) -> None:
        self._models, self._choice = models, parse_face(face)
        self._cards = {task: model.card for task, model in models.items()}
        self._stamps = {os.fspath(file): _stamp(file) for file in files}
        self._rows: list[Result] = []
        self._lengths: list[int] = []
        try:
            self._path = checked_destination(path, self._stamps)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._sections = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115
        except OSError as error:
            raise FacevetError(
                f"The report can't be written to {path} ({error.strerror}). Choose another folder."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._sections:
            if error_type is None:
                write_atomically(self._path, self._page())

    def add(self, result: Result) -> None:
        if result.path not in self._stamps:
            raise FacevetError(f"{result.path} is not one of the report's files.")
        self._rows.append(replace(result, faces=()))
        section = render(
            "evidence/file.html",
            number=len(self._rows),
            result=result,
            omissions=list(omissions(result, self._cards, self._choice)),
            **self._exhibits(result.path, result),
            **self._shared(),
        )
        self._lengths.append(self._sections.write(section))

    def _exhibits(self, file: str, result: Result) -> dict[str, Any]:
        """A picture that fails costs the report a picture, and never the file its verdict."""
        people, stamp = people_in(result), self._stamps[file]
        sha256 = scene = problem = None
        try:
            sha256 = sha256_of(Path(file)) if stamp else None
            if result.media:
                brief = len(self._stamps) > MANY
                scene = add_pictures(file, people, self._models, brief)
        except (FacevetError, OSError, MemoryError) as error:
            problem = None if result.error else f"Not every picture could be made. {error}"
        if result.media and _stamp(file) != stamp:
            people, sha256, scene, problem = people_in(result), None, None, _CHANGED
        size = stamp.size if stamp and sha256 else None
        return {
            "people": people,
            "sha256": sha256,
            "size": size,
            "scene": scene,
            "problem": problem,
        }

    def _page(self) -> Iterator[bytes]:
        self._sections.seek(0)
        return render_in_pieces(
            "evidence/page.html",
            rows=self._rows,
            totals=Counter("error" if row.error else row.verdict for row in self._rows),
            sections=(self._sections.read(length).decode() for length in self._lengths),
            made=datetime.now(UTC),
            version=version("facevet"),
            **self._shared(),
        )

    def _shared(self) -> dict[str, Any]:
        limits = {task: card.quality for task, card in self._cards.items()}
        return {
            "models": self._models,
            "phrases": phrases,
            "wording": wording,
            "covered_in_words": covered_in_words,
            "timelines": timelines,
            "measures": lambda qualities: measures(qualities, limits),
        }


def _stamp(file: str | os.PathLike[str]) -> _Stamp | None:
    """None for all but a regular file: reading a pipe would wait for a writer."""
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return _Stamp(status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None
