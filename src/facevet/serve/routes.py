"""The routes, and what the OpenAPI document says of them."""

from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from facevet.core.tasks import TASK_CHOICES
from facevet.core.types import Task
from facevet.faces.reasons import REASONS
from facevet.pipeline.card import ModelCard
from facevet.pipeline.results import Result
from facevet.serve.monitoring import Metrics
from facevet.serve.refusals import Refusal
from facevet.serve.service import Service
from facevet.serve.settings import Settings

# Described rather than declared: FastAPI would read the whole upload before any limit applied.
_CHECK_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary", "description": "A photo or a video."},
        "task": {
            "type": "string",
            "enum": list(TASK_CHOICES),
            "description": "By default both checks run, and liveness decides a pass.",
        },
        "face": {
            "type": "string",
            "default": "",
            "description": "`largest` or `X,Y,W,H`, to judge that face and no other.",
        },
    },
}


class LoadedModel(BaseModel):
    sha256: str
    card: ModelCard


class Info(BaseModel):
    default_task: str
    max_upload_mb: int
    reasons: dict[str, str]


def api_routes(service: Service, settings: Settings) -> APIRouter:
    # The guard checks the key. This only gives the docs their Authorize button.
    security = [Depends(HTTPBearer(auto_error=False))] if settings.api_key else []
    router = APIRouter(prefix="/v1", tags=["checking"], dependencies=security)
    refusals = {
        401: "The API key is missing or wrong.",
        403: "The request came from another site's page, or by a host name that needs a key.",
        408: "The upload stalled.",
        413: f"The upload is larger than {settings.max_upload_mb} MB.",
        422: "The file is unreadable, or an option is wrong. `error` has the cause.",
        503: "The server is busy. Try again after `Retry-After` seconds.",
    }
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": text} for status, text in refusals.items()
    }
    body = {"required": True, "content": {"multipart/form-data": {"schema": _CHECK_FORM}}}

    @router.post(
        "/check", response_model=Result, responses=responses, openapi_extra={"requestBody": body}
    )
    async def check(request: Request) -> Response:
        """Judge one photo or video, and answer with the fields of `facevet check --json`.

        An attack is an ordinary 200: let in only the verdict `bona_fide`. `task` and `face` may
        also be query parameters.
        """
        return await service.check(request)

    @router.get("/models")
    async def models() -> dict[Task, LoadedModel]:
        """The card of each task's model."""
        return {
            task: LoadedModel(sha256=model.sha256, card=model.card)
            for task, model in service.checker.models.items()
        }

    @router.get("/info")
    async def info() -> Info:
        """The default task, the size limit, and the words for each `reason` code."""
        return Info(
            default_task=service.default_task,
            max_upload_mb=settings.max_upload_mb,
            reasons={code: wording.words for code, wording in REASONS.items()},
        )

    return router


def operations_routes(service: Service, metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/health")
    async def health() -> dict[str, str]:
        """The process answers, however busy it is."""
        return {"status": "ok"}

    @router.get("/ready", responses={503: {"model": Refusal}})
    async def ready() -> dict[str, str]:
        """The models are loaded, and there is room for another photo."""
        service.photos.refuse_if_full()
        return {"status": "ready"}

    @router.get("/metrics", response_class=Response)
    def prometheus_metrics() -> Response:
        """Counts and timings, summed over the workers."""
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    return router
