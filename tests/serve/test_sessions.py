"""Sessions over HTTP, by the real clock."""

import hashlib

from tests.serve.support import KEY, answer_prompts

BACKEND = {"X-API-Key": KEY}


def test_a_person_passes_and_the_backend_gets_the_frame_that_was_judged(keyed):
    created = keyed.post("/v1/sessions", headers=BACKEND)
    ticket = created.json()
    assert (created.status_code, ticket.keys()) == (201, {"id", "token", "expires_at"})
    steps = answer_prompts(keyed, ticket)
    assert all(
        step.keys() == {"state", "prompt", "hint", "hint_code", "progress"} for step in steps
    )
    record = keyed.get(f"/v1/sessions/{ticket['id']}", headers=BACKEND).json()
    assert (record["state"], record["verdict"], record["reason"]) == ("done", "bona_fide", None)
    frame = keyed.get(f"/v1/sessions/{ticket['id']}/frame", headers=BACKEND)
    assert frame.headers["content-type"] == "image/jpeg"
    assert hashlib.sha256(frame.content).hexdigest() == record["frame"]["sha256"]
