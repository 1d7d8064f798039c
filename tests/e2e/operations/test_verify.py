import duckdb
import pytest
from support.forgery import replace_data
from support.shop import deliver, silver_project


@pytest.fixture
def lake(project):
    silver_project(
        project,
        "key: id, where: id < 9, time: at, columns: {id: long, n: long, at: timestamp}",
        gold="g: {checks: {positive: n > 0}, incremental: {by: day, from: silver.t}}",
    )
    project.model("gold.g", 'SELECT "at"::DATE AS day, sum(n) AS n FROM silver.t GROUP BY 1')
    deliver(project, *({"id": n, "n": 5, "at": "2026-05-01"} for n in (1, 2, 2, 9)), "broken")
    return project


def tamper(project, table, query):
    """Rewrites the table's one data file, with its field ids."""
    forged = project.folder / "forged.parquet"
    [path] = project.folder.glob(f"lake/{table.replace('.', '/')}/data/**/*.parquet")
    with duckdb.connect() as engine:
        engine.execute(
            "CREATE TABLE t AS FROM read_parquet(?, hive_partitioning = false)", [str(path)]
        )
        ids = engine.execute(
            "SELECT name, field_id FROM parquet_schema(?)", [str(path)]
        ).fetchall()[1:]
        fields = ", ".join(f'"{name}": {number}' for name, number in ids)
        engine.execute(f"COPY ({query}) TO '{forged}' (FIELD_IDS {{{fields}}})")
    replace_data(project, table, forged.read_bytes())


def findings(project, status, code=0):
    report = project.report("verify", code=code)
    return {(f["table"], f["test"]): f for f in report["findings"] if f["status"] == status}


def test_a_sound_lake_passes_and_is_not_changed(lake):
    before, state = lake.lake_files(), set((lake.folder / ".podium").iterdir())
    assert findings(lake, "ok")["silver.t", "accounted"]["detail"] == (
        "5 bronze rows = 2 in silver + 1 quarantined + 1 superseded + 1 filtered"
    )
    assert lake.lake_files() == before
    assert set((lake.folder / ".podium").iterdir()) == state


def test_a_changed_value_is_shown(lake):
    tamper(lake, "silver.t", "SELECT * REPLACE (if(id = 2, 6, n) AS n) FROM t")
    broken = findings(lake, "broken", code=3)
    assert list(broken) == [("silver.t", "rebuild")]
    assert broken["silver.t", "rebuild"]["samples"] == [
        'only in the lake: {"id":2,"n":6,"at":"2026-05-01T00:00:00Z"}',
        'only in a rebuild: {"id":2,"n":5,"at":"2026-05-01T00:00:00Z"}',
    ]
    lake.run("--full-refresh")
    assert not findings(lake, "broken")


@pytest.mark.parametrize(
    ("table", "query", "test"),
    [
        ("bronze.t", "FROM t WHERE _offset <> 3", ("bronze.t", "complete")),
        ("quarantine.t", "FROM t LIMIT 0", ("silver.t", "accounted")),
        ("gold.g", "SELECT day, -n AS n FROM t", ("gold.g", "checks")),
    ],
)
def test_a_lost_row_or_a_bad_published_one_is_found(lake, table, query, test):
    tamper(lake, table, query)
    assert test in findings(lake, "broken", code=3)


def test_a_table_of_one_short_column_is_compared(lake):
    lake.model("gold.rows", "SELECT count(*)::INT AS n FROM silver.t")
    lake.run()
    assert ("gold.rows", "rebuild") in findings(lake, "ok")
    tamper(lake, "gold.rows", "SELECT n + 1 AS n FROM t")
    samples = findings(lake, "broken", code=3)["gold.rows", "rebuild"]["samples"]
    assert 'only in the lake: {"n":3}' in samples


def test_a_missing_file_is_found(lake):
    next(lake.folder.glob("lake/gold/g/data/*")).unlink()
    assert ("gold.g", "rebuild") in findings(lake, "broken", code=3)


def test_a_table_that_waits_for_a_run_is_not_compared(lake):
    lake.edit("podium.yaml", "id < 9", "id < 10")
    assert list(findings(lake, "not tested")) == [("silver.t", "rebuild"), ("gold.g", "rebuild")]


@pytest.fixture
def sums(project):
    """gold.h holds nothing but rounding."""
    silver_project(project, "columns: {k: long, x: double}")
    project.model(
        "gold.g",
        "SELECT k, sum(x) AS total, sum(x)::FLOAT AS rough, avg(x) AS mean "
        "FROM silver.t GROUP BY k",
    )
    project.model(
        "gold.h", "SELECT sum(x) - sum(x + 0.1) + count(*) * 0.1 AS cancels FROM silver.t"
    )
    deliver(project, {"k": 1, "x": 1.000000005}, {"k": 2, "x": 4e9}, {"k": 2, "x": 0.01})
    return project


@pytest.mark.parametrize(
    ("table", "change", "is_rounding"),
    [
        ("gold.g", "nextafter(total, 0) AS total, nextafter(mean, 1e99) AS mean", True),
        ("gold.g", "nextafter(rough, 0::FLOAT) AS rough", True),
        ("gold.h", "cancels + 5e-7 AS cancels", True),
        ("gold.h", "cancels + 1e-4 AS cancels", False),
        ("gold.g", "if(k = 2, total + 0.01, total) AS total", False),
        ("gold.g", "if(k = 1, total + 1e-10, total) AS total", False),
        ("gold.g", "if(k = 1, 'nan'::DOUBLE, mean) AS mean", False),
        ("gold.g", "if(k = 1, NULL, mean) AS mean", False),
        ("gold.g", "nextafter(total, 0) AS total, k + 2 AS k", False),
    ],
)
def test_only_rounding_is_let_pass_in_floats(sums, table, change, is_rounding):
    tamper(sums, table, f"SELECT * REPLACE ({change}) FROM t")
    if is_rounding:
        assert "but for rounding" in findings(sums, "ok")[table, "rebuild"]["detail"]
    else:
        assert list(findings(sums, "broken", code=3)) == [(table, "rebuild")]


@pytest.mark.parametrize(("factor", "code"), [("1.0000000000000004", 0), ("1.000001", 3)])
def test_floats_within_lists_maps_and_structs_are_compared_alike(project, factor, code):
    def nested(x):
        return f"[{{a: {x}, b: 'b'}}, NULL] AS list, MAP {{'m': [{x}, NULL]}} AS map"

    silver_project(project, "columns: {x: double}")
    project.model("gold.g", f"SELECT {nested('sum(x)')} FROM silver.t")
    deliver(project, {"x": 0.5})
    ids = (
        "{list: {__duckdb_field_id: 1, element: {__duckdb_field_id: 3, a: 4, b: 5}},"
        " map: {__duckdb_field_id: 2, key: 6, value: {__duckdb_field_id: 7, element: 8}}}"
    )
    forged = project.folder / "forged.parquet"
    rows = f"SELECT {nested(f'(0.5 * {factor}::DOUBLE)')}"
    duckdb.execute(f"COPY ({rows}) TO '{forged}' (FIELD_IDS {ids})")
    replace_data(project, "gold.g", forged.read_bytes())
    finding = findings(project, "broken" if code else "ok", code)["gold.g", "rebuild"]
    assert ("1 row only in the lake" if code else "but for rounding in 1") in finding["detail"]


def test_a_difference_that_ties_may_explain_says_so(project):
    silver_project(project, "columns: {n: long}")
    project.model("gold.g", "SELECT any_value(n) AS n FROM silver.t")
    deliver(project, {"n": 1}, {"n": 2})
    tamper(project, "gold.g", "SELECT 3 - n AS n FROM t")
    assert "`any_value`" in findings(project, "broken", code=3)["gold.g", "rebuild"]["detail"]


def test_large_terms_in_one_column_excuse_no_wrong_total_in_another(project):
    silver_project(project, "columns: {began: double, ended: double, price: double}")
    project.model("gold.g", "SELECT avg(ended - began) AS took, sum(price) AS paid FROM silver.t")
    deliver(project, *[{"began": 1.7e15, "ended": 1.7e15 + 8, "price": 0.25}] * 100)
    tamper(project, "gold.g", "SELECT took, paid + 0.01 AS paid FROM t")
    assert list(findings(project, "broken", code=3)) == [("gold.g", "rebuild")]
