"""Expiry, orphans and `retain`."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support.lake_files import backdate, live_files, metadata_of
from support.podium import BINARY
from support.shop import copy_of, deliver, silver_project

TIMED = "key: id, time: at, columns: {id: long, at: timestamp}"
EVERYTHING = ("vacuum", "--retain", "0s", "--yes")


@pytest.fixture
def aged(project):
    """Three commits to each table, of which gold's replaced its files."""
    silver_project(project, TIMED)
    project.model("gold.total", "SELECT count(*) AS n FROM silver.t")
    for day in (1, 2, 3):
        deliver(project, event(day))
    return project


def event(day):
    return {"id": day, "at": f"2026-05-{day:02}T12:00:00Z"}


def gold_files(project):
    return list(project.folder.glob("lake/gold/total/data/*"))


def removed(report):
    return {file for table in report["tables"] for file in table["files"]}


def test_it_shows_and_then_removes_what_no_snapshot_needs(aged):
    before = aged.lake_files()
    assert not removed(aged.report("vacuum", "--yes"))
    shown = removed(aged.report("vacuum", "--retain", "0s"))
    assert "add --yes" in aged.podium("vacuum", "--retain", "0s").stderr
    assert aged.lake_files() == before

    gone = removed(aged.report(*EVERYTHING))
    assert set() < shown <= gone
    of_tables = [path for path in before if ".commits" not in path.parts]
    assert {f"file://{path}" for path in of_tables if not path.exists()} == gone
    assert len(gold_files(aged)) == 1
    assert len(list(aged.folder.glob("lake/silver/t/metadata/*.json"))) == 1
    assert len(metadata_of(aged, "silver.t")["snapshots"]) == 1
    assert "Nothing to remove" in aged.podium(*EVERYTHING).stderr
    assert {table["action"] for table in aged.run().tables.values()} == {"none"}
    assert deliver(aged, event(4)).tables["silver.t"]["action"] == "update"
    assert aged.report("verify")["ok"]


def test_only_old_orphans_of_the_table_itself_go(aged, tmp_path):
    (real,) = gold_files(aged)[:1]
    outside = tmp_path / "outside"
    outside.mkdir()

    def plant(path, days):
        path = aged.folder / "lake" / path
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(real, path)
        backdate(path, days)
        return path

    going = [plant("silver/t/data/old.parquet", 10), plant("silver/t/foreign/a/old.parquet", 10)]
    staying = [
        plant("silver/t/foreign/in-flight.parquet", 0),
        plant(f"silver/t/data/0{real.name[1:]}", 0),
        plant("silver/t/metadata/in-flight-m0.avro", 0.01),
        plant("silver/t/_delta_log/00.checkpoint.parquet", 10),
        plant("silver/t/data/.hoodie/archived/old.avro", 10),
        plant("silver/t/data/notes.txt", 10),
        plant("exports/old.parquet", 10),
        plant("gold/theirs/data/old.parquet", 10),
        plant(outside / "old.parquet", 10),
    ]
    (aged.folder / "lake/silver/t/data/link").symlink_to(outside)
    aged.podium("vacuum", "--yes")
    assert not any(path.exists() for path in going)
    aged.podium(*EVERYTHING)
    assert [path for path in staying if not path.exists()] == []


def test_a_running_query_keeps_its_files(aged):
    reader = aged.start("sql", "SELECT n, range FROM gold.total, range(1000000)", "--format", "csv")
    with reader:
        assert reader.stdout.readline()
        (needed,) = live_files(aged, "gold.total")
        deliver(aged, event(4))
        assert "may still need" in aged.podium(*EVERYTHING).stderr
        assert Path(needed["file_path"].removeprefix("file://")).exists()
        assert reader.stdout.read().count("\n") == 1_000_000
    aged.podium(*EVERYTHING)
    assert len(gold_files(aged)) == 1


def test_a_table_that_is_behind_keeps_the_snapshot_that_it_needs(project):
    silver_project(project, TIMED, gold="daily: {incremental: {by: day, from: silver.t}}")
    project.model("gold.daily", 'SELECT "at"::DATE AS day, count(*) AS n FROM silver.t GROUP BY 1')
    deliver(project, event(1), event(2))
    project.land("t/late.jsonl", [event(3)])
    project.run("--select", "+silver.t")
    project.podium("optimize")
    project.podium(*EVERYTHING)
    daily = project.run().tables["gold.daily"]
    assert (daily["action"], daily["rows_written"]) == ("update", 1)
    assert project.count("gold.daily") == 3


def test_a_copy_never_touches_the_original(aged, tmp_path):
    copy = copy_of(aged, tmp_path / "copy")
    before = {path: path.read_bytes() for path in aged.lake_files()}
    assert all(str(copy.folder) in file for file in removed(copy.report("vacuum", "--retain", "0")))
    copy.podium("optimize")
    copy.podium(*EVERYTHING)
    assert {path: path.read_bytes() for path in aged.lake_files()} == before
    shutil.rmtree(aged.folder)
    deliver(copy, event(4))
    assert copy.rows("FROM gold.total") == [(4,)]
    assert copy.report("verify")["ok"]


def test_a_damaged_manifest_stops_the_cleaning_of_its_table(aged):
    for path in aged.folder.glob("lake/gold/total/metadata/*-m0.avro"):
        path.write_bytes(b"damaged")
    assert "gold.total" in aged.podium(*EVERYTHING, code=1).stderr
    assert len(gold_files(aged)) == 3
    assert len(metadata_of(aged, "silver.t")["snapshots"]) == 1


def test_the_files_of_a_dropped_table_go_once_they_are_old(aged):
    silver_project(aged, TIMED, gold="total: {view: true}")
    aged.run()
    aged.podium(*EVERYTHING)
    assert gold_files(aged)
    for path in aged.folder.glob("lake/gold/total/**/*"):
        backdate(path, 8)
    aged.podium("vacuum", "--yes")
    assert not (aged.folder / "lake/gold/total").exists()


def test_runs_clean_up_by_themselves(aged):
    orphan = aged.write("lake/silver/t/data/left-by-a-crash.parquet", b"PAR1")
    backdate(orphan, 4)
    aged.write(".podium/upkeep/last-round", str(int((time.time() - 3601) * 1e6)))
    aged.run()
    assert not orphan.exists()
    assert len(gold_files(aged)) == 3


FILL_AND_VACUUM = """
mount -t tmpfs -o size=8m tmpfs "$1" && cp -r "$2"/{podium.yaml,models} "$1" && cd "$1" || exit 99
mkdir -p landing/t
for file in "$2"/landing/t/*; do cp "$file" landing/t && "$0" run || exit 1; done
cat /dev/zero > filler
"$0" vacuum --retain 0s --yes && "$0" sql "FROM gold.total" --format csv
ls lake/gold/total/data | wc -l
"""


def test_it_frees_space_on_a_full_disk(aged, tmp_path):
    (tmp_path / "disk").mkdir()
    alone = ["unshare", "--map-root-user", "--mount"]
    command = [*alone, "bash", "-c", FILL_AND_VACUUM, BINARY, tmp_path / "disk", aged.folder]
    if subprocess.run([*alone, "true"], check=False).returncode and not os.environ.get("CI"):
        pytest.skip("needs user namespaces, to mount a small disk")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stdout.split()[-3:] == ["n", "3", "1"], result.stderr


def days_in(project, table, column):
    return project.column(f'SELECT day("{column}") FROM {table} ORDER BY 1')


def test_retention_does_not_empty_an_idle_table(project):
    silver_project(project, TIMED, source="event_time: at")
    deliver(project, *map(event, range(1, 11)), now="2026-05-10T13:00:00Z")
    project.run(now="2026-05-17T13:00:00Z")
    project.edit("podium.yaml", "event_time: at", "event_time: at, retain: 3d")

    def rows_removed(*arguments):
        return sum(table["rows"] for table in project.report("vacuum", *arguments)["tables"])

    assert [rows_removed(), rows_removed("--yes"), rows_removed("--yes")] == [6, 6, 0]
    shutil.rmtree(project.folder / ".podium")
    project.run(now="2026-07-01T00:00:00Z")
    assert days_in(project, "bronze.t", "event_time") == [7, 8, 9, 10]
    assert project.count("silver.t") == 10


def test_a_rebuild_that_would_lose_rows_is_refused(project):
    silver_project(project, TIMED, source="event_time: at, retain: 3d")
    project.model("gold.total", "SELECT count(*) AS n FROM silver.t")
    deliver(project, *map(event, range(1, 11)))
    assert deliver(project, event(2), event(11)).tables["silver.t"]["action"] == "update"
    assert days_in(project, "bronze.t", "event_time") == [8, 9, 10, 11]
    findings = project.report("verify")["findings"]
    assert {each["table"]: each["status"] for each in findings} == {
        "bronze.t": "ok",
        "silver.t": "not tested",
        "gold.total": "not tested",
    }

    assert "--accept silver.t" in project.run("--full-refresh", code=1).stderr
    project.edit("podium.yaml", "key: id", "key: id, where: id > 0")
    assert "refused" in project.run(code=1).stderr
    assert project.rows("FROM gold.total") == [(11,)]
    project.run("--accept", "silver.t")
    project.run("--full-refresh")
    assert project.rows("FROM gold.total") == [(4,)]


def test_bronze_keeps_what_silver_has_not_read(project):
    silver_project(
        project, f"{TIMED}, checks: {{few: id < 5}}", source="event_time: at, retain: 2d"
    )
    deliver(project, *map(event, range(1, 11)), code=3)
    project.podium("vacuum", "--yes")
    assert project.count("bronze.t") == 10


def test_silver_and_gold_with_retain_equal_a_rebuild(project):
    daily = "daily: {retain: 2d, incremental: {by: day, from: silver.t}}"
    silver_project(project, f"{TIMED}, retain: 4d", gold=daily)
    project.model("gold.daily", 'SELECT "at"::DATE AS day, count(*) AS n FROM silver.t GROUP BY 1')
    deliver(project, *map(event, range(3, 9)))
    deliver(project, event(1), event(10), {"id": 99, "at": "2099-01-01"})
    assert days_in(project, "silver.t", "at") == [1, 6, 7, 8, 10]
    assert days_in(project, "gold.daily", "day") == [1, 8, 10]
    assert {each["status"] for each in project.report("verify")["findings"]} == {"ok"}

    project.edit("podium.yaml", ", retain: 4d", "")
    project.run()
    assert project.count("silver.t") == 9
    assert {table["action"] for table in project.run().tables.values()} == {"none"}
    assert project.report("verify")["ok"]


def test_vacuum_takes_the_rows_that_retain_dropped_out_of_a_models_state(project):
    def visits(who, day, count):
        return [{"who": who, "at": f"2020-01-0{day}T00:00:{n:02}Z"} for n in range(count)]

    def is_in_state(text):
        files = project.folder.glob(".podium/index/gold.visits/state/*")
        return any(text in path.read_bytes() for path in files)

    silver_project(project, "time: at, retain: 2d, columns: {who: string, at: timestamp}")
    project.model("gold.visits", "SELECT who, count(*) AS n FROM silver.t GROUP BY ALL")
    deliver(project, *visits("early visitor", 1, 1))
    assert is_in_state(b"early visitor")
    deliver(project, *visits("late visitor", 6, 20))
    project.podium(*EVERYTHING)
    assert not is_in_state(b"early visitor")

    project.land("t/more.jsonl", visits("late visitor", 7, 20))
    assert project.run().tables["gold.visits"]["action"] == "update"
    assert project.rows("FROM gold.visits") == [("late visitor", 40)]


def test_retain_needs_a_time(project):
    silver_project(project, "retain: 3d, columns: {id: long}")
    assert "add `time`" in project.run(code=2).stderr
    silver_project(project, TIMED)
    assert "not a duration" in project.podium("vacuum", "--retain", "soon", code=2).stderr


@pytest.mark.parametrize("lost", ["silver/t", "meta/runs"])
def test_a_lost_table_does_not_halt_the_upkeep_of_the_others(aged, lost):
    aged.edit("podium.yaml", "bronze:\n", "bronze:\n  other: {files: other/*}\n")
    shutil.rmtree(aged.folder / "lake" / lost / "metadata")
    kept = sorted(aged.folder.glob(f"lake/{lost}/**/*"))
    for number in range(8):
        aged.write(f"other/{number}.jsonl", f'{{"id": {number}}}\n')
        result = aged.run("--select", "bronze.other")
    name = lost.replace("/", ".")
    assert f"upkeep: cannot open {name}" in result.stderr
    assert aged.report("describe", "bronze.other")["data_files"] == 1

    for command in ("optimize",), EVERYTHING:
        tables = aged.report(*command, code=1)["tables"]
        assert [table["name"] for table in tables if table["error"]] == [name]
    assert aged.report("describe", "bronze.t")["data_files"] == 1
    assert len(gold_files(aged)) == 1
    assert sorted(aged.folder.glob(f"lake/{lost}/**/*")) == kept


def test_a_table_that_cannot_be_opened_keeps_the_snapshot_that_it_follows(aged):
    aged.model("gold.days", 'SELECT "at"::DATE AS day, count(*) AS n FROM silver.t GROUP BY 1')
    silver_project(aged, TIMED, gold="days: {incremental: {by: day, from: silver.t}}")
    aged.run()
    metadata = aged.folder / "lake/gold/days/metadata"
    hidden = metadata.rename(aged.folder / "hidden")
    deliver(aged, event(4), code=1)
    assert aged.count("silver.t") == 4
    aged.podium(*EVERYTHING, code=1)

    hidden.rename(metadata)
    assert aged.run().tables["gold.days"]["action"] == "update"
    assert aged.count("gold.days") == 4
