"""What a model's update gives and costs, and what `explain` says of it."""

import math
import shutil

import pytest
from support.shop import deliver, silver_project

TABLE = (
    "key: id, order_by: _arrival, deleted_when: n < 0, columns: "
    '{id: long, n: long, x: double, d: "decimal(9,2)", s: string, ts: timestamp}'
)

# Calls whose bound form hides something: a constant, a name, a lambda or a width.
VALUES = [
    "d * 2 + id, d / 3, d % 2, -d, d * d, round(d, 1), d::DECIMAL(4, 0) + 0.005, n // 2, n << 1",
    "1e-7 * x, 170141183460469231731687303715884105727::DOUBLE, 12345678901234567890.123 + d",
    "s || '''?', s LIKE '%a_', s ILIKE 'A%', s SIMILAR TO 'a.*', s[2:], s GLOB '*b'",
    "regexp_replace(s, '(a)', '\\1\\1', 'g'), regexp_extract(s, '(.)(.)', ['p', 'q']).q",
    "format('{} {}', s, n), printf('%5.1f', x), concat_ws('-', s, NULL, n), md5(s), 'x'::BLOB",
    "s[:-2], [1, n, id][:-:-1], [1, n, id][2:3], s[n:], list_slice([n, id, 3], 1, 3, 2)",
    "ts::TIMESTAMP, (SELECT t::DATE FROM (SELECT if(n = 1, 'infinity', ts - INTERVAL 900 YEAR) t))",
    "(SELECT sum(u) FROM unnest(l) z(u)), (SELECT count(*) FROM silver.t o WHERE o.n = ANY(l))",
    "strftime(ts, '%d.%m'), strptime('1 2020', '%j %Y') < ts, ts AT TIME ZONE 'Asia/Tokyo'",
    "date_part('dow', ts), time_bucket(INTERVAL 2 HOUR, ts), age(ts, DATE '2020-01-01')",
    "[n, NULL, 2][1], [], list_sort([n, id], 'DESC'), array_to_string([s, 'z'], '+'), [n]::INT[1]",
    "list_reduce([n, 2, 3], (a, b, i) -> a * b - i + id, 7), [y + n FOR y IN range(id) IF y > 0]",
    "list_filter([1, 2, 3], (y, i) -> list_sum(list_transform([n], z -> z - y * i)) > 0)",
    "struct_insert({a: n}, \"b c\" := s), row(n, s), MAP {'k': n}['k'], union_value(k := n)",
    "to_json({a: n, b: [s]}), json_object('k', d) ->> '$.k', s::VARCHAR::ENUM('ab', 'b', 'cab')",
    "TRY(s::INT), TRY_CAST(s AS DATE), nullif(n, 1), if(n IN (1, NULL), 'y', 'n'), typeof(d)",
    "n NOT BETWEEN 2 AND id, (n, s) < (2, 'b'), n IS DISTINCT FROM id, CASE s WHEN 'b' THEN 1 END",
]
WITH_LISTS = "(SELECT *, range(n) AS l FROM silver.t) t"
QUERIES = [
    f"SELECT id, u FROM {WITH_LISTS} JOIN unnest(l) z(u) ON u IS NOT DISTINCT FROM n - 1",
    "SELECT s, any_value(id), list(id) FROM (FROM silver.t ORDER BY id DESC) GROUP BY s",
    "WITH w AS (FROM silver.t ORDER BY id DESC) SELECT id FROM w LIMIT 3",
    "SELECT avg((d * 100)::DECIMAL(38, 18)) FROM silver.t",
]
AGGREGATES = [
    "mode(s), histogram(n), max(id, 2), bit_or(n), product(n), count_if(x > 1), sum(n > 1)",
    "quantile_disc(id, 0.3 ORDER BY id DESC), quantile_disc([id], 0.5), mad(d), median(ts)",
    "arg_max(s, (d, id)), count(*) FILTER ((n, id) > (1, 3))",
    "list(DISTINCT s ORDER BY s), list_sort(list(n)), string_agg(s, '' ORDER BY id DESC)",
    "sum(DISTINCT n), avg(DISTINCT d), count(DISTINCT (n, s)), min([n, id]), avg(n::SMALLINT)",
    "avg(ts), max(to_days(n::INT)), sum(x::FLOAT), min(s) FILTER (n > 1), any_value(id % 2)",
]
WINDOWS = [
    "lag(n, 2, -1) OVER w, lead(s) OVER w, ntile(2) OVER w, percent_rank() OVER w",
    "nth_value(n, 2) OVER w, last_value(x IGNORE NULLS) OVER w, string_agg(s, '/') OVER w",
    "sum(d) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW)",
    "count(*) OVER (PARTITION BY s ORDER BY ts DESC RANGE INTERVAL 1 DAY PRECEDING)",
    "sum(n) OVER (PARTITION BY s ORDER BY d RANGE BETWEEN 1 PRECEDING AND 2.5 FOLLOWING)",
    "count(DISTINCT n) FILTER (x > 0) OVER (w GROUPS 1 PRECEDING), dense_rank() OVER w",
]


def row(number, n, s="ab", **more):
    time = f"2026-05-{number % 3 + 1:02}T{number % 24:02}:00:00Z"
    return {"id": number, "n": n, "x": n / 4, "d": f"{n}.25", "s": s, "ts": time} | more


def table(project, **models):
    silver_project(project, TABLE)
    for name, sql in models.items():
        project.model(f"gold.{name}", sql)
    return project


def how(result, name):
    report = result.tables[f"gold.{name}"]
    return report["action"], report["reason"]


def test_every_kind_of_call_gives_what_its_text_gives(project):
    queries = [f"SELECT id, {values} FROM {WITH_LISTS}" for values in VALUES]
    queries += [f"SELECT {calls} FROM silver.t GROUP BY id % 2" for calls in AGGREGATES]
    queries += QUERIES
    window = "WINDOW w AS (PARTITION BY id % 2 ORDER BY id)"
    queries += [f"SELECT id, {calls} FROM silver.t {window}" for calls in WINDOWS]
    # As text, which shows each value's type too.
    models = {
        f"m{place}": f"SELECT COLUMNS(*)::VARCHAR FROM ({query})"
        for place, query in enumerate(queries)
    }
    table(project, **models)
    deliver(project, *(row(number, number % 4) for number in range(1, 9)))
    result = deliver(project, row(2, 7, "b"), row(3, -1), row(9, 1, "cab"), row(11, 3, None))
    for name, sql in models.items():
        assert how(result, name) == ("update", "silver.t changed"), sql
    differences = [
        f"SELECT '{name}' FROM (({sql} EXCEPT ALL FROM gold.{name}) "
        f"UNION ALL (FROM gold.{name} EXCEPT ALL {sql}))"
        for name, sql in models.items()
    ]
    assert project.column(" UNION ".join(differences)) == []


def test_a_sum_of_doubles_loses_nothing_to_a_value_that_came_and_went(project):
    table(project, total="SELECT s, sum(x) AS x FROM silver.t GROUP BY s")
    values = [0.1, 0.7, -0.3, 19.99]
    deliver(project, *(row(number, 1, x=x) for number, x in enumerate(values)))
    for visitor in (1e17, 1e300, 1e-300):
        deliver(project, row(9, 1, x=visitor))
        (total,) = project.column("SELECT x::VARCHAR FROM gold.total")
        assert float(total) == pytest.approx(math.fsum([*values, visitor]), rel=1e-15)
        assert how(deliver(project, row(9, -1)), "total")[0] == "update"
        assert project.column("SELECT x::VARCHAR FROM gold.total") == [repr(math.fsum(values))]


def test_values_that_are_equal_but_not_the_same_are_updated(project):
    span = "if(n = 1, INTERVAL 1 DAY, INTERVAL 24 HOUR)"
    table(project, same=f"SELECT x * 0 AS zero, {span} AS span FROM silver.t")
    deliver(project, row(1, 1, x=1))
    deliver(project, row(1, 1, x=-1))
    assert project.rows("SELECT zero::VARCHAR, span FROM gold.same") == [("-0.0", "1 day")]
    deliver(project, row(1, 2, x=-1))
    assert project.column("SELECT span FROM gold.same") == ["24:00:00"]


def test_ties_fall_as_they_do_in_a_rebuild(project):
    table(
        project,
        latest="FROM silver.t QUALIFY row_number() OVER (PARTITION BY s ORDER BY n) = 1",
        peers="SELECT last_value(id) OVER w AS a, list(id) OVER w AS b FROM silver.t "
        "WINDOW w AS (PARTITION BY id % 2 ORDER BY n)",
        top="SELECT id FROM silver.t ORDER BY n LIMIT 3",
        picks="SELECT s, arg_max(id, n) AS best, any_value(ts) AS ts FROM silver.t GROUP BY s",
    )
    for first in (20, 10, 30, 0):
        deliver(project, *(row(first + number, 1) for number in range(5)), row(first + 11, -1))
    project.podium("verify")


def test_a_top_list_outlasts_the_loss_of_all_that_it_kept_and_reads_in_order(project):
    table(project, top="SELECT id FROM silver.t ORDER BY n DESC LIMIT 3 OFFSET 1")
    deliver(project, *(row(number, number) for number in range(300)))
    deliver(project, row(300, 1), row(301, 303))
    assert project.column("FROM gold.top") == [299, 298, 297]
    result = deliver(project, *(row(number, -1) for number in range(100, 302)), row(400, 0))
    assert how(result, "top")[0] == "update"
    assert project.column("FROM gold.top") == [98, 97, 96]
    deliver(project, row(96, 98), row(98, 96))
    assert project.column("FROM gold.top") == [96, 97, 98]


def test_a_tie_leaves_a_frame_its_peers(project):
    frame = "PARTITION BY s ORDER BY n RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW"
    table(project, m=f"SELECT id, first_value(id) OVER ({frame}) AS other FROM silver.t")
    deliver(project, row(1, 1), row(2, 1))
    assert project.rows("FROM gold.m ORDER BY id") == [(1, 2), (2, 1)]


def test_a_group_does_not_keep_the_spelling_of_a_row_that_has_gone(project):
    span = "if(x < 0, INTERVAL 1 MONTH, INTERVAL 30 DAY)"
    table(
        project,
        zero="SELECT DISTINCT round(x) AS x FROM silver.t",
        span=f"SELECT DISTINCT {span} AS span FROM silver.t",
    )
    deliver(project, row(1, 1, x=-0.3))
    deliver(project, row(1, 1, x=0.3))
    assert project.rows("SELECT x::VARCHAR, span FROM gold.zero, gold.span") == [("0.0", "30 days")]


def test_a_constant_that_the_clock_decides_is_that_of_each_run(project):
    on_sale = "current_date BETWEEN DATE '2026-06-01' AND DATE '2026-06-30'"
    table(
        project,
        price=f"SELECT coalesce(n * CASE WHEN {on_sale} THEN 10 END, n) AS n FROM silver.t",
        ids="SELECT id FROM silver.t ORDER BY id LIMIT if(now() < '2026-06-10', 1, 2)",
        due="SELECT id FROM silver.t WHERE ts::DATE + 30 IN (current_date, current_date - 1)",
    )
    deliver(project, row(1, 3), row(2, 3), now="2026-05-31T00:00:00Z")
    for day, price, ids, due in [("06-01", 30, 1, 1), ("06-15", 30, 2, 0), ("07-01", 3, 2, 0)]:
        result = project.run(now=f"2026-{day}T00:00:00Z")
        assert project.column("SELECT DISTINCT n FROM gold.price") == [price]
        assert (project.count("gold.ids"), project.count("gold.due")) == (ids, due)
        assert how(result, "due")[0] == "update"


def test_the_clock_is_followed_through_a_view_and_told_from_a_constant(project):
    silver_project(project, TABLE, gold="recent: {view: true}")
    project.model("gold.recent", "FROM silver.t WHERE ts > now() - INTERVAL 1 DAY")
    project.model("gold.ids", "SELECT id FROM gold.recent WHERE ts < '2026-05-03T00:00:00Z'")
    deliver(project, row(3, 1), row(4, 1), row(5, 1), now="2026-05-03T00:00:00Z")
    for now, ids in [("05-01T12", [3, 4]), ("05-02T03", [4]), ("05-04T00", [])]:
        assert how(project.run(now=f"2026-{now}:00:00Z"), "ids")[0] == "update"
        assert project.column("FROM gold.ids ORDER BY id") == ids


@pytest.mark.parametrize(("today", "action"), [("current_date", "update"), ("today()", "rebuild")])
def test_a_calendar_follows_the_clock(project, today, action):
    days = f"generate_series({today} - 1, {today}, INTERVAL 1 DAY) AS days(day)"
    sql = f"SELECT day::DATE, count(id) FROM {days} LEFT JOIN silver.t ON ts::DATE = day GROUP BY 1"
    table(project, daily=sql)
    deliver(project, row(3, 1), now="2026-05-02T01:00:00Z")
    assert how(deliver(project, row(4, 1), now="2026-05-02T09:00:00Z"), "daily")[0] == "update"
    assert how(project.run(now="2026-05-03T09:00:00Z"), "daily")[0] == action
    assert project.rows("FROM gold.daily ORDER BY 1") == [("2026-05-02", 1), ("2026-05-03", 0)]


def test_a_blocked_update_leaves_the_state_for_the_next(project):
    silver_project(project, TABLE, gold="sums: {checks: {small: n < 10}}")
    project.model("gold.sums", "SELECT s, sum(n) AS n FROM silver.t GROUP BY s")
    deliver(project, row(1, 1))
    deliver(project, row(2, 50), code=3)
    assert how(deliver(project, row(2, 5)), "sums")[0] == "update"
    assert project.rows("FROM gold.sums") == [("ab", 6)]


def test_state_that_is_older_than_the_table_is_not_used(project):
    table(project, sums="SELECT s, sum(n) AS n FROM silver.t GROUP BY s")
    deliver(project, row(1, 1))
    state, backup = project.folder / ".podium/index", project.folder / "backup"
    shutil.copytree(state, backup)
    deliver(project, row(2, 2))
    shutil.rmtree(state)
    backup.rename(state)
    assert how(deliver(project, row(3, 4)), "sums") == (
        "rebuild",
        "silver.t changed, and its state is missing or out of date",
    )
    assert how(deliver(project, row(4, 8)), "sums")[0] == "update"
    assert project.rows("FROM gold.sums") == [("ab", 15)]


def test_what_would_cost_more_than_a_rebuild_is_rebuilt(project):
    table(
        project,
        many="SELECT id, range AS n FROM silver.t, range(40000)",
        copy="SELECT n FROM gold.many",
        ranked="SELECT n, rank() OVER (PARTITION BY n % 2 ORDER BY n) AS place FROM gold.many",
        share="SELECT n / (SELECT sum(n) FROM silver.t) AS share FROM gold.many",
    )
    deliver(project, *(row(number, 1) for number in range(4)))
    result = deliver(project, row(4, 1))
    assert how(result, "copy")[0] == "update"
    for name in ("ranked", "share"):
        assert how(result, name)[0] == "rebuild"
        assert "an update would cost more" in how(result, name)[1]
    assert "partition" in project.report("explain", "ranked")["reason"]
    result = deliver(project, *(row(number, 1) for number in range(5, 9)))
    assert "so many rows changed" in how(result, "copy")[1]
    project.podium("verify")


def test_a_model_whose_updates_cost_too_much_tries_again_at_each_eighth_rebuild(project):
    table(
        project,
        many="SELECT range AS n FROM range(120000)",
        total="""SELECT max(n % k) AS most FROM gold.many, (SELECT sum(n) AS k FROM silver.t)""",
    )
    kept = []
    for number in range(11):
        deliver(project, row(number, 1))
        kept.append((project.folder / ".podium/index/gold.total/state").exists())
    assert kept == [True, True] + [False] * 8 + [True]
    assert project.column("FROM gold.total") == [10]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT s, list(n) AS l FROM silver.t GROUP BY s", "`list` has no ORDER BY"),
        ("FROM silver.t LIMIT 5", "LIMIT has no ORDER BY"),
        ("SELECT row_number() OVER (PARTITION BY s) AS n FROM silver.t", "`row_number` has no"),
        ("SELECT sum(n) OVER (ORDER BY id) AS n FROM silver.t", "no PARTITION BY"),
        ("SELECT n + random() AS n FROM silver.t", "`random()`"),
    ],
)
def test_explain_the_dry_run_and_the_run_name_the_same_cause(project, sql, cause):
    table(project, m=sql)
    plan = project.report("explain", "m")
    assert plan["plan"] == "rebuild"
    assert cause in plan["reason"]
    deliver(project, row(1, 1))
    project.land("t/late.jsonl", [row(2, 1)])
    for result in (project.run("--dry-run"), project.run()):
        assert how(result, "m")[0] == "rebuild"
        assert cause in how(result, "m")[1]


def test_explain_shows_each_step(project):
    project.podium("init", "--events", 200)
    assert project.podium("explain", "top_items").stdout.splitlines() == [
        "gold.top_items: update",
        "  silver.events: reads the rows that came and went",
        "  groups by item_id: merges the changes",
        "  silver.items: reads the rows that came and went",
        "  join on item_id: each side's changes look up their matches",
        "  LIMIT 100: merges the changes into its first rows",
    ]
    assert {plan["plan"] for plan in project.report("explain")} == {"update"}
    assert project.report("explain", "silver.events")["plan"] == "update"
    assert not (project.folder / "lake").exists()


def test_one_tiny_double_does_not_make_a_sum_depend_on_the_order_of_rows(project):
    silver_project(project, TABLE).model("gold.g", "SELECT s, sum(x) AS x FROM silver.t GROUP BY s")
    orders = {"a": [1e16, 1.0, -1e16, 1e-17], "b": [1e16, -1e16, 1e-17, 1.0]}
    rows = [{"s": s, "x": x} for s, terms in orders.items() for x in terms]
    deliver(project, *({"id": id, "n": 0} | row for id, row in enumerate(rows)))
    assert project.column("SELECT x FROM gold.g") == [math.fsum(terms) for terms in orders.values()]
