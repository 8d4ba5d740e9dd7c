"""Reading the `task`, `model` and `face` options, alike for the command, Python and HTTP."""

import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from facevet.core.errors import FacevetError, ModelError
from facevet.core.types import Box, Task
from facevet.faces.tracking import Choice
from facevet.pipeline.model import Model

TaskOption: TypeAlias = Literal["liveness", "deepfake", "all"] | None
GivenModel: TypeAlias = str | os.PathLike[str] | Model
ModelOption: TypeAlias = GivenModel | Sequence[GivenModel] | None
FaceOption: TypeAlias = str | Sequence[float] | None

_LARGEST_COORDINATE = 10**6


def named_tasks(task: str) -> tuple[Task, ...]:
    if task not in (*get_args(Task), "all"):
        raise FacevetError(f"Unknown task {task!r}. Choose liveness, deepfake or all.")
    return tuple(known for known in get_args(Task) if task in (known, "all"))


def load_models(task: str | None, files: ModelOption, threads: int) -> dict[Task, Model]:
    """The given models, and the bundled ones for the rest of `task`."""
    tasks = named_tasks(task) if task is not None else ()
    given: dict[Task, Model] = {}
    for file in [files] if isinstance(files, str | os.PathLike | Model) else files or ():
        model = file if isinstance(file, Model) else Model.load(os.fspath(file), threads)
        own_task = model.card.task
        if own_task in given:
            raise ModelError(
                f"{model.origin} is a second {own_task} model. Give one for each task."
            )
        if tasks and own_task not in tasks:
            raise ModelError(
                f"{model.origin} is a {own_task} model, but the task is {task}. Leave the task out."
            )
        given[own_task] = model
    if not tasks:
        tasks = tuple(known for known in get_args(Task) if known in given) or ("liveness",)
    return {known: given.get(known) or Model.load(known, threads) for known in tasks}


def parse_face(face: FaceOption) -> Choice:
    if face is None:
        return None
    if isinstance(face, str) and face == "largest":
        return "largest"
    try:
        box = Box(*(round(float(n)) for n in (face.split(",") if isinstance(face, str) else face)))
    except (TypeError, ValueError, OverflowError):
        box = Box(0, 0, 0, 0)
    if min(box.width, box.height) < 1 or max(map(abs, box)) > _LARGEST_COORDINATE:
        raise FacevetError(
            f"The face must be 'largest' or X,Y,W,H in pixels, such as 200,120,160,200, "
            f"not {face!r}."
        )
    return box
