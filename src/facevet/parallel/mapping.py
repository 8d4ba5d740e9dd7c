"""An ordered, lazy `map` whose memory does not grow with the number of items."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_PER_THREAD = 4


class Mapper(Protocol):
    """`map_threads`, or a cluster's `map`."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]: ...


def cores() -> int:
    """How many cores this process may use, by affinity, cgroup and `LOKY_MAX_CPU_COUNT`."""
    import joblib

    return joblib.cpu_count()


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Threads start at once, and decoders, kernels and ONNX Runtime all release the GIL."""
    threads = threads or cores()
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        futures = (pool.submit(function, item) for item in items)
        yield from in_order(futures, threads * _AHEAD_PER_THREAD)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """The results of lazily submitted futures, of which at most `ahead` are held at a time."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
