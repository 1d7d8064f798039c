"""`retain` together with rollback, environments and models."""

import pytest
from support.shop import copy_of, deliver, silver_project

TIMED = "key: id, time: at, columns: {id: long, at: timestamp}"
SHORT_BRONZE = "event_time: at, retain: 2d"


def event(id, day):
    return {"id": id, "at": f"2026-05-{day:02}T12:00:00Z"}


def two_events(id, day):
    """Two times, so that neither is a stray. The second id is 10 greater."""
    return event(id, day), {"id": id + 10, "at": f"2026-05-{day:02}T13:00:00Z"}


def ids(project, *arguments):
    return project.column("SELECT id FROM silver.t ORDER BY id", *arguments)


def snapshot(project):
    return project.report("describe", "silver.t")["snapshot_id"]


def test_no_rollback_to_before_a_batch_that_bronze_has_cut(project):
    silver_project(project, TIMED, source=SHORT_BRONZE)
    deliver(project, event(1, 1))
    first = snapshot(project)
    deliver(project, event(2, 2), *two_events(3, 10))
    second = snapshot(project)
    deliver(project, event(4, 10))
    assert project.count("bronze.t") == 3

    assert "has read batch 2" in project.podium("rollback", "silver.t", first, code=1).stderr
    assert ids(project) == [1, 2, 3, 4, 13]
    project.podium("rollback", "silver.t", second)
    assert ids(project) == [1, 2, 3, 13]
    project.run("--resume")
    assert ids(project) == [1, 2, 3, 4, 13]


def test_an_environment_that_lags_skips_rows_only_when_told_to(project):
    silver_project(project, TIMED, source=SHORT_BRONZE)
    deliver(project, event(1, 1))
    project.run("--env", "dev")
    deliver(project, event(2, 2), *two_events(3, 10))
    assert "run --env dev --accept silver.t" in project.run("--env", "dev", code=1).stderr
    assert ids(project, "--env", "dev") == [1]
    project.run("--env", "dev", "--accept", "silver.t")
    assert ids(project, "--env", "dev") == [1, 3, 13]
    project.run("--env", "dev")


def test_a_table_that_was_out_of_the_project_does_not_skip_rows(project):
    silver_project(project, TIMED, source=SHORT_BRONZE)
    deliver(project, event(1, 1))
    config = (project.folder / "podium.yaml").read_text()
    project.configure(config[: config.index("silver:")])
    deliver(project, event(2, 2), *two_events(3, 10))
    project.configure(config)
    assert "cannot catch up" in project.run(code=1).stderr
    assert ids(project) == [1]


def test_rollback_leaves_a_copied_lake_its_history(project, tmp_path):
    silver_project(project, TIMED)
    deliver(project, event(1, 1))
    first = snapshot(project)
    deliver(project, event(2, 2))
    copy = copy_of(project, tmp_path / "copy")
    before = copy.lake_files()
    assert "copied or moved" in copy.podium("rollback", "silver.t", first, code=1).stderr
    assert copy.lake_files() == before


def test_a_rollback_knows_which_rows_retain_had_dropped(project):
    silver_project(project, f"{TIMED}, retain: 2d")
    deliver(project, event(1, 1), *two_events(2, 10))
    assert ids(project) == [2, 12]
    cut = snapshot(project)
    project.edit("podium.yaml", ", retain: 2d", "")
    project.run()
    project.podium("rollback", "silver.t", cut)
    assert ids(project) == [2, 12]
    project.run("--resume")
    assert ids(project) == [1, 2, 12]
    assert project.report("verify")["ok"]


def test_rows_that_a_rollback_recovers_are_guarded_again(project):
    silver_project(project, TIMED, source=SHORT_BRONZE)
    deliver(project, event(1, 1), *two_events(2, 10))
    whole = snapshot(project)
    project.run("--full-refresh", "--accept", "silver.t")
    assert ids(project) == [2, 12]
    project.podium("rollback", "silver.t", whole)
    project.run("--resume")
    assert "rebuild is refused" in project.run("--full-refresh", code=1).stderr
    assert ids(project) == [1, 2, 12]


def test_no_model_reads_a_bronze_table_with_retain(project):
    silver_project(project, TIMED, source=SHORT_BRONZE)
    project.model("silver.raw", "SELECT _data FROM bronze.t")
    refusal = project.run(code=2).stderr
    assert "silver.raw reads bronze.t" in refusal
    assert "remove that `retain`" in refusal


def test_features_follow_a_link_whose_event_is_dropped(project):
    project.configure("""
        bronze: {t: {files: landing/t/*}}
        silver:
          t:
            from: bronze.t
            key: id
            time: at
            retain: 7d
            identity: {user: user, anonymous: device}
            columns: {id: long, at: timestamp, user: string, device: string}
        features:
          user: {from: silver.t, entity: person_id, values: {n: {count: "*"}}}
    """)
    counts = "SELECT person_id, n FROM gold.user_features_realtime"
    deliver(project, event(1, 9) | {"device": "d"}, event(2, 10) | {"device": "d"})
    assert project.rows(counts) == [("anon:d", 2)]
    deliver(project, event(3, 1) | {"device": "d", "user": "ann"})
    assert project.rows(counts) == [("ann", 2)]
    deliver(project, event(4, 11) | {"device": "d", "user": "bob"})
    assert project.rows(counts) == [("bob", 3)]
    assert project.rows("SELECT person_id, count(*) FROM silver.t GROUP BY ALL") == [("bob", 3)]


def test_rows_come_back_when_the_newest_is_corrected(project):
    silver_project(project, f"{TIMED}, order_by: _arrival, retain: 2d")
    deliver(project, event(1, 1), event(2, 2), *two_events(3, 20))
    assert ids(project) == [3, 13]
    deliver(project, *two_events(3, 3))
    assert ids(project) == [1, 2, 3, 13]
    assert project.run().tables["silver.t"]["action"] == "none"
    assert project.report("verify")["ok"]


def test_checks_see_the_rows_that_retain_will_leave(project):
    enough = "enough: 'SELECT 1 FROM silver.t HAVING count(*) < 3'"
    silver_project(project, f"{TIMED}, retain: 2d, checks: {{{enough}}}")
    deliver(project, event(1, 1), *two_events(2, 2))
    assert "check `enough`" in deliver(project, *two_events(3, 20), code=3).stderr
    project.podium("vacuum", "--yes")
    assert ids(project) == [1, 2, 12]


def test_checks_see_the_rows_that_the_clock_alone_will_leave(project):
    enough = "enough: 'SELECT 1 FROM silver.t HAVING count(*) < 3'"
    silver_project(project, f"{TIMED}, retain: 2d, checks: {{{enough}}}")
    deliver(project, event(1, 1), *two_events(2, 20), now="2026-05-02T00:00:00Z")
    project.run(now="2026-05-21T00:00:00Z", code=3)
    assert ids(project) == [1, 2, 12]


def test_a_row_past_retain_is_neither_checked_nor_published(project):
    silver_project(project, f"{TIMED}, retain: 2d, checks: {{positive: id > 0}}")
    deliver(project, event(-1, 1), *two_events(1, 10))
    deliver(project, event(-2, 2), event(2, 10))
    assert ids(project) == [1, 2, 11]
    history = project.report("history", "silver.t")
    assert [each["rows_added"] for each in history] == [2, 1]
    assert project.report("verify")["ok"]


def test_a_stray_time_drops_nothing_until_another_confirms_it(project):
    silver_project(project, f"{TIMED}, retain: 2d", source=SHORT_BRONZE)
    deliver(project, event(1, 1), event(2, 2), event(3, 20), event(3, 20))
    deliver(project, {"id": 5, "at": "2026-05-20T12:00:05Z"})
    assert (ids(project), project.count("bronze.t")) == ([1, 2, 3, 5], 5)
    deliver(project, event(4, 21))
    assert (ids(project), project.count("bronze.t")) == ([3, 4, 5], 4)


def test_old_rows_leave_in_the_commit_that_brings_the_new(project):
    silver_project(project, f"{TIMED}, retain: 2d")
    deliver(project, event(1, 1), event(2, 2))
    deliver(project, event(3, 4))
    history = project.report("history", "silver.t")
    assert sorted((each["rows_added"], each["rows_removed"]) for each in history) == [
        (1, 1),
        (2, 0),
    ]


@pytest.mark.parametrize(("least", "code", "left"), [(3, 0, [2, 3, 4]), (4, 3, [1, 2, 3, 4])])
def test_vacuum_drops_rows_only_through_the_checks(project, least, code, left):
    enough = f"enough: 'SELECT 1 FROM silver.t HAVING count(*) < {least}'"
    silver_project(project, f"{TIMED}, retain: 9d, checks: {{{enough}}}")
    deliver(project, *(event(day, day) for day in (1, 2, 3, 4)))
    project.edit("podium.yaml", "retain: 9d", "retain: 2d")
    project.podium("vacuum", "--yes", code=code)
    assert ids(project) == left


def test_a_model_by_key_has_no_age(project):
    silver_project(project, TIMED, gold="g: {retain: 2d, incremental: {by: id, from: silver.t}}")
    project.model("gold.g", "SELECT id FROM silver.t")
    assert "cannot tell a row's age from `id`" in project.run(code=2).stderr
