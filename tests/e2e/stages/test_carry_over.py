"""Rebuilding a silver table that holds rows whose records bronze's `retain` has dropped."""

import os

import pytest
from support.forgery import edit_metadata
from support.shop import deliver, silver_project

SHORT = "event_time: at, retain: 3d"
COLUMNS = "columns: {id: long, n: int}"


def row(id, day, **more):
    return {"id": id, "at": f"2026-05-{day:02}T12:00:00Z"} | more


def outlived(project, table, *old_rows):
    """Bronze drops `old_rows`, and keeps rows 8 and 9."""
    silver_project(project, table, source=SHORT)
    deliver(project, *old_rows, row(8, 19, n=8), row(9, 20, n=9))
    assert project.count("bronze.t") == 2
    return project


def edit(project, old, new, *arguments, code=0):
    project.edit("podium.yaml", old, new)
    return project.run(*arguments, code=code)


def values(project, columns="id, n"):
    return project.rows(f"SELECT {columns} FROM silver.t ORDER BY ALL")


def stay_alone(metadata, operation):
    """As if another engine had made the last snapshot, and expired the others."""
    last = metadata["snapshots"][-1]
    last["summary"] = {"operation": operation}
    metadata["snapshots"] = [last]
    metadata["snapshot-log"] = metadata["snapshot-log"][-1:]


@pytest.mark.parametrize("key", ["", "key: id,", "key: _row_hash,", "key: id, order_by: _arrival,"])
def test_added_columns_come_and_widen(project, key):
    outlived(project, f"{key} on_new_field: add, {COLUMNS}", row(1, 1, n=1, size=7))
    deliver(project, row(2, 20, n=2, plan="pro", size=1.5))
    assert values(project, "id, size, plan")[:2] == [(1, 7, None), (2, 1.5, "pro")]
    deliver(project, row(3, 20, n=3, size="big"))
    assert deliver(project, row(4, 20, size=4)).tables["silver.t"]["action"] == "update"
    assert values(project, "id, size") == [
        *[(1, "7"), (2, "1.5"), (3, "big"), (4, "4")],
        *[(8, None), (9, None)],
    ]


def test_equal_rows_keep_their_number(project):
    old = [row(8, 1, n=8, extra=1), row(8, 2, n=8, extra=2)]
    outlived(project, f"on_new_field: add, {COLUMNS}", *old)
    deliver(project, row(8, 20, n=8, extra="x"))
    assert values(project, "id, extra") == [(8, "1"), (8, "2"), (8, "x"), (8, None), (9, None)]


def test_a_refused_field_can_be_ignored_or_declared(project):
    outlived(project, f"key: id, on_new_field: fail, {COLUMNS}", row(1, 1, n=1))
    deliver(project, row(2, 20, n=2, plan="pro", noise=1), code=3)
    project.edit("podium.yaml", "n: int", "n: int, plan: string")
    edit(project, "key: id", "key: id, ignore_fields: [noise]")
    assert values(project, "id, plan") == [(1, None), (2, "pro"), (8, None), (9, None)]


def test_a_table_that_recorded_no_definition_is_not_stuck(project):
    def as_by_the_first_release(metadata):
        for snapshot in metadata["snapshots"]:
            del snapshot["summary"]["podium.progress.definition-text"]

    outlived(project, f"on_new_field: fail, {COLUMNS}", row(1, 1, n=1))
    edit_metadata(project, "silver.t", as_by_the_first_release)
    deliver(project, row(2, 20, n=2, noise=1), code=3)
    edit(project, "on_new_field", "ignore_fields: [noise], on_new_field")
    assert values(project) == [(1, 1), (2, 2), (8, 8), (9, 9)]


@pytest.mark.parametrize("key", ["", "key: id,", "key: id, order_by: _arrival,"])
def test_a_login_that_only_the_links_tell_of_still_counts(project, key):
    def as_by_the_first_release(metadata):
        for snapshot in metadata["snapshots"]:
            del snapshot["summary"]["podium.progress.state-keys"]
            snapshot["summary"].pop("podium.progress.state-versions", None)

    columns = "columns: {id: long, at: timestamp, who: string, device: string}"
    table = f"{key} time: at, retain: 5d, identity: {{user: who, anonymous: device}}, {columns}"
    silver_project(project, table, source=SHORT)
    deliver(project, row(1, 1, who="ada", device="d"), row(8, 19, device="d"), row(9, 20))
    edit_metadata(project, "silver.t", as_by_the_first_release)
    assert deliver(project, row(2, 20)).tables["silver.t"]["action"] == "rebuild"
    assert values(project, "id, who") == [(2, None), (8, "ada"), (9, None)]
    assert project.rows("SELECT anonymous_id, user_id FROM identity.t") == [("d", "ada")]


def test_a_longer_retain_brings_back_the_rows_that_bronze_has(project):
    timed = "key: id, time: at, retain: 1d, columns: {id: long, at: timestamp}"
    silver_project(project, timed, source=SHORT)
    deliver(project, row(1, 1), row(2, 17), row(8, 19), row(9, 20))
    assert values(project, "id") == [(8,), (9,)]
    edit(project, "retain: 1d", "retain: 30d")
    deliver(project, row(1, 20))
    assert values(project, "id") == [(2,), (8,), (9,)]


def test_columns_are_renamed_widened_computed_and_dropped(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1, colour="red"))
    edit(project, "n: int", "m: {type: long, renamed_from: n}, twice: {type: long, sql: m * 2}")
    assert values(project, "id, m, twice") == [(1, 1, 2), (8, 8, 16), (9, 9, 18)]
    edit(project, "m * 2", "m * 3")
    assert values(project, "twice") == [(3,), (24,), (27,)]
    edit(project, "id: long", "id: long, colour: string", code=1)
    notes = project.run("--accept", "silver.t").tables["silver.t"]["notes"]
    assert any("carried over 1 row" in note and "no value for `colour`" in note for note in notes)
    edit(project, ", twice: {type: long, sql: m * 3}", "")
    assert values(project, "*") == [(1, None, 1), (8, None, 8), (9, None, 9)]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("n: int", "n: int, colour: string", "the value of `colour`"),
        ("n: int", "n: int, raw: {type: string, sql: _data ->> 'colour'}", "the value of `raw`"),
        ("n: int", "n: {type: int, from: [size, n]}", "the value of `n`"),
        ("key: id", "key: id, on_new_field: add", "the value of `colour`"),
        (", n: int", "", "takes the values of the column `n`"),
        ("n: int", "n: {type: int, sql: id * 2}", "takes the values of the column `n`"),
    ],
)
def test_no_value_is_lost_or_left_out_unless_accepted(project, old, new, named):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1, colour="red", size=5))
    refusal = edit(project, old, new, code=1).stderr
    assert named in refusal
    assert "--accept silver.t" in refusal
    assert values(project, "*") == [(1, 1), (8, 8), (9, 9)]
    project.run("--accept", "silver.t")
    assert values(project, "id") == [(1,), (8,), (9,)]


def test_an_edit_that_costs_no_value_needs_no_flag(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1))
    deliver(project, row(2, 20, n=2, plan="pro"))
    edit(project, "n: int", "plan: string")
    assert values(project, "*") == [(1, None), (2, "pro"), (8, None), (9, None)]


def test_a_loosened_rule_releases_rows_that_only_the_quarantine_has(project):
    rules = f"key: id, expect: {{small: n < 10}}, {COLUMNS}"
    outlived(project, rules, row(1, 1, n=1), row(2, 1, n=20), row(3, 1, n=300))
    edit(project, "n < 10", "n < 100")
    assert values(project) == [(1, 1), (2, 20), (8, 8), (9, 9)]
    assert project.column("SELECT _data ->> 'id' FROM quarantine.t") == ["3"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("key: id", "key: n", "`key` has changed"),
        ("key: id", "key: id, order_by: n", "`order_by` has changed"),
        ("key: id", "key: id, where: n > 0", "`where` has changed"),
        ("key: id", "key: id, expect: {large: n > 1}", "refuses 1 of them"),
        ("n: int", "n: {type: int, from: other}", "`n` is now read in another way"),
        ("n: int", "m: int", "`renamed_from: n`"),
        ("id: long", "id: int", "does not fit its new type"),
        ("on_new_field: add", "on_new_field: report", "the added column `size`"),
    ],
)
def test_an_edit_that_needs_the_records_stops_the_table(project, old, new, named):
    outlived(project, f"key: id, on_new_field: add, {COLUMNS}", row(2**40, 1, n=1, size=7))
    refusal = edit(project, old, new, code=1).stderr
    assert named in refusal
    assert "--accept silver.t" in refusal
    edit(project, new, old)
    assert values(project, "id, size") == [(8, None), (9, None), (2**40, 7)]


@pytest.mark.parametrize("order", ["", "order_by: _arrival,"])
def test_the_row_that_won_stays_the_winner(project, order):
    silver_project(project, f"key: id, {order} {COLUMNS}", source=SHORT)
    winner, loser = row(1, 1, n=1), row(1, 20, n=2)
    deliver(project, *([loser, winner] if order else [winner, loser]), row(8, 19, n=8))
    assert project.count("bronze.t") == 2
    edit(project, "key: id", "key: id, ignore_fields: [x]")
    assert values(project) == [(1, 1), (8, 8)]


@pytest.mark.parametrize("key", ["", "key: id,", "key: id, order_by: _arrival,"])
def test_a_completed_line_replaces_its_part(project, key):
    outlived(project, f"{key} {COLUMNS}", row(1, 1, n=1))
    start = "at,id,n\n2026-05-20,2,2\n2026-05-20,3,12"
    os.utime(project.write("landing/t/z.csv", start), (1e9, 1e9))
    project.run()
    assert (3, 12) in values(project)
    project.write("landing/t/z.csv", start + "34\n")
    project.run()
    assert values(project) == [(1, 1), (2, 2), (3, 1234), (8, 8), (9, 9)]


def test_a_completed_line_leaves_the_quarantine(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    start = '{"id": 2, "at": "2026-05-20", "n": 2}\n{"id": 3, "at'
    os.utime(project.write("landing/t/z.jsonl", start), (1e9, 1e9))
    project.run()
    assert project.count("quarantine.t") == 1
    project.write("landing/t/z.jsonl", start + '": "2026-05-20", "n": 3}\n')
    project.run()
    assert values(project, "id") == [(1,), (2,), (3,), (8,), (9,)]
    assert project.count("quarantine.t") == 0


@pytest.mark.parametrize("load", ["2", "002.jsonl"])
@pytest.mark.parametrize("order", ["", "order_by: _arrival,"])
def test_excluding_a_load_undoes_it(project, load, order):
    outlived(project, f"key: id, {order} {COLUMNS}", row(1, 1, n=1), row(2, 1, n=2))
    # It corrects a row, repeats one, and adds two, of which bronze drops one at once.
    deliver(project, row(1, 20, n=-1), row(2, 20, n=2), row(3, 20, n=3), row(4, 1, n=4))
    edit(project, "retain: 3d", f"retain: 3d, exclude: [{load}]")
    assert values(project) == [(1, 1), (2, 2), (8, 8), (9, 9)]


def test_excluding_records_that_are_gone_stops_the_table(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    project.podium("vacuum", "--yes", "--retain", "0s")
    refusal = edit(project, "retain: 3d", "retain: 3d, exclude: [001.jsonl]", code=1).stderr
    assert "dropped some of the records that `exclude` now names" in refusal
    project.run("--accept", "silver.t")
    assert values(project) == [(1, 1)]


@pytest.mark.parametrize("table", ["bronze.t", "silver.t", "state.t"])
def test_another_engine_compacts_and_expires(project, table):
    outlived(project, f"key: id, order_by: _arrival, {COLUMNS}", row(1, 1, n=1))
    edit_metadata(project, table, lambda metadata: stay_alone(metadata, "replace"))
    deliver(project, row(2, 20, n=2))
    assert values(project) == [(1, 1), (2, 2), (8, 8), (9, 9)]
    assert project.run().tables["silver.t"]["action"] == "none"


def test_another_engines_untraceable_change_stops_the_table(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    edit_metadata(project, "silver.t", lambda metadata: stay_alone(metadata, "overwrite"))
    assert "another engine's change" in project.run(code=1).stderr
    project.run("--accept", "silver.t")
    assert values(project) == [(1, 1), (8, 8), (9, 9)]


def test_old_rows_take_newly_copied_columns(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    project.model("silver.m", "SELECT 1 AS id, 5 AS c")
    project.edit("podium.yaml", "silver:", "silver:\n  m: {key: id}")
    edit(project, "key: id, col", "key: id, enrich: {from: silver.m, key: id, columns: [c]}, col")
    project.model("silver.m", "SELECT 1 AS id, 'five' AS c")
    project.run()
    assert values(project, "id, c") == [(1, "five"), (8, None), (9, None)]


def test_a_new_feature_group_gets_a_version_of_each_row(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    project.write(
        "podium.yaml",
        (project.folder / "podium.yaml")
        .read_text()
        .replace(
            "silver:",
            "silver:\n  e: {from: bronze.t, time: at, columns: {id: long, at: timestamp}}",
        )
        + "features: {g: {from: silver.e, entity: id, attributes: {from: silver.t, columns: [n]},"
        + ' values: {rows: {count: "*"}}}}',
    )
    project.run()
    received = "SELECT id, _received_at IS NOT NULL FROM state.t ORDER BY id"
    assert project.rows(received) == [(1, False), (8, True), (9, True)]


def test_another_source_does_not_replace_the_only_copy(project):
    outlived(project, f"key: id, {COLUMNS}", row(1, 1, n=1))
    project.edit("podium.yaml", "bronze:", "bronze:\n  u: {files: landing/u/*}")
    assert "only copy" in edit(project, "from: bronze.t", "from: bronze.u", code=1).stderr
    assert project.count("silver.t") == 3


@pytest.mark.parametrize("source", ["", SHORT])
def test_an_added_column_rounds_no_integer(project, source):
    silver_project(project, "on_new_field: add, columns: {id: long}", source=source)
    deliver(project, row(1, 1, n=2**53 + 1), row(8, 19), row(9, 20))
    deliver(project, row(2, 20, n=0.5))
    assert values(project)[:2] == [(1, str(2**53 + 1)), (2, "0.5")]


def test_fields_that_share_an_added_column_all_fit_it(project):
    silver_project(project, "on_new_field: add, columns: {id: long}")
    deliver(project, {"id": 1, "a": {"b": "text"}}, {"id": 2, "a_b": 2})
    assert values(project, "id, a_b") == [(1, "text"), (2, "2")]
