"""The hot path serves nothing that the lake would refuse to publish."""

import pytest
from support.online import purchase, send, served, shop, view
from support.server import Server

PLACES = {
    "bronze": ("http: {write_keys: [dev]}", ", "),
    "silver": ("time: event_time", "\n    "),
    "group": ("entity: person_id", "\n    "),
}


def shop_with_check(folder, place, check):
    project = shop(folder, purchase("kettle", 1, "ann"))
    after, separator = PLACES[place]
    project.edit("podium.yaml", after, f"{after}{separator}checks: {{sane: {check}}}")
    return project


def spend(server, user):
    return (served(server, "user", user) or {}).get("spend")


@pytest.mark.parametrize(
    ("place", "check"),
    [
        ("bronze", "\"_data NOT LIKE '%5000%'\""),
        ("silver", "amount < 100"),
        ("silver", "category <> 'shoes'"),
        ("silver", "ln(100 - amount) > 0"),
        ("group", "spend < 100"),
        ("group", "\"person_id = 'ann' OR spend < 100\""),
    ],
)
def test_an_event_that_breaks_a_row_check_is_kept_out(tmp_path, place, check):
    with Server(shop_with_check(tmp_path, place, check), interval="1h") as server:
        send(server, purchase("boot", 5000, "bob"), purchase("kettle", 2, "ann"))
        assert (spend(server, "ann"), spend(server, "bob")) == (3, None)


def test_an_entity_whose_events_add_up_to_a_breach_keeps_its_published_values(tmp_path):
    with Server(shop_with_check(tmp_path, "group", "spend < 100"), interval="1h") as server:
        send(server, purchase("boot", 60, "ann"))
        assert spend(server, "ann") == 61
        send(server, purchase("boot", 60, "ann"))
        assert spend(server, "ann") == 1


@pytest.mark.parametrize(
    ("place", "check"),
    [
        ("silver", "SELECT 1 FROM silver.events HAVING sum(amount) > 100"),
        ("silver", "item_id IN (SELECT item_id FROM silver.items)"),
        ("silver", "event_time <= now()"),
        ("group", "SELECT 1 FROM gold.user_features_realtime HAVING count(*) > 1"),
    ],
)
def test_events_wait_for_a_check_that_only_the_lake_can_judge(tmp_path, place, check):
    project = shop_with_check(tmp_path, place, check)
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 2, "ann"))
        assert spend(server, "ann") == 1
        project.run()
        assert spend(server, "ann") == 3


def test_a_check_that_only_warns_holds_nothing_back(tmp_path):
    check = "{sql: SELECT 1 FROM silver.events, severity: warn}"
    with Server(shop_with_check(tmp_path, "silver", check), interval="1h") as server:
        send(server, purchase("boot", 2, "ann"))
        assert spend(server, "ann") == 3


def test_an_event_with_a_refused_new_field_is_kept_out(tmp_path):
    project = shop(tmp_path, view("boot", "ann"))
    rules = "time: event_time\n    on_new_field: fail\n    ignore_fields: [receivedAt, context]"
    project.edit("podium.yaml", "time: event_time", rules)
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 2, "ann"))
        send(server, purchase("boot", 5, "ann", coupon="half"))
        assert spend(server, "ann") == 2


def test_a_row_that_order_by_dates_in_the_future_is_not_served(tmp_path):
    project = shop(tmp_path, view("boot", "ann", changed="2026-05-31"))
    project.edit("podium.yaml", "time: event_time", "time: event_time\n    order_by: changed")
    project.edit("podium.yaml", "      call:", "      changed: timestamp\n      call:")
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 2, "ann", changed="2026-05-31"))
        send(server, purchase("boot", 5, "ann", changed="2026-06-02"))
        assert spend(server, "ann") == 2


def test_a_deleted_key_is_not_served_again_by_an_older_row(tmp_path):
    project = shop(tmp_path, purchase("boot", 0, "bob", messageId="order"), view("boot", "ann"))
    rules = "time: event_time\n    order_by: event_time\n    deleted_when: amount = 0"
    project.edit("podium.yaml", "time: event_time", rules)
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 9, "bob", messageId="order", at="2026-05-31T20:00:00Z"))
        assert spend(server, "bob") is None


def test_the_keys_of_rows_that_have_gone_are_let_go(tmp_path):
    project = shop(tmp_path, view("boot", "ann"))
    project.land("events/old.jsonl", [view("boot", "bob") for _ in range(50)])
    with Server(project, interval="1h") as server:
        assert server.metrics()["podium_hot_keys_held"] == 51
        project.podium("forget", "bob", "--yes")
        assert server.metrics()["podium_hot_keys_held"] == 1


def test_an_event_older_than_retain_waits_for_the_lake(tmp_path):
    """It may repeat a row that has been dropped."""
    project = shop(tmp_path, view("boot", "ann"))
    project.edit("podium.yaml", "time: event_time", "time: event_time\n    retain: 40d")
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 9, "ann", at="2026-01-01T00:00:00Z"))
        send(server, purchase("boot", 2, "ann"))
        assert spend(server, "ann") == 2
