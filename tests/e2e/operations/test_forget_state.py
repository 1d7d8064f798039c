"""`forget` and the keyed state of models."""

import os
import shutil

import pytest
from support.lake_files import files_holding
from support.people import ADA, ADAS_PHONE, BOB, TABLET, event, people_project
from support.podium import any_order
from support.server import Server, wait_for
from support.shop import deliver, silver_project

# Each has to remember people: as groups, as values in a group, as a join's side, or in a partition.
MODELS = {
    "totals": "SELECT person_id, count(*) AS n FROM silver.events GROUP BY 1 ORDER BY 1 LIMIT 9",
    "visitors": "SELECT kind, count(DISTINCT person_id) AS n, min(person_id) AS first "
    "FROM silver.events GROUP BY ALL",
    "tiers": "SELECT tier, count(*) AS n, max(anonymous_id) AS device FROM silver.events "
    "LEFT JOIN silver.profiles USING (user_id) GROUP BY ALL",
    "previous": "SELECT event_id, lag(person_id) OVER (PARTITION BY kind ORDER BY event_time, "
    "event_id) AS person FROM silver.events",
}


@pytest.fixture
def shop(project):
    for name, sql in MODELS.items():
        project.model(f"gold.{name}", sql)
    return people_project(project)


def assert_models_hold(project):
    for model, sql in MODELS.items():
        assert any_order(project.rows(f"FROM gold.{model}")) == any_order(project.rows(sql))


def update(project, name, *events):
    project.land(f"events/{name}.jsonl", events)
    tables = project.run().tables
    for model in MODELS:
        assert "its update failed" not in tables[f"gold.{model}"]["reason"]
    assert_models_hold(project)
    return {tables[f"gold.{model}"]["action"] for model in MODELS}


def test_no_state_keeps_a_forgotten_person_or_brings_her_back(shop):
    shop.run("--env", "dev")
    assert update(shop, "3", event("again", 9, ADA, ADAS_PHONE)) == {"update"}
    # The search can see into the state, however that is encoded.
    holders = files_holding(shop, ADA)
    for folder in [".podium/index/gold.visitors/state/", ".podium/env/dev/index/gold.visitors/"]:
        assert any(name.startswith(folder) for name in holders), holders

    # An open file keeps its inode from being used again.
    old = [path.open("rb") for path in shop.folder.glob(".podium/**/index/**/*") if path.is_file()]
    shop.podium("forget", ADA, "--yes")
    links = [os.fstat(file.fileno()).st_nlink for file in old]
    for file in old:
        file.close()
    assert set(links) == {0}
    assert files_holding(shop, ADA, ADAS_PHONE) == []

    update(shop, "4", event("hers", 10, ADA), event("his", 10, BOB, TABLET))
    assert update(shop, "5", event("new", 11, "cy", "laptop")) == {"update"}
    assert files_holding(shop, ADA, ADAS_PHONE) == []


def test_a_server_that_has_the_state_open_does_not_write_her_back(shop):
    def take(name, user):
        shop.land(f"events/{name}.jsonl", [event(name, 9, user)])
        wait_for(lambda: shop.count(f"gold.previous WHERE event_id = '{name}'"))

    with Server(shop) as server:
        take("again", ADA)
        shop.podium("forget", ADA, "--yes")
        take("his", BOB)
        server.stop()
    assert files_holding(shop, ADA, ADAS_PHONE) == []
    update(shop, "last", event("new", 11, "cy", "laptop"))


def members(project, gold=""):
    table = "key: id, order_by: _arrival, person: id, columns: {id: string, s: string}"
    return silver_project(project, table, gold=gold)


def test_the_reason_for_a_rebuild_does_not_keep_the_value_that_stopped_an_update(project):
    members(project).model("gold.numbers", "SELECT s::INT AS n FROM silver.t")
    deliver(project, {"id": BOB, "s": "1"})
    failed = deliver(project, {"id": ADA, "s": ADAS_PHONE}, code=1).tables["gold.numbers"]
    assert "its update failed" in failed["reason"]
    project.podium("forget", ADA, "--yes")
    assert files_holding(project, ADAS_PHONE) == []


def test_the_state_of_an_environment_whose_lake_was_deleted_goes_too(shop):
    shop.run("--env", "dev")
    shutil.rmtree(shop.folder / "lake/env/dev")
    shop.podium("forget", ADA, "--yes")
    assert files_holding(shop, ADA, ADAS_PHONE) == []


def test_an_erasure_that_was_cut_short_does_not_take_her_row_from_a_model_twice(project):
    members(project, "tiers: {checks: {known: s <> 'new'}}")
    project.model("gold.tiers", "SELECT s FROM silver.t")
    deliver(project, {"id": ADA, "s": "free"}, {"id": BOB, "s": "free"})
    deliver(project, {"id": "cy", "s": "new"}, code=3)
    # It stops at the environment: after the blocked model has lost her row, and before the purge.
    project.write("lake/env/dev/catalog.db", "damaged")
    project.podium("forget", ADA, "--yes", code=1)
    assert project.column("FROM gold.tiers") == ["free"]

    shutil.rmtree(project.folder / "lake/env")
    members(project).run()
    assert project.column("FROM gold.tiers ORDER BY s") == ["free", "new"]


def test_vacuum_leaves_no_state_with_a_replaced_row(project):
    sql = "SELECT count(DISTINCT s) AS n FROM silver.t"
    members(project).model("gold.kept", sql)
    project.model("gold.left", sql)
    deliver(project, {"id": ADA, "s": ADAS_PHONE}, {"id": BOB, "s": TABLET})
    (project.folder / "models/gold/left.sql").unlink()
    deliver(project, {"id": ADA, "s": TABLET})

    def holders():
        names = files_holding(project, ADAS_PHONE)
        return {name.split("/")[2] for name in names if name.startswith(".podium/index/gold.")}

    assert holders() == {"gold.kept", "gold.left"}
    project.podium("vacuum", "--yes")
    assert holders() == set()
    assert deliver(project, {"id": "cy", "s": "laptop"}).tables["gold.kept"]["action"] == "update"
    assert project.column("FROM gold.kept") == [2]
