"""`forget` once `retain` has dropped the rows and snapshots that showed what was theirs."""

import pytest
from support.clock import clock_ahead
from support.erasure import hold, remains
from support.lake_files import files_holding
from support.shop import deliver, silver_project

COLUMNS = "{id: long, v: long, at: timestamp, user_id: long, street: string}"
ORDERS = f"key: id, order_by: v, time: at, columns: {COLUMNS}"
BY_STREET = 'features: {g: {from: silver.t, entity: street, values: {n: {count: "*"}}, MORE}}\n'


def order(id, day, user, street):
    at = f"2026-05-{day:02}T10:00:00Z"
    return {"id": id, "v": day, "at": at, "user_id": user, "street": street}


def on(project, day, *orders):
    """Each day also has two orders of someone else."""
    others = [order(100 + day, day - 1, 9, "Ash"), order(200 + day, day, 9, "Ash")]
    deliver(project, *orders, *others, now=f"2026-05-{day:02}T12:00:00Z")


def add_group(project, more=""):
    config = (project.folder / "podium.yaml").read_text()
    project.write("podium.yaml", config + BY_STREET.replace("MORE", more))


@pytest.mark.parametrize(
    ("settings", "day", "choice"),
    [
        ("", 3, "keep"),
        ("", 3, "erase"),
        ("retain: 3d,", 20, "erase"),
        ("history: true, retain: 3d,", 3, "erase"),
    ],
    ids=["replaced-keep", "replaced-erase", "expired", "history"],
)
def test_a_version_that_follows_theirs_stops_it_after_the_state_has_dropped_that(
    project, settings, day, choice
):
    silver_project(project, settings + ORDERS, "event_time: at, retain: 2d")
    later = [order(1, day, None, "Elm Street"), order(2, day, None, "Oak")]
    if "history" in settings:
        later += [order(1, 4, None, "Elm Street 2"), order(2, 4, None, "Oak")]
    on(project, 2, order(1, 1, 42, "Yew"), order(2, 1, 7, "Fir"))
    for today in (4, 10, 11, 20):
        moves = [order(3, at, 9, f"Ash {at}") for at in (today - 1, today)]
        on(project, today, *moves, *(each for each in later if 0 <= today - each["v"] <= 1))
    assert project.count("state.t WHERE street = 'Yew'") == 0

    # This rebuilds the table, which must not lose the key's user either.
    project.podium("forget", "9", "--yes")
    assert remains(project, "42") == remains(project, "42") == ["bronze.t"]
    project.podium("forget", "42", "--unclear", choice, "--yes")
    project.podium("forget", "42", "--yes")
    assert bool(files_holding(project, "Elm Street")) == (choice == "keep")
    assert project.count("silver.t WHERE street = 'Oak'") == 1
    assert project.count("state.t WHERE user_id = 42") == 0


@pytest.mark.parametrize(("choice", "left"), [("keep", [("Ash", 2), ("Elm", 2)]), ("erase", [])])
def test_a_held_group_stops_it_once_no_snapshot_shows_what_it_counted(project, choice, left):
    add_group(silver_project(project, f"retain: 3d, time: at, columns: {COLUMNS}"))
    on(project, 2, order(1, 1, 42, "Elm"), order(2, 1, 7, "Elm"))
    hold(project, "gold.g_features_realtime")
    on(project, 20)
    project.podium("forget", "nobody", "--yes")  # Old snapshots go.
    assert remains(project, "42") == ["gold.g_features_realtime"]
    project.podium("forget", "42", "--unclear", choice, "--yes")
    project.podium("forget", "42", "--yes")
    assert project.rows("SELECT street, n FROM gold.g_features_realtime ORDER BY 1") == left
    assert project.count("online.g") == len(left)


def test_a_held_groups_snapshots_lose_the_entity_of_their_replaced_row(project):
    add_group(silver_project(project, ORDERS), "snapshots: daily")
    on(project, 2, order(1, 1, 42, "Elm"))
    on(project, 5, order(1, 1, 42, "Oak") | {"v": 2})
    streets = "SELECT DISTINCT street FROM gold.g_features_historical ORDER BY 1"
    assert project.column(streets) == ["Ash", "Elm"]
    hold(project, "gold.g_features_realtime")
    project.podium("forget", "42", "--yes")
    assert project.column(streets) == ["Ash"]


@pytest.mark.parametrize("state", ["held", "blocked"])
def test_a_waiting_models_state_keeps_no_row_longer_than_the_lake_does(project, state):
    gold = "kinds: {checks: {few: n = 2}}" if state == "blocked" else ""
    silver_project(project, f"retain: 3d, {ORDERS}", "event_time: at, retain: 2d", gold)
    project.model("gold.kinds", "SELECT count(DISTINCT street) AS n FROM silver.t")
    on(project, 2, order(1, 1, 42, "Elm Street"))
    if state == "held":
        hold(project, "gold.kinds")
    later = [order(2, 19, 9, "Ash"), order(3, 20, 9, "Ash")]
    deliver(project, *later, code=3 if state == "blocked" else 0)

    def state_holds_it():
        return any("gold.kinds/state" in name for name in files_holding(project, "Elm Street"))

    project.podium("vacuum", "--yes")
    assert state_holds_it()
    for days in (9, 10.5):
        with clock_ahead(project, days):
            project.podium("vacuum", "--retain", "0s", "--yes")
    assert not state_holds_it()
    assert project.column("FROM gold.kinds") == [2]
