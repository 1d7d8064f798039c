"""Served values against the brute-force model: before a cycle, after it, and as time passes."""

import random

import pytest
from support import feature_model as model
from support.feature_model import DAY, HOUR, MINUTE, iso
from support.feature_streams import DEVICES, ITEMS, SEEDS, START, USERS, make_batch
from support.online import send, served
from support.podium import Project
from support.server import Server

IDS = {
    "person": [*USERS, *(f"anon:{device}" for device in DEVICES)],
    "item": ITEMS,
    "user": [*USERS, "anon:d8"],
    "device": DEVICES,
}
# These name the stitched user of events that are already counted, so a login waits for the lake.
MENDED_BY_THE_LAKE = {"people_2d", "users"}


def streamed_project(folder, rule, upserts):
    config = model.config(rule, upserts)
    return Project(
        folder, config.replace("landing/events/*", "landing/events/*, http: {write_keys: [dev]}")
    )


def calls(events):
    return [{"type": "track", "event": "e", "anonymousId": "a"} | event for event in events]


def check_served(server, lake, now, but=()):
    def chosen(values):
        return values and {name: value for name, value in values.items() if name not in but}

    for group, ids in IDS.items():
        table = lake.table(group, now)
        actual = {entity: chosen(served(server, group, entity)) for entity in ids}
        assert actual == {entity: chosen(table.get(entity)) for entity in ids}, group


@pytest.mark.parametrize("seed", SEEDS)
def test_served_values_equal_a_brute_force_model(tmp_path, seed):
    rng = random.Random(seed)
    rule, needs_repairs = ["next", "last"][seed % 2], seed % 4 == 3
    project = streamed_project(tmp_path, rule, needs_repairs)
    lake = model.Lake(rule, needs_repairs)
    now = START + rng.randrange(5, 10) * DAY + rng.choice([0, 1, 30 * MINUTE])
    item_times = rng.sample(range(START, now, 3 * HOUR), 40)
    sent = []

    with Server(project, interval="1h", now=iso(now)) as server:
        for number in range(8):
            events, changes = make_batch(rng, sent, item_times)
            events = [event for event in events if event["ts"] < now]
            if not needs_repairs:
                events = [event for event in events if event["device"] not in ("d0", "d1")]
            sent += events
            lake.receive(events, [], now)
            if events:
                send(server, *calls(events))
            if not needs_repairs:
                check_served(server, lake, now, but=MENDED_BY_THE_LAKE)
            if number % 3 == 1:
                lake.receive([], changes, now)
                project.land(f"items/{number}.jsonl", changes)
                project.run(now=iso(now))
                check_served(server, lake, now)
    project.podium("verify")

    for later in (rng.randrange(2 * HOUR), rng.randrange(DAY), rng.randrange(9 * DAY)):
        with Server(project, "--read-only", now=iso(now + later)) as server:
            check_served(server, lake, now + later)
