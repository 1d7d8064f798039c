"""Models reach replicas through a real Redis."""

from redis_server import Redis, replica_of
from support.server import Server, wait_for
from support.tastes import CONFIG, music_shop, play
from support.training import answer, ids, run, stored_version, train, wait_for_version

SPACE = "podium:space:model:home"


def holds(redis, text):
    return any(text in line for line in redis.call("--no-raw", "HVALS", SPACE))


def test_replicas_follow_trainings_rollbacks_and_erasures(tmp_path):
    with Redis(tmp_path) as redis:
        shop, _ = music_shop(tmp_path / "shop", f"online: {redis.url}\n", people=80)
        shop.land("events/2.jsonl", [play("rarity_1", "secretive")])
        first = run(shop)["model"]["version"]
        with replica_of(shop, tmp_path / "replica") as replica:
            assert answer(replica)["model_version"] == first
            wait_for_version(replica, train(shop)["model"]["version"])
            shop.podium("rollback", "home")
            wait_for_version(replica, first)
            assert "rarity_1" in ids(replica)
            assert holds(redis, "rarity_1")
            assert "Redis gives its model" in shop.podium("verify").stdout
            redis.call("SAVE")

            shop.podium("forget", "secretive", "--yes")
            erased = stored_version(shop)
            wait_for_version(replica, erased)
            assert "rarity_1" not in ids(replica)
            assert not holds(redis, "rarity_1")

            with Server(shop, interval="1h") as writer:
                expected = ids(writer)
                for lose in (redis.restore, lambda: redis.call("FLUSHDB")):
                    lose()
                    assert answer(replica)["model_version"] == erased
                    wait_for(lambda: holds(redis, erased), "the writer to mend the store")
                with replica_of(shop, tmp_path / "late") as late:
                    wait_for_version(late, erased)
                    assert ids(late) == expected

        shop.configure(CONFIG.partition("ranking:")[0] + f"online: {redis.url}\n")
        shop.run()
        assert redis.call("EXISTS", SPACE) == ["0"]
