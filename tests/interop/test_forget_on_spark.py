"""Spark keeps erased people out as the embedded engine does."""

import pytest
from on_spark import Twins
from support.erasure import arrive, clickstream, hit, ids_in
from support.podium import Project

BY_MAIL = """\
  mails:
    from: bronze.events
    columns: {id: string, mail: string, user_id: {type: string, sql: lower(mail)}}
"""


@pytest.mark.long
def test_a_device_passes_on_and_a_computed_user_stays_out(tmp_path):
    plain = clickstream(Project(tmp_path / "plain"), BY_MAIL)
    twins = Twins(plain, tmp_path / "mixed")
    later = [hit("a2", 2, mail="AMY"), hit("b1", 2, "bob", "pc"), hit("b2", 3, None, "pc")]
    for project in twins:
        arrive(project, hit("a1", 1, "amy", "pc"))
        project.podium("forget", "amy", "--yes")
        project.land("events/later.jsonl", later)
    assert twins.run().tables["bronze.events"]["rows_filtered"] == 1
    assert ids_in(twins.mixed, "silver.events") == ["b1", "b2"]
