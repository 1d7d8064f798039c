"""State that a newer Podium wrote is refused by name and left alone, unless it is derived."""

import sqlite3
import struct
from contextlib import closing

import pytest
import xxhash
from support.forgery import edit_metadata
from support.online import shop, view
from support.server import Server
from support.shop import deliver, silver_project

REFUSAL = "a newer Podium wrote it, in format 2; this one knows up to 1"
TABLE_REFUSAL = "a newer Podium wrote it, in format 3; this one knows up to 2"
WRITERS = [
    ["run"],
    ["run", "--full-refresh"],
    ["optimize"],
    ["vacuum", "--retain", "0s", "--yes"],
    ["forget", "bob", "--yes"],
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def busy(tmp_path):
    """It has a table of every kind, and a file to load."""
    project = shop(tmp_path, view("boot", "ann", "phone"), view("boot", "bob"), view("boot", "eve"))
    project.run()
    project.podium("forget", "eve", "--yes")
    project.land("events/2.jsonl", [view("kettle", "bob"), view("kettle", "eve"), "{"])
    return project


def make_newer(project, table):
    newer = {"podium.format-version": "3"}
    edit_metadata(project, table, lambda metadata: metadata["properties"].update(newer))


def test_every_table_has_a_version(busy):
    tables = busy.report("tables", "--all")
    spaces = {table["name"].split(".")[0] for table in tables}
    assert spaces >= {"bronze", "ledger", "silver", "state", "identity", "gold", "online", "meta"}
    for table in tables:
        metadata = busy.folder / table["metadata_location"].removeprefix("file://")
        assert '"podium.format-version":"2"' in metadata.read_text(), table["name"]


@pytest.mark.parametrize(
    "table",
    ["bronze.events", "ledger.events", "state.events", "online.user", "meta.forgotten"],
)
def test_no_command_writes_a_newer_table(busy, table):
    make_newer(busy, table)
    folder = busy.folder / "lake" / table.replace(".", "/")
    before = contents(folder)
    for command in [*WRITERS, ["sql", f"FROM {table}"]]:
        said = busy.podium(*command, code=1).stderr
        assert f"{table}: {TABLE_REFUSAL}" in said, command
        assert "upgrade Podium" in said, command
    assert contents(folder) == before


def test_nothing_is_loaded_past_a_newer_list_of_forgotten_people(busy):
    make_newer(busy, "meta.forgotten")
    busy.run(code=1)
    assert busy.count("bronze.events") == 2


def test_a_newer_catalog(busy):
    with closing(sqlite3.connect(busy.folder / "lake/catalog.db")) as catalog, catalog:
        changed = catalog.execute(
            "UPDATE iceberg_namespace_properties SET property_value = '2' "
            "WHERE catalog_name = 'podium.format-version' AND property_value = '1'"
        )
        assert changed.rowcount == 1
    before = busy.lake_files()
    for command in [*WRITERS, ["tables"], ["serve", "--port", "0"]]:
        assert f"the catalog: {REFUSAL}" in busy.podium(*command, code=1).stderr, command
    assert busy.lake_files() == before


def test_a_catalog_with_no_version_is_of_the_first(busy):
    with closing(sqlite3.connect(busy.folder / "lake/catalog.db")) as catalog, catalog:
        catalog.execute("DELETE FROM iceberg_namespace_properties WHERE catalog_name <> 'podium'")
    busy.run()
    assert busy.count("silver.events") == 3


def test_a_newer_log_waits_for_the_version_that_can_read_it(busy):
    with Server(busy, interval="1h") as server:
        server.collect(view("sandal", "ann"))
    [log] = busy.folder.glob(".podium/wal/events/*.log")
    original = log.read_bytes()
    newer = original[:12] + struct.pack("<I", 2) + original[16:]
    log.write_bytes(newer)
    assert f"{log.name}: {REFUSAL}" in busy.run(code=1).stderr
    assert log.read_bytes() == newer

    log.write_bytes(original)
    busy.run()
    assert busy.count("silver.events WHERE item_id = 'sandal'") == 1


def empty_index_run(original, version):
    """It covers the same files and finds nothing. The version seeds the header's checksum."""
    size, _ = struct.unpack_from("<QQ", original)
    layout = original[24 : 16 + size]
    header = struct.pack("<Q", 0) + layout
    empty = bytes(60)
    checksum = xxhash.xxh3_64_intdigest(empty, xxhash.xxh3_64_intdigest(layout)) % 2**32
    start = struct.pack("<QQ", len(header), xxhash.xxh3_64_intdigest(header, version))
    return start + header + empty + struct.pack("<I", checksum)


@pytest.mark.parametrize(("version", "rows"), [(2, 2), (3, 1)])
def test_an_index_of_another_version_is_rebuilt(project, version, rows):
    """Under our own version the false index is believed, which shows that it is well made."""
    project.index_small_tables()
    deliver(silver_project(project, "key: id, columns: {id: long}"), {"id": 1})
    [run] = (path for path in project.folder.glob(".podium/index/**/*") if path.is_file())
    run.write_bytes(empty_index_run(run.read_bytes(), version))
    deliver(project, {"id": 1})
    assert project.count("silver.t") == rows


@pytest.mark.parametrize(
    ("header", "is_kept"), [("format 1\n", False), ("", True), ("format 2\n", True)]
)
def test_upkeep_ignores_notes_of_a_newer_version(project, header, is_kept):
    deliver(silver_project(project, "columns: {id: long}"), {"id": 1})
    assert (project.folder / ".podium/upkeep/last-round").read_text().startswith("format 1\n")
    unfinished = project.write("lake/silver/t/data/being-written.parquet", b"PAR1")
    project.write(".podium/upkeep/silver.t", f"{header}1 {unfinished.name}\n")
    project.podium("vacuum", "--retain", "0s", "--yes")
    assert unfinished.exists() == is_kept
