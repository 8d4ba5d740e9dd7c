"""Using every core without holding more than a few items."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 8
"""Each holds a decoded picture, and Python's share of the work does not scale further."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def threads_per_file(count: int) -> int:
    """Whole files side by side are quicker than the parts of one."""
    return max(usable_cores() // max(count, 1), 1)


def ordered_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], threads: int, ahead: int = 1
) -> Iterator[Outcome]:
    """`map` on that many threads, taking at most `ahead` items for each before they are needed."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads * ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
