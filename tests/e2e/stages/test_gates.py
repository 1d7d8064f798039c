import pytest
from support.server import Server, wait_for
from support.shop import deliver, silver_project
from support.webhook import listening_webhook

TABLE = "time: at, columns: {id: long, n: long, at: timestamp}"


def row(number, n=1):
    return {"id": number, "n": n, "at": "2026-05-31T23:00:00Z"}


def gated(project, silver="", gold="key: id"):
    silver_project(project, f"{silver}{TABLE}", gold=f"g: {{{gold}}}")
    project.model("gold.g", "SELECT id, n FROM silver.t")
    project.model("gold.after", "SELECT count(*) AS n FROM gold.g")
    return project


def statuses(result):
    return [table["status"] for table in result.tables.values()]


def test_a_broken_key_publishes_nothing_there_or_downstream_and_is_retried(project):
    """Readers keep the last good version while the gate fails."""
    gated(project)
    deliver(project, row(1), row(None))
    files = sorted(project.folder.glob("lake/gold/*/*/*"))
    result = deliver(project, row(None), row(2), code=3)
    assert statuses(result) == ["done", "done", "blocked", "skipped"]
    assert "check `key`" in result.stderr
    assert '{"id":null,"rows_with_this_key":2}' in result.stderr
    assert (
        project.count("silver.t"),
        project.count("gold.g"),
        project.column("FROM gold.after"),
    ) == (4, 2, [2])
    assert sorted(project.folder.glob("lake/gold/*/*/*")) == files

    project.run(code=3)
    project.model("gold.g", "SELECT DISTINCT id, n FROM silver.t")
    project.run()
    assert project.column("FROM gold.after") == [3]
    assert project.rows("SELECT status, failing_rows FROM meta.checks ORDER BY started_at") == [
        ("passed", 0),
        ("failed", 1),
        ("failed", 1),
        ("passed", 0),
    ]


def test_a_blocked_silver_table_holds_its_quarantine_back_too(project):
    gated(project, 'checks: {few: "SELECT count(*) FROM silver.t HAVING count(*) > 1"}, ')
    deliver(project, row(1))
    assert statuses(deliver(project, row(2), "broken", code=3)) == [
        "done",
        "blocked",
        "skipped",
        "skipped",
    ]
    assert [project.count(f"{layer}.t") for layer in ("bronze", "silver", "quarantine")] == [
        3,
        1,
        0,
    ]


def test_a_warning_only_reports_and_null_passes(project):
    gated(project, gold="checks: {small: {sql: n < 5, severity: warn}, positive: n > 0}")
    result = deliver(project, row(1, 9), row(2, None))
    assert [(c["name"], c["status"]) for c in result.tables["gold.g"]["checks"]] == [
        ("small", "warned"),
        ("positive", "passed"),
    ]
    assert project.count("gold.g") == 2


def test_a_new_check_is_run_on_a_table_that_is_up_to_date(project):
    gated(project)
    deliver(project, row(1, -1))
    project.edit("podium.yaml", "key: id", "checks: {positive: n > 0}")
    assert "check `positive`" in project.run(code=3).stderr


def test_accept_lets_one_batch_through_and_records_it(project):
    gated(project, gold="checks: {positive: n > 0}")
    deliver(project, row(1, -1), code=3)
    project.run("--accept", "gold.g")
    assert "accepted despite positive" in project.report("history", "gold.g")[-1]["reason"]
    assert project.column("SELECT check_name FROM meta.checks WHERE status = 'accepted'") == [
        "positive"
    ]
    deliver(project, row(2))
    result = deliver(project, row(3, -3), code=3)
    assert result.tables["gold.g"]["checks"][0]["samples"] == [{"id": 3, "n": -3}]
    assert project.count("gold.g") == 2


def test_max_quarantined_is_judged_over_the_latest_thousand_rows(project):
    gated(project, "max_quarantined: 5%, ")
    deliver(project, *map(row, range(5000)))
    deliver(project, *map(row, range(5000, 5950)))
    deliver(project, *["broken"] * 49)
    deliver(project, "broken")
    result = deliver(project, "broken", code=3)
    assert "51 of the latest 1,001 rows are quarantined: 5.1%, where 5% is allowed" in result.stderr
    assert project.count("quarantine.t") == 50

    project.run("--accept", "silver.t")
    deliver(project, "broken")
    assert project.count("quarantine.t") == 52


def test_runs_are_queryable(project):
    gated(project, "key: id, ")
    for number in range(20):
        deliver(project, row(number), row(number), "broken")
    project.run()
    assert project.rows(
        "SELECT count(DISTINCT run_id), sum(rows_in), sum(rows_written), sum(rows_duplicate), "
        "sum(rows_quarantined), min(seconds) > 0 FROM meta.runs WHERE table_name = 'silver.t'"
    ) == [(20, 60, 20, 20, 20, True)]
    assert project.report("describe", "meta.runs")["data_files"] <= 16


@pytest.fixture
def webhook():
    with listening_webhook() as server:
        yield server


def test_a_server_posts_an_alert_when_a_trouble_begins_and_not_again(project, webhook):
    gated(project)
    project.env = {"no_proxy": "127.0.0.1"}
    hook = f"on_failure: http://127.0.0.1:{webhook.server_port}/\n"
    project.edit("podium.yaml", "bronze:", hook + "bronze:")
    project.land("t/1.jsonl", [row(1), row(1)])
    with Server(project) as server:
        project.land("t/2.jsonl", [row(1)])
        wait_for(lambda: server.metrics()['podium_cycles_total{result="blocked"}'] == 2)
    assert len(webhook.alerts) == 1


def test_a_failed_check_and_a_broken_promise_post_an_alert(project, webhook):
    gated(project, "freshness: 2h, owner: ops, ")
    project.env = {"no_proxy": "127.0.0.1"}
    hook = f"on_failure: http://127.0.0.1:{webhook.server_port}/secret-token\n"
    project.edit("podium.yaml", "bronze:", hook + "bronze:")
    deliver(project, row(1))
    assert webhook.alerts == []

    webhook.replies = [503]
    stale = project.run(now="2026-06-01T02:00:00Z")
    assert "its newest data is 3 hours old, where `freshness` promises 2 hours" in stale.stderr
    assert webhook.alerts[0] == webhook.alerts[1]
    [failure] = webhook.alerts[0]["failures"]
    assert (failure["table"], failure["kind"], failure["owner"]) == ("silver.t", "freshness", "ops")

    webhook.replies = [404]
    blocked = deliver(project, row(1), code=3)
    assert [(f["table"], f["check"]) for f in webhook.alerts[2]["failures"]] == [("gold.g", "key")]
    assert "answered with status 404" in blocked.stderr
    assert "secret-token" not in blocked.stderr


def test_accepting_a_select_check_excuses_no_later_row(project):
    gated(project, 'checks: {c: "SELECT 1 FROM silver.t WHERE n < 0"}, ')
    deliver(project, row(1, -1), code=3)
    project.run("--accept", "silver.t")
    project.run()
    deliver(project, row(2, -2), code=3)


def test_a_check_sees_its_own_quarantine_as_staged(project):
    gated(project, 'checks: {clean: "FROM quarantine.t"}, ')
    deliver(project, row(1))
    deliver(project, row(2), "broken", code=3)
    assert project.count("silver.t") == 1


def test_a_check_is_run_again_when_another_table_that_it_reads_changes(project):
    gated(project, gold='checks: {known: "FROM gold.g ANTI JOIN gold.ids USING (id)"}')
    project.model("gold.ids", "SELECT 1 AS id")
    deliver(project, row(1))
    project.model("gold.ids", "SELECT 2 AS id")
    assert "check `known`" in project.run(code=3).stderr


def test_a_new_quarantine_limit_is_judged_at_once_and_accepted_rows_do_not_dilute_it(project):
    gated(project)
    deliver(project, *["broken"] * 500)
    project.edit("podium.yaml", "time: at", "max_quarantined: 5%, time: at")
    project.run(code=3)
    project.run("--accept", "silver.t")
    assert "20 of the latest 21 rows" in deliver(project, row(1), *["broken"] * 20, code=3).stderr
