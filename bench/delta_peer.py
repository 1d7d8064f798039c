"""The peer of an upsert: a delta-rs MERGE.

Usage: python -m bench.delta_peer create|merge|export TABLE FILE. Prints its seconds.
"""

import sys
import time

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
WRITER = WriterProperties(compression="ZSTD", compression_level=1)


def create(table: str, file: str) -> None:
    write_deltalake(table, _read(file), writer_properties=WRITER)


def merge(table: str, file: str) -> None:
    (
        DeltaTable(table)
        .merge(
            _read(file),
            "stored.order_id = landed.order_id",
            source_alias="landed",
            target_alias="stored",
            writer_properties=WRITER,
        )
        .when_matched_update_all("landed.updated_at >= stored.updated_at")
        .when_not_matched_insert_all()
        .execute()
    )


def export(table: str, file: str) -> None:
    parquet.write_table(DeltaTable(table).to_pyarrow_table(), file)


def _read(file: str) -> pa.Table:
    return json.read_json(file, parse_options=json.ParseOptions(explicit_schema=SCHEMA))


def main() -> None:
    action, table, file = sys.argv[1:]
    start = time.perf_counter()
    {"create": create, "merge": merge, "export": export}[action](table, file)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
