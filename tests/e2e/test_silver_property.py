"""Random untidy streams, dealt into random batches, against a plain model and a rebuild."""

import csv
import gzip
import io
import json
import os
import random
import shutil
from collections import defaultdict

import pytest
from support import silver_model
from support.podium import any_order

START = 1_777_000_000
DAY = 86_400
SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "8")))

CONFIG = """
bronze:
  items: {{files: landing/items/*}}
  events: {{files: landing/events/*}}
silver:
  items:
    from: bronze.items
    key: item
    order_by: at
    history: true
    write_mode: {write_mode}
    deleted_when: gone
    columns: {{item: string, category: string, at: timestamp, gone: boolean}}
  events:
    from: bronze.events
    key: id
    time: at
    write_mode: {write_mode}
    partition: {partition}
    {versioning}
    where: kind <> 'identify'
    expect: {{not_negative: amount >= 0}}
    identity: {{user: user, anonymous: device, rule: {rule}}}
    enrich: {{from: silver.items, key: item, columns: [category]}}
    columns: {{id: long, at: timestamp, version: int, kind: string, device: string, user: string,
              item: string, amount: long}}
gold:
  daily: {{key: [day, category], incremental: {{by: day, from: silver.events}}}}
"""
VERSIONING = "order_by: version\n    deleted_when: kind = 'delete'"
DAILY = """
SELECT "at"::DATE AS day, category, sum(amount) AS amount, count(DISTINCT person_id) AS people
FROM silver.events GROUP BY ALL
"""


def random_time(dice):
    return START + dice.randrange(40) * DAY // 4


def random_event(dice):
    if dice.random() < 0.04:
        return None
    return {
        "id": dice.randrange(70),
        "at": "soon" if dice.random() < 0.04 else random_time(dice),
        "version": dice.randrange(4),
        "kind": dice.choice(["view"] * 7 + ["identify", "delete"]),
        "device": dice.choice([f"d{n}" for n in range(12)] + [None, "undefined"]),
        "user": dice.choice([None] * 9 + ["u1", "u1", "u2", "u3", "null"]),
        "item": dice.choice(["a", "b", "c", "d", None]),
        "amount": dice.randrange(-1, 20),
    }


def random_item(dice):
    return {
        "item": dice.choice("abc"),
        "category": dice.choice(["x", "y", "é", None]),
        "at": random_time(dice),
        "gone": dice.random() < 0.15,
    }


def untidy_file(dice, records):
    if None in records or dice.random() < 0.5:
        lines = ['{"cut": ' if each is None else json.dumps(each) for each in records]
        content = dice.choice(["\n", "\r\n", "\n\n"]).join([*lines, ""]).encode()
    else:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=dice.choice(",;\t"))
        writer.writerow(dice.choice([str.upper, str.title, str])(name) for name in records[0])
        writer.writerows(record.values() for record in records)
        content = text.getvalue().encode(dice.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if dice.random() < 0.3 else content


def daily(rows):
    groups = defaultdict(list)
    for _, at, _, person, category, amount in rows:
        groups[at // DAY, category].append((amount, person))
    return [
        (*key, sum(amount for amount, _ in group), len({person for _, person in group if person}))
        for key, group in groups.items()
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_incremental_equals_the_model_and_a_rebuild(project, seed):
    dice = random.Random(seed)
    rule, latest_wins = ["next", "last"][seed // 2 % 2], seed % 2 == 1
    project.configure(
        CONFIG.format(
            rule=rule,
            versioning=VERSIONING if latest_wins else "",
            write_mode=dice.choice(["merge-on-read", "copy-on-write"]),
            partition=dice.choice(["auto", "[day(at)]", "[bucket(3, user)]"]),
        )
    )
    project.model("gold.daily", DAILY)
    sent = {"events": [], "items": []}
    for batch in range(6):
        for source, make, most in [("events", random_event, 22), ("items", random_item, 4)]:
            for number in range(dice.randrange(3)):
                records = [make(dice) for _ in range(dice.randint(1, most))]
                project.write(f"landing/{source}/{batch}-{number}", untidy_file(dice, records))
                sent[source] += records
        if dice.random() < 0.2:
            shutil.rmtree(project.folder / ".podium", ignore_errors=True)
        tables = project.run().tables
        assert all(table["action"] != "rebuild" for table in tables.values())

        versions = silver_model.item_versions(sent["items"])
        rows, refused = silver_model.events(sent["events"], versions, rule, latest_wins)
        [found] = project.sql("""SELECT
            (SELECT list((item, category, epoch(effective_from), epoch(effective_to))) FROM silver.items) AS items,
            (SELECT list((id, epoch("at"), "user", person_id, category, amount)) FROM silver.events) AS events,
            (SELECT list((day - DATE '1970-01-01', category, amount, people)) FROM gold.daily) AS daily,
            (SELECT count(*) FROM quarantine.events) AS refused""")  # noqa: E501
        for name, expected in [("items", versions), ("events", rows), ("daily", daily(rows))]:
            assert any_order(tuple(row.values()) for row in found[name] or []) == any_order(
                expected
            )
        assert found["refused"] == refused
        assert {finding["status"] for finding in project.report("verify")["findings"]} == {"ok"}
