"""An ordered, lazy `map` over the cores, whose memory does not grow with the number of items."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
"""Of cgroups 2 and 1. Each gives a quota and its period, the quota being "max" or -1 if unset."""
_MOST_CHECKING_THREADS = 8
"""Each holds a decoded picture, and Python's share of the work does not scale further."""


class Mapper(Protocol):
    """`map_threads`, or a cluster's `map`."""

    def __call__(
        self, function: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]: ...


def usable_cores() -> int:
    """By this process's affinity, its container's CPU quota and joblib's `LOKY_MAX_CPU_COUNT`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, int(os.environ.get("LOKY_MAX_CPU_COUNT", cores or 1))]
    for names in _QUOTA_FILES:
        if all((_CGROUP / name).is_file() for name in names):
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            if quota.isdigit():
                limits.append(math.ceil(int(quota) / int(period)))
    return max(min(limits), 1)


def checking_threads(files: int = 1) -> int:
    """For each of that many files. Whole files side by side are quicker than the parts of one."""
    return max(min(usable_cores(), _MOST_CHECKING_THREADS) // max(files, 1), 1)


def map_threads(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    threads: int | None = None,
    ahead: int = 4,
) -> Iterator[Outcome]:
    """Each thread takes at most `ahead` items before they are needed. Threads start at once, and
    decoders, kernels and ONNX Runtime all release the GIL."""
    threads = threads or usable_cores()
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order((pool.submit(function, item) for item in items), threads * ahead + 1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_order(futures: Iterable[Future[Outcome]], ahead: int) -> Iterator[Outcome]:
    """The results of lazily submitted futures, of which at most `ahead` are held at a time."""
    pending: deque[Future[Outcome]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
