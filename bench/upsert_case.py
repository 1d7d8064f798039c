"""Upserts of a scattered 1% of a table's rows, against a delta-rs MERGE."""

import json
from collections.abc import Callable
from pathlib import Path

from bench.compare import connect, literal, same_table
from bench.delta_peer import LAYOUTS
from bench.harness import NOW, SEED, Bench, Run, median, peer, say
from bench.report import Figure, megabytes, speedup
from bench.script_peer import read_sql

TABLE = "silver.orders"
MOST_WRITTEN = 0.05

PROJECT = """\
bronze:
  orders:
    files: landing/*
silver:
  orders:
    from: bronze.orders
    key: order_id
    order_by: updated_at
    columns:
      order_id: string
      customer_id: string
      item_id: string
      status: string
      amount: decimal(12,2)
      ordered_at: timestamp
      updated_at: timestamp
"""


class Side:
    """A program's folder, and the cost of each upsert into it."""

    def __init__(self, folder: Path, table: Path, upsert: Callable[[Path], Run]) -> None:
        self.runs: list[Run] = []
        self.most_written = 0
        self.table_bytes = _written(table, {})
        self._folder = folder
        self._upsert = upsert

    def upsert(self, changes: Path) -> None:
        before = _stamps(self._folder)
        self.runs.append(self._upsert(changes))
        self.most_written = max(self.most_written, _written(self._folder, before))

    def bytes_text(self) -> str:
        return f"{megabytes(self.most_written)} of {megabytes(self.table_bytes)}"


def measure(bench: Bench) -> list[Figure]:
    """Each repeat changes another 1% of the same tables. The fastest Delta layout is the peer."""
    project = bench.folder / "orders"
    (project / "landing").mkdir(parents=True)
    (project / "podium.yaml").write_text(PROJECT)
    rows = _land(bench, project, revision=0)
    ours = _load_podium(bench, project)
    deltas = {layout: _load_delta(bench.folder / layout, layout, rows) for layout in LAYOUTS}

    for revision in range(1, bench.repeat + 1):
        changes = _land(bench, project, revision)
        for side in [ours, *deltas.values()]:
            side.upsert(changes)

    seconds = {layout: median(side.runs).seconds for layout, side in deltas.items()}
    say("  delta-rs: " + ", ".join(f"{layout} {time:.2f} s" for layout, time in seconds.items()))
    best = min(seconds, key=seconds.__getitem__)
    merged = bench.folder / "merged.parquet"
    peer("delta_peer", "export", best, bench.folder / best, merged)
    same_table(bench, project, TABLE, merged)
    return _figures(bench, ours, f"delta-rs MERGE ({best})", deltas[best])


def _load_podium(bench: Bench, project: Path) -> Side:
    run = ["-C", project, "run", "--json", "--now", NOW.isoformat()]
    bench.podium(*run)
    return Side(project, project / "lake/silver/orders", lambda _changes: bench.podium(*run))


def _load_delta(table: Path, layout: str, rows: Path) -> Side:
    peer("delta_peer", "create", layout, table, rows)
    return Side(table, table, lambda changes: peer("delta_peer", "merge", layout, table, changes))


def _figures(bench: Bench, ours: Side, name: str, theirs: Side) -> list[Figure]:
    work = f"Upsert of {bench.events // 100:,} of {bench.events:,} rows"
    upsert, merge = median(ours.runs), median(theirs.runs)
    share = ours.most_written / ours.table_bytes
    return [
        speedup(work, upsert, name, merge, at_least=10),
        speedup("Silver's part of that", _silver_part(upsert), name, merge),
        Figure(
            "Most bytes written by an upsert",
            ours.bytes_text(),
            f"{name}: {theirs.bytes_text()}",
            f"{share:.1%} of the table",
            f"under {MOST_WRITTEN:.0%}",
            share >= MOST_WRITTEN,
        ),
    ]


def _land(bench: Bench, project: Path, revision: int) -> Path:
    path = project / f"landing/{revision}.jsonl"
    with connect() as db:
        db.execute(f"CREATE MACRO seed() AS {SEED}; {read_sql('orders')}")
        db.execute(f"""
            COPY (FROM orders({bench.events}, {revision}))
            TO {literal(path)} (TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%SZ')""")
    return path


def _silver_part(run: Run) -> Run:
    (table,) = (table for table in json.loads(run.output)["tables"] if table["name"] == TABLE)
    return Run(table["seconds"], peak_bytes=0)


def _stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def _written(folder: Path, before: dict[Path, int]) -> int:
    """The size of the files that are new or changed."""
    changed = (path for path, stamp in _stamps(folder).items() if before.get(path) != stamp)
    return sum(path.stat().st_size for path in changed)
