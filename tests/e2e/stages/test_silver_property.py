"""Random untidy streams, dealt into random batches, against a plain model and a rebuild."""

import os
import random
import shutil
from collections import defaultdict

import pytest
from support import silver_model
from support.podium import any_order
from support.untidy_streams import DAY, START, batch_of_files, configure

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "8")))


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
    if seed % 3 != 2:
        project.index_small_tables()
    dice = random.Random(seed)
    rule, latest_wins = ["next", "last"][seed // 2 % 2], seed % 2 == 1
    configure(project, dice, rule, latest_wins)
    sent = {"events": [], "items": []}
    for batch in range(6):
        for name, records, content in batch_of_files(dice, batch):
            project.write(name, content)
            sent[name.split("/")[1]] += records
        if loses_state := dice.random() < 0.2:
            shutil.rmtree(project.folder / ".podium", ignore_errors=True)
        tables = project.run().tables
        rebuilt = {name for name, table in tables.items() if table["action"] == "rebuild"}
        assert rebuilt <= ({"gold.daily"} if loses_state else set())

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


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_retain_and_replays_change_no_row_that_stays(project, seed):
    if seed % 3 != 2:
        project.index_small_tables()
    dice = random.Random(seed)
    rule, latest_wins, short_silver = dice.choice(["next", "last"]), seed % 2 == 1, seed // 2 % 2
    configure(project, dice, rule, latest_wins)
    project.edit("podium.yaml", "/*}", "/*, event_time: at, retain: 3d, exclude: [none]}")
    project.edit("podium.yaml", "time: at\n", "time: at\n    ignore_fields: [x]\n")
    if short_silver:
        project.edit("podium.yaml", "time: at\n", "time: at\n    retain: 6d\n")
    # The newest events are never replaced, so `retain` cuts at a known time.
    newest = START + 10 * DAY
    cutoff = (newest - 6 * DAY) // DAY * DAY if short_silver else 0
    plain = {"version": 0, "kind": "view", "device": None, "user": None, "item": None, "amount": 0}
    anchors = [plain | {"id": 100 + n, "at": newest - n} for n in range(2)]
    project.land("events/-anchors", anchors)
    sent = {"landing/events/-anchors": anchors}

    for batch in range(5):
        files = list(batch_of_files(dice, batch))
        for name, records, content in files:
            project.write(name, content)
            sent[name] = records
        project.run()
        if files and dice.random() < 0.4:
            name = dice.choice(files)[0]
            project.edit("podium.yaml", "exclude: [", f"exclude: [{name}, ")
            del sent[name]
            project.run()
        elif dice.random() < 0.5:
            project.edit("podium.yaml", "ignore_fields: [", f"ignore_fields: [x{batch}, ")
            assert project.run().tables["silver.events"]["action"] == "rebuild"

        items, events = (
            [record for name in sent if source in name for record in sent[name]]
            for source in ("items", "events")
        )
        versions = silver_model.item_versions(items)
        rows, refused = silver_model.events(events, versions, rule, latest_wins)
        found = project.rows(
            'SELECT id, epoch("at"), "user", person_id, category, amount FROM silver.events'
        )
        assert any_order(found) == any_order(row for row in rows if row[1] >= cutoff)
        assert project.count("quarantine.events") == refused
