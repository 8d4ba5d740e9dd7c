"""Starting or joining a Dask cluster, and running functions on it.

Whoever reaches a scheduler can run code on its workers. So ours listen on loopback unless an
interface is named, and speak TLS with keys that are made for the one run.
"""

import itertools
import logging
import os
import re
import shlex
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, SpecCluster
from distributed.core import Status
from distributed.system import MEMORY_LIMIT

from facevet.core.errors import FacevetError
from facevet.core.threads import Item, Outcome, usable_cores
from facevet.datasets.cache import Cache

_BATCH = 8
_BATCHES_AHEAD_PER_WORKER = 4
_POLL_SECONDS = 30.0
# How to ask after a job, and the answers that mean it has ended. Any other may be a busy server.
_JOB_QUERIES = {
    "pbs": ("qstat -f", "job_state = [CF]|Job has finished|Unknown Job Id"),
    "slurm": (
        "squeue --noheader --states=all --format=%T --jobs",
        r"\A\s*\Z|Invalid job id|BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL"
        "|OUT_OF_MEMORY|PREEMPTED|TIMEOUT",
    ),
}
_LOOPBACK = "127.0.0.1"
_THREAD_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_BYTES_PER_WORKER = 3_000_000_000
_SCHEDULER = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
_CONFIG = {
    # A fit may hold the GIL for minutes, which is not a sign of death.
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1 day",
    "distributed.worker.profile.enabled": False,
}

log = logging.getLogger(__name__)


class Cluster:
    """When a worker dies, Dask gives its tasks to another, so each must be safe to run twice."""

    def __init__(
        self, client: Client, workers: int = 1, check_jobs: Callable[[], None] | None = None
    ) -> None:
        self.client = client
        self._check_jobs = check_jobs
        self._workers = max(workers, sum(client.nthreads().values()))
        self._executor: Executor = client.get_executor(pure=False)

    def map(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Many short tasks: their results in order, with few of them in flight."""
        remaining = iter(items)
        batches = iter(lambda: list(itertools.islice(remaining, _BATCH)), [])
        futures = (self._executor.submit(_apply, function, batch) for batch in batches)
        pending = deque(itertools.islice(futures, self._workers * _BATCHES_AHEAD_PER_WORKER))
        while pending:
            yield from next(self._as_completed({pending.popleft()})).result()
            pending.extend(itertools.islice(futures, 1))

    def outcomes(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Outcome | BaseException]]:
        """Long tasks: each item with its result or its error, as it ends."""
        futures = {self._executor.submit(function, item): item for item in items}
        suspects = []
        for future in self._as_completed(set(futures)):
            if isinstance(future.exception(), KilledWorker) and len(items) > 1:
                suspects.append(futures[future])
            else:
                yield futures[future], future.exception() or future.result()
        # Dask blames a death on every task that waited on that worker. Alone, only the cause fails.
        for item in suspects:
            yield from self.outcomes(function, [item])

    def _as_completed(self, pending: set[Future[Outcome]]) -> Iterator[Future[Outcome]]:
        """Dask keeps a task until a worker comes, even when none ever will."""
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
            yield from done
            if not done and self._check_jobs and not self.client.nthreads():
                self._check_jobs()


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
    check_jobs = None
    with ExitStack() as stack:
        if where == "local":
            target = stack.enter_context(_local_cluster(workers))
        elif where in ("pbs", "slurm"):
            target = batch = stack.enter_context(_batch_cluster(where, workers or 1, options or {}))
            check_jobs = partial(_check_jobs, where, [job.job_id for job in batch.workers.values()])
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
        yield Cluster(client, workers or 1, check_jobs)


def _apply(function: Callable[[Item], Outcome], batch: list[Item]) -> list[Outcome]:
    return [function(item) for item in batch]


def default_workers() -> int:
    """One for each core, as far as memory allows."""
    return max(1, min(usable_cores(), MEMORY_LIMIT // _BYTES_PER_WORKER))


@contextmanager
def _local_cluster(workers: int | None) -> Iterator[SpecCluster]:
    workers = workers or default_workers()
    threads = max(1, usable_cores() // workers)
    # This replaces Dask's own list, whose malloc setting makes every large array a system call.
    before_start = dict.fromkeys(_THREAD_POOLS, threads)
    with (
        _environment_restored(),
        dask.config.set(_CONFIG | {"distributed.nanny.pre-spawn-environ": before_start}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            security=True,
            scheduler_kwargs=_SCHEDULER,
            # Dask would count memory-mapped examples against a limit, and kill the worker.
            memory_limit=0,
            env=_environment(threads),
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _batch_cluster(system: str, jobs: int, options: Mapping[str, Any]) -> Iterator[SpecCluster]:
    """`jobs` PBS or SLURM jobs of one worker each. Dask's `jobqueue.yaml` supplies defaults."""
    import dask_jobqueue

    kind: Any = {"pbs": dask_jobqueue.PBSCluster, "slurm": dask_jobqueue.SLURMCluster}[system]
    for command in (kind.job_cls.submit_command, _JOB_QUERIES[system][0].split()[0]):
        if not shutil.which(command):
            raise FacevetError(
                f"--cluster {system} needs the command {command}. "
                "Run facevet on the cluster's login node."
            )

    def setting(key: str) -> Any:
        return options.get(key) or dask.config.get(f"jobqueue.{system}.{key}", None)

    if not (setting("cores") and setting("memory")):
        raise FacevetError(
            f"--cluster {system} needs the size of a job, such as "
            "--cluster-option cores=4 --cluster-option memory=16GB."
        )
    scheduler = _SCHEDULER | (setting("scheduler_options") or {})
    # One fit at a time, on all the job's cores.
    worker = ["--nthreads", "1", "--memory-limit", "0", "--no-dashboard"]
    if not (setting("interface") or {"host", "interface"} & scheduler.keys()):
        scheduler["host"] = _LOOPBACK
        worker += ["--host", _LOOPBACK]
        log.warning(
            "The scheduler listens on loopback. Jobs on other nodes reach it only if you name a "
            "network, such as --cluster-option interface=ib0."
        )
    exports = [
        f"export {key}={shlex.quote(value)}"
        for key, value in _environment(setting("cores")).items()
    ]
    keywords = {
        "processes": 1,
        "security": True,
        "shared_temp_directory": setting("shared_temp_directory") or str(Path.home()),
        **options,
        "scheduler_options": scheduler,
        "job_script_prologue": [*exports, *(setting("job_script_prologue") or ())],
        "worker_extra_args": [*worker, *(setting("worker_extra_args") or ())],
    }
    with dask.config.set(_CONFIG):
        try:
            cluster = kind(**keywords)
        except (TypeError, ValueError, RuntimeError) as error:
            raise FacevetError(f"--cluster-option: {error}") from error
        with cluster:
            try:
                cluster.sync(_submit, cluster, jobs)
            except RuntimeError as error:
                raise FacevetError(f"{system} refused the job: {error}") from error
            yield cluster


def _check_jobs(system: str, jobs: list[str]) -> None:
    """Raise if none is still queued or running. dask-jobqueue never asks, nor replaces a job."""
    query, ended = _JOB_QUERIES[system]
    answers = (subprocess.getoutput(f"{query} {shlex.quote(job)}") for job in jobs)
    if all(re.search(ended, answer) for answer in answers):
        raise FacevetError(
            f"Every {system} job ({', '.join(jobs)}) has ended with work still to do. Their logs "
            "say why. If they ran out of time or memory, raise --cluster-option walltime or "
            "memory. Run the command again to go on."
        )


async def _submit(cluster: Any, jobs: int) -> None:
    """Unlike `scale`, which only logs it, this raises when the batch system refuses a job."""
    for _ in range(jobs):
        cluster.worker_spec.update(cluster.new_worker_spec())
    try:
        await cluster
    except RuntimeError:
        # Closing the cluster asserts that no job is left unsettled.
        for job in cluster.workers.values():
            job.status = Status.failed
        raise


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask sets its workers' variables in this process too."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for key in os.environ.keys() - before.keys():
            del os.environ[key]
        os.environ.update(before)


def _environment(threads: int) -> dict[str, str]:
    return dict.fromkeys(("LOKY_MAX_CPU_COUNT", *_THREAD_POOLS), str(threads)) | {
        "FACEVET_CACHE": str(Cache().folder.absolute()),
        # Several workers' progress bars would garble one terminal.
        "TTY_INTERACTIVE": "0",
    }
