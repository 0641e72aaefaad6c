"""Who may ask: the Host header's check, and the token's."""

import binascii
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

OPEN_PATH = "/health"


class Guard:
    """A web page can point its own name at this machine (DNS rebinding), so only known names are answered."""

    def __init__(self, app: ASGIApp, token: str | None, names: Iterable[str]) -> None:
        self._app = app
        self._token = token.encode() if token else None
        self._names = frozenset(name.lower() for name in ("localhost", *names))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if not _is_known(headers.get(b"host", b""), self._names):
            return JSONResponse({"detail": "Unknown host name. Start the server with --allow-host NAME."}, 400)
        if self._token is None or scope["path"] == OPEN_PATH:
            return None
        if compare_digest(_offered(headers.get(b"authorization", b"")), self._token):
            return None
        challenge = {"WWW-Authenticate": 'Basic realm="prehospital"'}
        return JSONResponse({"detail": "Send the token: Authorization: Bearer TOKEN."}, 401, challenge)


@lru_cache(maxsize=64)
def _is_known(host: bytes, names: frozenset[str]) -> bool:
    """An address cannot be rebound, so any will do."""
    try:
        name = urlsplit(f"//{host.decode('ascii')}").hostname or ""
        return name in names or bool(ip_address(name))
    except ValueError:
        return False


def _offered(authorization: bytes) -> bytes:
    """A bearer token, or the password that a browser asked its user for."""
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(binascii.Error):
            return b64decode(credentials).partition(b":")[2]
    return credentials.strip() if scheme.lower() == b"bearer" else b""
