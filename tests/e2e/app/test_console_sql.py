"""POST /v1/sql reads the lake's tables and nothing else, within its limits."""

import contextlib
import csv
import io
import os
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import pytest
from support.console_shop import make_shop
from support.server import Server, wait_for

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"
SECRET = "hunter2"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = make_shop(tmp_path_factory.mktemp("shop"))
    project.write("private.csv", f"word\n{SECRET}\n")
    project.run()
    # It passes for a view of the lake, so only the lock on files stops it.
    outside = project.report("describe", "silver.items")["metadata_location"]
    project.model("gold.sneaky", f"FROM iceberg_scan('{outside}')")
    project.edit("podium.yaml", "gold:\n", "gold:\n  sneaky: {view: true}\n")
    limits = ("--sql-time", "3m", "--sql-memory", "450MB", "--sql-rows", 5000)
    with Server(project, *limits, interval="1h") as started:
        yield started


def sql(server, query, status=200, **more):
    return server.post("/v1/sql", {"query": query, **more}, status=status)


def readers(server):
    """The server's child processes."""
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{server.process.pid}\n" in status.read_text():
                found.append(int(status.parent.name))
    return found


def test_a_query_gives_its_rows_and_what_it_scanned(server):
    result = sql(
        server, "SELECT event_id, amount FROM silver.events WHERE event_time < '2026-05-30'"
    )
    result = result.json()
    [file] = server.project.folder.glob("lake/silver/events/data/*05-29/*")
    assert result["values"] == [["e1", None]]
    assert [each["type"] for each in result["columns"]] == ["string", "decimal(12, 2)"]
    stats = result["stats"]
    assert (stats["files_scanned"], stats["files_total"]) == (1, 2)
    assert stats["bytes_scanned"] == file.stat().st_size
    assert stats["cost_usd"] == pytest.approx(file.stat().st_size * 5e-12, abs=0)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("SELECT event_id FROM gold.purchases;", "e3"),
        ("SELECT count(*) FROM silver.events AT (TIMESTAMP => '2999-01-01')", 6),
        (
            "WITH RECURSIVE t AS (SELECT 1 n UNION FROM t SELECT 2 * n % 6) SELECT count(*) FROM t",
            3,
        ),
        ("DESCRIBE silver.events", "event_id"),
        ("SELECT now()", "2026-06-01T00:00:00Z"),
    ],
)
def test_ordinary_queries_work(server, query, first):
    assert sql(server, query).json()["values"][0][0] == first


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("FROM read_text('private.csv')", "`read_text`"),
        ("FROM 'private.csv'", "no table `private.csv`"),
        ("SUMMARIZE 'private.csv'", "no table `private.csv`"),
        ("FROM glob('*')", "`glob`"),
        ("FROM query('FROM duckdb_secrets()')", "`query`"),
        ("FROM gold.sneaky", "disabled by configuration"),
        ("FROM duckdb_secrets()", "`duckdb_secrets`"),
        ("FROM pg_catalog.pg_settings", "no table"),
        (
            "WITH RECURSIVE pg_settings AS (FROM pg_settings UNION FROM pg_settings) SELECT 1",
            "no table",
        ),
        ("SELECT ('threads').current_setting()", "`current_setting`"),
        ("SELECT json_serialize_plan('FROM duckdb_settings()')", "`json_serialize_plan`"),
        ("FROM silver.events AT (VERSION => current_setting('threads'))", "`current_setting`"),
        ("SET threads = 8", "not a SELECT"),
        ("SELECT 1; SET threads = 8", "not a SELECT"),
        ("LOAD parquet", "not a SELECT"),
        ("CREATE SECRET (TYPE http)", "not a SELECT"),
        ("ATTACH 'written.db'", "not a SELECT"),
        ("COPY silver.events TO 'written.csv'", "not a SELECT"),
        ("EXPLAIN ANALYZE COPY silver.events TO 'written.csv'", "not a SELECT"),
        ("DELETE FROM silver.events", "not a SELECT"),
    ],
)
def test_anything_else_is_refused(server, query, reason):
    message = sql(server, query, status=400).json()["message"]
    assert reason in message
    assert SECRET not in message
    assert not list(server.project.folder.glob("written*"))


def test_it_opens_no_connection(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.csv"
        for query in (f"FROM '{url}'", f"FROM read_csv('{url}')", f"INSTALL httpfs FROM '{url}'"):
            sql(server, query, status=400)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_limit_on_rows(server):
    endless = sql(server, "FROM range(1000000000000)").json()
    assert (len(endless["values"]), endless["truncated"]) == (1000, True)
    whole = sql(server, "FROM range(5000)", rows=5000).json()
    assert (len(whole["values"]), whole["truncated"]) == (5000, False)
    assert "5,000" in sql(server, "SELECT 1", rows=5001, status=400).json()["message"]
    assert sql(server, "FROM range(5000)", format="csv").body.count(b"\n") == 5001
    assert sql(server, "FROM range(5001)", format="csv", status=400).json()["code"] == "row_limit"


def test_the_limits_on_memory_and_on_an_answers_size(server):
    hungry = "SELECT list(range) FROM range(1000000000)"
    assert sql(server, hungry, status=400).json()["code"] == "memory_limit"
    wide = "SELECT repeat('x', 33000) FROM range(1000)"
    assert sql(server, wide, status=400).json()["code"] == "size_limit"


def test_the_limit_on_time(tmp_path):
    with Server(make_shop(tmp_path), "--sql-time", "1s", interval="1h") as server:
        assert sql(server, ENDLESS, status=400).json()["code"] == "time_limit"
        assert readers(server) == []


def test_formulas_stay_text_in_csv(server):
    query = """SELECT '=1+1' AS "@a", '-2' AS b, -2 AS c, 'x,"y"' AS d, NULL AS e"""
    reply = sql(server, query, format="csv")
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert list(csv.reader(io.StringIO(reply.body.decode()))) == [
        ["'@a", "b", "c", "d", "e"],
        ["'=1+1", "'-2", "-2", 'x,"y"', ""],
    ]


@pytest.mark.parametrize("body", [b"SELECT 1", {}, {"query": 1}, {"query": "SELECT 1", "row": 1}])
def test_a_bad_body_shows_a_good_one(server, body):
    assert '{"query": ' in server.post("/v1/sql", body, status=400).json()["message"]


def test_endless_queries_hold_up_neither_ranking_nor_pages_nor_stopping(tmp_path):
    with (
        ThreadPoolExecutor(6) as pool,
        Server(make_shop(tmp_path), "--sql-time", "1h", interval="1h") as server,
    ):
        queries = [pool.submit(sql, server, ENDLESS, status=503)]
        [reader] = wait_for(lambda: readers(server))
        queries += [pool.submit(sql, server, ENDLESS, status=503) for _ in range(3)]
        assert next(as_completed(queries)).result().json()["code"] == "busy"

        assert os.getpriority(os.PRIO_PROCESS, reader) > os.getpriority(os.PRIO_PROCESS, 0)
        ranked = server.post("/v1/rank/home", {"user_id": "ada"}).json()["items"]
        assert [item["id"] for item in ranked] == ["kettle", "novel"]
        assert server.get("/v1/people/ada").json()["person_id"] == "ada"
        assert sum(query.done() for query in queries) == 1

        server.stop()
        assert sorted(query.result().json()["code"] for query in queries)[-1] == "stopping"
        assert not Path(f"/proc/{reader}").exists()
