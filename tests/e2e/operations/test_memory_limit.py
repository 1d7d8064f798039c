"""`memory_limit` bounds the process, with rows that come to well over it."""

from pathlib import Path

import duckdb
import pytest
from support.online import rank, shop, view
from support.podium import NOW, Project
from support.server import Server

LIMIT = 250_000_000
MOST = 1.1 * LIMIT
EVENTS, USERS, NOTE_BYTES = 1_000_000, 20_000, 200

CONFIG = f"""
memory_limit: {LIMIT // 10**6}MB
bronze:
  events: {{files: landing/*}}
silver:
  events:
    from: bronze.events
    key: id
    time: ts
    identity: {{user: user_id, anonymous: device}}
    columns: {{id: long, ts: timestamp, user_id: string, device: string, note: string}}
features:
  user:
    from: silver.events
    entity: person_id
    values:
      visits: {{count: "*"}}
      notes: {{last: note, n: 1}}
      kinds: {{count_distinct: note}}
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("memory"), CONFIG)
    project.model(
        "gold.users",
        "SELECT user_id, max(id) AS last, count(DISTINCT note) AS n FROM silver.events GROUP BY 1",
    )
    events = project.write("landing/events.jsonl", "")
    duckdb.execute(f"""
        COPY (SELECT range AS id, TIMESTAMP '2026-05-01' + to_seconds(range) AS ts,
                     'u' || range % {USERS} AS user_id, 'd' || range % {USERS} AS device,
                     rpad(range::VARCHAR, {NOTE_BYTES}, '.') AS note
              FROM range({EVENTS})) TO '{events}' (FORMAT json)""")
    project.peak = project.peak_bytes("run", "--now", NOW)
    events.unlink()
    return project


def test_run(loaded):
    assert loaded.peak < MOST
    totals = "SELECT count(*), sum(visits), sum(kinds) FROM gold.user_features_realtime"
    assert loaded.rows(totals) == [(USERS, EVENTS, EVENTS)]
    assert loaded.column("SELECT sum(n) FROM gold.users") == [EVENTS]


def test_verify(loaded):
    assert loaded.peak_bytes("verify") < MOST


def test_training_set(loaded):
    labels = "".join(f"u{number},{NOW}\n" for number in range(USERS))
    loaded.write("labels.csv", "user_id,ts\n" + labels)
    options = ["--time", "ts", "--features", "user", "--out", "out.parquet"]
    assert loaded.peak_bytes("training-set", "labels.csv", *options) < MOST
    visits = duckdb.sql(f"SELECT sum(user__visits) FROM '{loaded.folder}/out.parquet'").fetchall()
    assert visits == [(EVENTS,)]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_large_result(loaded, form):
    assert loaded.peak_bytes("sql", "FROM silver.events", "--format", form) < MOST


def test_forget(loaded):
    """It is the last to use `loaded`."""
    assert loaded.peak_bytes("forget", "u7", "--yes") < MOST
    left = EVENTS - EVENTS // USERS
    totals = "SELECT count(*), sum(kinds) FROM gold.user_features_realtime"
    assert loaded.rows(totals) == [(USERS - 1, left)]


def test_work_that_needs_the_whole_limit_gets_it_and_more_is_refused(project):
    """A list cannot spill. The process's own needs leave the engine half of so small a limit."""
    project.configure("memory_limit: 150MB")
    project.model("gold.g", "SELECT len(list(range)) AS n FROM range(5000000)")
    project.run()
    assert project.column("FROM gold.g") == [5_000_000]

    project.edit("models/gold/g.sql", "5000000", "50000000")
    error = project.run(code=1).stderr
    assert "out of memory" in error
    assert "raise `memory_limit`" in error


@pytest.mark.parametrize("value", ["repeat(item.id, 2e8::INT)", "repeat('x', 1e9::INT) || item.id"])
def test_a_ranking_cannot_take_more(tmp_path, value):
    project = shop(tmp_path, view("kettle", "ann"))
    greedy = f'  greedy: {{item: item, score: "length({value})"}}\nmemory_limit: 250MB\n'
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + greedy)
    assert project.peak_bytes("run", "--now", NOW) < MOST
    with Server(project, "--read-only") as server:
        reply = server.post("/v1/rank/greedy", {"items": ["kettle"]}, status=500).json()
        assert "out of memory" in reply["message"]
        assert rank(server)[0] == ("kettle", 1)
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < MOST
