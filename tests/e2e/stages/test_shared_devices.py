"""The hot path never gives an anonymous event to a user whom silver would not give it."""

import pytest
from support.online import identify, send, served, shop, view
from support.server import Server


def at(minute):
    return f"2026-05-31T23:{minute:02}:00Z"


def login(user, minute):
    return identify(user, "pc", at(minute))


def browse(item, minute):
    return view(item, device="pc", at=at(minute))


def histories(server):
    values = {user: served(server, "user", user) for user in ("amy", "zed")}
    return {user: theirs["recent"] for user, theirs in values.items() if theirs}


@pytest.mark.parametrize(
    ("in_the_lake", "batches", "at_once", "after_a_cycle"),
    [
        pytest.param(
            [login("amy", 10), login("zed", 20)],
            [[browse("boot", 5)], [browse("kettle", 15)]],
            {"zed": ["kettle"]},
            {"amy": ["boot"], "zed": ["kettle"]},
            id="late, after two logins in the lake",
        ),
        pytest.param(
            [login("amy", 10)],
            [[login("zed", 20)], [browse("boot", 10)], [browse("kettle", 25)]],
            {"zed": ["kettle"]},
            {"amy": ["boot"], "zed": ["kettle"]},
            id="late, after a hot login",
        ),
        pytest.param(
            [login("amy", 10)],
            [[login("zed", 20), browse("boot", 25)], [browse("kettle", 30)]],
            {"zed": ["kettle"]},
            {"zed": ["kettle", "boot"]},
            id="in the batch of the second login",
        ),
        pytest.param(
            [browse("sandal", 1)],
            [[login("zed", 20), login("amy", 10), browse("boot", 5)]],
            {},
            {"amy": ["boot", "sandal"]},
            id="two first logins in one batch",
        ),
        pytest.param(
            [login("amy", 10)],
            [[browse("boot", 5), login("amy", 20), browse("kettle", 15)]],
            {"amy": ["kettle", "boot"]},
            {"amy": ["kettle", "boot"]},
            id="one user takes all at once",
        ),
    ],
)
def test_an_event_that_may_be_anothers_waits_for_the_cycle(
    tmp_path, in_the_lake, batches, at_once, after_a_cycle
):
    project = shop(tmp_path, view("kettle", "eve"), *in_the_lake)
    with Server(project, interval="1h") as server:
        for batch in batches:
            send(server, *batch)
        assert histories(server) == at_once
        project.run()
        assert histories(server) == after_a_cycle
