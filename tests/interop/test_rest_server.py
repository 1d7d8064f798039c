"""PyIceberg, Spark and Trino read and write a lake through `podium serve`."""

import pyarrow as pa
import pytest
from engines import Podium, PyIceberg, Spark, assert_reads_every_table, bag
from orders import batch, land, orders_project
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError, UnauthorizedError
from pyiceberg.types import StringType
from support.podium import any_order
from support.server import Server, wait_for
from trino import start_trino

TOKEN = "a-long-secret"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = orders_project(
        tmp_path_factory.mktemp("served"), "catalog: {allow_writes: gold.total}"
    )
    project.env["PODIUM_TOKEN"] = TOKEN
    land(project, 1)
    with Server(project, interval="1s") as started:
        started.catalog_url = f"{started.url}/iceberg"
        yield started


@pytest.fixture(scope="module")
def catalog(server):
    return RestCatalog("podium", uri=server.catalog_url, token=TOKEN)


@pytest.fixture(scope="module")
def spark(server, spark_session):
    return Spark(server.project, spark_session, rest={".uri": server.catalog_url, ".token": TOKEN})


@pytest.fixture(scope="module")
def trino(server, tmp_path_factory):
    with start_trino(tmp_path_factory.mktemp("trino"), server.catalog_url, TOKEN) as started:
        yield started


def test_a_wrong_token_is_refused(server):
    with pytest.raises(UnauthorizedError):
        RestCatalog("podium", uri=server.catalog_url, token="wrong")
    assert TOKEN not in server.log()


def test_all_read_the_same_after_upserts_a_new_column_and_a_compaction(
    server, catalog, spark, trino
):
    project = server.project

    def assert_all_read(columns, expected):
        query = f"SELECT {', '.join(columns)} FROM silver.orders"
        rows = [dict(zip(columns, row, strict=True)) for row in expected]
        scan = catalog.load_table("silver.orders").scan(selected_fields=columns)
        assert any_order(project.sql(query)) == any_order(rows)
        assert bag(scan.to_arrow().to_pylist()) == bag(rows)
        assert bag(spark.sql(query).toArrow().to_pylist()) == bag(rows)
        assert bag(trino.sql(query)) == bag(rows)

    def deliver(number, more=""):
        project.write(f"landing/{number:03}.jsonl", batch(number) + more)
        project.run()

    readers = PyIceberg(catalog=catalog)
    for number in (2, 3):
        deliver(number)
    assert readers.delete_files("silver.orders")
    assert_all_read(("id", "amount"), [(0, 3), (1, 10), (2, 10), (3, 10)])

    project.edit("podium.yaml", "amount: long", "amount: long, note: string")
    deliver(4)
    deliver(5, '{"id": 2, "version": 1, "amount": 7, "note": "ü"}\n')
    changed = [(0, 5, None), (2, 7, "ü")] + [(id, 10, None) for id in (1, 3, 4, 5)]
    assert_all_read(("id", "amount", "note"), changed)

    files_before = len(readers.data_files("silver.orders"))
    project.podium("optimize")
    assert len(readers.data_files("silver.orders")) < files_before
    assert_all_read(("id", "amount", "note"), changed)
    assert_reads_every_table(readers, project)

    # A table that commits often has its metadata packed.
    for version in range(2, 40):
        line = f'{{"id": 2, "version": {version}, "amount": {version}}}\n'
        project.write(f"landing/often-{version:02}.jsonl", line)
        project.run()
    assert catalog.load_table("silver.orders").metadata_location.endswith(".gz.metadata.json")
    assert_all_read(("id", "amount"), [(0, 5), (2, 39)] + [(id, 10) for id in (1, 3, 4, 5)])


def test_a_model_follows_a_table_that_pyiceberg_writes(server, catalog):
    project = server.project
    catalog.create_namespace("finance")
    with catalog.create_table_transaction("finance.rates", pa.schema({"rate": pa.int64()})) as new:
        new.append(pa.table({"rate": [2, 3]}))
    project.model("gold.rate", "SELECT sum(rate)::BIGINT AS rate FROM finance.rates")
    project.run()
    assert project.column("FROM gold.rate") == [5]

    rates = catalog.load_table("finance.rates")
    rates.update_schema().add_column("why", StringType()).commit()
    rates.update_spec().add_identity("why").commit()
    rates.append(pa.table({"rate": [10], "why": ["new"]}))
    rates.delete("rate = 2")
    wait_for(lambda: project.column("FROM gold.rate") == [13], "serve to refresh the model")
    project.podium("verify")
    project.run("--env", "dev")
    assert project.column("FROM gold.rate", "--env", "dev") == [13]


def test_pipeline_tables_are_refused_unless_allowed(server, catalog):
    project = server.project
    before = Podium(project).rows("silver.orders")
    with pytest.raises(ForbiddenError, match="allow_writes"):
        catalog.load_table("silver.orders").delete()
    assert bag(Podium(project).rows("silver.orders")) == bag(before)

    total = catalog.load_table("gold.total")
    total.manage_snapshots().create_tag(total.current_snapshot().snapshot_id, "audited").commit()
    assert "audited" in catalog.load_table("gold.total").refs()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_spark_creates_changes_and_drops_a_table(server, spark, version):
    name = f"spark.t{version}"
    mode = "copy-on-write" if version == 1 else "merge-on-read"
    for statement in [
        "CREATE NAMESPACE IF NOT EXISTS spark",
        f"""CREATE TABLE {name} USING iceberg PARTITIONED BY (bucket(2, id))
            TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = '{mode}')
            AS SELECT id, named_struct('tags', array(id)) AS more FROM range(4)""",
        f"DELETE FROM {name} WHERE id = 1",
        f"ALTER TABLE {name} ADD COLUMN note string",
        f"ALTER TABLE {name} WRITE ORDERED BY id",
        f"INSERT INTO {name} VALUES (9, NULL, 'new')",
        f"CALL podium.system.expire_snapshots('{name}', older_than => TIMESTAMP '2999-01-01')",
    ]:
        spark.sql(statement)
    expected = [(0, [0], None), (2, [2], None), (3, [3], None), (9, None, "new")]
    assert server.project.rows(f"SELECT id, more.tags, note FROM {name} ORDER BY id") == expected
    assert spark.sql(f"SELECT * FROM {name}.snapshots").count() == 1
    spark.sql(f"DROP TABLE {name}")
    assert name not in spark.names()


def test_trino_writes_its_own_tables_only(server, trino):
    trino.sql("CREATE SCHEMA trino")
    trino.sql("CREATE TABLE trino.t AS SELECT * FROM (VALUES 1, 2, 3) AS t(id)")
    trino.sql("DELETE FROM trino.t WHERE id = 2")
    assert server.project.column("FROM trino.t ORDER BY id") == [1, 3]
    orders = server.project.count("silver.orders")
    with pytest.raises(AssertionError, match=r"pipeline|commit"):
        trino.sql("DELETE FROM silver.orders")
    assert server.project.count("silver.orders") == orders
