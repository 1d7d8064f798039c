"""A wrong clock or a stray time costs no rows and no history."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from support.clock import clock_ahead
from support.lake_files import metadata_of
from support.podium import Project
from support.shop import deliver, silver_project

TIMED = "key: id, time: at, columns: {id: long, at: timestamp}"
START = datetime.now(UTC)


def in_days(days):
    return (START + timedelta(days=days)).isoformat()


def send(project, *days, now=()):
    """One event for each number of days from today, which is its id too."""
    project.land(f"t/{days[0]}.jsonl", [{"id": day, "at": in_days(day)} for day in days])
    project.podium("run", *now)


def ids(project, table="silver.t"):
    return project.column(f"SELECT id FROM {table} ORDER BY id")


def days_in_bronze(project):
    return project.column("SELECT (_data ->> 'id')::INT FROM bronze.t ORDER BY 1")


@pytest.fixture
def kept(project):
    silver_project(project, f"{TIMED}, retain: 90d", source="event_time: at, retain: 30d")
    send(project, -60, -3, -2)
    assert (days_in_bronze(project), ids(project)) == ([-3, -2], [-60, -3, -2])
    return project


def test_a_run_dated_years_ahead_drops_nothing(kept):
    send(kept, 800, 801, now=("--now", in_days(802)))
    assert (days_in_bronze(kept), ids(kept)) == ([-3, -2, 800, 801], [-60, -3, -2, 800, 801])


def test_a_clock_that_leaps_counts_only_once_it_has_gone_on_for_a_day(kept):
    with clock_ahead(kept, 800):
        send(kept, 798, 799)
        kept.podium("vacuum", "--yes")
    assert (days_in_bronze(kept), ids(kept)) == ([-3, -2, 798, 799], [-60, -3, -2, 798, 799])
    with clock_ahead(kept, 801.5):
        send(kept, 801)
    assert (days_in_bronze(kept), ids(kept)) == ([798, 799, 801], [798, 799, 801])


def test_a_leap_drops_nothing_from_a_source_without_times(project):
    silver_project(project, TIMED, source="retain: 30d")
    send(project, -1)
    with clock_ahead(project, 800):
        send(project, *range(20))
    assert project.count("bronze.t") == 21


def test_verify_agrees_with_a_table_that_waits_out_a_leap(project):
    silver_project(project, f"{TIMED}, retain: 5d")
    send(project, -2, -1)
    with clock_ahead(project, 40):
        send(project, 38, 39)
        assert {each["status"] for each in project.report("verify")["findings"]} == {"ok"}
    assert ids(project) == [-2, -1, 38, 39]


def test_commits_after_a_leap_are_dated_by_the_clock_again(project):
    silver_project(project, TIMED)
    send(project, -4)
    send(project, -3)
    with clock_ahead(project, 365):
        send(project, -2)
    send(project, -1)
    assert ids(project, "silver.t AT (TIMESTAMP => now())") == [-4, -3, -2, -1]
    times = [entry["timestamp-ms"] for entry in metadata_of(project, "silver.t")["snapshot-log"]]
    assert len(times) == 4
    assert times == sorted(times)
    assert times[-1] <= datetime.now(UTC).timestamp() * 1000


def test_a_clock_that_is_behind_leaves_earlier_commits_their_times(project):
    silver_project(project, TIMED)
    send(project, -2)
    before = metadata_of(project, "silver.t")["snapshot-log"]
    with clock_ahead(project, -20_000):
        send(project, -1)
    assert metadata_of(project, "silver.t")["snapshot-log"][:1] == before


def kept_by_the_manual(rows, retain):
    """Rows are (id, day), all at noon."""
    days = sorted((day for _, day in rows if day <= 0), reverse=True)
    earlier = [day for day in days if day < days[0]]
    if not earlier:
        return sorted(rows)
    is_stray = days.count(days[0]) < 10 and days[0] - earlier[0] > min(retain, 7)
    newest = earlier[0] if is_stray else days[0]
    return sorted(row for row in rows if row[1] >= newest - retain)


@pytest.mark.parametrize("seed", range(3))
def test_stray_times_come_and_go_in_any_order(tmp_path, seed):
    dice = random.Random(seed)
    retain = dice.choice([3, 10])
    today = datetime(2026, 5, 31, 12, tzinfo=UTC)
    table = f"{TIMED}, order_by: _arrival, retain: {retain}d"
    project = silver_project(Project(tmp_path / "project"), table)
    latest = {}
    for step in range(8):
        usual = [-100 + 2 * step - dice.randrange(14) for _ in range(dice.randint(1, 4))]
        strays = dice.choice([[], [-40], [-1], [900], [-20] * 10, [-9000]])
        rows = [(dice.randrange(25), day) for day in usual + strays]
        deliver(project, *({"id": id, "at": str(today + timedelta(day))} for id, day in rows))
        latest |= dict(rows)
        found = project.rows("""SELECT id, "at"::DATE - DATE '2026-05-31' FROM silver.t""")
        assert sorted(found) == kept_by_the_manual(latest.items(), retain), step
