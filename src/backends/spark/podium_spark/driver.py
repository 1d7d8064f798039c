"""Answers Podium's requests, each a line of JSON, with a line of values that tabs separate."""

from __future__ import annotations

import json
import os
import queue
import shutil
import socket
import sys
import threading
import time
import traceback
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from podium_spark.problems import Problem

if TYPE_CHECKING:
    from podium_spark.jobs import Jobs


class Driver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.jobs: Jobs | None = None

    def answer(self, request: dict[str, Any]) -> list[str]:
        started = time.monotonic()
        try:
            return ["done", *self._perform(request)]
        except Exception as error:
            traceback.print_exc()
            problem = error if isinstance(error, Problem) else Problem(f"Spark's driver: {error!r}")
            return [problem.status, *(" ".join(x.split()) for x in (str(problem), problem.hint))]
        finally:
            print(
                f"podium: {request['action']} took {time.monotonic() - started:.2f} s", flush=True
            )

    def _perform(self, request: dict[str, Any]) -> list[str]:
        if self.jobs is not None:
            return self.jobs.perform(request)
        missing = [name for name in ("pyspark", "sqlglot") if find_spec(name) is None]
        if missing:
            raise Problem(
                f"{sys.executable} has no {' and no '.join(missing)}",
                'run `pip install "pyspark>=4.1,<5" "sqlglot>=30.41,<31"`, '
                "or set `python` under `spark`",
            )
        from podium_spark.jobs import Jobs
        from podium_spark.session import Session

        self.jobs = Jobs(Session(request, self._folder))
        return self.jobs.session.wait_until_ready()

    def stop(self) -> NoReturn:
        """Any thread may call it, also while a job runs."""
        try:
            if self.jobs is not None:
                self.jobs.session.close()
        except Exception:
            traceback.print_exc()
        shutil.rmtree(self._folder, ignore_errors=True)
        os._exit(0)


def serve(descriptor: int, folder: Path) -> NoReturn:
    """Ends the process once Podium closes the socket or dies, and removes its private `folder`."""
    connection = socket.socket(fileno=descriptor)
    driver = Driver(folder)
    requests: queue.Queue[bytes] = queue.Queue()

    def work() -> None:
        while True:
            answer = "\t".join(driver.answer(json.loads(requests.get())))
            connection.sendall(answer.encode(errors="replace") + b"\n")

    threading.Thread(target=work, daemon=True).start()
    try:
        for line in connection.makefile("rb"):
            requests.put(line)
    finally:
        driver.stop()
