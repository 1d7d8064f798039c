"""What `serve` answers between lake cycles, and as the lake catches up."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from support.forgery import replace_data
from support.online import (
    EMPTY_USER,
    block_an_edit_of_the_ranking,
    identify,
    purchase,
    rank,
    send,
    served,
    shop,
    view,
)
from support.podium import NOW
from support.server import Server, wait_for


@pytest.fixture
def project(tmp_path):
    return shop(tmp_path, view("kettle", "ann", messageId="in-the-lake"))


def test_an_event_is_served_at_once_and_counted_once(project):
    expected = {
        "views_1h": 2,
        "spend": 79.99,
        "categories": {"kitchen": 1, "shoes": 2},
        "recent": ["boot", "boot", "kettle"],
    }
    calls = [view("boot", "ann"), purchase("boot", 79.99, "ann")]
    with Server(project, interval="1h") as server:
        send(server, *calls, calls[0], view("sandal", "ann", messageId="in-the-lake"))
        assert served(server, "user", "ann") == expected
        assert project.count("silver.events") == 1
        send(server, *calls)
        assert served(server, "user", "ann") == expected

        project.run()
        assert project.count("silver.events") == 3
        assert server.metrics()["podium_hot_events_held"] == 0
        send(server, *calls)
        assert served(server, "user", "ann") == expected
        assert served(server, "item", "boot") == {"category": "shoes", "price": 80, "views": 1}


def test_it_passes_silvers_casts_and_rules(project):
    with Server(project, interval="1h") as server:
        send(
            server,
            purchase("boot", -5, "bob"),
            purchase("boot", "a lot", "bob"),
            view("boot", "bob", event="sniff"),
            view("boot", "bob", type="page"),
            view("boot", "undefined", "null"),
            purchase("boot", "12.345", "bob", messageId="good"),
        )
        assert served(server, "user", "bob")["spend"] == 12.35
        assert served(server, "user", "bob")["recent"] == ["boot"]
        assert served(server, "user", "undefined") is None


def test_enrichment_takes_the_version_of_the_events_time(project):
    moved = {"item_id": "boot", "category": "sale", "price": 9, "updated_at": "2026-05-20"}
    with Server(project, interval="1h") as server:
        project.land("items/2.jsonl", [moved])
        project.run()
        send(server, view("boot", "bob", at="2026-05-10T00:00:00Z"), view("boot", "bob"))
        assert served(server, "user", "bob")["categories"] == {"sale": 1, "shoes": 1}


def test_a_login_brings_the_devices_history_at_once(project):
    """The device's anonymous views count for the user online, and only once."""
    project.land("events/2.jsonl", [view("boot", device="phone"), view("boot", device="phone")])
    with Server(project, interval="1h") as server:
        send(server, view("sandal", device="phone"))
        assert served(server, "user", "anon:phone")["views_1h"] == 3

        send(server, identify("ann", "phone"))
        send(server, view("sandal", device="phone"))
        for _ in ("before the lake has it", "after"):
            assert served(server, "user", "ann")["categories"] == {"kitchen": 1, "shoes": 4}
            assert served(server, "user", "anon:phone") is None
            assert rank(server, anonymous_id="phone", items=["boot"]) == [("boot", 42)]
            project.run()


def test_an_event_collected_while_its_person_is_forgotten_is_not_served(project):
    with Server(project, interval="1h") as server:
        send(server, view("boot", "ann"))
        with project.start("forget", "ann", "--yes") as erasure:
            while erasure.poll() is None:
                send(server, view("boot", "ann"))
        assert erasure.returncode == 0
        assert served(server, "user", "ann") is None


def test_a_shared_device_is_mended_by_the_next_cycle(project):
    """The view between two logins is the next user's."""
    with Server(project, interval="1h") as server:
        send(server, identify("u1", "pc", at="2026-05-31T23:01:00Z"))
        send(server, view("boot", device="pc", at="2026-05-31T23:02:00Z"))
        send(server, identify("u2", "pc", at="2026-05-31T23:03:00Z"))
        send(server, view("kettle", device="pc", at="2026-05-31T23:04:00Z"))
        assert served(server, "user", "u2")["recent"] == ["kettle"]
        project.run()
        assert served(server, "user", "u1") is None
        assert served(server, "user", "u2")["recent"] == ["kettle", "boot"]


def test_no_reader_sees_a_count_dip_or_double_while_the_lake_catches_up(project):
    sent, seen, done = [0], [], threading.Event()

    def watch():
        while not done.is_set():
            views = served(server, "item", "boot")["views"]
            seen.append((views, sent[0]))

    with Server(project) as server:
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            while len(project.report("history", "bronze.events")) < 4:
                sent[0] += 3
                server.collect(*(view("boot", f"u{number}") for number in range(3)))
            server.wait_for_lake()
        finally:
            done.set()
            watcher.join()
        assert served(server, "item", "boot")["views"] == sent[0]
    counts = [views for views, _ in seen]
    assert counts == sorted(counts)
    assert all(views <= limit for views, limit in seen)


def test_an_expired_value_is_empty(project):
    """No cycle runs, so only the server's clock has moved."""
    project.run()
    with Server(project, "--read-only", now="2026-06-01T02:00:00Z") as server:
        assert served(server, "user", "ann")["views_1h"] == 0
        assert served(server, "user", "ann")["recent"] == ["kettle"]
    assert project.column("SELECT views_1h FROM gold.user_features_realtime") == [1]


def test_windows_move_with_the_real_clock(project):
    project.edit("podium.yaml", "window: 1h", "window: 5s")
    with Server(project, interval="1h", now=None) as server:
        ahead = datetime.now(UTC) + timedelta(seconds=2)
        send(server, view("boot", "bob", at=ahead.isoformat()))
        wait_for(lambda: served(server, "user", "bob"), "the event's time")
        assert datetime.now(UTC) > ahead
        wait_for(lambda: served(server, "user", "bob")["views_1h"] == 0, "the window to pass")
        assert datetime.now(UTC) > ahead + timedelta(seconds=5)
        assert served(server, "user", "bob")["recent"] == ["boot"]


def test_the_newest_event_wins_whatever_the_order(project):
    calls = [view(f"t{n}", "bob", at=f"2026-05-31T23:0{n}:00Z") for n in (3, 2, 1)]
    with Server(project, interval="1h") as server:
        send(server, *calls)
        assert served(server, "user", "bob")["recent"] == ["t3", "t2", "t1"]


def test_a_correction_at_the_same_time_replaces_the_value(project):
    project.edit("podium.yaml", "time: event_time", "time: event_time\n    order_by: _arrival")
    with Server(project, interval="1h") as server:
        for amount in (10, 7):
            send(server, purchase("boot", amount, "bob", messageId="order-1"))
            assert served(server, "user", "bob")["spend"] == 10
            project.run()
        assert served(server, "user", "bob")["spend"] == 7


def test_a_blocked_gate_leaves_the_last_good_values(project):
    project.edit(
        "podium.yaml", "entity: person_id", "entity: person_id\n    checks: {sane: spend < 100}"
    )
    with Server(project, interval="1h") as server:
        good = served(server, "user", "ann")
        send(server, purchase("boot", 500, "ann"), view("boot", "ann"))
        assert served(server, "user", "ann") == good
    with Server(project, interval="1h") as server:
        assert served(server, "user", "ann") == good
        send(server, view("boot", "ann"))
        assert served(server, "user", "ann") == good
        assert served(server, "item", "boot")["views"] == 2

        project.run("--accept", "gold.user_features_realtime")
        assert served(server, "user", "ann")["spend"] == 500
        send(server, view("boot", "bob"))
        assert served(server, "user", "bob")["views_1h"] == 1


def test_a_blocked_edit_leaves_the_ranking_as_it_was(project):
    with Server(project, interval="1h") as server:
        block_an_edit_of_the_ranking(project)
        assert rank(server, user_id="ann", items=["kettle"]) == [("kettle", 11)]
    with Server(project, interval="1h") as server:
        reply = server.post("/v1/rank/home", {"user_id": "ann", "k": 1}).json()
        kettle = {"id": "kettle", "score": 11, "reason": "catalogue"}
        assert (reply["items"], reply["degraded"]) == ([kettle], True)
        assert "has no feature `events`" in reply["reason"]
        project.run("--accept", "gold.item_features_realtime")
        assert rank(server, user_id="ann", items=["kettle"]) == [("kettle", 15)]


def test_a_blocked_edit_never_serves_what_its_filter_drops(project):
    body = {"user_id": "ann", "items": ["kettle", "boot"]}
    with Server(project, interval="1h") as server:
        score = "    score:"
        project.edit("podium.yaml", score, "    filter: item.id <> 'kettle'\n" + score)
        block_an_edit_of_the_ranking(project)
        assert [item for item, _ in rank(server, **body)] == ["boot"]

        project.edit("podium.yaml", "item.id <> 'kettle'", "item.events > 0")
        project.run(code=3)
        refusal = server.post("/v1/rank/home", body, status=503).json()
        assert "has no feature `events`" in refusal["message"]


def test_a_login_that_a_group_lacks_does_not_make_its_device_a_stranger(project):
    project.edit(
        "podium.yaml", "entity: person_id", "entity: person_id\n    checks: {sane: spend < 100}"
    )
    project.land("events/2.jsonl", [view("boot", device="phone")])
    project.run()
    project.land("events/3.jsonl", [identify("bob", "phone"), purchase("kettle", 500, "ann")])
    with Server(project, interval="1h") as server:
        assert served(server, "user", "bob") is None
        assert rank(server, anonymous_id="phone", items=["boot"]) == [("boot", 11)]


def test_an_event_deleted_within_its_cycle_is_not_served_after_it(project):
    rules = "time: event_time\n    order_by: _arrival\n    deleted_when: amount = 0"
    project.edit("podium.yaml", "time: event_time", rules)
    with Server(project, interval="1h", now=None) as server:
        now = datetime.now(UTC).isoformat()
        send(server, purchase("boot", 10, "bob", messageId="order-1", at=now))
        assert served(server, "user", "bob")["spend"] == 10
        send(server, purchase("boot", 0, "bob", messageId="order-1", at=now))
        project.podium("run")
        assert served(server, "user", "bob") is None


@pytest.mark.parametrize("table", ["silver.events", "gold.user_features_realtime"])
def test_hot_events_pause_for_as_long_as_a_table_is_held(project, table):
    project.run()
    (snapshot,) = project.report("history", table)
    project.land("events/2.jsonl", [view("boot", "bob")])
    project.run()
    project.podium("rollback", table, snapshot["snapshot_id"])
    with Server(project, interval="1h") as server:
        send(server, view("boot", "ann"))
        assert served(server, "user", "ann")["views_1h"] == 1

        project.run("--resume")
        send(server, view("boot", "ann"))
        for _ in ("at once", "after a sync that finds nothing new"):
            assert served(server, "user", "ann")["views_1h"] == 3
            project.podium("vacuum", "--yes")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    enrich: [{from: silver.items, key: item_id, columns: [category]}]\n", ""),
        ("item.views +", "item.veiws +"),
        ("bronze:\n", "lake: elsewhere\nbronze:\n"),
    ],
)
def test_a_refused_edit_changes_nothing_that_is_served(project, old, new):
    with Server(project, interval="1h") as server:
        send(server, view("boot", "ann"))
        project.edit("podium.yaml", old, new)
        # The server syncs after any command that has borrowed its lock.
        other = shop(project.folder.parent / f"{project.folder.name}-other")
        other.edit("podium.yaml", "bronze:\n", f"lake: {project.folder}/lake\nbronze:\n")
        other.podium("vacuum", "--yes")
        send(server, view("sandal", "ann"))
        assert rank(server, user_id="ann", items=["boot"]) == [("boot", 21)]


def test_a_changed_group_keeps_the_hot_events_of_all(project):
    with Server(project, interval="1h") as server:
        send(server, view("boot", "ann"))
        project.edit("podium.yaml", "      views:", '      events: {count: "*"}\n      views:')
        project.run("--select", "gold")
        assert project.count("bronze.events") == 1
        assert served(server, "user", "ann")["views_1h"] == 2
        assert served(server, "item", "boot")["events"] == 1


def test_a_rollback_is_served_with_the_definition_that_it_had(project):
    table = "gold.user_features_realtime"
    with Server(project, interval="1h") as server:
        before = served(server, "user", "ann")
        (snapshot,) = project.report("history", table)
        project.edit(
            "podium.yaml", "      views_1h:", "      best: {max: item_id}\n      views_1h:"
        )
        project.run()
        assert served(server, "user", "ann") == before | {"best": "kettle"}
        project.podium("rollback", table, snapshot["snapshot_id"])
        assert served(server, "user", "ann") == before


def test_an_unknown_entity_has_the_empty_values(project):
    with Server(project, interval="1h") as server:
        reply = server.get("/v1/features/user/a%2Fb%20%22").json()
        assert reply == {"id": 'a/b "', "found": False, "features": EMPTY_USER}
        assert (
            "did you mean `user`" in server.get("/v1/features/usr/a", status=404).json()["message"]
        )
        server.get("/v1/features/user/%FF", status=400)


def test_verify_finds_served_records_that_differ_from_gold(project):
    project.run(now=NOW)
    findings = {(f["table"], f["test"]): f["status"] for f in project.report("verify")["findings"]}
    assert findings["gold.user_features_realtime", "served"] == "ok"

    other = shop(project.folder / "other", view("boot", "ann"))
    other.run()
    (theirs,) = other.folder.glob("lake/online/user/data/*.parquet")
    replace_data(project, "online.user", theirs.read_bytes())
    broken = [f for f in project.report("verify", code=3)["findings"] if f["test"] == "served"]
    assert [finding["status"] for finding in broken] == ["broken", "ok"]
    assert 'serves {"views_1h":1,"spend":0.00,"categories":{"shoes":1}' in broken[0]["samples"][0]
