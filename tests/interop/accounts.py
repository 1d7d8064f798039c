"""A project fed by change data capture, and a plain model of what its tables must hold."""

import random
from datetime import UTC, datetime, timedelta

from support.podium import Project

CONFIG = """
bronze:
  changes:
    files: landing/*
    event_time: opened_at
silver:
  merged: &accounts
    from: bronze.changes
    key: id
    order_by: version
    time: opened_at
    deleted_when: op = 'delete'
    columns:
      id: long
      version: long
      op: string
      opened_at: timestamp
      region: string
      balance: int
  copied:
    <<: *accounts
    write_mode: copy-on-write
    compression: snappy
"""
REGIONS = ["north", "south", "east"]


class Accounts(Project):
    def __init__(self, folder):
        super().__init__(folder, CONFIG)
        self.model(
            "gold.regions", "SELECT region, sum(balance) AS total FROM silver.merged GROUP BY ALL"
        )
        self.random = random.Random(1)
        self.sent = []

    def change(self, id, op="upsert"):
        return {
            "id": id,
            "version": len(self.sent),
            "op": op,
            "opened_at": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=id % 59),
            "region": self.random.choice(REGIONS),
            "balance": self.random.randrange(1000),
        }

    def send(self, changes):
        records = [each | {"opened_at": each["opened_at"].isoformat()} for each in changes]
        self.land(f"{len(self.sent):05}.jsonl", records)
        self.sent += changes
        return self.run()

    def open_accounts(self):
        return self.send([self.change(id) for id in range(200)])

    def churn(self):
        """Updates four accounts and deletes two. Some of them may be new, or deleted before."""
        ops = ["upsert"] * 4 + ["delete"] * 2
        ids = self.random.sample(range(220), len(ops))
        return self.send([self.change(id, op) for id, op in zip(ids, ops, strict=True)])

    def expected(self):
        latest = {each["id"]: each for each in sorted(self.sent, key=lambda each: each["version"])}
        return [each for each in latest.values() if each["op"] != "delete"]

    def expected_regions(self):
        rows = self.expected()
        return [
            {"region": name, "total": sum(row["balance"] for row in rows if row["region"] == name)}
            for name in REGIONS
        ]


def declared(rows):
    """Without the columns that Podium adds to a silver table."""
    return [{key: value for key, value in row.items() if not key.startswith("_")} for row in rows]
