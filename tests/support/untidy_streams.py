"""A project, and random untidy files for it."""

import csv
import gzip
import io
import json

START = 1_777_000_000
DAY = 86_400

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
        content = text.getvalue().encode(dice.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(content) if dice.random() < 0.3 else content


def configure(project, dice, rule, latest_wins):
    project.configure(
        CONFIG.format(
            rule=rule,
            versioning=VERSIONING if latest_wins else "",
            write_mode=dice.choice(["merge-on-read", "copy-on-write"]),
            partition=dice.choice(["auto", "[day(at)]", "[bucket(3, user)]"]),
        )
    )
    project.model("gold.daily", DAILY)


def batch_of_files(dice, batch):
    """Each file's name, records and bytes."""
    for source, make, most in [("events", random_event, 22), ("items", random_item, 4)]:
        for number in range(dice.randrange(3)):
            records = [make(dice) for _ in range(dice.randint(1, most))]
            yield f"landing/{source}/{batch}-{number}", records, untidy_file(dice, records)
