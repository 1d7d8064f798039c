"""Drives the built `podium` as a user does."""

import json
import os
import subprocess
import sys
import textwrap
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PODIUM", ROOT / "build" / "podium")).resolve()
NOW = "2026-06-01T00:00:00Z"


def shared(path):
    """A file or folder of ../shared. Where it is absent the test skips, or in CI fails."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        message = f"needs the public data in ../shared/{path}"
        if os.environ.get("CI") == "true":
            pytest.fail(message)
        pytest.skip(message)
    return found


def parse_jsonl(text):
    """Numbers with a fraction come back as Decimal, so they compare by value."""
    return [json.loads(line, parse_float=Decimal) for line in text.split("\n") if line]


def any_order(rows):
    """Rows in a form that is equal whatever their order."""

    def plain(value):
        if isinstance(value, dict):
            return sorted((key, plain(item)) for key, item in value.items())
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return f"number {Fraction(str(value))}"
        return repr(value)

    return sorted(repr(plain(row)) for row in rows)


class Project:
    """A project folder. Each command asserts its exit code, which is 0 unless given or None."""

    def __init__(self, folder, config=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {}
        self.patience = 300
        if config is not None:
            self.configure(config)

    def index_small_tables(self):
        """They are otherwise read whole."""
        self.env["PODIUM_LEAST_INDEXED_ROWS"] = "0"
        return self

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, config):
        self.write("podium.yaml", textwrap.dedent(config).lstrip("\n"))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def model(self, table, sql):
        self.write(f"models/{table.replace('.', '/')}.sql", textwrap.dedent(sql).lstrip("\n"))

    def land(self, name, records):
        """Writes landing/NAME as JSON Lines. A record that is a string is written as it is."""
        lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
        return self.write(f"landing/{name}", "".join(line + "\n" for line in lines))

    def start(self, *arguments):
        return subprocess.Popen(
            [BINARY, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def podium(self, *arguments, code=0):
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=self.patience)
            finally:
                process.kill()
        assert code in (None, process.returncode), f"podium {arguments}:\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def peak_bytes(self, *arguments):
        """The peak resident memory of a command that succeeds."""
        # A child's count starts at its parent's size, so a small process stands in between.
        script = (
            "import resource, subprocess, sys; "
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-c", script, BINARY, *arguments]
        return int(subprocess.check_output(command, cwd=self.folder)) * 1024

    def run(self, *arguments, now=NOW, code=0):
        """`podium run`. The result's `tables` holds each table's report, by name."""
        result = self.podium("run", "--json", "--now", now, *arguments, code=code)
        report = json.loads(result.stdout) if result.stdout else {"tables": []}
        result.tables = {table["name"]: table for table in report["tables"]}
        return result

    def report(self, *arguments, code=0):
        return json.loads(self.podium(*arguments, "--json", code=code).stdout)

    def sql(self, query, *arguments):
        return parse_jsonl(self.podium("sql", query, "--format", "jsonl", *arguments).stdout)

    def rows(self, query, *arguments):
        return [tuple(row.values()) for row in self.sql(query, *arguments)]

    def column(self, query, *arguments):
        return [row[0] for row in self.rows(query, *arguments)]

    def count(self, table, *arguments):
        return self.column(f"SELECT count(*) FROM {table}", *arguments)[0]

    def lake_files(self):
        """Every table file in the lake, to show that a command wrote nothing."""
        return sorted(path for path in self.folder.glob("lake/*/**/*") if path.is_file())
