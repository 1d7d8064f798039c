"""Users' SQL means on Spark what it does on DuckDB, or is refused before anything is written."""

import json

import pytest
import spark_expressions as cases
from on_spark import Twins, add_to_config, spark_block
from support.podium import Project, shared

EXPRESSIONS_PER_MODEL = 40


@pytest.fixture
def project(tmp_path):
    table = {"from": "bronze.t", "columns": cases.COLUMNS}
    project = Project(
        tmp_path / "plain",
        f"bronze: {{t: {{files: landing/*}}}}\nsilver: {{t: {json.dumps(table)}}}\n",
    )
    project.land("t.jsonl", cases.ROWS)
    return project


def outputs(expressions):
    """Each is named by its own text, so that a difference shows which it is."""
    return ", ".join(f'{each} AS "{number} {each}"' for number, each in enumerate(expressions))


def test_each_translation_gives_duckdbs_result(project, tmp_path):
    for first in range(0, len(cases.OF_EACH_ROW), EXPRESSIONS_PER_MODEL):
        some = cases.OF_EACH_ROW[first : first + EXPRESSIONS_PER_MODEL]
        project.model(f"gold.rows{first}", f"SELECT id, {outputs(some)} FROM silver.t")
    project.model(
        "gold.groups", f"SELECT ok, {outputs(cases.OF_EACH_GROUP)} FROM silver.t GROUP BY ok"
    )
    for name, query in cases.QUERIES.items():
        project.model(f"gold.{name}", query)
    project.model(
        "gold.own",
        "SELECT id, levenshtein(s, 'Ab') AS gap, current_date AS day FROM silver.t WHERE id = 1",
    )
    project.write(
        "models/gold/own.spark.sql",
        "SELECT t.id, levenshtein(s, 'Ab') gap, current_date() day FROM silver.t WHERE id <=> 1",
    )
    add_to_config(project, "gold: {top: {view: true}}\n")
    project.model("gold.over_view", "FROM gold.top")
    project.env = {"x": "${x}"}

    logs = shared("data/hudi/mor/v8_trips_8i3u1d")
    project.model("gold.merged", f"FROM hudi_scan('{logs}')")

    twins = Twins(project, tmp_path / "mixed")
    twins.mixed.env = project.env
    twins.run()
    assert twins.mixed.rows("FROM gold.own") == [(1, 2, "2026-06-01")]


@pytest.mark.long
def test_what_has_no_translation_is_named_before_anything_is_written(project):
    for number, expression in enumerate(cases.REFUSED):
        project.model(f"gold.m{number}", f"SELECT {expression} AS value FROM silver.t")
    project.model("gold.fine", "SELECT id FROM silver.t")
    project.model("gold.swapped", "SELECT id, n FROM silver.t")
    project.write("models/gold/swapped.spark.sql", "SELECT n AS m, id FROM silver.t")
    add_to_config(project, "gold: {fine: {checks: {odd: 'even(id) > 0'}}}" + spark_block())

    for arguments in (["--dry-run"], []):
        lines = project.run("--engine", "spark", *arguments, code=2).stderr.splitlines()
        for number, words in enumerate(cases.REFUSED.values()):
            [line] = [line for line in lines if f"models/gold/m{number}.sql" in line]
            assert words in line
        assert any("podium.yaml:3" in line and "EVEN(id)" in line for line in lines)
        assert any("swapped.spark.sql" in line and "no column `n`" in line for line in lines)
        assert not any("fine.sql" in line for line in lines)
        assert not (project.folder / "lake").exists()


@pytest.mark.long
def test_a_failed_check_or_job_publishes_nothing(project, tmp_path):
    project.model("gold.checked", "SELECT id, n FROM silver.t")
    project.model("gold.after", "FROM gold.checked")
    project.model("gold.parsed", "SELECT id, doc ->> 'a' AS a FROM silver.t")
    # Spark's `year` is narrower than DuckDB's, which must not hide the changed keys.
    project.model("gold.years", "SELECT id, d, year(d) AS y FROM silver.t")
    project.model("gold.by_year", "SELECT year(d) AS y, count(*) AS n FROM gold.years GROUP BY 1")
    # A sum is stored as a long, and read as a HUGEINT again.
    project.model("gold.sums", "SELECT sum(id) AS total, [sum(id)] AS totals FROM silver.t")
    project.model("gold.twice", "SELECT 2 * total AS total, totals FROM gold.sums")
    settings = "checked: {key: id, checks: {small: n < 100}}"
    add_to_config(
        project, f"gold: {{{settings}, by_year: {{incremental: {{by: y, from: gold.years}}}}}}\n"
    )
    twins = Twins(project, tmp_path / "mixed")
    twins.run("embedded")
    for each in twins:
        each.land("more.jsonl", [{"id": 9, "n": 100, "doc": '{"a": '}])

    result = twins.run(code=1)
    assert result.tables["gold.after"]["status"] == "skipped"
    assert "check `small`: 1 row breaks it" in result.stderr
    assert '{"id":9,"n":100}' in result.stderr
    assert "a Spark job failed" in result.stderr
    assert 'Malformed JSON: {"a":' in result.stderr
    assert "Spark's log is " + str(twins.mixed.folder / ".podium/spark.log") in result.stderr
    assert [twins.mixed.count(name) for name in ("silver.t", "gold.checked", "gold.parsed")] == [
        9,
        8,
        8,
    ]
