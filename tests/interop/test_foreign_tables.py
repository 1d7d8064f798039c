"""Podium reads the tables that other engines write, or refuses them by name."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engines import Podium, PyIceberg, bag
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType
from support.podium import shared


@pytest.fixture
def lake(project):
    project.configure("lake: lake")
    project.model("gold.one", "SELECT 1 AS id")
    project.run()
    return project


@pytest.fixture
def pyiceberg(lake):
    engine = PyIceberg(lake)
    engine.catalog.create_namespace("theirs")
    return engine


@pytest.fixture
def spark(lake, open_spark):
    engine = open_spark(lake)
    engine.sql("CREATE NAMESPACE theirs")
    return engine


def assert_reports_agree(project, name, rows):
    table = PyIceberg(project).table(name)
    assert {each["name"]: each["rows"] for each in project.report("tables")}[name] == rows
    columns = project.report("describe", name)["columns"]
    assert [column["name"] for column in columns] == [each.name for each in table.schema().fields]
    history = [(each["snapshot_id"], each["operation"]) for each in project.report("history", name)]
    assert history == [
        (each.snapshot_id, each.summary.operation.value) for each in table.snapshots()
    ]


def assert_refused(project, table, feature):
    """The refusal gives no rows, names the feature and leaves the rest of the lake working."""
    result = project.podium("sql", f"SELECT * FROM {table}", "--format", "jsonl", code=1)
    assert result.stdout == ""
    assert table in result.stderr
    assert feature in result.stderr
    listing = project.podium("tables")
    assert "gold.one" in listing.stdout
    assert feature in listing.stderr
    project.run()


def test_pyiceberg_table(lake, pyiceberg):
    schema = pa.schema(
        {
            "id": pa.int32(),
            "at": pa.timestamp("us", "UTC"),
            "name": pa.string(),
            "ratio": pa.float32(),
            "price": pa.decimal128(9, 2),
            "clock": pa.time64("us"),
            "digest": pa.binary(2),
            "tags": pa.list_(pa.string()),
            "place": pa.struct({"city": pa.string(), "codes": pa.list_(pa.int64())}),
            "counts": pa.map_(pa.string(), pa.int64()),
        }
    )
    rows = [
        {
            "id": id,
            "at": datetime(1969, 12, 30 + id % 2, tzinfo=UTC),
            "name": f"né {id}",
            "ratio": id / 4,
            "price": Decimal(f"-{id}.25"),
            "clock": time(id, 30),
            "digest": bytes([id, 255]),
            "tags": ["a", None][:id],
            "place": {"city": "Köln", "codes": [id]},
            "counts": [("k", id)],
        }
        for id in range(6)
    ]
    rows.append(dict.fromkeys(rows[0]) | {"id": 6})
    table = pyiceberg.catalog.create_table("theirs.things", schema)
    assert Podium(lake).rows("theirs.things") == []
    with table.update_spec() as spec:
        spec.add_field("at", DayTransform()).add_field("id", BucketTransform(2))
    table.append(pa.Table.from_pylist(rows, schema))
    table.delete("id = 3")
    del rows[3]
    for row in rows:  # `podium sql` exports a time of day as text.
        row["clock"] = row["clock"] and row["clock"].isoformat()
    assert bag(Podium(lake).rows("theirs.things")) == bag(rows)

    with table.update_schema() as update:
        update.rename_column("name", "title").delete_column("clock")
        update.update_column("id", LongType()).update_column("ratio", DoubleType())
        update.update_column("price", DecimalType(30, 2))
    with table.update_schema() as update:
        update.add_column("name", StringType()).add_column(("place", "zip"), StringType())
    for row in rows:
        del row["clock"]
        row["title"], row["name"] = row["name"], None
        row["place"] = row["place"] and row["place"] | {"zip": None}
    rows.append(rows[0] | {"id": 2**40, "name": "new", "price": Decimal("1" * 28 + ".00")})
    table.append(pa.Table.from_pylist(rows[-1:], table.schema().as_arrow()))

    assert bag(Podium(lake).rows("theirs.things")) == bag(rows)
    assert_reports_agree(lake, "theirs.things", len(rows))
    described = lake.report("describe", "theirs.things")
    assert described["partition"] == ["day(at)", "bucket(2, id)"]
    assert described["columns"][0]["type"] == "long"


def test_awkward_names(lake, pyiceberg):
    """Writers respell such names in Parquet, where only their field ids stay the same."""
    rows = pa.table({"a b": [1], "s": [{"ok": 2, "x y": 3}], "l": [[{"ok": 4, "1-a": 5}]]})
    pyiceberg.catalog.create_table("theirs.t", rows.schema).append(rows)
    assert Podium(lake).rows("theirs.t") == rows.to_pylist()


def test_nested_fields_that_were_renamed_moved_or_replaced(lake, pyiceberg):
    members = {"a": 1, "b": 2, "gone": 3}
    rows = pa.table({"s": [members], "l": [[members]], "only": [{"gone": 4}]})
    table = pyiceberg.catalog.create_table("theirs.t", rows.schema)
    table.append(rows)
    for parent in ("s", "l.element"):
        table.update_schema().rename_column(f"{parent}.a", "c").commit()
        table.update_schema().rename_column(f"{parent}.b", "a").commit()
    table.update_schema().delete_column("s.gone").move_first("s.a").commit()
    table.update_schema().add_column(("s", "gone"), LongType()).commit()
    table.update_schema().add_column(("only", "new"), LongType()).commit()
    table.update_schema().delete_column("only.gone").commit()
    assert Podium(lake).rows("theirs.t") == [
        {
            "s": {"a": 2, "c": 1, "gone": None},
            "l": [{"c": 1, "a": 2, "gone": 3}],
            "only": {"new": None},
        }
    ]


def test_spark_table_with_row_level_changes(lake, spark):
    for statement in [
        """CREATE TABLE theirs.things (
             id int, day date, wall timestamp_ntz, name string, ratio float, price decimal(9,2),
             tags array<struct<k: string, v: int>>, counts map<string, array<int>>)
           PARTITIONED BY (month(day), truncate(1, name))
           TBLPROPERTIES ('write.delete.mode' = 'merge-on-read',
                          'write.update.mode' = 'merge-on-read')""",
        """INSERT INTO theirs.things
           SELECT id, date_add('1969-12-20', int(id)), timestamp_ntz'1500-01-01 01:02:03',
                  concat(if(id % 2 = 0, '/', 'é'), id), id / 4, id * 1.25,
                  array(named_struct('k', 'a', 'v', id), NULL), map('k', array(id))
           FROM range(30)""",
        "DELETE FROM theirs.things WHERE id % 5 = 0",
        "ALTER TABLE theirs.things RENAME COLUMN name TO title",
        "ALTER TABLE theirs.things ALTER COLUMN id TYPE bigint",
        "ALTER TABLE theirs.things ALTER COLUMN ratio TYPE double",
        "ALTER TABLE theirs.things ALTER COLUMN tags.element.v TYPE bigint",
        "ALTER TABLE theirs.things ADD COLUMN name string FIRST",
        "ALTER TABLE theirs.things DROP PARTITION FIELD month(day)",
        "UPDATE theirs.things SET name = 'updated', id = id + 10000000000 WHERE id % 7 = 0",
    ]:
        spark.sql(statement)
    assert PyIceberg(lake).delete_files("theirs.things")

    rows = Podium(lake).rows("theirs.things")
    assert bag(rows) == bag(spark.rows("theirs.things"))
    ids = [id + 10**10 * (id % 7 == 0) for id in range(30) if id % 5]
    assert sorted(row["id"] for row in rows) == sorted(ids)
    assert_reports_agree(lake, "theirs.things", len(ids))


@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_refuses_spark_table(lake, spark, file_format):
    spark.sql(f"""CREATE TABLE theirs.t TBLPROPERTIES ('write.format.default' = '{file_format}')
                  AS SELECT id, named_struct('a', id) AS s FROM range(0, 4, 1, 1)""")
    assert_refused(lake, "theirs.t", file_format.upper())


def test_imported_files_are_read_through_the_name_mapping(lake, pyiceberg, tmp_path):
    rows = pa.table({"id": [1, 2], "places": [[{"city": "Oslo", "zip": 1}], None]})
    pq.write_table(rows, tmp_path / "plain.parquet")
    table = pyiceberg.catalog.create_table("theirs.t", rows.schema)
    table.add_files([f"file://{tmp_path}/plain.parquet"])
    table.append(rows.slice(0, 1))
    with table.update_schema() as update:
        update.rename_column("id", "number")
        update.rename_column("places.element.city", "town")
    oslo = (1, [{"town": "Oslo", "zip": 1}])
    assert lake.rows("SELECT number, places FROM theirs.t ORDER BY 1") == [oslo, oslo, (2, None)]


@pytest.mark.parametrize("drops_table", [True, False])
def test_a_model_follows_a_file_that_is_imported_again(lake, pyiceberg, tmp_path, drops_table):
    def write(ids):
        rows = pa.table({"id": ids, "name": [f"n{each}" for each in ids]})
        pq.write_table(rows, tmp_path / "plain.parquet")
        table = pyiceberg.catalog.create_table_if_not_exists("theirs.t", rows.schema)
        table.add_files([f"file://{tmp_path}/plain.parquet"])

    def deliver(number):
        lake.land(f"t/{number}.jsonl", [{"id": number}])
        return lake.run().tables["gold.named"]["action"]

    lake.index_small_tables().configure("""
        bronze: {t: {files: landing/t/*}}
        silver: {t: {from: bronze.t, columns: {id: long}}}
    """)
    lake.model("gold.named", "SELECT id, name FROM silver.t JOIN theirs.t USING (id)")
    write([1, 2, 3])
    deliver(1)
    assert deliver(2) == "update"

    if drops_table:
        pyiceberg.catalog.drop_table("theirs.t")
    else:
        pyiceberg.table("theirs.t").delete()
    write([4, 3, 2])
    lake.run()
    assert deliver(4) == "update"
    assert lake.rows("FROM gold.named ORDER BY id") == [(2, "n2"), (4, "n4")]


def register(project, metadata):
    """Adds a public table as `theirs.t`. Its paths are relative, and start with `data/`."""
    (project.folder / "data").symlink_to(shared("data/iceberg/data"))
    (path,) = project.folder.glob(f"data/{metadata}.metadata.json")
    with closing(sqlite3.connect(project.folder / "lake/catalog.db")) as catalog, catalog:
        catalog.execute(
            "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name,"
            " metadata_location) VALUES ('podium', 'theirs', 't', ?)",
            [f"file://{path}"],
        )


def test_public_table_with_position_deletes_and_three_schemas(lake):
    register(lake, "iceberg/generated_spec2_0_001/pyspark_iceberg_table/metadata/v9")
    results = shared("data/iceberg/data/iceberg/generated_spec2_0_001/expected_results")
    expected = pq.read_table(results / "last/data", coerce_int96_timestamp_unit="us").to_pylist()
    assert len(expected) == 6592
    assert bag(Podium(lake).rows("theirs.t")) == bag(expected)


def test_public_table_with_two_deletion_vectors_in_one_file(lake):
    register(lake, "persistent/multi_blob_deletion_vectors/*/*/*/metadata/00003-*")
    assert lake.rows("FROM theirs.t ORDER BY id") == [(1, "first"), (3, "first"), (5, "second")]


def test_public_table_with_evolved_partitions(lake):
    register(lake, "persistent/hive_partitioned_table/metadata/v4")
    assert lake.rows("SELECT event_date, user_id, event_type FROM theirs.t ORDER BY ALL") == [
        ("2024-01-01", 12345, "click"),
        ("2024-01-02", 67890, "purchase"),
        ("2024-01-03", 13579, "view"),
        ("2024-01-03", 24680, "click"),
        ("2024-01-04", 86420, "view"),
        ("2024-01-04", 97531, "purchase"),
    ]


@pytest.mark.parametrize("version", ["00003-*", "00004-*"], ids=["v1", "v3 over v1"])
def test_public_table_of_version_1(lake, version):
    register(lake, f"persistent/iceberg_v1_repro/repro/merch_v1/metadata/{version}")
    assert lake.rows("SELECT id, league, ats_qty FROM theirs.t ORDER BY id") == [
        (2, "nba", 20),
        (3, "mlb", 30),
        (4, "nhl", 40),
        (6, "nba", 60),
    ]


def test_public_table_with_equality_deletes(lake):
    register(lake, "persistent/equality_deletes/*/*/mytable/metadata/v7")
    assert lake.rows("SELECT id, name FROM theirs.t ORDER BY id") == [(4, "d"), (5, "e")]
