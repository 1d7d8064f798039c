"""A join and its sums, kept up to date through upserts of a scattered 1%, against Pathway."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.compare import connect, literal, same_table
from bench.harness import ENVIRONMENTS, PACKAGE, Bench, BenchError, Run, median, peak_bytes
from bench.orders import Orders, part_of
from bench.report import Figure, time_ratio

MODEL = """
SELECT country, status, count(*) AS orders, sum(amount) AS revenue
FROM silver.orders JOIN silver.customers USING (customer_id)
GROUP BY ALL
"""
COUNTRIES = 50


def measure(bench: Bench) -> list[Figure]:
    orders = Orders(
        bench,
        bronze="customers: {files: landing/customers.jsonl}",
        silver="customers: {from: bronze.customers, key: customer_id, "
        "columns: {customer_id: string, country: string}}",
    )
    (orders.project / "models/gold").mkdir(parents=True)
    (orders.project / "models/gold/revenue.sql").write_text(MODEL)
    customers, sums = orders.project / "landing/customers.jsonl", bench.folder / "sums.jsonl"
    _copy(
        f"""SELECT 'user_' || n AS customer_id, 'country_' || hash(n) % {COUNTRIES} AS country
            FROM range({bench.events // 20}) AS numbers(n)""",
        customers,
    )

    ours, theirs = [], []
    with _pathway(bench, customers, sums) as upsert:
        for revision in range(bench.repeat + 1):
            changes = orders.land(revision)
            ours.append(orders.run())
            theirs.append(upsert(changes))
    expected = bench.folder / "sums.parquet"
    _copy(f"SELECT * EXCLUDE (cents), cents * 0.01 AS revenue FROM {literal(sums)}", expected)
    same_table(bench, orders.project, "gold.revenue", expected)

    update, peer = median(ours[1:]), median(theirs[1:])
    work = f"A join and its sums, after {bench.events // 100:,} of {bench.events:,} orders change"
    return [
        time_ratio(work, update, "Pathway", peer),
        time_ratio("The model's part of that", part_of(update, "gold.revenue"), "Pathway", peer),
    ]


def _copy(query: str, path: Path) -> None:
    with connect() as db:
        db.execute(f"COPY ({query}) TO {literal(path)}")


@contextmanager
def _pathway(bench: Bench, customers: Path, sums: Path) -> Iterator[Callable[[Path], Run]]:
    """It inherits no licence key or monitoring server, and without those sends no telemetry."""
    log = bench.folder / "pathway.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [
                ENVIRONMENTS / "pathway/bin/python",
                "-I",
                PACKAGE / "pathway_peer.py",
                customers,
                sums,
            ],
            env={"PATHWAY_THREADS": str(len(os.sched_getaffinity(0)))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):

        def upsert(changes: Path) -> Run:
            print(changes, file=process.stdin, flush=True)
            if not (seconds := process.stdout and process.stdout.readline()):
                raise BenchError(f"Pathway stopped:\n{log.read_text()}")
            return Run(float(seconds), peak_bytes(process.pid))

        try:
            yield upsert
        finally:
            process.kill()
