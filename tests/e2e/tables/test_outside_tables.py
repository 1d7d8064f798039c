"""Public Iceberg, Delta and Hudi tables give the rows that their SOURCE.md lists."""

import json
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest
from support.podium import shared
from support.shop import deliver, silver_project

PERSISTENT = "data/iceberg/data/persistent"
PEOPLE = [(1, "Alice", False), (2, "Bob", False), (3, "Carol", True), (4, "Diana", True)]


@pytest.fixture
def empty(project):
    project.configure("lake: lake")
    return project


def scan(kind, path):
    return f"{kind}_scan('{shared(path)}')"


def assert_same_rows(project, found, expected):
    assert project.column(f"SELECT count(*) FROM (FROM {found} EXCEPT ALL {expected})") == [0]
    assert project.count(found) == project.count(f"({expected})")


DELTA_ROWS = {
    "basic-with-inserts-deletes-checkpoint": 41,
    "data-reader-partition-values": 3,
    "dv-partitioned-with-checkpoint": 35,
    "dv-with-columnmapping": 35,
    "multi-part-checkpoint": 31,
    "table-with-columnmapping-mode-id": 6,
    "table-with-columnmapping-mode-name": 6,
    "v2-checkpoint-parquet": 10,
}


@pytest.mark.parametrize("name", DELTA_ROWS)
def test_delta(empty, name):
    found = scan("delta", f"data/delta/{name}/delta")
    columns = "*"
    if name == "data-reader-partition-values":
        # The published expectation has this column wrong.
        instant = "if(as_int IS NULL, NULL, TIMESTAMPTZ '2021-09-08 11:11:11+00')"
        columns = f"* REPLACE ({instant} AS as_timestamp)"
    files = shared(f"data/delta/{name}/expected")
    assert_same_rows(empty, found, f"SELECT {columns} FROM read_parquet('{files}/*.parquet')")
    assert empty.count(found) == DELTA_ROWS[name]


def test_iceberg_with_position_deletes(empty):
    folder = "data/iceberg/data/iceberg/generated_spec2_0_001"
    found = scan("iceberg", f"{folder}/pyspark_iceberg_table")
    files = shared(f"{folder}/expected_results/last/data")
    assert_same_rows(empty, found, f"FROM read_parquet('{files}/*.parquet')")
    assert empty.count(found) == 6592


A, D, E = (1, "a", "2025-01-01"), (4, "d", "2025-01-04"), (5, "e", "2025-01-05")
LEAGUES = [(2, "nba", 20), (3, "mlb", 30), (4, "nhl", 40), (6, "nba", 60)]
OLD = (True, 342342, -(2**63), Decimal("12345.00"), "2003-10-20", "HELLO")
MERCH = "iceberg_v1_repro/repro/merch_v1"
ICEBERG = {
    "equality_deletes/warehouse/mydb/mytable": ("id, name, bir", [D, E]),
    "equality_deletes/warehouse/mydb/mytable_partitioned": ("id, name, bir", [A, D, E]),
    "equality_delete_cross_partition/warehouse/ns/t": (
        "part, key, val",
        [(0, 999, "p0-k999"), (1, 100, "p1-k100"), (1, 888, "p1-k888")],
    ),
    "hive_partitioned_table": (
        "event_date, user_id, event_type",
        [
            ("2024-01-01", 12345, "click"),
            ("2024-01-02", 67890, "purchase"),
            ("2024-01-03", 13579, "view"),
            ("2024-01-03", 24680, "click"),
            ("2024-01-04", 86420, "view"),
            ("2024-01-04", 97531, "purchase"),
        ],
    ),
    MERCH: ("id, league, ats_qty", LEAGUES),
    f"{MERCH}/metadata/00003-8d01e4aa-d143-49c9-898e-b5e477577b70.metadata.json": (
        "id, league, ats_qty",
        LEAGUES,
    ),
    "name_mapping/warehouse_1/mydb/t1": ("count(a), count(b)", [(10000, 0)]),
    "name_mapping/warehouse_1/mydb/t1/metadata/v3.metadata.json": (
        "count(a), count(b)",
        [(10000, 10000)],
    ),
    "add_columns_with_defaults/default.db/add_columns_with_defaults": (
        "col_boolean, col_integer, col_long, col_decimal, col_date, col_string",
        [(False, 453243, 328725092345834, Decimal("3423434.23"), "0011-03-05", "World"), OLD, OLD],
    ),
    "multi_blob_deletion_vectors/warehouse/default/multi_blob_deletion_vectors": (
        "id, source",
        [(1, "first"), (3, "first"), (5, "second")],
    ),
}


@pytest.mark.parametrize("name", ICEBERG)
def test_iceberg(empty, name):
    columns, rows = ICEBERG[name]
    found = scan("iceberg", f"{PERSISTENT}/{name}")
    assert empty.rows(f"SELECT {columns} FROM {found} ORDER BY ALL") == rows
    assert empty.sql(f"FROM {found} LIMIT 2")


def test_a_delta_log_that_undercounts_a_file_with_deletes_is_refused(project):
    silver_project(project, "key: id, order_by: v, publish: [delta], columns: {id: int, v: int}")
    deliver(project, *({"id": id, "v": 1} for id in range(100)))
    deliver(project, *({"id": id, "v": 2} for id in range(90, 100)))
    table = "delta_scan('lake/silver/t')"
    assert project.count(table) == 100
    last = max(project.folder.glob("lake/silver/t/_delta_log/*.json"))
    project.edit(last, 'numRecords\\":100', 'numRecords\\":50')
    assert "deletes a row past the end" in project.podium("sql", f"FROM {table}", code=1).stderr


def fares(text):
    return [(f"rider-{word[0]}", Decimal(word[2:])) for word in text.split()]


HUDI = {
    "cow/v6_simplekeygen_nonhivestyle": ("id, name, isActive", PEOPLE),
    "cow/v8_complexkeygen_hivestyle": ("id, name, isActive", PEOPLE),
    "cow/v6_simplekeygen_nonhivestyle_overwritetable": (
        "id, name, isActive",
        [(4, "Diana", False)],
    ),
    "mor/v6_simplekeygen_nonhivestyle": ("id, name, isActive", PEOPLE),
    "mor/v6_trips_8i3d": ("rider, fare", fares("E:93.5 F:34.15 G:43.4 I:41.06 J:17.85")),
    "mor/v8_trips_8i3u1d": ("rider, fare", fares("A:0 C:27.7 D:33.9 E:93.5 G:0 I:41.06")),
}


@pytest.mark.parametrize("name", HUDI)
def test_hudi(empty, name):
    columns, rows = HUDI[name]
    found = scan("hudi", f"data/hudi/{name}")
    assert empty.rows(f"SELECT {columns} FROM {found} ORDER BY ALL") == rows
    assert len(empty.sql(f"FROM {found}")) == len(rows)


@pytest.mark.parametrize("kind", ["cow", "mor"])
def test_hudi_version_9(empty, kind):
    found = empty.sql(f"FROM {scan('hudi', f'data/hudi/{kind}/v9_txns_simple_nometa')}")
    rows = {int(row["txn_id"][4:]): row for row in found}
    assert (len(found), sorted(rows)) == (12, [1, 3, 7, 8, *range(11, 19)])
    assert len(rows[1]) == 13
    assert (rows[1]["txn_type"], rows[7]["fee_amount"]) == ("reversal", 75)
    assert sorted(id for id, row in rows.items() if row["region"] == "eu") == [11, 12, 18]


def copy(project, path):
    return shutil.copytree(shared(path), project.folder / "theirs")


def test_hudi_logs_give_the_rows_that_their_compaction_did(empty):
    """The compaction at 135839895 is Hudi's own merge of the Avro logs before it."""
    timeline = copy(empty, "data/hudi/mor/v9_txns_simple_nometa") / ".hoodie/timeline"

    def rows_before(instant):
        for path in timeline.glob("2*"):
            if path.name >= instant:
                path.unlink()
        return empty.sql("FROM hudi_scan('theirs') ORDER BY txn_id")

    compacted = rows_before("20260307135840")
    assert "reversal" in [row["txn_type"] for row in compacted]
    assert rows_before("20260307135839895") == compacted


def test_hudi_parquet_logs_give_the_rows_of_the_copy_on_write_twin(empty):
    """The two were written in different time zones."""
    merged, copied = (
        f"SELECT * EXCLUDE timestampField FROM {scan('hudi', f'data/hudi/{name}')}"
        for name in ["mor/v6_simplekeygen_nonhivestyle", "cow/v6_simplekeygen_nonhivestyle"]
    )
    assert_same_rows(empty, f"({merged})", copied)


def assert_refused(project, kind, words):
    result = project.podium("sql", f"FROM {kind}_scan('theirs')", code=1)
    assert (result.stdout, words in result.stderr) == ("", True), result.stderr


@pytest.mark.parametrize(
    ("protocol", "words"),
    [
        ({"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}, "`catalogManaged`"),
        ({"minReaderVersion": 4}, "reader version 4"),
    ],
)
def test_unknown_delta_features_are_refused(empty, protocol, words):
    log = copy(empty, "data/delta/multi-part-checkpoint/delta") / "_delta_log"
    (log / f"{2:020}.json").write_text(json.dumps({"protocol": protocol}))
    assert_refused(empty, "delta", words)


def test_a_gap_in_a_delta_log_is_refused(empty):
    log = copy(empty, "data/delta/dv-with-columnmapping/delta") / "_delta_log"
    (log / f"{12:020}.json").unlink()
    assert_refused(empty, "delta", "lacks version 12")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("hoodie.table.version=10", "version 10"),
        ("hoodie.table.base.file.format=ORC", "ORC"),
        ("hoodie.compaction.payload.class=com.example.Mine", "com.example.Mine"),
        ("hoodie.record.merge.mode=CUSTOM", "CUSTOM"),
        ("hoodie.datasource.write.drop.partition.columns=true", "drop.partition.columns"),
    ],
)
def test_unknown_hudi_features_are_refused(empty, setting, words):
    properties = copy(empty, "data/hudi/mor/v6_trips_8i3d") / ".hoodie/hoodie.properties"
    properties.write_text(f"{properties.read_text()}\n{setting}\n")
    assert_refused(empty, "hudi", words)


def test_a_hudi_table_that_lost_its_log_file_is_refused(empty):
    (log,) = copy(empty, "data/hudi/mor/v6_trips_8i3d").glob("city=*/.*.log.*[0-9]")
    log.unlink()
    assert_refused(empty, "hudi", "hidden files")


def test_any_statement_and_any_path_may_name_one(empty):
    copy(empty, "data/delta/v2-checkpoint-parquet/delta").rename(empty.folder / "it's (x)")
    query = "PIVOT (SELECT id % 2 AS odd FROM DELTA_SCAN('it''s (x)')) ON odd"
    assert empty.sql(query) == [{"0": 5, "1": 5}]


def test_a_wrong_call_says_what_to_try(empty):
    assert_refused(empty, "delta", "_delta_log/")
    assert "in quotes" in empty.podium("sql", "FROM hudi_scan(1 + 1)", code=1).stderr


def test_a_scan_of_podiums_own_table_never_reads_a_commit_that_failed(project):
    silver_project(project, "key: id, columns: {id: long}")
    deliver(project, {"id": 1})
    folder = project.folder / "lake/silver/t/metadata"
    first = max(folder.glob("*.metadata.json"))
    deliver(project, {"id": 2})
    last = max(folder.glob("*.metadata.json"))
    number = int(last.name.split("-")[0])
    query = "SELECT id FROM iceberg_scan('lake/silver/t') ORDER BY id"

    # One commit lost to the last, and another died after it.
    shutil.copy(first, folder / f"{number:05}-00000000-lost.metadata.json")
    assert project.column(query) == [1, 2]
    shutil.copy(first, folder / f"{number + 1:05}-00000000-died.metadata.json")
    assert "may be of a commit that failed" in project.podium("sql", query, code=1).stderr
    assert project.count(f"iceberg_scan('{last}')") == 2


def test_a_scan_never_reads_a_file_that_the_catalog_beside_it_does_not_name(empty):
    folder = empty.folder / "warehouse/hr/people"
    shutil.copytree(
        shared(f"{PERSISTENT}/add_columns_with_defaults/default.db/add_columns_with_defaults"),
        folder,
    )
    (folder / "metadata/version-hint.text").unlink(missing_ok=True)
    last = max(folder.glob("metadata/*.metadata.json"))
    empty.write("warehouse/other.db", "no database")
    with closing(sqlite3.connect(empty.folder / "warehouse/catalog.db")) as catalog, catalog:
        catalog.execute(
            "CREATE TABLE iceberg_tables AS SELECT ? AS metadata_location", [last.as_uri()]
        )
    query = "FROM iceberg_scan('warehouse/hr/people')"
    assert empty.count(f"({query})") == 3
    shutil.copy(last, folder / "metadata/09999-died.metadata.json")
    assert "may be of a commit that failed" in empty.podium("sql", query, code=1).stderr
