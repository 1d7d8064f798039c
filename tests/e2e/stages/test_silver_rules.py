from decimal import Decimal

from support.shop import deliver, silver_project


def refusals(project):
    return project.rows("SELECT _offset, rule FROM quarantine.t ORDER BY _offset")


def test_each_kind_of_bad_row_is_quarantined_with_its_rule(project):
    silver_project(
        project,
        "key: id, where: \"kind <> 'ping'\", expect: {positive: n > 0}, columns: "
        "{id: long, n: int, kind: {type: string, values: [a, b]}, "
        "tag: {type: string, required: true}}",
    )
    good = {"id": 1, "n": 1, "kind": "a", "tag": "x"}
    report = deliver(
        project,
        good | {"n": -1},
        good,
        "{broken",
        good | {"n": 1.5},
        good | {"n": 2**31},
        good | {"id": None},
        good | {"tag": None},
        good | {"kind": "c"},
        {"kind": "ping"},
        good | {"kind": None},
        good | {"id": 2, "n": None},
    ).tables["silver.t"]
    assert refusals(project) == [
        (1, "positive"),
        (3, "parse"),
        (4, "cast:n"),
        (5, "cast:n"),
        (6, "required:id"),
        (7, "required:tag"),
        (8, "values:kind"),
    ]
    assert project.rows("SELECT id, n FROM silver.t ORDER BY id") == [(1, 1), (2, None)]
    assert (report["rows_in"], report["rows_filtered"], report["rows_duplicate"]) == (11, 2, 0)
    assert project.column("SELECT reason FROM quarantine.t WHERE _offset = 1") == [
        "`n > 0` does not hold: n = -1"
    ]


def test_sql_columns_see_bronze_and_earlier_columns_and_fail_one_row_at_a_time(project):
    project.configure("""
        bronze:
          t: {files: landing/t/*, event_id: id}
        silver:
          t:
            from: bronze.t
            columns:
              was: {type: string, sql: event_id}
              event_id: {type: long, sql: "event_id::INT * 2 -- doubled"}
              half: {type: long, sql: event_id / 4}
              price: {type: "decimal(5,2)", sql: "_data ->> 'price'"}
              tags: {type: list<int>, sql: "[event_id, half]"}
              file: {type: string, sql: _source_file}
    """)
    deliver(project, {"id": 2, "price": "1.005"}, {"id": "x"}, {"id": 3}, {"id": 4, "price": "?"})
    assert project.rows("FROM silver.t") == [
        ("2", 4, 1, Decimal("1.01"), [4, 1], "landing/t/001.jsonl")
    ]
    assert refusals(project) == [(2, "sql:event_id"), (3, "cast:half"), (4, "cast:price")]


def test_a_rule_that_raises_an_error_costs_only_its_row(project):
    silver_project(
        project, 'columns: {a: string}, where: "a[1]::INT > 0", expect: {e: "a::INT < 50"}'
    )
    deliver(project, {"a": "1"}, {"a": "x"}, {"a": "1x"}, {"a": "0"})
    assert project.column("FROM silver.t") == ["1"]
    assert refusals(project) == [(2, "where"), (3, "e")]


def test_a_few_errors_among_thousands_of_rows_cost_only_their_rows(project):
    silver_project(project, 'columns: {s: string}, where: "s::INT > 5", expect: {e: "s::INT < 9"}')
    texts = ["x" if n % 1000 == 7 else None if n % 3 == 0 else str(n % 10) for n in range(20_000)]
    deliver(project, *({"s": text} for text in texts))
    assert project.count("silver.t") == sum(text in ("6", "7", "8") for text in texts)
    assert project.count("quarantine.t") == sum(text in ("x", "9") for text in texts)


def test_lists_json_and_fallback_paths(project):
    silver_project(
        project,
        "columns: {v: list<list<double>>, extra: json, "
        "who: {type: string, from: [user.id, guest]}}",
    )
    many = [[n + 0.5] * 3 for n in range(3000)]
    deliver(
        project,
        {"v": many, "extra": {"a": [1]}, "user": {"id": 7}},
        {"v": [None, []], "guest": "g"},
    )
    assert project.rows("FROM silver.t ORDER BY who") == [
        (many, '{"a": [1]}', "7"),
        ([None, []], None, "g"),
    ]


def test_offsets_mean_the_same_under_any_machine_zone(project):
    """Two spellings of one instant land once each, on the same UTC day."""
    silver_project(
        project,
        "key: id, time: at, columns: {id: long, at: timestamp}",
        gold="days: {incremental: {by: day, from: silver.t}}",
    )
    project.model("gold.days", 'SELECT "at"::DATE AS day, count(*) AS n FROM silver.t GROUP BY 1')
    project.env = {"TZ": "America/Chicago"}
    deliver(project, {"id": 1, "at": "2025-02-28T18:19:14-06:00"})
    project.env = {"TZ": "Asia/Tokyo"}
    deliver(project, {"id": 2, "at": "2025-03-01T00:19:14Z"})
    assert project.column('SELECT "at" FROM silver.t') == ["2025-03-01T00:19:14Z"] * 2
    assert project.rows("FROM gold.days") == [("2025-03-01", 2)]


def test_names_paths_and_values_stay_text(tmp_path, project):
    hostile = "x\"'); DROP TABLE t; -- {0}"
    quoted = "'" + hostile.replace("'", "''") + "'"
    project.folder = tmp_path / "it's [a] *folder* ?=%41"
    silver_project(
        project,
        f"key: {quoted}, partition: [select], columns: {{{quoted}: string, "
        f"select: {{type: string, values: [{quoted}, ../..]}}, "
        f"rowid: long, file_row_number: long}}",
    )
    rows = [(hostile, hostile, 7, 8), ("\0", "../..", 1, 2)]
    records = [
        dict(zip([hostile, "select", "rowid", "file_row_number"], r, strict=True)) for r in rows
    ]
    project.land(f"t/{hostile}.jsonl", records)
    project.run()
    assert deliver(project, *records).tables["silver.t"]["rows_duplicate"] == 2
    assert project.rows("FROM silver.t ORDER BY 3 DESC") == rows
    assert len(project.report("trace", "silver.t", hostile)["records"]) == 2
