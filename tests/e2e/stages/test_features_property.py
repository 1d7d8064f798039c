"""Random streams, dealt into random batches under a clock that jumps about."""

import json
import random

import pytest
from support import feature_model as model
from support.feature_model import DAY, ENTITIES, HOUR, MINUTE, iso
from support.feature_streams import (
    DEVICES,
    ITEMS,
    SEEDS,
    START,
    USERS,
    make_batch,
    make_event,
    moment,
)
from support.podium import Project


def read_tables(project):
    """Every feature table in one query, by table and then by entity and date."""
    tables = [(group, "realtime") for group in ENTITIES]
    tables += [("person", "historical"), ("item", "historical")]
    query = " UNION ALL ".join(
        f"SELECT '{group}', '{kind}', to_json(t)::VARCHAR FROM gold.{group}_features_{kind} t"
        for group, kind in tables
    )
    found = {table: {} for table in tables}
    for group, kind, text in project.rows(f"FROM ({query}) AS t(a, b, c)"):
        row = json.loads(text)
        row.pop("computed_at", None)
        key = (row.pop(ENTITIES[group]), row.pop("snapshot_date", None))
        assert key not in found[group, kind]
        found[group, kind][key] = row
    return found


def check_tables(project, lake, now):
    for (group, kind), rows in read_tables(project).items():
        times = {None: now}
        if kind == "historical":
            days = [(now // DAY - back) * DAY for back in range(model.KEEP_DAYS)]
            times = {iso(day)[:10]: day for day in days}
        expected = {
            (entity, date): values
            for date, at in times.items()
            for entity, values in lake.table(group, at).items()
        }
        assert rows == expected, f"{group} {kind} at {iso(now)}"


def check_training(project, lake, rng, clocks, known_at):
    labels = [
        {
            "at": rng.choice([moment(rng), moment(rng), rng.choice(clocks)]),
            "person_id": rng.choice([*USERS, *USERS, "anon:d0", "anon:d2", "anon:d8", None]),
            "item": rng.choice([*ITEMS, "unknown"]),
            "user_id": rng.choice(USERS),
            "device": rng.choice(DEVICES),
        }
        for _ in range(25)
    ]
    project.write("labels.jsonl", "".join(json.dumps(label) + "\n" for label in labels))
    arguments = ["--time", "at", "--features", ",".join(ENTITIES), "--out", "out.jsonl"]
    project.podium("training-set", "labels.jsonl", *arguments, *["--known-at"] * known_at)
    lines = (project.folder / "out.jsonl").read_text().splitlines()
    for label, line in zip(labels, lines, strict=True):
        expected = label | {"at": iso(label["at"])}
        for group, entity in ENTITIES.items():
            values = lake.table(group, label["at"], known_at).get(label[entity], lake.empty(group))
            expected |= {f"{group}__{name}": value for name, value in values.items()}
        assert json.loads(line) == expected, f"known_at={known_at}"


@pytest.mark.parametrize("seed", SEEDS)
def test_tables_and_training_rows_equal_a_brute_force_model(tmp_path, seed):
    rng = random.Random(seed)
    rule, upserts = ["next", "last"][seed % 2], seed % 4 >= 2
    project = Project(tmp_path, model.config(rule, upserts)).index_small_tables()
    lake = model.Lake(rule, upserts)
    item_times = rng.sample(range(START, START + 10 * DAY, 3 * HOUR), 40)
    sent, clocks = [], [START + rng.randrange(3, 8) * DAY]

    for number in range(7):
        events, changes = make_batch(rng, sent, item_times)
        step = rng.choice([0, 1, 10 * MINUTE, HOUR, 5 * HOUR, 7 * HOUR, DAY, 5 * DAY])
        now = clocks[-1] + step * rng.choice([1, 1, -1])
        clocks.append(now)
        sent += events
        project.land(f"events/{number}.jsonl", events)
        project.land(f"items/{number}.jsonl", changes)
        lake.receive(events, changes, now)

        project.run(now=iso(now))
        check_tables(project, lake, now)
        check_training(project, lake, rng, clocks, known_at=number % 2 == 0)
    project.podium("verify")


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_stream_that_keeps_up_with_the_clock_equals_the_model(tmp_path, seed):
    """Such events mostly go into the stored summaries, with no sweep."""
    rng = random.Random(seed)
    rule = ["next", "last"][seed // 2 % 2]
    project = Project(tmp_path, model.config(rule, upserts=False)).index_small_tables()
    lake = model.Lake(rule, upserts=False)
    now = START + 20 * HOUR

    for number in range(8):
        step = rng.choice([1, HOUR, 3 * HOUR, 7 * HOUR, DAY])
        events = [
            make_event(rng, f"{rng.choice('eeeei')}{number}-{key}")
            | {"ts": now + rng.choice([-HOUR, -1, 0, 0, step // 2, step - 1, step, step + HOUR])}
            for key in range(rng.choice([2, 8, 14]))
        ]
        now += step
        project.land(f"events/{number}.jsonl", events)
        lake.receive(events, [], now)
        project.run(now=iso(now))
        check_tables(project, lake, now)
    project.podium("verify")
