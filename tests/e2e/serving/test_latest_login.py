"""A ranking gives a device to the user whom silver gives it: by time, then by the event's key."""

import pytest
from support.online import identify, rank, send, shop, view
from support.server import Server

AT = "2026-05-31T23:10:00Z"
EARLIER = "2026-05-31T23:05:00Z"
# Only Amy's score for the kettle is raised by her taste.
SCORES = {"amy": 11, "zed": 1}


def login(user, device, key, at=AT, is_filtered=False):
    call = identify(user, device, at) if is_filtered else view("boot", user, device, at)
    return call | {"messageId": key}


def user_of(server, device):
    ((_, score),) = rank(server, anonymous_id=device, items=["kettle"])
    return next(user for user, theirs in SCORES.items() if theirs == score)


def users_in_silver(project):
    query = "SELECT user_id FROM silver.events WHERE item_id = 'sandal' ORDER BY anonymous_id"
    return project.column(query)


@pytest.mark.parametrize("is_filtered", [False, True], ids=["kept", "filtered"])
def test_the_key_orders_logins_of_one_instant(tmp_path, is_filtered):
    logins = [("zed", "a", "a1"), ("amy", "a", "a2"), ("amy", "b", "b1"), ("zed", "b", "b2")]
    project = shop(
        tmp_path,
        view("kettle", "amy"),
        *(login(*each, is_filtered=is_filtered) for each in logins),
        *(view("sandal", device=device) for device in "ab"),
    )
    with Server(project, interval="1h") as server:
        assert [user_of(server, d) for d in "ab"] == users_in_silver(project) == ["amy", "zed"]

        # This one changes no row of identity.events.
        project.land("events/2.jsonl", [login("zed", "a", "a3", is_filtered=is_filtered)])
        project.run()
        assert [user_of(server, d) for d in "ab"] == users_in_silver(project) == ["zed", "zed"]


def test_the_order_outlasts_the_logins_that_retain_drops(tmp_path):
    old = "2026-01-01T00:00:00Z"
    logins = [login("zed", "a", "a1", old), login("amy", "a", "a2", old)]
    others = [view("boot", "eve", at=f"2026-05-{day:02}T00:00:00Z") for day in range(1, 31)]
    project = shop(tmp_path, view("kettle", "amy"), *logins, *others)
    project.edit("podium.yaml", "time: event_time", "time: event_time\n    retain: 40d")
    project.run()
    project.podium("vacuum", "--yes")
    assert project.column("SELECT count(*) FROM silver.events WHERE anonymous_id = 'a'") == [0]
    with Server(project, interval="1h") as server:
        assert user_of(server, "a") == "amy"


def test_hot_logins_count_in_that_order_however_they_arrive(tmp_path):
    project = shop(tmp_path, view("kettle", "amy"), login("amy", "a", "a1"))
    with Server(project, interval="1h") as server:
        send(server, login("zed", "a", "a2", EARLIER))
        for user, device, key, at in [
            ("amy", "b", "b1", AT),
            ("zed", "b", "b2", EARLIER),
            ("amy", "c", "c2", AT),
            ("zed", "c", "c1", AT),
            ("amy", "d", "d1", AT),
            ("zed", "d", "d2", AT),
        ]:
            send(server, login(user, device, key, at))
        for _ in ("before the lake has them", "after"):
            assert [user_of(server, device) for device in "abcd"] == ["amy", "amy", "amy", "zed"]
            project.run()
