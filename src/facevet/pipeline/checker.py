"""The Python interface."""

import io
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.core.threads import checking_threads
from facevet.core.types import Task
from facevet.faces.yunet.network import load_detector
from facevet.media.clips import Clip
from facevet.media.memory import ColourOrder, Decoded, decoded_clips
from facevet.media.opening import open_clip
from facevet.media.sources import Source
from facevet.pipeline.model import Model
from facevet.pipeline.options import (
    FaceOption,
    ModelOption,
    TaskOption,
    load_models,
    named_tasks,
    parse_face,
)
from facevet.pipeline.results import Result
from facevet.pipeline.scoring import Progress, score_clip
from facevet.pipeline.verdicts import error_result, file_result


class Checker:
    """Loads its models once. Any number of threads may share it.

    `task` defaults to that of `model`, or else to liveness. Each model file replaces the bundled
    one of its task. `threads` is how many cores one check may use: 0 means all, and 1 is best
    when many checks run at once.
    """

    def __init__(
        self, task: TaskOption = None, model: ModelOption = None, threads: int = 0
    ) -> None:
        if threads < 0:
            raise FacevetError(f"threads must be 0 or more, not {threads}.")
        self._threads = threads or checking_threads()
        self.models: Mapping[Task, Model] = load_models(task, model, self._threads)
        load_detector()

    def check(
        self,
        source: Source | Decoded,
        *,
        face: FaceOption = None,
        task: TaskOption = None,
        colour_order: ColourOrder | None = None,
        fps: float = 10.0,
        name: str | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Judge a path, bytes, a binary file, a Pillow image, an array, or a burst of frames.

        `face` is "largest" or a box, and limits the verdict to that face. `task` picks among the
        loaded models. Arrays are uint8 and need their `colour_order`; a burst has `fps` frames a
        second. `name` becomes the result's `path`.

        A file that can't be read gives a result whose status is "error". A wrong call raises
        `FacevetError`.
        """
        models, choice = self._models_for(task), parse_face(face)
        if name is None and isinstance(source, str | os.PathLike):
            name = os.fspath(source)
        try:
            with self._open(source, colour_order, fps) as clip:
                scored = score_clip(clip, models, choice, self._threads, progress)
        except MediaError as error:
            return error_result(name, str(error), models)
        except MemoryError:
            return error_result(name, "There is not enough memory for it. Scale it down.", models)
        return file_result(name, scored, models)

    def _models_for(self, task: TaskOption) -> Mapping[Task, Model]:
        if task is None:
            return self.models
        tasks = named_tasks(task)
        if missing := [wanted for wanted in tasks if wanted not in self.models]:
            raise FacevetError(f"No {missing[0]} model is loaded. Start with the task {task!r}.")
        return {wanted: self.models[wanted] for wanted in tasks}

    def _open(
        self, source: Any, colour_order: ColourOrder | None, fps: float
    ) -> AbstractContextManager[Clip]:
        if isinstance(source, Image.Image | np.ndarray | list | tuple):
            return nullcontext(decoded_clips(source, colour_order, fps)[0])
        is_file = hasattr(source, "read") and not isinstance(source, io.TextIOBase)
        if is_file or isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
            return open_clip(source, self._threads)
        raise FacevetError(
            f"A {type(source).__name__} can't be checked. Give a path, bytes, a binary file, a "
            "Pillow image, an array or a list of frames."
        )


def check(
    source: Source | Decoded, task: TaskOption = None, model: ModelOption = None, **options: Any
) -> Result:
    """Judge one photo or video. The options are those of `Checker.check`.

    The bundled models stay loaded between calls. A `model` file is read each time, since it may
    have changed: use a `Checker` to keep it.
    """
    checker = _bundled_checker(task) if model is None else Checker(task, model)
    return checker.check(source, **options)


@cache
def _bundled_checker(task: TaskOption) -> Checker:
    return Checker(task)
