"""A small pipeline whose commits span several tables, and the rows that it must hold."""

import json
import os
import threading
import time
from contextlib import contextmanager

from proxy import Proxy
from support.podium import NOW, Project

CONFIG = """
bronze:
  orders: {files: "FILES"}
silver:
  orders:
    from: bronze.orders
    key: id
    order_by: version
    columns: {id: long, version: long, amount: long}
"""


def orders_project(folder, settings, files="landing/*.jsonl", env=None):
    project = Project(folder, settings + CONFIG.replace("FILES", files))
    project.model("gold.total", "SELECT sum(amount)::BIGINT AS amount FROM silver.orders")
    project.env = dict(env or {})
    return project


def batch(number):
    """A new order, a new version of order 0, and a record for quarantine."""
    records = [
        {"id": number, "version": 0, "amount": 10},
        {"id": 0, "version": number, "amount": number},
        {"id": "bad", "version": number},
    ]
    return "".join(json.dumps(record) + "\n" for record in records)


def land(project, number):
    project.write(f"landing/{number:03}.jsonl", batch(number))


def age_lake(project):
    """Makes a local lake's files old enough for `vacuum`."""
    then = time.time() - 30 * 86400
    for path in project.lake_files():
        os.utime(path, (then, then))


def start_run(project):
    return project.start("run", "--now", NOW)


@contextmanager
def run_held(project, bucket, folder):
    """A run that stalls at its first write under `folder` until the block ends, then succeeds."""
    is_held, may_go_on = threading.Event(), threading.Event()

    def hold(request, forward):
        if request.method == "PUT" and folder in request.path:
            is_held.set()
            may_go_on.wait(300)
        return forward(request)

    with Proxy(bucket.endpoint, hold) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        with start_run(project) as run:
            try:
                assert is_held.wait(300)
                yield
            finally:
                may_go_on.set()
            errors = run.communicate()[1]
    assert run.returncode == 0, errors


def assert_holds_batches(project, last, *arguments):
    """Batches 1 to `last` are in every layer, once."""
    counts = """SELECT
        (SELECT count(*) FROM bronze.orders), (SELECT count(*) FROM quarantine.orders),
        (SELECT list([id, amount] ORDER BY id) FROM silver.orders), (FROM gold.total)"""
    orders = [[0, last]] + [[number, 10] for number in range(1, last + 1)]
    assert [tuple(row) for row in project.rows(counts, *arguments)] == [
        (3 * last, last, orders, 11 * last)
    ]
