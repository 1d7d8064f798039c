"""Other engines read a table that commits often, whose metadata is packed."""

from engines import assert_reads_every_table
from support.shop import deliver, silver_project


def test_packed_metadata_and_folded_deletes(project, open_engine):
    silver_project(project, "key: id, order_by: n, columns: {id: long, n: long}")
    deliver(project, *({"id": id, "n": 0} for id in range(5000)))
    for n in range(1, 33):
        deliver(project, {"id": n, "n": n})
    location = project.report("describe", "silver.t")["metadata_location"]
    assert location.endswith(".gz.metadata.json")

    engine = open_engine(project)
    assert sorted(row["n"] for row in engine.rows("silver.t") if row["n"]) == list(range(1, 33))
    assert_reads_every_table(engine, project)
