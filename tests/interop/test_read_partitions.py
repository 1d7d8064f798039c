"""Other engines read, and prune by, every partition transform."""

import operator
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from accounts import declared
from engines import Condition, PyIceberg, assert_filters_lose_nothing, bag
from support.podium import Project

PARTITIONS = {
    "by_text": ["label"],
    "by_value": ["n", "flag", "price", "born", "seen"],
    "by_year": ["year(seen)", "year(born)"],
    "by_month": ["month(seen)", "month(born)"],
    "by_day": ["day(seen)", "day(born)"],
    "by_hour": ["hour(seen)"],
    "by_bucket": [f"bucket(97, {name})" for name in ("n", "big", "label", "price", "born", "seen")],
    "by_prefix": [f"truncate({each})" for each in ("10, n", "7, big", "2, label", "50, price")],
}
STRAY_TIMES = [datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, 999999, UTC)]
CASES = [
    ("a/b", -1, "-0.01", datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)),
    ("..", 0, "0.00", datetime(1970, 1, 1, tzinfo=UTC)),
    ("%41", -10, "1.28", datetime(1969, 1, 1, tzinfo=UTC)),
    ("A", 9, "-1.29", datetime(1931, 6, 15, 7, 30, tzinfo=UTC)),
    ("", 2**31 - 1, "9999999999.99", datetime(2024, 2, 29, 23, tzinfo=UTC)),
    ("null", -11, "10.65", datetime(2026, 1, 1, tzinfo=UTC)),
    ("😀é日 +?#=:*\\" + "x" * 300, 10, "0.50", datetime(2025, 12, 31, 23, 59, tzinfo=UTC)),
    ("first", 1, "0.49", STRAY_TIMES[0]),
    ("last", 2, "-0.50", STRAY_TIMES[1]),
]


def make_row(id, label, n, price, seen):
    values = {"label": label, "n": n, "big": n * 2**31, "flag": n > 0, "price": Decimal(price)}
    return {"id": id, **values, "born": seen.date(), "seen": seen}


ROWS = [make_row(id, *case) for id, case in enumerate(CASES)]
ROWS.append(dict.fromkeys(ROWS[0]) | {"id": len(ROWS)})

CONFIG = """
bronze:
  rows: {files: landing/*}
silver:
  rows: &rows
    from: bronze.rows
    key: id
    order_by: _arrival
    columns:
      id: int
      label: string
      n: int
      big: long
      flag: boolean
      price: decimal(12,2)
      born: date
      seen: timestamp
"""


def as_record(row):
    return {
        key: str(value) if isinstance(value, date | Decimal) else value
        for key, value in row.items()
    }


@pytest.fixture(scope="module")
def partitioned(tmp_path_factory):
    """Each partition also holds a deleted row, so its delete file must carry the same values."""
    tables = [
        f"  {name}: {{<<: *rows, partition: {terms}}}\n" for name, terms in PARTITIONS.items()
    ]
    project = Project(tmp_path_factory.mktemp("partitioned"), CONFIG + "".join(tables))
    doomed = [row | {"id": row["id"] + 100} for row in ROWS]
    project.land("1.jsonl", map(as_record, ROWS + doomed))
    project.run()
    project.land("2.jsonl", [as_record(ROWS[1] | {"id": row["id"]}) for row in doomed])
    project.run()
    project.expected = ROWS + [ROWS[1] | {"id": row["id"]} for row in doomed]
    return project


def conditions_on(column):
    """For one column: each of its values, both sides of zero or of 1970, and null."""
    values = {row[column] for row in ROWS}
    conditions = [Condition(column, operator.eq, value) for value in sorted(values, key=repr)]
    conditions.append(Condition(column, operator.ne, None))
    if column != "flag":
        conditions += [Condition(column, op, ROWS[1][column]) for op in (operator.lt, operator.ge)]
    return conditions


def source_columns(table):
    return [term.rstrip(")").split("(")[-1].split(", ")[-1] for term in PARTITIONS[table]]


@pytest.mark.parametrize("table", PARTITIONS)
def test_rows(partitioned, open_engine, table):
    assert PyIceberg(partitioned).delete_files(f"silver.{table}")
    rows = open_engine(partitioned).rows(f"silver.{table}")
    assert bag(declared(rows)) == bag(partitioned.expected)


@pytest.mark.parametrize("table", PARTITIONS)
@pytest.mark.long
def test_pruning_loses_no_row(partitioned, open_engine, table):
    """Columns take turns to keep this quick; the next test checks every value of every file."""
    columns = source_columns(table)
    conditions = [
        condition
        for turn, column in enumerate(columns)
        for condition in conditions_on(column)[turn :: len(columns)]
    ]
    engine = open_engine(partitioned)
    assert_filters_lose_nothing(engine, f"silver.{table}", partitioned.expected, conditions)


def stored_values(column):
    """As Iceberg's transforms take them: days and microseconds since 1970."""
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if pa.types.is_date(column.type) else pa.int64())
    return column.to_pylist()


@pytest.mark.parametrize("name", PARTITIONS)
def test_partition_values_equal_pyicebergs_transforms(partitioned, name):
    engine = PyIceberg(partitioned)
    table = engine.table(f"silver.{name}")
    assert len(table.spec().fields) == len(PARTITIONS[name])
    overflow = set()
    for file in engine.data_files(f"silver.{name}"):
        path = Path(file.file_path.removeprefix("file://"))
        assert path.resolve().is_relative_to(partitioned.folder / "lake/silver" / name / "data")
        stored = pq.ParquetFile(path).read()
        fields = table.specs()[file.spec_id].fields
        if not fields:
            overflow |= set(stored["seen"].to_pylist())
        for position, field in enumerate(fields):
            source = table.schema().find_field(field.source_id)
            transform = field.transform.transform(source.field_type)
            values = {transform(value) for value in stored_values(stored[source.name])}
            assert values == {file.partition[position]}, field
    if name in ("by_year", "by_month", "by_day", "by_hour"):
        assert overflow == set(STRAY_TIMES)
    else:
        assert overflow <= set(STRAY_TIMES)


def test_a_filter_opens_only_its_partition(partitioned):
    table = PyIceberg(partitioned).table("silver.by_bucket")
    tasks = table.scan("label = 'a/b'").plan_files()
    assert len(list(tasks)) == 1
