"""Stores a lake and an undrained log, as this release writes them, in stored/VERSION.tar.xz.

    PYTHONPATH=tests .deps/release/bin/python tests/release/store_lake.py

Run it once for each release, and keep the earlier archives. Beside the project, an archive holds
files that arrive later, and the rows that support/feature_model.py expects before and after them.
"""

import json
import random
import shutil
import tarfile
from collections import Counter
from pathlib import Path

from support import feature_model as model
from support.feature_model import DAY, ENTITIES, HOUR, iso
from support.feature_streams import ITEMS, START, make_event
from support.podium import Project
from support.server import Server

# Iceberg's paths are absolute, so they end up in the archive.
FOLDER = Path("/tmp/podium-release")
FORGOTTEN = "the-forgotten-user"
STORED_AT = START + 8 * DAY
LATER = STORED_AT + DAY + 2 * HOUR
EVENT_COLUMNS = ["id", "ts", "kind", "user_id", "person_id", "item", "cents", "tags"]
END_OF_TIME = START + 100 * DAY


def make_project():
    project = Project(FOLDER / "project", model.config("next", upserts=True))
    for old, new in [
        ("landing/events/*", "landing/events/*, http: {write_keys: [dev]}, event_id: id"),
        ("    key: id\n", "    key: id\n    format_version: 3\n    publish: [delta]\n"),
        ("features:\n", "gold:\n  by_kind: {key: kind, publish: [delta, hudi]}\nfeatures:\n"),
    ]:
        project.edit("podium.yaml", old, new)
    project.model("gold.by_kind", "SELECT kind, count(*) AS events FROM silver.events GROUP BY ALL")
    return project


def expected_rows(lake, now, broken):
    """What each query must give."""
    events = [event | {"ts": iso(event["ts"])} for event in lake.events(END_OF_TIME)]
    kinds = Counter(event["kind"] for event in events)
    by_kind = [{"kind": kind, "events": count} for kind, count in kinds.items()]
    prices = lake.attributes(END_OF_TIME)
    rows = {
        "SELECT count(*) AS n FROM bronze.events": [{"n": len(lake.arrivals) + broken}],
        "SELECT rule FROM quarantine.events": [{"rule": "parse"}] * broken,
        "SELECT item, price FROM silver.items WHERE is_current": [
            {"item": item} | version for item, version in prices.items()
        ],
        "FROM gold.by_kind": by_kind,
        "FROM delta_scan('lake/gold/by_kind')": by_kind,
        "FROM hudi_scan('lake/gold/by_kind/data')": by_kind,
    }
    for table in ("silver.events", "delta_scan('lake/silver/events')"):
        rows[f"SELECT {', '.join(EVENT_COLUMNS)} FROM {table}"] = [
            {column: event[column] for column in EVENT_COLUMNS} for event in events
        ]
    for group, entity in ENTITIES.items():
        rows[f"SELECT * EXCLUDE (computed_at) FROM gold.{group}_features_realtime"] = [
            {entity: key} | values for key, values in lake.table(group, now).items()
        ]
    midnights = [(now // DAY - back) * DAY for back in range(model.KEEP_DAYS)]
    rows["FROM gold.item_features_historical"] = [
        {"item": key, "snapshot_date": iso(day)[:10]} | values
        for day in midnights
        for key, values in lake.table("item", day).items()
    ]
    return {"now": iso(now), "rows": rows, "served": lake.table("person", now)}


def store():
    rng = random.Random(1)
    project, lake = make_project(), model.Lake("next", upserts=True)
    item_times = rng.sample(range(START, START + 10 * DAY, 3 * HOUR), 40)

    def arrivals(count, changes=0, now=STORED_AT):
        """The model gets them here. Keys repeat, so later ones replace and delete rows."""
        keys = [f"{rng.choice('eeeei')}{rng.randrange(90)}" for _ in range(count)]
        events = [make_event(rng, key) | {"weight": rng.choice([0.25, 7.0])} for key in keys]
        items = [
            {"item": item, "ts": item_times.pop(), "price": rng.randrange(9), "gone": False}
            for item in rng.choices(ITEMS, k=changes)
        ]
        lake.receive(events, items, now)
        return events, items

    def deliver(number, events, items):
        project.land(f"events/{number}.jsonl", events)
        project.land(f"items/{number}.jsonl", items)
        project.run(now=iso(STORED_AT))

    # The model never hears of this person.
    theirs = [
        make_event(rng, f"their-{user}") | {"device": "their-own-device", "user_id": user}
        for user in (None, FORGOTTEN)
    ]
    events, items = arrivals(80, changes=8)
    deliver(1, [*events, *theirs, "{broken"], items)
    project.podium("forget", FORGOTTEN, "--yes")
    deliver(2, *arrivals(20, changes=3))
    expected = {"stored": expected_rows(lake, STORED_AT, broken=1)}

    with Server(project, interval="1h", now=iso(STORED_AT)) as server:
        for _ in range(2):
            server.collect(*(event | {"type": "track"} for event in arrivals(10)[0]))

    events, items = arrivals(20, changes=2, now=LATER)
    later = Project(FOLDER / "later")
    later.land("events/3.jsonl", [*events, *theirs])
    later.land("items/3.jsonl", items)
    expected["later"] = expected_rows(lake, LATER, broken=1)
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1))
    return project.podium("--version").stdout.split()[-1]


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    FOLDER.mkdir()
    try:
        archive = Path(__file__).with_name("stored") / f"{store()}.tar.xz"
        archive.parent.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(FOLDER, ".", filter=without_owner)
    finally:
        shutil.rmtree(FOLDER)
    print(f"Wrote {archive}, {archive.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
