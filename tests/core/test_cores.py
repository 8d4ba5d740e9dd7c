"""CPU quotas, in the files that the kernel's cgroup documentation describes."""

import os

import cv2
import pytest

from facevet.core import threads
from facevet.faces.yunet import network
from facevet.pipeline.model import Model
from facevet.serve.settings import Settings
from tests.support.models import model_bytes


@pytest.fixture
def confine(tmp_path, monkeypatch):
    """Puts this process in a control group, on a machine of 64 cores."""

    def confine(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        threads._cpu_quotas.cache_clear()

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(threads, "_CGROUPS", tmp_path)
    monkeypatch.setattr(threads, "_MEMBERSHIP", tmp_path / "membership")
    yield confine
    threads._cpu_quotas.cache_clear()


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/a/b:c", {"a/b:c/cpu.max": "150000 50000", "other/cpu.max": "1000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "400000 100000"}, 4),
        ("1:cpu:/", version_1("cpu", -1), 64),
        ("2:cpu,cpuacct:/docker/unseen\n0::/", version_1("cpu", 200_000), 2),
        ("3:cpuset:/\n2:cpu,cpuacct:/a", version_1("cpu", -1) | version_1("cpu/a", 500_000), 5),
    ],
)
def test_the_tightest_quota_counts(confine, membership, files, cores):
    confine(membership, files)
    assert threads.usable_cores() == cores


def test_onnx_runtime_opencv_and_the_servers_workers_follow_the_quota(confine):
    confine("0::/", {"cpu.max": "400000 100000"})
    assert Model(model_bytes())._session.get_session_options().intra_op_num_threads == 4
    assert [Settings(workers=workers).cores for workers in (1, 2, 3, 9)] == [4, 2, 2, 1]
    before = cv2.getNumThreads()
    cv2.setNumThreads(64)
    network._load.cache_clear()
    network.load_detector()
    after = cv2.getNumThreads()
    cv2.setNumThreads(before)
    assert after == 4
