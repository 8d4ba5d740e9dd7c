"""Reading a request's file and options, within limits on size and time."""

import asyncio
from collections.abc import Iterable

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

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
