"""When commands train a ranking, and how its models are kept."""

import fcntl
import random

import pytest
from support.podium import Project
from support.server import wait_for
from support.tastes import CONFIG, music_shop, play
from support.training import findings, flip_a_bit, later, model_bytes, run, stored_version, train


@pytest.fixture
def shop(tmp_path):
    return music_shop(tmp_path / "shop", people=80)[0]


def test_a_run_trains_only_when_it_is_due(shop):
    assert run(shop, "--dry-run")["status"] == "due"
    first = run(shop)
    assert (first["status"], first["reason"]) == ("trained", "it has no model")
    assert first["model"]["held_out"]["lift"] > 2
    facts = "SELECT DISTINCT version, events, ndcg > popular_ndcg, why_popular FROM learned.home"
    assert shop.rows(facts) == [(first["model"]["version"], 80 * 8, True, None)]

    assert run(shop, days=5)["status"] == "up_to_date"
    shop.land("events/2.jsonl", [play("jazz_1", "newcomer")])
    assert run(shop, "--select", "bronze,silver,gold", days=5) is None
    assert findings(shop, days=5) == ["overdue"]
    second = run(shop, "--select", "learned.home", days=5)
    assert (second["reason"], second["model"]["events"]) == ("`retrain` is due", 80 * 8 + 1)

    shop.land("events/3.jsonl", [play("jazz_2", "newcomer")])
    shop.edit("podium.yaml", "7d}", "7d}\n    score: model + 1")
    assert run(shop, days=5.5)["status"] == "up_to_date"
    shop.edit("podium.yaml", "7d}", "6d}")
    edited = run(shop, days=5.5)
    assert edited["reason"] == "its definition changed"
    assert edited["model"]["held_out"]["in_service_ndcg"] is None
    assert run(shop, days=-3)["reason"] == "its model is from a later time"


def test_popularity_gives_way_once_there_is_enough(tmp_path):
    shop = Project(tmp_path / "shop", CONFIG)
    shop.land("events/0.jsonl", [play(f"jazz_{n}", f"early_{n}") for n in range(5)])
    assert (
        "serves popularity, because too little data" in shop.podium("run", "--now", later(0)).stderr
    )
    shop.land("events/00.jsonl", [play("jazz_1", "one_more")])
    assert run(shop)["status"] == "up_to_date"
    music_shop(shop.folder, people=80)
    grown = run(shop)
    assert (grown["reason"], grown["model"]["why_popular"]) == ("there is much more data", None)


def test_a_worse_model_is_refused_once(shop):
    good = run(shop)["model"]["version"]
    dice = random.Random(2)
    passers = [play("punk_0", f"passer_{n}", days_ago=-dice.uniform(1, 200)) for n in range(300)]
    shop.land("events/2.jsonl", passers)
    refusal = run(shop, days=200)
    assert (refusal["status"], refusal["model"]["version"]) == ("refused", good)
    assert refusal["objection"] in shop.report("history", "home")[-1]["reason"]
    assert findings(shop, days=200) == ["refused"]

    shop.land("events/3.jsonl", [play("punk_0", "passer", days_ago=-200)])
    assert run(shop, days=200.5)["status"] == "up_to_date"
    assert train(shop, days=200.5, code=3)["status"] == "refused"
    assert stored_version(shop) == good


def test_a_model_whose_items_have_had_their_day_gives_way(shop):
    run(shop)

    def passers(day):
        return [play(f"new_{n % 5}", f"passer_{day}_{n}", days_ago=-day) for n in range(2000)]

    shop.land("events/2.jsonl", passers(1))
    assert run(shop, days=2)["status"] == "refused"
    shop.land("events/3.jsonl", passers(59))
    later_one = run(shop, days=60)
    assert (later_one["status"], later_one["model"]["events"]) == ("trained", 80 * 8 + 4000)


def test_a_rollback_holds_through_runs_and_upkeep(shop):
    first = run(shop)["model"]["version"]
    original = model_bytes(shop)
    assert "no earlier model" in shop.podium("rollback", "home", code=1).stderr
    shop.land("events/2.jsonl", [play("jazz_1", "newcomer")])
    second = run(shop, days=1)["model"]["version"]
    shop.podium("optimize")
    shop.podium("vacuum", "--yes")

    undo = shop.report("rollback", "home")["previous_snapshot_id"]
    assert run(shop, "--full-refresh", days=2)["status"] == "held"
    assert (stored_version(shop), model_bytes(shop)) == (first, original)
    assert findings(shop, days=9) == ["held"]
    [listed] = [table for table in shop.report("tables") if table["name"] == "learned.home"]
    assert (listed["held"], listed["in_project"]) == (True, True)

    shop.podium("rollback", "learned.home", undo)
    assert stored_version(shop) == second
    assert run(shop, "--resume", days=2)["status"] == "trained"
    shop.podium("rollback", "home")
    assert stored_version(shop) == second
    assert train(shop, days=2)["status"] == "trained"
    assert findings(shop, days=2) == []
    assert "SNAPSHOT" in shop.podium("rollback", "silver.events", code=2).stderr


def test_a_damaged_model_is_reported_and_trained_again(shop):
    run(shop)
    flip_a_bit(shop, "learned.home")
    assert findings(shop, code=3) == ["model"]
    assert "learned.home" in shop.podium("verify", code=3).stdout
    mended = run(shop)
    assert (mended["status"], mended["reason"]) == ("trained", "its model is damaged")
    assert "choose another snapshot" in shop.podium("rollback", "home", code=1).stderr
    assert findings(shop) == []


def test_a_blocked_input_or_a_failure_leaves_the_model(shop):
    version = run(shop)["model"]["version"]
    shop.edit("podium.yaml", "    time: at\n", "    time: at\n    max_quarantined: 1%\n")
    shop.land("events/2.jsonl", [play("jazz_1", "ann") | {"timestamp": "?"}] * 50)
    shop.edit("podium.yaml", "7d}", "6d}")
    blocked = run(shop, days=1, code=3)
    assert (blocked["status"], blocked["model"]["version"]) == ("skipped", version)

    shop.run("--accept", "silver.events", "--select", "silver,gold", now=later(1))
    flip_a_bit(shop, "silver.events")
    failed = shop.run(now=later(1), code=1)
    assert "cannot train `home`" in failed.stderr
    assert {table["status"] for table in failed.tables.values()} == {"done"}
    assert stored_version(shop) == version
    assert [each["kind"] for each in shop.report("health", code=3)["findings"]] == ["training"]


def test_names_with_capitals_and_hyphens_and_wrong_ones(tmp_path):
    more = "  Top-Picks: {learn: *learn}\n  plain: {item: item, score: item.price}\n"
    shop, _ = music_shop(tmp_path / "shop", more, people=3)
    assert "podium run" in shop.podium("train", code=1).stderr
    assert run(shop, "--select", "+Top-Picks")["name"] == "Top-Picks"
    assert train(shop, "Top-Picks")["model"]["events"] == 24
    assert shop.column('SELECT events FROM learned."Top-Picks"') == [24]
    shop.podium("rollback", "Top-Picks")
    assert "did you mean `home`" in shop.podium("train", "hom", code=2).stderr
    assert "learns nothing" in shop.podium("train", "plain", code=2).stderr


def test_forget_reaches_every_version_and_environment(shop):
    shop.land("events/2.jsonl", [play("rarity_1", "secretive"), play("jazz_1", "secretive")])
    run(shop)
    run(shop, "--env", "dev")
    train(shop)
    shop.podium("rollback", "home")
    assert b"rarity_1" in model_bytes(shop)
    assert b"rarity_1" in model_bytes(shop, "--env", "dev")
    old_files = set(shop.folder.glob("lake/**/learned/home/data/*"))

    receipt = shop.report("forget", "secretive", "--yes")
    assert receipt["complete"]
    assert {"learned.home", "dev:learned.home"} <= set(receipt["rebuilt"])
    assert not old_files & set(shop.folder.glob("lake/**/learned/home/data/*"))
    assert b"rarity_1" not in model_bytes(shop, "--env", "dev")
    for snapshot in shop.report("history", "home"):
        version = f"learned.home AT (VERSION => {snapshot['snapshot_id']})"
        assert shop.rows(
            f"SELECT events, contains(hex(bytes), hex('rarity_1')) FROM {version}"
        ) == [(80 * 8, False)]
    now = run(shop)
    assert (now["status"], now["model"]["why_popular"]) == ("up_to_date", None)


def test_the_next_run_finishes_a_forget_that_was_killed(shop):
    shop.land("events/2.jsonl", [play("rarity_1", "secretive")])
    version = run(shop)["model"]["version"]
    run(shop, "--env", "dev")
    with open(shop.folder / "lake/env/dev/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with shop.start("forget", "secretive", "--yes") as forget:
            wait_for(lambda: stored_version(shop) != version, "the interim model")
            forget.kill()
    assert b"rarity_1" in model_bytes(shop, "--env", "dev")
    assert "`forget` is not finished" in shop.podium("train", code=1).stderr

    finished = run(shop)
    assert (finished["status"], finished["model"]["events"]) == ("trained", 80 * 8)
    assert b"rarity_1" not in model_bytes(shop, "--env", "dev")
    assert not any(version in entry["reason"] for entry in shop.report("history", "home"))


def test_forget_empties_the_model_of_a_ranking_that_has_left(shop):
    run(shop)
    shop.configure(CONFIG.partition("ranking:")[0])
    shop.podium("forget", "fan_1", "--yes")
    assert shop.count("learned.home") == 0
    shop.configure(CONFIG)
    assert run(shop)["model"]["events"] == 79 * 8
