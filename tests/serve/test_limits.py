"""Large, slow, abandoned and too many requests."""

import asyncio
import http.client
import select
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from starlette.requests import ClientDisconnect

from facevet import Checker
from facevet.serve import connections, service
from facevet.serve.uploads import Lane
from tests.serve.support import MULTIPART, PART, begin_upload, post, running, status_of, wait_for


@pytest.fixture
def held(monkeypatch):
    """Makes the real check of any file named "held" wait until `release` is set."""
    held = SimpleNamespace(release=threading.Event(), begun=[])
    check = Checker.check

    def slow_check(checker, source, **options):
        if options.get("name") == "held":
            held.begun.append(source)
            held.release.wait(30)
        return check(checker, source, **options)

    monkeypatch.setattr(Checker, "check", slow_check)
    yield held
    held.release.set()


@pytest.fixture(scope="module")
def cramped(models):
    """One photo and two videos at a time, no queue, and two uploads."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        patch.setattr(service, "_UPLOADS_AT_ONCE", 2)
        client = stack.enter_context(running(models=models, queue=0, stall_seconds=1))
        patch.undo()
        yield client


def hang_ups(client):
    lines = client.get("/metrics").text.splitlines()
    return sum(float(line.split()[1]) for line in lines if 'total{status="499"}' in line)


def test_a_declared_size_is_refused_before_any_of_it_is_sent(client):
    with begin_upload(client, 10**10) as connection:
        assert status_of(connection) == 413


def test_a_chunked_upload_is_cut_off(client):
    megabytes = iter(range(1000))

    def chunks():
        yield PART
        yield from (bytes(1_000_000) for _ in megabytes)

    response = client.post("/v1/check", content=chunks(), headers=MULTIPART)
    assert response.status_code == 413
    assert "3 MB" in response.json()["error"]
    assert next(megabytes) < 100


def test_a_client_that_reads_only_after_sending_sees_the_refusal(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", "/v1/check", bytes(12_000_000), MULTIPART | {"Connection": "close"})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_file_of_exactly_the_limit_is_taken(client, photo):
    assert post(client, photo.ljust(3_000_000, b"\0")).status_code == 200


def test_no_upload_has_a_name_on_disk_or_outlives_its_request(client, photo, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    process = psutil.Process()
    client.get("/health")
    before = process.num_fds()
    with begin_upload(client, 2_500_000, PART + bytes(2_000_000)):
        # Both ends of the connection, and the file.
        wait_for(lambda: process.num_fds() >= before + 3)
        assert not list(tmp_path.iterdir())
    assert post(client, photo + bytes(2_000_000)).status_code == 200
    assert post(client, bytes(2_000_000)).status_code == 422
    wait_for(lambda: process.num_fds() <= before)
    assert not list(tmp_path.iterdir())


def test_nowhere_to_put_an_upload_is_a_503(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    response = post(client, bytes(2_000_000))
    assert response.status_code == 503
    assert "can't hold the upload" in response.json()["error"]


def test_stalled_and_trickling_uploads_lose_their_places(cramped, photo):
    with begin_upload(cramped, 9999, PART) as stalled, begin_upload(cramped, 9999, PART) as trickle:
        wait_for(lambda: cramped.post("/v1/check").status_code == 503)
        while not select.select([trickle], [], [], 0.1)[0]:
            trickle.send(b"x")
        assert (status_of(stalled), status_of(trickle)) == (408, 408)
        assert post(cramped, photo).status_code == 200


def test_overload_is_refused_while_the_work_goes_on(cramped, held, photo):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post, cramped, photo, "held")
        wait_for(lambda: held.begun)
        refused = post(cramped, photo)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert cramped.get("/ready").status_code == 503
        assert cramped.get("/health").status_code == 200
        held.release.set()
        assert first.result().status_code == 200
    assert cramped.get("/ready").status_code == 200


def test_videos_hold_up_neither_photos_nor_probes(cramped, held, photo, video):
    with ThreadPoolExecutor() as pool:
        videos = [pool.submit(post, cramped, video, "held") for _ in range(2)]
        wait_for(lambda: len(held.begun) == 2)
        assert post(cramped, video, "named-as-a-photo.jpg").status_code == 503
        assert post(cramped, photo).status_code == 200
        assert cramped.get("/ready").status_code == 200
        assert not any(each.done() for each in videos)
        held.release.set()
        assert [each.result().status_code for each in videos] == [200, 200]


def test_a_video_is_dropped_when_its_caller_hangs_up(client, held, video):
    before = hang_ups(client)
    body = PART.replace(b"a.jpg", b"held") + video + b"\r\n--cut--\r\n"
    with begin_upload(client, len(body), body):
        wait_for(lambda: held.begun)
    client.get("/health")
    held.release.set()
    wait_for(lambda: hang_ups(client) == before + 1)


def test_a_caller_who_awaits_a_verdict_keeps_the_connection(models, held, photo, monkeypatch):
    monkeypatch.setattr(connections, "_most_connections", lambda _: 3)
    body = PART.replace(b"a.jpg", b"held") + photo + b"\r\n--cut--\r\n"
    with running(models=models, stall_seconds=1) as client, ExitStack() as stack:
        patient = stack.enter_context(begin_upload(client, len(body), body))
        wait_for(lambda: held.begun)
        address = client.base_url.host, client.base_url.port
        silent = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(6)]
        assert [connection.recv(1) for connection in silent] == [b""] * 6
        held.release.set()
        assert status_of(patient) == 200


def test_a_caller_who_hangs_up_leaves_the_queue():
    async def scenario():
        lane, release = Lane("video", threads=1, queue=1, retry_seconds=1), threading.Event()
        stays, leaves = asyncio.Future(), asyncio.Future()
        first = asyncio.create_task(lane.run(lambda: release.wait(30), stays))
        second = asyncio.create_task(lane.run(lambda: "ran", leaves))
        leaves.set_result(None)
        with pytest.raises(ClientDisconnect):
            await second
        lane.refuse_if_full()
        release.set()
        assert await first

    asyncio.run(scenario())


def test_sixteen_clients_lose_nothing_and_get_their_own_answers(client, photo):
    names = [f"{number}.jpg" for number in range(48)]
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda name: post(client, photo, name).json(), names))
    assert [result["path"] for result in results] == names
    assert len({result["liveness"]["score"] for result in results}) == 1
