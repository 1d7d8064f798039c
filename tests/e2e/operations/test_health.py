"""What `health` finds, and that its fixes work."""

import shlex

import pytest
from support.forgery import edit_metadata
from support.lake_files import backdate
from support.shop import deliver, silver_project

COLUMNS = "columns: {id: long, v: long, at: timestamp}"


def health(project, *arguments, code=0):
    report = project.report("health", *arguments, code=code)
    assert report["ok"] == (code == 0)
    return {table["name"]: table for table in report["tables"]}


def kinds(table):
    return [finding["kind"] for finding in table["findings"]]


def apply(project, finding):
    for command in finding["fix"].split("&&"):
        project.podium(*shlex.split(command)[1:])


def test_health_names_the_gate(project):
    silver_project(project, COLUMNS, gold="people: {key: id}")
    project.model("gold.people", "SELECT id FROM silver.t")
    project.model("gold.total", "SELECT count(*) AS n FROM gold.people")
    deliver(project, {"id": 1})
    assert {table["score"] for table in health(project).values()} == {100}

    deliver(project, {"id": 1}, code=3)
    tables = health(project, code=3)
    assert [(c["name"], c["status"]) for c in tables["gold.people"]["checks"]] == [
        ("key", "failed")
    ]
    assert tables["gold.people"]["score"] < tables["gold.total"]["score"] < 100
    assert "check `key` failed" in project.podium("health", code=3).stdout
    assert list(health(project, "silver.t")) == ["silver.t"]

    apply(project, tables["gold.people"]["findings"][0])
    assert health(project)["gold.people"]["checks"][0]["status"] == "accepted"


def test_a_failure_is_reported_until_it_is_over(project):
    silver_project(project, COLUMNS)
    project.model("gold.m", "SELECT id FROM silver.t")
    deliver(project, {"id": 1})
    project.model("gold.m", "SELECT error('boom ' || id)::INT AS id FROM silver.t")
    project.run(code=1)
    assert "boom 1" in health(project, code=3)["gold.m"]["findings"][0]["detail"]
    project.model("gold.m", "SELECT id FROM silver.t")
    project.run()
    assert health(project)["gold.m"]["findings"] == []


def test_freshness_is_judged_against_its_promise(project):
    silver_project(project, f"time: at, freshness: 2h, owner: data, {COLUMNS}")
    assert kinds(health(project, code=3)["silver.t"]) == ["missing"]
    deliver(project, {"id": 1, "at": "2026-05-31T23:00:00Z"})
    table = health(project)["silver.t"]
    assert 3600 <= table["age_seconds"] < 4000
    assert (table["freshness_seconds"], table["owner"]) == (7200, "data")
    late = health(project, "--now", "2026-06-01T02:00:00Z", code=3)["silver.t"]
    assert (late["age_seconds"], kinds(late)) == (3 * 3600, ["freshness"])


def test_storage_figures_and_their_fix(project):
    silver_project(project, f"key: id, order_by: v, time: at, {COLUMNS}")
    project.edit("podium.yaml", "bronze:", "storage_price_per_gb_month: 1000\nbronze:")
    days = ["2026-03-01"] * 2 + ["2026-04-01"] * 4 + ["2026-05-01"] * 24
    deliver(project, *({"id": id, "v": 1, "at": at} for id, at in enumerate(days)))
    deliver(project, *({"id": id, "v": 2, "at": days[id]} for id in range(20, 30)))

    before = project.lake_files()
    table = health(project)["silver.t"]
    assert project.lake_files() == before
    stored = sum(path.stat().st_size for path in before if "/silver/t/" in str(path))
    assert table["stored_bytes"] == stored
    assert abs(table["monthly_cost_usd"] - stored / 1e9 * 1000) < 1e-9
    figures = ["rows", "data_files", "small_files", "delete_ratio", "snapshots", "skew"]
    assert [table[name] for name in figures] == [30, 4, 2, 0.25, 2, 6]

    assert kinds(table) == ["deletes"]
    apply(project, table["findings"][0])
    assert health(project)["silver.t"]["score"] == 100


def test_rows_out_of_their_declared_order_and_the_fix(project):
    project.configure("gold: {m: {}}")
    project.model("gold.m", "SELECT sha256(i::VARCHAR) AS text FROM range(60000) t(i)")
    project.run()
    project.configure("gold: {m: {sort: [text]}}")
    table = health(project)["gold.m"]
    assert kinds(table) == ["order"]
    apply(project, table["findings"][0])
    assert health(project)["gold.m"]["score"] == 100


@pytest.mark.parametrize(
    ("kind", "part", "mended"),
    [("partitions", "i % 200", "[]"), ("skew", "least(i, 2)", '[part, "bucket(16, text)"]')],
)
def test_a_poor_partitioning_and_the_fix(project, kind, part, mended):
    project.configure("gold: {m: {partition: [part], target_file_size: 1MB}}")
    project.model(
        "gold.m", f"SELECT {part} AS part, sha256(i::VARCHAR) AS text FROM range(150000) t(i)"
    )
    project.run()
    table = health(project)["gold.m"]
    assert kinds(table) == [kind]
    project.edit("podium.yaml", "[part]", mended)
    apply(project, table["findings"][0])
    assert health(project)["gold.m"]["score"] == 100
    assert project.count("gold.m") == 150000


def test_small_files_and_the_fix(project):
    project.configure("gold: {m: {target_file_size: 1MB}}")
    project.model("gold.m", "SELECT sha256(i::VARCHAR) AS text FROM range(600000) t(i)")
    project.run()
    project.podium("optimize")
    assert kinds(health(project)["gold.m"]) == []

    def raise_target(metadata):
        metadata["properties"]["write.target-file-size-bytes"] = str(128 << 20)

    edit_metadata(project, "gold.m", raise_target)
    table = health(project)["gold.m"]
    assert kinds(table) == ["small_files"]
    apply(project, table["findings"][0])
    table = health(project)["gold.m"]
    assert (table["score"], table["data_files"], table["rows"]) == (100, 1, 600000)


def test_old_snapshots_and_the_fix(project):
    silver_project(project, COLUMNS)
    for id in range(5):
        deliver(project, {"id": id})

    def age_by_a_month(metadata):
        for entry in metadata["snapshots"] + metadata["snapshot-log"]:
            entry["timestamp-ms"] -= 30 * 86_400_000

    edit_metadata(project, "silver.t", age_by_a_month)
    table = health(project)["silver.t"]
    assert kinds(table) == ["snapshots"]
    apply(project, table["findings"][0])
    table = health(project)["silver.t"]
    assert (table["score"], table["rows"]) == (100, 5)


def test_unused_files_and_the_fix(project):
    silver_project(project, COLUMNS)
    deliver(project, {"id": 1})
    orphan = project.folder / "lake/silver/t/data/orphan.parquet"
    with orphan.open("wb") as sparse:
        sparse.truncate(2 << 30)
    backdate(orphan, 10)
    table = health(project)["silver.t"]
    assert kinds(table) == ["storage"]
    apply(project, table["findings"][0])
    assert health(project)["silver.t"]["score"] == 100
