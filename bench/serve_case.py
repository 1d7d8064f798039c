"""Ranking, reading features and the hot path, over the whole shop."""

import http.client
import json
import math
import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import Any

from bench import feast_peer
from bench.harness import NOW, SEED, Bench, BenchError
from bench.report import Figure
from bench.server import PATIENCE, Server, serve
from bench.shop import Shop
from bench.traffic import Outcome, Traffic

RATE = 5000
SECONDS = 10
CANDIDATES = 100
BODIES = 5000
HOT_EVENTS = 1000
RANK_ROUTE = "/v1/rank/by_category"
FEAST_ROUTE = "/get-online-features"


def measure(bench: Bench) -> list[Figure]:
    shop = Shop(bench, features=True)
    shop.load()
    users = rows(shop, "SELECT person_id, category_views_30d FROM gold.user_features_realtime")
    items = rows(shop, "SELECT item_id, category, views_7d FROM gold.item_features_realtime")
    dice = random.Random(SEED)
    user_ids, item_ids = sorted(users), sorted(items)
    asks: list[dict[str, Any]] = [
        {"user_id": dice.choice(user_ids), "items": dice.sample(item_ids, CANDIDATES)}
        for _ in range(BODIES)
    ]
    names = [f"item:{name}" for name in feast_peer.FEATURES]
    lookups = [{"features": names, "entities": {"item_id": ask["items"]}} for ask in asks]
    ranking, reading = Traffic(bench, RANK_ROUTE, asks), Traffic(bench, FEAST_ROUTE, lookups)

    with serve(bench, shop.project, "1h") as server:
        for ask in asks[:20]:
            check_ranking(call(server.address, RANK_ROUTE, ask), users[ask["user_id"]], items)
        idle = ranking.median(server.address, SECONDS, RATE)
        embedded = reading.median(server.address, SECONDS // 2)
        memory = server.peak_bytes()
    shared, theirs = read_from_redis(shop, reading, lookups[0])
    with serve(bench, shop.project, "2s") as server, cycling(server, asks):
        busy = ranking.median(server.address, SECONDS, RATE)
        delays = times_to_served(server)

    def against_feast(store: str, ours: Outcome, target: int | None) -> Figure:
        ratio = ours.rate / theirs.rate
        return Figure(
            f"`{FEAST_ROUTE}`, {CANDIDATES} items × 3 features, {store}",
            f"{ours.rate:,.0f} requests/s",
            f"Feast on Redis: {theirs.rate:,.0f} requests/s",
            f"{ratio:.1f}× the throughput",
            f"at least {target}×" if target else "",
            target is not None and ratio < target,
        )

    def latency(work: str, text: str, p99: float, target: int) -> Figure:
        return Figure(work, text, "none", "", f"p99 at most {target} ms", p99 > target)

    cuts = statistics.quantiles(delays, n=100)
    return [
        latency(
            f"Rank {CANDIDATES} candidates",
            f"{idle.latency()}, {memory / 1e6:,.0f} MB",
            idle.p99,
            2,
        ),
        latency("The same, during lake cycles", busy.latency(), busy.p99, 20),
        against_feast("embedded", embedded, 20),
        against_feast("on Redis", shared, None),
        latency(
            "From acknowledgement to served feature, during lake cycles",
            f"p50 {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms",
            cuts[98],
            20,
        ),
    ]


def rows(shop: Shop, query: str) -> dict[str, dict[str, Any]]:
    """By their first column."""
    output = shop.bench.podium("-C", shop.project, "sql", query, "--format", "jsonl").output
    return {next(iter(row.values())): row for row in map(json.loads, output.splitlines())}


def call(address: str, path: str, body: object) -> Any:
    with closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as connection:
        return exchange(connection, path, body)


def exchange(connection: http.client.HTTPConnection, path: str, body: object = None) -> Any:
    sent = None if body is None else json.dumps(body)
    connection.request("POST" if sent else "GET", path, sent, {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status != 200:
        raise BenchError(f"{path} answered {response.status}: {response.read()!r}")
    return json.load(response)


def check_ranking(answer: Any, user: dict[str, Any], items: dict[str, dict[str, Any]]) -> None:
    scores = [entry["score"] for entry in answer["items"]]
    ranked = [items[entry["id"]] for entry in answer["items"]]
    liking = user["category_views_30d"]
    expected = [
        math.log1p(i["views_7d"]) + 2 * math.log1p(liking.get(i["category"], 0)) for i in ranked
    ]
    is_right = all(map(math.isclose, scores, expected)) and scores == sorted(scores, reverse=True)
    if not is_right or len(scores) != CANDIDATES:
        raise BenchError(f"the ranking for {user['person_id']} does not follow from gold")


def read_from_redis(shop: Shop, reading: Traffic, lookup: object) -> tuple[Outcome, Outcome]:
    """Podium's throughput, then Feast's."""
    folder, settings = shop.bench.folder / "feast", shop.project / "podium.yaml"
    folder.mkdir()
    columns = ", ".join(["item_id", *feast_peer.FEATURES, "computed_at"])
    query = f"SELECT {columns} FROM gold.item_features_realtime"
    shop.bench.podium("-C", shop.project, "sql", query, "--out", folder / "items.parquet")
    embedded = settings.read_text()
    outcomes, answers = [], []

    def run(address: str) -> None:
        answer = call(address, FEAST_ROUTE, lookup)
        columns = (result["values"] for result in answer["results"])
        answers.append(dict(zip(answer["metadata"]["feature_names"], columns, strict=True)))
        outcomes.append(reading.median(address, SECONDS // 2))

    with feast_peer.redis(folder) as redis:
        settings.write_text(f"online: redis://{redis}\n{embedded}")
        with serve(shop.bench, shop.project, "1h") as server:
            run(server.address)
        settings.write_text(embedded)
        with feast_peer.feast(folder, redis) as address:
            run(address)
    if answers[0] != answers[1]:
        raise BenchError("Podium and Feast served different values")
    return outcomes[0], outcomes[1]


def view(user: object, item: object) -> dict[str, object]:
    at = (NOW - timedelta(minutes=1)).isoformat()
    return {
        "type": "track",
        "event": "view",
        "userId": user,
        "timestamp": at,
        "properties": {"item_id": item},
    }


@contextmanager
def cycling(server: Server, asks: list[dict[str, Any]]) -> Iterator[None]:
    """Sends 100 events a second, so that each cycle follows the last at once."""
    done = threading.Event()

    def trickle() -> None:
        dice = random.Random(SEED)
        while not done.wait(0.1):
            batch = [view(ask["user_id"], ask["items"][0]) for ask in dice.sample(asks, 10)]
            call(server.address, "/v1/batch", {"writeKey": "dev", "batch": batch})

    before = server.metric("podium_online_records_synced_total")
    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    if server.metric("podium_online_records_synced_total") == before:
        raise BenchError("no lake cycle ended during the load")


def times_to_served(server: Server) -> list[float]:
    """In milliseconds. Each event is a new user's, who is asked for until found."""
    delays = []
    with closing(server.connect()) as connection:
        for number in range(HOT_EVENTS):
            exchange(connection, "/v1/track", view(f"new_{number}", "item_1") | {"writeKey": "dev"})
            start = time.perf_counter()
            while not exchange(connection, f"/v1/features/user/new_{number}")["found"]:
                if time.perf_counter() > start + PATIENCE:
                    raise BenchError("an event was never served")
            delays.append((time.perf_counter() - start) * 1000)
            time.sleep(0.01)
    return delays
