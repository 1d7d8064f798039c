"""The online store on real Redis and Valkey servers."""

import os
import shutil
import signal
import subprocess

import pytest
from redis_proxy import RedisProxy
from redis_server import PROGRAMS, VALKEY, Redis, is_served, replica_of, shop_on, spend_of
from support.online import (
    block_an_edit_of_the_ranking,
    identify,
    purchase,
    rank,
    send,
    served,
    shop,
    view,
)
from support.podium import BINARY, Project
from support.server import Server, wait_for


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as running:
        yield running


@pytest.mark.parametrize("program", [PROGRAMS / "redis-server", VALKEY], ids=["redis", "valkey"])
def test_replicas_serve_what_the_writer_collects(tmp_path, program):
    with Redis(tmp_path, program=program) as redis:
        project = shop_on(redis, tmp_path)
        with (
            Server(project, interval="1h") as writer,
            replica_of(project, tmp_path / "one") as one,
            replica_of(project, tmp_path / "two") as two,
        ):
            send(writer, identify("ann", "phone"), view("sandal", "ann"))
            for _ in ("before the lake has it", "after"):
                for server in (writer, one, two):
                    assert served(server, "user", "ann")["categories"] == {"kitchen": 1, "shoes": 2}
                    assert rank(server, anonymous_id="phone", k=2) == [("boot", 21), ("sandal", 21)]
                project.run()
            assert "Redis gives gold's values" in project.podium("verify").stdout
            assert "s3cr" not in writer.log() + one.log()


def test_run_sends_only_what_changed_and_removes_what_is_gone(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.land("events/2.jsonl", [view("boot", f"u{number}") for number in range(500)])
    project.run()
    assert redis.call("HEXISTS", redis.values_hash("user"), "anon:phone") == ["1"]
    written = redis.records_written()
    assert written > 500

    project.land("events/3.jsonl", [identify("ann", "phone")])
    project.run()
    assert redis.records_written() - written < 20
    assert redis.call("HEXISTS", redis.values_hash("user"), "anon:phone") == ["0"]
    with replica_of(project, tmp_path / "replica") as replica:
        assert served(replica, "user", "ann")["views_1h"] == 2


def test_forget_takes_a_person_out_of_redis(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.land("events/2.jsonl", [identify("ann", "phone"), view("boot", "bo")])
    project.run()
    assert redis.call("HEXISTS", redis.values_hash("user"), "ann") == ["1"]
    project.podium("forget", "ann", "--yes")
    # The group's own fields are not UTF-8, so that no entity can have their names.
    fields = redis.call("HKEYS", redis.values_hash("user"))
    assert [field for field in fields if field.isascii()] == ["bo"]
    hashes = [key for key in redis.call("KEYS", "*") if redis.call("TYPE", key) == ["hash"]]
    stored = [line for key in hashes for line in redis.call("HGETALL", key)]
    assert not [line for line in stored if "phone" in line or line == "ann"]


def test_forget_reaches_an_environments_keys(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    project.run("--env", "dev")

    def hashes_with(entity):
        names = redis.call("KEYS", "*:values:user:*")
        return [name for name in names if redis.call("HEXISTS", name, entity) == ["1"]]

    assert len(hashes_with("ann")) == 2
    project.podium("forget", "ann", "--yes")
    assert hashes_with("ann") == []
    assert len(hashes_with("anon:phone")) == 2


def test_the_next_run_reaches_environments_if_redis_was_down_for_forget(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    project.run("--env", "dev")
    redis.call("SAVE")
    redis.stop()
    project.podium("forget", "ann", "--yes", code=1)
    redis.start()
    names = wait_for(lambda: redis.call("KEYS", "*:values:user:*"), "the snapshot")
    assert [redis.call("HEXISTS", name, "ann") for name in names] == [["1"], ["1"]]
    project.run()
    assert [redis.call("HEXISTS", name, "ann") for name in names] == [["0"], ["0"]]


def test_with_redis_down_a_forgotten_person_is_no_candidate(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.edit(
        "podium.yaml", "ranking:\n", "ranking:\n  people: {item: user, score: item.spend}\n"
    )
    with Server(project, interval="1h") as server:
        assert rank(server, "people") == [("ann", 0), ("anon:phone", 0)]
        redis.stop()
        project.podium("forget", "ann", "--yes")
        server.post("/v1/rank/people", {}, status=503)
        redis.start()
        wait_for(lambda: server.post("/v1/rank/people", {}, status=None).status == 200)
        assert rank(server, "people") == [("anon:phone", 0)]


def test_a_dropped_group_goes_and_its_sibling_stays(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    twin = "  user2: {from: silver.events, entity: person_id, values: {n: {count: '*'}}}\n"
    project.edit("podium.yaml", "features:\n", "features:\n" + twin)
    redis.call("SET", "podium-neighbour", "kept")
    project.run()
    assert redis.call("KEYS", "*user2*")

    project.edit("podium.yaml", twin, "")
    project.run()
    assert redis.call("KEYS", "*user2*") == []
    assert redis.call("GET", "podium-neighbour") == ["kept"]
    with Server(project, interval="1h") as server:
        assert served(server, "user", "ann")["views_1h"] == 1
        server.get("/v1/features/user2/ann", status=404)


def spend_in_redis(project, folder):
    with replica_of(project, folder / "replica") as replica:
        return served(replica, "user", "ann")["spend"]


def test_another_lake_cannot_overwrite_a_projects_keys(redis, tmp_path):
    """Redis follows the order of publishing, for a lake that is older, newer, or a copy."""
    older = shop(tmp_path / "older", purchase("boot", 10, "ann"))
    older.run()
    older.edit("podium.yaml", "bronze:\n", f"online: {redis.url}\nbronze:\n")
    project = shop(tmp_path / "shop", purchase("boot", 7, "ann"), online=redis.url)
    project.run()
    newer = shop(tmp_path / "newer", purchase("boot", 11, "ann"), online=redis.url)
    newer.edit("podium.yaml", "window: 1h", "window: 2h")
    copy = Project(shutil.copytree(project.folder, tmp_path / "copy"))
    copy.land("events/2.jsonl", [purchase("boot", 1, "ann")])
    for other in (older, newer, copy):
        error = other.run(code=1).stderr
        assert f"another lake, {project.folder}/lake" in error
        assert "`prefix`" in error
    with Server(older, interval="1h", ready=False) as server:
        wait_for(lambda: "another lake" in server.log(), "the refusal")
        server.get("/v1/features/user/ann", status=503)
    assert spend_in_redis(project, tmp_path) == 7

    redis.call("DEL", "podium:space:owner")
    older.run()
    assert spend_in_redis(project, tmp_path) == 10


def test_a_lake_that_is_restored_moved_or_built_anew_keeps_its_keys(redis, tmp_path):
    project = shop(tmp_path / "shop", purchase("boot", 7, "ann"), online=redis.url)
    project.run()
    shutil.copytree(project.folder, tmp_path / "backup")
    project.land("events/2.jsonl", [purchase("boot", 1, "ann"), view("boot", "bob")])
    project.run()

    shutil.rmtree(project.folder)
    shutil.move(tmp_path / "backup", project.folder)
    project.run()
    assert spend_in_redis(project, tmp_path) == 7
    assert redis.call("HEXISTS", redis.values_hash("user"), "bob") == ["0"]

    project = Project(shutil.move(project.folder, tmp_path / "moved"))
    project.land("events/3.jsonl", [purchase("boot", 2, "ann")])
    project.run()
    shutil.rmtree(project.folder / "lake")
    project.run()
    assert spend_in_redis(project, tmp_path) == 9


def test_a_redis_that_goes_back_to_a_snapshot_is_mended(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    with Server(project, interval="1h") as server:
        send(server, purchase("boot", 1, "ann"))
        redis.call("SAVE")
        send(server, purchase("boot", 2, "ann"))
        for _ in ("under the same claim", "under an earlier one"):
            redis.restore()
            wait_for(lambda: spend_of(server, "ann") == 3, "the lost write")
            project.run()
        assert "Redis gives gold's values" in project.podium("verify").stdout


def test_a_replica_refuses_a_snapshot_from_before_an_erasure(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    redis.call("SAVE")
    with replica_of(project, tmp_path / "replica") as replica:
        project.podium("forget", "ann", "--yes")
        assert served(replica, "user", "ann") is None
        redis.restore()
        assert "gone back" in replica.get("/v1/features/user/ann", status=503).json()["message"]

    redis.stop()
    redis.start()
    wait_for(lambda: redis.call("KEYS", "*:values:user:*"), "the snapshot")
    with replica_of(project, tmp_path / "new replica") as replica:
        assert "restarted" in replica.get("/v1/features/user/ann", status=503).json()["message"]
        project.run()
        assert served(replica, "user", "ann") is None
        assert served(replica, "user", "anon:phone")["views_1h"] == 1


def test_a_redis_whose_restarts_are_trusted_is_served_at_once(redis, tmp_path):
    redis.url += "&restarts=trusted"
    project = shop_on(redis, tmp_path)
    project.run()
    redis.call("SAVE")
    redis.stop()
    redis.start()
    with replica_of(project, tmp_path / "replica") as replica:
        assert served(replica, "user", "ann")["views_1h"] == 1
        replica.project.edit(
            "podium.yaml", "    score:", "    filter: item.id = 'boot'\n    score:"
        )
        wait_for(lambda: rank(replica, items=["kettle", "boot"]) == [("boot", 1)], "the filter")


def test_redis_keeps_the_contract_of_every_store(redis):
    environment = {**os.environ, "PODIUM_TEST_ONLINE": redis.url}
    command = [BINARY.parent / "tests/store_test", "--gtest_filter=*StoreContract*"]
    subprocess.run(command, env=environment, check=True)


def test_a_group_whose_table_is_missing_keeps_its_records(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    shutil.rmtree(project.folder / "lake")
    project.run("--select", "bronze")
    assert redis.call("HEXISTS", redis.values_hash("user"), "ann") == ["1"]


def test_a_replica_that_starts_during_a_blocked_edit_serves_the_last_good_ranking(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    block_an_edit_of_the_ranking(project)
    with replica_of(project, tmp_path / "replica") as replica:
        assert rank(replica, user_id="ann", k=1) == [("kettle", 11)]


def test_the_first_format_is_served_and_then_compared_with_the_lake(redis, tmp_path):
    """Its links have no times, and it names no owner and no versions."""
    project = shop_on(redis, tmp_path)
    project.land("events/2.jsonl", [identify("ann", "phone")])
    project.run()
    downgrade = r"""
        redis.call('DEL', 'podium:space:owner', 'podium:space:rankings')
        for _, key in ipairs(redis.call('KEYS', 'podium:space:*')) do
          local claim = redis.call('HGET', key, '\255\255'):gsub(' format.*', ' format=1')
          redis.call('HSET', key, '\255\255', claim)
          redis.call('HDEL', key, 'version')
        end
        redis.call('HSET', 'podium:space:links:events', 'phone', '\6ann\0')"""
    redis.call("EVAL", downgrade, "0")
    with replica_of(project, tmp_path / "replica") as replica:
        assert rank(replica, anonymous_id="phone", k=2) == [("boot", 11), ("kettle", 11)]
        redis.call("HDEL", redis.values_hash("user"), "ann")
        project.run()
        assert served(replica, "user", "ann")["views_1h"] == 2


def test_records_of_a_newer_format_are_neither_served_nor_changed(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    user_hash = redis.values_hash("user")
    relabel = """local claim = redis.call('HGET', KEYS[1], '\\255\\255')
        local changed, count = claim:gsub(ARGV[1], ARGV[2])
        redis.call('HSET', KEYS[1], '\\255\\255', changed)
        return count"""
    assert redis.call("EVAL", relabel, "1", user_hash, " format=2", " format=3") == ["1"]
    before = redis.call("HGETALL", user_hash)

    refusal = "in Redis: a newer Podium wrote it, in format 3"
    project.land("events/2.jsonl", [view("boot", "bob")])
    assert refusal in project.run(code=1).stderr
    with replica_of(project, tmp_path / "replica") as replica:
        assert refusal in replica.get("/v1/features/user/ann", status=503).json()["message"]
    project.edit("podium.yaml", "window: 1h", "window: 2h")
    assert refusal in project.run(code=1).stderr
    assert redis.call("HGETALL", user_hash) == before

    assert redis.call("EVAL", relabel, "1", user_hash, " format=3", "") == ["1"]
    project.run()


def test_a_flushed_redis_is_refilled_with_hot_events_too(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    with Server(project, interval="1h") as server:
        send(server, view("boot", "bob"))
        redis.call("FLUSHALL")
        wait_for(lambda: is_served(server, "bob") and is_served(server, "ann"), "the refill")
        assert served(server, "user", "bob")["views_1h"] == 1
        assert project.count("silver.events") == 2


def test_hot_values_that_a_killed_server_left_are_removed(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    with Server(project, interval="1h") as server:
        send(server, view("boot", "bob", messageId="twice"))
        assert is_served(server, "bob")
    project.edit("podium.yaml", "http: {", "exclude: ['http/*'], http: {")
    project.run()
    assert redis.call("HEXISTS", redis.values_hash("user"), "bob") == ["0"]


@pytest.mark.parametrize("fault", ["stopped", "hung"])
def test_with_redis_down_ranking_is_a_cold_start_and_says_so(redis, tmp_path, fault):
    project = shop_on(redis, tmp_path)
    unseen = "  unseen: {user: user, item: item, score: item.views, filter: item.views = 0}\n"
    project.edit("podium.yaml", "ranking:\n", "ranking:\n" + unseen)
    with Server(project, interval="1h") as server:
        redis.stop() if fault == "stopped" else redis.process.send_signal(signal.SIGSTOP)
        reply = server.post("/v1/rank/home", {"user_id": "ann"}).json()
        assert reply["cold_start"]
        assert reply["degraded"]
        assert f"Redis at 127.0.0.1:{redis.port}" in reply["reason"]
        assert [item["id"] for item in reply["items"]] == ["boot", "kettle", "sandal"]
        for body in ({}, {"items": ["kettle"]}):
            assert "Redis at" in server.post("/v1/rank/unseen", body, status=503).json()["message"]
        assert server.get("/v1/features/user/ann", status=503).headers["Retry-After"]
        wait_for(lambda: server.metrics()["podium_online_store_up"] == 0, "the metric to fall")
        server.collect(view("boot", "bob"))

        redis.start() if fault == "stopped" else redis.process.send_signal(signal.SIGCONT)
        wait_for(lambda: is_served(server, "bob") and is_served(server, "ann"), "the refill")
        wait_for(lambda: server.metrics()["podium_online_store_up"] == 1, "the metric to rise")


def test_a_run_publishes_the_lake_although_redis_refuses(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.edit("podium.yaml", "s3cr%40t", "wr0ng")
    error = project.run(code=1).stderr
    assert "WRONGPASS" in error
    assert "wr0ng" not in error
    assert project.count("gold.user_features_realtime") == 2


def test_a_database_that_redis_has_not_confirmed_is_not_written(redis, tmp_path):
    with RedisProxy(redis) as proxy:
        proxy.plan(0, "nil", holding=b"SELECT")
        assert "does not fit SELECT" in shop_on(proxy, tmp_path).run(code=1).stderr
    assert redis.call("INFO", "keyspace") == ["# Keyspace"]


def test_verify_finds_a_changed_record(redis, tmp_path):
    project = shop_on(redis, tmp_path)
    project.run()
    redis.call("HDEL", redis.values_hash("user"), "ann")
    assert "ann: Redis has no record" in project.podium("verify", code=3).stdout


def test_tls_checks_the_servers_certificate(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-days", "2"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([PROGRAMS / "openssl", *request], check=True, capture_output=True)
    settings = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Redis(tmp_path, *settings, port_flag="--tls-port") as redis:
        redis.url = redis.url.replace("redis:", "rediss:")
        project = shop_on(redis, tmp_path)
        assert "self-signed certificate" in project.run(code=1).stderr

        project.edit("podium.yaml", "?", f"?ca_file={certificate}&")
        with Server(project, interval="1h") as server:
            assert served(server, "user", "ann")["views_1h"] == 1
