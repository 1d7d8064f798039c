"""Training the shop's recommender, and serving its lists."""

import random
from datetime import datetime, timedelta
from pathlib import Path

from bench.compare import connect, literal
from bench.harness import NOW, SEED, Bench, BenchError, median, peer
from bench.report import Figure, time_ratio
from bench.serve_case import BODIES, SECONDS, call
from bench.server import serve
from bench.shop import DAYS, Shop
from bench.traffic import Traffic

HELD_OUT_DAYS = 3
RATE = 1000
ROUTE = "/v1/rank/home"
MOST_MILLISECONDS = 5
MOST_USERS = 20_000

EVENTS = """
SELECT person_id AS user_id, item_id, category, epoch(event_time) AS time,
       CASE event_type WHEN 'purchase' THEN 5 WHEN 'cart' THEN 3 ELSE 1 END AS weight
FROM silver.events WHERE item_id IS NOT NULL AND person_id IS NOT NULL
"""


def measure(bench: Bench) -> list[Figure]:
    """Both sides learn from all but the sample's last days, and are scored on those."""
    shop = Shop(bench, features=True)
    cutoff = (NOW - timedelta(days=HELD_OUT_DAYS - 1)).replace(hour=0)
    later = _hold_out(shop, cutoff)
    shop.add_recommender()
    shop.run(cutoff)
    events = shop.export(EVENTS, bench.folder / "events.parquet", cutoff)
    targets, users = _write_targets(bench.folder, events, later)

    ours, theirs = bench.folder / "ours.parquet", bench.folder / "theirs.parquet"
    podium = ["-C", shop.project]
    clock = ["--now", cutoff.isoformat()]
    runs = [
        (
            bench.podium(*podium, "train", "home", *clock),
            peer("learn_peer", events, HELD_OUT_DAYS, users, theirs),
        )
        for _ in range(bench.repeat)
    ]
    bench.podium(*podium, "rank", "home", "--users", users, "--k", 10, "--out", ours, *clock)
    our_ndcg, their_ndcg = _ndcg(ours, targets), _ndcg(theirs, targets)
    name = "implicit and LightGBM"
    return [
        time_ratio(
            f"Train on {DAYS - HELD_OUT_DAYS} days of the shop's {bench.events:,} events",
            median([run for run, _ in runs]),
            name,
            median([run for _, run in runs]),
            0.33,
        ),
        Figure(
            f"NDCG@10 of its lists, over the next {HELD_OUT_DAYS} days",
            f"{our_ndcg:.4f}",
            f"{name}: {their_ndcg:.4f}",
            f"{our_ndcg / their_ndcg:.2f}× as much",
            "at least 1×",
            our_ndcg < their_ndcg,
        ),
        _latency(shop, users, cutoff),
    ]


def _hold_out(shop: Shop, cutoff: datetime) -> Path:
    later = shop.bench.folder / "later"
    later.mkdir()
    for path in shop.project.glob("landing/events/*.jsonl"):
        if path.stem >= cutoff.date().isoformat():
            path.rename(later / path.name)
    return later


def _write_targets(folder: Path, events: Path, later: Path) -> tuple[Path, Path]:
    """The new items of some users who have a history, and those users."""
    targets, users = folder / "targets.parquet", folder / "users.parquet"
    with connect() as db:
        db.execute(f"""
            CREATE TABLE fresh AS
            SELECT DISTINCT json ->> 'userId' AS user_id, json ->> '$.properties.item_id' AS item_id
            FROM read_ndjson_objects({literal(later / "*.jsonl")}, ignore_errors = true)
            WHERE item_id IS NOT NULL AND user_id IN (SELECT user_id FROM {literal(events)})
            EXCEPT SELECT user_id, item_id FROM {literal(events)};
            COPY (SELECT DISTINCT user_id FROM fresh ORDER BY hash(user_id) LIMIT {MOST_USERS})
            TO {literal(users)};
            COPY (FROM fresh SEMI JOIN {literal(users)} USING (user_id)) TO {literal(targets)}""")
    return targets, users


def _ndcg(lists: Path, targets: Path) -> float:
    with connect() as db:
        [(mean,)] = db.execute(f"""
            SELECT avg(gain / list_sum([1 / log2(place + 2) FOR place IN range(least(wanted, 10))]))
            FROM (SELECT count(*) AS wanted, coalesce(sum(1 / log2(rank + 1)), 0) AS gain
                  FROM {literal(targets)} LEFT JOIN {literal(lists)} USING (user_id, item_id)
                  GROUP BY user_id)""").fetchall()
    return float(mean)


def _latency(shop: Shop, users: Path, now: datetime) -> Figure:
    with connect() as db:
        ids = [user for (user,) in db.execute(f"FROM {literal(users)}").fetchall()]
    asks = [{"user_id": user, "k": 10} for user in random.Random(SEED).choices(ids, k=BODIES)]
    with serve(shop.bench, shop.project, "1h", now=now) as server:
        answer = call(server.address, ROUTE, asks[0])
        if len(answer["items"]) != 10 or answer["cold_start"] or "reason" in answer:
            raise BenchError(f"the list is not a learned one: {answer}")
        outcome = Traffic(shop.bench, ROUTE, asks).median(server.address, SECONDS, RATE)
        memory = server.peak_bytes()
    return Figure(
        "Find candidates, and rank them for a top 10",
        f"{outcome.latency()}, {memory / 1e6:,.0f} MB",
        "none",
        "",
        f"p99 at most {MOST_MILLISECONDS} ms",
        outcome.p99 > MOST_MILLISECONDS,
    )
