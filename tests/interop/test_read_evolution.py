"""Other engines read tables that were evolved, rolled back or written in format version 3."""

from decimal import Decimal

import pytest
from accounts import Accounts, declared
from engines import Podium, PyIceberg, assert_reads_every_table, bag

TABLES = ["silver.merged", "silver.copied"]


@pytest.fixture
def accounts(tmp_path):
    project = Accounts(tmp_path)
    project.open_accounts()
    project.churn()
    return project


def add_setting(project, line):
    project.edit("podium.yaml", "    key: id\n", f"    key: id\n    {line}\n")


def assert_holds(engine, rows):
    for table in TABLES:
        assert bag(declared(engine.rows(table))) == bag(rows), table


def test_evolved_columns_and_partitions(accounts, open_engine):
    engine = open_engine(accounts)
    first = accounts.report("describe", "silver.merged")["snapshot_id"]
    before = accounts.expected()
    add_setting(accounts, "partition: [region]")
    accounts.churn()
    assert_holds(engine, accounts.expected())

    files = {file.file_path for file in PyIceberg(accounts).data_files("silver.merged")}
    accounts.edit("podium.yaml", "[region]", "[area, 'bucket(2, balance)']")
    accounts.edit("podium.yaml", "region: string", "area: {type: string, renamed_from: region}")
    accounts.edit("podium.yaml", "balance: int", "balance: long\n      note: string")
    accounts.edit("podium.yaml", "      op: string\n", "")
    accounts.edit("podium.yaml", "op = 'delete'", "(_data->>'op') = 'delete'")
    accounts.model("gold.regions", "SELECT count(*) AS n FROM silver.merged")
    accounts.churn()
    assert files < {file.file_path for file in PyIceberg(accounts).data_files("silver.merged")}
    kept = ("id", "version", "opened_at", "balance")
    assert_holds(
        engine,
        [
            {name: row[name] for name in kept} | {"area": row["region"], "note": None}
            for row in accounts.expected()
        ],
    )
    assert bag(engine.rows("silver.merged", first)) == bag(before)


def test_widened_decimals_and_floats(project, open_engine):
    project.configure("{}")
    for types in [
        ("DECIMAL(5,2)", "DECIMAL(12,2)", "FLOAT"),
        ("DECIMAL(12,2)", "DECIMAL(30,2)", "DOUBLE"),
    ]:
        project.model("gold.g", "SELECT 1.25::{} AS a, 1.25::{} AS b, 1.25::{} AS c".format(*types))
        project.run()
    assert len(list(project.folder.glob("lake/gold/g/data/*"))) == 1
    exact = Decimal("1.25")
    assert open_engine(project).rows("gold.g") == [{"a": exact, "b": exact, "c": 1.25}]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.long
def test_rollback_and_resume(accounts, open_engine, version):
    engine = open_engine(accounts)
    target = accounts.report("describe", "silver.merged")["snapshot_id"]
    before, regions = accounts.expected(), accounts.expected_regions()
    original = (accounts.folder / "podium.yaml").read_text()
    add_setting(accounts, f"format_version: {version}")
    accounts.edit("podium.yaml", "balance: int", "balance: long\n      note: string")
    accounts.churn()
    undone = accounts.report("describe", "silver.merged")["snapshot_id"]

    accounts.podium("rollback", "silver.merged", target)
    assert bag(engine.rows("silver.merged")) == bag(before)
    assert bag(engine.rows("gold.regions")) == bag(regions)
    assert len(engine.rows("silver.merged", undone)) == len(accounts.expected())

    accounts.configure(original)
    accounts.run("--resume")
    assert_holds(engine, accounts.expected())


def test_version_3_after_an_upgrade(accounts, open_engine):
    add_setting(accounts, "format_version: 3")
    for _ in range(3):
        accounts.churn()
    deletes = PyIceberg(accounts).delete_files("silver.merged")
    assert "PUFFIN" in {file.file_format.name for file in deletes}
    engine = open_engine(accounts)
    assert_holds(engine, accounts.expected())
    assert_reads_every_table(engine, accounts)


def test_rows_keep_their_lineage_when_their_file_is_rewritten(accounts, open_spark):
    def lineage(table):
        found = spark.sql(
            f"SELECT id, version, _row_id, _last_updated_sequence_number FROM {table}"
        )
        return {(id, version): (row_id, last) for id, version, row_id, last in found.collect()}

    add_setting(accounts, "format_version: 3")
    accounts.run()
    spark = open_spark(accounts)
    before = {table: lineage(table) for table in TABLES}
    accounts.churn()
    accounts.churn()
    accounts.podium("optimize")
    assert not PyIceberg(accounts).delete_files("silver.merged")
    for table in TABLES:
        after = lineage(table)
        stayed = before[table].keys() & after.keys()
        assert 150 < len(stayed) < len(after)
        assert all(after[row] == before[table][row] for row in stayed)
        row_ids = {row_id for row_id, _ in after.values()}
        assert len(row_ids - {None}) == len(after)


def test_spark_and_podium_take_turns_with_deletion_vectors(accounts, open_spark):
    add_setting(accounts, "format_version: 3")
    accounts.churn()
    spark = open_spark(accounts)
    spark.sql("DELETE FROM silver.merged WHERE id % 3 = 0")
    left = [row for row in accounts.expected() if row["id"] % 3]
    assert bag(declared(Podium(accounts).rows("silver.merged"))) == bag(left)
    accounts.churn()
    assert_holds(spark, accounts.expected())
