"""The store, by a fake clock, on SQLite and, with `pytest --postgres`, on PostgreSQL."""

import hashlib
import stat
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from facevet import Checker
from facevet.sessions import Session
from facevet.sessions.store import SessionError, Store
from tests.support.models import write_model
from tests.support.turning import Person, jpeg_at


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_800_000_000.0)


@pytest.fixture
def connect(checker, database, clock):
    def connect(checker=checker, place=database):
        limits = {"most_open": 3, "life_seconds": 300, "record_seconds": 1000}
        return Store(checker, place, **limits, clock=lambda: clock.now)

    return connect


def finish(connect, ticket, clock):
    person, prompt = Person(), "look"
    while prompt:
        clock.now += 0.25
        prompt = connect().feed(ticket.id, ticket.token, person.frame(prompt)).prompt


def status_of(call, *arguments):
    with pytest.raises(SessionError) as refusal:
        call(*arguments)
    return refusal.value.status


def test_a_session_outlives_a_restart_at_every_frame_and_then_expires(connect, clock):
    store = connect()
    ticket = store.create()
    assert (store.record(ticket.id).state, status_of(store.frame, ticket.id)) == ("running", 409)
    finish(connect, ticket, clock)
    record = store.record(ticket.id)
    assert (record.verdict, record.expires_at) == ("bona_fide", ticket.expires_at)
    assert record.created_at < record.started_at < record.expires_at < record.kept_until
    assert hashlib.sha256(store.frame(ticket.id)[0]).hexdigest() == record.frame.sha256
    assert status_of(store.feed, ticket.id, ticket.token, jpeg_at()) == 409

    clock.now += 300
    assert status_of(store.feed, ticket.id, ticket.token, jpeg_at()) == 410
    assert status_of(store.frame, ticket.id) == 410
    assert store.record(ticket.id) == record
    clock.now += 700
    assert status_of(store.record, ticket.id) == 404


def test_a_token_opens_only_its_own_session(connect):
    store = connect()
    first, second = store.create(), store.create()
    for token in (second.token, "", first.id, "é"):
        assert status_of(store.feed, first.id, token, jpeg_at()) == 401
    for unknown in (first.token, "0" * 32, "\0", "' OR 1=1 --", "é" * 999):
        assert status_of(store.record, unknown) == status_of(store.delete, unknown) == 404
    assert store.record(first.id).frames == 0


def test_abandoned_sessions_end_and_give_up_their_places(connect, clock):
    store = connect()
    left, unused, deleted = (store.create() for _ in range(3))
    assert status_of(store.create) == 429
    store.delete(deleted.id)
    assert status_of(store.record, deleted.id) == status_of(store.delete, deleted.id) == 404
    store.create()
    store.feed(left.id, left.token, jpeg_at())
    clock.now += 45
    store.create()
    assert (store.record(left.id).reason, store.record(unused.id).state) == ("timed_out", "running")
    clock.now += 300
    assert (store.record(unused.id).state, bool(store.record(unused.id))) == ("done", False)


def test_of_two_frames_at_once_only_one_counts(connect, clock, monkeypatch):
    store, feed = connect(), Session.feed
    ticket = store.create()

    def overtaken(session, *arguments):
        monkeypatch.undo()
        connect().feed(ticket.id, ticket.token, jpeg_at(sway=3))
        return feed(session, *arguments)

    monkeypatch.setattr(Session, "feed", overtaken)
    assert status_of(store.feed, ticket.id, ticket.token, jpeg_at()) == 429
    record = store.record(ticket.id)
    assert (record.frames, record.frame.sha256) == (1, hashlib.sha256(jpeg_at(sway=3)).hexdigest())


def test_servers_that_start_together_share_one_table(connect):
    with ThreadPoolExecutor(3) as pool:
        tickets = list(pool.map(lambda _: connect().create(), range(3)))
    assert [connect().record(ticket.id).state for ticket in tickets] == ["running"] * 3


def test_a_server_with_other_models_passes_nothing(connect, tmp_path):
    ticket = connect().create(moves=False)
    lax = connect(Checker(model=write_model(tmp_path / "lax.onnx", score=0.01)))
    assert lax.feed(ticket.id, ticket.token, jpeg_at()).state == "done"
    record = connect().record(ticket.id)
    assert (record.verdict, record.reason, record.moves) == ("undetermined", "interrupted", False)


def test_the_file_is_private_and_a_sweep_leaves_no_trace_in_it(connect, clock, tmp_path):
    path = tmp_path / "new" / "own.db"
    store = connect(place=str(path))

    def holds(text):
        return any(text in file.read_bytes() for file in path.parent.iterdir())

    ticket, picture = store.create(), jpeg_at()[9000:9032]
    store.feed(ticket.id, ticket.token, jpeg_at())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (holds(picture), holds(ticket.token.encode())) == (True, False)
    clock.now += 300
    store.sweep()
    assert (holds(picture), holds(b"landmarks"), holds(ticket.id.encode())) == (False, False, True)
    clock.now += 700
    store.sweep()
    assert not holds(ticket.id.encode())
