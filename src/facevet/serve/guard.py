"""Who may use the service. Decided from the headers, before any of an upload is read."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facevet.serve.refusals import refusal_response
from facevet.serve.settings import KEY_VARIABLE, is_loopback

# A browser must load the page before it can send a key, and probes seldom carry one.
_KEYLESS_PATHS = frozenset({"/", "/docs", "/openapi.json", "/health", "/ready"})
_KEYLESS_FOLDERS = ("/page/", "/docs/assets/")

_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Swagger UI starts from an inline script and styles its elements inline.
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app = app
        self._api_key = api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
            await send(message)

        objection = self._objection(scope["method"], scope["path"], Headers(scope=scope))
        answer = refusal_response(objection) if objection else self._app
        await answer(scope, receive, send_with_policy)

    def _objection(self, method: str, path: str, headers: Headers) -> HTTPException | None:
        # A site can point its own name at loopback, but it can't learn the key.
        if self._api_key is None and not _names_loopback(headers.get("host", "")):
            return HTTPException(
                403,
                "Without an API key this server answers only to localhost and loopback addresses. "
                f"To use another host name or a proxy, set {KEY_VARIABLE}.",
            )
        is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if _from_another_site(headers) and not is_link:
            return HTTPException(
                403, "A page from another site can't use this server. Call it from your backend."
            )
        is_keyless = path in _KEYLESS_PATHS or path.startswith(_KEYLESS_FOLDERS)
        if self._api_key and not is_keyless and not _carries(self._api_key, headers):
            return HTTPException(
                401,
                "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'.",
                {"WWW-Authenticate": "Bearer"},
            )
        return None


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _from_another_site(headers: Headers) -> bool:
    """Browsers send at least one of these headers with an upload, and pages can set neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in {"same-origin", "none"}
    if origin := headers.get("origin"):
        own_hosts = {headers.get("host"), headers.get("x-forwarded-host")}
        return origin.partition("://")[2] not in own_hosts
    return False


def _carries(key: str, headers: Headers) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offers = [headers.get("x-api-key", ""), token.strip() if scheme.lower() == "bearer" else ""]
    return any(secrets.compare_digest(offer.encode(), key.encode()) for offer in offers)
