"""A seeded table of orders, of which each revision changes a scattered 1%."""

import json
from pathlib import Path

from bench.compare import connect, literal
from bench.harness import NOW, SEED, Bench, Run
from bench.script_peer import read_sql

SOURCE = """
    files: landing/orders/*"""
TABLE = """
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
      updated_at: timestamp"""


class Orders:
    """`bronze` and `silver` are further tables of the project, as YAML."""

    def __init__(self, bench: Bench, bronze: str = "", silver: str = "") -> None:
        self.bench = bench
        self.project = bench.folder / "orders"
        (self.project / "landing/orders").mkdir(parents=True)
        settings = (
            f"bronze:\n  orders:{SOURCE}\n  {bronze}\nsilver:\n  orders:{TABLE}\n  {silver}\n"
        )
        (self.project / "podium.yaml").write_text(settings)

    def land(self, revision: int) -> Path:
        path = self.project / f"landing/orders/{revision}.jsonl"
        with connect() as db:
            db.execute(f"CREATE MACRO seed() AS {SEED}; {read_sql('orders')}")
            db.execute(f"""
                COPY (FROM orders({self.bench.events}, {revision}))
                TO {literal(path)} (TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%SZ')""")
        return path

    def run(self) -> Run:
        return self.bench.podium("-C", self.project, "run", "--json", "--now", NOW.isoformat())


def part_of(run: Run, name: str) -> Run:
    """The time that a run reports for one table."""
    (table,) = (table for table in json.loads(run.output)["tables"] if table["name"] == name)
    return Run(table["seconds"], peak_bytes=0)
