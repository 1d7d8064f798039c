"""Reading earlier snapshots, listing changes, and rolling back."""

import pytest
from support.online import served
from support.podium import Project, any_order, shared
from support.server import Server, wait_for
from support.shop import KEYED_TABLE, assert_matches_contract, contract_project, run_contract_step

CONFIG = KEYED_TABLE
CONFIG += """
    time: ts
    deleted_when: n < 0
    columns: {id: long, ts: timestamp, n: long}
gold:
  doubled: {view: true}
  daily: {incremental: {by: day, from: silver.t}}
features:
  thing:
    from: silver.t
    entity: id
    snapshots: {keep: 2d}
    values:
      total: {sum: n}
"""
FIRST = [(1, 10), (2, 20), (3, 30)]
SECOND = [(1, 11), (3, 30), (4, 40)]


def land(project, name, pairs):
    project.land(name, [{"id": id, "ts": "2026-05-01T00:00:00Z", "n": n} for id, n in pairs])


def pairs(project, source="silver.t", *arguments):
    return project.rows(f"SELECT id, n FROM {source} ORDER BY id", *arguments)


def totals(project):
    """The sum of `n` in each table that is made from silver.t."""
    return project.rows("""SELECT (SELECT sum(n) FROM gold.daily),
                                  (SELECT sum(total) FROM gold.thing_features_realtime)""")[0]


@pytest.fixture
def lake(tmp_path):
    project = Project(tmp_path, CONFIG)
    project.model("gold.doubled", "SELECT id, 2 * n AS n FROM silver.t")
    project.model("gold.daily", "SELECT ts::DATE AS day, sum(n) AS n FROM silver.t GROUP BY 1")
    land(project, "a.jsonl", FIRST)
    project.run()
    land(project, "b.jsonl", [(1, 11), (2, -1), (4, 40), (5, "bad")])
    project.run()
    history = project.report("history", "silver.t")
    project.ids = [entry["snapshot_id"] for entry in history]
    project.times = [entry["committed_at"] for entry in history]
    return project


def test_each_mention_of_a_table_travels_by_itself(lake):
    first, time = lake.ids[0], lake.times[0]
    for source in [
        f"silver.t AT (VERSION => {first})",
        f"""/* é */ SILVER."t" AS x at(timestamp => TIMESTAMP '{time}' + to_seconds(0))""",
        f"silver.t VERSION AS OF {first} x",
        f"silver.t FOR TIMESTAMP AS OF TIMESTAMP '{time}'",
    ]:
        assert pairs(lake, source) == FIRST
    assert lake.rows(
        f"""SELECT t.n, now.n AS m, 'silver.t AT (VERSION => 1)'
            FROM silver.t AT (VERSION => {first}) JOIN silver.t now USING (id) WHERE id = 1"""
    ) == [(10, 11, "silver.t AT (VERSION => 1)")]
    assert pairs(lake, f"gold.doubled AT (TIMESTAMP => '{time}')") == [(1, 20), (2, 40), (3, 60)]


def test_a_whole_query_travels(lake):
    query = "SELECT (SELECT sum(n) FROM gold.doubled), (SELECT count(*) FROM bronze.raw)"
    assert lake.rows(query, "--as-of", lake.times[0]) == [(120, 3)]
    assert lake.rows(query, "--as-of", lake.ids[1]) == [(162, 7)]
    assert pairs(lake, f"silver.t AT (VERSION => {lake.ids[1]})", "--as-of", lake.ids[0]) == SECOND


def test_mistakes_are_explained(lake):
    for arguments, code, words in [
        (["sql", "FROM silver.t AT (VERSION => 7)"], 1, "silver.t has no snapshot 7"),
        (["sql", "FROM silver.t", "--as-of", "2001-01-01"], 1, f"oldest is of {lake.times[0]}"),
        (["sql", "FROM silver.t", "--as-of", "yesterday"], 2, "neither a snapshot nor a time"),
        (["sql", "FROM silver.t AT (TIMESTAMP => NULL)"], 1, "has no value"),
        (["sql", "FROM gold.doubled AT (VERSION => 7)"], 2, "is a view"),
        (["rollback", "bronze.raw", 7], 2, "`exclude`"),
        (["rollback", "quarantine.t", 7], 2, "roll back silver.t"),
        (["rollback", "gold.doubled", 7], 2, "is a view"),
        (["rollback", "silver.t", 7], 1, "`podium history silver.t`"),
    ]:
        assert words in lake.podium(*arguments, code=code).stderr


def test_changes_between_snapshots(lake):
    def changes(*arguments):
        lines = lake.podium("changes", "silver.t", *arguments, "--format", "csv").stdout
        return [line.replace(",2026-05-01T00:00:00Z", "") for line in lines.splitlines()[1:]]

    last = ["removed,1,10", "added,1,11", "removed,2,20", "added,4,40"]
    assert changes() == changes(*lake.ids) == changes(lake.times[0]) == last
    assert changes(*lake.ids[::-1]) == ["removed,1,11", "added,1,10", "added,2,20", "removed,4,40"]
    assert changes(lake.ids[1]) == []
    lake.run("--full-refresh")
    assert changes(lake.ids[0]) == last


def test_rollback_holds_a_table_with_its_companions_until_it_is_resumed(lake):
    files = set(lake.folder.glob("lake/silver/t/d*/**/*"))
    report = lake.report("rollback", "silver.t", lake.ids[0])
    assert report["rolled_back"] == ["silver.t", "quarantine.t", "state.t"]
    assert set(lake.folder.glob("lake/silver/t/d*/**/*")) == files
    assert (pairs(lake), lake.count("quarantine.t"), lake.count("state.t")) == (FIRST, 0, 3)
    assert totals(lake) == (60, 60)
    assert pairs(lake, f"silver.t AT (VERSION => {lake.ids[1]})") == SECOND
    assert [entry["undone"] for entry in lake.report("history", "silver.t")] == [False, True, False]
    assert lake.report("describe", "silver.t")["held"]
    assert "(held)" in lake.podium("tables").stdout

    land(lake, "c.jsonl", [(3, 33)])
    for flags in (["--dry-run"], ["--full-refresh"], ["--resume", "--select", "gold"]):
        lake.run(*flags)
    held = lake.run()
    assert held.tables["silver.t"]["status"] == "held"
    assert "--resume" in held.stderr
    assert (pairs(lake), totals(lake), lake.count("bronze.raw")) == (FIRST, (60, 60), 8)
    lake.podium("verify")

    assert lake.run("--resume").tables["silver.t"]["action"] == "update"
    assert (pairs(lake), totals(lake)) == ([(1, 11), (3, 33), (4, 40)], (84, 84))
    assert lake.count("quarantine.t") == 1
    assert not any(table["held"] for table in lake.report("tables", "--all"))
    lake.podium("verify")


def test_a_server_keeps_the_hold(lake):
    with Server(lake) as server:
        assert served(server, "thing", "1") == {"total": 11}
        lake.report("rollback", "silver.t", lake.ids[0])
        assert [served(server, "thing", id) for id in "124"] == [{"total": 10}, {"total": 20}, None]
        land(lake, "c.jsonl", [(3, 33)])
        wait_for(lambda: lake.count("bronze.raw") == 8)
        assert lake.run().tables["silver.t"]["status"] == "held"
        assert pairs(lake) == FIRST
        lake.run("--resume")
        assert totals(lake) == (84, 84)
        assert served(server, "thing", "3") == {"total": 33}


def test_upkeep_reports_a_hold_and_keeps_it(lake):
    lake.report("rollback", "silver.t", lake.ids[0])
    lake.podium("optimize")
    lake.podium("vacuum", "--retain", "0s", "--yes")
    assert "podium run --resume" in lake.podium("health").stdout
    assert pairs(lake) == FIRST
    assert lake.run("--resume").tables["silver.t"]["action"] == "update"
    assert (pairs(lake), totals(lake)) == (SECOND, (81, 81))
    lake.podium("verify")


def test_a_rollback_can_be_undone(lake):
    undo = lake.report("rollback", "silver.t", lake.times[0])["previous_snapshot_id"]
    lake.report("rollback", "silver.t", undo)
    assert (pairs(lake), totals(lake), lake.count("quarantine.t")) == (SECOND, (81, 81), 1)
    assert lake.run("--resume").tables["silver.t"]["action"] == "none"
    lake.podium("verify")


def test_features_go_back_with_their_history(lake):
    table = "gold.thing_features_realtime"
    lake.report("rollback", table, lake.report("history", table)[0]["snapshot_id"])
    assert totals(lake) == (81, 60)
    assert lake.column("SELECT sum(total) FROM gold.thing_features_historical") == [120]
    assert lake.run("--resume").tables[table]["action"] == "update"
    # The corrections came on 1 June, so 31 May has the first rows of all four ids.
    assert lake.column("SELECT sum(total) FROM gold.thing_features_historical") == [100 + 81]
    lake.podium("verify")


def test_rollback_restores_columns_and_resuming_runs_checks_again(lake):
    lake.edit("podium.yaml", "n: long}", "n: long, m: {type: long, sql: n + 1}}")
    lake.edit("podium.yaml", "key: id", "key: id\n    partition: [m]")
    lake.run()
    assert lake.report("rollback", "silver.t", lake.ids[1])["previous_snapshot_id"] is None
    assert list(lake.sql("FROM silver.t")[0]) == ["id", "ts", "n"]
    lake.configure(CONFIG.replace("key: id", "key: id\n    checks: {small: n < 40}"))
    assert lake.run("--resume", code=3).tables["silver.t"]["status"] == "blocked"
    assert pairs(lake) == SECOND


def test_stitched_and_enriched_events_go_back_and_catch_up(tmp_path):
    def rows():
        spaces = ["silver", "identity", "quarantine"]
        return [any_order(shop.sql(f"FROM {space}.events")) for space in spaces]

    shop = contract_project(tmp_path)
    run_contract_step(shop, 1)
    first = rows()
    run_contract_step(shop, 2)
    for table in ["silver.events", "silver.items"]:
        shop.podium("rollback", table, shop.report("history", table)[0]["snapshot_id"])
    run_contract_step(shop, 3)
    assert rows() == first
    assert_matches_contract(shop, 1, "gold.daily_revenue")

    now = (shared("contract/shop/arrivals/3") / "now").read_text().strip()
    assert shop.run("--resume", now=now).tables["silver.events"]["action"] == "update"
    for table in ["silver.events", "gold.daily_revenue", "gold.user_features_realtime"]:
        assert_matches_contract(shop, 3, table)
    shop.podium("verify")
