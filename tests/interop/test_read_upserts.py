"""Other engines read tables that have been upserted, evolved and moved."""

import operator
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from accounts import Accounts, declared
from engines import Condition, PyIceberg, assert_filters_lose_nothing, assert_reads_every_table, bag

TABLES = ["silver.merged", "silver.copied"]


@pytest.fixture(scope="module")
def churned(tmp_path_factory):
    """`past` holds, for each run, the rows expected then and each table's snapshot."""
    project = Accounts(tmp_path_factory.mktemp("churned"))
    project.open_accounts()
    project.past = []
    engine = PyIceberg(project)
    for _ in range(14):
        project.churn()
        snapshots = {name: engine.table(name).current_snapshot().snapshot_id for name in TABLES}
        project.past.append((project.expected(), snapshots))
    return project


@pytest.fixture
def accounts(tmp_path):
    project = Accounts(tmp_path / "accounts")
    project.open_accounts()
    project.churn()
    return project


@pytest.mark.long
def test_delete_files_get_folded(tmp_path, open_engine):
    """Deletes alone add no data files, so no compaction comes first."""
    project = Accounts(tmp_path)
    project.open_accounts()
    for id in range(9):
        project.send([project.change(id, "delete")])
    sizes = [file.record_count for file in PyIceberg(project).delete_files("silver.merged")]
    assert sorted(sizes) == [1, 8]
    assert bag(declared(open_engine(project).rows("silver.merged"))) == bag(project.expected())


def test_only_merge_on_read_has_delete_files(churned):
    engine = PyIceberg(churned)
    assert engine.delete_files("silver.merged")
    files = engine.data_files("silver.merged")
    assert sum(file.record_count for file in files) > len(churned.expected())

    assert not engine.delete_files("silver.copied")
    files = engine.data_files("silver.copied")
    assert sum(file.record_count for file in files) == len(churned.expected())


def test_rows_after_many_upserts_and_deletes(churned, open_engine):
    engine = open_engine(churned)
    assert_reads_every_table(engine, churned)
    for table in TABLES:
        assert bag(declared(engine.rows(table))) == bag(churned.expected()), table
    assert bag(engine.rows("gold.regions")) == bag(churned.expected_regions())


@pytest.mark.parametrize("table", TABLES)
def test_time_travel(churned, open_engine, table):
    engine = open_engine(churned)
    for expected, snapshots in churned.past[::4]:
        assert bag(declared(engine.rows(table, snapshots[table]))) == bag(expected)


def test_filters_apply_deletes(churned, open_engine):
    february = datetime(2026, 2, 1, tzinfo=UTC)
    conditions = [Condition("id", operator.eq, each["id"]) for each in churned.sent[-6:]]
    conditions += [Condition("opened_at", each, february) for each in (operator.lt, operator.ge)]
    conditions += [Condition("version", operator.lt, 1), Condition("region", operator.eq, "east")]
    engine = open_engine(churned)
    assert_filters_lose_nothing(engine, "silver.merged", churned.expected(), conditions)


def test_count_from_metadata_allows_for_deletes(churned, open_spark):
    count = open_spark(churned).sql("SELECT count(*) FROM silver.merged").first()[0]
    assert count == len(churned.expected())
    assert PyIceberg(churned).table("silver.merged").scan().count() == len(churned.expected())


@pytest.mark.parametrize(("table", "codec"), zip(TABLES, ["ZSTD", "SNAPPY"], strict=True))
def test_compression(churned, table, codec):
    paths = [
        file.file_path.removeprefix("file://") for file in PyIceberg(churned).data_files(table)
    ]
    assert {pq.read_metadata(path).row_group(0).column(0).compression for path in paths} == {codec}


def test_data_files_are_named_as_hudi_needs(churned):
    """A file id, a write token and the instant, which the files of one commit share."""
    name = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-0_0-0-0_(\d{17})\.parquet")
    paths = [path for path in churned.folder.glob("lake/*/*/data/**/*") if path.is_file()]
    assert paths
    for path in paths:
        assert name.fullmatch(path.name), path
        assert datetime.strptime(name.fullmatch(path.name)[2], "%Y%m%d%H%M%S%f").year >= 2025

    table = PyIceberg(churned).table("silver.copied")
    instants = {}
    for entry in table.inspect.entries().to_pylist():
        if entry["status"] == 1:
            path = Path(entry["data_file"]["file_path"])
            assert re.fullmatch(r"opened_at_month=2026-0[12]", path.parent.name)
            instants.setdefault(entry["snapshot_id"], set()).add(name.fullmatch(path.name)[2])
    assert [len(each) for each in instants.values()] == [1]


def test_changed_partitioning(accounts, open_engine):
    accounts.edit("podium.yaml", "    key: id\n", "    key: id\n    partition: [bucket(3, id)]\n")
    accounts.churn()
    accounts.churn()

    assert str(PyIceberg(accounts).table("silver.merged").spec().fields[0].transform) == "bucket[3]"
    assert PyIceberg(accounts).delete_files("silver.merged")
    engine = open_engine(accounts)
    for table in TABLES:
        assert bag(declared(engine.rows(table))) == bag(accounts.expected()), table
    conditions = [Condition("id", operator.eq, each["id"]) for each in accounts.sent[-8:]]
    assert_filters_lose_nothing(engine, "silver.merged", accounts.expected(), conditions)


def test_changed_schema(accounts, open_engine):
    """A column is widened, one added and one retyped; so is the one that partitions the table."""
    before = accounts.expected()
    snapshot = PyIceberg(accounts).table("silver.merged").current_snapshot().snapshot_id
    accounts.edit(
        "podium.yaml", "balance: int", "balance: long\n      kind: {type: string, from: op}"
    )
    accounts.edit("podium.yaml", "region: string", "region: {type: int, sql: id % 3}")
    accounts.churn()

    def evolved():
        return [row | {"kind": "upsert", "region": row["id"] % 3} for row in accounts.expected()]

    engine = open_engine(accounts)
    assert bag(declared(engine.rows("silver.merged"))) == bag(evolved())
    assert bag(declared(engine.rows("silver.merged", snapshot))) == bag(before)

    accounts.edit("podium.yaml", "opened_at: timestamp", "opened_at: date")
    accounts.churn()
    accounts.churn()
    expected = [row | {"opened_at": row["opened_at"].date()} for row in evolved()]
    for table in TABLES:
        assert bag(declared(engine.rows(table))) == bag(expected), table


@pytest.mark.parametrize("how", ["copied", "moved"])
@pytest.mark.long
def test_project_in_a_new_place(accounts, open_engine, tmp_path, how):
    original, accounts.folder = accounts.folder, tmp_path / "new place"
    if how == "copied":
        shutil.copytree(original, accounts.folder)
        accounts.churn()
        shutil.rmtree(original)
    else:
        original.rename(accounts.folder)
        accounts.run()

    assert PyIceberg(accounts).delete_files("silver.merged")
    engine = open_engine(accounts)
    assert_reads_every_table(engine, accounts)
    assert bag(declared(engine.rows("silver.merged"))) == bag(accounts.expected())
    assert not original.exists()
