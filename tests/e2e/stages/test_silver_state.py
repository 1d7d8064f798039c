"""What a silver table keeps of the rows that it does not show."""

import pytest
from support.shop import deliver, silver_project

COLUMNS = "columns: {id: long, at: timestamp, v: long, n: long}"
CORRECTED = f"key: id, time: at, order_by: v, deleted_when: n < 0, {COLUMNS}"
GROUP = 'features: {g: {from: silver.t, entity: id, values: {rows: {count: "*"}}}}\n'
DEVICES = (
    "time: at, retain: 3d, identity: {user: user, anonymous: device}, "
    "columns: {id: long, at: timestamp, user: string, device: string}"
)


def row(id, day, **more):
    return {"id": id, "at": f"2026-05-{day:02}T12:00:00Z"} | more


def june(day):
    return f"2026-06-{day:02}T00:00:00Z"


def add_group(project):
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + GROUP)


def versions(project):
    return project.rows(
        "SELECT v, n, _kind, day(_received_at) FROM state.t WHERE id = 1 ORDER BY v, _batch_id"
    )


def test_versions_outlive_bronze_and_resends_add_none(project):
    add_group(silver_project(project, CORRECTED, source="event_time: at, retain: 2d"))
    deliver(project, row(1, 1, v=2, n=20), row(1, 1, v=2, n=20), now=june(1))
    deliver(project, row(1, 1, v=3, n=-1), row(1, 1, v=2, n=20), now=june(2))
    deliver(project, row(1, 1, v=1, n=10), row(1, 1, v=3, n=-1), now=june(3))
    assert project.count("silver.t") == 0
    deliver(project, row(1, 20, v=4, n=40), row(2, 19, v=1, n=0), now=june(4))
    assert project.count("bronze.t") == 2
    assert versions(project) == [
        (1, 10, "version", 3),
        (2, 20, "version", 1),
        (3, -1, "delete", 2),
        (4, 40, "version", 4),
    ]


def test_a_new_feature_group_gets_the_versions_in_bronze(project):
    silver_project(project, CORRECTED)
    deliver(project, row(1, 1, v=1, n=10), now=june(1))
    deliver(project, row(1, 1, v=1, n=11), now=june(2))
    add_group(project)
    project.run(now=june(3))
    deliver(project, row(1, 1, v=1, n=10), now=june(4))
    assert versions(project) == [
        (1, 10, "version", 1),
        (1, 11, "version", 2),
        (1, 10, "version", 4),
    ]
    assert project.report("verify")["ok"]


def test_without_features_replaced_rows_go_after_bronzes_retain(project):
    silver_project(project, CORRECTED, source="event_time: at, retain: 2d")
    for day in (1, 5, 9):
        deliver(project, row(1, day, v=day, n=0), row(2, day + 1, v=0), now=june(day))
    assert [v for v, *_ in versions(project)] == [5, 9]


def test_a_row_that_table_and_bronze_have_dropped_leaves_only_its_key(project):
    add_group(silver_project(project, f"retain: 3d, {CORRECTED}", "event_time: at, retain: 9d"))
    old = [row(1, 1, v=1, n=10), row(1, 2, v=2, n=11), row(4, 14, v=1, n=40)]
    deliver(project, *old, row(2, 20, v=1, n=20), row(3, 19, v=1, n=30), now=june(1))
    deliver(project, row(5, 20, v=1, n=50), now=june(1))
    assert project.column("SELECT n FROM state.t WHERE n > 0 ORDER BY n") == [20, 30, 40, 50]
    deliver(project, row(1, 20, v=1, n=12), now=june(2))
    assert project.column("SELECT id FROM silver.t ORDER BY id") == [2, 3, 5]
    assert project.report("verify")["ok"]


def test_a_history_keeps_one_version_past_its_retain(project):
    table = f"key: id, time: at, order_by: at, history: true, retain: 3d, {COLUMNS}"
    silver_project(project, table, source="event_time: at, retain: 3d")
    deliver(project, *(row(1, day, n=day) for day in (1, 2, 3, 5, 18, 19, 20)))
    deliver(project, row(1, 20, n=20))
    assert project.column("SELECT n FROM state.t ORDER BY n") == [3, 5, 18, 19, 20]
    deliver(project, row(1, 2, n=5))
    starts = "SELECT n, day(effective_from) FROM silver.t ORDER BY n"
    assert project.rows(starts) == [(5, 5), (18, 18), (19, 19), (20, 20)]


@pytest.mark.parametrize("order", ["", "order_by: v,"])
def test_a_dropped_row_still_beats_a_late_duplicate(project, order):
    silver_project(project, f"key: id, time: at, retain: 3d, {order} {COLUMNS}")
    deliver(project, row(1, 1, v=2))
    deliver(project, row(2, 20, v=1), row(3, 19, v=1))
    deliver(project, row(1, 19, v=1))
    assert project.column("SELECT id FROM silver.t ORDER BY id") == [2, 3]
    assert project.report("verify")["ok"]


@pytest.mark.parametrize("key", ["", "key: id,", "key: _row_hash,"])
def test_a_dropped_login_still_links_a_shared_device(project, key):
    silver_project(project, f"{key} {DEVICES}")
    deliver(project, row(1, 1, device="d", user="ann"), row(2, 2, device="d", user="bob"))
    deliver(project, row(3, 20), row(5, 19))
    deliver(project, row(4, 21, device="d"))
    assert project.rows("SELECT id, person_id FROM silver.t WHERE device = 'd'") == [(4, "bob")]
    assert project.report("verify")["ok"]


def test_a_dropped_login_that_is_corrected_links_no_more(project):
    silver_project(project, f"key: id, order_by: _arrival, {DEVICES}")
    deliver(project, row(1, 1, device="d", user="ann"), row(2, 20, device="d"), row(3, 19))
    deliver(project, row(1, 1, device="other", user="ann"))
    assert project.rows("SELECT id, person_id FROM silver.t WHERE id < 3") == [(2, "anon:d")]
    assert project.report("verify")["ok"]


def test_a_login_that_table_and_bronze_have_dropped_still_counts_in_features(project):
    silver_project(project, f"key: id, order_by: _arrival, {DEVICES}", "event_time: at, retain: 3d")
    add_group(project)
    project.edit("podium.yaml", "entity: id", "entity: person_id")
    login = row(1, 1, device="d", user="ann")
    deliver(project, login, row(2, 20, device="d"), row(3, 19, device="d"), now=june(1))
    assert project.count("bronze.t") == 2
    deliver(project, row(4, 20, device="d"), now=june(1))
    assert project.rows('SELECT person_id, "rows" FROM gold.g_features_realtime') == [("ann", 3)]


def test_a_run_reports_dropped_duplicates_that_differ(project):
    silver_project(project, f"key: id, {COLUMNS}")

    def notes(*rows):
        return " ".join(deliver(project, *rows).tables["silver.t"]["notes"])

    assert "differed" not in notes(row(1, 1, n=1), row(1, 1, n=1), row(2, 1, n=2))
    assert "differed" not in notes(row(2, 1, n=2))
    said = notes(row(1, 1, n=1), row(2, 1), row(3, 1, n=3), row(3, 1, n=4))
    assert "2 dropped duplicates differed from the row that stays, as for key 2" in said
    assert "`order_by: _arrival`" in said
