"""Upserts of a scattered 1% of a table's rows, against a delta-rs MERGE."""

from collections.abc import Callable
from pathlib import Path

from bench.compare import same_table
from bench.delta_peer import LAYOUTS
from bench.harness import Bench, Run, median, peer, say
from bench.orders import Orders, part_of
from bench.report import Figure, megabytes, speedup

TABLE = "silver.orders"
MOST_WRITTEN = 0.05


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
    orders = Orders(bench)
    rows = orders.land(revision=0)
    orders.run()
    ours = Side(orders.project, orders.project / "lake/silver/orders", lambda _: orders.run())
    deltas = {layout: _load_delta(bench.folder / layout, layout, rows) for layout in LAYOUTS}

    for revision in range(1, bench.repeat + 1):
        changes = orders.land(revision)
        for side in [ours, *deltas.values()]:
            side.upsert(changes)

    seconds = {layout: median(side.runs).seconds for layout, side in deltas.items()}
    say("  delta-rs: " + ", ".join(f"{layout} {time:.2f} s" for layout, time in seconds.items()))
    best = min(seconds, key=seconds.__getitem__)
    merged = bench.folder / "merged.parquet"
    peer("delta_peer", "export", best, bench.folder / best, merged)
    same_table(bench, orders.project, TABLE, merged)
    return _figures(bench, ours, f"delta-rs MERGE ({best})", deltas[best])


def _load_delta(table: Path, layout: str, rows: Path) -> Side:
    peer("delta_peer", "create", layout, table, rows)
    return Side(table, table, lambda changes: peer("delta_peer", "merge", layout, table, changes))


def _figures(bench: Bench, ours: Side, name: str, theirs: Side) -> list[Figure]:
    work = f"Upsert of {bench.events // 100:,} of {bench.events:,} rows"
    upsert, merge = median(ours.runs), median(theirs.runs)
    share = ours.most_written / ours.table_bytes
    return [
        speedup(work, upsert, name, merge, at_least=8),
        speedup("Silver's part of that", part_of(upsert, TABLE), name, merge),
        Figure(
            "Most bytes written by an upsert",
            ours.bytes_text(),
            f"{name}: {theirs.bytes_text()}",
            f"{share:.1%} of the table",
            f"under {MOST_WRITTEN:.0%}",
            share >= MOST_WRITTEN,
        ),
    ]


def _stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def _written(folder: Path, before: dict[Path, int]) -> int:
    """The size of the files that are new or changed."""
    changed = (path for path, stamp in _stamps(folder).items() if before.get(path) != stamp)
    return sum(path.stat().st_size for path in changed)
