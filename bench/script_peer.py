"""The peer of a load: one DuckDB script that rebuilds every layer as plain Parquet.

Usage: python -m bench.script_peer PROJECT OUT NOW [features]. Prints its seconds.
"""

import os
import sys
import time
from pathlib import Path

import duckdb

from bench.compare import literal
from bench.harness import PACKAGE

LAYERS = ["setup", "bronze", "silver"]


def read_sql(name: str) -> str:
    return (PACKAGE / "sql" / f"{name}.sql").read_text()


def run_layers(db: duckdb.DuckDBPyConnection, now: str, names: list[str]) -> None:
    """The current folder must be the project's."""
    db.execute(f"CREATE MACRO clock() AS TIMESTAMPTZ {literal(now)}")
    for name in names:
        db.execute(read_sql(name))


def run_models(db: duckdb.DuckDBPyConnection, project: Path) -> None:
    """Gold models are DuckDB's SQL already, so both sides run the same text."""
    for path in sorted(project.glob("models/gold/*.sql")):
        query = (
            path.read_text().replace("now()", "clock()").replace("current_date", "clock()::DATE")
        )
        db.execute(f"CREATE VIEW gold.{path.stem} AS {query}")


def list_tables(db: duckdb.DuckDBPyConnection) -> list[str]:
    """All that is in a layer's schema."""
    tables = db.sql(
        "SELECT table_schema || '.' || table_name FROM information_schema.tables "
        "WHERE table_schema <> 'main'"
    )
    return [table for (table,) in tables.fetchall()]


def write_tables(db: duckdb.DuckDBPyConnection, tables: list[str], out: Path) -> None:
    """One of the script's own views is computed straight into its file."""
    for table in tables:
        path = literal(out / f"{table}.parquet")
        db.execute(f"COPY (FROM {table}) TO {path} (COMPRESSION zstd, COMPRESSION_LEVEL 1)")


def main() -> None:
    project, out = map(Path, sys.argv[1:3])
    now, *extensions = sys.argv[3:]
    os.chdir(project)

    start = time.perf_counter()
    db = duckdb.connect()
    run_layers(db, now, LAYERS + extensions)
    run_models(db, project)
    write_tables(db, list_tables(db), out)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
