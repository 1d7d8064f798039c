"""Nothing that is both dated and received after a time shows in values as of that time."""

import pytest
from support.podium import Project, parse_jsonl

ORDERS = """
bronze:
  orders: {files: landing/orders/*}
silver:
  orders:
    from: bronze.orders
    key: id
    time: ts
    order_by: updated
    deleted_when: status = 'void'
    columns: {id: long, who: string, ts: timestamp, updated: timestamp, status: string}
features:
  g:
    from: silver.orders
    entity: who
    snapshots: {keep: 40d}
    values:
      orders: {count: "*"}
      refunds: {count: "*", where: "status = 'refunded'"}
"""

SCORES = """
bronze:
  views: {files: landing/views/*}
  scores: {files: landing/scores/*}
silver:
  scores:
    from: bronze.scores
    key: who
    order_by: updated
    history: true
    columns: {who: string, updated: timestamp, score: int, remark: string}
  views:
    from: bronze.views
    time: ts
    enrich: {from: silver.scores, key: who, columns: [score]}
    columns: {who: string, ts: timestamp}
features:
  g:
    from: silver.views
    entity: who
    snapshots: {keep: 40d}
    attributes: {from: silver.scores, columns: [score]}
    values:
      seen: {max: score}
"""
REALTIME = "gold.g_features_realtime"


def may(day):
    return f"2026-05-{day:02}T00:00:00Z"


def order(updated, status="paid", key=1, who="ada", day=1):
    return {"id": key, "who": who, "ts": may(day), "updated": may(updated), "status": status}


def score(updated, value, who="ada", **more):
    return {"who": who, "updated": may(updated), "score": value} | more


def deliver(project, day, **sources):
    for source, records in sources.items():
        project.land(f"{source}/{day}.jsonl", records)
    return project.run(now=may(day))


def train(project, days, *arguments, code=0):
    project.write("labels.csv", "who,t\n" + "".join(f"ada,{may(day)}\n" for day in days))
    options = ["--time", "t", "--features", "g", "--out", "out.jsonl", *arguments]
    return project.podium("training-set", "labels.csv", *options, code=code).stderr


def trained(project, days, *arguments):
    train(project, days, *arguments)
    rows = parse_jsonl((project.folder / "out.jsonl").read_text())
    return [tuple(row.values())[2:] for row in rows]


def snapshots(project, days, who="ada"):
    """None where there is no row."""
    rows = project.rows(
        f"SELECT * EXCLUDE (who) FROM gold.g_features_historical WHERE who = '{who}'"
    )
    found = {row[0]: row[1:] for row in rows}
    return [found.get(may(day)[:10]) for day in days]


def realtime(project):
    return project.rows(f"SELECT * EXCLUDE (computed_at) FROM {REALTIME} ORDER BY who")


def test_a_refund_shows_from_its_own_date(tmp_path):
    project = Project(tmp_path, ORDERS)
    deliver(project, 30, orders=[order(1), order(20, "refunded")])
    assert trained(project, [2, 21]) == snapshots(project, [2, 21]) == [(1, 0), (1, 1)]
    assert realtime(project) == [("ada", 1, 1)]
    project.run(now=may(10))
    assert realtime(project) == [("ada", 1, 0)]


def test_a_correction_with_no_date_and_a_delete_show_once_received(tmp_path):
    project = Project(tmp_path, ORDERS.replace("order_by: updated", "order_by: _arrival"))
    deliver(project, 5, orders=[order(1)])
    deliver(project, 10, orders=[order(1, who="bob")])
    deliver(project, 15, orders=[order(1, "void")])
    assert snapshots(project, [2, 9, 10]) == [(1, 0), (1, 0), None]
    assert snapshots(project, [9, 10, 14, 15], "bob") == [None, (1, 0), (1, 0), None]
    assert trained(project, [2, 9, 10], "--known-at") == [(0, 0), (1, 0), (0, 0)]
    project.podium("verify")


def test_labels_that_had_no_earlier_row_are_counted(tmp_path):
    project = Project(tmp_path, ORDERS)
    deliver(project, 30, orders=[order(20, "refunded", day=5)])
    assert trained(project, [2, 6, 7, 21]) == [(0, 0), (0, 0), (0, 0), (1, 1)]
    assert "leaves out events for 2 labels" in train(project, [2, 6, 7, 21])
    assert "leaves out" not in train(project, [2, 21])


def test_replaced_rows_outlast_bronzes_retain(tmp_path):
    project = Project(tmp_path, ORDERS.replace("orders/*}", "orders/*, retain: 3d}"))
    deliver(project, 3, orders=[order(1)])
    deliver(project, 8, orders=[order(5, "refunded")])
    for day in (20, 21, 22):
        deliver(project, day, orders=[order(day, key=day, who="bob", day=day)])
    assert project.count("bronze.orders") == 3
    assert trained(project, [2, 6, 9]) == [(1, 0), (1, 1), (1, 1)]
    assert trained(project, [2, 6, 9], "--known-at") == [(0, 0), (1, 0), (1, 1)]


def test_known_at_refuses_labels_whose_receipts_bronze_has_dropped(tmp_path):
    project = Project(tmp_path, SCORES.replace("views/*}", "views/*, retain: 3d}"))
    deliver(project, 5, views=[{"who": "ada", "ts": may(1)}], scores=[score(1, 7)])
    for day in (20, 21, 22):
        deliver(project, day, views=[{"who": "bob", "ts": may(day)}])
    assert "cannot tell what silver.views held for 1 label" in train(
        project, [2, 21], "--known-at", code=2
    )
    assert trained(project, [21], "--known-at") == [(7, 7)]


def test_rows_that_silvers_retain_drops_do_not_come_back_as_versions(tmp_path):
    project = Project(tmp_path, ORDERS.replace("key: id", "key: id\n    retain: 5d"))
    deliver(project, 4, orders=[order(1), order(3, "refunded")])
    deliver(project, 22, orders=[order(day, key=day, day=day) for day in (20, 21)])
    assert project.column("SELECT id FROM silver.orders ORDER BY id") == [20, 21]
    assert realtime(project) == [("ada", 2, 0)]
    assert "may lack events for 1 label" in train(project, [4, 22], code=2)
    assert "may lack events for 1 label" in train(project, [4, 22], "--allow-unversioned")
    assert "counts only recent events" in train(project, [22])
    project.podium("verify")


def test_a_window_that_reaches_past_silvers_retain_stops_training(tmp_path):
    config = ORDERS.replace("key: id", "key: id\n    retain: 5d")
    project = Project(tmp_path, config.replace('{count: "*"', '{window: 8d, count: "*"'))
    deliver(project, 22, orders=[order(day, key=day, day=day) for day in (15, 17, 20, 21)])
    assert project.column("SELECT id FROM silver.orders ORDER BY id") == [17, 20, 21]
    assert "use labels from 2026-05-24" in train(project, [23, 24], code=2)
    assert not (project.folder / "out.jsonl").exists()
    assert trained(project, [24, 26]) == [(3, 0), (2, 0)]

    project.edit("podium.yaml", "retain: 5d", "retain: 9d")
    project.run(now=may(22))
    assert trained(project, [23]) == [(4, 0)]


def test_a_snapshot_keeps_its_value_or_is_null_once_retain_drops_its_events(tmp_path):
    values = """
      recent: {count: "*", window: 2d}
      twice: {sql: recent * 2}
      name: {sql: upper(who)}
"""
    config = ORDERS.replace("key: id", "key: id\n    retain: 5d")
    project = Project(tmp_path, config[: config.index("      refunds")] + values)
    days = range(4, 11)

    def check(today, cutoff, happened):
        def expected(day):
            recent = sum(day - 2 <= each < day for each in happened)
            known = (recent, recent * 2) if day - 2 >= cutoff else (None, None)
            return (None, *known, "ADA") if cutoff < day <= today else None

        assert snapshots(project, days) == [expected(day) for day in days]
        project.podium("verify")

    deliver(project, 6, orders=[order(day, key=day, day=day) for day in range(1, 6)])
    assert snapshots(project, [3, 6]) == [(2, 2, 4, "ADA"), (5, 2, 4, "ADA")]
    result = deliver(project, 9, orders=[order(day, key=day, day=day) for day in (6, 7, 8)])
    assert "null for `orders`, `recent`, `twice` where" in result.stderr
    check(9, 3, range(1, 9))
    deliver(project, 10, orders=[order(9, key=9, day=9)])
    check(10, 4, range(1, 10))

    project.edit("podium.yaml", "keep: 40d", "keep: 40d, allow_unversioned: true")
    project.run(now=may(10))
    assert snapshots(project, [5]) == [(1, 1, 2, "ADA")]


def test_a_rebuild_does_not_hide_that_events_are_gone_from_bronze_too(tmp_path):
    config = ORDERS.replace("key: id", "key: id\n    retain: 5d")
    project = Project(
        tmp_path, config.replace("orders/*}", "orders/*, event_time: ts, retain: 3d}")
    )
    deliver(project, 4, orders=[order(1)])
    for day in (21, 22, 23):
        deliver(
            project, day, orders=[order(each, key=each, day=each) for each in (day - 2, day - 1)]
        )
    project.edit("podium.yaml", "retain: 5d", "retain: 30d")
    project.run(now=may(23))
    assert "may lack events for 1 label" in train(project, [4], code=2)
    assert snapshots(project, [23]) == [(None, None)]


def test_versions_that_retain_has_dropped_stop_training(tmp_path):
    config = SCORES.replace("scores/*}", "scores/*, retain: 3d}")
    project = Project(
        tmp_path,
        config.replace("history: true", "history: true\n    time: updated\n    retain: 5d"),
    )
    deliver(project, 3, views=[{"who": "ada", "ts": may(1)}], scores=[score(1, 7), score(3, 8)])
    for day in (20, 21, 22):
        deliver(project, day, scores=[score(day, day)])
    assert "may lack versions for 1 label" in train(project, [2, 19], code=2)
    assert trained(project, [19])[0][0] == 8


def test_a_first_version_shows_once_it_is_dated_or_received(tmp_path):
    project = Project(tmp_path, SCORES)
    views = [{"who": who, "ts": may(1)} for who in ("ada", "bob")]
    deliver(
        project, 20, views=views, scores=[score(10, 7), score(25, 8, "bob"), score(10, 9, "cy")]
    )
    deliver(project, 22)
    assert project.column("SELECT score FROM silver.views ORDER BY who") == [7, 8]
    assert trained(project, [9, 10]) == snapshots(project, [9, 10]) == [(None, None), (7, 7)]
    assert trained(project, [19, 20], "--known-at") == [(None, None), (7, 7)]
    assert snapshots(project, [19, 20], "bob") == [(None, None), (8, 8)]
    assert snapshots(project, [9, 10], "cy") == [None, (9, None)]


def test_a_backdated_version_shows_from_its_order_by(tmp_path):
    config = SCORES.replace("history: true", "history: true\n    time: valid")
    project = Project(tmp_path, config.replace("remark: string", "valid: timestamp"))
    scores = [score(1, 7, valid=may(1)), score(15, 3, valid=may(2))]
    deliver(project, 20, views=[{"who": "ada", "ts": may(5)}], scores=scores)
    assert trained(project, [14, 15]) == snapshots(project, [14, 15]) == [(7, 7), (3, 3)]


def test_a_version_that_changes_no_copy_reads_no_old_event(tmp_path):
    attributes = "    attributes: {from: silver.scores, columns: [score]}\n"
    project = Project(tmp_path, SCORES.replace(attributes, ""))
    deliver(project, 5, views=[{"who": "ada", "ts": may(4)}], scores=[score(1, 7)])
    project.land("scores/later.jsonl", [score(3, 7, remark="checked")])
    assert project.run(now=may(5)).tables[REALTIME]["rows_in"] == 0


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("", [(None, None), (7, 7), (3, 3)]), (", allow_unversioned: true", [(3, 3)] * 3)],
)
def test_snapshots_of_a_table_without_history(tmp_path, setting, expected):
    config = SCORES.replace("    history: true\n", "").replace("40d", "40d" + setting)
    project = Project(tmp_path, config)
    deliver(project, 6, views=[{"who": "ada", "ts": may(1)}], scores=[score(5, 7)])
    deliver(project, 20, scores=[score(15, 3)])
    assert snapshots(project, [4, 14, 15]) == expected
    project.podium("verify")


def test_snapshots_leave_out_what_a_model_says_today(tmp_path):
    config = SCORES.replace("from: silver.scores", "from: silver.latest")
    project = Project(tmp_path, config.replace("  views:\n", "  latest: {key: who}\n  views:\n"))
    project.model("silver.latest", "SELECT who, score FROM silver.scores WHERE is_current")
    first = deliver(project, 6, views=[{"who": "ada", "ts": may(1)}], scores=[score(5, 7)])
    assert "allow_unversioned" in first.stdout
    project.land("scores/later.jsonl", [score(7, 3)])
    for now in ("2026-05-07T12:00:00Z", "2026-05-08T12:00:00Z"):
        project.run(now=now)
    assert snapshots(project, [2, 6, 7, 8]) == [(None, None)] * 4
    assert realtime(project) == [("ada", 3, 3)]
    project.podium("verify")


def test_an_earlier_clock_does_not_show_what_a_model_says_today(tmp_path):
    config = SCORES.replace("from: silver.scores", "from: silver.latest")
    project = Project(tmp_path, config.replace("  views:\n", "  latest: {key: who}\n  views:\n"))
    project.model("silver.latest", "SELECT who, score FROM silver.scores WHERE is_current")
    deliver(project, 6, views=[{"who": "ada", "ts": may(1)}], scores=[score(5, 7)])
    deliver(project, 20, scores=[score(15, 3)])
    deliver(project, 25)
    project.run(now=may(21))
    for arguments in ([], ["--full-refresh"]):
        stopped = project.run(*arguments, now=may(10), code=1)
        assert "silver.latest cannot tell what `score` was at 2026-05-10" in stopped.stderr
    assert project.column("SELECT max(snapshot_date) FROM gold.g_features_historical") == [
        "2026-05-21"
    ]
    project.edit("podium.yaml", "40d", "40d, allow_unversioned: true")
    project.run(now=may(10))
    assert realtime(project) == [("ada", 3, 3)]
