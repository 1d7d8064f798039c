"""Replicas pass their impressions to the lake's writer through Redis."""

import shutil

import pytest
from redis_server import Redis, replica_of
from support.impressions import ask, logged, logged_ids, logged_shop
from support.online import identify, view
from support.podium import Project
from support.server import Server, wait_for

PEOPLE = [f"u{number}" for number in range(30)]


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as running:
        yield running


@pytest.fixture
def project(redis, tmp_path):
    logins = [identify(person, f"phone of {person}") for person in PEOPLE]
    project = logged_shop(tmp_path / "shop", view("boot", "u1"), *logins, online=redis.url)
    project.run()
    return project


def queues(redis):
    return redis.call("KEYS", "podium:space:impressions:*")


def test_replicas_agree_on_variants_and_the_writer_logs_for_them(redis, project, tmp_path):
    with (
        Server(project) as writer,
        replica_of(project, tmp_path / "one") as one,
        replica_of(project, tmp_path / "two") as two,
    ):
        ids = []
        for person in PEOPLE:
            answers = [ask(server, "trial", user_id=person) for server in (writer, one)]
            answers.append(ask(two, "trial", anonymous_id=f"phone of {person}"))
            assert len({answer["variant"] for answer in answers}) == 1
            ids += [answer["request_id"] for answer in answers]
        wait_for(lambda: len(logged(project)) >= len(ids), "the impressions")
    assert sorted(logged_ids(project)) == sorted(ids)
    assert queues(redis) == []
    [report] = project.report("experiments")["experiments"]
    assert sum(variant["people"] for variant in report["variants"]) == len(PEOPLE)


def test_without_a_server_run_and_forget_take_them_but_another_lake_does_not(
    redis, project, tmp_path
):
    copy = Project(tmp_path / "copy")
    shutil.copy(project.folder / "podium.yaml", copy.folder)
    with replica_of(project, tmp_path / "replica") as replica:
        ids = [ask(replica, user_id="u2")["request_id"]]
        wait_for(lambda: replica.metrics()["podium_impressions_total"], "the replica's queue")
        copy.run(code=1)
        project.run()
        assert logged_ids(project) == ids
        ask(replica, user_id="u1")
        ids.append(ask(replica, user_id="u2")["request_id"])
        replica.stop()
    assert project.report("forget", "u1", "--yes")["complete"]
    assert logged_ids(project) == ids
    assert queues(redis) == []
