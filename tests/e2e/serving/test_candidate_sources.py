"""`from` and `nearest` under `candidates`."""

import math
import random

import duckdb
import pytest
from support.online import rank
from support.podium import Project
from support.server import Server, wait_for

CONFIG = """
bronze:
  views: {files: landing/views/*, http: {write_keys: [dev]}}
  items: {files: landing/items/*}
silver:
  items:
    from: bronze.items
    key: item
    order_by: _arrival
    deleted_when: gone
    columns: {item: long, embedding: "list<float>", sold_out: boolean, gone: boolean}
  views:
    from: bronze.views
    time: timestamp
    columns: {timestamp: timestamp, who: {type: string, from: userId}, item: long}
features:
  user:
    from: silver.views
    entity: who
    values: {recent: {last: item, n: 2}, counts: {count: "*", by: item}, highest: {max: item}}
  item:
    from: silver.views
    entity: item
    attributes: {from: silver.items, columns: [embedding, sold_out]}
    values: {views: {count: "*"}}
ranking:
"""
BIG = 2**53 + 1


def shop(folder, rankings, items):
    """Each ranking has one source, and keeps its order."""
    lines = (
        f"  {name}: {{user: user, item: item, score: '0', candidates: [{source}]{''.join(more)}}}\n"
        for name, (source, *more) in rankings.items()
    )
    project = Project(folder, CONFIG + "".join(lines))
    views = [f"2026-05-0{day},ada,{item}" for day, item in enumerate([1, 3, 2], 1)]
    project.write("landing/views/1.csv", "\n".join(["timestamp,userId,item", *views, ""]))
    project.land("items/1.jsonl", items)
    return project


def ids(server, name, **body):
    return [item for item, _ in rank(server, name, **body)]


def test_an_expression_gives_ids_for_each_request(tmp_path):
    rankings = {
        "listed": ["{from: user.recent}"],
        "keys": ["{from: user.counts}"],
        "one": ["{from: user.highest}"],
        "computed": ["{from: user.highest + 1}"],
        "sent": ["{from: context.ids, n: 4}"],
    }
    project = shop(tmp_path, rankings, [{"item": 4}, {"item": BIG}])
    with Server(project, interval="1h") as server:
        assert ids(server, "listed", user_id="ada") == [2, 3]
        assert ids(server, "keys", user_id="ada") == [1, 2, 3]
        assert ids(server, "one", user_id="ada") == [3]
        assert ids(server, "computed", user_id="ada") == [4]
        assert ids(server, "sent", context={"ids": [BIG, 4, 4, 99, 1, 2]}) == [BIG, 4, 1]
        assert [ids(server, name, user_id="nobody") for name in rankings] == [[]] * 5

        server.collect({"type": "track", "userId": "ada", "item": BIG, "timestamp": "2026-05-09"})
        wait_for(lambda: ids(server, "listed", user_id="ada") == [BIG, 2], "the view")
        assert ids(server, "one", user_id="ada") == [BIG]


def test_a_select_follows_its_tables_and_keeps_its_ids_when_it_fails(tmp_path):
    select = "{from: 'SELECT item::INT FROM gold.picks ORDER BY place', n: 3}"
    project = shop(tmp_path, {"picked": [select]}, [{"item": 4}])

    def pick(*items):
        rows = ", ".join(f"({place}, '{item}')" for place, item in enumerate(items))
        project.model("gold.picks", f"FROM (VALUES {rows}) AS picks(place, item)")

    pick(4, 1, 4, 2, 3)
    with Server(project) as server:
        assert ids(server, "picked") == [4, 1, 2]
        pick(3, 99)
        wait_for(lambda: ids(server, "picked") == [3], "the new picks")
        pick("kettle")
        wait_for(lambda: "kettle" in server.log(), "the error")
        assert ids(server, "picked") == [3]


def nearest(metric="cosine", n=5):
    return f"{{nearest: item.embedding, to: context.v, metric: {metric}, n: {n}}}"


def test_nearest_follows_added_changed_and_removed_vectors(tmp_path):
    dice = random.Random(1)
    closeness = {
        "cosine": lambda one, other: math.sumprod(one, other) / math.hypot(*one),
        "dot": math.sumprod,
        "l2": lambda one, other: -math.dist(one, other),
    }

    def draw():
        return [dice.gauss() for _ in range(4)]

    def change(item):
        vector = dice.choice([draw(), draw(), draw(), None, []])
        flags = {"sold_out": dice.random() < 0.3, "gone": dice.random() < 0.2}
        return {"item": item, "embedding": vector} | flags

    items = {item: change(item) for item in range(40)}
    rankings = {metric: [nearest(metric)] for metric in closeness}
    rankings["in_stock"] = [nearest(), ", filter: NOT item.sold_out"]
    project = shop(tmp_path, rankings, items.values())
    with Server(project, interval="1h") as server:
        for batch in range(2, 6):
            for name in list(rankings) * 5:
                query = draw()
                measure = closeness.get(name, closeness["cosine"])
                scores = {
                    item: measure(row["embedding"], query)
                    for item, row in items.items()
                    if row["embedding"] and not row["gone"]
                    if name != "in_stock" or not row["sold_out"]
                }
                expected = sorted(scores, key=scores.get, reverse=True)[:5]
                assert ids(server, name, context={"v": query}) == expected
            changes = {item: change(item) for item in dice.sample(range(50), 15)}
            items |= changes
            project.land(f"items/{batch}.jsonl", changes.values())
            project.run()


@pytest.mark.parametrize("kind", ["FLOAT[]", "DOUBLE[]", "FLOAT[2]", "INTEGER[]"])
def test_vectors_come_from_parquet(tmp_path, kind):
    project = shop(tmp_path, {"near": [nearest(n=2)]}, [])
    rows = "VALUES (1, [1, 0]), (2, [3, 4]), (3, NULL), (4, [-1, 0]), (5, [0, 0])"
    query = f"SELECT item, v::{kind} AS embedding FROM ({rows}) AS t(item, v)"
    duckdb.sql(query).write_parquet(str(tmp_path / "landing/items/2.parquet"))
    with Server(project, interval="1h") as server:
        assert ids(server, "near", context={"v": [0.1, 2]}) == [2, 1]


def test_vectors_of_unequal_length_are_refused(tmp_path):
    items = [{"item": item, "embedding": [1, item]} for item in range(1, 6)]
    project = shop(tmp_path, {"near": [nearest(n=1)]}, items)
    with Server(project, interval="1h") as server:
        assert ids(server, "near") == ids(server, "near", context={"v": [0, 0]}) == []
        for vector, fault in [([1, 2, 3], "has 3 numbers, but"), ([1, 1e300], "too large")]:
            refusal = server.post("/v1/rank/near", {"context": {"v": vector}}, status=400)
            assert fault in refusal.json()["message"]

        project.land("items/2.jsonl", [{"item": 7, "embedding": [0, 1, 0]}])
        blocked = project.podium("run", code=3).stderr
        assert "is 2 in 5 items (`1`, `2`, `3`, …), and 3 in 1 item (`7`)" in blocked
        assert project.count("gold.item_features_realtime") == 5
        assert ids(server, "near", context={"v": [0, 1]}) == [5]

        project.land("items/3.jsonl", [row | {"embedding": [row["item"], 1, 1]} for row in items])
        project.run()
        assert ids(server, "near", context={"v": [0, 1, 0]}) == [7]
        server.post("/v1/rank/near", {"context": {"v": [0, 1]}}, status=400)


def test_published_vectors_are_checked_when_a_ranking_starts_to_search_them(tmp_path):
    items = [{"item": 1, "embedding": [1]}, {"item": 2, "embedding": [1, 2]}]
    project = shop(tmp_path, {"near": ["{from: user.recent}"]}, items)
    project.run()
    project.edit("podium.yaml", "{from: user.recent}", nearest())
    assert "`nearest` needs vectors of one length" in project.podium("run", code=3).stderr

    project.land("items/2.jsonl", [{"item": 1}])
    project.run()
    files = project.lake_files()
    project.run()
    assert project.lake_files() == files


def test_someone_who_is_forgotten_is_no_longer_proposed(tmp_path):
    config = """
    bronze: {people: {files: landing/*}}
    silver:
      people:
        from: bronze.people
        key: who
        person: who
        time: at
        columns: {who: string, at: timestamp, taste: "list<double>"}
    features:
      person:
        from: silver.people
        entity: who
        attributes: {from: silver.people, columns: [taste]}
        values: {n: {count: "*"}}
    ranking:
      friends:
        item: person
        score: "0"
        candidates:
          - {nearest: item.taste, to: context.v, metric: l2, n: 1}
          - {from: SELECT min(who) FROM silver.people}
    """
    project = Project(tmp_path, config)
    people = {"adaline": [1], "bernard": [9], "charles": [2]}
    rows = [{"who": who, "at": "2026-05-01", "taste": taste} for who, taste in people.items()]
    project.land("1.jsonl", rows)
    with Server(project, interval="1h") as server:
        assert ids(server, "friends", context={"v": [0]}) == ["adaline"]
        project.podium("forget", "adaline", "--yes")
        assert ids(server, "friends", context={"v": [0]}) == ["charles", "bernard"]
