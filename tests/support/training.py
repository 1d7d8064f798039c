"""Trains the music shop's ranking, and reads what became of it."""

import json
from datetime import timedelta

from support.server import wait_for
from support.tastes import END


def later(days):
    return (END + timedelta(days=days)).isoformat()


def run(project, *arguments, days=0, code=0):
    """The report of the first ranking, after a run `days` from now; None if it has none."""
    result = project.run(*arguments, now=later(days), code=code)
    return next(iter(json.loads(result.stdout)["rankings"]), None)


def train(project, *arguments, days=0, code=0):
    return project.report("train", "--now", later(days), *arguments, code=code)["rankings"][0]


def stored_version(project, *arguments):
    [version] = project.column("SELECT DISTINCT version FROM learned.home", *arguments)
    return version


def findings(project, days=0, code=0):
    report = project.report("health", "learned.home", "--now", later(days), code=code)
    return [finding["kind"] for finding in report["tables"][0]["findings"]]


def answer(server, **body):
    return server.post("/v1/rank/home", {"user_id": "fan_1", "k": 1000} | body).json()


def ids(server, **body):
    return [item["id"] for item in answer(server, **body)["items"]]


def wait_for_version(server, version):
    def is_served():
        reply = server.post("/v1/rank/home", {"user_id": "fan_1"}, status=None)
        return reply.status == 200 and reply.json()["model_version"] == version

    wait_for(is_served, f"model {version}")


def flip_a_bit(project, table):
    """In each of the table's data files. Doing it again mends them."""
    for file in project.folder.glob(f"lake/{table.replace('.', '/')}/data/**/*.parquet"):
        damaged = bytearray(file.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        file.write_bytes(damaged)


def model_bytes(project, *arguments):
    parts = project.column("SELECT hex(bytes) FROM learned.home ORDER BY part", *arguments)
    return bytes.fromhex("".join(parts))
