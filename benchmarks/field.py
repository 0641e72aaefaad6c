"""One patient through the API over loopback, beside an empty FastAPI route."""

import socket
from http.client import HTTPConnection
from statistics import median
from threading import Thread

from fastapi import FastAPI
from measure import Line, show, timed

from prehospital.api.routes import create_app
from prehospital.api.server import quiet_server

PATH = "/v1/models/capso/score"
PATIENT = b'{"age": 80, "follows_commands": false, "sbp": 85, "pulse": 125, "spo2": 85}'


def connect(app: FastAPI) -> HTTPConnection:
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    Thread(target=quiet_server(app).run, args=([listener],), daemon=True).start()
    return HTTPConnection(*listener.getsockname())


def seconds(connection: HTTPConnection) -> float:
    return timed(lambda: (connection.request("POST", PATH, PATIENT), connection.getresponse().read()))[0]


def run() -> list[Line]:
    bare = FastAPI()

    @bare.post(PATH)
    async def nothing() -> None:
        pass

    connections = connect(create_app()), connect(bare)
    ours, empty = map(median, zip(*([*map(seconds, connections)] for _ in range(1000)), strict=True))
    cells = f"{ours * 1e6:.0f} µs", f"empty route, {empty * 1e6:.0f} µs", f"{ours / empty:.2f} of its time"
    return [Line("One patient through the API", *cells, "at most 1.5 of its time", ours <= 1.5 * empty)]


if __name__ == "__main__":
    show(run())
