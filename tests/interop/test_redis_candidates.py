"""A replica's candidates follow the store, with no lake."""

import pytest
from redis_server import Redis, replica_of
from support.online import rank
from support.podium import Project
from support.server import Server, wait_for

CONFIG = """
bronze: {items: {files: landing/items/*}, views: {files: landing/views/*}}
silver:
  items:
    from: bronze.items
    key: item
    order_by: _arrival
    deleted_when: gone
    columns: {item: string, embedding: "list<float>", gone: boolean}
  views: {from: bronze.views, time: at, columns: {at: timestamp, item: string}}
features:
  item:
    from: silver.views
    entity: item
    attributes: {from: silver.items, columns: [embedding]}
    values: {views: {count: "*"}}
ranking:
  near:
    item: item
    score: "0"
    candidates: [{nearest: item.embedding, to: context.v, metric: l2, n: 1}]
  last:
    item: item
    score: "0"
    candidates: [{from: SELECT max(item) FROM silver.items}]
"""


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as running:
        yield running


def test_a_replica_follows_vectors_and_queries_by_reading_what_changed(redis, tmp_path):
    project = Project(tmp_path / "shop", f"online: {redis.url}\n{CONFIG}")
    project.land("items/0.jsonl", [{"item": f"a{i}", "embedding": [i]} for i in range(500)])
    project.land("views/0.jsonl", [{"at": "2026-05-01", "item": "a0"}])

    def first(name, **body):
        return rank(replica, name, **body)[0][0]

    def listings():
        return [line for line in redis.call("INFO", "commandstats") if "hscan" in line]

    with Server(project, interval="1h"), replica_of(project, tmp_path / "replica") as replica:
        assert (first("near", context={"v": [-9]}), first("last")) == ("a0", "a99")
        before = listings()
        assert before

        project.land("items/1.jsonl", [{"item": "b", "embedding": [-5]}])
        project.run()
        wait_for(lambda: first("near", context={"v": [-9]}) == "b", "the new vector")
        wait_for(lambda: first("last") == "b", "the query")
        assert [line.split(",")[0] for line in listings()] == [before[0].split(",")[0]]

        project.land("items/2.jsonl", [{"item": "b", "gone": True}])
        project.run()
        wait_for(lambda: rank(replica, "near", context={"v": [-9]}) == [("a0", 0)], "the removal")
