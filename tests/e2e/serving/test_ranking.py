"""Rankings, and Feast's route."""

import json
import math
from datetime import UTC, datetime
from uuid import UUID

import pytest
from support.online import EMPTY_USER, purchase, rank, send, shop, view
from support.podium import NOW, Project, parse_jsonl, shared
from support.server import Server, wait_for
from support.shop import contract_project, run_contract_step

MORE_RANKINGS = """
  cheap:
    user: user
    item: item
    score: 100 / item.price
    filter: NOT list_contains(user.recent, item.id)
  by_name:
    item: item
    score: levenshtein(item.id, 'boat') + ln(item.views)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    events = [view("kettle", "ann"), view("kettle", "bob"), purchase("boot", 80, "bob")]
    project = shop(tmp_path_factory.mktemp("shop"), *events, view("sandal", device="phone"))
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + MORE_RANKINGS)
    with Server(project, interval="1h") as running:
        yield running


def test_highest_first_with_ties_in_request_order(server):
    items = ["sandal", "boot", "kettle"]
    assert rank(server, user_id="ann", items=items) == [("kettle", 12), ("sandal", 1), ("boot", 0)]
    assert rank(server, user_id="bob", items=["x", "boot", "y"], k=2) == [("boot", 10), ("x", 0)]
    assert rank(server, anonymous_id="phone", items=items, k=1) == [("sandal", 11)]
    assert rank(server, user_id="ann", items=[]) == []


def test_unknown_users_and_items_get_the_empty_values(server):
    reply = server.post("/v1/rank/home", {"user_id": "new", "items": [7, "kettle"]}).json()
    items = [{"id": "kettle", "score": 2}, {"id": 7, "score": 0}]
    items = [item | {"reason": "requested"} for item in items]
    assert UUID(reply.pop("request_id")).version == 4
    assert reply == {"items": items, "cold_start": True, "variant": None, "model_version": None}
    assert not server.post("/v1/rank/home", {"user_id": "ann"}).json()["cold_start"]


def test_without_items_every_item_is_ranked(server):
    assert rank(server) == [("kettle", 2), ("sandal", 1), ("boot", 0)]
    assert rank(server, user_id="bob", k=2) == [("kettle", 12), ("sandal", 11)]


def test_the_filter_comes_before_k_and_null_comes_last(server):
    items = ["ghost", "boot", "kettle", "sandal"]
    expected = [("sandal", 100 / 25.5), ("boot", 1.25), ("ghost", None)]
    assert rank(server, "cheap", user_id="ann", items=items, k=3) == expected


def test_any_sql_can_score_and_an_error_gives_null(server):
    expected = [("kettle", pytest.approx(5 + math.log(2))), ("sandal", 5), ("boot", None)]
    assert rank(server, "by_name", items=["boot", "sandal", "kettle"]) == expected


def test_explain_gives_each_items_inputs(server):
    reply = server.post("/v1/rank/home", {"items": ["sandal"], "explain": True}).json()
    item = {"category": "shoes", "price": 25.5, "views": 1}
    assert reply["items"][0]["inputs"] == {"item": item, "user": EMPTY_USER}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "must be a JSON object"),
        (b'{"items": ["\xff"]}', "in UTF-8"),
        ({"userId": "ann"}, "did you mean `user_id`"),
        ({"items": "boot"}, "must be a list"),
        ({"items": [1.5]}, "a string or a whole number"),
        ({"items": ["a"] * 10_001}, "more than 10,000"),
        ({"k": -1}, "`k` must be"),
        ({"seed": {"id": "boot"}}, "an id in `seed` must be"),
        ({"seed": ["a"] * 10_001}, "`seed` has more than 10,000"),
        ({"exclude": "boot"}, "`exclude` must be a list"),
        ({"exclude": ["a"] * 10_001}, "`exclude` has more than 10,000"),
        ({"context": ["cart"]}, "`context` must be an object"),
        ({"context": {"page": "x" * (128 << 10)}}, "more than 128 KiB"),
        ({"session": "s1"}, "there is no field `session`"),
    ],
)
def test_a_bad_request_is_explained(server, body, message):
    assert message in server.post("/v1/rank/home", body, status=400).json()["message"]


def test_feast_gets_one_result_per_column(server):
    """The form is that of shared/PROTOCOLS.md."""
    body = {"features": ["user:views_1h", "user:spend"], "entities": {"user_id": ["bob", "nobody"]}}
    never = "1970-01-01T00:00:00Z"
    found = {"statuses": ["PRESENT", "NOT_FOUND"], "event_timestamps": [NOW, never]}
    assert server.post("/get-online-features", body).json() == {
        "metadata": {"feature_names": ["user_id", "views_1h", "spend"]},
        "results": [
            {
                "values": ["bob", "nobody"],
                "statuses": ["PRESENT"] * 2,
                "event_timestamps": [never] * 2,
            },
            {"values": [1, None]} | found,
            {"values": [80, None]} | found,
        ],
    }


def test_feast_takes_services_full_names_and_several_entities(server):
    entities = {"person_id": ["ann", "ann"], "item_id": ["boot", "kettle"]}
    body = {
        "features": ["item:views", "user:recent"],
        "entities": entities,
        "full_feature_names": True,
    }
    reply = server.post("/get-online-features", body).json()
    assert reply["metadata"]["feature_names"] == [*entities, "item__views", "user__recent"]
    assert [result["values"] for result in reply["results"][2:]] == [[0, 2], [["kettle"]] * 2]

    reply = server.post("/get-online-features", body | {"feature_service": "item"}).json()
    assert reply["metadata"]["feature_names"][2:] == [
        "item__category",
        "item__price",
        "item__views",
    ]


def test_feast_gets_times_as_seconds_since_1970(tmp_path):
    """As `unix_timestamp_val` in Feast's Value.proto, which its client passes to `int`."""
    project = shop(tmp_path, view("boot", "ann", at="2026-05-31T23:30:00.750Z"))
    times = """latest: {max: event_time}
      day: {max: "event_time::DATE"}
      times: {last: event_time, n: 2}
      recent:"""
    project.edit("podium.yaml", "recent:", times)
    features = ["user:latest", "user:day", "user:times"]
    body = {"features": features, "entities": {"user_id": ["ann"] * 1001}}
    seconds = int(datetime(2026, 5, 31, 23, 30, tzinfo=UTC).timestamp())
    midnight = int(datetime(2026, 5, 31, tzinfo=UTC).timestamp())
    with Server(project, interval="1h") as server:
        results = server.post("/get-online-features", body).json()["results"]
    assert [result["values"][-1] for result in results[1:]] == [seconds, midnight, [seconds]]


@pytest.mark.parametrize(
    ("features", "entities", "status", "message"),
    [
        (["usr:spend"], {"user_id": ["a"]}, 404, "FeatureViewNotFoundException"),
        (["user:spent"], {"user_id": ["a"]}, 404, "did you mean `spend`"),
        (["user:spend"] * 2, {"user_id": ["a"]}, 400, "FeatureNameCollisionError"),
        (["user:spend"], {"item_id": ["a"]}, 422, "needs `person_id`"),
        (["user:spend"], {"user_id": ["a"], "item_id": []}, 422, "equally long"),
        (["spend"], {"user_id": ["a"]}, 422, "GROUP:VALUE"),
    ],
)
def test_feasts_errors(server, features, entities, status, message):
    body = {"features": features, "entities": entities}
    error = server.post("/get-online-features", body, status=status).json()
    assert message in (
        json.dumps(json.loads(error)) if status != 422 else error["detail"][0]["msg"]
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("item.views +", "item.viewz +", "did you mean `views`"),
        ("item.views +", "item.category || ", "not a number"),
        ("item.views +", "epoch(now()) +", "sees only `user.*` and `item.*`"),
        ("    user: user\n", "", "has no user"),
        ("item: item", "item: items", "did you mean `item`"),
        ("item: item", "item: item\n    filter: item.price", "not true or false"),
    ],
)
def test_a_score_is_checked_when_the_project_loads(tmp_path, old, new, message):
    project = shop(tmp_path)
    project.edit("podium.yaml", old, new)
    for command in (["run"], ["serve", "--port", "0"]):
        error = project.podium(*command, code=2).stderr
        assert "podium.yaml:" in error
        assert message in error
    assert project.lake_files() == []


def test_features_are_bound_by_name_as_they_come_and_go(tmp_path):
    """`spend` goes, and `orders` comes but cannot be published."""
    project = shop(tmp_path, purchase("boot", 80, "ann"))
    project.run()
    project.edit("podium.yaml", "      spend: {sum: amount}\n", "")
    project.edit("podium.yaml", "      recent:", "      orders: {count: amount}\n      recent:")
    project.edit(
        "podium.yaml", "entity: person_id", "entity: person_id\n    checks: {c: orders = 0}"
    )
    body = {"features": ["user:recent", "user:orders"], "entities": {"user_id": ["ann"]}}
    with Server(project, interval="1h") as server:
        assert (
            "no published feature `orders`"
            in server.post("/get-online-features", body, status=404).json()
        )
        assert rank(server, user_id="ann", items=["sandal"]) == [("sandal", 10)]

        project.edit("podium.yaml", "orders = 0", "orders >= 0")
        project.run()
        results = server.post("/get-online-features", body).json()["results"]
        assert [result["values"] for result in results[1:]] == [[["boot"]], [1]]


def test_embeddings_and_numeric_ids(tmp_path):
    project = Project(
        tmp_path,
        """
        bronze: {t: {files: landing/t/*}}
        silver:
          t: {from: bronze.t, time: at, key: id, columns: {id: long, at: timestamp, v: list<float>}}
        features:
          thing:
            from: silver.t
            entity: id
            attributes: {from: silver.t, columns: [v]}
            values: {n: {count: "*"}}
        ranking:
          like:
            user: thing
            item: thing
            score: list_dot_product(user.v, item.v)
            filter: item.id <> user.id
        """,
    )
    big = 2**60
    vectors = {big: [1, 2], big + 1: [3, 0.5], 3: [0, 4], 4: [1]}
    project.land("t/1.jsonl", [{"id": id, "at": "2026-01-01", "v": v} for id, v in vectors.items()])
    with Server(project, interval="1h") as server:
        assert rank(server, "like", user_id=big) == [(3, 8), (big + 1, 4), (4, None)]


def test_the_contracts_shop_is_served_and_an_event_changes_its_ranking(tmp_path):
    project = contract_project(tmp_path)
    steps = sorted(path.name for path in shared("contract/shop/arrivals").iterdir())
    for step in steps:
        run_contract_step(project, step)
    now = shared(f"contract/shop/arrivals/{steps[-1]}/now").read_text().strip()
    expected = {}
    with Server(project, interval="1h", now=now) as server:
        for group, key in (("user", "person_id"), ("item", "item_id")):
            name = f"contract/shop/expected/{steps[-1]}/gold.{group}_features_realtime.jsonl"
            expected[group] = {row.pop(key): row for row in parse_jsonl(shared(name).read_text())}
            for entity, row in expected[group].items():
                body = server.get(f"/v1/features/{group}/{entity}").body.decode()
                assert row.items() <= parse_jsonl(body)[0]["features"].items()

        item, values = next(entry for entry in expected["item"].items() if entry[1]["category"])
        views = values["views_7d"]
        assert rank(server, user_id="new", items=[item]) == [(item, math.log(1 + views))]
        an_hour_ago = project.column(f"SELECT TIMESTAMPTZ '{now}' - INTERVAL 1 HOUR")[0]
        send(server, view(item, "new", at=an_hour_ago, properties={"item_id": item}))
        score = pytest.approx(math.log(2 + views) + 2 * math.log(2))
        wait_for(lambda: rank(server, user_id="new", items=[item]) == [(item, score)], patience=5)
