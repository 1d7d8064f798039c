"""A server trains in the background, and serves what commands do to its models."""

from support.server import Server, wait_for
from support.tastes import genre_of, music_shop, play
from support.training import answer, flip_a_bit, ids, stored_version, train, wait_for_version

TRAINED = 'podium_trainings_total{ranking="home",result="trained"}'


def test_it_answers_at_once_and_follows_trainings_edits_and_erasures(tmp_path):
    shop, _ = music_shop(tmp_path / "shop", people=80)
    shop.land("events/2.jsonl", [play("rarity_1", "secretive")])
    with Server(shop) as server, Server(shop, "--read-only") as replica:
        assert "rarity_1" in ids(server)
        wait_for(lambda: server.metrics()[TRAINED] == 1, "the first training")
        interim, learned = [entry["reason"] for entry in shop.report("history", "home")]
        assert "serves popularity" in interim
        assert "held-out" in learned
        first = stored_version(shop)
        wait_for_version(server, first)
        assert {genre_of(item) for item in ids(server, k=5)} == {"jazz"}
        assert server.metrics()['podium_model_serves_popularity{ranking="home"}'] == 0

        second = train(shop)["model"]["version"]
        assert answer(server)["model_version"] == second != first
        shop.podium("rollback", "home")
        assert answer(server)["model_version"] == first
        wait_for_version(replica, first)

        shop.podium("forget", "secretive", "--yes")
        assert "rarity_1" not in ids(server)
        erased = stored_version(shop)
        wait_for_version(replica, erased)
        assert "rarity_1" not in ids(replica)

        shop.edit("podium.yaml", "7d}", "6d}")
        wait_for(lambda: answer(server)["model_version"] != erased, "the edited ranking's model")
        assert "its definition changed" in shop.report("history", "home")[-1]["reason"]
        server.stop()


def test_a_failed_training_leaves_the_model_and_an_edit_has_it_tried_again(tmp_path):
    shop, _ = music_shop(tmp_path / "shop", people=80)
    shop.run()
    version = stored_version(shop)
    shop.edit("podium.yaml", "7d}", "6d}")
    flip_a_bit(shop, "silver.events")
    with Server(shop) as server:
        failed = 'podium_trainings_total{ranking="home",result="failed"}'
        wait_for(lambda: server.metrics()[failed] == 1, "the failure")
        assert "cannot train `home`" in server.log()
        assert answer(server)["model_version"] == version

        flip_a_bit(shop, "silver.events")
        shop.edit("podium.yaml", "6d}", "5d}")
        wait_for(lambda: server.metrics()[TRAINED] == 1, "the training")
        wait_for_version(server, stored_version(shop))
        assert server.metrics()[failed] == 1
