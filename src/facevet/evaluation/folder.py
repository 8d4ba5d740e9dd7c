"""The output folder, where only files that an evaluation wrote are ever replaced."""

import json
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from facevet.core.errors import DataError
from facevet.core.files import sha256_of, write_atomically
from facevet.evaluation.record import RUN_FILE, RunRecord
from facevet.evaluation.tables import TABLE_NAMES, tables_of
from facevet.metrics.summary import Summary
from facevet.tables import write_rows

SCORES_FILE = "scores.csv"
FRAMES_FILE = "frame_scores.csv"
METRICS_FILE = "metrics.json"
REPORT_FILE = "report.html"
SCORE_FILES = (SCORES_FILE, FRAMES_FILE)
_DERIVED = (METRICS_FILE, REPORT_FILE, *(f"tables/{name}.csv" for name in TABLE_NAMES))


def claim(folder: Path, inputs: Collection[Path] = (), keep_scores: bool = False) -> None:
    """Refuse a folder where writing would replace an input, or a file of the user's own."""
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file. Give --out a folder.")
    earlier = RunRecord.in_folder(folder)
    for name in (RUN_FILE, *_DERIVED, *(() if keep_scores else SCORE_FILES)):
        path = folder / name
        if not path.exists():
            continue
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise DataError(
                f"{path} is an input, and would be replaced. Give --out another folder."
            )
        if earlier is None or (name in SCORE_FILES and not earlier.wrote(path)):
            raise DataError(
                f"{path} is not as facevet wrote it, and would be replaced. "
                "Move it, or give --out another folder."
            )


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place for new score files, so that the earlier results outlast a failure."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=folder) as stage:
        yield Path(stage)


def publish(folder: Path, stage: Path | None, record: RunRecord, figures: Summary) -> RunRecord:
    """Move the staged score files in and write the rest. `metrics.json` marks the end."""
    staged = list(stage.iterdir()) if stage else []
    for name in (*_DERIVED, *(SCORE_FILES if stage else ())):
        (folder / name).unlink(missing_ok=True)
    if stage:
        record = record.model_copy(
            update={"written": {path.name: sha256_of(path) for path in staged}}
        )
    _write_json(folder / RUN_FILE, record.model_dump())
    for path in staged:
        path.replace(folder / path.name)
    for name, rows in tables_of(figures).items():
        write_rows(folder / "tables" / f"{name}.csv", rows)
    _write_json(folder / METRICS_FILE, figures)
    return record


def _write_json(path: Path, value: object) -> None:
    write_atomically(path, f"{json.dumps(value, indent=2, allow_nan=False)}\n".encode())
