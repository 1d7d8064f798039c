"""Tables that do not read each other are built at the same time, to the same end."""

import re

import pytest
from support.podium import NOW, Project, any_order
from support.shop import deliver, silver_project


def at_once(project, tables):
    project.env["PODIUM_TABLES_AT_ONCE"] = str(tables)
    return project


def outcomes(result):
    return [(name, it["status"], it["rows_written"]) for name, it in result.tables.items()]


def test_the_shop_comes_out_as_it_does_in_turn(tmp_path):
    shops = [at_once(Project(tmp_path / str(tables)), tables) for tables in (1, 4)]
    reports = []
    for shop in shops:
        shop.podium("init", "--events", 3000, "--days", 3, "--now", NOW)
        last = max(shop.folder.glob("landing/events/*"))
        held_back = last.rename(shop.folder / last.name)
        first = outcomes(shop.run())
        held_back.rename(last)
        reports.append((first, outcomes(shop.run())))
    assert reports[0] == reports[1]
    for table, _, _ in reports[0][0]:
        if not table.startswith("bronze."):
            in_turn, side_by_side = (any_order(shop.sql(f"FROM {table}")) for shop in shops)
            assert in_turn == side_by_side, table


def test_a_failure_stops_only_the_tables_that_read_it(project):
    silver_project(at_once(project, 4), "columns: {n: long}", gold="b: {checks: {few: n < 0}}")
    project.model("gold.a", "SELECT error('no ' || n)::INT AS n FROM silver.t")
    for name, source in dict(
        b="silver.t", c="silver.t", d="gold.a", e="gold.b", f="gold.c"
    ).items():
        project.model(f"gold.{name}", f"SELECT n + 1 AS n FROM {source}")
    tables = deliver(project, {"n": 1}, code=None).tables
    assert [(name, it["status"]) for name, it in tables.items()][2:] == [
        ("gold.a", "failed"),
        ("gold.b", "blocked"),
        ("gold.c", "done"),
        ("gold.d", "skipped"),
        ("gold.e", "skipped"),
        ("gold.f", "done"),
    ]
    assert project.column("FROM gold.f") == [3]


def test_each_thread_has_its_own_views_and_all_published_views_are_recorded(project):
    views = [f"v{n}" for n in range(8)]
    gold = ", ".join(f"{view}: {{view: true}}" for view in views)
    silver_project(at_once(project, 4), "columns: {n: long}", gold=gold)
    for view in views:
        project.model(f"gold.{view}", f"SELECT n + {view[1]} AS n FROM silver.t")
        project.model(f"gold.of_{view}", f"SELECT sum(n) AS n FROM gold.{view}")
    project.env["PODIUM_TRACE_SQL"] = "1"
    run = deliver(project, {"n": 10})
    assert len(set(re.findall(r"podium_worker_\d+", run.stderr))) > 1
    both = " UNION ALL ".join(f"FROM gold.{view}, gold.of_{view} AS o(m)" for view in views)
    assert sorted(project.rows(both)) == [(n, n) for n in range(10, 18)]


def test_a_table_waits_for_one_that_it_reads_through_a_view_that_is_not_selected(project):
    silver_project(at_once(project, 4), "columns: {n: long}", gold="v: {view: true}")
    project.model("gold.v", "FROM silver.t")
    project.model("gold.total", "SELECT sum(n) AS n FROM gold.v")
    deliver(project, {"n": 1})
    project.land("t/more.jsonl", [{"n": 2}])
    project.run("--select", "bronze.t,silver.t,gold.total")
    assert project.column("FROM gold.total") == [3]


@pytest.mark.parametrize(("rows", "status"), [(12_000_000, "done"), (90_000_000, "failed")])
def test_models_that_each_fit_the_memory_limit_do_not_fail_each_other(project, rows, status):
    silver_project(at_once(project, 3), "columns: {n: long}")
    project.edit("podium.yaml", "bronze:\n", "memory_limit: 500MB\nbronze:\n")
    for name in "abc":
        # A list cannot spill.
        query = f"SELECT len(list(n + range)) AS n FROM silver.t, range({rows})"
        project.model(f"gold.{name}", query)
    tables = deliver(project, {"n": 1}, code=None).tables
    assert [tables[f"gold.{name}"]["status"] for name in "abc"] == [status] * 3
