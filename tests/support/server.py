"""Starts `podium serve` for a project, and makes requests to it."""

import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from support.podium import BINARY, NOW

PATIENCE = 180
TOKEN = "the-token-of-these-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what="the condition", patience=PATIENCE):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + patience
    pause = 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Server:
    """Use it in `with`, which kills it at the end. `now=None` lets the clock run.

    Each request asserts its status, which is 200 unless given; `status=None` takes any. It
    bears the server's token, unless it has `token=False` or an `Authorization` header of its own.
    """

    def __init__(self, project, *arguments, interval="1s", now=NOW, ready=True, **popen):
        self.project = project
        env = os.environ | {"PODIUM_TOKEN": TOKEN} | project.env
        self.token = env["PODIUM_TOKEN"]
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        command = [BINARY, "serve", "--port", "0", "--interval", interval, *map(str, arguments)]
        self.process = subprocess.Popen(
            command + (["--now", now] if now else []),
            cwd=project.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
            **popen,
        )
        try:
            printed = self.process.stdout.readline().strip()
            assert printed, f"podium serve did not start:\n{self.log()}"
            self.port = urlsplit(printed).port
            self.url = f"http://127.0.0.1:{self.port}"
            if ready:
                self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        print(self.log())
        self.process.stdout.close()
        self._log.close()

    def log(self):
        """What it has written to stderr."""
        return Path(self._log.name).read_text()

    def wait_until_ready(self):
        """Its first cycle has then ended."""
        wait_for(lambda: self.get("/readyz", status=None).status == 200, "/readyz")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def request(self, method, path, body=None, headers=None, status=200, token=True):
        """A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = dict(headers or {})
        if token and "authorization" not in map(str.lower, headers):
            headers["Authorization"] = f"Bearer {self.token}"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        assert status in (None, reply.status), f"{method} {path}: {reply.status} {reply.body}"
        return reply

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, body, **options)

    def collect(self, *calls, key="dev", **options):
        return self.post("/v1/batch", {"batch": calls, "writeKey": key}, **options)

    def metrics(self):
        """Each sample's value, by its name and labels as printed."""
        lines = self.get("/metrics").body.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def wait_for_lake(self):
        """Until a cycle has taken in every record received so far, and synced the online store."""

        def is_caught_up():
            metrics = self.metrics().items()
            return not any(value for name, value in metrics if name.startswith("podium_lag_rec"))

        wait_for(is_caught_up, "the lake to catch up")
