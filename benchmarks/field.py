"""One patient through the API over loopback, beside an empty FastAPI route; and a board of simulated casualties."""

import shutil
import socket
import tempfile
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from threading import Thread

from fastapi import FastAPI
from measure import Line, show, timed
from playwright.sync_api import sync_playwright

from prehospital.api.routes import create_app
from prehospital.api.server import quiet_server
from prehospital.field.selection import scene_models
from prehospital.field.site import write_site

PATH = "/v1/models/capso/score"
PATIENT = b'{"age": 80, "follows_commands": false, "sbp": 85, "pulse": 125, "spo2": 85}'
FILL = """() => incident.merge(Array.from({length: 1000}, (_, i) => ({
    format_version: 1, id: `e${i}`, device: "d", at: Date.now() - i, order: i, type: "entry",
    casualty: `c${i % 500}`, tag: `T${i % 500}`, values: {age: 5 + i % 80, sbp: 60 + i * 7 % 90, pulse: 90, spo2: 96},
})))"""
TAP = """async (selector) => {
    const started = performance.now();
    document.querySelector(selector).click();
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    return performance.now() - started;
}"""
TAPS = {"first opening": "#to-board", "opening a casualty": "#rows .row", "setting a category": "#casualty .delayed"}


def board() -> list[Line]:
    """From a tap to the frame that shows it."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(write_site(scene_models(), Path(scratch)).as_uri())
        page.evaluate(FILL)
        page.wait_for_timeout(1000)
        times = {job: page.evaluate(TAP, selector) for job, selector in TAPS.items()}
    return [Line(f"Board of 500: {job}", f"{ms:.0f} ms", "", "", "100 ms", ms <= 100) for job, ms in times.items()]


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
    show(run() + board())
