"""The folder beside a model, with its method's pictures and tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from facevet.core.files import write_atomically
from facevet.tables import write_table
from facevet.training.examples import Skipped

_INDEX = ".written"


def outputs_folder(model: Path) -> Path:
    return model.with_name(f"{model.stem}.outputs")


@contextmanager
def replacing_outputs(folder: Path) -> Iterator[None]:
    """After a run that succeeds, no picture or table of an earlier run passes for one of its own.

    Only files that the earlier run listed are deleted.
    """
    index = folder / _INDEX
    before = _stamps(folder)
    yield
    written = [name for name, stamp in _stamps(folder).items() if before.get(name) != stamp]
    earlier = index.read_text(encoding="utf-8").splitlines() if index.is_file() else ()
    for name in (before.keys() & earlier) - set(written):
        (folder / name).unlink(missing_ok=True)
    write_atomically(index, "\n".join(written).encode())


def write_skipped(folder: Path, skipped: Sequence[Skipped]) -> None:
    rows = (
        {"source": one.source, "path": one.name, "label": one.label, "reason": why, "detail": more}
        for one, why, more in skipped
    )
    write_table(folder / "skipped.csv", ("source", "path", "label", "reason", "detail"), rows)


def _stamps(folder: Path) -> dict[str, int]:
    paths = (*folder.glob("*.png"), *folder.glob("*.csv"))
    return {path.name: path.stat().st_mtime_ns for path in paths}
