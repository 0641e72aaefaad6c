"""One patient through the API over loopback, beside an empty FastAPI route; and a board of simulated casualties."""

import json
import shutil
import socket
import tempfile
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from threading import Thread

from fastapi import FastAPI
from playwright.sync_api import Page, sync_playwright

from benchmarks.bench import Bench
from benchmarks.calls import PATIENT
from benchmarks.measure import fresh, timed
from benchmarks.tables import Line, targets, within
from prehospital.api.routes import create_app
from prehospital.api.server import quiet_server
from prehospital.field.selection import scene_models
from prehospital.field.site import write_site

PATH = "/v1/models/capso/score"
BODY = json.dumps(PATIENT).encode()
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WATCH = """
    window.longest = 0;
    new PerformanceObserver((tasks) => tasks.getEntries().forEach((task) => longest = Math.max(longest, task.duration)))
        .observe({type: "longtask"});
    window.drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
    window.loaded = new Promise((done) => addEventListener("DOMContentLoaded", () => done(drawn())));
"""
READ = """async (text) => {
    const started = performance.now();
    longest = 0;
    await importBoard({target: {files: [new Blob([text])]}});
    return await drawn() - started;
}"""
ACT = """async ([selector, choice]) => {
    const node = document.querySelector(selector), started = performance.now();
    longest = 0;
    if (choice) Object.assign(node, {value: choice}).dispatchEvent(new Event("change"));
    else node.click();
    return await drawn() - started;
}"""
ACTS = {
    "merging an import": ("#question .primary", None),
    "leaving the board": ("#to-score", None),
    "opening the board": ("#to-board", None),
    "switching the model": ("#board-model", "t_rts"),
    "opening a casualty": ("#rows .row", None),
    "setting a category": ("#casualty .delayed", None),
}
RUNS = 5


def simulated_board() -> str:
    """500 casualties, each assessed twice."""
    events = [
        {"format_version": 1, "id": f"e{i}", "device": "d", "at": i, "order": i, "type": "entry"}
        | {"casualty": f"c{i % 500}", "tag": f"T{i % 500}"}
        | {"values": {"age": 5 + i % 500 % 80, "sbp": 60 + i * 7 % 90, "pulse": 50 + i % 97, "spo2": 80 + i % 21}}
        for i in range(1000)
    ]
    return json.dumps({"format": "prehospital-board", "format_version": 1, "events": events})


def drill(page: Page, index: Path) -> dict[str, float]:
    """From each action to the frame that shows it, or the longest block that follows if that is longer."""

    def wait(milliseconds: float) -> float:
        page.wait_for_function("() => !document.querySelector('#rows li:empty')")
        return float(max(milliseconds, page.evaluate("drawn().then(() => longest)")))

    page.add_init_script(WATCH)
    page.goto(index.as_uri())
    page.reload()
    times = {"reloading with no casualty": wait(page.evaluate("loaded"))}
    page.click("#to-board")
    times["reading an import"] = wait(page.evaluate(READ, simulated_board()))
    times |= {job: wait(page.evaluate(ACT, act)) for job, act in ACTS.items()}
    page.reload()
    return times | {"reloading": wait(page.evaluate("loaded"))}


def board() -> list[Line]:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        index = write_site(scene_models(), Path(scratch))
        runs = [drill(browser.new_page(), index) for _ in range(RUNS)]
    times = {job: median(run[job] for run in runs) for job in runs[0]}
    peers = {"reloading": f"empty board, {times.pop('reloading with no casualty'):.0f} ms"}
    return [
        Line(f"Board of 500: {job}", f"{ms:.0f} ms", peers.get(job, ""), "", "100 ms", ms <= 100)
        for job, ms in times.items()
    ]


def connect(app: FastAPI) -> HTTPConnection:
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    Thread(target=quiet_server(app).run, args=([listener],), daemon=True).start()
    return HTTPConnection(*listener.getsockname())


def seconds(connection: HTTPConnection) -> float:
    return timed(lambda: (connection.request("POST", PATH, BODY), connection.getresponse().read()))[0]


def api() -> list[Line]:
    bare = FastAPI()

    @bare.post(PATH)
    async def nothing() -> None:
        pass

    connections = connect(create_app()), connect(bare)
    ours, empty = map(median, zip(*([*map(seconds, connections)] for _ in range(1000)), strict=True))
    return [within("One patient through the API", ours, "empty route", empty, 1.5)]


def section(_: Bench) -> Iterator[str]:
    yield targets({"The API": lambda: fresh(api).result, "The board": lambda: fresh(board).result})
