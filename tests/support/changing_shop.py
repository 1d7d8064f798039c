"""Three small tables that keep changing, and a judge of the models over them.

The judge runs each model's SELECT in its own DuckDB, over rows that are kept here in Python, so
nothing that Podium stored takes part in what is expected.
"""

import json
import random
import re
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import duckdb

START = datetime(2026, 5, 10, 12, tzinfo=UTC)
TYPES = {"long": "BIGINT", "string": "VARCHAR", "timestamp": "TIMESTAMPTZ"}
MONEY = "decimal(10,2)"
# `clicks` has no key, so it only grows, and holds equal rows.
TABLES = {
    "orders": {"id": "long", "customer_id": "long", "amount": MONEY, "weight": "double"},
    "customers": {"id": "long", "referrer": "long", "credit": MONEY, "score": "double"},
    "clicks": {"customer_id": "long", "bid": MONEY, "seconds": "double"},
}
TABLES = {name: own | {"country": "string", "ts": "timestamp"} for name, own in TABLES.items()}
IDS = {"orders": 24, "customers": 7}
EVENTS = ["change", "change", "tick", "empty", "skip", "harm"]


def settings(views):
    bronze = {name: {"files": f"landing/{name}/*"} for name in TABLES}
    silver = {name: {"from": f"bronze.{name}", "columns": TABLES[name]} for name in TABLES}
    for name in IDS:
        silver[name] |= {"key": "id", "order_by": "_arrival", "ignore_fields": ["gone"]}
        silver[name] |= {"deleted_when": "(_data ->> 'gone') = 'true'"}
    silver["orders"]["time"] = "ts"
    gold = {name: {"view": True} for name in views}
    return json.dumps({"bronze": bronze, "silver": silver, "gold": gold}, indent=1)


def comparable(text):
    """A row's JSON, without the last digits of fractions, which depend on the order of a sum."""

    def number(digits):
        return float(f"{float(digits):.12g}") + 0.0

    return json.dumps(json.loads(text, parse_float=number))


def rows_by_model(fetch, names):
    found = {name: Counter() for name in names}
    parts = [
        f"SELECT '{name}' AS a, to_json(_row)::TEXT AS b FROM gold.{name} _row" for name in names
    ]
    for name, row in fetch(" UNION ALL ".join(parts)) if names else []:
        found[name][comparable(row)] += 1
    return found


class ChangingShop:
    """`models` maps names in gold to SQL, each after those that it reads. One seed gives the same
    rows and clocks whatever the models are."""

    def __init__(self, project, seed, models, views=(), rebuilt=()):
        self.project, self.models, self.views, self.rebuilt = project, models, views, rebuilt
        self.dice, self.harm_dice = random.Random(seed), random.Random(seed)
        self.rows = {"orders": {}, "customers": {}, "clicks": {}}
        self.clock = START
        self.runs = 0
        self.harmed = set()
        self.updated = set()
        self.problems = {}
        project.configure(settings(views))
        for name, sql in models.items():
            project.model(f"gold.{name}", sql)

    def live(self):
        """Goes through every kind of event. Gives the first problem of each model that had one."""
        for table, count in {"orders": 30, "customers": 12, "clicks": 10}.items():
            self.change(table, count)
        self.run("load")
        for event in ["change all", *self.dice.sample(EVENTS, len(EVENTS)), "change"]:
            self.happen(event)
        return self.problems

    def happen(self, event):
        if event == "tick" or self.dice.random() < 0.5:
            self.clock = START + timedelta(hours=self.dice.choice([-60, -24, -7, 6, 12, 36, 96]))
        if event == "empty":
            table = self.dice.choice(list(IDS))
            self.land(table, [self.removal(table, key) for key in list(self.rows[table])])
        elif event != "tick":
            chosen = self.dice.sample(list(TABLES), self.dice.randint(1, 3))
            for table in TABLES:
                if table in chosen or event == "change all" or not self.rows[table]:
                    self.change(table, self.dice.randint(1, 4) if self.rows[table] else 12)
        if event == "harm":
            self.harm()
        self.run(event, *(["--select", "silver"] if event == "skip" else []))

    def value(self, kind):
        """Few values, so that they repeat. Doubles are quarters, so that their sums are exact."""
        dice = self.dice
        if kind == "timestamp":
            return (START + timedelta(hours=6 * dice.randint(-16, 6))).isoformat()
        if dice.random() < 0.15:
            return None
        return dice.choice(
            {
                "long": range(6),
                "string": ["de", "fr", "FR", "uk", ""],
                "double": [-2.5, 0.0, 0.25, 1.0, 1.0, 7.75],
                MONEY: ["-3.10", "0.00", "3.10", "5.00", "5.00", "19.99"],
            }[kind]
        )

    def change(self, table, count):
        dice, rows, records = self.dice, self.rows[table], []
        for _ in range(count):
            row = {column: self.value(kind) for column, kind in TABLES[table].items()}
            key = dice.randrange(IDS[table]) if table in IDS else len(rows)
            if self.runs and key in rows and dice.random() < 0.35:
                records.append(self.removal(table, key))
                continue
            if rows and dice.random() < (0.6 if key in rows else 0.25):
                # Its old self or a twin of another row, with at most one value changed.
                column = dice.choice([*row, "id"])
                like = rows.get(key) or dice.choice(list(rows.values()))
                row = like | {name: row[name] for name in row if name == column}
            rows[key] = row | ({"id": key} if table in IDS else {})
            records.append(rows[key])
        self.land(table, records)

    def removal(self, table, key):
        return self.rows[table].pop(key) | {"gone": True}

    def land(self, table, records):
        if records:
            self.project.land(f"{table}/{self.runs:03}.jsonl", records)

    def harm(self):
        """Removes or damages the keyed state of about half of the models."""
        dice = self.harm_dice
        for name in self.models:
            folder = self.project.folder / ".podium/index" / f"gold.{name}" / "state"
            files = sorted(path for path in folder.rglob("*") if path.is_file())
            files = [path for path in files if path.stat().st_size]
            if not files or dice.random() < 0.5:
                continue
            self.harmed.add(name)
            path, how = dice.choice(files), dice.choice(["folder", "file", "cut", "bit"])
            content = bytearray(path.read_bytes())
            at = dice.randrange(len(content))
            content[at] ^= 1 << dice.randrange(8)
            if how == "folder":
                shutil.rmtree(folder)
            elif how == "file":
                path.unlink()
            else:
                path.write_bytes(content[:at] if how == "cut" else content)

    def expected(self, names):
        with duckdb.connect(config={"threads": 1}) as judge:
            judge.execute("SET TimeZone = 'UTC'; CREATE SCHEMA silver; CREATE SCHEMA gold")
            for table, columns in TABLES.items():
                shape = json.dumps(
                    [{name: TYPES.get(kind, kind) for name, kind in columns.items()}]
                )
                rows = f"from_json('{json.dumps(list(self.rows[table].values()))}', '{shape}')"
                judge.execute(
                    f"CREATE TABLE silver.{table} AS SELECT unnest({rows}, recursive := true)"
                )
            for name, sql in self.models.items():
                sql = sql.replace("now()", f"TIMESTAMPTZ '{self.clock.isoformat()}'")
                sql = sql.replace("current_date", f"DATE '{self.clock.date()}'")
                judge.execute(f"CREATE TABLE gold.{name} AS {sql}")
            return rows_by_model(lambda query: judge.execute(query).fetchall(), names)

    def run(self, event, *arguments):
        result = self.project.run(*arguments, now=self.clock.isoformat(), code=None)
        assert result.tables, result.stderr
        self.runs += 1
        if event == "skip":
            assert result.returncode == 0, result.stderr
            return
        found = {
            name: self.fault_in(name, result.tables[f"gold.{name}"])
            for name in self.models
            if name not in self.views
        }
        names = [name for name in found if not found[name] and name not in self.problems]
        expected, stored = self.expected(names), rows_by_model(self.project.rows, names)
        for name in names:
            lacks, extra = expected[name] - stored[name], stored[name] - expected[name]
            if lacks or extra:
                found[name] = f"it lacks {lacks.most_common(4)}, and has {extra.most_common(4)} too"
        for name, problem in found.items():
            if problem:
                self.problems.setdefault(name, f"run {self.runs} ({event}): {problem}")
        assert result.returncode == 0 or self.problems, result.stderr

    def fault_in(self, name, report):
        """What is wrong with how the run went about a model, if anything."""
        reason = report.get("reason") or ""
        if report["status"] != "done" or "its update failed" in reason:
            return f"{report['status']}: {report.get('error') or reason}"
        if report["action"] == "update":
            self.updated.add(name)
        if report["action"] != "rebuild" or self.runs == 1 or name in self.rebuilt:
            return None
        # Damage may lie unread for some runs, but costs one rebuild at most.
        if name in self.harmed and re.search(r"\bstate\b", reason):
            self.harmed.remove(name)
            return None
        return f"it was rebuilt, because {reason}"
