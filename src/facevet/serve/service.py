"""The models behind the routes, and the path of one upload through them."""

import asyncio
import time
from typing import Any

import numpy as np
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from facevet.core.errors import FacevetError, ModelError
from facevet.media.opening import is_still
from facevet.pipeline.checker import Checker
from facevet.pipeline.crops import featurise
from facevet.pipeline.model import Model
from facevet.pipeline.options import load_models
from facevet.serve.monitoring import Metrics
from facevet.serve.settings import Settings
from facevet.serve.uploads import Lane, Places, file_of, options_of, read_form

_UPLOADS_AT_ONCE = 128


class Service:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self.default_task, defaults = load_models(None, settings.models, threads=1)
        self.checker = Checker("all", list(defaults.values()), threads=1)
        for model in self.checker.models.values():
            _warm_up(model)

        cores = settings.cores
        self.photos = Lane("photo", cores, settings.queue, retry_seconds=1)
        # Never one thread alone, or a long video would hold up every short one.
        self._videos = Lane("video", max(2, cores // 2), settings.queue, retry_seconds=10)
        self._uploads = Places("upload", _UPLOADS_AT_ONCE + settings.queue, retry_seconds=5)

    async def check(self, request: Request) -> JSONResponse:
        try:
            with self._uploads.take():
                form = await read_form(request, self._settings)
            try:
                options = {"task": self.default_task} | options_of(request, form)
                return await self._judge(request, file_of(form), options)
            finally:
                await form.close()
        except ClientDisconnect:
            raise HTTPException(499, "The caller hung up.") from None
        except FacevetError as error:
            raise HTTPException(
                500 if isinstance(error, ModelError) else 422, str(error)
            ) from error

    async def _judge(
        self, request: Request, upload: UploadFile, options: dict[str, Any]
    ) -> JSONResponse:
        started = time.perf_counter()
        # The body has been read, so the only message still to come is that of a hang-up.
        hang_up = asyncio.ensure_future(request.receive())

        def stop_if_abandoned(*_: object) -> None:
            if hang_up.done():
                raise ClientDisconnect

        def work() -> JSONResponse:
            result = self.checker.check(
                upload.file, name=upload.filename, progress=stop_if_abandoned, **options
            )
            for task, finding in result.tasks.items():
                self._metrics.verdicts.labels(task, finding.verdict).inc()
            return JSONResponse(result.to_dict(), 200 if result.status == "ok" else 422)

        try:
            lane = self.photos if await asyncio.to_thread(is_still, upload.file) else self._videos
            response = await lane.run(work, hang_up)
        finally:
            hang_up.cancel()
        self._metrics.seconds.labels(lane.name).observe(time.perf_counter() - started)
        return response


def _warm_up(model: Model) -> None:
    """Feature kernels compile on first use, which should not be somebody's login."""
    noise = np.random.default_rng(0)
    inputs = {
        name: featurise(noise.integers(0, 256, spec.crop_shape, np.uint8), spec)
        for name, spec in model.card.inputs.items()
    }
    model.score(inputs)
