"""`podium serve` as a process of a case."""

import http.client
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from bench.harness import NOW, Bench, BenchError, peak_bytes

PATIENCE = 600


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    address: str

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def request(self, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        with closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body)
            response = connection.getresponse()
            return response.status, response.read()

    def metric(self, name: str) -> float:
        """The sum of its samples."""
        samples = (
            line.rsplit(" ", 1) for line in self.request("/metrics")[1].decode().splitlines()
        )
        return sum(float(value) for key, value in samples if key.partition("{")[0] == name)

    def peak_bytes(self) -> int:
        return peak_bytes(self.process.pid)

    def cpu_seconds(self) -> float:
        """Of all its threads, in user and in kernel mode."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.02)


@contextmanager
def serve(
    bench: Bench, project: Path, interval: str, *, now: datetime | None = NOW
) -> Iterator[Server]:
    """Ready. Its clock stands at `now`, or else is the machine's. It ends by `kill -9`."""
    options = ["--open", "--port", "0", "--interval", interval]
    options += ["--now", now.isoformat()] if now else []
    command = [str(bench.binary), "-C", str(project), "serve", *options]
    log = bench.folder / "serve.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            url = process.stdout.readline().strip() if process.stdout else ""
            if not url:
                raise BenchError(f"`podium serve` did not start:\n{log.read_text()}")
            server = Server(process, urlsplit(url).netloc)
            wait_for(lambda: server.request("/readyz")[0] == 200, "/readyz")
            yield server
        finally:
            process.kill()
