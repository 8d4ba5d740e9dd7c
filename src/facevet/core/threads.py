"""An ordered, lazy `map` over the cores, whose memory does not grow with the number of items."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}
"""By controller, of cgroups 2 and 1: a quota, which is "max" or -1 if unset, and its period."""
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
    limit = int(os.environ.get("LOKY_MAX_CPU_COUNT", cores or 1))
    return max(min(cores or 1, limit, *_cpu_quotas()), 1)


@cache
def _cpu_quotas() -> list[int]:
    """In cores, of this process's control group and of each above it, since all of them hold.

    A container may see its own group at the top, and none of the folders that lead to it.
    """
    quotas = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for controller in _QUOTA_FILES.keys() & controllers.split(","):
            for folder in (group, *group.parents):
                files = (_CGROUPS / controller / folder / name for name in _QUOTA_FILES[controller])
                with suppress(OSError, ValueError):
                    quota, period = map(int, " ".join(map(Path.read_text, files)).split())
                    quotas.append(math.ceil(quota / period))
    return [quota for quota in quotas if quota > 0]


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
