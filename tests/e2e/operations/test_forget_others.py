"""Erasure takes nothing of other people's, then or later."""

from support.erasure import arrive, clickstream, hit, hold, ids_in
from support.shop import deliver, silver_project

SHARED_SOURCE = """
bronze:
  t: {files: landing/t/*, event_time: at, retain: 7d}
silver:
  users:
    from: bronze.t
    key: id
    person: id
    where: kind = 'user'
    columns: {id: long, kind: string}
  items:
    from: bronze.t
    key: id
    person: none
    where: kind = 'item'
    columns: {id: long, kind: string}
"""


def owners(project):
    return project.rows("SELECT event_id, person_id FROM silver.events ORDER BY 1")


def test_a_device_passes_to_its_next_user(project):
    hers = [hit("a0", 9, None, "tablet"), hit("a1", 10, "amy", "tablet")]
    hers.append(hit("a2", 10, None, "tablet"))
    arrive(clickstream(project), *hers)
    project.podium("forget", "amy", "--yes")
    arrive(project, hit("rest-of-her-visit", 10, None, "tablet"))
    arrive(project, hit("b0", 10, None, "tablet"), hit("b1", 10, "bob", "tablet"))
    resent = [record | {"sent": "again"} for record in hers]
    arrive(project, hit("b2", 11, None, "tablet"), hit("hers-late", 8, None, "tablet"), *resent)
    assert owners(project) == [("b0", "bob"), ("b1", "bob"), ("b2", "bob")]

    project.podium("forget", "someone-else", "--yes")
    assert ids_in(project, "bronze.events") == ["b0", "b1", "b2"]


def test_the_next_user_may_browse_before_signing_in(project):
    arrive(clickstream(project), hit("a1", 10, "amy", "tablet"))
    project.podium("forget", "amy", "--yes")
    arrive(project, hit("b0", 15, None, "tablet"))
    arrive(project, hit("b1", 16, "bob", "tablet"))
    assert owners(project) == [("b0", "bob"), ("b1", "bob")]


def test_an_event_id_is_theirs_only_on_their_device(project):
    clickstream(project)
    arrive(project, hit("1", 1, None, "pc"), hit("2", 2, "amy", "pc"), hit("3", 3, "bob", "pc"))
    arrive(project, hit("1", 4, None, "phone"))
    project.podium("forget", "amy", "--yes")
    arrive(project, hit("2", 5, None, "phone"), hit("1", 1, None, "pc", sent="again"))
    assert owners(project) == [("1", "anon:phone"), ("2", "anon:phone"), ("3", "bob")]


def test_an_old_event_on_a_shared_device_stays_out_without_an_event_id(project):
    clickstream(project, source="retain: 7d")
    project.edit("podium.yaml", "    key: event_id\n", "")
    project.edit("podium.yaml", "      event_id: {type: string, from: id}\n", "")
    hers = hit("a0", 1, None, "pc")
    arrive(project, hers, hit("a1", 2, "amy", "pc"), *(hit("b", n, "bob", "pc") for n in (20, 21)))
    assert project.count("bronze.events") == 2
    project.podium("forget", "amy", "--yes")
    arrive(project, hers)
    assert project.column("SELECT person_id FROM silver.events") == ["bob", "bob"]


def test_what_stays_does_not_grow_with_their_events(project):
    events = [hit(f"e{n}", 1 + n % 9, "bot" if n % 2 else None, "d") for n in range(2000)]
    arrive(clickstream(project), *events, hit("last", 10, "bot", "d"))
    project.podium("forget", "bot", "--yes")
    assert project.column("SELECT kind FROM meta.forgotten ORDER BY 1") == ["device", "user"]
    assert arrive(project, *events).tables["bronze.events"]["rows_filtered"] == 2000


def test_a_short_id_is_not_taken_for_a_quantity_or_an_item(project):
    clickstream(project)
    project.model("gold.left", "SELECT event_id, qty, anonymous_id AS code FROM silver.events")
    broken = ['{"user": "bo", "qty": 1, "item": "al", "cut', '{"user": "al", "cut']
    theirs = [hit("a1", 1, "1"), hit("a2", 1, "al")]
    arrive(project, *theirs, hit("b1", 1, "bo", "al", qty=1), hit("no-ones", 1, qty=1), *broken)
    (project.folder / "models/gold/left.sql").unlink()
    hold(project, "silver.events")
    project.podium("forget", "1", "al", "--yes")
    assert ids_in(project, "silver.events") == ids_in(project, "gold.left") == ["b1", "no-ones"]
    assert project.column("SELECT _data FROM quarantine.events") == broken[:1]


def test_where_tells_a_user_from_an_item_with_the_same_number(project):
    def record(kind, id, day):
        return {"kind": kind, "id": id, "at": f"2026-05-{day:02}"}

    project.configure(SHARED_SOURCE)
    old = [record("user", 1, 1), record("item", 1, 1)]
    deliver(project, *old, record("user", 2, 20), record("item", 2, 21), record("user", 3, 21))
    project.podium("forget", "1", "2", "--yes")
    result = deliver(project, record("user", 2, 22), record("item", 2, 22))
    assert result.tables["bronze.t"]["rows_filtered"] == 1
    assert (ids_in(project, "silver.users"), ids_in(project, "silver.items")) == ([3], [1, 2])


def test_new_records_stay_out_when_sql_computes_the_user(project):
    columns = 'columns: {email: string, user_id: {type: string, sql: "lower(email)"}}'
    deliver(silver_project(project, columns), {"email": "Al@x.org"}, {"email": "Bo@x.org"})
    project.podium("forget", "al@x.org", "--yes")
    deliver(project, {"email": "AL@X.ORG"}, {"email": "BO@X.ORG"})
    assert project.column("SELECT email FROM silver.t ORDER BY 1") == ["BO@X.ORG", "Bo@x.org"]
    assert project.count("bronze.t") == 2


def test_ids_that_are_text_differ_by_their_leading_zeros(project):
    clickstream(project, "  sizes: {from: bronze.events, person: by, columns: {by: long}}\n")
    arrive(project, hit("a1", 1, "007"), hit("b1", 1, "7", by=7))
    project.podium("forget", "007", "--yes")
    assert ids_in(project, "silver.events") == ["b1"]
