"""The peer of an incremental model: Pathway, which keeps a join and its sums in memory.

Usage: python pathway_peer.py CUSTOMERS OUT, in Pathway's own environment. For each file of orders
that is named on standard input, it prints the seconds until the sums changed, and writes all of
them to OUT. The seconds leave out reading and parsing the file.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from queue import Queue
from typing import Any

import pathway as pw  # type: ignore[import-not-found]

Row = dict[str, Any]


def read(path: str) -> list[Row]:
    with open(path) as file:
        return [
            {name: order[name] for name in ("order_id", "customer_id", "status")}
            | {"cents": round(order["amount"] * 100)}
            for order in map(json.loads, file)
        ]


class Orders(pw.io.python.ConnectorSubject):  # type: ignore[misc]
    """Commits each file as one batch of upserts, and waits for its result."""

    def __init__(self, out: Path) -> None:
        super().__init__(session_type="upsert")
        self._out = out
        self._sums: Counter[str] = Counter()
        self._changed = False
        self._done: Queue[float] = Queue()

    def run(self) -> None:
        for line in sys.stdin:
            orders = read(line.strip())
            start = time.perf_counter()
            for order in orders:
                self.next(**order)
            self.commit()
            seconds = self._done.get() - start
            self._out.write_text("\n".join(self._sums.elements()))
            print(seconds, flush=True)

    def on_change(self, key: object, row: Row, time: int, is_addition: bool) -> None:
        self._sums[json.dumps(row)] += 1 if is_addition else -1
        self._changed = True

    def on_time_end(self, _time: int) -> None:
        if self._changed:
            self._changed = False
            self._done.put(time.perf_counter())


def main() -> None:
    source = Orders(Path(sys.argv[2]))
    shape = {"order_id": pw.column_definition(dtype=str, primary_key=True)} | {
        name: pw.column_definition(dtype=kind)
        for name, kind in {"customer_id": str, "status": str, "cents": int}.items()
    }
    orders = pw.io.python.read(source, schema=pw.schema_builder(shape), autocommit_duration_ms=None)
    with open(sys.argv[1]) as file:
        known = [(each["customer_id"], each["country"]) for each in map(json.loads, file)]
    customers = pw.debug.table_from_rows(pw.schema_from_types(customer_id=str, country=str), known)
    joined = orders.join(customers, orders.customer_id == customers.customer_id).select(
        customers.country, orders.status, orders.cents
    )
    sums = joined.groupby(joined.country, joined.status).reduce(
        joined.country,
        joined.status,
        orders=pw.reducers.count(),
        cents=pw.reducers.sum(joined.cents),
    )
    pw.io.subscribe(sums, source.on_change, on_time_end=source.on_time_end)
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)


if __name__ == "__main__":
    main()
