"""A file that changes its name or packing is no new arrival; a second delivery is."""

import gzip
import os
import shutil

import pytest
import zstandard
from support.shop import copy_of, silver_project


@pytest.fixture
def t(project):
    """Every arrival is a row of silver.t, so a file that is read twice shows."""
    silver_project(project, "columns: {id: long}")
    project.path = project.folder / "landing/t"
    return project


def lines(*ids):
    return "".join(f'{{"id": {id}}}\n' for id in ids).encode()


def put(project, name, content):
    return project.write(f"landing/t/{name}", content)


def append(path, content):
    with open(path, "ab") as file:
        file.write(content)


def repack(path, name, pack):
    path.with_name(name).write_bytes(pack(path.read_bytes()))
    path.unlink()


def ids_after_run(project):
    project.run()
    return project.column("SELECT id FROM silver.t ORDER BY id")


def set_on_source(project, setting):
    project.edit("podium.yaml", "landing/t/*,", f"landing/t/*, {setting},")


def test_renaming_moving_and_packing_add_nothing(t):
    files = [put(t, f"{name}.jsonl", lines(id)) for id, name in enumerate("abcde")]
    packed = put(t, "f.jsonl.gz", gzip.compress(lines(5)))
    t.run()
    files[0].rename(t.path / "other")
    (t.path / "done").mkdir()
    files[1].rename(t.path / "done/b.jsonl")
    repack(files[2], "c.jsonl.gz", gzip.compress)
    repack(files[3], "2026.zst", zstandard.compress)
    repack(files[4], "e-copied", bytes)
    repack(packed, "f.jsonl", gzip.decompress)
    assert ids_after_run(t) == [0, 1, 2, 3, 4, 5]
    append(t.path / "other", lines(6))
    assert ids_after_run(t) == [0, 1, 2, 3, 4, 5, 6]
    assert t.report("verify")["ok"]


def test_a_rotated_log_gives_only_its_last_lines(t):
    log = put(t, "app.log", lines(1))
    t.run()
    append(log, lines(2))
    first = log.rename(t.path / "app.log.1")
    put(t, "app.log", lines(3))
    assert ids_after_run(t) == [1, 2, 3]

    repack(first, "app.log.2.gz", gzip.compress)
    append(log, lines(4))
    shutil.copy(log, first)
    assert ids_after_run(t) == [1, 2, 3, 4]
    log.write_bytes(lines(5))
    assert ids_after_run(t) == [1, 2, 3, 4, 5]


def test_a_run_may_see_both_names_or_neither(t):
    plain, away = put(t, "a.jsonl", lines(1)), put(t, "b.jsonl", lines(2))
    t.run()
    whole = gzip.compress(lines(1))
    away = away.rename(t.folder / "b.jsonl")
    with open(t.path / "a.jsonl.gz", "wb", buffering=0) as packed:
        packed.write(whole[:12])
        assert ids_after_run(t) == [1, 2]
        packed.write(whole[12:])
    assert ids_after_run(t) == [1, 2]
    plain.unlink()
    away.rename(t.path / "back.jsonl")
    assert ids_after_run(t) == [1, 2]


def test_a_new_file_that_gzip_has_just_packed_is_read_once(t):
    plain, packed = put(t, "a.jsonl", lines(1)), put(t, "a.jsonl.gz", gzip.compress(lines(1)))
    for path in (plain, packed):
        os.utime(path, (1_700_000_000,) * 2)
    assert ids_after_run(t) == [1]


def test_equal_content_that_is_delivered_again_is_a_new_arrival(t):
    monday = put(t, "monday/export.jsonl", lines(1))
    t.run()
    tuesday = put(t, "tuesday/export.jsonl", lines(1))
    assert ids_after_run(t) == [1, 1]
    monday.unlink()
    tuesday.unlink()
    t.run()
    friday = put(t, "friday/export.jsonl", lines(1))
    assert ids_after_run(t) == [1, 1, 1]
    friday.write_bytes(lines(2))
    t.run()
    friday.write_bytes(lines(1))
    assert ids_after_run(t) == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(("old", "new"), [("day-9", "day-10"), ("monday", "tuesday")])
def test_the_next_export_is_new_even_as_an_equal_one_is_tidied_away(t, old, new):
    oldest = put(t, f"{old}.jsonl", lines(1))
    os.utime(oldest, (1_700_000_000,) * 2)
    t.run()
    oldest.unlink()
    put(t, f"{new}.jsonl", lines(1))
    assert ids_after_run(t) == [1, 1]


@pytest.mark.parametrize("name", ["old.jsonl", "new.jsonl"])
def test_exclude_knows_a_file_by_either_name(t, name):
    put(t, "good.jsonl", lines(1))
    old = put(t, "old.jsonl", lines(2))
    t.run()
    new = old.rename(t.path / "new.jsonl")
    append(new, lines(3))
    t.run()
    set_on_source(t, f"exclude: [landing/t/{name}]")
    assert ids_after_run(t) == [1]
    append(new.rename(t.path / "newer.jsonl"), lines(4))
    assert ids_after_run(t) == [1]
    t.edit("podium.yaml", f"exclude: [landing/t/{name}],", "")
    assert ids_after_run(t) == [1, 2, 3, 4]


def test_a_wildcard_in_exclude_spares_what_was_packed_after_it_was_read(t):
    set_on_source(t, 'exclude: ["*.gz"]')
    plain = put(t, "a.jsonl", lines(1))
    t.run()
    repack(plain, "a.jsonl.gz", gzip.compress)
    assert ids_after_run(t) == [1]


def test_new_settings_do_not_load_a_file_twice(t):
    touched, grown = put(t, "a.csv", "id,x\n1,NA\n"), put(t, "b.csv", "id,x\n2,NA\n")
    t.run()
    set_on_source(t, "nulls: [NA]")
    touched.touch()
    append(grown, b"3,NA\n")
    assert ids_after_run(t) == [1, 2, 3]
    assert t.column("SELECT _data ->> 'x' FROM bronze.t ORDER BY _batch_id") == ["NA", "NA", None]


def test_an_excluded_batch_is_read_again_under_new_settings_once_touched(t):
    path = put(t, "a.csv", "id^x\n1^y\n")
    t.run()
    set_on_source(t, 'delimiter: "^", exclude: [1]')
    path.touch()
    assert ids_after_run(t) == [1]


def test_a_file_that_is_being_written_over_is_not_taken_for_a_new_one(t):
    path = put(t, "a.jsonl", lines(1, 2))
    t.run()
    with open(path, "wb", buffering=0) as file:
        file.write(lines(1))
        t.run()
        file.write(lines(2, 3))
    assert ids_after_run(t) == [1, 2, 3]


@pytest.mark.parametrize(
    "edited",
    [(1, 3, 4), (2,), (2, 5, 6, 7), (9, 2, 3, 4), (9, 8, 7, 4)],
    ids=["cut", "one", "grown", "changed", "mostly-new"],
)
def test_an_edited_file_never_doubles_the_rows_of_a_table_without_a_key(t, edited):
    path = put(t, "a.jsonl", lines(1, 2, 3, 4))
    t.run()
    path.write_bytes(lines(*edited))
    put(t, "b.jsonl", lines(10))
    for _ in range(2):
        errors = t.run(code=1).stderr
        assert all(words in errors for words in ("a.jsonl", "`key`", "--mark-read", "`exclude`"))
        assert t.column("SELECT id FROM silver.t ORDER BY id") == [1, 2, 3, 4, 10]

    path.rename(t.path / "mended.jsonl")
    set_on_source(t, "exclude: [a.jsonl]")
    assert ids_after_run(t) == sorted([*edited, 10])


@pytest.mark.parametrize("name", ["a (1).jsonl", "a copy.jsonl", "a - Copy (2).jsonl"])
def test_a_second_download_never_doubles_the_rows_of_a_table_without_a_key(t, name):
    put(t, "a.jsonl", lines(1, 2))
    t.run()
    put(t, name, lines(1, 2))
    put(t, "a (3).jsonl", lines(3))
    assert "is named after landing/t/a.jsonl" in t.run(code=1).stderr
    t.run(code=1)
    t.run("--mark-read", f"landing/t/{name}")
    assert ids_after_run(t) == [1, 2, 3]


def test_a_rewritten_file_waits_if_bronze_has_dropped_what_it_may_repeat(project):
    silver_project(project, "columns: {id: long}", "event_time: at, retain: 2d")
    old, *recent = ({"id": day, "at": f"2026-05-{day:02}"} for day in (1, 19, 20))
    project.land("t/a.jsonl", [old])
    project.land("t/b.jsonl", recent)
    project.run()
    project.land("t/a.jsonl", [old | {"id": 2}, old])
    assert "may repeat records that `retain` has dropped" in project.run(code=1).stderr
    assert project.column("SELECT id FROM silver.t ORDER BY id") == [1, 19, 20]


def test_marking_an_edited_file_as_read_or_adding_a_key_settles_it(t):
    path = put(t, "a.jsonl", lines(1, 2, 3))
    t.run()
    path.write_bytes(lines(1, 3))
    t.run("--mark-read", "landing/t/a.jsonl")
    append(path, lines(4))
    assert ids_after_run(t) == [1, 2, 3, 4]

    path.write_bytes(lines(3, 4, 5))
    t.run(code=1)
    t.edit("podium.yaml", "columns:", "key: id, columns:")
    assert ids_after_run(t) == [1, 2, 3, 4, 5]


def test_deliveries_under_one_name_may_repeat_records_where_the_source_allows_it(t):
    path = put(t, "a.jsonl", lines(1, 2, 3))
    t.run()
    path.write_bytes(lines(2, 1))
    assert "`allow_repeats: true`" in t.run(code=1).stderr
    set_on_source(t, "allow_repeats: true")
    assert ids_after_run(t) == [1, 1, 2, 2, 3]
    path.write_bytes(lines(1, 4))
    assert ids_after_run(t) == [1, 1, 1, 2, 2, 3, 4]


def test_machines_that_share_a_lake_may_each_have_a_file_of_one_name(t, tmp_path):
    t.edit("podium.yaml", "bronze:", f"lake: {tmp_path / 'shared'}\nbronze:")
    machines = [copy_of(t, tmp_path / name) for name in ("one", "two", "three")]
    paths = [put(machine, "a.jsonl", lines(id)) for id, machine in enumerate(machines)]
    for machine in machines:
        machine.run()
    for machine in machines:
        assert ids_after_run(machine) == [0, 1, 2]
    append(paths[1], lines(3))
    for machine in reversed(machines):
        machine.run()
    assert ids_after_run(machines[1]) == [0, 1, 2, 3]


def test_an_edit_is_compared_with_the_file_of_its_own_machine(t, tmp_path):
    t.edit("podium.yaml", "bronze:", f"lake: {tmp_path / 'shared'}\nbronze:")
    one, two = (copy_of(t, tmp_path / name) for name in ("one", "two"))
    path = put(one, "a.jsonl", lines(1, 2, 3))
    put(two, "a.jsonl", lines(7))
    one.run()
    two.run()
    path.write_bytes(lines(1, 3))
    assert "--mark-read" in one.run(code=1).stderr
    assert one.column("SELECT id FROM silver.t ORDER BY id") == [1, 2, 3, 7]


@pytest.fixture
def prices(project):
    """Gives a function that renames a new file to landing/t/a.csv, and runs."""
    silver_project(project, "key: id, order_by: _arrival, columns: {id: long, price: long}")
    (project.folder / "landing/t").mkdir(parents=True, exist_ok=True)

    def deliver(rows):
        project.write("next.csv", "id,price\n" + rows).rename(project.folder / "landing/t/a.csv")
        project.run()

    return deliver


def test_a_delivery_after_an_empty_one_may_repeat_an_old_one(project, prices):
    for rows in ("1,10\n", "1,12\n", "", "1,10\n2,5\n"):
        prices(rows)
    assert project.rows("SELECT id, price FROM silver.t ORDER BY id") == [(1, 10), (2, 5)]


def test_a_file_that_is_moved_back_over_its_successor_arrives_again(project, prices):
    path = project.folder / "landing/t/a.csv"
    prices("1,10\n")
    backup = path.rename(project.folder / "backup.csv")
    prices("1,9999\n")
    backup.rename(path)
    project.run()
    assert project.rows("SELECT id, price FROM silver.t") == [(1, 10)]
