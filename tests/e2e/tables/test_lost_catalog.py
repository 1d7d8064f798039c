"""A catalog that has lost a table, or its last commits, costs no file and starts nothing anew."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.forgery import edit_metadata
from support.lake_files import backdate
from support.shop import deliver, silver_project

TABLE = "time: at, columns: {id: long, at: timestamp}"
VACUUM = ("vacuum", "--retain", "0s", "--yes")


def event(day):
    return {"id": day, "at": f"2026-05-{day:02}T12:00:00Z"}


@pytest.fixture
def shop(project):
    silver_project(project, TABLE, source="event_time: at")
    project.model("gold.total", "SELECT count(*) AS n FROM silver.t")
    deliver(project, event(1))
    return project


def catalog_of(project):
    return closing(sqlite3.connect(project.folder / "lake/catalog.db", isolation_level=None))


def take_out(project, space):
    """Gives a function that puts the namespace's tables back."""
    with catalog_of(project) as catalog:
        statement = "DELETE FROM iceberg_tables WHERE table_namespace = ? RETURNING *"
        rows = catalog.execute(statement, [space]).fetchall()

    def put_back():
        with catalog_of(project) as catalog:
            catalog.executemany("INSERT INTO iceberg_tables VALUES (?, ?, ?, ?, ?, ?)", rows)

    return put_back


def aged_files(project, folder="*"):
    files = set(project.folder.glob(f"lake/{folder}/**/*.parquet"))
    for path in project.lake_files():
        backdate(path, 30)
    assert files
    return files


def still_there(files):
    return {path for path in files if path.exists()}


def test_vacuum_keeps_a_table_that_podium_did_not_drop(shop):
    put_back = take_out(shop, "gold")
    files = aged_files(shop, "gold")
    shop.podium(*VACUUM)
    assert still_there(files) == files
    put_back()
    assert shop.rows("FROM gold.total") == [(1,)]


def test_bronze_is_not_started_anew_until_its_folder_is_moved_away(shop):
    take_out(shop, "bronze")
    files = aged_files(shop)
    assert "bronze.t is missing from the catalog" in shop.run(code=1).stderr
    shop.podium(*VACUUM, code=1)
    assert still_there(files) == files
    shutil.move(shop.folder / "lake/bronze/t", shop.folder / "given-up")
    shop.run()
    assert shop.rows("FROM gold.total") == [(1,)]


def test_silver_is_made_again_only_while_bronze_has_all_of_its_rows(shop):
    take_out(shop, "silver")
    deliver(shop, event(9))
    assert shop.count("silver.t") == 2

    shop.edit("podium.yaml", "event_time: at", "event_time: at, retain: 2d")
    deliver(shop, event(10), now="2026-05-10T13:00:00Z")
    assert shop.count("bronze.t") == 2
    put_back = take_out(shop, "silver")
    assert "silver.t is missing from the catalog" in shop.run(code=1).stderr
    put_back()
    assert shop.column("SELECT id FROM silver.t ORDER BY id") == [1, 9, 10]


def test_a_renamed_table_keeps_its_folder_to_itself(shop):
    with catalog_of(shop) as catalog:
        catalog.execute(
            "UPDATE iceberg_tables SET table_namespace = 'kept' WHERE table_namespace = 'gold'"
        )
    assert "gold.total is missing" in deliver(shop, event(2), code=1).stderr
    assert shop.rows("FROM kept.total") == [(1,)]


@pytest.fixture
def restored(shop):
    """Its catalog is from before a second delivery, whose file is gone. Gives the later tables."""
    with catalog_of(shop) as catalog, closing(sqlite3.connect(":memory:")) as backup:
        catalog.backup(backup)
        deliver(shop, event(2))
        later = shop.report("tables", "--all")
        backup.backup(catalog)
    (shop.folder / "landing/t/002.jsonl").unlink()
    return later


def test_an_older_catalog_stops_the_tables_and_names_their_last_commits(shop, restored):
    files = aged_files(shop)
    [bronze] = (table for table in restored if table["name"] == "bronze.t")
    assert bronze["metadata_location"] in shop.podium(*VACUUM, code=1).stderr
    assert "does not have the last commit to" in shop.run(code=1).stderr
    assert still_there(files) == files

    with catalog_of(shop) as catalog:
        catalog.executemany(
            "UPDATE iceberg_tables SET metadata_location = ? "
            "WHERE table_namespace || '.' || table_name = ?",
            [(table["metadata_location"], table["name"]) for table in restored],
        )
    shop.run()
    assert shop.rows("FROM gold.total") == [(2,)]


def test_later_commits_can_be_given_up(shop, restored):
    shutil.rmtree(shop.folder / "lake/.commits")
    deliver(shop, event(3))
    assert shop.column("SELECT id FROM silver.t ORDER BY id") == [1, 3]


def test_a_lake_without_marks_gets_them_from_its_first_writer(shop):
    shutil.rmtree(shop.folder / "lake/.commits")
    shop.run()
    take_out(shop, "bronze")
    assert "bronze.t is missing from the catalog" in shop.run(code=1).stderr


def test_an_emptied_catalog_file_is_no_new_lake(shop):
    for path in shop.folder.glob("lake/catalog.db*"):
        path.write_bytes(b"")
    assert "the catalog knows none of them" in shop.run(code=1).stderr


def test_no_file_goes_while_gc_is_not_enabled(shop):
    edit_metadata(
        shop, "gold.total", lambda table: table["properties"].update({"gc.enabled": "false"})
    )
    deliver(shop, event(2))
    files = aged_files(shop, "gold")
    assert len(files) == 2
    shop.podium(*VACUUM)
    assert still_there(files) == files
