"""Limits on connections, which uvicorn lacks.

It waits for a request's headers for ever, and accepts connections until no file can be opened. Its
own `limit_concurrency` would then answer everyone with 503. Here a newcomer takes the place of
whoever has kept the server waiting longest.
"""

import asyncio
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLContext
from time import monotonic
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from facevet.serve.settings import Settings

_SPARE_FILES = 64
_GRACE_SECONDS = 0.5
"""No connection loses its place sooner, so that a newcomer has the time to ask."""


class Connection(H11Protocol):
    """Knows since when the server has been waiting for its client."""

    since: float

    @property
    def unanswered(self) -> bool:
        return bool(self.cycle) and not (self.cycle.response_started or self.flow.write_paused)

    @property
    def awaits_verdict(self) -> bool:
        return self.unanswered and not self.cycle.more_body

    def overdue(self, stall_seconds: float) -> bool:
        """A stalled upload is not, since it gets a 408."""
        patience = self.timeout_keep_alive if self.timeout_keep_alive_task else stall_seconds
        return not self.unanswered and monotonic() - self.since > patience

    def data_received(self, data: bytes) -> None:
        # A request's first bytes and its upload count as progress. Trickling headers don't.
        if self.timeout_keep_alive_task or self.unanswered:
            self.since = monotonic()
        super().data_received(data)

    def resume_writing(self) -> None:
        self.since = monotonic()
        super().resume_writing()

    def on_response_complete(self) -> None:
        self.since = monotonic()
        super().on_response_complete()


class Loop(asyncio.SelectorEventLoop):
    """uvicorn's workers take a loop of our choice, but no server."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings

    async def create_server(self, *arguments: Any, **options: Any) -> Any:
        return _Acceptor(self._settings, *arguments, **options)


class _Acceptor:
    """Counts sockets rather than uvicorn's connections, which begin after the TLS handshake."""

    def __init__(
        self,
        settings: Settings,
        connect: Callable[[], Connection],
        sock: socket.socket,
        ssl: SSLContext | None,
        backlog: int,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._connect, self._tls = connect, ssl
        self._most = _most_connections(settings.queue)
        self._open: dict[socket.socket, Connection] = {}
        self._handshakes: set[asyncio.Task[None]] = set()
        sock.setblocking(False)
        sock.listen(backlog)
        self._accepting = asyncio.create_task(self._accept(sock))
        self._sweep(settings.stall_seconds)

    def close(self) -> None:
        self._accepting.cancel()

    async def wait_closed(self) -> None:
        await asyncio.wait([self._accepting])

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                client, _ = await self._loop.sock_accept(listener)
            except OSError:  # The client has left already, or the system is out of files.
                await asyncio.sleep(0.01)
                continue
            self._open[client] = connection = self._connect()
            connection.since = monotonic()
            handshake = asyncio.create_task(self._shake_hands(client, connection))
            self._handshakes.add(handshake)
            handshake.add_done_callback(self._handshakes.discard)
            while len(self._open) > self._most:
                await asyncio.sleep(0 if self._make_room() else 0.01)

    async def _shake_hands(self, client: socket.socket, connection: Connection) -> None:
        with suppress(OSError):
            await self._loop.connect_accepted_socket(lambda: connection, client, ssl=self._tls)

    def _make_room(self) -> bool:
        closed = [client for client in self._open if client.fileno() < 0]
        waiting = (client for client, one in self._open.items() if not one.awaits_verdict)
        longest = min(waiting, key=lambda client: self._open[client].since, default=None)
        if not closed and longest and monotonic() - self._open[longest].since > _GRACE_SECONDS:
            closed = [longest]
        for client in closed:
            self._drop(client)
        return bool(closed)

    def _sweep(self, stall_seconds: float) -> None:
        for client, connection in list(self._open.items()):
            if client.fileno() < 0 or connection.overdue(stall_seconds):
                self._drop(client)
        self._loop.call_later(0.5, self._sweep, stall_seconds)

    def _drop(self, client: socket.socket) -> None:
        del self._open[client]
        # Its transport sees a hang-up and closes it. A polite close would wait for the client.
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)


def _most_connections(queue: int) -> int:
    """More than the uploads and both queues hold, if each can have a temporary file too."""
    wanted = 400 + 3 * queue
    if sys.platform == "win32":
        return min(wanted, 480)  # Its `select` takes 512 sockets.
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(min(wanted, (files - _SPARE_FILES) // 2), 8)
