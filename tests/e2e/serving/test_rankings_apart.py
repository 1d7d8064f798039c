"""One ranking cannot harm another, and an empty answer says why."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.online import rank, served, shop, view
from support.server import Server, wait_for

RANKINGS = """
  explore: {item: item, score: ln(item.views) + random()}
  raises: {item: item, score: "CASE WHEN item.views = 0 THEN error('no views') ELSE 1 END"}
  broken_filter: {item: item, score: item.views, filter: item.category::INT > 0}
  strict_filter: {item: item, score: item.views, filter: item.price > 1000}
  slow:
    item: item
    score: levenshtein(repeat(item.id, 400000), repeat('ab', 400000))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = shop(tmp_path_factory.mktemp("shop"), view("kettle", "ann"))
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + RANKINGS)
    project.run()
    return project


@pytest.fixture(scope="module")
def server(project):
    with Server(project, "--read-only") as running:
        yield running


def test_a_volatile_score_works_and_its_errors_are_null(server):
    (item, score), *others = rank(server, "explore")
    assert item == "kettle"
    assert 0 <= score < 1
    assert others == [("boot", None), ("sandal", None)]
    assert rank(server, "explore", k=1) != [(item, score)]
    assert rank(server, "raises") == [("kettle", 1), ("boot", None), ("sandal", None)]
    assert rank(server) == [("kettle", 1), ("boot", 0), ("sandal", 0)]


def test_an_empty_list_has_a_reason(server):
    error = server.post("/v1/rank/broken_filter", {}, status=500).json()["message"]
    assert "`filter` left no item" in error
    reply = server.post("/v1/rank/strict_filter", {}).json()
    assert (reply["items"], reply["reason"]) == ([], "`filter` dropped every candidate")


def test_a_group_with_no_items_is_the_reason(tmp_path):
    project = shop(tmp_path, view(None, "ann"))
    project.edit("podium.yaml", "attributes: {from: silver.items, columns: [category, price]}", "")
    project.edit("podium.yaml", "[item.category]", "[item.id]")
    with Server(project, interval="1h") as server:
        reply = server.post("/v1/rank/home", {}).json()
        assert (reply["items"], reply["reason"]) == ([], "the feature group `item` has no items")


def test_a_ranking_whose_group_is_not_published_fails_alone(tmp_path):
    project = shop(tmp_path, view("kettle", "ann"))
    project.edit(
        "podium.yaml", "entity: person_id", "entity: person_id\n    checks: {c: spend < 0}"
    )
    project.edit("podium.yaml", "ranking:\n", "ranking:\n  top: {item: item, score: item.views}\n")
    with Server(project, interval="1h") as server:
        error = server.post("/v1/rank/home", {}, status=503).json()["message"]
        assert "`user` has not been published" in error
        assert rank(server, "top", k=1) == [("kettle", 1)]


def test_others_are_answered_while_a_ranking_is_busy(project):
    """The slow requests would take hours. They outnumber the threads that answer lookups."""
    with ThreadPoolExecutor(16) as clients, Server(project, "--read-only") as server:
        slow = [clients.submit(server.post, "/v1/rank/slow", {}) for _ in range(16)]
        wait_for(lambda: server.metrics()["podium_http_connections"] > 16, "the slow requests")
        for _ in range(8):
            assert served(server, "user", "ann")["views_1h"] == 1
            assert rank(server, k=1) == [("kettle", 1)]
            assert rank(server, "raises", k=1) == [("kettle", 1)]
        assert not any(request.done() for request in slow)
