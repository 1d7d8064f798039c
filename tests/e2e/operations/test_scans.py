"""What a query scans: pruning, `--stats` and `max_scan`."""

import json

import pytest
from support.podium import Project
from support.shop import KEYED_TABLE

CONFIG = KEYED_TABLE
CONFIG += """
    time: at
    partition: [day(at)]
    columns: {id: long, at: timestamp, n: long}
gold:
  recent: {view: true}
"""
ONE_DAY = """SELECT count(*) FROM silver.t WHERE "at"::DATE = '2026-05-03'"""


@pytest.fixture
def lake(tmp_path):
    """Six rows on each of five days, and a delete file on the first."""
    project = Project(tmp_path, CONFIG)
    project.model("gold.recent", 'FROM silver.t WHERE "at" >= now() - INTERVAL 2 DAY')
    rows = [{"id": i, "at": f"2026-05-0{1 + i // 6}T12:00:00Z", "n": 0} for i in range(30)]
    project.land("a.jsonl", rows)
    project.run()
    project.land("b.jsonl", [rows[0] | {"n": 1}])
    project.run()
    return project


def stats(project, query, *arguments):
    done = project.podium("sql", query, "--stats", "--json", *arguments)
    return json.loads(done.stderr.splitlines()[-1])


def size(project, pattern):
    return sum(path.stat().st_size for path in project.folder.glob(f"lake/silver/t/{pattern}"))


def test_stats_are_the_sizes_of_the_files_and_their_price(lake):
    volume = {
        "files_scanned": 1,
        "files_total": 6,
        "bytes_scanned": size(lake, "data/*05-03/*"),
        "bytes_total": size(lake, "data/*/*") + size(lake, "deletes/*"),
    }
    assert stats(lake, ONE_DAY) == volume | {
        "cost_usd": pytest.approx(volume["bytes_scanned"] * 5e-12),
        "price_per_tb": 5,
        "tables": [{"name": "silver.t"} | volume],
    }
    lake.configure(CONFIG + "scan_price_per_tb: 6.25\n")
    done = lake.podium("sql", ONE_DAY, "--stats", "--format", "csv")
    assert done.stdout == "count_star()\n6\n"
    assert done.stderr.startswith("Scanned 1 of 6 files, ")
    assert done.stderr.endswith(" at $6.25 per TB\n")


def test_pruned_files_are_not_opened(lake):
    for path in lake.folder.glob("lake/silver/t/d*/**/*.parquet"):
        if "05-03" not in path.parent.name:
            path.unlink()
    assert lake.column(ONE_DAY) == [6]
    lake.podium("sql", "SELECT count(*) FROM silver.t", code=1)


def test_views_and_other_statements_are_pruned(lake):
    assert stats(lake, "FROM gold.recent", "--now", "2026-05-06")["files_scanned"] == 2
    assert stats(lake, f"EXPLAIN ANALYZE {ONE_DAY}")["files_scanned"] == 1
    assert stats(lake, f"COPY ({ONE_DAY}) TO 'day.csv'")["files_scanned"] == 1
    assert stats(lake, "DESCRIBE silver.t")["files_scanned"] == 0
    assert stats(lake, "SHOW ALL TABLES")["files_scanned"] == 0
    assert lake.rows("PIVOT (SELECT n FROM silver.t) ON n") == [(29, 1)]


def test_a_statement_before_the_query_turns_pruning_off(lake):
    assert lake.column(f"SET TimeZone = 'Pacific/Kiritimati'; {ONE_DAY} AND id < 12") == [6]


def test_max_scan_refuses_and_suggests_a_time_filter(lake):
    lake.configure(CONFIG + f"max_scan: {size(lake, 'data/*05-03/*')}B\n")
    assert lake.column(ONE_DAY) == [6]
    refused = lake.podium("sql", "FROM silver.t", "--out", "all.csv", code=1)
    assert "6 files, and `max_scan` allows" in refused.stderr
    assert """add a time filter on silver.t, as in `WHERE "at" >= now()""" in refused.stderr
    assert not (lake.folder / "all.csv").exists()
    assert "max_scan" in lake.podium("sql", "PIVOT silver.t ON n", code=1).stderr
    assert '"nope" not found' in lake.podium("sql", "SELECT nope FROM silver.t", code=1).stderr
    assert stats(lake, "EXPLAIN FROM silver.t")["files_scanned"] == 6
    assert lake.count("silver.t", "--max-scan", "none") == 30
    assert "is not a size" in lake.podium("sql", ONE_DAY, "--max-scan", "5", code=2).stderr
