import json
import random
import shutil

import duckdb
import pytest
from support.podium import shared
from support.shop import deliver, silver_project

VERSIONED = "key: id, order_by: v, columns: {id: long, v: long, note: string}"


def test_a_key_sent_in_two_runs_is_one_row_also_after_a_rebuild(project):
    silver_project(project, "key: k, columns: {k: string, n: long}")
    deliver(project, {"k": "k", "n": 1})
    deliver(project, {"k": "k", "n": 2})
    assert project.rows("FROM silver.t") == [("k", 1)]
    assert project.run("--full-refresh").tables["silver.t"]["action"] == "rebuild"
    assert project.rows("FROM silver.t") == [("k", 1)]


@pytest.mark.parametrize(("key", "rows", "refused"), [("[a, b]", 0, 1), ("_row_hash", 1, 0)])
def test_a_null_in_a_compound_key_does_not_add_a_row_each_run(project, key, rows, refused):
    silver_project(project, f"key: {key}, columns: {{a: string, b: string}}")
    deliver(project, {"a": "b", "b": None})
    project.run()
    project.run()
    assert (project.count("silver.t"), project.count("quarantine.t")) == (rows, refused)


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_the_greatest_order_wins_and_a_tie_goes_to_the_later_arrival(project, mode):
    silver_project(project, f"write_mode: {mode}, partition: [note], {VERSIONED}")
    deliver(project, *({"id": n, "v": 5, "note": "first"} for n in range(1, 5)))
    deliver(
        project,
        {"id": 1, "v": 4, "note": "older"},
        {"id": 2, "v": 5, "note": "tie"},
        {"id": 3, "v": 7, "note": "newest"},
        {"id": 3, "v": 6, "note": "newer"},
    )
    assert project.column("SELECT note FROM silver.t ORDER BY id") == [
        "first",
        "tie",
        "newest",
        "first",
    ]
    assert project.report("describe", "silver.t")["delete_files"] == (mode == "merge-on-read")
    latest = project.report("history", "silver.t")[-1]
    assert (latest["rows_added"], latest["rows_removed"]) == (2, 2)


def test_a_late_row_does_not_undo_a_delete(project):
    silver_project(
        project,
        f"deleted_when: \"note = 'gone'\", expect: {{e: id < 0 OR note <> 'gone'}}, {VERSIONED}",
    )
    deliver(project, {"id": 1, "v": 1}, {"id": 2, "v": 5, "note": "gone"})
    deliver(project, {"id": 1, "v": 3, "note": "gone"}, {"id": 2, "v": 4})
    deliver(project, {"id": 1, "v": 2})
    assert project.count("silver.t") == project.count("quarantine.t") == 0
    deliver(project, {"id": 1, "v": 4})
    assert project.rows("SELECT id, v FROM silver.t") == [(1, 4)]


def test_many_small_upserts_keep_delete_files_and_index_runs_few(project):
    project.index_small_tables()
    silver_project(project, VERSIONED)
    deliver(project, *({"id": n, "v": 0} for n in range(1000)))
    for version in range(1, 31):
        deliver(
            project,
            {"id": version, "v": version},
            {"id": 500, "v": version},
            {"id": 600 + version, "v": 1},
        )
    assert project.rows("SELECT count(*), sum(v) FROM silver.t") == [(1000, 465 + 30 + 30)]
    assert project.report("describe", "silver.t")["delete_files"] < 8
    assert len([path for path in project.folder.glob(".podium/index/silver.t/*/*")]) < 12


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "removed": lambda path: shutil.rmtree(path.parent),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "flipped": flip_a_bit,
    "noise": lambda path: path.write_bytes(random.Random(1).randbytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_costs_no_rows(project, damage):
    project.index_small_tables()
    silver_project(project, VERSIONED)
    deliver(project, *({"id": n, "v": 0} for n in range(3000)))
    [run] = project.folder.glob(".podium/index/silver.t/*/*")
    DAMAGE[damage](run)
    deliver(project, *({"id": n, "v": 1} for n in range(3001)))
    assert project.rows("SELECT count(*), min(v) FROM silver.t") == [(3001, 1)]


def colliding_keys():
    """Two (long, long) keys with one hash, found by inverting the hash of the second part."""
    mask, factor = 2**64 - 1, 0xD6E8FEB86659FD93

    def hashed(*values):
        return duckdb.sql(f"SELECT hash({', '.join(f'({v})::BIGINT' for v in values)})").fetchone()[
            0
        ]

    value = hashed(1, 1) ^ hashed(2, 1) ^ hashed(1)
    for _ in range(2):
        value = (value ^ value >> 32) * pow(factor, -1, 2**64) & mask
    value ^= value >> 32
    keys = [(1, 1), (2, value - 2**64 if value >= 2**63 else value)]
    assert hashed(*keys[0]) == hashed(*keys[1])
    return keys


@pytest.mark.parametrize("together", [True, False])
def test_a_hash_collision_drops_no_row(project, together):
    project.index_small_tables()
    silver_project(project, "key: [a, b], columns: {a: long, b: long}")
    keys = colliding_keys()
    records = [{"a": a, "b": b} for a, b in keys]
    for batch in [records] if together else [records[:1], records[1:]]:
        deliver(project, *batch)
    assert project.rows("FROM silver.t ORDER BY a") == keys


@pytest.mark.parametrize("name", ["debezium-json.txt", "debezium-json-with-schema.txt"])
def test_debezium_envelopes_give_the_source_tables_last_state(project, name):
    lines = shared(f"data/json_debezium/{name}").read_text().splitlines()
    state = {}
    for event in (json.loads(line) for line in lines if line.startswith("{")):
        change = event.get("payload", event)
        if change["source"]["table"] == "products":
            row = change["after"] or change["before"]
            state[row["id"]] = change["after"] and row["name"]
    assert None in state.values()

    project.configure("""
        bronze:
          t: {files: landing/t/*}
        silver:
          t:
            from: bronze.t
            key: id
            order_by: _arrival
            where: source_table = 'products'
            deleted_when: op = 'd'
            columns:
              id: {type: long, from: [after.id, before.id, payload.after.id, payload.before.id]}
              name: {type: string, from: [after.name, payload.after.name], required: true}
              op: {type: string, from: [op, payload.op]}
              source_table: {type: string, from: [source.table, payload.source.table]}
    """)
    deliver(project, *lines[:-3])
    deliver(project, *lines[-3:])
    assert dict(project.rows("SELECT id, name FROM silver.t")) == {
        k: v for k, v in state.items() if v
    }
    assert project.rows("SELECT DISTINCT rule, count(*) FROM quarantine.t GROUP BY 1") == [
        ("parse", 16)
    ]


def test_debezium_dates_and_decimals(project):
    silver_project(project, 'columns: {day: date, price: {type: "decimal(8,2)", format: base64}}')
    deliver(project, {"day": 18460, "price": "BNI="}, {"day": -1, "price": "+y4="})
    assert project.rows("SELECT day, price::VARCHAR FROM silver.t ORDER BY 1") == [
        ("1969-12-31", "-12.34"),
        ("2020-07-17", "12.34"),
    ]


def test_debeziums_schema_gives_each_decimals_scale(project):
    """`EtaH` is 1234567, at scale 4. The schema does not say that the other two are base64."""
    text = shared("data/json_debezium/debezium-data-schema-include.json").read_text()
    silver_project(
        project,
        "columns: {id: {type: 'decimal(20,0)', from: payload.after.id, format: base64}, "
        'price: {type: "decimal(8,2)", from: payload.after.decimal_c}, '
        'big: {type: "decimal(20,0)", from: payload.after.big_un_c, format: base64}, '
        "day: {type: date, from: payload.after.date_c}}",
    )
    deliver(project, json.loads(text)["expected_snapshot"])
    assert project.rows("SELECT id, price::VARCHAR, big, day FROM silver.t") == [
        (1, "123.46", 2**64 - 1, "2020-07-17")
    ]


@pytest.mark.parametrize(
    ("kind", "older", "stored", "newer"),
    [
        ("int", -3, -2, 1),
        ("long", -(2**63), 2**62, 2**62 + 1),
        ("'decimal(12,2)'", "-0.01", "0.01", "0.02"),
        ("date", "1960-01-01", "1969-12-31", "1970-01-01"),
        ("timestamp", "2026-05-01 00:00:00", "2026-05-01 00:00:00.000001", "2026-05-02 00:00:00"),
    ],
)
def test_an_upsert_reads_no_stored_row(project, kind, older, stored, newer):
    columns = f"columns: {{id: string, v: {kind}, note: string}}"
    silver_project(project, f"key: id, order_by: v, {columns}")
    # These differ only in every eighth byte, so that many share DuckDB's hash.
    ids = [f"{a:08}{b:08}" for a in range(110) for b in range(110)]
    assert duckdb.execute("SELECT count(DISTINCT hash(id)) FROM unnest(?) t(id)", [ids]).fetchone()[
        0
    ] < len(ids)
    deliver(project, *({"id": key, "v": stored, "note": "first"} for key in ids[:11000]))
    changes = [(key, [older, stored, newer][n % 3]) for n, key in enumerate(ids[10700:])]
    project.env["PODIUM_TRACE_SQL"] = "1"
    result = deliver(project, *({"id": key, "v": v, "note": "second"} for key, v in changes))
    assert "silver/t/data" not in result.stderr
    assert not list(project.folder.glob(".podium/index/.rows/*"))
    replaced = [key for key, v in changes[:300] if v != older] + ids[11000:]
    assert project.column("SELECT id FROM silver.t WHERE note = 'second' ORDER BY id") == replaced
    assert project.count("silver.t") == len(ids)
