"""The shop project, as both Podium and the DuckDB script load it."""

import json
import re
import shutil
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from bench.compare import connect, literal, same_rows, same_table
from bench.harness import NOW, SEED, Bench, BenchError, Run, peer

DAYS = 30
PLAIN_MODELS = {"daily_revenue", "funnel", "top_items"}


class Shop:
    def __init__(
        self, bench: Bench, *, features: bool, days: int = DAYS, end: datetime = NOW
    ) -> None:
        """`end` is where the sample data ends, and the clock of its load.

        It learns nothing until `add_recommender`.
        """
        self.bench = bench
        self.end = end
        self.project = bench.folder / "shop"
        self.script_output = bench.folder / "script"
        self._extensions = ["features"] if features else []
        size = ["--events", bench.events, "--days", days, "--seed", SEED, "--now", end.isoformat()]
        bench.podium("init", self.project, "--template", "shop", *size)
        self._whole_settings = (self.project / "podium.yaml").read_text()
        self._remove_keys([("  ", "home")])
        if not features:
            self._remove_features()

    def add_recommender(self) -> None:
        (self.project / "podium.yaml").write_text(self._whole_settings)

    def load(self) -> Run:
        """Podium's first run, into an empty lake."""
        for name in ("lake", ".podium"):
            shutil.rmtree(self.project / name, ignore_errors=True)
        return self.run(self.end)

    def run(self, now: datetime) -> Run:
        return self.bench.podium("-C", self.project, "run", "--now", now.isoformat())

    def export(self, query: str, path: Path, now: datetime) -> Path:
        self.bench.podium("-C", self.project, "sql", query, "--now", now.isoformat(), "--out", path)
        return path

    def number(self, query: str) -> Decimal:
        output = self.bench.podium("-C", self.project, "sql", query, "--format", "csv").output
        return Decimal(output.split()[-1])

    def run_script(self, now: datetime) -> Run:
        shutil.rmtree(self.script_output, ignore_errors=True)
        self.script_output.mkdir()
        places = [self.project, self.script_output]
        return peer("script_peer", *places, now.isoformat(), *self._extensions)

    def check(self, now: datetime) -> None:
        """Compares every table that the script wrote, which must include all of Podium's gold."""
        written = {path.stem: path for path in sorted(self.script_output.glob("*.parquet"))}
        listed = json.loads(self.bench.podium("-C", self.project, "tables", "--json").output)
        gold = {table["name"] for table in listed if table["name"].startswith("gold.")}
        if missing := gold - written.keys():
            raise BenchError(f"the script does not compute {', '.join(sorted(missing))}")
        # Gold goes last, so that the first difference is nearest to its cause.
        for table in sorted(written, key=lambda name: name.startswith("gold.")):
            same_table(self.bench, self.project, table, written[table], now)

    def check_models(self, now: datetime) -> None:
        """Compares each model's table with its own SELECT."""
        for path in sorted(self.project.glob("models/gold/*.sql")):
            self.check_queries(f"gold.{path.stem}", f"FROM gold.{path.stem}", path.read_text(), now)

    def check_queries(self, name: str, stored: str, defined: str, now: datetime) -> None:
        ours = self.export(stored, self.bench.folder / "stored.parquet", now)
        theirs = self.export(defined, self.bench.folder / "defined.parquet", now)
        with connect() as db:
            same_rows(db, name, literal(ours), literal(theirs))

    def script_table(self, table: str) -> Path:
        return self.script_output / f"{table}.parquet"

    def _remove_features(self) -> None:
        models = [p for p in self.project.glob("models/gold/*.sql") if p.stem not in PLAIN_MODELS]
        self._remove_keys([("", "features"), ("", "ranking"), *(("  ", p.stem) for p in models)])
        for model in models:
            model.unlink()

    def _remove_keys(self, keys: list[tuple[str, str]]) -> None:
        """Each comes with its indent."""
        settings = self.project / "podium.yaml"
        text = settings.read_text()
        for indent, key in keys:
            text = re.sub(rf"(?m)^{indent}{key}:.*\n(?:{indent} .*\n|\n)*", "", text)
        settings.write_text(text)
