"""Runs that overlap, die or move."""

import fcntl
import random
import shutil
import sqlite3
import time

import pytest
from support.forgery import edit_metadata
from support.shop import copy_of, deliver, silver_project

ROWS = 30_000


@pytest.fixture
def busy(project):
    silver_project(project, "key: id, order_by: v, columns: {id: long, v: long}")
    project.model("gold.total", "SELECT count(*) AS n, sum(v) AS v FROM silver.t")
    return project


def land_version(project, version):
    project.land(f"t/{version:03}.jsonl", ({"id": n, "v": version} for n in range(ROWS)))


def assert_whole(project, versions):
    assert project.count("bronze.t") == ROWS * versions
    assert project.rows("FROM gold.total") == [(ROWS, ROWS * versions)]
    assert project.report("verify")["ok"]


def test_runs_at_once_double_nothing(busy):
    for version in (1, 2):
        land_version(busy, version)
        runs = [busy.start("run") for _ in range(3)]
        errors = [run.communicate()[1] for run in runs]
        assert [run.returncode for run in runs] == [0] * 3, errors
    assert_whole(busy, 2)


def test_a_second_writer_is_told_and_a_reader_does_not_wait(busy):
    deliver(busy, {"id": 1, "v": 1})
    with open(busy.folder / "lake/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run" in busy.run("--wait", "0", code=1).stderr
        assert busy.count("silver.t") == 1


def test_a_run_killed_at_any_moment_is_mended_by_the_next(busy):
    dice = random.Random(1)
    land_version(busy, 1)
    started = time.monotonic()
    busy.run()
    one_run = time.monotonic() - started
    for version in range(2, 14):
        land_version(busy, version)
        with busy.start("run") as run:
            time.sleep(dice.uniform(0.1, 1.2) * one_run)
            run.kill()
        assert busy.rows("SELECT count(*), count(DISTINCT v) FROM silver.t") == [(ROWS, 1)]
    busy.run()
    assert_whole(busy, 13)


def test_readers_see_every_row_during_a_full_refresh(busy):
    land_version(busy, 1)
    busy.run()
    for _ in range(3):
        with busy.start("run", "--full-refresh") as run:
            while run.poll() is None:
                assert busy.count("silver.t") == ROWS
        assert run.returncode == 0
    assert [snapshot["rows_added"] for snapshot in busy.report("history", "silver.t")] == [ROWS] * 4


def test_a_copy_works_and_never_touches_the_original(busy, tmp_path):
    deliver(busy, {"id": 1, "v": 1}, {"id": 2, "v": 1})
    deliver(busy, {"id": 1, "v": 2})
    original = {path: path.read_bytes() for path in busy.lake_files()}
    copy = copy_of(busy, tmp_path / "copy")
    assert deliver(copy, {"id": 2, "v": 5}).tables["silver.t"]["action"] == "update"
    assert {path: path.read_bytes() for path in busy.lake_files()} == original

    shutil.rmtree(busy.folder)
    copy.folder = copy.folder.rename(tmp_path / "moved")
    assert copy.rows("FROM silver.t ORDER BY id") == [(1, 2), (2, 5)]
    assert {table["action"] for table in copy.run().tables.values()} == {"none"}
    assert copy.count("bronze.t") == 4
    assert copy.report("verify")["ok"]


def test_a_lost_catalog_or_ledger_stops_the_run_instead_of_starting_over(busy):
    deliver(busy, {"id": 1, "v": 1})
    with sqlite3.connect(busy.folder / "lake/catalog.db") as catalog:
        catalog.execute("DELETE FROM iceberg_tables WHERE table_namespace = 'ledger'")
    catalog.close()
    assert "ledger.t is missing" in busy.run(code=1).stderr
    assert busy.count("bronze.t") == 1
    (busy.folder / "lake/catalog.db").unlink()
    assert "catalog.db is missing" in busy.run(code=1).stderr


def test_a_full_refresh_mends_a_damaged_silver_file(busy):
    deliver(busy, {"id": 1, "v": 1}, {"id": 2, "v": 1})
    [damaged] = busy.folder.glob("lake/silver/t/data/*.parquet")
    damaged.write_bytes(damaged.read_bytes()[:40])
    assert damaged.name in deliver(busy, {"id": 1, "v": 2}, code=1).stderr
    busy.run("--full-refresh")
    assert busy.rows("FROM gold.total") == [(2, 3)]


def test_a_table_of_a_newer_format_is_refused(busy):
    deliver(busy, {"id": 1, "v": 1})
    newer = {"podium.format-version": "3"}
    edit_metadata(busy, "silver.t", lambda metadata: metadata["properties"].update(newer))
    assert "a newer Podium wrote it" in busy.run(code=1).stderr
