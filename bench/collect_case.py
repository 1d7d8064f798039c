"""Collecting the shop's events over HTTP, and the time that one then takes to reach gold."""

import itertools
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

from bench.harness import NOW, Bench, BenchError, Run, median
from bench.report import Figure
from bench.server import Server, serve, wait_for
from bench.shop import Shop

BATCH_EVENTS = 500
CONNECTIONS = 8
RATE_TARGET = 100_000
GOLD_TARGET = 10
PURCHASES_PER_REPEAT = 3


def measure(bench: Bench) -> list[Figure]:
    shop = Shop(bench, features=True)
    events = take_events(shop)
    count = len(events)
    batches = itertools.batched(events, BATCH_EVENTS)
    bodies = [b'{"writeKey":"dev","batch":[' + b",".join(batch) + b"]}" for batch in batches]
    del events

    ours = median([collect(shop, bodies, count) for _ in range(bench.repeat)])
    disk = median([write_and_sync(bench, bodies) for _ in range(bench.repeat)])
    rate = count / ours.seconds
    slowest = max(times_to_gold(shop))
    return [
        Figure(
            f"Collect {count:,} events durably, {BATCH_EVENTS} a batch, {CONNECTIONS} connections",
            f"{rate:,.0f} events/s, {ours.peak_bytes / 1e6:,.0f} MB",
            f"Only writing and syncing each batch: {count / disk.seconds:,.0f} events/s",
            f"{ours.seconds / disk.seconds:.2f}× the time",
            f"at least {RATE_TARGET:,} events/s",
            rate < RATE_TARGET,
        ),
        Figure(
            "From acknowledgement to the last gold table, at `--interval 2s`",
            f"{slowest:.1f} s, the slowest of {bench.repeat * PURCHASES_PER_REPEAT}",
            "none",
            "",
            f"at most {GOLD_TARGET} s",
            slowest > GOLD_TARGET,
        ),
    ]


def take_events(shop: Shop) -> list[bytes]:
    """Takes the sample's events out of its landing folder, less the lines that are cut short."""
    folder = shop.project / "landing/events"
    lines = (line for path in sorted(folder.iterdir()) for line in path.read_bytes().splitlines())
    events = [line for line in lines if line.endswith(b"}}}")]
    shutil.rmtree(folder)
    return events


def collect(shop: Shop, bodies: list[bytes], count: int) -> Run:
    """Into an empty lake. The server is then killed, and bronze must still get every event."""
    shop.load()
    with serve(shop.bench, shop.project, "1h") as server, ThreadPoolExecutor(CONNECTIONS) as pool:
        os.sync()
        start = time.perf_counter()
        list(pool.map(lambda i: send(server, bodies[i::CONNECTIONS]), range(CONNECTIONS)))
        run = Run(time.perf_counter() - start, server.peak_bytes())
    shop.bench.podium("-C", shop.project, "run", "--select", "bronze", "--now", NOW.isoformat())
    if (stored := shop.number("SELECT count(*) FROM bronze.events")) != count:
        raise BenchError(f"{count:,} events were acknowledged, but bronze has {stored:,}")
    return run


def send(server: Server, bodies: list[bytes]) -> None:
    with closing(server.connect()) as connection:
        for body in bodies:
            connection.request("POST", "/v1/batch", body)
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200:
                raise BenchError(f"the collector answered {response.status}: {answer!r}")


def write_and_sync(bench: Bench, bodies: list[bytes]) -> Run:
    path = bench.folder / "batches"
    os.sync()
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        for body in bodies:
            file.write(body)
            os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    path.unlink()
    return Run(seconds, 0)


def times_to_gold(shop: Shop) -> list[float]:
    """Over the whole sample. The lag falls to zero only once a cycle has ended."""
    revenue = "SELECT sum(revenue) FROM gold.daily_revenue"
    purchase = {
        "writeKey": "dev",
        "event": "purchase",
        "userId": "user_1",
        "timestamp": (NOW - timedelta(minutes=1)).isoformat(),
        "properties": {"item_id": "item_1", "amount": 10},
    }
    times = []
    with serve(shop.bench, shop.project, "2s") as server:
        for _ in range(shop.bench.repeat * PURCHASES_PER_REPEAT):
            before = shop.number(revenue)
            server.request("/v1/track", json.dumps(purchase).encode())
            start = time.perf_counter()
            wait_for(lambda: server.metric("podium_lag_records") == 0, "a cycle")
            times.append(time.perf_counter() - start)
            if shop.number(revenue) != before + 10:
                raise BenchError("a purchase did not reach gold.daily_revenue")
    return times
