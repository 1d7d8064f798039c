"""Upserts of a scattered 1% of a table's rows, against a delta-rs MERGE."""

import json
from pathlib import Path

from bench.compare import connect, literal, same_table
from bench.harness import NOW, SEED, Bench, Run, median, peer
from bench.report import Figure, megabytes, speedup
from bench.script_peer import read_sql

TABLE = "silver.orders"
PEER = "delta-rs MERGE"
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


def measure(bench: Bench) -> list[Figure]:
    """Each repeat changes another 1% of the same two tables."""
    project, delta = bench.folder / "orders", bench.folder / "delta"
    (project / "landing").mkdir(parents=True)
    (project / "podium.yaml").write_text(PROJECT)
    run = ["-C", project, "run", "--json", "--now", NOW.isoformat()]
    peer("delta_peer", "create", delta, _land(bench, project, revision=0))
    bench.podium(*run)
    our_size = _written(project / "lake/silver/orders", {})
    their_size = _written(delta, {})

    ours, theirs, our_bytes, their_bytes = [], [], [], []
    for revision in range(1, bench.repeat + 1):
        changes = _land(bench, project, revision)
        before = _stamps(bench.folder)
        ours.append(bench.podium(*run))
        theirs.append(peer("delta_peer", "merge", delta, changes))
        our_bytes.append(_written(project, before))
        their_bytes.append(_written(delta, before))

    merged = bench.folder / "merged.parquet"
    peer("delta_peer", "export", delta, merged)
    same_table(bench, project, TABLE, merged)

    work = f"Upsert of {bench.events // 100:,} of {bench.events:,} rows"
    share = max(our_bytes) / our_size
    return [
        speedup(work, median(ours), PEER, median(theirs), at_least=10),
        speedup("Silver's part of that", _silver_part(median(ours)), PEER, median(theirs)),
        speedup("The first upsert after the load", ours[0], PEER, theirs[0]),
        Figure(
            "Most bytes written by an upsert",
            f"{megabytes(max(our_bytes))} of {megabytes(our_size)}",
            f"{PEER}: {megabytes(max(their_bytes))} of {megabytes(their_size)}",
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
