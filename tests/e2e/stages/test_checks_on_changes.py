"""Checks, `retain` and freshness read what changed, and answer as if they had read everything."""

import random

import duckdb
from support.lake_files import live_files
from support.podium import any_order
from support.shop import deliver, silver_project

FAMILY = """
bronze: {{p: {{files: landing/p/*}}, c: {{files: landing/c/*}}}}
silver:
  parents:
    from: bronze.p
    key: id
    order_by: _arrival
    deleted_when: gone
    columns: {{id: long, open: boolean, note: long, gone: boolean}}
  children:
    from: bronze.c
    key: id
    order_by: _arrival
    deleted_when: gone
    columns: {{id: long, parent: long, code: long, n: long, gone: boolean}}
    checks:
{checks}
"""

C, P = "silver.children", "silver.parents"
PREDICATES = [
    "n > 0",
    f"parent IN (SELECT id FROM {P})",
    f"parent IN (SELECT id FROM {P} WHERE open)",
    f"EXISTS (FROM {P} p WHERE p.id = parent AND p.open)",
    f"EXISTS (FROM {P} p WHERE p.id = parent AND to_json(p)::VARCHAR LIKE '%true%')",
    f"parent NOT IN (SELECT id FROM {P} WHERE NOT open)",
    f"parent < (SELECT count(*) FROM {P})",
    f"n < (SELECT min(n) + 8 FROM {C})",
]
QUERIES = [
    f"SELECT id, n - 1 AS less FROM {C} WHERE n < 0",
    f"SELECT c.id FROM {C} c ANTI JOIN {P} p ON p.id = c.parent",
    f"SELECT c.id FROM {P} p JOIN {C} c ON p.id = c.parent WHERE NOT p.open",
    f"SELECT p.id FROM {P} p ANTI JOIN {C} c ON p.id = c.parent WHERE p.id < 100",
    f"SELECT code FROM {C} GROUP BY code HAVING count(*) > 2",
    f"SELECT code, count(*) AS members FROM {C} GROUP BY ALL HAVING count(*) = 1",
    f"SELECT code FROM {C} GROUP BY ROLLUP (code) HAVING count(*) > 200",
    f"SELECT sum(n) AS total FROM {C} WHERE n < 0",
    f"SELECT DISTINCT n FROM {C} WHERE n < 0",
    f"SELECT id FROM {C} QUALIFY count(*) OVER (PARTITION BY code) > 2",
]


def family(project, checks, severity):
    lines = [f'      c{i}: {{sql: "{sql}", severity: {severity}}}' for i, sql in enumerate(checks)]
    project.configure(FAMILY.format(checks="\n".join(lines)))
    project.env["PODIUM_LEAST_INDEXED_ROWS"] = "0"
    return project


def parent(number, **more):
    return {"id": number, "open": True, "note": 0, "gone": False} | more


def child(number, **more):
    return {"id": number, "parent": number % 100, "code": number // 2, "n": 5, "gone": False} | more


def test_counts_and_samples_are_those_of_the_whole_table(project):
    """Each change is undone two runs later, so that checks keep coming back to passing."""
    family(project, PREDICATES + QUERIES, "warn")
    draw = random.Random(0)
    first = {"p": {n: parent(n) for n in range(100)}, "c": {n: child(n) for n in range(200)}}
    changes = [
        [("c", child(3, n=-1)), ("c", child(4, n=-1))],
        [("c", child(n, n=-2)) for n in range(10, 15)],
        [("c", child(21, gone=True))],
        [("c", child(30, gone=True)), ("c", child(130, gone=True))],
        [("c", child(500, code=20))],
        [("c", child(41, parent=777))],
        [("c", child(42, parent=None))],
        [("p", parent(50, gone=True))],
        [("p", parent(51, open=False))],
        [("p", parent(52, note=1))],
        [("p", parent(600)), ("c", child(43, parent=600))],
    ]
    draw.shuffle(changes)

    def undone(change):
        return [(t, first[t].get(row["id"], row | {"gone": True})) for t, row in change]

    steps = [[(t, row) for t in first for row in first[t].values()]]
    for one, other in zip(changes[::2], [*changes[1::2], []], strict=False):
        steps += [one, other, undone(one), undone(other)]
    state = {"p": {}, "c": {}}
    engine = duckdb.connect()
    engine.execute("CREATE SCHEMA silver")
    for number, step in enumerate(filter(None, steps)):
        for short, table in [("p", P), ("c", C)]:
            rows = [row for t, row in step if t == short]
            if not rows:
                continue
            project.land(f"{short}/{number:02}.jsonl", rows)
            state[short] |= {row["id"]: row for row in rows}
            live = [row for row in state[short].values() if not row["gone"]]
            path = project.land("../expected.jsonl", live)
            engine.execute(f"CREATE OR REPLACE TABLE {table} AS FROM '{path.resolve()}'")
        results = project.run().tables[C]["checks"]
        assert results
        for result in results:
            sql = (PREDICATES + QUERIES)[int(result["name"][1:])]
            found = engine.execute(sql if sql in QUERIES else f"FROM {C} WHERE NOT ({sql})")
            names = [column[0] for column in found.description]
            failing = any_order(dict(zip(names, row, strict=True)) for row in found.fetchall())
            assert result["failing_rows"] == len(failing), (number, sql)
            assert result["status"] == ("warned" if failing else "passed")
            samples = set(any_order(result["samples"]))
            assert len(samples) == min(len(failing), 3), (number, sql)
            assert samples <= set(failing), (number, sql)


def files_read(project, command):
    """The names of the data files that `command` finds in its statements."""
    project.env["PODIUM_TRACE_SQL"] = "1"
    trace = command().stderr
    del project.env["PODIUM_TRACE_SQL"]
    return {path.name for path in project.folder.glob("lake/**/*.parquet") if path.name in trace}


def names_of(project, table):
    return {file["file_path"].rsplit("/", 1)[-1] for file in live_files(project, table)}


def test_an_update_reads_neither_the_old_children_nor_the_other_parents(project):
    family(project, [*PREDICATES[:4], *QUERIES[:2], QUERIES[4]], "error")
    project.land("p/1.jsonl", map(parent, range(100)))
    project.land("c/1.jsonl", map(child, range(200)))
    project.run()
    old = names_of(project, C) | names_of(project, P)
    for number in (1000, 2000):  # The first makes the indexes.
        project.land(f"p/{number}.jsonl", [parent(number)])
        project.land(f"c/{number}.jsonl", [child(number, parent=number)])
        read = files_read(project, project.run)
    assert read
    assert not read & old

    project.land("c/3000.jsonl", [child(3000, code=7)])
    failed = [c for c in project.run(code=3).tables[C]["checks"] if c["status"] == "failed"]
    assert [(c["name"], c["samples"]) for c in failed] == [("c6", [{"code": 7}])]


def test_a_key_is_checked_against_the_rows_that_stay(project):
    table = "key: id, order_by: _arrival, columns: {id: long, code: long}"
    silver_project(project, table, gold="g: {key: code}").env["PODIUM_LEAST_INDEXED_ROWS"] = "0"
    project.model("gold.g", "SELECT id, code FROM silver.t")
    deliver(project, *({"id": n, "code": n} for n in range(30_000)))
    deliver(project, {"id": 1, "code": 2}, {"id": 2, "code": 1})

    def repeated(*records):
        [check] = deliver(project, *records, code=3).tables["gold.g"]["checks"]
        return [tuple(row.values()) for row in check["samples"]]

    assert repeated({"id": 3, "code": 5}, {"id": 4, "code": 5}) == [(5, 3)]
    project.run("--accept", "gold.g")
    deliver(project, {"id": 6, "code": -6})
    assert repeated({"id": 7, "code": 8}) == [(8, 2)]


def test_a_check_on_the_clock_sees_old_rows_again(project):
    silver_project(project, "columns: {due: date}, checks: {ahead: due > current_date}")
    deliver(project, {"due": "2026-06-05"})
    result = deliver(project, {"due": "2026-07-01"}, now="2026-06-10T00:00:00Z", code=3)
    assert result.tables["silver.t"]["checks"][0]["samples"] == [{"due": "2026-06-05"}]


def test_a_warning_counts_anew_after_a_rollback(project):
    silver_project(project, "columns: {n: long}, checks: {big: {sql: n > 0, severity: warn}}")
    deliver(project, {"n": -1})
    snapshot = project.report("describe", "silver.t")["snapshot_id"]
    deliver(project, {"n": -2})
    project.podium("rollback", "silver.t", snapshot)
    [check] = project.run("--resume").tables["silver.t"]["checks"]
    assert check["failing_rows"] == 2


def test_retain_and_freshness_read_only_the_newest_files(project):
    settings = (
        "time: ts, retain: 20d, freshness: 1h, partition: [day(ts)], columns: {ts: timestamp}"
    )
    silver_project(project, settings)
    rows = [{"ts": f"2026-05-{d:02}T{h:02}:00:00Z"} for d in range(1, 31) for h in range(24)]
    deliver(project, *rows, {"ts": "2031-01-01T00:00:00Z"})
    stored = names_of(project, "silver.t")
    assert (len(stored), project.count("silver.t")) == (22, 21 * 24 + 1)

    assert len(files_read(project, project.run) & stored) == 1
    late = {"ts": "2026-05-30T23:30:00Z"}
    assert len(files_read(project, lambda: deliver(project, late)) & stored) == 1
    health = project.report("health", "--now", "2026-06-01T00:00:00Z", code=None)
    assert [t["age_seconds"] for t in health["tables"] if t["name"] == "silver.t"] == [88_200]
