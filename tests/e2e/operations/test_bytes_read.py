"""An update of the whole shop reads what changed, however large the lake is."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
from support.podium import Project

NOON = datetime(2026, 5, 31, 12, tzinfo=UTC)
EVENTS_A_DAY, EVENTS_A_PERSON, ITEMS = 2000, 5, 100
FEW_DAYS, MANY_DAYS = 32, 192
JOINED = """SELECT items.category, event_type, count(*) AS events, sum(price) AS worth
            FROM silver.events JOIN silver.items USING (item_id) WHERE is_current GROUP BY ALL"""
GUARDS = """
    retain: 400d
    freshness: 1d
    checks: {dated: "event_time > '2020-01-01'"}
    identity:"""


def shop_of(folder, days):
    """Each day has as many events, and each person too. Every tenth person has never logged in."""
    project = Project(folder)
    project.podium("init", "--template", "shop", "--events", 200, "--now", NOON.isoformat())
    project.edit("podium.yaml", "\n    identity:", GUARDS)
    project.edit("podium.yaml", "event_id: messageId\n", "event_id: messageId\n    retain: 400d\n")
    project.edit("podium.yaml", "\ngold:\n", "\ngold:\n  joined: {key: [category, event_type]}\n")
    project.model("gold.joined", JOINED)
    for sample in project.folder.glob("landing/*/*"):
        sample.unlink()
    item = {"price": 5, "updated_at": "2020-01-01T00:00:00Z"}
    items = [item | {"item_id": f"item_{n}", "category": f"c{n % 7}"} for n in range(ITEMS)]
    project.land("items/all.jsonl", items)
    count = days * EVENTS_A_DAY
    duckdb.execute(f"""
        COPY (SELECT md5(n::TEXT) AS messageId, 'track' AS type,
                     {int(NOON.timestamp())} - 1 - n * 86400 // {EVENTS_A_DAY} AS timestamp,
                     ['view', 'view', 'cart', 'purchase'][1 + (hash(n) % 4)::INT] AS event,
                     'device_' || person AS anonymousId,
                     CASE WHEN person % 10 > 0 THEN 'user_' || person END AS userId,
                     {{'item_id': 'item_' || hash(-n) % {ITEMS}, 'amount': n % 50}} AS properties
              FROM (SELECT range AS n, n % {count // EVENTS_A_PERSON} AS person FROM range({count}))
              ORDER BY n DESC)
        TO '{project.folder}/landing/events/past.jsonl'""")
    project.run(now=NOON.isoformat())
    return project


def next_events(number, clock):
    """Of known and new people, with a first login, a late event and a resend."""

    def call(event, person, user, late=timedelta(0)):
        return {
            "messageId": f"{number}-{event}-{person}",
            "type": "track",
            "timestamp": (clock - late).isoformat(),
            "event": event,
            "anonymousId": f"device_{person}",
            "userId": user and f"user_{user}",
            "properties": {"item_id": f"item_{person % ITEMS}", "amount": 9},
        }

    first = 1000 * number
    return [
        call("purchase", first + 1, first + 1),
        call("purchase", first + 1, first + 1),
        call("view", first + 2, None),
        call("cart", first + 3, first + 3, late=timedelta(days=2)),
        call("login", first + 10, first + 10),
        call("view", first + 10**7, None),
    ]


def bytes_read(project, *arguments):
    """By all threads, as Linux counts them. It does not count mapped files, so none may be."""
    with project.start(*arguments) as process:
        own = Path(f"/proc/{process.pid}")
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            maps = (own / "maps").read_text().splitlines()
            assert not [each for each in maps if str(project.folder) in each and "-shm" not in each]
            time.sleep(0.01)
        count = int((own / "io").read_text().partition("rchar:")[2].split()[0])
        _, said = process.communicate()
    assert process.returncode == 0, said
    return count


def cost_of_updates(project):
    """Of the first four after the load."""
    counts = []
    for number in (1, 2, 3, 4):
        clock = NOON + timedelta(minutes=5 * number)
        project.land(f"events/next-{number}.jsonl", next_events(number, clock))
        counts.append(bytes_read(project, "run", "--now", clock.isoformat()))
    assert project.count("silver.events WHERE event_id LIKE '_-%'") == 20
    return counts


def test_an_update_reads_little_more_from_six_times_the_lake(tmp_path):
    shops = [shop_of(tmp_path / f"days-{days}", days) for days in (FEW_DAYS, MANY_DAYS)]
    small, large = map(cost_of_updates, shops)
    assert sum(large) < 1.5 * sum(small), f"{small} bytes, then {large}"
