"""Files as other engines may write them, made here by hand, read as those engines mean them."""

import json
from datetime import date

import duckdb
import pytest
from support.forgery import edit_metadata
from support.shop import deliver, silver_project


def parquet(project, name, query, **metadata):
    path = project.write(name, "")
    keys = ", ".join(f"'org.apache.spark.{key}': '{value}'" for key, value in metadata.items())
    options = f", KV_METADATA {{{keys}}}" if keys else ""
    duckdb.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet{options})")


def delta_head(columns, partitioned_by=()):
    fields = [{"name": name, "type": type, "nullable": True} for name, type in columns.items()]
    metadata = {
        "id": "t",
        "format": {"provider": "parquet"},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partitioned_by),
    }
    return [{"protocol": {"minReaderVersion": 1}}, {"metaData": metadata}]


def delta_log(project, actions):
    project.configure("lake: lake")
    project.write(f"t/_delta_log/{0:020}.json", "".join(json.dumps(a) + "\n" for a in actions))


def test_a_delta_partition_value_comes_from_the_log(project):
    adds = []
    for id, country in enumerate(["DE", None]):
        parquet(project, f"t/{id}.parquet", f"SELECT {id} AS id, 'stale' AS country")
        adds.append({"add": {"path": f"{id}.parquet", "partitionValues": {"country": country}}})
    delta_log(project, delta_head({"id": "integer", "country": "string"}, ["country"]) + adds)
    assert project.rows("FROM delta_scan('t') ORDER BY id") == [(0, "DE"), (1, None)]


def test_a_delta_checkpoint_may_have_nan_in_its_statistics(project):
    project.configure("lake: lake")
    parquet(project, "t/0.parquet", "SELECT 1.5::DOUBLE AS x")
    schema = delta_head({"x": "double"})[1]["metaData"]["schemaString"]
    actions = f"""
        SELECT {{minReaderVersion: 1}} AS protocol UNION ALL BY NAME
        SELECT {{id: 't', format: {{provider: 'parquet'}}, schemaString: '{schema}',
                partitionColumns: []::VARCHAR[]}} AS metaData UNION ALL BY NAME
        SELECT {{path: '0.parquet', stats_parsed: {{maxValues: {{x: 'NaN'::DOUBLE}}}}}} AS add"""
    parquet(project, f"t/_delta_log/{0:020}.checkpoint.parquet", actions)
    assert project.column("FROM delta_scan('t')") == [1.5]


def julian(year, month, day):
    """The stored date: that of the same Julian day number, by the formula for that calendar."""
    march_year, march_month = year + 4800 - (month < 3), (month + 9) % 12
    number = day + (153 * march_month + 2) // 5 + 365 * march_year + march_year // 4 - 32083
    return f"(DATE '1970-01-01' + {number - 2440588})"


OLD_DAYS = [(1, 1, 1), (100, 2, 28), (100, 3, 1), (1000, 6, 15), (1500, 3, 1), (1582, 10, 4)]
SPARK_2 = {"version": "2.4.8"}
LEGACY_MODE = {"version": "3.5.1", "legacyDateTime": "", "timeZone": "UTC"}


def old_dates(project, name, **writer):
    days = ", ".join([*(julian(*day) for day in OLD_DAYS), "DATE '1582-10-15'"])
    query = f"""SELECT d, (d + INTERVAL 5 HOUR) AT TIME ZONE 'UTC' AS t, [{{born: d}}] AS kin
                FROM unnest([{days}]) days(d)"""
    parquet(project, name, query, **writer)
    return [str(date(*day)) for day in [*OLD_DAYS, (1582, 10, 15)]]


def old_delta_table(project, **writer):
    member = {"type": "struct", "fields": [{"name": "born", "type": "date", "nullable": True}]}
    kin = {"type": "array", "elementType": member, "containsNull": True}
    head = delta_head({"d": "date", "t": "timestamp", "kin": kin})
    delta_log(project, [*head, {"add": {"path": "0.parquet", "partitionValues": {}}}])
    return old_dates(project, "t/0.parquet", **writer)


@pytest.mark.parametrize("writer", [SPARK_2, LEGACY_MODE])
def test_sparks_legacy_calendar_is_rebased(project, writer):
    expected = old_delta_table(project, **writer)
    found = project.rows("SELECT d, t, kin[1].born FROM delta_scan('t') ORDER BY d")
    assert found == [(day, f"{day}T05:00:00Z", day) for day in expected]


def test_sparks_present_calendar_is_not(project):
    old_delta_table(project, version="3.5.1")
    assert project.column("SELECT max(d) FROM delta_scan('t') WHERE year(d) < 1582") == [
        "1500-03-11"
    ]


def test_an_old_time_in_another_zone_is_refused(project):
    old_delta_table(project, **LEGACY_MODE | {"timeZone": "Europe/Paris"})
    assert "CORRECTED" in project.podium("sql", "FROM delta_scan('t')", code=1).stderr


def test_a_source_file_in_the_legacy_calendar_is_rebased(project):
    silver_project(project, "columns: {d: date}")
    expected = old_dates(project, "landing/t/0.parquet", **SPARK_2)
    project.run()
    assert project.column("SELECT d FROM silver.t ORDER BY d") == expected


def test_an_unknown_partition_transform_is_passed_over_by_readers_alone(project):
    silver_project(project, "partition: ['truncate(1, name)'], columns: {name: string}")
    deliver(project, {"name": "ann"}, {"name": "bob"})

    def rename(metadata):
        metadata["partition-specs"][-1]["fields"][0]["transform"] = "hilbert"

    edit_metadata(project, "silver.t", rename)
    assert project.column("FROM silver.t WHERE name = 'bob'") == ["bob"]
    assert "hilbert" in deliver(project, {"name": "cy"}, code=1).stderr
