"""Rows that name no user: `forget` erases those that it can tell, and stops at the rest."""

import json
import os
import time

import pytest
from support.erasure import arrive, clickstream, hit, hold, ids_in, remains
from support.lake_files import files_holding
from support.shop import deliver, silver_project

ORDERS = "key: id, order_by: v, columns: {id: long, v: long, user_id: long, street: string}"


def order(id, v, user, street):
    return {"id": id, "v": v, "user_id": user, "street": street}


def streets(project):
    return project.column("SELECT street FROM silver.t ORDER BY 1")


def assert_stops(project, id, *tables):
    """It stops again, though the first attempt has erased what showed the doubt."""
    assert remains(project, id) == list(tables)
    assert "--unclear" in project.podium("forget", id, "--yes", code=1).stderr


def leave_half_written(project, name, text):
    path = project.write(f"landing/{name}", text)
    os.utime(path, (time.time() - 120,) * 2)
    project.run()
    return path


def test_the_versions_of_their_row_that_name_no_user_go_with_it(project):
    silver_project(project, f"deleted_when: street = 'Elm closed', {ORDERS}")
    theirs = [order(1, 1, None, "Elm"), order(1, 2, 42, "Elm")]
    closed = [order(2, 1, 42, "Elm"), order(2, 2, None, "Elm closed")]
    others = [order(3, 1, None, "Oak"), order(4, 1, None, "Ash"), order(4, 2, 7, "Ash")]
    deleted = [order(5, 1, 7, "Fir"), order(5, 2, 42, "Elm"), order(5, 3, None, "Elm closed")]
    deliver(project, *theirs, *closed, *others, *deleted)
    project.podium("forget", "42", "--yes")
    deliver(project, theirs[0])
    assert streets(project) == ["Ash", "Oak"]
    ids = "SELECT (_data ->> 'id')::INT FROM bronze.t ORDER BY 1"
    assert project.column(ids) == [3, 4, 4, 5, 5]


@pytest.mark.parametrize(("choice", "left"), [("keep", ["Elm", "Oak"]), ("erase", ["Ash"])])
def test_a_version_that_may_be_anothers_stops_it(project, choice, left):
    shared = [order(1, 1, 7, "Ash"), order(1, 2, None, "Elm"), order(1, 3, 42, "Fir")]
    released = [order(2, 1, 42, "Fir"), order(2, 2, None, "Oak")]
    deliver(silver_project(project, ORDERS), *shared, *released)
    assert_stops(project, "42", "bronze.t")
    assert streets(project) == ["Elm", "Oak"]
    project.podium("forget", "42", "--unclear", choice, "--yes")
    project.podium("forget", "42", "--yes")
    assert streets(project) == left


@pytest.mark.parametrize("day", [2, 20])
@pytest.mark.parametrize("choice", ["keep", "erase"])
def test_a_version_that_follows_a_dropped_one_of_theirs_stops_it(project, day, choice):
    def on(day, *values):
        return order(*values) | {"at": f"2026-05-{day:02}T10:00:00Z"}

    silver_project(project, ORDERS, "event_time: at, retain: 7d")
    others = [on(1, 2, 1, None, "Oak"), on(1, 3, 1, 7, "Fir"), on(2, 3, 2, None, "Fir")]
    deliver(project, on(1, 1, 1, 42, "Yew"), *others)
    deliver(project, on(day, 1, 2, None, "Elm Street"))
    deliver(project, on(20, 4, 1, 9, "Ash"), on(21, 5, 1, 8, "Ash"))
    assert project.count("bronze.t") == (2 if day == 2 else 3)
    project.podium("forget", "9", "--yes")
    assert_stops(project, "42", "bronze.t")
    project.podium("forget", "42", "--unclear", choice, "--yes")
    project.podium("forget", "42", "--yes")
    assert streets(project) == ["Ash", *["Elm Street"] * (choice == "keep"), "Fir", "Oak"]
    assert bool(files_holding(project, "Elm Street")) == (choice == "keep")


@pytest.mark.parametrize(("choice", "left"), [("keep", [("bo", 520)]), ("erase", [])])
def test_a_total_beside_other_peoples_rows_stops_it(project, choice, left):
    shares = "SELECT user_id, (sum(qty) OVER ())::BIGINT AS total FROM silver.events"
    clickstream(project).model("gold.by_user", shares)
    project.model("gold.by_event", shares.replace("SELECT", "SELECT event_id,"))
    arrive(project, hit("a", 1, "al", qty=500), hit("b", 1, "bo", qty=20))
    for model in project.folder.glob("models/gold/*"):
        model.unlink()
    assert_stops(project, "al", "gold.by_event", "gold.by_user")
    project.podium("forget", "al", "--unclear", choice, "--yes")
    assert project.rows("FROM gold.by_user") == left
    project.podium("health")


def test_a_feature_group_of_people_that_has_left_loses_only_their_row(project):
    group = "features:\n  user: {from: silver.events, entity: user_id, values: {n: {sum: qty}}}\n"
    arrive(clickstream(project, group), hit("a", 1, "al", qty=500), hit("b", 1, "bo", qty=20))
    clickstream(project).podium("forget", "al", "--yes")
    assert project.rows("SELECT user_id, n FROM gold.user_features_realtime") == [("bo", 20)]


@pytest.mark.parametrize(("choice", "left"), [("keep", ["a0", "b2"]), ("erase", ["b2"])])
def test_old_rows_with_a_null_user_that_match_nothing_stop_it(project, choice, left):
    columns = "{ip: string, user_id: {type: string, from: user}}"
    clickstream(project, f"  ips: {{from: bronze.events, columns: {columns}}}\n", "retain: 7d")
    arrive(project, hit("a0", 1, None, "d1"), hit("a1", 2, "al", "d1"), hit("c1", 2, "cy", "d3"))
    arrive(project, hit("a2", 20, "al", "d1"), hit("b2", 21, "bo", "d2"))
    project.podium("forget", "cy", "--yes")
    assert_stops(project, "al", "silver.ips")
    project.podium("forget", "al", "--unclear", choice, "--yes")
    assert project.column("SELECT ip[7:8] FROM silver.ips ORDER BY 1") == left
    project.podium("health")


def test_a_broken_line_goes_only_if_the_id_is_plainly_its_user(project):
    others = ['{"user": "7", "items": [42, 3], "cut', '{"user": "7", "note": "see 42 now']
    unclear = ["7,3,42,", '{"user": 42', '{"user": 7, "friend": {"user": 42, "cut']
    theirs = '{"user": 42, "cut'
    arrive(clickstream(project), hit("a", 1, "42"), theirs, *others, *unclear)
    assert_stops(project, "42", "bronze.events")
    arrive(project, theirs + " again")
    lines = "SELECT _data FROM bronze.events ORDER BY _offset"
    assert project.column(lines) == others + unclear
    project.podium("forget", "42", "--unclear", "erase", "--yes")
    assert project.column(lines) == others


def test_a_half_written_line_stops_it_until_it_is_whole(project):
    line = json.dumps({"street": "Elm Street", "user_id": 42}) + "\n"
    deliver(silver_project(project, "columns: {user_id: long, street: string}"), {"user_id": 7})
    leave_half_written(project, "t/other.jsonl", '{"user_id": 7, "street": "Oa')
    path = leave_half_written(project, "t/growing.jsonl", line[:25])
    project.run("--env", "dev")
    assert remains(project, "42") == ["bronze.t"]
    path.write_text(line)
    project.run()
    project.podium("forget", "42", "--yes")
    assert files_holding(project, "Elm Street") == []


def test_what_a_held_table_made_of_a_half_written_line_goes(project):
    silver_project(project, "columns: {street: string, user_id: long}")
    path = leave_half_written(project, "t/1.csv", "street,user_id\nOak,4\nElm Street,4")
    assert project.report("forget", "42")["remains"][0]["name"] == "bronze.t"
    project.run("--env", "dev")
    hold(project, "silver.t")
    path.write_text("street,user_id\nOak,4\nElm Street,42\n")
    project.run()
    project.podium("forget", "42", "--yes")
    assert streets(project) == ["Oak"]
    assert files_holding(project, "Elm Street") == []


@pytest.mark.parametrize(
    "settings",
    [
        "columns: {id: ID, user_id: {type: long, sql: \"_data ->> '$.after.user'\"}}}",
        "where: (_data ->> '$.after.kind') = 'order',"
        " columns: {id: ID, user_id: {type: long, from: after.user}}}\n"
        "  other: {from: bronze.events, person: none, columns: {op: string}}",
    ],
    ids=["sql", "where"],
)
def test_a_delete_goes_where_it_takes_sql_to_find_the_user(project, settings):
    project.configure(
        "bronze: {events: {files: landing/events/*}}\nsilver:\n"
        "  orders: {from: bronze.events, key: id, order_by: _arrival,"
        " deleted_when: (_data ->> 'op') = 'd', "
        + settings.replace("ID", "{type: long, from: [after.id, before.id]}")
    )

    def delete(id, user, street):
        row = {"id": id, "kind": "order", "user": user, "street": street}
        return {"op": "d", "before": row, "after": None}

    arrive(project, delete(1, 42, "Elm Street"), delete(2, 7, "Oak"))
    project.podium("forget", "42", "--yes")
    arrive(project, delete(3, 42, "Elm Street"))
    assert project.count("bronze.events") == 1
    assert files_holding(project, "Elm Street") == []


@pytest.mark.parametrize(
    ("user", "choice", "left"),
    [
        ("from: after.user", "keep", ["Ash", "Oak"]),
        ("from: after.user", "erase", ["Ash"]),
        ("sql: \"_data ->> '$.after.user'\"", "erase", ["Ash"]),
    ],
)
def test_a_change_that_passes_their_row_on_stops_it(project, user, choice, left):
    columns = "id: {type: long, from: after.id}, street: {type: string, from: after.street}"
    columns += f", user_id: {{type: long, {user}}}"
    silver_project(project, f"key: id, order_by: _arrival, columns: {{{columns}}}")

    def change(id, before, after):
        images = [{"id": id, "user": who, "street": street} for who, street in (before, after)]
        return dict(zip(["before", "after"], images, strict=True))

    own = [change(2, (7, "Fir"), (7, "Ash")), change(3, (9, "Fir"), (9, "Yew"))]
    deliver(project, change(1, (42, "Elm Street"), (7, "Oak")), *own)
    project.podium("forget", "9", "--yes")
    assert_stops(project, "42", "bronze.t")
    project.podium("forget", "42", "--unclear", choice, "--yes")
    assert streets(project) == left
    assert bool(files_holding(project, "Elm Street")) == (choice == "keep")


def test_whoever_uses_their_device_after_the_erasure_keeps_their_events(project):
    def at(id, seconds, user=None):
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
        project.land(f"events/{id}.jsonl", [hit(id, 1, user, "tablet") | {"at": moment}])
        project.podium("run")

    clickstream(project)
    at("a1", -3600, "amy")
    project.podium("forget", "amy", "--yes")
    at("a2", -3000)
    at("b0", 5)
    at("b1", 10, "bob")
    assert ids_in(project, "silver.events") == ["b0", "b1"]


@pytest.mark.parametrize("erased_before", [["cy"], ["amy", "cy"]])
def test_unclear_keep_lets_in_what_follows_their_last_event(project, erased_before):
    arrive(clickstream(project), hit("a1", 10, "amy", "tablet"), hit("c1", 10, "cy", "pc"))
    project.podium("forget", *erased_before, "--yes")
    project.podium("forget", "amy", "--unclear", "keep", "--yes")
    arrive(project, hit("c2", 11, None, "pc"))
    arrive(project, hit("a0", 9, None, "tablet"), hit("b0", 11, None, "tablet"))
    assert ids_in(project, "silver.events") == ["b0"]


def test_a_line_that_was_kept_is_in_doubt_again_only_for_another_person(project):
    arrive(clickstream(project), hit("a", 1, "42"), hit("b", 1, "7"), "7,3,42,")
    project.podium("forget", "42", "--unclear", "keep", "--yes")
    project.podium("forget", "42", "--yes")
    assert_stops(project, "7", "bronze.events")
    assert_stops(project, "42", "bronze.events")
    project.podium("forget", "7", "--unclear", "keep", "--yes")
    project.podium("forget", "7", "42", "--yes")
    assert project.column("SELECT _data FROM bronze.events") == ["7,3,42,"]


@pytest.mark.parametrize(("choice", "device"), [("keep", None), ("erase", None), ("erase", "pc")])
def test_a_later_broken_line_that_may_be_theirs_awaits_a_choice(project, choice, device):
    arrive(clickstream(project), hit("a", 1, "42", device))
    project.podium("forget", "42", "--yes")
    arrive(project, hit("b", 2, "7"), '{"user": "7", "qty": 42, "cut')
    project.podium("health")
    assert "--unclear" in arrive(project, hit("c", 2, "7"), "42,Elm Street,").stderr
    assert_stops(project, "42", "bronze.events")
    assert "was forgotten" in project.podium("health", code=3).stdout
    project.podium("forget", "42", "--unclear", choice, "--yes")
    project.podium("health")
    assert bool(files_holding(project, "Elm Street")) == (choice == "keep")
    assert ids_in(project, "silver.events") == ["b", "c"]
