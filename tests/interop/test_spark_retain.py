"""Silver under `retain`, on its source and on itself, gives the same tables on Spark."""

import pytest
from on_spark import Twins
from support.podium import Project

CONFIG = """
bronze:
  t: {files: landing/t/*, event_time: at, retain: 2d}
silver:
  first:
    from: bronze.t
    key: id
    time: at
    retain: 9d
    on_new_field: add
    identity: {user: user, anonymous: device}
    columns: {id: long, at: timestamp, user: string, device: string}
  latest:
    from: bronze.t
    key: id
    order_by: _arrival
    deleted_when: user = 'gone'
    columns: {id: long, user: string}
  devices:
    from: bronze.t
    key: device
    order_by: at
    time: at
    retain: 3d
    history: true
    columns: {device: string, at: timestamp, id: long}
  recent:
    from: bronze.t
    key: id
    order_by: _arrival
    time: at
    retain: 3d
    columns: {id: long, at: timestamp}
"""


def row(id, day, user, n=2):
    return {"id": id, "at": f"2026-05-{day:02}T12:00:00Z", "user": user, "device": "d", "n": n}


@pytest.mark.long
def test_rows_are_carried_over_and_dropped_rows_still_count(tmp_path):
    twins = Twins(Project(tmp_path / "plain", CONFIG), tmp_path / "mixed")
    old = [row(1, 1, "ann"), row(2, 12, "bob"), row(3, 19, None), row(4, 20, None)]
    new = [row(1, 20, "gone"), row(4, 20, "cy", n=0.5), row(5, 20, None)]
    for number, (records, engine) in enumerate([(old, "embedded"), (new, "spark")]):
        for project in twins:
            project.land(f"t/{number}.jsonl", records)
        twins.run(engine, f"2026-06-0{number + 1}T00:00:00Z")
    assert twins.mixed.rows("SELECT id, person_id, n FROM silver.first ORDER BY id") == [
        (id, "bob", 2) for id in (2, 3, 4, 5)
    ]
    assert twins.mixed.column("SELECT id FROM silver.latest ORDER BY id") == [2, 3, 4, 5]
