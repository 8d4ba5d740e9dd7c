"""Bounded queues of work. Photos and videos have one each, so neither waits for the other."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect

from facevet.serve.refusals import overloaded

Outcome = TypeVar("Outcome")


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
