"""Another engine's commit to a pipeline table costs time, never rows."""

import pyarrow as pa
import pytest
from accounts import Accounts, declared
from engines import Podium, PyIceberg, bag

pytestmark = pytest.mark.filterwarnings("ignore:Merge on read is not yet supported")

TABLES = ["bronze.changes", "silver.merged", "gold.regions"]


@pytest.fixture
def accounts(tmp_path):
    project = Accounts(tmp_path / "accounts")
    project.open_accounts()
    project.churn()
    project.churn()
    return project


def assert_correct(project):
    for engine in (Podium(project), PyIceberg(project)):
        assert bag(declared(engine.rows("silver.merged"))) == bag(project.expected())
        assert bag(engine.rows("gold.regions")) == bag(project.expected_regions())
    assert project.count("bronze.changes") == len(project.sent)
    assert project.report("verify")["ok"]


def compact(project, spark, tables, expire=False):
    for table in tables:
        options = "options => map('rewrite-all', 'true')"
        done = spark.sql(
            f"CALL system.rewrite_data_files(table => 'podium.{table}', {options})"
        ).first()
        assert done.rewritten_data_files_count > 0
        assert all("/foreign/" in file.file_path for file in PyIceberg(project).data_files(table))
        if expire:
            spark.sql(f"""CALL system.expire_snapshots(table => 'podium.{table}',
                older_than => TIMESTAMP '2999-01-01', retain_last => 1)""")
            assert len(PyIceberg(project).table(table).snapshots()) == 1


def resend_and_add(project):
    """Sends old changes again, some of them since overtaken or deleted, and one new account."""
    project.send([*project.sent, project.change(1000)])
    assert_correct(project)
    project.churn()
    assert_correct(project)


def test_compaction_is_not_a_change(accounts, open_spark):
    spark = open_spark(accounts)
    done = spark.sql("""CALL system.rewrite_position_delete_files(
        table => 'podium.silver.merged', options => map('rewrite-all', 'true'))""").first()
    assert done.rewritten_delete_files_count > 0
    assert bag(declared(Podium(accounts).rows("silver.merged"))) == bag(accounts.expected())
    compact(accounts, spark, TABLES)
    assert_correct(accounts)
    tables = accounts.run().tables
    assert {"silver.merged", "gold.regions"} <= tables.keys()
    assert {table["action"] for table in tables.values()} == {"none"}
    resend_and_add(accounts)


@pytest.mark.long
def test_compaction_with_expired_snapshots(accounts, open_spark):
    compact(accounts, open_spark(accounts), TABLES, expire=True)
    assert_correct(accounts)
    resend_and_add(accounts)


def test_compaction_keeps_nested_fields_with_awkward_names(project, open_spark):
    """Spark respells such names in Parquet, where only their field ids stay the same."""
    project.configure("lake: lake")
    project.model("gold.places", "SELECT {'city': 'Köln', 'post code': 50667} AS \"a place\"")
    project.run()
    compact(project, open_spark(project), ["gold.places"])
    project.run()
    assert Podium(project).rows("gold.places") == [
        {"a place": {"city": "Köln", "post code": 50667}}
    ]


def test_first_arrival_still_wins_after_compaction(project, open_spark):
    project.configure("""
        bronze:
          changes: {files: landing/*}
        silver:
          merged:
            from: bronze.changes
            key: id
            columns: {id: long, sent: long}
    """)
    for sent, ids in enumerate([[1, 2], [2, 3]]):
        project.land(f"{sent}.jsonl", [{"id": id, "sent": sent} for id in ids])
        project.run()
    compact(project, open_spark(project), ["bronze.changes", "silver.merged"])

    project.land("2.jsonl", [{"id": id, "sent": 2} for id in (1, 3, 4)])
    silver = project.run().tables["silver.merged"]
    assert (silver["rows_in"], silver["rows_duplicate"], silver["rows_written"]) == (3, 2, 1)
    rows = project.rows("SELECT id, sent FROM silver.merged ORDER BY id")
    assert rows == [(1, 0), (2, 0), (3, 1), (4, 2)]


def tamper_with_pyiceberg(project, name, how):
    table = PyIceberg(project).table(name)
    rows = table.scan("region = 'east'", limit=1).to_arrow()
    stray = rows.set_column(rows.column_names.index("region"), "region", pa.array(["stray"]))
    if how == "delete":
        table.delete("region = 'east'")
    elif how == "append":
        table.append(stray)
    else:
        table.overwrite(stray, "region = 'east'")


def tamper_with_spark(spark, name, how):
    if how == "delete":
        spark.sql(f"DELETE FROM {name} WHERE region = 'east'")
    elif how == "append":
        stray = spark.session.table(name).limit(1).replace(["north", "south", "east"], "stray")
        stray.writeTo(name).append()
    else:
        spark.sql(f"UPDATE {name} SET region = 'stray' WHERE region = 'east'")


@pytest.mark.parametrize("table", ["silver.merged", "gold.regions"])
@pytest.mark.parametrize("how", ["delete", "append", "overwrite"])
@pytest.mark.parametrize("engine", ["pyiceberg", "spark"])
@pytest.mark.long
def test_changed_rows_are_shown_then_restored(accounts, request, engine, how, table):
    if engine == "spark":
        tamper_with_spark(request.getfixturevalue("open_spark")(accounts), table, how)
    else:
        tamper_with_pyiceberg(accounts, table, how)
    assert bag(Podium(accounts).rows(table)) == bag(PyIceberg(accounts).rows(table))

    findings = accounts.report("verify", code=3)["findings"]
    broken = [each for each in findings if (each["table"], each["status"]) == (table, "broken")]
    samples = " ".join(sample for finding in broken for sample in finding["samples"])
    assert ("east" in samples) == (how != "append")
    assert ("stray" in samples) == (how != "delete")

    assert accounts.run().tables[table]["action"] == "rebuild"
    assert_correct(accounts)


@pytest.mark.parametrize("how", ["rename a column", "roll back", "drop the table"])
def test_other_changes_are_undone(accounts, how):
    engine = PyIceberg(accounts)
    table = engine.table("silver.merged")
    if how == "rename a column":
        table.update_schema().rename_column("balance", "credit").commit()
    elif how == "roll back":
        table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    else:
        engine.catalog.drop_table("silver.merged")
    accounts.churn()
    assert_correct(accounts)


def test_lost_bronze_rows_are_still_reported_after_a_run(accounts):
    PyIceberg(accounts).table("bronze.changes").delete("_batch_id = 1")
    assert "another engine has removed" in accounts.run(code=1).stderr
    findings = accounts.report("verify", code=3)["findings"]
    assert [each["table"] for each in findings if each["status"] == "broken"] == ["bronze.changes"]
