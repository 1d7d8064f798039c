"""Erasure reaches whatever was made from a person's records, or fails and names it."""

import json
import shutil

import pytest
from support.erasure import HITS, arrive, clickstream, hit, hold, ids_in, remains
from support.lake_files import files_holding

RETAIN = "retain: 7d"
TOTAL = "SELECT sum(qty)::BIGINT AS total FROM silver.events"
ITEMS = """\
features:
  size: {from: silver.events, entity: qty, values: {buyers: {last: user_id, n: 3}}}
"""


def two_visitors(project, more=HITS, source=""):
    """With `RETAIN`, bronze keeps only the last two records."""
    clickstream(project, more, source)
    arrive(project, hit("a0", 1, None, "d1"), hit("a1", 2, "al", "d1"), hit("b1", 2, "bo", "d2"))
    arrive(project, hit("a2", 20, "al", "d1", qty=500), hit("b2", 21, "bo", "d2", qty=20))
    assert project.count("bronze.events") == (2 if source else 5)
    return project


def assert_no_trace(project):
    assert files_holding(project, "ip-of-a0.", "ip-of-a1.", "ip-of-a2.") == []


@pytest.mark.parametrize("source", ["", RETAIN])
@pytest.mark.parametrize("state", ["running", "blocked", "held", "left", "edited"])
def test_a_table_without_a_person_loses_the_rows_of_their_records(project, state, source):
    project.model("gold.copy", "FROM silver.hits")
    two_visitors(project, source=source)
    if state == "blocked":
        arrive(project, hit("b3", 22, "bo", "d2", ip="bad"), code=3)
    elif state == "held":
        hold(project, "silver.hits")
    elif state == "left":
        project.edit("podium.yaml", HITS, "")
        (project.folder / "models/gold/copy.sql").unlink()
    elif state == "edited":
        hold(project, "silver.hits")
        project.edit("podium.yaml", "ip: string}", "ip: {type: string, from: device}}")
    project.podium("forget", "al", "--yes")
    assert ids_in(project, "silver.hits") == ids_in(project, "gold.copy") == ["b1", "b2"]
    assert_no_trace(project)


def test_an_environment_loses_them_too_and_its_totals_are_right(project):
    project.model("gold.total", TOTAL)
    two_visitors(project).run("--env", "dev")
    project.podium("forget", "al", "--yes")
    assert ids_in(project, "silver.hits", "--env", "dev") == ["b1", "b2"]
    assert project.column("FROM gold.total", "--env", "dev") == [20]
    assert_no_trace(project)


def test_old_anonymous_rows_go_from_a_table_without_identity(project):
    hits = HITS.replace("ip: string}", "ip: string, user_id: {type: string, from: user}}")
    two_visitors(project, hits, RETAIN).podium("forget", "al", "--yes")
    assert ids_in(project, "silver.hits") == ["b1", "b2"]
    assert_no_trace(project)


def test_a_table_without_a_key_keeps_the_equal_rows_of_others(project):
    clickstream(project, "  ips: {from: bronze.events, columns: {ip: string}}\n")
    arrive(project, *(hit(f"e{n}", 1, user, ip="office") for n, user in enumerate("abb")))
    hold(project, "silver.ips")
    project.podium("forget", "a", "--yes")
    assert project.column("FROM silver.ips") == ["office", "office"]


def test_rows_that_nothing_can_trace_fail_it_until_the_table_is_declared(project):
    two_visitors(project, "  ips: {from: bronze.events, columns: {ip: string}}\n", RETAIN)
    assert remains(project, "al") == remains(project, "al") == ["silver.ips"]
    assert "not complete" in project.podium("health", code=3).stdout
    assert "ip-of-a2." not in project.column("FROM silver.ips")
    project.edit("podium.yaml", "ips: {", "ips: {person: none, ")
    project.podium("forget", "al", "--yes")


def test_a_blocked_total_stops_counting_them_and_takes_no_new_data(project):
    project.model("gold.total", TOTAL)
    two_visitors(project, "gold:\n  total: {checks: {small: total < 1000}}\n")
    arrive(project, hit("b3", 22, "bo", "d2", qty=9000), code=3)
    project.podium("forget", "al", "--yes")
    assert project.column("FROM gold.total") == [20]


@pytest.mark.parametrize("has_snapshots", [True, False])
def test_a_held_total_stops_counting_those_whom_retain_has_dropped(project, has_snapshots):
    group = "features:\n  user: {from: silver.t, entity: user_id, values: {n: {sum: qty}}}\n"
    project.configure(
        "bronze: {events: {files: landing/events/*, event_time: at, retain: 7d}}\nsilver:\n"
        "  t: {from: bronze.events, time: at, retain: 7d, columns:"
        " {at: timestamp, qty: long, user_id: {type: string, from: user}}}\n" + group
    )
    project.model("gold.total", TOTAL.replace("events", "t"))
    arrive(project, hit("a1", 1, "al", qty=500), hit("b1", 2, "bo", qty=20))
    hold(project, "gold.total")
    hold(project, "gold.user_features_realtime")
    arrive(project, hit("b2", 20, "bo", qty=1), hit("b3", 21, "bo", qty=1))
    assert project.count("bronze.events") == project.count("silver.t") == 2
    if has_snapshots:
        project.podium("forget", "al", "--yes")
        assert project.column("FROM gold.total") == [20]
    else:
        project.podium("forget", "cy", "--yes")
        assert remains(project, "al") == ["gold.total"]
    assert project.column("SELECT user_id FROM gold.user_features_realtime") == ["bo"]


def test_a_total_that_cannot_be_made_again_fails_it(project):
    project.model("gold.total", TOTAL)
    project.model("gold.failing", TOTAL)
    two_visitors(project, "")
    (project.folder / "models/gold/total.sql").unlink()
    project.model("gold.failing", "SELECT min(user_id)::BIGINT AS total FROM silver.events")
    assert remains(project, "al") == remains(project, "al") == ["gold.failing", "gold.total"]
    assert project.column("FROM gold.total") == [520], "nothing tells what it should be"

    project.model("gold.failing", TOTAL)
    project.podium("forget", "al", "--clear", "gold.failing", "--yes", code=2)
    project.podium("forget", "al", "--clear", "gold.total", "--yes")
    assert (project.column("FROM gold.failing"), project.column("FROM gold.total")) == ([20], [])


def test_a_grand_total_among_rows_of_people_fails_it(project):
    two_visitors(project, "")
    by_user = (
        "SELECT user_id, sum(qty)::BIGINT AS total FROM silver.events GROUP BY ROLLUP (user_id)"
    )
    project.write("models/gold/spend.sql", by_user)
    project.run()
    (project.folder / "models/gold/spend.sql").unlink()
    assert remains(project, "al") == ["gold.spend"]


def test_a_held_feature_group_loses_the_entities_that_counted_them(project):
    two_visitors(project, ITEMS)
    hold(project, "gold.size_features_realtime")
    project.podium("forget", "al", "--yes")
    assert project.rows("SELECT qty, buyers FROM gold.size_features_realtime") == [(20, ["bo"])]
    assert project.column("SELECT entity FROM online.size") == ["20"]


def test_what_a_held_table_copied_from_their_row_is_cleared(project):
    project.configure("""
        bronze: {users: {files: landing/users/*}, gifts: {files: landing/gifts/*}}
        silver:
          users: {from: bronze.users, key: user_id, columns: {user_id: long, email: string}}
          gifts:
            from: bronze.gifts
            columns: {user_id: long, friend: long}
            enrich: {from: silver.users, key: friend, columns: [email]}
    """)
    project.model("gold.mail", "SELECT count(email) AS n FROM silver.gifts")
    project.land("users/1.jsonl", [{"user_id": n, "email": f"user{n}@x.org"} for n in (1, 2)])
    project.land("gifts/1.jsonl", [{"user_id": 2, "friend": 1}, {"user_id": 3, "friend": 2}])
    project.run()
    hold(project, "silver.gifts")
    hold(project, "gold.mail")
    project.podium("forget", "1", "--yes")
    assert project.column("FROM gold.mail") == [1]
    assert project.rows("FROM silver.gifts ORDER BY 1") == [(2, 1, None), (3, 2, "user2@x.org")]
    assert files_holding(project, "user1@x.org") == []


def with_users(project, table, records):
    clickstream(project, table, user_type="long")
    project.edit("podium.yaml", "silver:", "  users: {files: landing/users/*}\nsilver:")
    project.land("users/1.jsonl", records)
    arrive(project, hit("a1", 1, 4217, "d1"), hit("b1", 1, 5, "d2"))


def test_a_table_that_holds_the_id_fails_it_until_it_has_a_person(project):
    users = "  users: {from: bronze.users, key: id, columns: {id: double, email: string}}\n"
    with_users(project, users, [{"id": 4217.0, "email": "al@x.org"}, {"id": 5, "email": "b@x.org"}])
    assert project.report("forget", "4217")["remains"][0]["name"] == "silver.users"
    assert remains(project, "4217") == ["silver.users"]
    assert (ids_in(project, "silver.events"), project.count("silver.users")) == (["b1"], 2)

    project.edit("podium.yaml", "key: id,", "key: id, person: id,")
    project.podium("forget", "4217", "--yes")
    assert project.column("SELECT email FROM silver.users") == ["b@x.org"]
    assert files_holding(project, "al@x.org") == []


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "members": [3, 4217]},
        {"id": 1, "unread": {"4217": "a key"}},
        {"id": 1, "unread": json.dumps({"owner": "4217"})},
        {"id": "refused", "members": [4217.0]},
        '{"id": 4217, "cut',
    ],
    ids=["list", "key", "text", "quarantined", "unreadable"],
)
def test_the_id_is_found_wherever_it_lies_and_person_none_keeps_the_row(project, record):
    users = "  users: {from: bronze.users, columns: {id: long, members: list<long>}}\n"
    with_users(project, users, [record, {"id": 2}])
    assert remains(project, "4217") == ["silver.users"]
    project.edit("podium.yaml", "from: bronze.users,", "from: bronze.users, person: none,")
    project.podium("forget", "4217", "--yes")
    assert project.count("bronze.users") == 2


@pytest.mark.parametrize(
    "record",
    [{"id": 4217, "v": 2, "gone": True}, {"id": 4217, "v": "refused"}],
    ids=["state", "quarantine"],
)
def test_the_id_is_found_beside_a_table_once_bronze_has_dropped_it(project, record):
    project.configure("""
bronze:
  users: {files: landing/users/*, event_time: at, retain: 7d}
  events: {files: landing/events/*}
silver:
  events: {from: bronze.events, columns: {user_id: long}}
  users:
    from: bronze.users
    key: id
    order_by: v
    deleted_when: gone
    history: true
    columns: {id: long, v: long, gone: boolean, email: string}
""")
    old = {"at": "2026-05-01T10:00:00Z", "email": "al@x.org"}
    project.land("users/1.jsonl", [record | old, {"id": 5, "v": 1, "at": old["at"]}])
    arrive(project, {"user_id": 4217})
    project.land(
        "users/2.jsonl", [{"id": n, "v": 1, "at": f"2026-05-2{n}T10:00:00Z"} for n in (6, 7)]
    )
    arrive(project, {"user_id": 5})
    assert project.column("SELECT _data FROM bronze.users WHERE _data LIKE '%4217%'") == []
    assert remains(project, "4217") == ["silver.users"]
    project.edit("podium.yaml", "key: id", "key: id\n    person: id")
    project.podium("forget", "4217", "--yes")
    assert files_holding(project, "al@x.org") == []


def test_a_delete_in_a_change_stream_takes_its_old_row_along(project):
    project.configure("""
bronze: {events: {files: landing/events/*}}
silver:
  orders:
    from: bronze.events
    key: id
    order_by: lsn
    deleted_when: (_data ->> 'op') = 'd'
    columns:
      id: {type: long, from: [after.id, before.id]}
      lsn: long
      user_id: {type: long, from: after.user}
""")

    def change(lsn, before=None, after=None):
        return {"lsn": lsn, "op": "u" if after else "d", "before": before, "after": after}

    first, second = ({"id": id, "user": 42, "address": "Elm Street"} for id in (1, 2))
    passed_on = change(4, {"id": 3, "user": 42}, {"id": 3, "user": 7})
    arrive(project, change(1, after=first), change(2, after=second), change(3, first), passed_on)
    project.podium("forget", "42", "--yes")
    arrive(project, change(5, second))
    assert ids_in(project, "silver.orders") == [3]
    assert files_holding(project, "Elm Street") == []


@pytest.mark.parametrize(
    "more", ["", "  notes: {from: bronze.events, person: by, columns: {by: string}}\n"]
)
def test_a_number_is_found_as_its_source_spells_it(project, more):
    clickstream(project, more, user_type="long")
    arrive(project, hit("a1", 1, "0042"), hit("b1", 1, 7), hit("c1", 1, 9))
    receipt = project.report("forget", "0042", "7.0", "--yes")
    assert (receipt["people"], receipt["people_found"]) == (2, 2)
    arrive(project, hit("a2", 2, "0042"), hit("b2", 2, 7))
    assert ids_in(project, "silver.events") == ["c1"]


def test_a_source_that_no_table_reads_is_named(project):
    with_users(project, "", [{"id": 4217}])
    assert remains(project, "4217") == ["bronze.users"]


def test_a_source_and_table_that_have_left_are_erased_by_their_person(project):
    users = "  users: {from: bronze.users, person: id, columns: {id: long, email: string}}\n"
    with_users(project, users, [{"id": 4217, "email": "al@x.org"}, {"id": 5, "email": "b@x.org"}])
    clickstream(project, user_type="long").podium("forget", "4217", "--yes")
    assert ids_in(project, "silver.users") == [5]
    assert files_holding(project, "al@x.org") == []


def test_escapes_and_error_messages_hide_nothing(project):
    zoe = "zoë/7@x.org"
    clickstream(project, HITS)
    project.model("gold.fails", "SELECT min(ip)::INT AS n FROM silver.hits")
    records = [
        hit("a0", 1, zoe),
        json.dumps(hit("a1", 1, zoe)).replace("/", "\\/")[:-1],
        hit("a2", 1, url="/mail?to=zo%C3%AB%2F7%40x.org"),
        hit("b1", 1, "bo"),
    ]
    assert "ip-of-a0." in arrive(project, *records[::3], code=1).stderr
    project.model("gold.fails", "SELECT 1 AS n")
    arrive(project, *records[1:3])
    project.podium("forget", zoe, "--yes")
    assert project.count("bronze.events") == 1
    assert_no_trace(project)


def test_an_error_message_goes_though_retain_has_dropped_the_row_it_quotes(project):
    columns = "{at: timestamp, ip: string, user_id: {type: string, from: user}}"
    project.configure(
        "bronze: {events: {files: landing/events/*, event_time: at, retain: 7d}}\n"
        f"silver: {{t: {{from: bronze.events, time: at, retain: 7d, columns: {columns}}}}}\n"
    )
    project.model("gold.fails", "SELECT min(user_id || ' ' || ip)::INT AS n FROM silver.t")
    assert "al ip-of-a0." in arrive(project, hit("a0", 1, "al"), code=1).stderr
    project.model("gold.fails", "SELECT 1 AS n")
    arrive(project, hit("b1", 20, "bo"), hit("b2", 21, "bo"))
    assert project.count("bronze.events") == project.count("silver.t") == 2
    project.podium("forget", "al", "--yes")
    assert_no_trace(project)


def test_folders_behind_symbolic_links_are_purged(project, tmp_path_factory):
    two_visitors(project).run("--env", "dev")
    disk = tmp_path_factory.mktemp("disk")
    for number, name in enumerate(["lake/bronze", "lake/silver/hits/data", "lake/env/dev"]):
        shutil.move(project.folder / name, disk / str(number))
        (project.folder / name).symlink_to(disk / str(number))
    (disk / "1/mine.parquet").write_text("not the table's")
    project.podium("forget", "al", "--yes")
    assert ids_in(project, "silver.hits") == ["b1", "b2"]
    assert ids_in(project, "silver.hits", "--env", "dev") == ["b1", "b2"]
    assert (disk / "1/mine.parquet").exists()
    shutil.copytree(disk, project.folder / "lake/copy-of-disk")
    assert_no_trace(project)


def test_a_lake_that_was_moved_out_of_the_project_is_purged(project, tmp_path_factory):
    two_visitors(project).run("--env", "dev")
    lake = shutil.move(project.folder / "lake", tmp_path_factory.mktemp("disk"))
    project.edit("podium.yaml", "bronze:", f"lake: {lake}\nbronze:")
    project.podium("forget", "al", "--yes")
    assert ids_in(project, "silver.hits") == ["b1", "b2"]
    shutil.copytree(lake, project.folder / "lake")
    assert_no_trace(project)


@pytest.mark.parametrize("user", ["user_1234", "zoë@x.org"])
def test_an_id_is_found_anywhere_in_a_blob(project, user):
    clickstream(project)
    project.model("gold.packed", "SELECT encode('J' || user_id || 'R') AS data FROM silver.events")
    arrive(project, hit("a1", 1, user), hit("b1", 1, "bo"))
    (project.folder / "models/gold/packed.sql").unlink()
    project.podium("forget", user, "--unclear", "keep", "--yes")
    assert project.column("SELECT decode(data) FROM gold.packed") == ["JboR"]
