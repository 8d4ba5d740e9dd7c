"""Starting Dask clusters.

Whoever reaches a scheduler can run code on its workers. So ours listen on loopback unless an
interface is named, and speak TLS with keys that are made for the one run.
"""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import LocalCluster, SpecCluster
from distributed.core import Status
from distributed.system import MEMORY_LIMIT

from facevet.core.errors import FacevetError
from facevet.core.threads import usable_cores
from facevet.datasets.cache import Cache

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


def default_workers() -> int:
    """One for each core, as far as memory allows."""
    return max(1, min(usable_cores(), MEMORY_LIMIT // _BYTES_PER_WORKER))


@contextmanager
def local_cluster(workers: int | None) -> Iterator[SpecCluster]:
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
def batch_cluster(system: str, jobs: int, options: Mapping[str, Any]) -> Iterator[SpecCluster]:
    """`jobs` PBS or SLURM jobs of one worker each. Dask's `jobqueue.yaml` supplies defaults."""
    import dask_jobqueue

    kind: Any = {"pbs": dask_jobqueue.PBSCluster, "slurm": dask_jobqueue.SLURMCluster}[system]
    if not shutil.which(kind.job_cls.submit_command):
        raise FacevetError(
            f"--cluster {system} needs the command {kind.job_cls.submit_command}. "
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
    if not (setting("interface") or {"host", "interface"} & scheduler.keys()):
        scheduler["host"] = _LOOPBACK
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
        # One fit at a time, on all the job's cores.
        "worker_extra_args": [
            *("--nthreads", "1", "--memory-limit", "0", "--no-dashboard"),
            *(setting("worker_extra_args") or ()),
        ],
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
