"""The one shape of every error that the service answers with."""

import asyncio
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LINGER_SECONDS = 2
_LINGER_BYTES = 16_000_000


@dataclass(frozen=True)
class Refusal:
    """Shares its fields with a result, so a caller that reads only `verdict` lets nobody in."""

    error: str
    status: Literal["error"] = "error"
    verdict: Literal["undetermined"] = "undetermined"


def refusal_response(error: HTTPException) -> JSONResponse:
    return JSONResponse(asdict(Refusal(error.detail)), error.status_code, error.headers)


def overloaded(cause: str, retry_seconds: int) -> HTTPException:
    return HTTPException(503, f"{cause} Try again shortly.", {"Retry-After": str(retry_seconds)})


class Linger:
    """Ends a connection that was answered before its upload arrived, but not at once.

    Many clients read nothing until they have sent everything, and would see a reset in place of
    the answer. Discarding a little more of the upload lets them finish.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        unread = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers

        async def receive_noting_the_end() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Connection"] = "close"
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        discarded = 0
                        while unread and discarded < _LINGER_BYTES:
                            discarded += len((await receive_noting_the_end()).get("body", b""))
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, receive_noting_the_end, send_and_linger)
