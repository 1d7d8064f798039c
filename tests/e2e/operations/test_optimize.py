"""Compaction, on request and after each run."""

from itertools import pairwise
from pathlib import Path

import duckdb
import pytest
from support.lake_files import live_files, metadata_of
from support.shop import deliver, silver_project

CDC = "key: id, order_by: v, deleted_when: gone, columns: {id: long, v: long, gone: boolean}"


def paths(project, table):
    return [each["file_path"].removeprefix("file://") for each in live_files(project, table)]


def actions(result):
    return {table["action"] for table in result.tables.values()}


@pytest.mark.parametrize("version", [2, 3])
def test_compaction_brings_no_deleted_row_back(project, version):
    silver_project(project.index_small_tables(), f"{CDC}, format_version: {version}")
    project.model("gold.ids", "SELECT list(id ORDER BY id) AS ids FROM silver.t")
    deliver(project, {"id": 1, "v": 1}, {"id": 2, "v": 1})
    deliver(project, {"id": 1, "v": 2, "gone": True})
    deliver(project, {"id": 3, "v": 1})
    assert live_files(project, "silver.t", deletes=True)

    project.podium("optimize")
    (file,) = paths(project, "silver.t")
    assert duckdb.sql(f"SELECT id FROM '{file}' ORDER BY id").fetchall() == [(2,), (3,)]
    assert not live_files(project, "silver.t", deletes=True)
    assert len(paths(project, "bronze.t")) == len(paths(project, "ledger.t")) == 1
    assert actions(project.run()) == {"none"}

    before = project.lake_files()
    assert "Nothing to optimize" in project.podium("optimize").stderr
    assert project.lake_files() == before
    # The index follows the rows, and the tombstone still beats an older version.
    result = deliver(project, {"id": 1, "v": 1}, {"id": 2, "v": 5}, {"id": 3, "v": 1})
    assert result.tables["silver.t"]["action"] == "update"
    assert project.rows("SELECT id, v FROM silver.t ORDER BY id") == [(2, 5), (3, 1)]
    assert project.report("verify")["ok"]


def test_optimize_merges_manifests_and_index_runs(project):
    silver_project(project.index_small_tables(), CDC)
    for number in range(3):
        deliver(project, {"id": number, "v": 1})
    assert len(list(project.folder.glob(".podium/index/silver.t/*/*"))) == 2
    (table,) = project.report("optimize", "silver.t")["tables"]
    assert (table["before"]["manifests"], table["after"]["manifests"]) == (3, 1)
    assert len(list(project.folder.glob(".podium/index/silver.t/*/*"))) == 1
    assert len(paths(project, "bronze.t")) == 3


def grid(project, settings):
    silver_project(project, "columns: {id: long}", gold=f"grid: {{{settings}}}")
    project.model(
        "gold.grid",
        """SELECT i, (hash(i) % 1000)::INT AS x, (hash(i, 1) % 1000)::INT ^ 3 AS y,
                  md5(i::VARCHAR) AS filler
           FROM range(20000) AS t(i)""",
    )
    project.run()
    checksum = "SELECT count(*), bit_xor(hash(grid))::VARCHAR FROM gold.grid AS grid"
    before = project.rows(checksum)
    project.podium("optimize", "gold.grid")
    assert project.rows(checksum) == before
    return paths(project, "gold.grid")


def ranges(files, column):
    query = f"SELECT min({column}), max({column}) FROM read_parquet({files}, filename = true)"
    return sorted(duckdb.sql(query + " GROUP BY filename").fetchall())


def test_sort_orders_rows_within_and_across_files(project):
    files = grid(project, "sort: [x, i], target_file_size: 100KB")
    assert len(files) > 2
    spans = ranges(files, "x")
    assert all(left[1] <= right[0] for left, right in pairwise(spans))
    rows = duckdb.sql(f"SELECT x, i FROM '{files[0]}'").fetchall()
    assert rows == sorted(rows)
    assert "Nothing to optimize" in project.podium("optimize", "gold.grid").stderr


def test_zorder_narrows_both_columns_however_skewed(project):
    files = grid(project, "zorder: [x, y], target_file_size: 30KB")
    assert len(files) >= 16
    for column, value in [("x", 123), ("x", 901), ("y", 27), ("y", 700**3)]:
        hits = [span for span in ranges(files, column) if span[0] <= value <= span[1]]
        assert 0 < len(hits) <= len(files) / 3, (column, value)


def test_a_file_far_past_the_target_is_split(project):
    sizes = [Path(file).stat().st_size for file in grid(project, "target_file_size: 100KB")]
    assert len(sizes) > 2
    assert all(75_000 < size < 200_000 for size in sizes)


def test_optimize_moves_old_files_to_a_new_partitioning(project):
    silver_project(project, "partition: none, columns: {id: long}")
    deliver(project, *({"id": number} for number in range(50)))
    project.edit("podium.yaml", "partition: none", 'partition: ["bucket(4, id)"]')
    project.run()
    project.podium("optimize")
    assert sorted(list(f["partition"].values()) for f in live_files(project, "silver.t")) == [
        [0], [1], [2], [3]
    ]  # fmt: skip
    assert project.count("silver.t") == 50


def test_runs_compact_every_table_by_themselves(project):
    silver_project(
        project,
        "key: id, order_by: v, time: at, columns: {id: long, v: long, at: timestamp}",
        gold="daily: {incremental: {by: day, from: silver.t}}",
    )
    project.model("gold.daily", 'SELECT "at"::DATE AS day, sum(v) AS v FROM silver.t GROUP BY ALL')
    for run in range(1, 19):
        rows = [{"id": id, "v": run, "at": f"2026-05-{id:02}"} for id in (run, run + 1, run + 2)]
        result = deliver(project, *rows, "broken")
        assert "upkeep" not in result.stderr
        if run > 1:
            assert actions(result) == {"update"}
            assert result.tables["silver.t"]["rows_in"] == 4
            assert result.tables["gold.daily"]["rows_written"] == 3
    for table in project.report("health", "--all")["tables"]:
        assert table["data_files"] < 8, table["name"]
    assert len(metadata_of(project, "ledger.t")["snapshots"]) <= 10
    before = project.lake_files()
    assert actions(project.run()) == {"none"}
    assert project.lake_files() == before
    assert project.report("verify")["ok"]


def test_a_run_leaves_files_of_a_million_rows_to_optimize(project):
    model = "big: {incremental: {by: id, from: silver.t}}"
    silver_project(project, "columns: {id: long}", gold=model)
    project.model("gold.big", "SELECT id FROM silver.t, range(1_000_000)")
    for number in range(8):
        deliver(project, {"id": number})
    assert len(paths(project, "silver.t")) < 8
    assert len(paths(project, "gold.big")) == 8
    project.podium("optimize", "gold.big")
    assert len(paths(project, "gold.big")) == 1


def test_mistakes_are_explained(project):
    silver_project(project, "zorder: [id, nope], columns: {id: long}")
    assert "nope" in project.podium("optimize", code=2).stderr
    silver_project(project, "columns: {id: long}")
    deliver(project, {"id": 1})
    assert "did you mean" in project.podium("optimize", "silver.tt", code=2).stderr
