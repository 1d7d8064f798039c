"""Labels for a training set, and the check of its rows."""

import contextlib
from pathlib import Path

from bench.compare import connect, count, literal, same_rows
from bench.harness import NOW, SEED, BenchError, Run
from bench.script_peer import LAYERS, read_sql, run_layers
from bench.shop import Shop

SAMPLED_ROWS = 2000


def write_labels(shop: Shop, path: Path, rows: int) -> None:
    """Each label is an event at its own time, so a value that includes the event is a leak."""
    with connect() as db:
        db.execute(f"""
            COPY (
                SELECT row_number() OVER (ORDER BY hash(event_id || {SEED}), event_id) - 1
                           AS label_id,
                       person_id, item_id, event_time AS label_time,
                       event_type = 'purchase' AS bought
                FROM {literal(shop.script_table("silver.events"))}
                WHERE person_id IS NOT NULL AND item_id IS NOT NULL
                ORDER BY label_id LIMIT {rows}
            ) TO {literal(path)}""")


def run(shop: Shop, labels: Path, out: Path) -> Run:
    out.unlink(missing_ok=True)
    options = ["--time", "label_time", "--features", "user,item", "--out", out]
    return shop.bench.podium("-C", shop.project, "training-set", labels, *options)


def check(shop: Shop, labels: Path, out: Path) -> None:
    """Every label must come back once and in order. A sample must have the values of plain SQL."""
    with connect() as db:
        total = count(db, literal(labels))
        in_place = count(db, f"read_parquet({literal(out)}) WHERE label_id = file_row_number")
        if not total == in_place == count(db, literal(out)):
            raise BenchError("the training set does not hold each label once, in order")
        with contextlib.chdir(shop.project):
            run_layers(db, NOW.isoformat(), LAYERS)
        db.execute("RESET disabled_optimizers")
        sample = f"WHERE label_id < {SAMPLED_ROWS}"  # The labels are shuffled.
        db.execute(f"CREATE TABLE labels AS FROM {literal(labels)} {sample}")
        db.execute(f"CREATE TABLE expected AS {read_sql('training_sample')}")
        same_rows(db, "training sample", f"(FROM {literal(out)} {sample})", "expected")
