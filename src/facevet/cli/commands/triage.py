import os
import warnings
from pathlib import Path
from typing import Annotated

import typer

from facevet.cli import options
from facevet.cli.terminal import exit_for, name_skipped, one_line

_SHOWN = 10


def command(
    paths: options.MediaPaths,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    task: options.CheckTask = None,
    model: options.CheckModels = None,
    face: options.FaceChoice = None,
    threshold: options.Thresholds = None,
    trust_list: options.TrustList = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a table that was edited, or is another's.")
    ] = False,
) -> None:
    """Check many files into one table, the most suspect first, with copies grouped.

    Run it again to resume, or to add new files. It exits as check does.
    """
    warnings.filterwarnings("ignore", module="PIL")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from facevet.pipeline.checker import Checker
    from facevet.triage import triage

    checker = Checker(task, model, threads=1, trust_list=trust_list)
    thresholds = " ".join(threshold) if threshold else None
    done = triage(paths, out, checker, overwrite, face=face, threshold=thresholds)
    for row in done.rows[:_SHOWN]:
        if row["verdict"] != "bona_fide":
            typer.echo(one_line(f"{row['verdict']:12} {row['path']}: {row['summary']}"))
    name_skipped(done.skipped)
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in done.counts.items())
    copies = [sum(row["copy"] == kind for row in done.rows) for kind in ("exact", "near")]
    typer.echo(
        f"Wrote {one_line(str(out))}. Files: {len(done.rows):,} ({counts}). "
        f"Copies: {copies[0]:,} exact, {copies[1]:,} near. Checked earlier: {done.resumed:,}."
    )
    raise exit_for([verdict for verdict, count in done.counts.items() if count])
