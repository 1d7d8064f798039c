"""What each release stored still opens, and a run carries on from it."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

from support.podium import any_order
from support.server import Server


def assert_holds(project, stage):
    for query, rows in project.expected[stage]["rows"].items():
        assert rows
        assert any_order(project.sql(query)) == any_order(rows), query


def land_later_files(project):
    later = project.folder.parent / "later"
    shutil.copytree(later, project.folder, dirs_exist_ok=True)


def test_this_release_has_an_archive(project):
    version = project.podium("--version").stdout.split()[-1]
    assert (Path(__file__).with_name("stored") / f"{version}.tar.xz").stat().st_size < 1_000_000


def test_the_archive_has_every_kind_of_state(stored):
    for pattern in [
        "lake/silver/events/**/*.puffin",
        "lake/*/*/deletes/**/*.parquet",
        "lake/silver/events/_dv/*",
        "lake/gold/by_kind/data/.hoodie/*",
        "lake/meta/forgotten/data/*",
        ".podium/wal/events/*.log",
        ".podium/index/**/*.*",
        ".podium/upkeep/*",
    ]:
        assert list(stored.folder.glob(pattern)), pattern


def test_it_is_read_without_being_written(stored):
    before = stored.lake_files()
    assert_holds(stored, "stored")
    stored.podium("verify")
    assert stored.lake_files() == before


def test_a_run_drains_its_log_and_carries_on(stored):
    land_later_files(stored)
    tables = stored.run(now=stored.expected["later"]["now"]).tables
    assert tables["bronze.events"]["rows_filtered"] == 2, "the forgotten user's events came again"
    assert tables["silver.events"]["action"] == "rebuild", "its features need its versions"
    assert not list(stored.folder.glob(".podium/wal/*/*.log"))
    assert_holds(stored, "later")

    stored.podium("optimize")
    stored.podium("vacuum", "--retain", "0s", "--yes")
    stored.podium("verify")
    assert_holds(stored, "later")


def test_a_server_serves_its_summaries(stored):
    expected = stored.expected["stored"]
    with Server(stored, "--read-only", now=expected["now"]) as server:
        for person, values in expected["served"].items():
            reply = server.get(f"/v1/features/person/{person}").body
            assert json.loads(reply, parse_float=Decimal)["features"] == values
