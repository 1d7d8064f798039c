"""An outside table as a bronze source and in a model. Another project's views stand in for it."""

import random
import shutil

import pytest
from support.podium import Project, shared

UPSTREAM = """
bronze:
  changes: {files: landing/*}
silver:
  people:
    from: bronze.changes
    key: id
    order_by: _arrival
    deleted_when: gone
    publish: [%s]
    columns: {id: long, name: string, gone: boolean}
"""
MIRROR = """
bronze:
  people:
    table: {location: %s, format: %s, deletes: true}
    event_id: id
silver:
  people:
    from: bronze.people
    key: id
    order_by: _arrival
    deleted_when: deleted
    columns: {id: long, name: string, deleted: {type: boolean, from: _deleted}}
"""
FOLDER = "../upstream/lake/silver/people"
FOLDERS = {"iceberg": FOLDER, "delta": FOLDER, "hudi": f"{FOLDER}/data"}


class Upstream(Project):
    def __init__(self, folder, kind):
        super().__init__(folder / "upstream", UPSTREAM % ("" if kind == "iceberg" else kind))
        self.people, self.sent = {}, 0

    def send(self, changes):
        """Each change is a name by id; None deletes."""
        self.sent += 1
        records = [{"id": id, "name": name, "gone": name is None} for id, name in changes.items()]
        self.land(f"{self.sent:03}.jsonl", records)
        self.run()
        self.people = {id: name for id, name in (self.people | changes).items() if name}


@pytest.mark.parametrize("kind", FOLDERS)
def test_silver_mirrors_the_source_and_only_changes_arrive(project, tmp_path, kind):
    upstream, chance = Upstream(tmp_path, kind), random.Random(7)
    project.configure(MIRROR % (FOLDERS[kind], kind))
    for step in range(4):
        before = set(upstream.people.items())
        for _ in range(1 + step % 2):
            ids = chance.sample(range(30), 8)
            upstream.send({id: chance.choice(["ann", "bo", "cy", None]) for id in ids})
        after = set(upstream.people.items())
        assert project.run().tables["bronze.people"]["rows_written"] == len(before ^ after)
        assert project.rows("SELECT id, name FROM silver.people ORDER BY id") == sorted(after)
    assert project.column("SELECT bool_and(event_id = (_data ->> 'id')) FROM bronze.people") == [
        True
    ]
    project.podium("verify")
    files = project.lake_files()
    project.run()
    assert [
        path for path in project.lake_files() if path not in files and "/meta/" not in str(path)
    ] == []


def test_rows_that_only_moved_do_not_arrive_again_even_if_their_old_files_are_gone(
    project, tmp_path
):
    upstream = Upstream(tmp_path, "delta")
    upstream.send({1: "ann", 2: "bo", 3: "cy"})
    project.configure(f"bronze: {{people: {{table: {FOLDER}}}}}")
    project.run()

    shutil.rmtree(upstream.folder / "lake")
    upstream.send({2: "bob", 3: None})
    report = project.run().tables["bronze.people"]
    assert "`deletes: true`" in report["notes"][0]
    assert project.rows("SELECT _batch_id, _data ->> 'name' FROM bronze.people ORDER BY ALL") == [
        (1, "ann"),
        (1, "bo"),
        (1, "cy"),
        (2, "bob"),
    ]


def test_equal_rows_are_counted(project, tmp_path):
    upstream = Project(tmp_path / "upstream", "gold: {same: {publish: delta}}")
    project.configure("bronze: {same: {table: ../upstream/lake/gold/same}}")
    for copies in [2, 5]:
        upstream.model("gold.same", f"SELECT 'x' AS name FROM range({copies})")
        upstream.run()
        project.run()
        assert project.count("bronze.same") == copies


def test_rows_in_hudi_logs_arrive_once(project):
    table = shutil.copytree(shared("data/hudi/mor/v8_trips_8i3u1d"), project.folder / "theirs")
    project.configure("bronze: {trips: {table: theirs}}")
    assert "theirs" in project.podium("lineage").stdout
    later = sorted((table / ".hoodie/timeline").glob("202512202101[23]*_*commit"))
    for path in later:
        path.rename(f"{path}.inflight")
    arrived = [project.run().tables["bronze.trips"]["rows_written"]]
    for path in later:
        path.with_name(f"{path.name}.inflight").rename(path)
        arrived.append(project.run().tables["bronze.trips"]["rows_written"])
    # Eight inserts; an update, a delete, an update, a delete; a compaction; an update.
    assert arrived == [8, 1, 0, 1, 0, 0, 1]


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_model_is_rebuilt_when_its_outside_table_changes(project, tmp_path, kind):
    upstream = Upstream(tmp_path, kind)
    upstream.send({1: "ann", 2: "bo"})
    project.configure("gold: {seen: {view: true}}")
    project.model("gold.direct", f"SELECT name FROM {kind}_scan('{FOLDERS[kind]}')")
    project.model("gold.seen", f"SELECT name FROM {kind}_scan('{FOLDERS[kind]}')")
    project.model("gold.indirect", "FROM gold.seen")
    project.run()
    assert {table["action"] for table in project.run().tables.values()} == {"none"}
    upstream.send({1: None, 3: "cy"})
    project.run()
    for table in ["direct", "seen", "indirect"]:
        assert project.column(f"FROM gold.{table} ORDER BY name") == ["bo", "cy"]


def test_a_source_that_cannot_be_read_stops_only_its_own_tables(project):
    project.configure("bronze: {gone: {table: nowhere}, here: {files: landing/*}}")
    project.land("a.jsonl", [{"id": 1}])
    assert "there is no table there" in project.run(code=1).stderr
    assert project.count("bronze.here") == 1


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("bronze: {t: {table: {location: x, format: orc}}}", "iceberg"),
        ("bronze: {t: {table: x, files: y}}", "no other source"),
        ("bronze: {t: {files: y, publish: [delta, huddi]}}", "hudi"),
        (
            "silver: {t: {from: bronze.t, publish: hudi, columns: {a b: int}}}\n"
            "bronze: {t: {files: y}}",
            "`a b`",
        ),
    ],
)
def test_mistakes_name_their_line(project, config, words):
    project.configure(config)
    message = project.run(code=2).stderr
    assert "podium.yaml:1" in message
    assert words in message


def test_retain_keeps_the_records_that_a_delete_will_need(project, tmp_path):
    upstream = Upstream(tmp_path, "delta")
    project.configure(MIRROR % (FOLDER, "delta"))
    project.edit("podium.yaml", "event_id: id", "retain: 2d")
    for day, changes in [(1, {1: "ann", 2: "bo"}), (10, {2: "cy"}), (11, {3: "di"})]:
        upstream.send(changes)
        project.run(now=f"2026-05-{day:02}T00:00:00Z")
    assert project.count("bronze.people WHERE day(received_at) = 1") == 1
    upstream.send({1: None})
    project.run(now="2026-05-12T00:00:00Z")
    assert project.rows("SELECT id, name FROM silver.people ORDER BY id") == [(2, "cy"), (3, "di")]
