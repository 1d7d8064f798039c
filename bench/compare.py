"""Proves that two programs wrote the same rows."""

from datetime import datetime
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from bench.harness import NOW, Bench, BenchError, say

# These depend on how the rows were batched, or are prose.
UNCOMPARED = {"_batch_id", "received_at", "computed_at", "reason"}


def connect() -> DuckDBPyConnection:
    db = duckdb.connect()
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def same_table(bench: Bench, project: Path, table: str, theirs: Path, now: datetime = NOW) -> None:
    """Compares one of Podium's tables with a peer's Parquet file."""
    ours = bench.folder / "exported.parquet"
    bench.podium("-C", project, "sql", f"FROM {table}", "--now", now.isoformat(), "--out", ours)
    with connect() as db:
        same_rows(db, table, literal(ours), literal(theirs))
    ours.unlink()


def same_rows(db: DuckDBPyConnection, name: str, ours: str, theirs: str) -> None:
    """Both relations must hold each row equally often, and must not be empty.

    Of Podium's columns, the peer may lack only those that start with `_` or are always null.
    """
    columns = _columns(db, theirs)
    for column in _columns(db, ours).keys() - columns.keys():
        if not column.startswith("_") and count(db, f'{ours} WHERE "{column}" IS NOT NULL'):
            raise BenchError(f"{name}: the peer does not compute `{column}`")
    values = ", ".join(
        f'{_by_value(column, kind)} AS "{column}"' for column, kind in columns.items()
    )
    differences = db.sql(f"""
        SELECT * EXCLUDE (side), sum(side) AS surplus_in_podium
        FROM (SELECT {values}, 1 AS side FROM {ours} UNION ALL SELECT {values}, -1 FROM {theirs})
        GROUP BY ALL HAVING sum(side) <> 0""")
    shown = differences.query("d", "SELECT d::VARCHAR FROM (FROM d ORDER BY ALL LIMIT 6) AS d")
    if rows := [row for (row,) in shown.fetchall()]:
        raise BenchError("\n  ".join([f"{name}: Podium and its peer differ, as in", *rows]))
    if (total := count(db, ours)) == 0:
        raise BenchError(f"{name} is empty, which proves nothing")
    say(f"  {name}: the same {total:,} rows")


def count(db: DuckDBPyConnection, relation: str) -> int:
    return int(db.sql(f"SELECT count(*) FROM {relation}").fetchall()[0][0])


def _columns(db: DuckDBPyConnection, relation: str) -> dict[str, str]:
    described = db.sql(f"DESCRIBE FROM {relation}").fetchall()
    return {name: kind for name, kind, *_ in described if name not in UNCOMPARED}


def _by_value(column: str, kind: str) -> str:
    """A map's entries come in any order."""
    return f'list_sort(map_entries("{column}"))' if kind.startswith("MAP") else f'"{column}"'
