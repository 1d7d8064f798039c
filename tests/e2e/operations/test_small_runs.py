"""What a stream of small runs leaves in the lake."""

from support.lake_files import live_files, metadata_of
from support.shop import deliver, silver_project

RUNS = 110


def test_a_stream_keeps_little_metadata_and_the_snapshot_that_a_model_needs(project):
    silver_project(project, "key: id, order_by: n, columns: {id: long, n: long}")
    project.model("gold.rows", "SELECT id, n FROM silver.t")
    deliver(project, *({"id": id, "n": 0} for id in range(5000)))
    silver = project.folder / "lake/silver/t"

    def stream(numbers):
        for n in numbers:
            project.land(f"t/more-{n:03}.jsonl", [{"id": n % 50, "n": n}])
            project.run("--select", "+silver.t")

    stream(range(1, RUNS - 10))
    before = set(silver.rglob("*"))
    stream(range(RUNS - 10, RUNS))
    written = [path for path in set(silver.rglob("*")) - before if path.is_file()]
    # A run writes rows, deletes, a manifest for each, their list and the metadata; some compact.
    assert len(written) <= 7.5 * 10
    assert sum(path.stat().st_size for path in written) <= 25_000 * 10

    metadata = metadata_of(project, "silver.t")
    assert len(metadata["snapshots"]) == 10 + 1
    assert len(metadata["metadata-log"]) == 3
    assert len(live_files(project, "silver.t")) <= 8
    assert len(live_files(project, "silver.t", deletes=True)) <= 7

    logged = metadata["snapshot-log"][0]["snapshot-id"]
    assert project.rows(f"SELECT count(*) FROM silver.t AT (VERSION => {logged})") == [(5000,)]
    assert project.run().tables["gold.rows"]["action"] == "update"
    expected = {id: 0 for id in range(5000)} | {n % 50: n for n in range(1, RUNS)}
    assert dict(project.rows("FROM gold.rows")) == expected
