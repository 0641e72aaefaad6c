"""Listening: on loopback, unless there is a token."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from prehospital.api.routes import create_app
from prehospital.errors import InputError
from prehospital.models import Model
from prehospital.notices import notify

TOKEN_VARIABLE = "PREHOSPITAL_TOKEN"
_SHORTEST_TOKEN = 16


def serve(models: Sequence[Model], host: str, port: int, token_file: Path | None, host_names: Sequence[str]) -> None:
    token = _read_token(token_file)
    if not _is_loopback(host):
        if token is None:
            raise InputError(f"Listening on {host} lets other machines in. Set {TOKEN_VARIABLE}, or give --token-file.")
        notify("Plain HTTP shows patients and the token to the network. Put an HTTPS proxy in front.")
    app = create_app(models, token, [host, *host_names])
    with _listen(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        print(f"http://{address}:{listener.getsockname()[1]}/", flush=True)
        with suppress(KeyboardInterrupt):
            quiet_server(app).run([listener])


def quiet_server(app: FastAPI) -> uvicorn.Server:
    """It keeps no access log, since a careless client can put values in a URL.

    Uvicorn's own logging set-up would close every other log handler in the process, so it is not used.
    """
    config = uvicorn.Config(app, access_log=False, log_config=None, log_level="warning", server_header=False, ws="none")
    return uvicorn.Server(config)


def _read_token(file: Path | None) -> str | None:
    """Never from the command line, which other users of the machine can see."""
    given = file.read_text(encoding="utf-8", errors="replace") if file else os.environ.get(TOKEN_VARIABLE)
    if given is None:
        return None
    if len(token := given.strip()) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise InputError(f"The token in {file or TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} ASCII characters.")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port.") from None
    # Only on a socket that names TCP does asyncio turn off Nagle's delay, which costs 40 ms a request.
    return socket.socket(bound.family, bound.type, socket.IPPROTO_TCP, bound.detach())
