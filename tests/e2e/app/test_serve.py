"""`podium serve`: its cycles, its guards, and the commands that run beside it."""

import fcntl
import json
import os
import re
import socket
from datetime import UTC, datetime
from pathlib import Path

from support.podium import NOW
from support.server import Server, wait_for

CONFIG = """
    bronze:
      t: {files: landing/t/*, http: {write_keys: [dev, secret-key]}}
    silver:
      t:
        from: bronze.t
        key: id
        columns: {id: {type: string, from: messageId}, n: long}
    gold:
      total:
        checks: {small: total < 100}
"""


def totals(project, config=CONFIG):
    project.configure(config)
    project.model("gold.total", "SELECT coalesce(sum(n), 0) AS total FROM silver.t")
    return project


def total(project):
    return project.column("FROM gold.total")[0]


def cycles(server, result):
    return server.metrics()[f'podium_cycles_total{{result="{result}"}}']


def log_files(project):
    return list(project.folder.glob(".podium/wal/*/*"))


def test_events_and_files_reach_gold_and_the_metrics(project):
    totals(project).land("t/1.jsonl", [{"messageId": "a", "n": 1}])
    with Server(project) as server:
        assert total(project) == 1
        server.collect({"messageId": "b", "n": 2}, {"messageId": "b", "n": 2}, {"n": "many"})
        server.wait_for_lake()
        assert total(project) == 3
        assert log_files(project) == []

        metrics = server.metrics()
        assert metrics['podium_received_records_total{table="bronze.t"}'] == 3
        assert metrics['podium_table_quarantine_rate{table="silver.t"}'] == 0.25
        assert metrics['podium_table_freshness_seconds{table="gold.total"}'] == 0
        latency = 'podium_http_request_duration_seconds_count{method="POST",route="/v1/batch"}'
        assert metrics[latency] == 1
        assert "post" in server.get("/openapi.json").json()["paths"]["/v1/batch"]

        project.land("t/2.jsonl", [{"messageId": "c", "n": 4}])
        wait_for(lambda: total(project) == 7)
        server.stop()
    project.podium("verify")


def test_a_command_borrows_the_lake_and_sees_every_acknowledged_event(project):
    with Server(totals(project), interval="1h") as server:
        project.land("t/1.jsonl", [{"messageId": "a", "n": 1}])
        server.collect({"messageId": "a", "n": 2})
        lag = 'podium_lag_records{table="bronze.t"}'
        assert server.metrics()[lag] == 1
        [log] = log_files(project)
        assert server.metrics()['podium_log_bytes{table="bronze.t"}'] == log.stat().st_size
        wait_for(lambda: server.metrics()['podium_lag_seconds{table="bronze.t"}'] > 0, "some lag")

        assert project.run("--wait", "0").tables["bronze.t"]["rows_written"] == 2
        assert total(project) == 2, "streamed records arrive before files"
        assert server.metrics()[lag] == 0
        assert server.metrics()['podium_lag_seconds{table="bronze.t"}'] == 0
        assert log_files(project) == []

        assert project.report("run")["now"] == NOW, "it takes the server's frozen clock"
        server.collect({"messageId": "b", "n": 500})
        assert "check `small`" in project.run(code=3).stderr
        both = [project.start("run", "--accept", "gold.total", "--now", NOW) for _ in range(2)]
        assert [(process.communicate(), process.returncode)[1] for process in both] == [0, 0]
        assert total(project) == 502
        assert "another `podium serve`" in project.podium("serve", "--port", "0", code=1).stderr


def test_the_collector_works_while_another_run_holds_the_lake(project):
    totals(project).run()
    with open(project.folder / "lake/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Server(project, ready=False) as server:
            server.collect({"messageId": "a", "n": 1})
            server.get("/healthz")
            assert server.get("/readyz", status=503).headers["Retry-After"] == "1"
            fcntl.flock(lock, fcntl.LOCK_UN)
            server.wait_until_ready()
            assert total(project) == 1
    assert project.report("run")["now"] != NOW


def test_the_server_takes_its_lock_back_from_a_command_that_was_killed(project):
    with Server(totals(project)) as server:
        with project.start("run", "--full-refresh") as command:
            holder = project.folder / "lake/.lock"
            wait_for(lambda: command.poll() is not None or str(command.pid) in holder.read_text())
            command.kill()
        server.collect({"messageId": "a", "n": 1})
        server.wait_for_lake()
        assert total(project) == 1


def test_a_blocked_gate_is_told_once_and_stops_nothing_else(project):
    with Server(totals(project)) as server:
        server.collect({"messageId": "a", "n": 1})
        server.wait_for_lake()
        for name, n in [("b", 500), ("c", 1)]:
            server.collect({"messageId": name, "n": n})
            server.wait_for_lake()
        assert (total(project), project.count("silver.t"), cycles(server, "blocked")) == (1, 3, 2)
        assert server.metrics()['podium_table_published{table="gold.total"}'] == 0
        assert server.log().count("check `small` failed") == 1
        server.get("/readyz")

        server.collect({"messageId": "d", "n": -500})
        server.wait_for_lake()
        assert total(project) == 2
        assert "gold.total is well again" in server.log()


def test_cycles_that_change_nothing_commit_nothing(project):
    totals(project, CONFIG.replace("key: id", "key: id\n        freshness: 1s"))
    project.write("landing/t/broken.gz", b"\x1f\x8b\x08 is cut short")
    with Server(project, now=None) as server:
        wait_for(lambda: server.metrics()['podium_table_stale{table="silver.t"}'])
        before, count = project.lake_files(), cycles(server, "failed")
        wait_for(lambda: cycles(server, "failed") >= count + 2)
        assert project.lake_files() == before
        assert server.log().count("broken.gz") == 1


def test_edits_apply_at_the_next_cycle_and_a_broken_one_loses_nothing(project):
    with Server(totals(project)) as server:
        project.model("gold.total", "SELECT nonsense FROM silver.t")
        wait_for(lambda: "models/gold/total.sql" in server.log())
        server.collect({"messageId": "a", "n": 2})
        server.get("/readyz")

        project.edit("podium.yaml", "secret-key", "new-key")
        project.model("gold.total", "SELECT 10 * sum(n) AS total FROM silver.t")
        server.wait_for_lake()
        assert total(project) == 20
        server.collect(key="new-key")
        server.collect(key="secret-key", status=401)

        project.edit("podium.yaml", "bronze:", "lake: elsewhere\nbronze:")
        wait_for(lambda: "restart `podium serve`" in server.log())
        assert not (project.folder / "elsewhere").exists()


def test_cycles_share_an_engine_until_an_edit_or_a_command(project):
    totals(project).env["PODIUM_TRACE_SQL"] = "1"
    with Server(project) as server:

        def engines_after(name):
            server.collect({"messageId": name, "n": 1})
            server.wait_for_lake()
            return server.log().count("CREATE MACRO safe_try")

        def parses():
            """A query of Podium's own is parsed too, when its plan is first kept."""
            statements = re.split(r"\[ *[\d.]+ ms\]", server.log())
            return sum("json_serialize_sql" in s and "podium_rows" not in s for s in statements)

        opened = engines_after("a")
        parsed = parses()
        assert [engines_after("b"), engines_after("c")] == [opened] * 2
        assert parses() == parsed > 0
        assert total(project) == 3

        project.model("gold.total", "SELECT 10 * sum(n) AS total FROM silver.t")
        edited = engines_after("d")
        assert edited > opened
        assert total(project) == 40

        project.land("t/1.jsonl", [{"messageId": "e", "n": 1}])
        project.run("--full-refresh")
        assert engines_after("f") > edited
        assert total(project) == 60


def test_a_running_server_follows_the_clock_on_every_thread(project):
    totals(project).env["PODIUM_TABLES_AT_ONCE"] = "2"
    for name in "ab":
        project.model(f"gold.{name}", "SELECT now() AS clock, count(*) AS n FROM silver.t")
    with Server(project, now=None) as server:
        clocks = []
        for name in "xyz":
            server.collect({"messageId": name})
            server.wait_for_lake()
            [clock] = project.column("SELECT clock FROM gold.a UNION SELECT clock FROM gold.b")
            clocks.append(clock)
        assert len(set(clocks)) == 3


def test_cycles_that_run_from_kept_plans_give_a_rebuilds_rows(project):
    project.podium("init", "--events", "500")
    project.env["PODIUM_TRACE_SQL"] = "1"
    with Server(project, now=None) as server:
        for number in range(6):
            call = {
                "anonymousId": f"device{number % 2}",
                "userId": "ann" if number >= 4 else None,
                "timestamp": datetime.now(UTC).isoformat(),
                "event": "purchase",
                "properties": {"item_id": f"new{number % 3}", "amount": 2**number},
            }
            server.collect(*[call | {"messageId": f"m{number}"}] * 2)
            server.wait_for_lake()
        server.stop()
        assert "/* kept */" in server.log()
    spend = "SELECT spend_30d::INT FROM gold.user_features_realtime WHERE person_id = 'ann'"
    assert project.column(spend) == [63]
    project.podium("verify")


def test_every_sets_a_tables_own_pace(project):
    totals(project, CONFIG + "        every: 1s\n      slow: {every: 1h}\n")
    project.model("gold.slow", "SELECT count(*) AS n FROM silver.t")
    with Server(project, interval="1h") as server:
        server.collect({"messageId": "a", "n": 5})
        server.wait_for_lake()
        assert (total(project), project.column("FROM gold.slow")) == (5, [0])


def test_sigterm_answers_a_request_that_has_begun_and_drains_the_log(project):
    with Server(totals(project), interval="1h") as server:
        body = json.dumps({"messageId": "late", "writeKey": "secret-key"}).encode()
        head = f"POST /v1/track HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}"
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(head.encode() + b"\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 100")
            server.process.terminate()
            wait_for(lambda: "stopping" in server.log())
            client.sendall(body)
            assert client.recv(1000).startswith(b"HTTP/1.1 200")
        assert server.process.wait(180) == 0
    assert (project.count("bronze.t"), log_files(project)) == (1, [])


def test_cycles_run_at_a_lower_priority_than_requests(project):
    with Server(totals(project)) as server:
        tasks = Path(f"/proc/{server.process.pid}/task")

        def priorities():
            try:
                return {os.getpriority(os.PRIO_PROCESS, int(task.name)) for task in tasks.iterdir()}
            except ProcessLookupError:
                return set()

        wait_for(lambda: server.collect({"n": 0}) and len(priorities()) == 2)
        assert os.getpriority(os.PRIO_PROCESS, server.process.pid) == os.nice(0)


def test_a_read_only_server_collects_nothing_and_holds_no_lock(project):
    totals(project).run()
    with Server(project, "--read-only") as replica:
        replica.collect({"n": 1}, status=404)
        project.land("t/1.jsonl", [{"messageId": "a", "n": 1}])
        with Server(project):
            assert total(project) == 1
        replica.stop()


def test_mistakes_are_told_before_it_serves(project):
    def mistake(*arguments, code=2):
        return project.podium("serve", "--port", "0", *arguments, code=code).stderr

    totals(project)
    assert "is not a duration" in mistake("--interval", "soon")
    assert "is not an IP address" in mistake("--host", "somewhere")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in project.podium("serve", "--port", port, code=1).stderr
    project.configure("bronze: {a: {http: {write_keys: k}}, b: {http: {write_keys: k}}}")
    (project.folder / "models/gold/total.sql").unlink()
    assert "have the same write key" in mistake()
    project.configure("bronze: {a: {kafka: {brokers: '', topics: t}}}")
    assert "`brokers`" in mistake()
    project.configure(
        "bronze: {a: {kafka: {brokers: '127.0.0.1:1', topics: t, properties: {sasl.jaas: hush}}}}"
    )
    assert "`sasl.jaas` is not a property" in (said := mistake())
    assert "hush" not in said
