"""`forget` and the keyed state of models."""

import os

from support.lake_files import files_holding
from support.people import ADA, ADAS_PHONE, BOB, TABLET, event, people_project
from support.podium import any_order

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


def state_files(project):
    return [path for path in project.folder.glob(".podium/**/state/**/*") if path.is_file()]


def update(project, name, *events):
    project.land(f"events/{name}.jsonl", events)
    tables = project.run().tables
    for model, sql in MODELS.items():
        assert "its update failed" not in tables[f"gold.{model}"]["reason"]
        assert any_order(project.rows(f"FROM gold.{model}")) == any_order(project.rows(sql))
    return {tables[f"gold.{model}"]["action"] for model in MODELS}


def test_no_state_keeps_a_forgotten_person_or_brings_her_back(project):
    for name, sql in MODELS.items():
        project.model(f"gold.{name}", sql)
    people_project(project)
    project.run("--env", "dev")
    assert update(project, "3", event("again", 9, ADA, ADAS_PHONE)) == {"update"}
    # The search can see into the state, however that is encoded.
    holders = files_holding(project, ADA)
    for folder in [".podium/index/gold.visitors/state/", ".podium/env/dev/index/gold.visitors/"]:
        assert any(name.startswith(folder) for name in holders), holders

    # An open file keeps its inode from being used again.
    old = [path.open("rb") for path in state_files(project)]
    project.podium("forget", ADA, "--yes")
    links = [os.fstat(file.fileno()).st_nlink for file in old]
    for file in old:
        file.close()
    assert set(links) == {0}
    assert files_holding(project, ADA, ADAS_PHONE) == []

    update(project, "4", event("hers", 10, ADA), event("his", 10, BOB, TABLET))
    assert update(project, "5", event("new", 11, "cy", "laptop")) == {"update"}
    assert files_holding(project, ADA, ADAS_PHONE) == []
