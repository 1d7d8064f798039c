"""Random upserts and deletes, with upkeep and erasure between them, against a plain model."""

import os
import random
import shutil
from collections import Counter

import pytest
from support.lake_files import files_holding
from support.shop import deliver, silver_project

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "4")))
USERS = [f"customer-{letter * 4}" for letter in "qwxyz"]
PARTITIONS = ["auto", "none", "[day(at)]", "['bucket(2, user_id)']"]


class Orders:
    """A project, beside the rows that it should hold."""

    def __init__(self, project, dice):
        self.project, self.dice = project, dice
        self.latest, self.forgotten, self.today = {}, set(), 6
        self.retain = dice.choice([None, 3, 3])
        self.version = dice.choice([2, 3])
        project.model(
            "gold.days",
            'SELECT day("at") AS d, "at"::DATE AS day, sum(n) AS n FROM silver.t GROUP BY ALL',
        )
        project.model("gold.users", "SELECT user_id, sum(n) AS n FROM silver.t GROUP BY ALL")
        self.change_layout()

    def change_layout(self):
        choose = self.dice.choice
        silver_project(
            self.project,
            f"""key: id, order_by: _arrival, time: at, deleted_when: n = 0,
                columns: {{id: long, at: timestamp, user_id: string, n: long}},
                partition: {choose(PARTITIONS)}, format_version: {self.version},
                write_mode: {choose(["merge-on-read", "copy-on-write"])},
                {choose(["", "sort: [n],", "zorder: [id, n],"])}
                {f"retain: {self.retain}d" if self.retain else ""}""",
            gold="days: {incremental: {by: day, from: silver.t}},"
            "users: {incremental: {by: user_id, from: silver.t}}",
        )

    def deliver(self):
        self.today += self.dice.randrange(2)
        records = []
        for _ in range(self.dice.randint(1, 12)):
            id, n = self.dice.randrange(20), self.dice.randrange(5)
            user, day = USERS[id % len(USERS)], self.today - self.dice.randrange(6)
            records.append({"id": id, "at": f"2026-05-{day:02}T12:00:00Z", "user_id": user, "n": n})
            self.latest[id] = (id, day, user, n)
        deliver(self.project, *records)

    def optimize(self):
        self.project.podium("optimize")

    def vacuum(self):
        self.project.podium("vacuum", "--retain", "0s", "--yes")

    def lose_local_state(self):
        shutil.rmtree(self.project.folder / ".podium")

    def roll_back_and_resume(self):
        snapshot = self.dice.choice(self.project.report("history", "silver.t"))["snapshot_id"]
        self.project.podium("rollback", "silver.t", snapshot)
        self.project.run("--resume")

    def forget(self):
        user = self.dice.choice(USERS[:3])
        self.project.podium("forget", user, "--yes")
        self.forgotten.add(user)
        assert files_holding(self.project, *self.forgotten) == []

    def check(self):
        rows = [row for row in self.latest.values() if row[3] and row[2] not in self.forgotten]
        if self.retain and rows:
            days = sorted((day for _, day, _, _ in rows), reverse=True)
            earlier = max((day for day in days if day < days[0]), default=days[0])
            is_stray = days.count(days[0]) < 10 and days[0] - earlier > self.retain
            newest = earlier if is_stray else days[0]
            rows = [row for row in rows if row[1] >= newest - self.retain]
        days, users = Counter(), Counter()
        for _, day, user, n in rows:
            days[day] += n
            users[user] += n
        found = self.project.rows
        assert found('SELECT id, day("at"), user_id, n FROM silver.t ORDER BY id') == sorted(rows)
        assert found("SELECT d, n FROM gold.days ORDER BY d") == sorted(days.items())
        assert found("SELECT user_id, n FROM gold.users ORDER BY user_id") == sorted(users.items())


@pytest.mark.parametrize("seed", SEEDS)
def test_upkeep_changes_no_row_but_those_forgotten_or_too_old(project, seed):
    dice = random.Random(seed)
    orders = Orders(project, dice)
    chores = [
        orders.optimize,
        orders.vacuum,
        orders.forget,
        orders.roll_back_and_resume,
        orders.change_layout,
        orders.lose_local_state,
    ]
    orders.deliver()
    for chore in dice.sample(chores, len(chores)):
        for step in (chore, orders.deliver):
            print(step.__name__)
            step()
            orders.check()
    assert {finding["status"] for finding in project.report("verify")["findings"]} == {"ok"}
