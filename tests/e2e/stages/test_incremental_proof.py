"""A model that cannot follow changes by itself is updated where its SQL proves `incremental`."""

import os
import random
from collections import Counter, defaultdict

import pytest
from support.podium import Project, any_order
from support.shop import deliver, silver_project

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "2")))
ORDERS = (
    "key: id, order_by: _arrival, time: ts, deleted_when: amt < 0, "
    "columns: {id: long, ts: timestamp, amt: long, who: string}"
)
RATES = "FROM (VALUES ('ann', 2), ('bo', 3)) AS rates(who, rate)"
CALENDAR = "(SELECT DATE '2026-04-29' + range::INT AS day FROM range(5))"
ROWS = "(SELECT ts::DATE AS day, * FROM silver.t)"
DAILY = "(SELECT ts::DATE AS day, sum(amt) AS n FROM silver.t GROUP BY 1)"

# The column of `by`, and the SQL.
PROVED = {
    "plain": ("day", DAILY),
    "cte": ("day", f"WITH a AS {ROWS} SELECT day, who, sum(amt) AS n FROM a GROUP BY ALL"),
    "hourly": ("h", "SELECT date_trunc('hour', ts) AS h, count(*) AS n FROM silver.t GROUP BY h"),
    "utc": ("day", "SELECT (ts AT TIME ZONE 'UTC')::DATE AS day, amt FROM silver.t ORDER BY 2"),
    "earliest": ("ts", "SELECT min(ts) AS ts FROM silver.t GROUP BY ts::DATE"),
    "dimension": ("day", f"SELECT day, amt * rate AS n FROM {ROWS} JOIN gold.rates USING (who)"),
    "mirrored": ("day", f"SELECT day, rate FROM gold.rates RIGHT JOIN {ROWS} USING (who)"),
    "lookup": (
        "day",
        f"SELECT day, (SELECT max(rate) FROM gold.rates r WHERE r.who = t.who) AS n FROM {ROWS} t "
        "WHERE amt > (SELECT min(rate) FROM gold.rates) AND who IN (SELECT who FROM gold.rates)",
    ),
    "window": ("day", f"SELECT day, sum(amt) OVER (PARTITION BY day ORDER BY id) FROM {ROWS}"),
    "qualify": ("day", f"FROM {ROWS} QUALIFY rank() OVER (PARTITION BY day ORDER BY amt) = 1"),
    "distinct_on": ("day", f"SELECT DISTINCT ON (day) day, id FROM {ROWS} ORDER BY id"),
    "rollup": ("day", f"SELECT day, who, sum(amt) FROM {ROWS} GROUP BY day, ROLLUP (who)"),
    "share": ("day", f"SELECT day, amt / n AS share FROM {ROWS} JOIN {DAILY} USING (day)"),
    "comma": ("day", f"SELECT b.day, amt, n FROM {ROWS} a, {DAILY} b WHERE a.day = b.day"),
    "calendar": ("day", f"SELECT day, n FROM {CALENDAR} LEFT JOIN {DAILY} USING (day)"),
    "gaps": ("day", f"FROM {CALENDAR} EXCEPT SELECT day FROM {ROWS}"),
    "full": (
        "day",
        f"FROM (FROM {DAILY} WHERE n > 20) FULL JOIN (FROM {ROWS} WHERE amt < 9) USING (day)",
    ),
    "constant": ("day", f"FROM {DAILY} UNION ALL VALUES (DATE '2026-05-01', 0), (NULL, 1)"),
    "unnested": ("day", f"SELECT day, x, unnest([1, 2]) y FROM {ROWS}, unnest([id, amt]) u(x)"),
    "pivoted": ("day", f"PIVOT {ROWS} ON who IN ('ann', 'bo') USING sum(amt) GROUP BY day"),
    "chained": ("day", "SELECT day, sum(n) AS n FROM gold.constant GROUP BY 1"),
    "by_key": ("who", "SELECT who, lag(amt) OVER (PARTITION BY who ORDER BY id) FROM silver.t"),
    "buyers": ("who", "FROM silver.t WHERE who IN (SELECT who FROM silver.t WHERE amt > 15)"),
    "latest": (
        "who",
        "FROM silver.t a WHERE id = (SELECT max(id) FROM silver.t b WHERE b.who = a.who)",
    ),
    "next": ("who", "SELECT a.* FROM silver.t a ASOF JOIN silver.t b USING (who, id)"),
}

# Also what the run's reason names.
UNPROVED = {
    "month": (
        "day",
        "SELECT date_trunc('month', ts)::DATE AS day, sum(amt) AS n FROM silver.t GROUP BY 1",
        "GROUP BY does not include the UTC day of `ts`",
    ),
    "week": ("day", "SELECT date_trunc('week', ts) AS day FROM silver.t", "`day` is not"),
    "local": ("day", "SELECT (ts AT TIME ZONE 'Asia/Tokyo')::DATE AS day FROM silver.t", "is not"),
    "shifted": ("day", f"SELECT * REPLACE (day + 1 AS day) FROM {ROWS}", "`day` is not"),
    "shadowed": (
        "day",
        "SELECT ts::DATE AS day FROM (SELECT ts - INTERVAL 13 HOUR AS ts FROM silver.t)",
        "`day` is not",
    ),
    "running": ("day", f"SELECT day, sum(n) OVER (ORDER BY day) FROM {DAILY}", "window"),
    "firsts": ("day", f"FROM {ROWS} QUALIFY rank() OVER (PARTITION BY who ORDER BY id) = 1", "win"),
    "top": ("day", f"FROM {DAILY} ORDER BY n DESC, day LIMIT 2", "LIMIT"),
    "one_each": ("day", f"SELECT DISTINCT ON (who) day, id FROM {ROWS} ORDER BY id", "DISTINCT"),
    "yesterday": (
        "day",
        f"SELECT a.day, b.n FROM {DAILY} a LEFT JOIN {DAILY} b ON b.day = a.day - 1",
        "JOIN",
    ),
    "either": (
        "day",
        f"SELECT a.day, b.n FROM {DAILY} a JOIN {DAILY} b ON a.day = b.day OR a.n > b.n",
        "JOIN",
    ),
    "of_total": ("day", f"SELECT day, n / (SELECT sum(amt) FROM silver.t) FROM {DAILY}", "scalar"),
    "newcomers": (
        "day",
        f"FROM {ROWS} a WHERE NOT EXISTS (FROM silver.t b WHERE b.who = a.who AND b.ts < a.ts)",
        "subquery",
    ),
    "through_view": ("day", f"SELECT day, n / whole FROM {DAILY}, gold.whole", "gold.whole"),
    "totals": ("day", f"SELECT day, sum(amt) FROM {ROWS} GROUP BY ROLLUP (day)", "ROLLUP"),
    "last_day": ("day", "SELECT max(ts)::DATE AS day, count(*) FROM silver.t", "aggregate"),
    "trailing": (
        "day",
        f"SELECT c.day, sum(n) FROM {CALENDAR} c JOIN {DAILY} d ON d.day <= c.day GROUP BY 1",
        "GROUP BY",
    ),
    "unmatched": ("day", f"SELECT day, rate FROM gold.rates LEFT JOIN {ROWS} USING (who)", "JOIN"),
    "as_of": ("day", f"SELECT d.* FROM {CALENDAR} c ASOF JOIN {DAILY} d ON c.day >= d.day", "JOIN"),
    "churned": ("day", f"SELECT day + 1 AS day FROM {ROWS} EXCEPT SELECT day FROM {ROWS}", "EXCEP"),
    "recursive": (
        "day",
        f"WITH RECURSIVE r AS (FROM {DAILY} UNION SELECT day + 1, 0 FROM r WHERE n > 0) FROM r",
        "RECURSIVE",
    ),
    "sampled": ("day", f"FROM {ROWS} USING SAMPLE 1000 ROWS", "SAMPLE"),
    "diced": ("day", f"FROM {ROWS} WHERE list_transform([id], x -> x + random())[1] > 0", "random"),
    "lowered": ("who", "SELECT lower(who) AS who, sum(amt) FROM silver.t GROUP BY 1", "`who` as"),
    "defaulted": ("who", "SELECT coalesce(who, 'bo') AS who, amt FROM silver.t", "`who` is not"),
    "swapped": ("id", "SELECT amt AS id FROM silver.t", "`id` is not"),
    "collated": (
        "who",
        "SELECT who, count(*) OVER (PARTITION BY who COLLATE nocase) FROM silver.t",
        "window",
    ),
    "not_among": (
        "who",
        "FROM silver.t WHERE who NOT IN (SELECT who FROM silver.t WHERE amt > 15)",
        "subquery",
    ),
}


def order(number, time, amt, who=None):
    return {"id": number, "ts": f"2026-{time}:00:00Z", "amt": amt, "who": who}


def unplanned(sql):
    """The same rows, by SQL that has no plan for updates."""
    return f"FROM ({sql}) WHERE (SELECT first(range) FROM range(1)) = 0"


def declare(project, models, more="", spell=unplanned):
    settings = [
        f"{name}: {{incremental: {{by: {by}, from: "
        f"{'gold.constant' if name == 'chained' else 'silver.t'}}}}}"
        for name, (by, *_) in models.items()
    ]
    silver_project(project, ORDERS, gold=", ".join(settings) + more)
    for name, (_, sql, *_) in models.items():
        project.model(f"gold.{name}", spell(sql))


def change(project, spell):
    """All of the models, after a late row, a correction and a delete."""
    declare(project, PROVED | UNPROVED, ", whole: {view: true}", spell)
    project.model("gold.rates", RATES)
    project.model("gold.whole", "SELECT sum(amt) AS whole FROM silver.t")
    deliver(
        project,
        order(1, "04-30T20", 10, "ann"),
        order(2, "05-01T12", 20, "bo"),
        order(3, "05-02T12", 5, "Ann"),
        order(4, "05-03T12", 7, "cy"),
        order(5, "05-09T12", 500),
    )
    late = [order(6, "05-01T13", 10, "ann"), order(1, "04-29T20", 30, "ann")]
    project.tables = deliver(project, *late, order(4, "05-03T12", -1)).tables
    return project


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    return change(Project(tmp_path_factory.mktemp("proof")), unplanned)


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    return change(Project(tmp_path_factory.mktemp("planned")), str)


@pytest.mark.parametrize("name", PROVED)
def test_a_model_that_keeps_to_its_day_or_key_is_updated(changed, name):
    report = changed.tables[f"gold.{name}"]
    assert (report["action"], report["notes"]) == ("update", [])


@pytest.mark.parametrize("name", UNPROVED)
def test_any_other_is_rebuilt_and_says_why(changed, name):
    report = changed.tables[f"gold.{name}"]
    assert report["action"] == "rebuild"
    assert UNPROVED[name][2] in report["reason"] + report["notes"][0]
    assert "`incremental` is ignored" in report["notes"][0]


def test_most_are_updated_whatever_they_declare_if_they_have_a_plan(planned):
    rebuilt = {name for name, table in planned.tables.items() if table["action"] == "rebuild"}
    assert rebuilt == {
        f"gold.{name}" for name in ("as_of", "recursive", "sampled", "diced", "collated")
    }


@pytest.mark.parametrize("kind", ["changed", "planned"])
def test_each_model_holds_what_its_sql_gives(request, kind):
    changed = request.getfixturevalue(kind)
    differences = [
        f"SELECT '{name}' FROM ((FROM ({sql}) EXCEPT ALL FROM gold.{name}) "
        f"UNION ALL (FROM gold.{name} EXCEPT ALL FROM ({sql})))"
        for name, (_, sql, *_) in (PROVED | UNPROVED).items()
    ]
    assert changed.column(" UNION ".join(differences)) == []
    assert changed.rows("FROM gold.month ORDER BY 1") == [("2026-04-01", 30), ("2026-05-01", 535)]


def test_a_dry_run_weighs_every_input_that_will_change(project):
    cold = ', cold: {checks: {known: "FROM silver.t WHERE amt > 99"}}'
    declare(project, {name: PROVED[name] for name in ("plain", "dimension")}, cold)
    project.model("gold.cold", "SELECT 1 AS one")
    project.model("gold.rates", "SELECT who, count(*) AS rate FROM silver.t GROUP BY 1")
    deliver(project, order(1, "05-01T12", 1, "ann"))
    project.land("t/late.jsonl", [order(2, "05-02T12", 1, "ann")])
    planned = project.run("--dry-run").tables
    assert planned["gold.dimension"]["reason"] == (
        "gold.rates and silver.t will change, "
        "and its `first` has no ORDER BY, and so depends on the order of rows"
    )
    expected = {"gold.plain": "update", "gold.dimension": "rebuild", "gold.cold": "none"}
    for tables in (planned, project.run().tables):
        assert {name: tables[name]["action"] for name in expected} == expected


# A label for a row, as SQL and of its hours since 1970 and its person, and whether that is its own.
LABELS = [
    ("day", "ts::DATE", lambda hour, _: hour // 24, True),
    ("day", "date_trunc('day', ts)::DATE", lambda hour, _: hour // 24, True),
    ("day", "(ts + INTERVAL 9 HOUR)::DATE", lambda hour, _: (hour + 9) // 24, False),
    ("day", "date_trunc('week', ts)::DATE", lambda hour, _: (hour // 24 + 3) // 7 * 7 - 3, False),
    ("who", "who", lambda _, who: who, True),
    ("who", "lower(who)", lambda _, who: who and who.lower(), False),
    ("who", "coalesce(who, 'bo')", lambda _, who: who or "bo", False),
]


def totals(rows):
    sums = Counter()
    for label, n in rows:
        sums[label] += n
    return sums


def greatest(rows):
    groups = defaultdict(list)
    for label, n in rows:
        groups[label].append(n)
    return [(label, max(group)) for label, group in groups.items()]


def joined_to_totals(rows):
    sums = totals(rows)
    return [(label, n + sums[label]) for label, n in rows if label is not None]


# A step from rows (k, n) to rows (k, n), as SQL and in Python, and whether it keeps labels apart.
STEPS = [
    ("SELECT k, sum(n) AS n FROM {0} GROUP BY k", lambda rows: list(totals(rows).items()), True),
    ("SELECT DISTINCT ON (k) k, n FROM {0} ORDER BY n DESC", greatest, True),
    ("FROM {0} WHERE n % 3 > 0", lambda rows: [row for row in rows if row[1] % 3], True),
    ("FROM {0} UNION FROM {0}", lambda rows: list(set(rows)), True),
    (
        "SELECT k, n + m AS n FROM {0} JOIN (SELECT k, sum(n) m FROM {0} GROUP BY k) USING (k)",
        joined_to_totals,
        True,
    ),
    (
        "SELECT k, sum(n) OVER (PARTITION BY k) AS n FROM {0}",
        lambda rows: [(label, totals(rows)[label]) for label, _ in rows],
        True,
    ),
    (
        "SELECT k, sum(n) OVER (ORDER BY n) AS n FROM {0}",
        lambda rows: [(label, sum(m for _, m in rows if m <= n)) for label, n in rows],
        False,
    ),
    (
        "FROM {0} WHERE n < (SELECT max(n) FROM {0})",
        lambda rows: [row for row in rows if row[1] < max(n for _, n in rows)],
        False,
    ),
    (
        "SELECT a.k, b.n FROM {0} a JOIN {0} b USING (n)",
        lambda rows: [(label, n) for label, n in rows for _, m in rows if m == n],
        False,
    ),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_models_equal_their_python_whatever_they_declare(project, seed):
    dice = random.Random(seed)
    models, drawn = {}, {}
    for number in range(10):
        by, label, label_of, is_true = dice.choice(LABELS + LABELS[::4] * 2)
        steps = dice.choices(STEPS, k=dice.randint(1, 3))
        parts = [f"s0 AS (SELECT {label} AS k, amt AS n FROM silver.t)"]
        parts += [f"s{i + 1} AS ({step[0].format(f's{i}')})" for i, step in enumerate(steps)]
        sql = f"WITH {', '.join(parts)} SELECT k AS {by}, n FROM s{len(steps)}"
        models[f"m{number}"] = (by, sql)
        drawn[f"m{number}"] = (label_of, steps, is_true and all(step[2] for step in steps))
    declare(project, models)
    every_row = " UNION ALL ".join(
        f"SELECT '{name}', ({'day - DATE $$1970-01-01$$' if by == 'day' else by})::TEXT, n "
        f"FROM gold.{name}"
        for name, (by, _) in models.items()
    )

    live = {}
    for batch in range(4):
        records = []
        for number in dice.sample(range(14), 10 if batch == 0 else 2):
            hour = 20_570 * 24 + dice.randrange(24 * 9)
            who = dice.choice(["ann", "Ann", "bo", None])
            amt = -1 if dice.random() < 0.2 else dice.randint(1, 9)
            live[number] = (hour, who, amt)
            records.append({"id": number, "ts": hour * 3600, "who": who, "amt": amt})
        tables = deliver(project, *records).tables
        expected = []
        for name, (label_of, steps, is_true) in drawn.items():
            rows = [(label_of(hour, who), amt) for hour, who, amt in live.values() if amt > 0]
            for _, step, _ in steps:
                rows = step(rows)
            expected += [(name, None if k is None else str(k), n) for k, n in rows]
            assert tables[f"gold.{name}"]["action"] != ("rebuild" if is_true else "update")
        assert any_order(project.rows(every_row)) == any_order(expected)
