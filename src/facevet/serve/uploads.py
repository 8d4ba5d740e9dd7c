"""An upload's way in: its file and options, read within limits, and its wait for a thread."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from facevet.core.threads import Outcome
from facevet.serve.refusals import overloaded
from facevet.serve.settings import Settings

_OPTIONS = ("task", "face")
_ENVELOPE_BYTES = 8192  # Boundaries, part headers and options, on top of the file itself.
_SLOWEST_BYTES_PER_SECOND = 4000
_HOW_TO_SEND = "Send one photo or video as the multipart field 'file' (curl -F file=@photo.jpg)."


async def read_form(request: Request, settings: Settings) -> FormData:
    """The caller closes the form. A large file in it is a temporary file without a name, which
    the system removes even if the server is killed."""
    now = asyncio.get_running_loop().time
    deadline = now() + settings.stall_seconds
    received = 0

    async def receive_within_limits() -> Message:
        nonlocal deadline, received
        async with asyncio.timeout_at(deadline):
            message = await request.receive()
        size = len(message.get("body", b""))
        received += size
        _refuse_if_too_large(received, settings)
        # Bytes buy time, so a slow line gets through and a trickle does not.
        deadline = min(deadline + size / _SLOWEST_BYTES_PER_SECOND, now() + settings.stall_seconds)
        return message

    _refuse_if_too_large(int(request.headers.get("content-length", 0)), settings)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(422, _HOW_TO_SEND)
    try:
        return await Request(request.scope, receive_within_limits).form(
            max_files=1, max_fields=8, max_part_size=1024
        )
    except TimeoutError:
        raise HTTPException(408, "The upload stalled. Send it again.") from None
    except OSError as error:
        raise overloaded(f"The server can't hold the upload ({error.strerror}).", 30) from error
    except HTTPException as error:
        if error.status_code == 400:
            raise HTTPException(422, f"{error.detail} {_HOW_TO_SEND}") from error
        raise


def file_of(form: FormData) -> UploadFile:
    match form.getlist("file"):
        case [UploadFile() as upload]:
            return upload
    raise HTTPException(422, _HOW_TO_SEND)


def options_of(request: Request, form: FormData) -> dict[str, str]:
    """From the query and the form alike. A misspelt `face` must not pass for none."""
    given: Iterable[tuple[str, object]] = [
        *request.query_params.multi_items(),
        *(item for item in form.multi_items() if item[0] != "file"),
    ]
    options: dict[str, str] = {}
    for name, value in given:
        if name not in _OPTIONS:
            raise HTTPException(422, f"Unknown option {name!r}. The options are 'task' and 'face'.")
        if value and options.setdefault(name, str(value)) != value:
            raise HTTPException(422, f"The option {name!r} has two values. Give it once.")
    return options


def _refuse_if_too_large(size: int, settings: Settings) -> None:
    if size > settings.max_upload_bytes + _ENVELOPE_BYTES:
        raise HTTPException(
            413,
            f"The upload is larger than {settings.max_upload_mb} MB. "
            "Send a shorter clip, or start the server with a higher --max-upload-mb.",
        )


class Places:
    """A fixed number of places, refused rather than awaited. Used from the event loop only."""

    def __init__(self, name: str, count: int, retry_seconds: int) -> None:
        self.name = name
        self._free = count
        self._retry_seconds = retry_seconds

    def refuse_if_full(self) -> None:
        if not self._free:
            raise overloaded(f"The server has too many {self.name}s at once.", self._retry_seconds)

    @contextmanager
    def take(self) -> Iterator[None]:
        self.refuse_if_full()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Lane(Places):
    """A queue and its threads. Photos and videos have one each, so neither waits for the other."""

    def __init__(self, name: str, threads: int, queue: int, retry_seconds: int) -> None:
        super().__init__(name, threads + queue, retry_seconds)
        self._threads = ThreadPoolExecutor(threads, f"facevet-{name}")

    async def run(self, work: Callable[[], Outcome], hang_up: asyncio.Future[Any]) -> Outcome:
        """Work that is still waiting when its caller hangs up gives up its place at once."""
        with self.take():
            job = self._threads.submit(work)
            outcome = asyncio.wrap_future(job)
            await asyncio.wait([outcome, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if job.cancel():
                raise ClientDisconnect
            return await outcome
