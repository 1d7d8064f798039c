"""Queries see the views that a run has published."""

import pytest
from support.server import Server
from support.shop import deliver, silver_project

TABLE = "key: id, order_by: _arrival, columns: {id: long, n: long}"


@pytest.fixture
def total(project):
    silver_project(project, TABLE, gold="v: {view: true}, outer: {view: true}")
    project.model("gold.v", "SELECT sum(n) AS total FROM silver.t")
    project.model("gold.outer", "FROM gold.v")
    deliver(project, {"id": 1, "n": 10})
    return project


def double(project):
    project.edit("models/gold/v.sql", "sum(n)", "2 * sum(n)")


def test_an_edit_shows_only_where_a_run_has_published_it(total):
    double(total)
    assert total.run("--dry-run").tables["gold.v"]["reason"] == "its definition changed"
    total.run("--env", "dev")
    assert total.column("FROM gold.outer") == [10]
    assert total.column("FROM gold.outer", "--env", "dev") == [20]
    total.run()
    assert total.column("FROM gold.outer") == [20]


def test_views_answer_while_the_project_has_a_mistake(total):
    total.model("gold.draft", "selec")
    total.model("gold.v", "selec")
    assert total.column("FROM gold.outer") == [10]
    assert total.report("describe", "gold.v")["kind"] == "view"


def test_the_console_reads_the_published_text(total):
    total.model("gold.v", "SELECT 1 AS total")
    with Server(total, "--read-only") as server:
        assert server.post("/v1/sql", {"query": "FROM gold.outer"}).json()["values"] == [[10]]


def test_time_travel_reads_a_view_as_it_was_then(total):
    [then] = total.column("SELECT now()")
    double(total)
    total.run()
    assert total.rows(f"FROM gold.outer AT (TIMESTAMP => '{then}'), gold.v AS w(n)") == [(10, 20)]
    assert total.column("FROM gold.v", "--as-of", then) == [10]
    total.podium("vacuum", "--retain", "0s", "--yes")
    refused = total.podium("sql", "FROM gold.v", "--as-of", then, code=1)
    assert "meta.views has no snapshot as old as" in refused.stderr


def test_a_new_view_waits_for_a_run_and_a_deleted_one_goes_with_it(total):
    (total.folder / "models/gold/outer.sql").rename(total.folder / "models/gold/other.sql")
    total.edit("podium.yaml", "outer:", "other:")
    assert total.column("FROM gold.outer") == [10]
    assert "not been built yet" in total.podium("sql", "FROM gold.other", code=1).stderr
    total.run()
    assert total.column("FROM gold.other") == [10]
    assert "no table `gold.outer`" in total.podium("sql", "FROM gold.outer", code=1).stderr


def test_a_failed_check_keeps_a_views_last_good_rows_until_they_are_accepted(project):
    silver_project(project, TABLE, gold="v: {view: true, checks: {small: n < 5}}")
    project.model("gold.v", "SELECT n FROM silver.t")
    deliver(project, {"id": 1, "n": 1})
    deliver(project, {"id": 2, "n": 9}, code=3)
    assert project.column("FROM gold.v") == [1]
    project.model("gold.v", "SELECT n + 1 AS n FROM silver.t")
    project.run(code=3)
    assert project.column("FROM gold.v") == [1]

    project.run("--accept", "gold.v")
    deliver(project, {"id": 3, "n": 2})
    assert project.column("FROM gold.v ORDER BY n") == [2, 3, 10]


def test_a_view_that_fails_its_first_check_shows_nothing(total):
    total.edit("podium.yaml", "v: {view: true", "v: {view: true, checks: {small: total < 5}")
    total.run(code=3)
    assert "not been built yet" in total.podium("sql", "FROM gold.outer", code=1).stderr
