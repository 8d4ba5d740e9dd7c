"""Real worker processes, on this machine's loopback."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event
from types import SimpleNamespace

import psutil
import pytest
from distributed import KilledWorker, LocalCluster

from facevet.benchmarking import benchmark
from facevet.core.errors import FacevetError
from facevet.parallel.cluster import open_cluster
from tests.support.people import PLAIN


@pytest.fixture(scope="module")
def cluster():
    with open_cluster("local", 2) as cluster:
        yield cluster


def kill_a_worker_in_a_cell(cluster, out, ended):
    """A cell makes its outputs folder just before it fits."""
    pids = cluster.client.run(os.getpid)
    while not ended.wait(0.02):
        if any(out.glob("runs/*/*/model.outputs")):
            address = next(
                address for address, tasks in cluster.client.processing().items() if tasks
            )
            psutil.Process(pids[address]).kill()
            return pids[address]
    return None


def test_a_local_cluster_listens_only_on_loopback_and_by_tls(cluster):
    processes = [psutil.Process(), *map(psutil.Process, cluster.client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert cluster.client.scheduler.address.startswith("tls://")


def test_killing_a_worker_changes_no_result(cluster, people, tmp_path):
    def run(out, cluster=None):
        result = benchmark(["lbp"], people, "kfold:3", out, overrides=PLAIN, cluster=cluster)
        return result.rows, [(run / "scores.csv").read_bytes() for run in result.runs.values()]

    ended = Event()
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_worker_in_a_cell, cluster, tmp_path / "killed", ended)
        try:
            disturbed = run(tmp_path / "killed", lambda _: nullcontext(cluster))
        finally:
            ended.set()
    assert not psutil.pid_exists(killed.result())
    assert len(disturbed[1]) == 3
    assert disturbed == run(tmp_path / "calm")


@pytest.fixture
def scheduler():
    options = {"processes": False, "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **options) as running:
        yield running


def test_a_schedulers_address_is_joined_and_left_running(scheduler):
    for _ in range(2):
        with open_cluster(scheduler.scheduler_address) as cluster:
            assert list(cluster.map(abs, range(-50, 0))) == list(range(50, 0, -1))


def test_an_error_stays_with_its_task(scheduler):
    with open_cluster(scheduler.scheduler_address) as cluster:
        outcomes = dict(cluster.outcomes(int, ["1", "x", "3"]))
    assert (outcomes["1"], type(outcomes["x"]), outcomes["3"]) == (1, ValueError, 3)


def test_a_task_blamed_for_anothers_death_runs_again(scheduler, tmp_path):
    def blamed_once(path):
        if not path.exists():
            path.touch()
            raise KilledWorker("task", SimpleNamespace(address="gone"), 3)
        return path.name

    with open_cluster(scheduler.scheduler_address) as cluster:
        outcomes = dict(cluster.outcomes(blamed_once, [tmp_path / "a", tmp_path / "b"]))
    assert sorted(outcomes.values()) == ["a", "b"]


@pytest.fixture
def batch_commands(tmp_path, monkeypatch):
    """Stand-ins for a batch system's commands, which run the job on this machine."""

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    for query in ("squeue", "qstat"):
        install(query, "echo RUNNING")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return install


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("system", "submit", "cancel", "header"),
    [("slurm", "sbatch", "scancel", "#SBATCH -p long"), ("pbs", "qsub", "qdel", "#PBS -q long")],
)
def test_a_batch_job_starts_a_worker(batch_commands, tmp_path, system, submit, cancel, header):
    job = tmp_path / "job.sh"
    batch_commands(submit, f'cp "$1" {job}; bash {job} > {tmp_path}/log 2>&1 & echo 7')
    batch_commands(cancel, f'echo "$1" > {tmp_path}/cancelled')
    options = {"cores": 3, "memory": "1GB", "queue": "long", "shared_temp_directory": str(tmp_path)}
    with open_cluster(system, 1, options | {"nanny": False}) as cluster:
        cluster.client.wait_for_workers(1, timeout=120)
        assert list(cluster.map(os.getenv, ["OMP_NUM_THREADS"])) == ["3"]
        assert list(cluster.client.nthreads().values()) == [1]
        assert all(worker.startswith("tls://127.0.0.1:") for worker in cluster.client.nthreads())
    assert header in job.read_text()
    assert "tls://127.0.0.1:" in job.read_text()
    assert (tmp_path / "cancelled").read_text() == "7\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("system", "queued", "ended"),
    [
        ("slurm", "echo PENDING", "echo FAILED"),
        ("slurm", "echo SUSPENDED", "echo slurm_load_jobs error: Invalid job id specified; false"),
        ("pbs", "echo job_state = Q", "echo job_state = C"),
        ("pbs", "echo job_state = H", "echo qstat: 7.a Job has finished, use -x or -H >&2; false"),
        ("pbs", "echo job_state = R", "echo qstat: Unknown Job Id 7.a >&2; false"),
    ],
)
def test_a_run_waits_for_a_queued_job_but_not_for_one_that_died(
    batch_commands, tmp_path, monkeypatch, system, queued, ended
):
    monkeypatch.setattr("facevet.parallel.cluster._POLL_SECONDS", 0.02)
    for command in ("sbatch", "scancel", "qsub", "qdel"):
        batch_commands(command, "echo 7")
    asked = tmp_path / "asked"
    answers = f"1) {queued};; 2) echo Socket timed out >&2; false;; *) {ended};;"
    for command in ("squeue", "qstat"):
        batch_commands(command, f"echo >> {asked}; case $(grep -c '' {asked}) in {answers} esac")
    options = {"cores": 1, "memory": "1GB", "shared_temp_directory": str(tmp_path)}
    with (
        pytest.raises(FacevetError, match="has ended"),
        open_cluster(system, 1, options) as cluster,
    ):
        list(cluster.map(abs, [1]))
    assert len(asked.read_text()) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_run_stops_when_its_job_reaches_the_wall_time(batch_commands, tmp_path, monkeypatch):
    monkeypatch.setattr("facevet.parallel.cluster._POLL_SECONDS", 0.1)
    job, state = tmp_path / "job.sh", tmp_path / "state"
    state.write_text("RUNNING")
    run = f"(bash {job}; echo TIMEOUT > {state}) > {tmp_path}/log 2>&1 &"
    batch_commands("sbatch", f'cp "$1" {job}; {run} echo 7')
    batch_commands("scancel", "")
    batch_commands("squeue", f"cat {state}")
    options = {"cores": 1, "memory": "1GB", "shared_temp_directory": str(tmp_path), "nanny": False}
    with open_cluster("slurm", 1, options) as cluster:
        assert list(cluster.map(abs, [-1])) == [1]
        with pytest.raises(FacevetError, match="walltime"):
            list(cluster.outcomes(os._exit, [1]))


def test_a_refused_job_is_an_error_and_not_a_wait(batch_commands, tmp_path):
    batch_commands("sbatch", "echo no such queue >&2; exit 1")
    options = {"cores": 1, "memory": "1GB", "shared_temp_directory": str(tmp_path)}
    with pytest.raises(FacevetError, match="no such queue"), open_cluster("slurm", 1, options):
        pass
    with pytest.raises(FacevetError, match="cores=4"), open_cluster("slurm"):
        pass
    with pytest.raises(FacevetError, match="Use local"), open_cluster("slrum"):
        pass
