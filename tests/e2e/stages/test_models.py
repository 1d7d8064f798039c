from decimal import Decimal

import pytest
from support.shop import deliver, silver_project

EVENTS = (
    "key: id, order_by: _arrival, time: at, deleted_when: n < 0, "
    "identity: {user: u, anonymous: a}, "
    "columns: {id: long, at: timestamp, n: long, a: string, u: string}"
)
DAILY = 'SELECT "at"::DATE AS day, sum(n) AS n, max(person_id) AS who FROM silver.t GROUP BY 1'


def on(day, number, **more):
    return {"id": number, "at": f"2026-05-{day:02}T12:00:00Z", "n": 1} | more


def actions(result):
    return {name: table["action"] for name, table in result.tables.items()}


@pytest.fixture
def events(project):
    return silver_project(project, EVENTS)


@pytest.fixture
def daily(project):
    silver_project(project, EVENTS, gold="daily: {incremental: {by: day, from: silver.t}}")
    project.model("gold.daily", DAILY)
    return project


def test_models_run_in_the_order_of_the_tables_that_they_name(events):
    events.model("gold.a", "WITH z AS (FROM gold.b) SELECT n + 1 AS n FROM z; -- not gold.a;")
    events.model("gold.b", "SELECT (SELECT sum(n) FROM SILVER.m) AS n, 'FROM gold.a' AS text")
    events.model("silver.m", "SELECT n * 10 AS n FROM silver.t")
    assert list(deliver(events, on(1, 1)).tables) == [
        "bronze.t",
        "silver.t",
        "silver.m",
        "gold.b",
        "gold.a",
    ]
    assert events.rows("FROM gold.a") == [(11,)]


def test_only_what_changed_is_built(events):
    events.model("gold.sums", "SELECT sum(n) AS n FROM silver.t")
    events.model("gold.today", "SELECT current_date AS day, now() AS at")
    events.model("gold.date", "SELECT current_date AS day")
    deliver(events, on(1, 1))
    assert set(actions(events.run()).values()) == {"none"}
    same_day = actions(events.run(now="2026-06-01T23:59:59Z"))
    assert (same_day["gold.date"], same_day["gold.today"]) == ("none", "rebuild")
    assert actions(deliver(events, "broken"))["gold.sums"] == "none"

    later = actions(events.run(now="2020-02-29T23:30:00-02:00"))
    assert (later["gold.sums"], later["gold.today"]) == ("none", "rebuild")
    assert events.column("FROM gold.date") == ["2020-03-01"]
    assert events.rows("FROM gold.today") == [("2020-03-01", "2020-03-01T01:30:00Z")]


def test_an_incremental_model_recomputes_the_days_of_late_rows_logins_and_deletes(daily):
    deliver(daily, on(1, 1, a="phone"), on(2, 2), on(3, 3), on(30, 4))
    for record, written in [(on(2, 5), 1), (on(30, 6, a="phone", u="u1"), 2), (on(3, 3, n=-1), 0)]:
        report = deliver(daily, record).tables["gold.daily"]
        assert (report["action"], report["rows_written"]) == ("update", written)
    assert daily.rows("FROM gold.daily ORDER BY day") == [
        ("2026-05-01", 1, "u1"),
        ("2026-05-02", 2, None),
        ("2026-05-30", 2, "u1"),
    ]


def test_days_between_changed_ones_are_left_alone(daily):
    deliver(daily, *(on(day, day) for day in (1, 2, 3, 15, 30)))
    report = deliver(daily, *(on(day, 100 + day) for day in (1, 3, 30))).tables["gold.daily"]
    assert (report["rows_written"], report["rows_deleted"]) == (3, 3)
    assert daily.column("SELECT n FROM gold.daily ORDER BY day") == [2, 1, 2, 1, 2]


def test_a_model_by_key_recomputes_only_the_people_who_changed(project):
    silver_project(project, EVENTS, gold="people: {incremental: {by: person_id, from: silver.t}}")
    project.model("gold.people", "SELECT person_id, sum(n) AS n FROM silver.t GROUP BY ALL")
    deliver(project, on(1, 1, a="phone"), on(2, 2, u="bob"), on(2, 3, u="cy"), on(3, 4))

    login, delete, nobody = on(4, 5, a="phone", u="ann"), on(2, 3, n=-1), on(4, 6)
    report = deliver(project, login, delete, nobody).tables["gold.people"]
    assert (report["action"], report["reason"]) == ("update", "silver.t changed")
    assert project.rows("FROM gold.people ORDER BY 1") == [("ann", 2), ("bob", 1), (None, 2)]
    project.podium("verify")

    project.model("gold.people", "SELECT len(person_id) AS person_id FROM silver.t")
    assert "or a column of silver.t, as it is there" in project.run(code=2).stderr


def test_a_session_that_spans_two_runs_is_one_session(daily):
    """An update must see the session's start, which an earlier run read."""
    daily.model(
        "gold.daily",
        """
        WITH gaps AS (
          SELECT "at", "at" - lag("at") OVER (PARTITION BY "at"::DATE ORDER BY "at") AS gap FROM silver.t
        ), numbered AS (
          SELECT "at", count(*) FILTER (gap > INTERVAL 30 MINUTE) OVER (PARTITION BY "at"::DATE ORDER BY "at") AS session FROM gaps
        )
        SELECT "at"::DATE AS day, min("at") AS started, count(*) AS views FROM numbered GROUP BY day, session
        """,  # noqa: E501
    )
    deliver(daily, {"id": 1, "at": "2026-05-01T11:50:00Z"})
    assert (
        actions(deliver(daily, {"id": 2, "at": "2026-05-01T12:10:00Z"}))["gold.daily"] == "update"
    )
    assert daily.rows("FROM gold.daily") == [("2026-05-01", "2026-05-01T11:50:00Z", 2)]


def test_a_change_to_another_input_reaches_an_incremental_model(daily):
    daily.model("gold.rate", "SELECT 2 AS rate")
    daily.model("gold.daily", DAILY.replace("sum(n)", "sum(n * (FROM gold.rate))"))
    deliver(daily, on(1, 1))
    daily.model("gold.rate", "SELECT 3 AS rate")
    assert actions(deliver(daily, on(2, 2)))["gold.daily"] == "update"
    assert daily.column("SELECT n FROM gold.daily") == [3, 3]


def test_a_view_stores_nothing_and_passes_changes_on(project):
    silver_project(project, EVENTS, gold="big: {view: true}")
    project.model("gold.big", "FROM silver.t WHERE n > 1")
    project.model("gold.total", "SELECT count(*) AS n FROM gold.big")
    deliver(project, on(1, 1), on(1, 2, n=2))
    assert project.column("SELECT id FROM gold.big") == [2]
    assert not (project.folder / "lake/gold/big").exists()
    project.model("gold.big", "FROM silver.t WHERE n > 0")
    project.run()
    assert project.rows("FROM gold.total") == [(2,)]
    assert project.report("describe", "gold.big")["kind"] == "view"


def test_a_table_that_becomes_a_view_leaves_the_catalog(events):
    events.model("gold.g", "FROM silver.t")
    deliver(events, on(1, 1))
    events.edit("podium.yaml", "gold: {}", "gold: {g: {view: true}}")
    events.run()
    events.write("podium.yaml", "lake: lake")
    assert "gold.g" not in [table["name"] for table in events.report("tables")]


def test_a_models_columns_can_change_and_hold_any_type(events):
    events.model("gold.g", "SELECT 1 AS a, 'x' AS b, {p: 1} AS s")
    events.run()
    events.model(
        "gold.g",
        "SELECT 1.5 AS b, 5000000000 AS a, {q: [MAP {'k': DATE '2020-01-01'}]} AS s, "
        "NULL AS nothing, "
        "INTERVAL 1 DAY AS span, 'nan'::DOUBLE AS odd, '\\x00'::BLOB AS bytes, "
        "[1, 2]::INT[2] AS pair",
    )
    events.run()
    assert events.rows("FROM gold.g") == [
        (
            Decimal("1.5"),
            5000000000,
            {"q": [{"k": "2020-01-01"}]},
            None,
            "1 day",
            "NaN",
            "\\x00",
            [1, 2],
        )
    ]


def test_a_model_that_fails_keeps_its_rows_and_stops_only_its_downstream(events):
    events.model("gold.parse", "SELECT a::INT AS a FROM silver.t")
    events.model("gold.after", "FROM gold.parse")
    events.model("gold.other", "FROM silver.t")
    deliver(events, on(1, 1, a="1"))
    files = sorted(events.folder.glob("lake/gold/parse/*/*"))
    result = deliver(events, on(1, 2, a="x"), code=1)
    assert "models/gold/parse.sql: Could not convert string 'x'" in result.stderr
    assert [result.tables[f"gold.{name}"]["status"] for name in ("parse", "after", "other")] == [
        "failed",
        "skipped",
        "done",
    ]
    assert (events.count("gold.parse"), events.count("gold.other")) == (1, 2)
    assert sorted(events.folder.glob("lake/gold/parse/*/*")) == files


def test_select_takes_upstream_and_downstream_on_request(events):
    events.model("gold.a", "FROM silver.t")
    events.model("gold.b", "FROM gold.a")
    events.model("gold.c", "FROM silver.t")
    assert list(events.run("--select", "gold.a").tables) == ["bronze.t", "silver.t", "gold.a"]
    assert list(events.run("--select", "gold.a").tables) == ["gold.a"]
    assert list(events.run("--select", "+a").tables) == ["bronze.t", "silver.t", "gold.a"]
    assert list(events.run("--select", "gold.a+", "--select", "bronze").tables) == [
        "bronze.t",
        "gold.a",
        "gold.b",
    ]
    assert "did you mean `gold.a`?" in events.run("--select", "glod.a", code=2).stderr


def test_an_environment_tries_edits_on_productions_bronze_and_leaves_it_alone(events):
    events.model("gold.g", "SELECT sum(n) AS n FROM silver.t")
    assert "without --env first" in events.run("--env", "dev", code=2).stderr
    deliver(events, on(1, 1))
    production = events.lake_files()
    events.land("t/new.jsonl", [on(1, 2)])
    events.model("gold.g", "SELECT sum(n) * 100 AS n FROM silver.t")
    events.run("--env", "dev")
    assert (events.rows("FROM gold.g", "--env", "dev"), events.rows("FROM gold.g")) == (
        [(100,)],
        [(1,)],
    )
    assert [path for path in events.lake_files() if "/lake/env/" not in str(path)] == production
    events.run("--select", "bronze")
    assert actions(events.run("--env", "dev"))["silver.t"] == "update"
    assert events.report("verify", "--env", "dev")["ok"]
    events.run("--env", "../x", code=2)


def test_a_join_on_strings_gives_every_row_every_time(project):
    """With its join filters on, DuckDB 1.5.1 loses rows here in about half of the runs."""
    project.podium("init", "--now", "2026-12-25")
    project.run()
    sold = set(project.column("SELECT DISTINCT item_id FROM silver.events"))
    current = set(project.column("SELECT item_id FROM silver.items WHERE is_current"))
    joined = (
        "SELECT count(*) FROM (SELECT item_id, count(*) FROM silver.events GROUP BY 1) "
        "JOIN silver.items USING (item_id) WHERE is_current"
    )
    assert [project.column(joined) for _ in range(12)] == [[len(sold & current)]] * 12


def test_the_orders_templates_facts_point_at_the_customer_as_they_were(project):
    project.podium("init", "--template", "orders", "--events", 3000)
    project.run()
    star = "SELECT order_id, tier FROM gold.fact_orders JOIN gold.dim_date USING (day) "
    star += "LEFT JOIN gold.dim_customer USING (customer_key) ORDER BY 1"
    assert project.rows(star) == project.rows(
        "SELECT order_id, tier_at_order FROM silver.orders ORDER BY 1"
    )
    assert (
        project.count(
            "gold.fact_orders JOIN gold.dim_customer USING (customer_key) WHERE NOT is_current"
        )
        > 0
    )


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("""date_trunc('month', "at")::DATE""", [("2026-05-01", 4)]),
        ("""("at" + INTERVAL 12 HOUR)::DATE""", [("2026-05-02", 2), ("2026-05-03", 2)]),
    ],
)
def test_an_untrue_incremental_does_no_harm(daily, day, expected):
    daily.model("gold.daily", f"SELECT {day} AS day, count(*) AS n FROM silver.t GROUP BY 1")
    deliver(daily, on(1, 1), on(2, 2))
    for late in (on(2, 3), on(1, 4)):
        assert actions(deliver(daily, late))["gold.daily"] == "update"
    assert daily.rows("FROM gold.daily ORDER BY day") == expected
    assert actions(daily.run())["gold.daily"] == "none"

    daily.model("gold.daily", DAILY)
    daily.run()
    assert actions(deliver(daily, on(1, 5)))["gold.daily"] == "update"


def test_a_model_over_a_calendar_stays_incremental(daily):
    daily.model(
        "gold.daily",
        "SELECT day, count(id) AS n FROM (SELECT DATE '2026-05-01' + range::INT AS day "
        'FROM range(3)) LEFT JOIN silver.t ON "at"::DATE = day GROUP BY 1',
    )
    deliver(daily, on(1, 1))
    assert actions(deliver(daily, on(2, 2), on(2, 3)))["gold.daily"] == "update"
    assert daily.column("SELECT n FROM gold.daily ORDER BY day") == [1, 2, 0]


def test_a_views_columns_keep_their_types(project):
    silver_project(project, EVENTS, gold="v: {view: true, checks: {short: hour(span) < 3}}")
    project.model("gold.v", "SELECT to_hours(n) AS span, TIME '10:00' AS opens FROM silver.t")
    project.model("gold.g", "SELECT epoch(span) AS seconds, hour(opens) AS opens FROM gold.v")
    deliver(project, on(1, 1))
    assert project.rows("FROM gold.g") == [(3600, 10)]


def test_a_views_check_is_logged_as_passed_again_but_not_by_idle_runs(project):
    silver_project(project, EVENTS, gold="v: {view: true, checks: {small: n < 5}}")
    project.model("gold.v", "FROM silver.t")
    deliver(project, on(1, 1, n=9), code=3)
    assert "--accept gold.v" in project.podium("health", code=3).stdout
    deliver(project, on(1, 1))
    project.run()
    logged = project.column("SELECT status FROM meta.checks ORDER BY started_at")
    assert logged == ["failed", "passed"]
