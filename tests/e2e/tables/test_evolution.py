"""Changing columns, partitioning and the format version of tables that have rows."""

import json
import random
from pathlib import Path

import pytest
from support.podium import Project
from support.shop import KEYED_TABLE, deliver, silver_project

CONFIG = KEYED_TABLE
CONFIG += """
    time: ts
    ignore_fields: [brand, late]
    columns:
      id: int
      ts: timestamp
      n: int
      price: decimal(5,2)
      share: float
      note: string
"""


def record(id, **more):
    fields = {"ts": "2026-05-01T00:00:00Z", "n": id, "price": 1.5, "share": 0.1, "note": f"n{id}"}
    return {"id": id, "brand": "acme"} | fields | more


def data_files(project, table="silver.t"):
    """The files that the table's current snapshot has, found by taking each away."""
    files = set()
    for path in project.folder.glob(f"lake/{table.replace('.', '/')}/data/**/*.parquet"):
        hidden = path.rename(path.with_suffix(".hidden"))
        with project.start("sql", f"FROM {table}") as process:
            process.communicate()
        hidden.rename(path)
        if process.returncode != 0:
            files.add(path)
    return files


def metadata(project, table="silver.t"):
    location = project.report("describe", table)["metadata_location"]
    return json.loads(Path(location.removeprefix("file://")).read_text())


def field_ids(project, table="silver.t"):
    stored = metadata(project, table)
    (schema,) = [
        each for each in stored["schemas"] if each["schema-id"] == stored["current-schema-id"]
    ]
    return {field["name"]: field["id"] for field in schema["fields"]}


@pytest.fixture
def lake(project):
    project.configure(CONFIG)
    project.land("a.jsonl", [record(id) for id in range(10)])
    project.run()
    return project


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("note: string", "note: string\n      late: string"),
        ("      note: string\n", ""),
        ("note: string", "remark: {type: string, renamed_from: note}"),
        ("note: string", "remark: {type: string, from: note, renamed_from: [older, note]}"),
        (": int", ": long"),
        ("decimal(5,2)", "decimal(20,2)"),
    ],
    ids=["add", "drop", "rename", "rename with from", "widen integers", "widen a decimal"],
)
def test_columns_change_with_no_rewrite(lake, old, new):
    files, ids = data_files(lake), field_ids(lake)
    before = lake.sql("FROM silver.t ORDER BY id")
    (first,) = lake.report("history", "silver.t")
    lake.edit("podium.yaml", old, new)
    assert lake.run().tables["silver.t"]["rows_written"] == 0
    assert set(lake.folder.glob("lake/silver/t/data/*/*")) == data_files(lake) == files
    ids |= {"remark": ids["note"], "late": 7}
    assert field_ids(lake).items() <= ids.items()
    assert lake.sql("FROM silver.t ORDER BY id", "--as-of", first["snapshot_id"]) == before

    lake.land("b.jsonl", [record(3, n=33, late="yes")])
    assert lake.run().tables["silver.t"]["action"] == "update"
    assert lake.column("SELECT n FROM silver.t WHERE id = 3") == [33]
    lake.podium("verify")


def test_only_the_rows_that_a_change_affects_are_written(lake):
    files = data_files(lake)
    lake.land("b.jsonl", [record(1, n=2**40)])
    assert lake.run().tables["silver.t"]["rows_quarantined"] == 1
    lake.land("c.jsonl", [record(10, late="yes")])
    lake.edit("podium.yaml", "n: int", "n: long\n      late: string")
    assert lake.run().tables["silver.t"]["rows_written"] == 2
    assert files < data_files(lake)
    assert lake.rows("SELECT id, n, late FROM silver.t WHERE id IN (1, 2, 10) ORDER BY id") == [
        (1, 2**40, None),
        (2, 2, None),
        (10, 10, "yes"),
    ]
    assert lake.count("quarantine.t") == 0
    lake.podium("verify")


@pytest.mark.parametrize(
    ("old", "new", "condition"),
    [
        ("note: string", "note: string\n      brand: string", "brand = 'acme'"),
        ("share: float", "share: double", "share = 0.1::DOUBLE"),
        ("n: int", "n: string", "n = id::VARCHAR"),
        ("ts", "seen", "seen IS NOT NULL"),
    ],
    ids=["history is filled", "digits come back", "retype", "the partition's column goes"],
)
def test_files_are_rewritten_where_a_rebuild_gives_other_rows(lake, old, new, condition):
    files = data_files(lake)
    lake.edit("podium.yaml", old, new)
    if new == "seen":
        lake.edit("podium.yaml", "seen: timestamp", "seen: {type: timestamp, from: ts}")
    lake.run()
    assert lake.count(f"silver.t WHERE {condition}") == 10
    assert not files & data_files(lake)


def test_a_new_column_may_take_a_renamed_ones_name(lake):
    ids = field_ids(lake)
    columns = "old: {type: string, renamed_from: note}\n      note: {type: string, from: late}"
    lake.edit("podium.yaml", "note: string", columns)
    assert lake.run().tables["silver.t"]["rows_written"] == 0
    assert lake.run().tables["silver.t"]["action"] == "none"
    assert field_ids(lake) == ids | {"old": ids["note"], "note": 7}
    assert lake.rows("SELECT old, note FROM silver.t WHERE id = 1") == [("n1", None)]


def test_models_and_features_keep_their_files_too(lake):
    lake.model("gold.g", "SELECT n % 2 AS odd, [note[1]] AS letters, 1 AS gone FROM silver.t")
    group = "features:\n  f: {from: silver.t, entity: id, snapshots: {keep: 2d}, values: {%s}}\n"
    lake.configure(CONFIG + group % "total: {sum: n}, events: {count: '*'}")
    lake.run()
    tables = ["gold.g", "gold.f_features_historical"]
    files = [data_files(lake, table) for table in tables]

    lake.model("gold.g", "SELECT [note[1]] AS letters, (n % 2)::BIGINT AS parity FROM silver.t")
    lake.configure(
        CONFIG
        + group % "amount: {sum: n, renamed_from: total}"
        + "gold:\n  g: {columns: {parity: {renamed_from: odd}}}\n"
    )
    lake.run()
    assert [data_files(lake, table) for table in tables] == files
    assert lake.rows("SELECT *, count(*) FROM gold.g GROUP BY ALL ORDER BY ALL") == [
        (["n"], 0, 5),
        (["n"], 1, 5),
    ]
    lake.podium("verify")


def test_partitioning_changes_for_new_files_only(lake):
    files = data_files(lake)
    lake.edit("podium.yaml", "time: ts", "time: ts\n    partition: [hour(ts), 'bucket(2, id)']")
    assert lake.run().tables["silver.t"]["action"] == "none"
    lake.land("b.jsonl", [record(3, n=33)])
    lake.run()
    (new,) = data_files(lake) - files
    assert files < data_files(lake)
    assert new.parent.parent.name == "ts_hour=2026-05-01-00"
    lake.podium("verify")


def test_automatic_partitions_get_finer_as_they_fill(project):
    project.configure(CONFIG.replace("time: ts", "time: ts\n    target_file_size: 20KB"))
    noise = random.Random(1)

    def load(name, days, hours, bytes_each):
        times = [f"2026-05-{day:02}T{hour:02}:00:00Z" for day in days for hour in hours]
        rows = [record(noise.getrandbits(30), ts=time) for time in times]
        project.land(name, [row | {"note": noise.randbytes(bytes_each).hex()} for row in rows])
        project.run()
        files = set(project.folder.glob("lake/silver/t/data/*/*"))
        project.run()
        assert set(project.folder.glob("lake/silver/t/data/*/*")) >= files
        return project.report("describe", "silver.t")["partition"]

    assert load("a.jsonl", range(1, 21), [0], 2_000) == ["month(ts)"]
    assert load("b.jsonl", [22, 23], range(24), 2_000) == ["day(ts)"]
    assert load("c.jsonl", [25], range(6), 50_000) == ["hour(ts)"]
    project.edit("podium.yaml", "20KB", "1GB")
    assert load("d.jsonl", [26], [0], 10) == ["hour(ts)"]
    project.podium("verify")


def test_automatic_buckets_double_as_they_fill(project):
    project.configure(CONFIG.replace("time: ts", "target_file_size: 20KB"))
    noise = random.Random(1)
    partitions = []
    for batch, rows in enumerate([10, 35, 50]):
        notes = {noise.getrandbits(30): noise.randbytes(1_000).hex() for _ in range(rows)}
        project.land(f"{batch}.jsonl", [record(id, note=note) for id, note in notes.items()])
        project.run()
        project.run()
        partitions.append(project.report("describe", "silver.t")["partition"])
    assert partitions == [[], ["bucket(2, id)"], ["bucket(4, id)"]]


def test_version_3_keeps_one_deletion_vector_for_each_data_file(lake, tmp_path):
    lake.land("b.jsonl", [record(0, n=100)])
    lake.run()
    lake.edit("podium.yaml", "time: ts", "time: ts\n    format_version: 3")
    assert lake.run().tables["silver.t"]["action"] == "none"
    for id in (1, 2):
        lake.land(f"{id}.jsonl", [record(id, n=100)])
        lake.run()
    described = lake.report("describe", "silver.t")
    assert (described["format_version"], described["delete_files"]) == (3, 2)
    assert len(list(lake.folder.glob("lake/silver/t/deletes/*.puffin"))) == 2
    assert lake.column("SELECT n FROM silver.t ORDER BY id") == [100] * 3 + list(range(3, 10))
    assert metadata(lake)["next-row-id"] == 13

    lake.edit("podium.yaml", "format_version: 3", "format_version: 2")
    assert "cannot lower" in lake.run().stderr
    moved = Project(lake.folder.rename(tmp_path.with_name(tmp_path.name + "-moved")))
    moved.run()
    moved.podium("verify")
    for path in moved.folder.glob("lake/silver/t/deletes/*.puffin"):
        path.write_bytes(
            path.read_bytes()
            .replace(b"\x3a\x30", b"\x3a\x31", 1)
            .replace(b"\x3b\x30", b"\x3b\x31", 1)
        )
    assert "checksum is wrong" in moved.podium("sql", "FROM silver.t", code=1).stderr


def test_a_table_of_one_integer_keeps_its_files(project):
    silver_project(project, "columns: {id: int, note: string}")
    deliver(project, {"id": 1}, {"id": 2})
    project.edit("podium.yaml", ", note: string", "")
    assert "2 rows came out the same" in project.run().stderr
    assert project.column("SELECT id FROM silver.t ORDER BY id") == [1, 2]


def test_a_renamed_source_does_not_take_silvers_rows_away(project):
    silver_project(project, "key: id, columns: {id: long}")
    deliver(project, {"id": 1}, {"id": 2})
    (project.folder / "landing/t/001.jsonl").unlink()
    project.land("t/next.jsonl", [{"id": 3}])
    project.edit("podium.yaml", "t: {files", "raw: {files")
    project.edit("podium.yaml", "bronze.t", "bronze.raw")
    assert "the 2 rows of bronze.t, which has left the project" in project.run(code=1).stderr
    assert project.count("silver.t") == 2
    project.run("--accept", "silver.t")
    assert project.column("SELECT id FROM silver.t") == [3]
    project.run("--full-refresh")
