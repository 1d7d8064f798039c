"""Release 0.1.0 trusted `incremental`, stored no column types, and published no views."""

from pathlib import Path

import pytest

ARCHIVE = Path(__file__).with_name("stored") / "0.1.0.tar.xz"
pytestmark = pytest.mark.parametrize("stored", [ARCHIVE], ids=["0.1.0"], indirect=True)


def test_the_first_run_rebuilds_each_model_once(stored):
    now = stored.expected["stored"]["now"]
    first = stored.run("--select", "gold.by_kind", now=now).tables["gold.by_kind"]
    assert (first["action"], first["reason"]) == ("rebuild", "an earlier release built it")
    assert (
        stored.run("--select", "gold.by_kind", now=now).tables["gold.by_kind"]["action"] == "none"
    )


def test_its_views_answer_from_the_project_until_a_run_publishes_them(stored):
    stored.edit("podium.yaml", "gold:\n", "gold:\n  v: {view: true}\n")
    stored.model("gold.v", "SELECT 1 AS n")
    assert stored.column("FROM gold.v") == [1]
    stored.run("--select", "gold.by_kind", now=stored.expected["stored"]["now"])
    stored.model("gold.v", "SELECT 2 AS n")
    assert stored.column("FROM gold.v") == [1]
