import os
import pty
import subprocess

import duckdb
import pytest
from support.podium import BINARY, Project
from support.shop import contract_project, deliver, run_contract_step, silver_project

MODEL = "models/gold/g.sql"
VALUES = (
    "SELECT 12.50 AS d, MAP {'k': [1]} AS m, TIMESTAMPTZ '2026-05-01 09:00:00.5+02' AS t, "
    "'=a,\"b\"' || chr(27) AS s, '' AS e, NULL AS n, -1 AS i"
)


@pytest.fixture
def small(project):
    return silver_project(project, "key: id, columns: {id: long}")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = contract_project(tmp_path_factory.mktemp("shop"))
    for step in (1, 2, 3):
        run_contract_step(project, step)
    return project


@pytest.mark.parametrize("template", ["shop", "orders"])
def test_a_template_runs_cleanly_and_its_suggested_query_works(project, template):
    made = project.podium("init", "my shop", "--template", template).stderr
    project = Project(project.folder / "my shop")
    result = project.podium("run")
    assert "warning" not in result.stderr
    assert all(
        table["rows"] != 0 for table in project.report("tables") if table["name"].startswith("gold")
    )
    assert project.report("verify")["ok"]
    suggested = made.splitlines()[-1].replace("podium", str(BINARY), 1)
    assert subprocess.check_output(suggested, shell=True, cwd=project.folder).count(b"\n") > 2
    assert "already" in project.podium("init", code=2).stderr


def test_init_from_a_parquet_file_gives_a_working_project(project, tmp_path):
    duckdb.sql(
        "SELECT range AS \"Order ID\", '007' AS code, "
        "DATE '2026-01-01' + range::INT AS sold FROM range(50)"
    ).write_parquet(str(tmp_path / "My Sales.parquet"))
    project.podium("init", "--from", tmp_path / "My Sales.parquet")
    project.run()
    assert project.sql("FROM silver.my_sales WHERE order_id = 1") == [
        {"order_id": 1, "code": "007", "sold": "2026-01-02"}
    ]


def test_it_runs_from_any_folder_with_an_empty_environment(small):
    deliver(small, {"id": 1})
    command = [BINARY, "-C", small.folder, "sql", "FROM silver.t", "--format", "csv"]
    assert subprocess.check_output(command, cwd="/", env={}) == b"id\n1\n"
    assert small.podium("--version").stdout.startswith("podium 0.")
    assert "--full-refresh" in small.podium("run", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--format", "jsonl"], '{"d":12.50,"m":{"k":[1]},"t":"2026-05-01T07:00:00.500Z","s":"=a,\\"b\\"\\u001b","e":"","n":null,"i":-1}\n'),  # noqa: E501
        (["--format", "csv"], 'd,m,t,s,e,n,i\n12.50,"{""k"":[1]}",2026-05-01T07:00:00.500Z,"=a,""b""\x1b","",,-1\n'),  # noqa: E501
        (["--format", "csv", "--escape-formulas"], 'd,m,t,s,e,n,i\n12.50,"{""k"":[1]}",2026-05-01T07:00:00.500Z,"\'=a,""b""\x1b","",,-1\n'),  # noqa: E501
    ],
)  # fmt: skip
def test_sql_formats(small, arguments, expected):
    assert small.podium("sql", VALUES, *arguments).stdout == expected


def test_sql_shows_json_as_json_beside_a_column_that_is_cast(small):
    shown = small.podium("sql", "SELECT '[1]'::JSON AS j, INTERVAL 1 DAY AS i", "--format", "jsonl")
    assert shown.stdout == '{"j":[1],"i":"1 day"}\n'


def test_sql_as_a_table_spells_out_control_characters(small):
    assert small.podium("sql", "SELECT '日本' || chr(27) AS s, 5 AS count").stdout == (
        "s         count\n────────  ─────\n日本\\x1B      5\n"
    )


def test_sql_as_parquet(small):
    small.podium("sql", "SELECT sum(range) AS n FROM range(5);", "--out", "out.parquet")
    piped = subprocess.check_output(
        [BINARY, "sql", "SELECT 10 AS n", "--format", "parquet"], cwd=small.folder
    )
    small.write("piped.parquet", piped)
    assert duckdb.sql(f"FROM '{small.folder}/*.parquet'").fetchall() == [(10,), (10,)]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["rn"], 2, "error: unknown command `rn`\n  hint: did you mean `run`?\n"),
        (
            ["run", "--dryrun"],
            2,
            "error: unknown option `--dryrun`\n  hint: did you mean `--dry-run`?\n",
        ),
        (["run", "--now", "noon"], 2, "error: --now: `noon` is not a time\n"),
        (["-C", "/", "run"], 2, "podium.yaml"),
        (["describe", "t"], 2, "say which: bronze.t, quarantine.t, silver.t"),
        (
            ["sql", "FROM silver.u"],
            1,
            "error: there is no table `silver.u`\n  hint: did you mean `silver.t`?\n",
        ),
        (["sql", "SELECT di FROM silver.t"], 1, '"di" not found'),
        (["sql", "SELEC 1"], 1, "error: syntax error"),
        (["sql", "CREATE TABLE x (a INT)"], 2, "only queries can run here"),
        (["sql", "DELETE FROM silver.t"], 2, "only queries can run here"),
        (["trace", "silver.t", "2"], 1, "no record of silver.t has the key 2"),
    ],
)
def test_a_wrong_command_says_why(small, arguments, code, message):
    deliver(small, {"id": 1})
    result = small.podium(*arguments, code=code)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (MODEL, "SELECT 'é', -- é\n id,\n di\nFROM silver.t", ':3: Referenced column "di"'),
        (MODEL, "SELECT 'éééééé',\n1 1\nFROM silver.t", ":2: syntax error"),
        (MODEL, "SELECT id, id FROM silver.t", ":1: the column name `id` is used twice"),
        ("podium.yaml", "expect: {e: di > 0}", ':6: Referenced column "di"'),
        ("podium.yaml", "where: id + 1", ":6: `id + 1` gives BIGINT, not true or false"),
        ("podium.yaml", "where: sum(id) > 1", ":6: this must give one value from one row"),
        ("podium.yaml", "checks: {c: di > 0}", ':6: Referenced column "di"'),
        ("podium.yaml", "partition: [day(id)]", ":6: cannot partition by day of `id`"),
        ("podium.yaml", "kye: id", ":6: unknown key `kye`"),
    ],
)
def test_a_wrong_project_names_file_and_line_and_writes_nothing(project, file, text, message):
    config = "bronze: {t: {files: landing/*}}\nsilver:\n  t:\n"
    config += "    from: bronze.t\n    columns: {id: long}\n    "
    project.write("podium.yaml", config)
    project.write(file, config + text if file == "podium.yaml" else text)
    project.land("a.jsonl", [{"id": 1}])
    assert f"error: {file}{message}" in project.run(code=2).stderr
    assert not (project.folder / "lake").exists()


def test_the_lake_stays_readable_while_a_model_is_broken(small):
    deliver(small, {"id": 1})
    small.model("gold.g", "SELEC")
    assert small.count("silver.t") == 1
    assert "silver.t" in small.podium("tables").stdout


def test_a_terminal_gets_progress_bars_and_a_closing_table(small):
    small.land("t/a.jsonl", [{"id": 1}, {"id": 1}, "broken"])
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, "run"], cwd=small.folder, stderr=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # How Linux says that the other end has closed.
            os.close(ours)
    bars, closing = shown.decode().rsplit("\x1b[K", 1)
    assert "silver.t" in bars
    assert "%" in bars
    lines = [line.split() for line in closing.splitlines()]
    assert lines[0] == ["table", "result", "in", "written", "duplicate", "quarantined", "time"]
    assert lines[3][:6] == ["silver.t", "created", "3", "1", "1", "1"]


def test_tables_and_history(shop):
    tables = {table["name"]: table for table in shop.report("tables")}
    assert (tables["bronze.events"]["rows"], tables["silver.events"]["rows"]) == (22, 16)
    assert tables["silver.events"]["location"] == f"file://{shop.folder}/lake/silver/events"
    assert "ledger.events" not in tables
    assert [entry["rows_added"] for entry in shop.report("history", "bronze.events")] == [10, 7, 5]


def test_lineage(shop):
    assert shop.podium("lineage", "daily_revenue").stdout.splitlines()[-2:] == [
        "silver.events       ← bronze.events, silver.items",
        "gold.daily_revenue  ← silver.events",
    ]
    assert {"from": "silver.items", "to": "silver.events"} in shop.report("lineage")["edges"]
    assert (
        "  bronze_items --> silver_items\n" in shop.podium("lineage", "--format", "mermaid").stdout
    )


def test_trace_tells_each_records_fate_and_the_keys_links(shop):
    def fates(table, key):
        return [
            (r["source_file"][-7:], r["fate"]) for r in shop.report("trace", table, key)["records"]
        ]

    assert fates("silver.events", "e01") == [("1.jsonl", "kept"), ("2.jsonl", "duplicate")]
    assert fates("silver.events", "e07") == [("1.jsonl", "quarantined")]
    assert fates("silver.events", "e08") == [("1.jsonl", "quarantined"), ("3.jsonl", "kept")]
    assert [fate for _, fate in fates("silver.items", "kettle")] == ["kept"] * 3

    traced = shop.report("trace", "silver.events", "e06")
    assert [row["person_id"] for row in traced["rows"]] == ["u2"]
    assert [link["user_id"] for link in traced["links"]] == ["u1", "u2"]
    assert "gold.daily_revenue" in traced["downstream"]
    text = shop.podium("trace", "silver.events", "e01").stdout
    assert "→ duplicate: the first valid arrival wins: landing/events/1.jsonl:1" in text
    assert shop.report("trace", "gold.daily_revenue", "2026-05-01,books")["rows"][0]["buyers"] == 1
