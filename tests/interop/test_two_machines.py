"""Two project folders, which share no lock, write one lake on S3."""

import pytest
from orders import assert_holds_batches, batch, orders_project, run_held, start_run
from support.podium import Project
from support.server import Server

LAYERS = "bronze.*, ledger.*, silver.*, quarantine.*, state.*, identity.*, gold.*, meta.*"


@pytest.fixture
def rest(tmp_path, bucket):
    """A REST catalog that can reach the bucket: a third Podium, which stores nothing of its own."""
    settings = f"lake: {bucket.url('lake')}\ncatalog: {{allow_writes: [{LAYERS}]}}"
    host = Project(tmp_path / "host", f"{settings}\ngold: {{idle: {{view: true}}}}")
    host.model("gold.idle", "SELECT 1 AS one")
    host.env = bucket.env
    with Server(host, interval="1h") as server:
        yield f"{{url: '{server.url}/iceberg', token: {server.token}}}"


@pytest.fixture(params=["bucket", "database", "rest"])
def machines(request, tmp_path, bucket):
    catalog = "sqlite" if request.param == "bucket" else request.getfixturevalue(request.param)
    settings = f"lake: {bucket.url('lake')}\ncatalog: {catalog}"
    files = bucket.url("in/*.jsonl")
    return [orders_project(tmp_path / name, settings, files, bucket.env) for name in "ab"]


def test_runs_at_the_same_time(machines, bucket):
    for number in (1, 2, 3):
        bucket.put(f"in/{number}.jsonl", batch(number))
        for run in [start_run(machine) for machine in machines]:
            errors = run.communicate()[1]
            assert run.returncode == 0, errors
        assert_holds_batches(machines[number % 2], number)
    machines[0].podium("verify")


@pytest.mark.parametrize("layer", ["bronze", "silver", "gold"])
@pytest.mark.long
def test_a_slow_run_is_overtaken_by_one_that_saw_more(machines, bucket, layer):
    slow, fast = machines
    bucket.put("in/1.jsonl", batch(1))
    slow.run()
    bucket.put("in/2.jsonl", batch(2))
    with run_held(slow, bucket, f"/lake/{layer}/"):
        bucket.put("in/3.jsonl", batch(3))
        fast.run()
    assert_holds_batches(fast, 3)
