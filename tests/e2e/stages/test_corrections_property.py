"""Random corrections and deletes of events and of what they copy, against a brute-force model."""

import json
import os
import random

import pytest
from support import version_model as model
from support.feature_model import DAY, HOUR, iso
from support.feature_streams import START
from support.podium import Project
from support.version_model import ENTITIES
from support.version_streams import ITEMS, SHELVES, USERS, make_batch, moment

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "6")))


def check_tables(project, lake, now):
    query = " UNION ALL ".join(
        f"SELECT '{group}' AS name, to_json(t)::VARCHAR FROM gold.{group}_features_{kind} t"
        for group in ENTITIES
        for kind in ("realtime", "historical")
    )
    found = {}
    for group, text in project.rows(query):
        row = json.loads(text)
        row.pop("computed_at", None)
        key = (group, row.pop(ENTITIES[group]), row.pop("snapshot_date", None))
        assert found.setdefault(key, row) is row
    days = [(now // DAY - back) * DAY for back in range(model.KEEP_DAYS)]
    assert found == {
        (group, entity, date): values
        for date, at in ({None: now} | {iso(day)[:10]: day for day in days}).items()
        for group in ENTITIES
        for entity, values in lake.table(group, at).items()
    }, f"at {iso(now)}"


def check_training(project, lake, rng, clocks, known_at):
    labels = [
        {
            "at": rng.choice([moment(rng), moment(rng), rng.choice(clocks)]),
            "person_id": rng.choice([*USERS, "anon:d0", "anon:d1"]),
            "item": rng.choice(ITEMS),
            "shelf": rng.choice(SHELVES),
        }
        for _ in range(40)
    ]
    project.write("labels.jsonl", "".join(json.dumps(label) + "\n" for label in labels))
    arguments = ["--time", "at", "--features", ",".join(ENTITIES), "--out", "out.jsonl"]
    project.podium("training-set", "labels.jsonl", *arguments, *["--known-at"] * known_at)
    lines = (project.folder / "out.jsonl").read_text().splitlines()
    for label, line in zip(labels, lines, strict=True):
        expected = label | {"at": iso(label["at"])}
        for group, entity in ENTITIES.items():
            table = lake.table(group, label["at"], known_at)
            values = table.get(label[entity], model.values(group, [], 0))
            expected |= {f"{group}__{name}": value for name, value in values.items()}
        assert json.loads(line) == expected, f"known_at={known_at}"


@pytest.mark.parametrize("seed", SEEDS)
def test_no_correction_or_delete_shows_before_its_time(tmp_path, seed):
    rng = random.Random(seed)
    order, history = ["updated", "version", "_arrival"][seed % 3], seed % 2 == 1
    project = Project(tmp_path, model.config(order, history)).index_small_tables()
    lake = model.Lake(order, history)
    sent = {name: [] for name in lake.tables}
    clocks = [START + 2 * DAY]

    for number in range(5):
        now = clocks[-1] + rng.choice([0, 1, 6 * HOUR, DAY, DAY, 2 * DAY, -DAY])
        clocks.append(now)
        for name, table in lake.tables.items():
            rows = make_batch(rng, name, order, sent[name])
            project.land(f"{name}/{number}.jsonl", rows)
            for row in rows:
                table.receive(row, now)
        project.run(now=iso(now))
        check_tables(project, lake, now)
    for known_at in (False, True):
        check_training(project, lake, rng, clocks, known_at)
    project.podium("verify")
