"""The whole shop at ten times the events and days, against the usual one, under a memory limit."""

from dataclasses import replace

from bench.harness import Bench, Run, say
from bench.increments import run_increments
from bench.report import Figure, time_ratio
from bench.script_peer import read_sql
from bench.shop import DAYS, Shop

TIMES = 10
MEMORY_LIMIT = 2_000_000_000
MOST_MEMORY = 2_200_000_000

# The stored rows of the entities that the increments can have changed, as `recent_*.sql` has them.
STORED_FEATURES = {
    "recent_people": """
        SELECT person_id, views_1h, views_7d, spend_30d, recent_items
        FROM gold.user_features_realtime WHERE person_id IN (
            SELECT person_id FROM silver.events WHERE event_time > now() - INTERVAL 4 DAY)""",
    "recent_items": """
        SELECT item_id, views_7d, purchases_30d FROM gold.item_features_realtime
        WHERE views_7d > 0 OR purchases_30d > 0""",
}


def measure(bench: Bench) -> list[Figure]:
    """Each shop is loaded once."""
    small_load, small_update = _measure_shop(bench, 1)
    load, update = _measure_shop(bench, TIMES)
    size, peer = f"{bench.events * TIMES:,} events", f"{bench.events:,} over {DAYS} days"
    peak = max(load.peak_bytes, update.peak_bytes)
    return [
        time_ratio(f"First load of {size} over {DAYS * TIMES} days", load, peer, small_load, 12),
        time_ratio(
            f"The next {bench.events // 100:,} after {size}", update, peer, small_update, 1.5
        ),
        Figure(
            f"Peak memory at {size}",
            f"{peak / 1e6:,.0f} MB",
            f"`memory_limit`: {MEMORY_LIMIT / 1e6:,.0f} MB",
            f"{peak / MEMORY_LIMIT:.2f}× as much",
            f"at most {MOST_MEMORY / MEMORY_LIMIT:g}×",
            peak > MOST_MEMORY,
        ),
    ]


def _measure_shop(bench: Bench, times: int) -> tuple[Run, Run]:
    sized = replace(bench, events=bench.events * times, folder=bench.folder / f"times-{times}")
    shop = Shop(sized, features=True, days=DAYS * times)
    with (shop.project / "podium.yaml").open("a") as settings:
        settings.write(f"\nmemory_limit: {MEMORY_LIMIT // 10**9}GB\n")
    load = shop.load()
    update, now = run_increments(shop, bench.events // 100)
    say(f"  {sized.events:,} events: {load.seconds:.1f} s, then {update.seconds:.2f} s")
    shop.check_models(now)
    for name, stored in STORED_FEATURES.items():
        shop.check_queries(name, stored, read_sql(name), now)
    return load, update
