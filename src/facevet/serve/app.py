"""The application: the API, its docs and the page, inside the guards."""

import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from facevet.faces.quality import Quality
from facevet.serve.guard import Guard
from facevet.serve.monitoring import CountRequests, Metrics
from facevet.serve.refusals import Linger, refusal_response
from facevet.serve.routes import api_routes, operations_routes
from facevet.serve.service import Service
from facevet.serve.settings import Settings

_PAGE = Path(__file__).parent / "page"


def create_app(settings: Settings) -> ASGIApp:
    """Loads the models, so an application that exists is ready."""
    metrics = Metrics()
    service = Service(settings, metrics)
    app = FastAPIOffline(
        title="facevet",
        summary="Is this a real face in front of the camera?",
        version=version("facevet"),
        static_url="/docs/assets",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    app.include_router(api_routes(service, settings))
    app.include_router(operations_routes(service, metrics))
    describe = app.openapi
    app.openapi = lambda: _with_quality_as_object(describe())  # type: ignore[method-assign]

    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return refusal_response(error)

    @app.exception_handler(Exception)
    async def fail(_: Request, __: Exception) -> Response:
        return refusal_response(HTTPException(500, "The server failed. Its log has the cause."))

    return Linger(CountRequests(Guard(app, settings.api_key), metrics))


def _with_quality_as_object(document: dict[str, Any]) -> dict[str, Any]:
    """pydantic describes a named tuple as a list, but a result gives this one by name."""
    measures = {name: {"type": "number"} for name in Quality._fields}
    document["components"]["schemas"]["Quality"] = {"type": "object", "properties": measures}
    return document
