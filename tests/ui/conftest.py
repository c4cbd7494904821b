"""A real `chartkit ui` for each test, and headless Chromium to drive it."""

import json
import os
import shutil
import subprocess
import sys
import time
from http.client import HTTPConnection
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

PATIENCE_S = 60


def needs(what, is_there):
    """Skip without `what`, except where the page's tests are required to run."""
    if not is_there:
        (pytest.fail if os.environ.get("CHARTKIT_TEST_UI") else pytest.skip)(f"needs {what}")


class Reply(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """The running command, whose temporary files go below `temp`."""

    def __init__(self, temp, command):
        self.temp = temp
        self.process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": str(temp)},
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.stderr.read()
        parts = urlsplit(self.address)
        self.host, self.port = parts.netloc, parts.port
        self.token = parts.query.removeprefix("token=")

    def request(self, method, path, body=None, **headers):
        """A request as the page makes it. A header that is None is left out."""
        usual = {"Cookie": f"chartkit-{self.port}={self.token}", "Origin": f"http://{self.host}"}
        sent = {name: value for name, value in (usual | headers).items() if value is not None}
        connection = HTTPConnection(self.host, timeout=PATIENCE_S)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, sent)
        with connection.getresponse() as response:
            reply = Reply(response.status, response.headers, response.read())
        connection.close()
        return reply

    def call(self, method, path, body=None):
        reply = self.request(method, f"/api{path}", body)
        assert reply.status == 200, reply.body
        return reply.json

    def add(self, files):
        """Drop `files`, which are bytes by name, and wait until they have been read."""
        drop = self.call("POST", "/drops", {"files": [[n, len(d)] for n, d in files.items()]})
        for number, data in enumerate(files.values()):
            self.call("PUT", f"/drops/{drop}/{number}", data)
        self.call("POST", f"/drops/{drop}")
        return self.state_when(lambda state: "job" not in state)

    def convert(self, game, **options):
        self.call("POST", "/conversion", {"game": game, "options": options})
        return self.state_when(lambda state: "job" not in state)

    def state_when(self, is_ready):
        deadline = time.monotonic() + PATIENCE_S
        while True:
            changes = self.call("GET", "/state/0")["changes"]
            state = {key: value for key, value in changes.items() if value is not None}
            if is_ready(state):
                return state
            assert time.monotonic() < deadline, state
            time.sleep(0.05)

    def stop(self):
        """Returns what it printed to stderr."""
        self.process.terminate()
        return self.process.communicate(timeout=PATIENCE_S)[1]


@pytest.fixture
def start_server(tmp_path):
    needs("the ui extra", find_spec("starlette") and find_spec("uvicorn"))
    (tmp_path / "temp").mkdir()
    started = []

    def start(command=(sys.executable, "-m", "chartkit", "ui", "--no-browser")):
        started.append(Server(tmp_path / "temp", command))
        return started[-1]

    yield start
    assert [errors for errors in map(Server.stop, started) if "Traceback" in errors] == []


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    needs("Chromium and Playwright", program and find_spec("playwright"))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser, server):
    """The open page. It must raise no error, and ask for nothing but its own server."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE_S * 1000)
    page, errors, hosts = context.new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    page.on("filechooser", lambda _: None)  # Listening only from the click on can miss it.
    page.goto(server.address)
    page.wait_for_selector("#welcome")
    yield page
    context.close()
    assert errors == []
    assert hosts - {""} == {server.host}  # The audio player's own icons have no host.
