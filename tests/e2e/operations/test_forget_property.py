"""Short and numeric ids, erased from tables in random states, against a plain model."""

import os
import random

import pytest
from support.erasure import HITS, arrive, clickstream, hit, hold, ids_in
from support.lake_files import files_holding

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "4")))
NUMBERS = [1, 2, 42, 4217]
WORDS = ["1", "42", "al", "a"]
SIBLING = HITS.replace("ip: string}", "ip: string, qty: long, item: string}\n    person: none")


class Model:
    """Each user has one device, which no one else uses."""

    def __init__(self, dice, users):
        self.dice, self.users = dice, users
        self.records, self.owners, self.erased = [], {}, set()

    def draw(self, day, user, is_anonymous=False):
        """Quantities and items take the same values as ids."""
        id = f"e{len(self.owners):03}"
        values = {"qty": self.dice.choice(NUMBERS), "item": self.dice.choice(WORDS)}
        self.records.append(hit(id, day, None if is_anonymous else user, f"d{user}", **values))
        self.owners[id] = user
        return self.records[-1]

    def visits(self, first_day):
        return [
            self.draw(day, user, is_anonymous=day == first_day and self.dice.random() < 0.6)
            for user in self.users
            for day in (first_day, first_day + 1)
        ]

    def kept(self, records):
        return [record for record in records if self.owners[record["id"]] not in self.erased]

    def ids(self, records):
        return sorted(record["id"] for record in self.kept(records))

    def total(self, records):
        return sum(record["qty"] for record in self.kept(records))

    def traces(self):
        return [f"ip-of-{id}." for id, owner in self.owners.items() if owner in self.erased]


@pytest.mark.parametrize("seed", SEEDS)
def test_exactly_their_rows_go(project, seed):
    dice = random.Random(seed)
    is_numeric = seed % 2 == 0
    state = ["blocked", "held", "left", "running"][(seed + seed // 4) % 4]
    source = dice.choice(["", "retain: 7d"])
    holds_total, has_environment = dice.random() < 0.5, dice.random() < 0.5 and not source
    model = Model(dice, NUMBERS if is_numeric else WORDS)
    clickstream(project, SIBLING, source, "long" if is_numeric else "string")
    project.model("gold.copy", "FROM silver.hits")
    project.model("gold.total", "SELECT sum(qty)::BIGINT AS total FROM silver.events")
    arrive(project, *model.visits(1))
    arrive(project, *model.visits(20))
    early = list(model.records)

    if has_environment:
        project.run("--env", "dev")
    if holds_total:
        hold(project, "gold.total")
    if state == "held":
        hold(project, "silver.hits")
    if state == "left":
        project.edit("podium.yaml", SIBLING, "")
        (project.folder / "models/gold/copy.sql").unlink()
    gone = dice.sample(model.users, dice.choice([1, 2]))
    late = model.visits(22)
    if state == "blocked":
        late.append(model.draw(23, next(u for u in model.users if u not in gone)) | {"ip": "bad"})
    code = 3 if state == "blocked" else 0
    arrive(project, *late, code=code)

    project.podium("forget", *gone, "--yes")
    model.erased.update(gone)
    for resends in (False, True):
        if resends:
            arrive(project, *(record | {"sent": "again"} for record in early), code=code)
        assert ids_in(project, "silver.events") == model.ids(model.records)
        published = model.ids(model.records if state == "running" else early)
        assert ids_in(project, "silver.hits") == ids_in(project, "gold.copy") == published
        total = model.total(early if holds_total else model.records)
        assert project.column("FROM gold.total") == [total]
        assert files_holding(project, *model.traces()) == []
    if has_environment:
        assert ids_in(project, "gold.copy", "--env", "dev") == model.ids(early)
        assert project.column("FROM gold.total", "--env", "dev") == [model.total(early)]
