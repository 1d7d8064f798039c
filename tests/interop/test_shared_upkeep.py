"""The commands besides `run`, on S3 and on shared catalogs."""

import pytest
from deltalake import DeltaTable
from engines import PyIceberg, assert_reads_every_table
from orders import run_held
from pyiceberg.catalog.rest import RestCatalog
from support.people import ADA, BOB, CONFIG, DAILY, EVENTS, SURVIVORS
from support.podium import Project
from support.server import Server


def people_project(folder, settings, env):
    project = Project(folder, settings + CONFIG)
    project.env = dict(env)
    project.model("gold.daily", DAILY)
    return project


def survivors(project):
    return project.rows("SELECT event_id, person_id FROM silver.events ORDER BY 1")


@pytest.mark.parametrize("place", ["s3", "reference_catalog", "database"])
@pytest.mark.long
def test_reports_upkeep_and_erasure(request, tmp_path, bucket, place):
    url = request.getfixturevalue(place) if place != "s3" else None
    settings = f"catalog: {url}" if url else f"lake: {bucket.url('lake')}"
    project = people_project(tmp_path, settings, bucket.env)

    def stored():
        if url:
            return [path.read_bytes() for path in project.lake_files()]
        return [bucket.get(key) for key in bucket.objects()]

    project.land("events/1.jsonl", EVENTS[:6])
    project.run()
    [first] = project.report("history", "silver.events")
    project.land("events/2.jsonl", EVENTS[6:])
    project.run()
    rows = survivors(project)
    for command in ["tables", "describe silver.events", "health", "trace silver.events stranger"]:
        assert project.podium(*command.split()).stdout
    assert "stranger" in project.podium("changes", "silver.events", first["snapshot_id"]).stdout
    project.write("labels.csv", f"person_id,at\n{BOB},2026-05-31T00:00:00Z\n")
    options = ["--time", "at", "--features", "user", "--out", "rows.csv"]
    project.podium("training-set", "labels.csv", *options)
    assert (project.folder / "rows.csv").read_text().endswith(",2\n")

    project.podium("rollback", "silver.events", first["snapshot_id"])
    assert len(survivors(project)) == 3
    project.run("--resume")
    project.podium("optimize")
    before = len(stored())
    project.podium("vacuum", "--retain", "0s", "--yes")
    assert len(stored()) < before
    assert survivors(project) == rows

    assert any(ADA.encode() in content for content in stored())
    project.podium("forget", ADA, "--yes")
    assert not any(ADA.encode() in content for content in stored())
    assert survivors(project) == SURVIVORS
    project.podium("verify")
    if place == "reference_catalog":
        assert_reads_every_table(PyIceberg(catalog=RestCatalog("r", uri=url)), project)


def test_serve_collects_into_a_bucket_and_publishes_there(project, bucket):
    project.env = bucket.env
    project.configure(f"""
        lake: {bucket.url("lake")}
        bronze: {{t: {{http: {{write_keys: [dev]}}, publish: [delta]}}}}
    """)
    with Server(project) as server:
        server.collect({"type": "track", "event": "view", "userId": "u", "messageId": "m"})
        server.wait_for_lake()
        catalog = RestCatalog(
            "p", uri=f"{server.url}/iceberg", token=server.token, **bucket.for_pyiceberg
        )
        assert catalog.load_table("bronze.t").scan().to_arrow().num_rows == 1
        server.stop()
    location = bucket.url("lake/bronze/t")
    options = bucket.env | {"AWS_ALLOW_HTTP": "true"}
    assert len(DeltaTable(location, storage_options=options).file_uris()) == 1
    assert project.count(f"delta_scan('{location}')") == 1


def test_erasure_on_one_machine_cannot_break_a_commit_on_another(tmp_path, bucket):
    """Erasure removes every file that no snapshot names, and so those of an unfinished commit."""
    slow, eraser = [
        people_project(tmp_path / name, f"lake: {bucket.url('lake')}", bucket.env) for name in "ab"
    ]
    slow.land("events/1.jsonl", EVENTS)
    slow.run()
    # Nothing of hers is in this source, so its rows do not change under the slow machine.
    slow.land("profiles/1.jsonl", [{"user_id": "someone", "tier": "gold"}])
    with run_held(slow, bucket, "/bronze/profiles/metadata/"):
        eraser.podium("forget", ADA, "--yes")
    assert eraser.column("SELECT user_id FROM silver.profiles") == ["someone"]
    assert survivors(eraser) == SURVIVORS
