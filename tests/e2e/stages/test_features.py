import shutil
from decimal import Decimal

import pytest
from support.podium import Project, any_order, parse_jsonl, shared
from support.shop import deliver

EVENTS = """
bronze:
  events: {files: landing/events/*}
silver:
  events:
    from: bronze.events
    key: id
    time: ts
    identity: {user: user_id, anonymous: device}
    columns: {id: int, ts: timestamp, user_id: string, device: string, a: long, b: "decimal(38,2)"}
features:
  user:
    from: silver.events
    entity: person_id
"""
REALTIME = "gold.user_features_realtime"
HISTORICAL = "gold.user_features_historical"


def make(folder, *lines):
    """The first of `lines` is line 14."""
    return Project(folder, EVENTS + "".join(f"    {line}\n" for line in lines))


def may(day, time="00:00:00"):
    return f"2026-05-{day:02}T{time}Z"


def event(key, ts, user="u1", **fields):
    return {"id": key, "ts": ts, "user_id": user} | fields


def test_the_contracts_shop_after_each_step(tmp_path):
    shop = shared("contract/shop")
    project = Project(tmp_path, (shop / "podium.yaml").read_text())
    shutil.copytree(shop / "models", tmp_path / "models")
    for step in "123":
        shutil.copytree(shop / "arrivals" / step, tmp_path / "landing", dirs_exist_ok=True)
        project.run(now=(shop / "arrivals" / step / "now").read_text().strip())
        for table in (REALTIME, "gold.item_features_realtime"):
            expected = parse_jsonl((shop / "expected" / step / f"{table}.jsonl").read_text())
            rows = project.sql(f"SELECT {', '.join(expected[0])} FROM {table}")
            assert any_order(rows) == any_order(expected), f"{table} after step {step}"


def test_the_shop_templates_features_agree_with_its_interactions(tmp_path):
    project, clock = Project(tmp_path), ("--now", may(20))
    project.podium("init", "--events", 2000, "--days", 5, *clock)
    project.run(now=may(20))
    plain = "SELECT item_id, sum(views) FROM gold.user_item_interactions_recent GROUP BY ALL"
    views = dict(project.rows("SELECT item_id, views_7d FROM gold.item_features"))
    expected = dict(project.rows(plain, *clock))
    assert expected
    assert views == dict.fromkeys(views, 0) | expected


def test_an_event_28_days_late_repairs_every_window_over_it(tmp_path):
    """No lookback limits how late an event may come."""
    project = make(
        tmp_path, "snapshots: daily", "values: {week: {sum: a, window: 7d}, ever: {sum: a}}"
    )
    project.land("events/1.jsonl", [event(1, may(1, "08:00:00"), a=1), event(2, may(1), "u2", a=5)])
    project.run(now=may(30, "12:00:00"))
    project.land("events/2.jsonl", [event(3, may(2, "08:00:00"), a=10)])
    report = project.run(now=may(30, "12:00:00")).tables[REALTIME]

    query = f"SELECT day(snapshot_date), week, ever FROM {HISTORICAL}"
    query += " WHERE person_id = 'u1' ORDER BY 1"
    weeks = {2: 1, 9: 10} | dict.fromkeys(range(3, 9), 11)
    assert project.rows(query) == [(d, weeks.get(d, 0), 1 if d == 2 else 11) for d in range(2, 31)]
    # The snapshots from the 3rd to the 30th and the realtime row, of u1 alone.
    assert report["rows_written"] == 29
    project.podium("verify")


def test_windows_that_share_a_tail_each_equal_a_plain_sum(tmp_path):
    """Windows of different lengths share their partial sums."""
    sums = {f"{column}{hours}": (column, hours) for column in "ab" for hours in (6, 12)}
    values = [
        f"  {name}: {{sum: {column}, window: {hours}h}}" for name, (column, hours) in sums.items()
    ]
    project = make(tmp_path, "values:", *values)
    times = [f"{hour:02}:{rest}" for hour in (0, 1, 5, 6, 7, 12) for rest in ("00:00", "59:59")]
    project.land(
        "events/1.jsonl", [event(i, may(1, t), a=2**i, b=3**i) for i, t in enumerate(times)]
    )
    for now in ("12:00:00", "12:59:59", "13:00:00", "18:30:00", "11:59:59"):
        project.run(now=may(1, now))
        clock = f"TIMESTAMPTZ '{may(1, now)}'"
        hour = f"date_trunc('hour', {clock})"
        plain = ", ".join(
            f"coalesce(sum({column}) FILTER (ts >= {hour} - INTERVAL {hours} HOUR), 0)"
            for column, hours in sums.values()
        )
        assert project.rows(f"SELECT {', '.join(sums)} FROM {REALTIME}") == project.rows(
            f"SELECT {plain} FROM silver.events WHERE ts < {clock}"
        )


def test_new_events_a_first_login_and_midnight_read_no_old_event(tmp_path):
    project = make(
        tmp_path, "snapshots: daily", "values: {ever: {sum: a}, recent: {last: a, n: 2}}"
    )
    old = [event(i, may(1, "08:00:00"), None, device="d", a=1) for i in range(50)]
    project.land("events/1.jsonl", [*old, event(50, may(1, "09:00:00"), a=100)])
    project.run(now=may(1, "23:00:00"))
    new = [event(51, may(1, "23:30:00"), a=1000), event(52, may(2, "00:30:00"), device="d", a=7)]
    project.land("events/2.jsonl", new)
    assert project.run(now=may(2, "01:00:00")).tables[REALTIME]["rows_in"] == 2

    columns = "SELECT person_id, ever, recent"
    assert project.rows(f"{columns} FROM {REALTIME}") == [("u1", 1157, [7, 1000])]
    assert project.rows(f"{columns} FROM {HISTORICAL} ORDER BY 1") == [
        ("anon:d", 50, [1, 1]),
        ("u1", 1100, [1000, 100]),
    ]
    project.podium("verify")


@pytest.mark.parametrize("device", [None, "e"])
def test_a_login_takes_no_events_from_a_user_who_is_named_like_the_device(tmp_path, device):
    project = make(tmp_path, "values: {ever: {sum: a}}").index_small_tables()
    old = [event(1, may(1), None, device="d", a=1), event(2, may(1), "anon:d", device=device, a=10)]
    project.land("events/1.jsonl", old)
    project.run(now=may(2))
    project.land("events/2.jsonl", [event(3, may(3), device="d", a=100)])
    project.run(now=may(4))
    query = f"SELECT person_id, ever FROM {REALTIME} ORDER BY 1"
    assert project.rows(query) == [("anon:d", 10), ("u1", 101)]


def test_a_sum_that_a_later_event_overflows_fails_the_table(tmp_path):
    project = make(tmp_path, "values: {ever: {sum: a, by: id % 2}}")
    project.land("events/1.jsonl", [event(1, may(1), a=2**63 - 1)])
    project.run(now=may(2))
    project.land("events/2.jsonl", [event(3, may(3), a=1)])
    failed = project.run(now=may(4), code=1)
    assert "the sum `ever` is too large" in failed.stdout + failed.stderr


def test_only_rows_that_change_are_written(tmp_path):
    project = make(tmp_path, "values: {hour: {count: a, window: 1h}}")
    project.land(
        "events/1.jsonl",
        [event(1, may(1, "09:00:00"), a=1), event(2, may(1, "09:30:00"), "u2", a=1)],
    )
    project.run(now=may(1, "09:45:00"))

    def feature_files():
        return [path for path in project.lake_files() if "user_features" in str(path)]

    before = feature_files()
    for now in ("09:45:00", "10:00:59"):
        assert project.run(now=may(1, now)).tables[REALTIME]["rows_in"] == 0
    assert feature_files() == before != []

    project.land("events/2.jsonl", [event(3, may(1, "09:50:00"), "u2")])
    assert project.run(now=may(1, "10:01:00")).tables[REALTIME]["rows_written"] == 1
    assert project.rows(f"FROM {REALTIME} ORDER BY 1") == [
        ("u1", 0, may(1, "10:01:00")),
        ("u2", 1, may(1, "09:45:00")),
    ]


def test_a_login_stitches_nothing_before_its_time(tmp_path):
    project = make(tmp_path, "snapshots: daily", "values: {n: {count: '*'}}")
    visit, login = (
        event(1, may(1, "09:00:00"), None, device="d"),
        event(2, may(2, "09:00:00"), device="d"),
    )
    project.land("events/1.jsonl", [visit, login])
    project.run(now=may(2, "09:00:00"))
    assert project.rows(f"SELECT person_id, n FROM {REALTIME}") == [("anon:d", 1)]
    project.run(now=may(3))
    assert project.rows(f"SELECT person_id, n FROM {REALTIME}") == [("u1", 2)]
    assert project.rows(f"FROM {HISTORICAL} ORDER BY snapshot_date") == [
        ("anon:d", "2026-05-02", 1),
        ("u1", "2026-05-03", 2),
    ]


def test_keep_can_change_and_a_new_value_rebuilds(tmp_path):
    project = make(tmp_path, "snapshots: {keep: 3d}", "values: {n: {count: '*'}}")
    project.land("events/1.jsonl", [event(1, may(1), a=7)])
    days = f"SELECT day(snapshot_date) FROM {HISTORICAL} ORDER BY 1"
    project.run(now=may(10))
    assert project.column(days) == [8, 9, 10]
    for old, new, expected in (("3d", "5d", [6, 7, 8, 9, 10]), ("5d", "1d", [10])):
        project.edit("podium.yaml", old, new)
        project.run(now=may(10))
        assert project.column(days) == expected
    project.edit("podium.yaml", "n: {count: '*'}", "top: {max: a}")
    project.run(now=may(10))
    assert project.sql(f"FROM {HISTORICAL}") == [
        {"person_id": "u1", "snapshot_date": "2026-05-10", "top": 7}
    ]


def test_a_failed_check_holds_back_both_tables_and_their_readers(tmp_path):
    project = make(
        tmp_path, "snapshots: daily", "values: {total: {sum: a}}", "checks: {small: total < 10}"
    )
    project.model("gold.growth", f"SELECT max(total) AS top FROM {HISTORICAL}")
    project.land("events/1.jsonl", [event(1, may(1), a=1)])
    project.run(now=may(2))
    project.land("events/2.jsonl", [event(2, may(1), a=100)])
    totals = f"SELECT total FROM {REALTIME} UNION ALL SELECT total FROM {HISTORICAL}"
    totals += " UNION ALL FROM gold.growth"
    project.run(now=may(2), code=3)
    assert project.column(totals) == [1, 1, 1]
    project.run("--accept", REALTIME, now=may(2))
    assert project.column(totals) == [101, 101, 101]


def test_a_groups_check_cannot_read_its_snapshots(tmp_path):
    check = f"checks: {{none: FROM {HISTORICAL}}}"
    project = make(tmp_path, check, "snapshots: daily", "values: {n: {count: '*'}}")
    assert "podium.yaml:14: a check on this group cannot" in project.podium("run", code=2).stderr


@pytest.mark.parametrize("view", ["true", "false"])
def test_attributes_from_a_model(tmp_path, view):
    project = make(
        tmp_path,
        "snapshots: {keep: 1d}",
        "attributes: [{from: gold.tiers, key: who, columns: {level: tier}}]",
        "values: {n: {count: '*'}, score: {sql: n * level}}",
    )
    project.edit("podium.yaml", "features:", f"gold: {{tiers: {{view: {view}}}}}\nfeatures:")
    project.land("events/1.jsonl", [event(1, may(1)), event(2, may(1))])
    for rows, expected in (
        ("('u1', 3), ('u2', 1)", [("u1", 3, 2, 6), ("u2", 1, 0, 0)]),
        ("('u3', 4)", [("u1", None, 2, None), ("u3", 4, 0, 0)]),
    ):
        project.model("gold.tiers", f"FROM (VALUES {rows}) AS t(who, tier)")
        project.run(now=may(2))
        for table in (REALTIME, HISTORICAL):
            assert (
                project.rows(f"SELECT person_id, level, n, score FROM {table} ORDER BY 1")
                == expected
            )
    project.model("gold.tiers", "FROM (VALUES ('u1', 1), ('u1', 2)) AS t(who, tier)")
    assert (
        "several rows whose `who` is `u1`" in project.podium("run", "--now", may(2), code=1).stderr
    )


def test_values_keep_their_types(tmp_path):
    project = make(
        tmp_path,
        "values:",
        "  total: {sum: b}",
        "  mean: {avg: b}",
        "  first: {min: ts}",
        "  shout: {max: user_id.upper()}",
        "  pairs: {last: '[a, id]', n: 2}",
        "  idle: {seconds_since: '*', by: a}",
    )
    project.edit("podium.yaml", "entity: person_id", "entity: a")
    big = "123456789012345678901234567890.25"
    project.land(
        "events/1.jsonl",
        [event(9, may(1), a=4, b=big), event(10, may(1), a=4, b="-" + big[:-2] + "1")],
    )
    project.run(now=may(1, "00:00:01.5"))
    assert project.rows(f"SELECT * EXCLUDE (computed_at) FROM {REALTIME}") == [
        (
            4,
            Decimal("0.15"),
            Decimal("0.075"),
            may(1),
            "U1",
            [[4, 10], [4, 9]],
            {"4": Decimal("1.5")},
        )
    ]


def test_a_sum_that_overflows_is_an_error(tmp_path):
    project = make(tmp_path, "values: {total: {sum: a}}")
    project.land("events/1.jsonl", [event(key, may(1), a=2**62) for key in (1, 2)])
    assert "the sum `total` is too large" in project.podium("run", "--now", may(2), code=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("values: {n: {cuont: '*'}}", "did you mean `count`?"),
        ("values: {n: {window: 1h}}", "does not say what to compute"),
        ("values: {n: {sum: a, max: a}}", "has both `sum` and `max`"),
        ("values: {n: {sum: '*'}}", "`sum` cannot take `*`"),
        ("values: {n: {sum: device}}", "`device` is VARCHAR, not a number"),
        ("values: {n: {sum: amount}}", "amount"),
        ("values: {n: {last: a, by: device}}", "`last` takes no `by`"),
        ("values: {n: {last: a, n: 0}}", "a number from 1 to"),
        ("values: {n: {count: a, window: soon}}", "must be a duration"),
        ("values: {n: {count: a, where: a}}", "not true or false"),
        ("values: {n: {count: a, where: ts < now()}}", "`n` cannot use `now`"),
        ("values: {n: {seconds_since: a}}", "not a time"),
        ("values: {n: {sql: m}, m: {sql: n}}", "depends on itself"),
        ("values: {person_id: {count: a}}", "already has a column `person_id`"),
        ("attributes: {from: silver.users, columns: a}", "unknown table `silver.users`"),
        ("attributes: {from: silver.events, columns: a}", "but the key `id`"),
        ("snapshots: {keep: 36h}", "a whole number of days"),
    ],
)
def test_a_mistake_names_its_line_and_writes_nothing(tmp_path, line, message):
    project = make(tmp_path, line)
    project.land("events/1.jsonl", [event(1, may(1))])
    stderr = project.podium("run", code=2).stderr
    assert "podium.yaml:14: " in stderr
    assert message in stderr
    assert project.lake_files() == []


def test_a_value_may_have_a_name_that_podiums_own_sql_uses(project):
    names = ["record", "entity", "earlier", "later", "swept", "labels", "wanted", "stored", "event"]
    values = ", ".join(f"{name}: {{max: n}}" for name in names)
    project.configure(f"""
        bronze: {{t: {{files: landing/t/*}}}}
        silver:
          t:
            from: bronze.t
            time: at
            key: id
            columns: {{id: long, at: timestamp, who: string, n: long}}
        features:
          g:
            from: silver.t
            entity: who
            snapshots: daily
            values: {{seen: {{count: "*"}}, {values}}}
    """)
    for number in (1, 2, 3):
        deliver(project, {"id": number, "at": may(30), "who": "a"})
    assert project.column("SELECT seen FROM gold.g_features_realtime") == [3]
    assert project.report("verify")["ok"]


def test_verify_knows_when_a_feature_row_was_computed(project):
    project.configure("""
        bronze: {t: {files: landing/t/*}}
        silver:
          t: {from: bronze.t, time: at, columns: {at: timestamp, who: string}}
        features:
          g: {from: silver.t, entity: who, values: {seen: {count: "*"}}}
    """)
    project.model("gold.stamps", "SELECT who, day(computed_at) AS d FROM gold.g_features_realtime")
    deliver(project, {"at": "2026-05-01", "who": "a"}, now="2026-05-02T00:00:00Z")
    deliver(project, {"at": "2026-05-01", "who": "b"}, now="2026-05-03T00:00:00Z")
    assert project.rows("FROM gold.stamps ORDER BY who") == [("a", 2), ("b", 3)]
    assert {each["status"] for each in project.report("verify")["findings"]} == {"ok"}
