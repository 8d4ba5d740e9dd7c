"""Running functions on Dask workers."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker, SpecCluster

from facevet.core.errors import FacevetError
from facevet.core.threads import Item, Outcome, in_order
from facevet.parallel.deploying import batch_cluster, local_cluster

_BATCH = 8
_BATCHES_AHEAD_PER_WORKER = 4


class Cluster:
    """When a worker dies, Dask gives its tasks to another, so each must be safe to run twice."""

    def __init__(self, client: Client, workers: int = 1) -> None:
        self.client = client
        self._workers = max(workers, sum(client.nthreads().values()))
        self._executor: Executor = client.get_executor(pure=False)

    def map(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Many short tasks: their results in order, with few of them in flight."""
        remaining = iter(items)
        batches = iter(lambda: list(itertools.islice(remaining, _BATCH)), [])
        futures = (self._executor.submit(_apply, function, batch) for batch in batches)
        for results in in_order(futures, self._workers * _BATCHES_AHEAD_PER_WORKER):
            yield from results

    def outcomes(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Outcome | BaseException]]:
        """Long tasks: each item with its result or its error, as it ends."""
        futures = {self._executor.submit(function, item): item for item in items}
        suspects = []
        for future in as_completed(futures):
            if isinstance(future.exception(), KilledWorker) and len(items) > 1:
                suspects.append(futures[future])
            else:
                yield futures[future], future.exception() or future.result()
        # Dask blames a death on every task that waited on that worker. Alone, only the cause fails.
        for item in suspects:
            yield from self.outcomes(function, [item])


@contextmanager
def open_cluster(
    where: str = "local", workers: int | None = None, options: Mapping[str, Any] | None = None
) -> Iterator[Cluster]:
    """Start `local` worker processes, submit `pbs` or `slurm` jobs, or join a scheduler's address.

    `options` are dask-jobqueue's. A script that starts local workers must do so under
    `if __name__ == "__main__":`, since each of them imports it.
    """
    if options and where not in ("pbs", "slurm"):
        raise FacevetError("--cluster-option applies to --cluster pbs and slurm only.")
    target: SpecCluster | str
    with ExitStack() as stack:
        if where == "local":
            target = stack.enter_context(local_cluster(workers))
        elif where in ("pbs", "slurm"):
            target = stack.enter_context(batch_cluster(where, workers or 1, options or {}))
        elif ":" in where:
            target = where
        else:
            raise FacevetError(
                f"--cluster {where!r} is unknown. Use local, pbs, slurm, or a scheduler's "
                "address such as tcp://HOST:8786."
            )
        try:
            client = stack.enter_context(Client(target, set_as_default=False))
        except (OSError, ValueError) as error:
            raise FacevetError(
                f"No Dask scheduler answers at {where} ({error}). "
                "Give the address that `dask scheduler` prints."
            ) from error
        yield Cluster(client, workers or 1)


def _apply(function: Callable[[Item], Outcome], batch: list[Item]) -> list[Outcome]:
    return [function(item) for item in batch]
