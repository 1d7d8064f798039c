"""Erasure."""

import fcntl
import time

import pytest
from support.lake_files import files_holding
from support.online import send, served
from support.people import (
    ADA,
    ADAS_PHONE,
    BOB,
    CONFIG,
    EVENTS,
    SURVIVORS,
    TABLET,
    event,
    people,
    people_project,
)
from support.server import Server
from support.shop import deliver, silver_project

TRACES = (ADA, ADAS_PHONE, "ada-on-tablet", "before-login")
SHORT_BRONZE = CONFIG.replace("event_time: at}", "event_time: at, retain: 2h}")
KEY = "ada7f3k9q2m"  # A column's name can hold it unchanged.


@pytest.fixture
def shop(project):
    return people_project(project.index_small_tables())


def assert_sound(project):
    assert {finding["status"] for finding in project.report("verify")["findings"]} == {"ok"}


def unreached(receipt, kind):
    return [place["name"] for place in receipt["unreached"] if place["kind"] == kind]


def keyed_project(project, policy, source):
    columns = "columns: {user_id: string, at: timestamp}"
    silver_project(project, f"on_new_field: {policy}, {columns}", source=f"event_time: at{source}")
    hers = {"user_id": KEY, "at": "2026-05-01", "votes": {KEY: 1}}
    deliver(project, hers, *({"user_id": BOB, "at": f"2026-05-{day}"} for day in (10, 11)))


def test_a_person_is_gone_and_stays_gone(shop):
    shop.run("--env", "dev")
    holders = files_holding(shop, ADA)
    for part in ["env/dev", "identity", "state", "quarantine", "gold", ".avro", ".podium/index"]:
        assert any(part in name for name in holders), part

    before = shop.lake_files()
    preview = shop.report("forget", ADA)
    assert shop.lake_files() == before
    receipt = shop.report("forget", ADA, "--yes")
    assert preview["rows"].items() <= receipt["rows"].items()
    tables = ["bronze.events", "silver.events", "quarantine.events", "bronze.profiles"]
    assert [preview["rows"][table] for table in tables] == [8, 3, 3, 2]
    assert (receipt["people_found"], receipt["devices"], receipt["shared_devices"]) == (1, 1, 1)
    assert "landing/events/2.jsonl" in unreached(receipt, "file")
    assert ADA not in str(receipt)

    assert files_holding(shop, *TRACES) == []
    assert people(shop) == people(shop, "--env", "dev") == SURVIVORS
    assert shop.rows("SELECT events, who FROM gold.daily") == [(3, ["anon:laptop", BOB])]
    assert shop.column("SELECT _data FROM quarantine.events") == ["broken, and no one's"]
    assert_sound(shop)

    resent = [each | {"sent": "again"} if isinstance(each, dict) else each + "i" for each in EVENTS]
    new = [
        event("new", 9, ADA),
        event("new-anonymous", 9, device=ADAS_PHONE),
        event("newcomer", 10, "cy", "cys-phone"),
        event("tablet-again", 11, device=TABLET),
    ]
    shop.land("events/3.jsonl", EVENTS + resent + new)
    assert shop.run().tables["bronze.events"]["rows_filtered"] == 18
    # A batch with nothing left in it must not look like one that was lost.
    shop.land("profiles/3.jsonl", [{"user_id": ADA}])
    shop.run()
    assert {table["action"] for table in shop.run().tables.values()} == {"none"}
    shop.run("--env", "dev")
    assert files_holding(shop, *TRACES) == []
    assert people(shop) == sorted([*SURVIVORS, ("newcomer", "cy"), ("tablet-again", BOB)])
    assert_sound(shop)


def test_a_gate_neither_holds_it_back_nor_is_opened_by_it(project):
    config = CONFIG.replace("expect:", "checks: {small: amount < 100}\n    expect:")
    shop = people_project(project, config)
    shop.land("events/3.jsonl", [event("bad", 9, BOB, amount=500), event("unread", 9, ADA)])
    shop.run(code=3)

    shop.podium("forget", ADA, "--yes")
    assert files_holding(shop, *TRACES) == []
    assert people(shop) == SURVIVORS
    assert shop.count("gold.user_features_realtime") == 2
    assert shop.column("SELECT events FROM gold.daily") == [3]
    shop.run("--accept", "silver.events")
    assert shop.column("SELECT events FROM gold.daily") == [4]
    assert_sound(shop)


def test_a_held_table_is_erased_from_and_stays_held(shop):
    earlier = shop.report("describe", "gold.daily")["snapshot_id"]
    shop.model("gold.after", "SELECT unnest(who) AS visitor FROM gold.daily")
    shop.land("events/3.jsonl", [event("later", 9, BOB)])
    shop.run()
    shop.podium("rollback", "gold.daily", earlier)
    shop.podium("forget", ADA, "--yes")
    assert shop.column("SELECT events FROM gold.daily") == [3], "without her, and without `later`"
    assert shop.column("SELECT visitor FROM gold.after ORDER BY 1") == ["anon:laptop", BOB]
    assert files_holding(shop, *TRACES) == []
    assert shop.run().tables["gold.daily"]["status"] == "held"
    shop.run("--resume")
    assert shop.column("SELECT events FROM gold.daily") == [4]


def test_rows_that_outlived_their_bronze_go_and_the_others_stay(project):
    shop = people_project(project, SHORT_BRONZE)
    assert shop.count("bronze.events WHERE event_time < '2026-05-30 06:00'") == 0
    shop.podium("forget", ADA, "--yes")
    assert files_holding(shop, *TRACES) == []
    assert people(shop) == SURVIVORS
    shop.land("events/3.jsonl", [event("next", 9, BOB), event("hers", 9, device=ADAS_PHONE)])
    assert shop.run().tables["silver.events"]["action"] == "update"
    assert shop.column("SELECT events FROM gold.daily") == [4]


def test_the_next_run_finishes_an_erasure_that_was_killed(shop):
    shop.run("--env", "dev")
    with open(shop.folder / "lake/env/dev/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with shop.start("forget", ADA, "--yes") as forget:
            deadline = time.monotonic() + 120
            while shop.count("bronze.profiles") > 1:
                assert forget.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            forget.kill()
    assert files_holding(shop, ADA)
    assert "cut short" in shop.podium("health", code=3).stdout
    assert "finishing" in shop.run().stderr
    assert files_holding(shop, *TRACES) == []
    assert people(shop) == SURVIVORS
    shop.podium("health")
    assert_sound(shop)


def test_other_peoples_records_that_name_them_stay_unless_asked(shop):
    shop.land(
        "events/3.jsonl",
        [event("invited", 9, BOB, by=ADA), event("no-ones", 9, profile=f"/users/{ADA}")],
    )
    shop.model("gold.fails", "SELECT min(user_id)::INT AS n FROM silver.events")
    assert ADA in shop.run(code=1).stderr
    assert unreached(shop.report("forget", ADA, "--yes"), "mention") == ["bronze.events"]
    assert people(shop) == sorted([*SURVIVORS, ("invited", BOB)])
    shop.podium("forget", ADA, "--mentions", "--yes")
    assert people(shop) == SURVIVORS
    assert files_holding(shop, *TRACES) == []


def test_a_dropped_column_keeps_no_id(shop):
    shop.model("gold.old", f"SELECT range AS n, 'x' AS m, '{ADA}' AS who FROM range(3)")
    shop.run()
    shop.model("gold.old", "SELECT range AS n, 'x' AS m FROM range(3)")
    assert "needed no rewrite" in shop.run().stderr
    shop.podium("forget", ADA, "--yes")
    assert files_holding(shop, *TRACES) == []


def test_many_numeric_ids_from_csv_spare_other_numbers(project):
    silver_project(
        project,
        "key: id, order_by: _arrival, person: customer, columns: {id: long, customer: long}",
    )
    project.write("landing/t/1.csv", "ID,Customer,Qty\n1,1,3\n2,2,1\n3,3,2\n4,3,1\n4,1,1\n")
    project.run()
    project.write("ids.txt", "1\r\n\r\n2\r\n")
    receipt = project.report("forget", "--from", "ids.txt", "77", "--yes")
    assert (receipt["people"], receipt["people_found"]) == (3, 2)
    # Order 4 is again whose it was before it passed to someone who is now erased.
    assert project.rows("FROM silver.t ORDER BY id") == [(3, 3), (4, 3)]
    result = deliver(project, {"id": 1, "customer": 3}, {"id": 5, "customer": "77"}, '{"qty": 1, ')
    assert result.tables["bronze.t"]["rows_filtered"] == 1
    assert_sound(project)


def test_a_list_of_ids_is_never_misread(project):
    silver_project(project, "columns: {user_id: string}")
    deliver(project, {"user_id": "ann"}, {"user_id": "zoë"})
    for line_end in ("\n", "\r\n", "\r"):
        project.write("ids.txt", f"ann{line_end}zoë{line_end}".encode("utf-8-sig"))
        assert project.report("forget", "--from", "ids.txt")["people_found"] == 2
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        project.write("ids.txt", "ann\nzoë\n".encode(encoding))
        assert "not UTF-8" in project.podium("forget", "--from", "ids.txt", code=2).stderr


def test_it_works_under_a_server_and_empties_the_log(project):
    config = CONFIG.replace("event_id: id,", "http: {write_keys: [dev]}, event_id: id,")
    shop = people_project(project, config)

    def call(id, user):
        return event(id, 9, user) | {"type": "track", "event": "view", "userId": user}

    with Server(shop, interval="1h") as server:
        send(server, call("hot", ADA), call("bobs", BOB))
        assert served(server, "user", ADA) == {"events": 4}
        assert any("wal" in name for name in files_holding(shop, ADA))
        shop.podium("forget", ADA, "--yes")
        assert files_holding(shop, *TRACES) == []
        assert served(server, "user", ADA) is None
        send(server, call("again", ADA))
        assert served(server, "user", ADA) is None
        assert served(server, "user", BOB) == {"events": 3}
        assert shop.run().tables["bronze.events"]["rows_filtered"] == 1
    assert files_holding(shop, *TRACES) == []
    assert people(shop) == sorted([*SURVIVORS, ("bobs", BOB)])


def test_mistakes_erase_nothing(shop):
    before = shop.lake_files()
    assert "no one" in shop.podium("forget", "--yes", code=2).stderr
    assert "counts as null" in shop.podium("forget", "undefined", "--yes", code=2).stderr
    assert "--env" in shop.podium("forget", ADA, "--env", "dev", "--yes", code=2).stderr
    assert shop.report("forget", "view", "identify", "broken")["rows"] == {}
    silver_project(shop, "columns: {id: long}")
    (shop.folder / "models/gold/daily.sql").unlink()
    assert "person:" in shop.podium("forget", ADA, "--yes", code=2).stderr
    assert shop.lake_files() == before


def test_events_that_bronze_has_dropped_stay_out_too(project):
    shop = people_project(project, SHORT_BRONZE)
    shop.land("events/3.jsonl", [event("her-refused-event", 4, device=TABLET, amount=-1)])
    shop.land("events/4.jsonl", [event("his-refused-event", 5, device="laptop", amount=-1)])
    shop.run()
    assert shop.count("bronze.events WHERE event_time < '2026-05-30 06:00'") == 0
    receipt = shop.report("forget", ADA, "--yes")
    assert unreached(receipt, "files") == ["bronze.events"]
    assert shop.column("SELECT event_id FROM quarantine.events WHERE event_id IS NOT NULL") == [
        "his-refused-event"
    ]

    shop.land("events/5.jsonl", [each | {"sent": "again"} for each in EVENTS[:10]])
    shop.run()
    assert people(shop) == SURVIVORS
    assert files_holding(shop, *TRACES, "her-refused-event") == []


def test_an_environment_that_outlived_its_bronze_carries_on(project):
    shop = people_project(project)
    shop.run("--env", "dev")
    shop.configure(SHORT_BRONZE)
    shop.land("events/3.jsonl", [event("hers", 9, ADA), event("cys", 9, "cy-4t6y8u0i")])
    shop.run()
    shop.run("--env", "dev")
    shop.podium("forget", ADA, "--yes")
    shop.podium("forget", "cy-4t6y8u0i", "--yes")
    shop.land("events/4.jsonl", [event("next", 9, BOB)])
    shop.run()
    assert shop.run("--env", "dev").tables["silver.events"]["action"] == "update"
    assert people(shop, "--env", "dev") == sorted([*SURVIVORS, ("next", BOB)])


def test_a_held_table_that_outlived_its_bronze_is_enriched_again(project):
    enrich = "enrich: {from: silver.profiles, key: user_id, columns: [tier]}\n    expect:"
    config = SHORT_BRONZE.replace("    history: true\n", "").replace("expect:", enrich)
    shop = people_project(project, config)
    shop.podium(
        "rollback", "silver.events", shop.report("describe", "silver.events")["snapshot_id"]
    )
    shop.land("profiles/3.jsonl", [{"user_id": BOB, "tier": "gold"}])
    shop.run()
    shop.podium("forget", ADA, "--yes")
    assert shop.run("--resume").tables["silver.events"]["action"] == "update"
    assert people(shop) == SURVIVORS
    assert shop.column("SELECT tier FROM silver.events ORDER BY event_id") == ["gold", "gold", None]


@pytest.mark.parametrize(
    ("policy", "source"),
    [("report", ""), ("report", ", retain: 2d"), ("add", ""), ("add", ", retain: 2d")],
)
def test_an_id_that_was_a_key_leaves_the_metadata(project, policy, source):
    keyed_project(project, policy, source)
    assert any(name.endswith(".metadata.json") for name in files_holding(project, KEY))
    project.podium("forget", KEY, "--yes")
    assert files_holding(project, KEY) == []
    deliver(project, {"user_id": BOB, "at": "2026-05-11"})
    assert project.column("SELECT user_id FROM silver.t") == [BOB] * 3
