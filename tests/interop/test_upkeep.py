"""Other engines read the tables after each kind of upkeep, and upkeep respects their work."""

import pytest
from engines import PyIceberg, assert_reads_every_table, bag
from support.people import ADA, BOB, CONFIG, SURVIVORS, event, people, people_project


@pytest.mark.long
def test_tables_read_after_each_operation(project, open_engine):
    config = CONFIG.replace("expect:", "zorder: [user_id, event_time]\n    expect:")
    shop = people_project(project, config)
    engine = open_engine(shop)

    def check(rows):
        assert len(people(shop)) == rows
        read = [(row["event_id"], row["person_id"]) for row in engine.rows("silver.events")]
        assert sorted(read) == people(shop)
        assert engine.rows("gold.daily")[0]["events"] == rows

    for number in range(6):
        shop.land(f"events/more-{number}.jsonl", [event(f"more-{number}", 9, ADA)])
        shop.run()
    assert "compaction" in [each["reason"] for each in shop.report("history", "silver.events")]
    check(12)

    shop.land("events/login.jsonl", [event("cy", 9, "cy", "laptop")])
    shop.run()
    for command in [["optimize"], ["vacuum", "--retain", "0s", "--yes"]]:
        shop.podium(*command)
        check(13)
    shop.podium("forget", ADA, "--yes")
    check(4)
    assert_reads_every_table(engine, shop)

    shop.edit("podium.yaml", "event_time: at}", "event_time: at, retain: 2h}")
    shop.podium("vacuum", "--yes")
    assert len(engine.rows("bronze.events")) == shop.count("bronze.events") == 4


def test_vacuum_keeps_a_tag_and_forget_does_not(project):
    shop = people_project(project)
    engine = PyIceberg(shop)
    table = engine.table("silver.events")
    tagged = table.current_snapshot().snapshot_id
    rows = engine.rows("silver.events")
    table.manage_snapshots().create_tag(tagged, "audit").commit()
    shop.land("events/3.jsonl", [event("later", 9, BOB)])
    shop.run()
    shop.podium("optimize")
    shop.podium("vacuum", "--retain", "0s", "--yes")
    assert bag(engine.rows("silver.events", tagged)) == bag(rows)

    shop.podium("forget", ADA, "--yes")
    assert list(engine.table("silver.events").refs()) == ["main"]
    assert people(shop) == sorted([*SURVIVORS, ("later", BOB)])


def test_another_engines_tables_and_unfinished_writes_stay(project):
    shop = people_project(project)
    engine = PyIceberg(shop)
    daily = engine.table("gold.daily")
    rows = daily.scan().to_arrow()
    theirs = engine.catalog.create_table("gold.theirs", rows.schema)
    theirs.append(rows)
    theirs.overwrite(rows)
    their_files = sorted(shop.folder.glob("lake/gold/theirs/**/*"))

    with daily.transaction() as unfinished:
        unfinished.append(rows)
        shop.podium("vacuum", "--yes")
    assert len(engine.rows("gold.daily")) == 2
    # Compacting must not pass off their rows as Podium's.
    shop.podium("optimize")
    shop.podium("vacuum", "--retain", "0s", "--yes")
    assert shop.run().tables["gold.daily"]["action"] == "rebuild"

    receipt = shop.report("forget", ADA, "--yes")
    assert "gold.theirs" in [place["name"] for place in receipt["unreached"]]
    assert their_files
    assert sorted(shop.folder.glob("lake/gold/theirs/**/*")) == their_files
