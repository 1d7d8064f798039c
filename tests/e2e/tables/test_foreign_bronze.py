"""What another engine takes out of bronze stays in silver and gold until a run accepts that."""

import pytest
from support.forgery import edit_metadata
from support.shop import deliver, silver_project


def roll_back(metadata):
    first = metadata["snapshots"][0]["snapshot-id"]
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = first


def delete_last_batch(metadata):
    first, last = metadata["snapshots"]
    last |= {"manifest-list": first["manifest-list"], "summary": {"operation": "delete"}}


@pytest.mark.parametrize("change", [roll_back, delete_last_batch])
def test_rows_that_leave_bronze_stop_it(project, change):
    silver_project(project, "columns: {id: long, user_id: long}")
    deliver(project, {"id": 1})
    deliver(project, {"id": 2})
    edit_metadata(project, "bronze.t", change)
    ids = "SELECT id FROM silver.t ORDER BY id"
    refusals = [
        deliver(project, {"id": 3}, code=1),
        project.run("--select", "silver.t", code=1),
        project.podium("forget", "7", "--yes", code=1),
    ]
    for refusal in refusals:
        assert "another engine has removed 1 row from bronze.t" in refusal.stderr
    assert project.column(ids) == [1, 2]

    project.run("--accept", "bronze.t")
    deliver(project, {"id": 4})
    assert project.column(ids) == [1, 3, 4]
    project.podium("verify")


def test_a_compaction_does_not_hide_a_rollback(project):
    def roll_back_one(metadata):
        second = metadata["snapshots"][1]["snapshot-id"]
        metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = second

    silver_project(project, "columns: {id: long}")
    for number in (1, 2, 3):
        deliver(project, {"id": number})
    edit_metadata(project, "bronze.t", roll_back_one)
    project.podium("optimize")
    assert "another engine has removed 1 row from bronze.t" in project.run(code=1).stderr
    assert project.column("SELECT id FROM silver.t ORDER BY id") == [1, 2, 3]
