import pytest

from tests.serve.support import KEY, begin_upload, post, status_of

BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_site_is_refused_with_or_without_the_key(client, keyed, photo, headers):
    for response in (post(server, photo, headers=headers | BEARER) for server in (client, keyed)):
        assert response.status_code == 403
        assert response.json()["verdict"] == "undetermined"
        assert "access-control-allow-origin" not in response.headers


def test_another_site_may_link_to_the_page_but_not_frame_it(client):
    link = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    frame = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"})
    assert (link.status_code, frame.status_code) == (200, 403)
    assert "frame-ancestors 'none'" in link.headers["content-security-policy"]
    assert "unsafe" not in link.headers["content-security-policy"]


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.x", "["])
def test_a_name_pointed_at_loopback_is_refused(client, photo, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert post(client, photo, headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:8000"])
def test_loopback_names_are_served(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.get("/v1/info", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "faces.example"},
        {"Origin": "https://faces.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://faces.example", "X-Forwarded-Host": "faces.example"},
    ],
)
def test_a_keyed_server_works_behind_a_proxy(keyed, photo, headers):
    assert post(keyed, photo, headers=headers | BEARER).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer"}, 401),
        ({"Authorization": f"Bearer {KEY[:-1]}"}, 401),
        ({"Authorization": f"Basic {KEY}"}, 401),
        ({"X-API-Key": "clé".encode()}, 401),
        ({"X-API-Key": KEY}, 200),
        ({"Authorization": f"bearer {KEY}"}, 200),
    ],
)
def test_a_key_holds_on_loopback(keyed, photo, headers, status):
    assert post(keyed, photo, headers=headers).status_code == status


def test_only_the_page_the_docs_and_the_probes_need_no_key(keyed):
    for path in ["/", "/page/main.js", "/docs", "/openapi.json", "/health", "/ready"]:
        assert keyed.get(path).status_code == 200
    for path in ["/v1/models", "/v1/info", "/metrics"]:
        assert keyed.get(path).status_code == 401
    assert keyed.get("/page/%2e%2e/guard.py").status_code == 404


def test_the_key_is_checked_before_the_upload_is_read(keyed):
    with begin_upload(keyed, 1_000_000) as connection:
        assert status_of(connection) == 401
