"""A small shop under `serve --interval 1s` that takes two events a second."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bench.harness import Bench, BenchError, say
from bench.next_events import NextEvents
from bench.report import Figure, megabytes
from bench.server import Server, serve, wait_for
from bench.shop import Shop

# What `podium init` gives.
SAMPLE_EVENTS = 20_000
RATE = 2
FULL_MINUTES = 10
MOST_OF_A_CORE = 0.1
MOST_BYTES = 25_000_000


def measure(bench: Bench) -> list[Figure]:
    """The clock is the machine's, since a frozen one would spare each cycle some work."""
    shop = Shop(replace(bench, events=SAMPLE_EVENTS), features=True, end=datetime.now(UTC))
    shop.load()
    first = _size(shop.project / "lake")
    events = _draw_events(shop, max(round(bench.minutes * 60 * RATE), 1))
    stored = shop.number("SELECT count(*) FROM bronze.events")

    with serve(bench, shop.project, "1s", now=None) as server:
        start, used = time.monotonic(), server.cpu_seconds()
        for number, event in enumerate(events, 1):
            _send(server, event)
            time.sleep(max(start + number / RATE - time.monotonic(), 0))
        share = (server.cpu_seconds() - used) / (time.monotonic() - start)
        wait_for(lambda: server.metric("podium_lag_records") == 0, "a cycle")
        cycles = server.metric("podium_cycles_total")
    lake, derived = (_size(shop.project / name) for name in ("lake", ".podium"))
    say(f"  {cycles:.0f} cycles")

    if shop.number("SELECT count(*) FROM bronze.events") != stored + len(events):
        raise BenchError("an acknowledged event is not in bronze once")
    shop.check_models(datetime.now(UTC))
    is_full = bench.minutes == FULL_MINUTES
    return [
        Figure(
            "Two events a second at `--interval 1s`",
            f"{share:.1%} of a core, over {bench.minutes:g} minutes",
            "none",
            "",
            f"at most {MOST_OF_A_CORE:.0%}",
            share > MOST_OF_A_CORE,
        ),
        Figure(
            f"The lake after {bench.minutes:g} minutes of that",
            f"{megabytes(lake)}, and {megabytes(derived)} in `.podium`",
            f"at the start: {megabytes(first)}",
            f"{lake / first:.1f}× as much",
            f"at most {MOST_BYTES / 1e6:g} MB" if is_full else "",
            is_full and lake > MOST_BYTES,
        ),
    ]


def _draw_events(shop: Shop, count: int) -> list[dict[str, object]]:
    """Twice as many are drawn, since a resend of a sample's line may be one that is cut short."""
    silver = shop.export("FROM silver.events", shop.bench.folder / "silver.parquet", shop.end)
    drawn = shop.bench.folder / "events.jsonl"
    NextEvents(shop, silver).write(drawn, 2 * count, shop.end, shop.end)
    lines = [line for line in drawn.read_text().splitlines() if line.endswith("}}}")]
    return [json.loads(line) for line in lines[:count]]


def _send(server: Server, event: dict[str, object]) -> None:
    batch = [event | {"timestamp": datetime.now(UTC).isoformat()}]
    body = json.dumps({"writeKey": "dev", "batch": batch})
    status, answer = server.request("/v1/batch", body.encode())
    if status != 200:
        raise BenchError(f"the collector answered {status}: {answer!r}")


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
