import ast
import errno
import gc
import os
import shutil
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from facevet.cli.app import app
from facevet.datasets.cache import Cache, cache_key
from facevet.learning import rows as row_writing

KEY = cache_key("key")
CROPS = np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), dtype=np.uint8)


def entry_of(cache):
    [path] = cache.folder.rglob("*.npz")
    return path


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


@given(arrays(st.sampled_from(["u1", "f4", "f8"]), array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_bit_for_bit(cache, values):
    cache.put(KEY, {"values": values})
    found = cache.get(KEY)["values"]
    assert (found.dtype, found.shape) == (values.dtype, values.shape)
    assert found.tobytes() == values.tobytes()


def test_damage_anywhere_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put(KEY, {"crops": CROPS[:, :4, :4], "other": CROPS[0, 0]})
    path = entry_of(cache)
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        assert cache.get(KEY) is None
    for length in (0, 4, 10, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert cache.get(KEY) is None


def test_a_pickle_is_never_loaded(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    cache = Cache(tmp_path / "cache")
    cache.put(KEY, {"crops": CROPS})
    np.savez(entry_of(cache), crops=np.array([Planted()], dtype=object))
    content = entry_of(cache).read_bytes()
    entry_of(cache).write_bytes(content + zlib.crc32(content).to_bytes(4))
    assert cache.get(KEY) is None
    assert not (tmp_path / "ran").exists()


def test_a_reader_never_sees_half_of_another_writers_entry(tmp_path):
    large = np.tile(CROPS, (100, 1, 1, 1))

    def run(_):
        cache = Cache(tmp_path)
        cache.put(KEY, {"crops": large})
        return np.array_equal(cache.get(KEY)["crops"], large)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(40)))
    assert Cache(tmp_path).usage().files == 1


def test_a_full_disk_gives_one_warning_and_leaves_nothing(tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    cache = Cache(tmp_path)
    for number in range(3):
        cache.put(cache_key(number), {"crops": CROPS})
    assert caplog.text.count("facevet cache --clear") == 1
    assert cache.usage().files == 0


def test_the_last_of_the_disk_is_left_for_results(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000_000))
    cache = Cache(tmp_path)
    cache.put(KEY, {"crops": CROPS})
    assert cache.get(KEY) is None


def test_the_command_clears_entries_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEVET_CACHE", str(tmp_path))
    Cache().put(KEY, {"crops": CROPS})
    mine = [tmp_path / "notes.npz", entry_of(Cache()).with_name("mine.npz")]
    for path in mine:
        path.write_text("mine")
    assert f"{tmp_path}: 1 entries stored" in CliRunner().invoke(app, ["cache"]).output
    assert "1 entries deleted" in CliRunner().invoke(app, ["cache", "--clear"]).output
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(mine)


@pytest.mark.parametrize("limit", [1000, 10**9])
def test_rows_are_the_same_mapped_or_in_memory(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(row_writing, "IN_MEMORY_BYTES", limit)
    writer = row_writing.RowWriter(tmp_path)
    for _ in range(3):
        writer.append({"crops": CROPS})
    crops = writer.finish()["crops"]
    assert np.array_equal(crops, np.tile(CROPS, (3, 1, 1, 1)))
    assert crops.flags.writeable == (limit > crops.nbytes)
    assert not list(tmp_path.iterdir())


def test_threads_may_read_while_the_collector_switches_between_them(cache):
    def let_others_run(*_):
        caller = sys._getframe().f_back
        if caller and caller.f_code is ast.parse.__code__:
            time.sleep(0.003)

    def read(depth):
        return read(depth - 1) if depth else cache.get(KEY)["crops"].shape

    cache.put(KEY, {"crops": CROPS})
    usual = gc.get_threshold()
    gc.callbacks.append(let_others_run)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(read, list(range(8)) * 5)) == {CROPS.shape}
    finally:
        gc.set_threshold(*usual)
        gc.callbacks.remove(let_others_run)
