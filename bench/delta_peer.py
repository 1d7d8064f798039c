"""The peer of an upsert: a delta-rs MERGE.

Usage: python -m bench.delta_peer create|merge|export LAYOUT TABLE FILE. Prints its seconds.
"""

import sys
import time
from typing import NamedTuple

import pyarrow as pa  # type: ignore[import-untyped]
from deltalake import DeltaTable, WriterProperties, write_deltalake
from pyarrow import json, parquet

SCHEMA = pa.schema(
    {
        "order_id": pa.string(),
        "customer_id": pa.string(),
        "item_id": pa.string(),
        "status": pa.string(),
        "amount": pa.decimal128(12, 2),
        "ordered_at": pa.timestamp("us", "UTC"),
        "updated_at": pa.timestamp("us", "UTC"),
    }
)


class Layout(NamedTuple):
    writer: WriterProperties
    by_day: bool = False


LAYOUTS = {
    "zstd": Layout(WriterProperties(compression="ZSTD", compression_level=1)),
    "snappy": Layout(WriterProperties(compression="SNAPPY")),
    "snappy by day": Layout(WriterProperties(compression="SNAPPY"), by_day=True),
}


def create(layout: Layout, table: str, file: str) -> None:
    partition = ["day"] if layout.by_day else None
    write_deltalake(
        table, _read(layout, file), partition_by=partition, writer_properties=layout.writer
    )


def merge(layout: Layout, table: str, file: str) -> None:
    key = ["day", "order_id"] if layout.by_day else ["order_id"]
    (
        DeltaTable(table)
        .merge(
            _read(layout, file),
            " AND ".join(f"stored.{column} = landed.{column}" for column in key),
            source_alias="landed",
            target_alias="stored",
            writer_properties=layout.writer,
            streamed_exec=False,  # Lets it prune files by the landed rows' statistics.
        )
        .when_matched_update_all("landed.updated_at >= stored.updated_at")
        .when_not_matched_insert_all()
        .execute()
    )


def export(_layout: Layout, table: str, file: str) -> None:
    parquet.write_table(DeltaTable(table).to_pyarrow_table(columns=SCHEMA.names), file)


def _read(layout: Layout, file: str) -> pa.Table:
    rows = json.read_json(file, parse_options=json.ParseOptions(explicit_schema=SCHEMA))
    return (
        rows.append_column("day", rows["ordered_at"].cast(pa.date32())) if layout.by_day else rows
    )


def main() -> None:
    action, layout, table, file = sys.argv[1:]
    start = time.perf_counter()
    {"create": create, "merge": merge, "export": export}[action](LAYOUTS[layout], table, file)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
