"""An update of a feature group reads what has changed, and takes the rest as it is stored."""

import re

import pytest
from support.podium import Project

CONFIG = """
bronze:
  views: {files: landing/views/*}
  items: {files: landing/items/*}
silver:
  items:
    from: bronze.items
    key: item
    time: since
    order_by: updated
    history: true
    columns: {item: string, since: timestamp, updated: timestamp, shelf: string}
  views:
    from: bronze.views
    time: ts
    enrich: {from: silver.items, key: item, columns: [shelf]}
    columns: {item: string, ts: timestamp}
features:
  g:
    from: silver.views
    entity: item
    snapshots: {keep: 3d}
    attributes: {from: silver.items, columns: {now_on: shelf}}
    values:
      views_1d: {count: "*", window: 1d}
      seen_on: {last: shelf, n: 3}
"""
REALTIME = "gold.g_features_realtime"
HISTORICAL = "gold.g_features_historical"


def may(day, hour=0):
    return f"2026-05-{day:02}T{hour:02}:00:00Z"


def view(item, *when):
    return {"item": item, "ts": may(*when)}


def shelved(item, shelf, since, updated=None):
    return {"item": item, "shelf": shelf, "since": since, "updated": updated or since}


def realtime(project):
    return project.rows(f"SELECT item, now_on, views_1d, seen_on FROM {REALTIME} ORDER BY 1")


def tables_read(project, now, *arguments):
    """The folders of the data files that a run's statements name."""
    project.env["PODIUM_TRACE_SQL"] = "1"
    trace = project.run(*arguments, now=now).stderr
    del project.env["PODIUM_TRACE_SQL"]
    return set(re.findall(r"/lake/((?:silver|state|gold|online)/\w+)/data/", trace))


@pytest.fixture
def shop(tmp_path):
    """As of 06:00 on 5 May."""
    project = Project(tmp_path, CONFIG).index_small_tables()
    project.land("items/1.jsonl", [shelved(item, "low", may(1)) for item in "abc"])
    project.land("views/1.jsonl", [view("a", 2), view("b", 5, 3)])
    project.run(now=may(5, 6))
    return project


def test_a_clock_that_passes_nothing_reads_no_rows(shop):
    assert tables_read(shop, "2026-05-05T06:30:00Z") == set()


def test_new_events_read_no_version_of_an_item_that_has_not_changed(shop):
    shop.land("views/2.jsonl", [view("a", 5, 7), view("d", 5, 7)])
    shop.run("--select", "bronze.views,silver.views", now=may(5, 8))
    read = tables_read(shop, may(5, 8), "--select", REALTIME)
    assert "silver/views" in read
    assert not read & {"silver/items", "state/items", "gold/g_features_historical"}
    assert realtime(shop) == [
        ("a", "low", 1, ["low", "low"]),
        ("b", "low", 1, ["low"]),
        ("c", "low", 0, []),
        ("d", None, 1, []),
    ]


def test_one_item_takes_new_attributes_while_another_keeps_its_own(shop):
    shop.land("items/2.jsonl", [shelved("c", "high", may(5, 7))])
    shop.land("views/2.jsonl", [view("a", 5, 7), view("c", 5, 7)])
    shop.run(now=may(5, 8))
    assert realtime(shop) == [
        ("a", "low", 1, ["low", "low"]),
        ("b", "low", 1, ["low"]),
        ("c", "high", 1, ["high"]),
    ]
    shop.podium("verify")


def test_a_copy_that_silver_stores_waits_for_its_date(shop):
    shop.land("items/2.jsonl", [shelved("c", "high", may(5, 7), updated=may(5, 12))])
    shop.run(now=may(5, 7))
    shop.land("views/2.jsonl", [view("c", 5, 8)])
    shop.run(now=may(5, 9))
    assert shop.column("SELECT shelf FROM silver.views WHERE item = 'c'") == ["high"]
    assert realtime(shop)[2] == ("c", "low", 1, ["low"])
    shop.run(now=may(5, 13))
    assert realtime(shop)[2] == ("c", "high", 1, ["high"])


def test_a_copy_that_silver_has_yet_to_renew_is_looked_up(shop):
    shop.land("views/2.jsonl", [view("c", 5, 10)])
    shop.run(now=may(5, 7))
    shop.land("items/2.jsonl", [shelved("c", "high", may(5, 7))])
    shop.run("--select", f"bronze.items,silver.items,{REALTIME}", now=may(5, 8))
    shop.run("--select", REALTIME, now=may(5, 11))
    assert shop.column("SELECT shelf FROM silver.views WHERE item = 'c'") == ["low"]
    assert realtime(shop)[2] == ("c", "high", 1, ["high"])


def test_new_snapshots_have_the_changed_entities_and_all_others(shop):
    shop.land("views/2.jsonl", [view("d", 6, 12)])
    shop.run(now=may(7, 1))
    query = f"SELECT item, list(views_1d ORDER BY snapshot_date), min(now_on) FROM {HISTORICAL}"
    assert shop.rows(f"{query} GROUP BY 1 ORDER BY 1") == [
        ("a", [0, 0, 0], "low"),
        ("b", [0, 1, 0], "low"),
        ("c", [0, 0, 0], "low"),
        ("d", [1], None),
    ]
    shop.podium("verify")
