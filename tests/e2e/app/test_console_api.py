"""The routes behind the console, and `serve --demo`."""

import re
from urllib.parse import quote

import pytest
from support.console_shop import event, make_shop
from support.podium import NOW, ROOT
from support.server import Server, wait_for

KINDS = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "null": type(None),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(make_shop(tmp_path_factory.mktemp("shop")), interval="1h") as started:
        yield started


def fits(value, schema):
    if "anyOf" in schema:
        return any(fits(value, each) for each in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    members = schema.get("properties", {}).items()
    return (
        isinstance(value, KINDS[schema["type"]])
        and all(name in value and fits(value[name], each) for name, each in members)
        and ("items" not in schema or all(fits(item, schema["items"]) for item in value))
    )


def table_status(server, name):
    return next(each for each in server.get("/v1/status").json()["tables"] if each["name"] == name)


def test_the_page_uses_only_documented_routes_and_they_answer_as_documented(server):
    documented = server.get("/openapi.json").json()["paths"]
    by_shape = {re.sub(r"\{\w+}", "{}", path): path for path in documented}
    source = "".join(path.read_text() for path in (ROOT / "web/src").rglob("*.ts*"))
    used = {re.sub(r"\$\{.*?}", "{}", path) for path in re.findall(r'["`](/v1/[^"`]*)', source)}
    assert len(used) > 15
    assert used <= by_shape.keys()

    values = {"table": "silver.events", "name": "events", "rule": "x", "id": "ada", "group": "user"}
    for path in (by_shape[shape] for shape in sorted(used)):
        if described := documented[path].get("get"):
            schema = described["responses"]["200"]["content"]["application/json"]["schema"]
            if not path.startswith("/v1/features"):
                assert fits(server.get(path.format(**values)).json(), schema), path


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("/v1/tables", ["tables"]),
        ("/v1/tables/silver.events", ["describe", "silver.events"]),
        ("/v1/tables/silver.events/history", ["history", "silver.events"]),
        ("/v1/lineage", ["lineage"]),
        ("/v1/health", ["health", "--now", NOW]),
    ],
)
def test_reports_equal_the_commands(server, path, command):
    assert server.get(path).json() == server.project.report(*command)


def test_files_add_up_to_what_is_on_disk(server):
    files = server.get("/v1/tables/silver.events/files").json()
    data = server.project.folder / "lake/silver/events/data"
    assert [(each["partition"], each["rows"], each["bytes"]) for each in files["partitions"]] == [
        (folder, rows, sum(path.stat().st_size for path in (data / folder).iterdir()))
        for folder, rows in [("event_time_day=2026-05-29", 1), ("event_time_day=2026-05-30", 5)]
    ]
    assert files["sizes"][0] == {"below_bytes": 10_000, "files": 2}


@pytest.mark.parametrize(
    ("typed", "person", "events"),
    [
        ("ada", "ada", 3),
        ("phone", "ada", 3),
        ("anon:phone", "ada", 3),
        ("kiosk", "anon:kiosk", 3),
        ("x' OR '1'='1", "x' OR '1'='1", 0),
    ],
)
def test_any_of_a_persons_ids_finds_them(server, typed, person, events):
    found = server.get(f"/v1/people/{quote(typed)}").json()
    assert (found["person_id"], len(found["timelines"][0]["values"])) == (person, events)


def test_bad_requests_say_what_is_wrong(server):
    assert "silver.events" in server.get("/v1/tables/silver.evnts", status=404).json()["message"]
    server.get("/v1/quarantine/nothing", status=404)
    for bytes_ in ("%ff", "a%00b"):
        assert "UTF-8" in server.get(f"/v1/people/{bytes_}", status=400).json()["message"]


def test_the_console_does_not_hold_back_vacuum(tmp_path):
    project = make_shop(tmp_path)
    with Server(project, interval="1h") as server:
        [old] = project.folder.glob("lake/gold/best/data/*.parquet")
        assert server.get("/v1/tables/gold.best/sample").json()["values"] == [[30.5]]
        server.collect(event("e10", "purchase", user="eve", item_id="novel", amount=50))
        project.run()
        project.podium("vacuum", "--retain", "0s", "--yes")
        assert not old.exists()


def test_lag_lasts_until_a_table_has_the_record(tmp_path):
    with Server(make_shop(tmp_path)) as server:
        server.collect(event("e10", "purchase", user="eve", item_id="novel", amount=5000))
        wait_for(lambda: table_status(server, "gold.revenue")["health"] == "blocked")
        assert table_status(server, "silver.events")["lag_seconds"] == 0
        blocked = table_status(server, "gold.revenue")
        assert blocked["last_run"]["checks"][0]["samples"] == [
            {"item_id": "novel", "revenue": 5000}
        ]
        assert table_status(server, "gold.best")["lag_seconds"] > blocked["lag_seconds"] > 0

        server.project.edit("podium.yaml", "revenue < 1000", "revenue < 9000")
        wait_for(lambda: table_status(server, "gold.best")["health"] == "ok")
        assert table_status(server, "gold.best")["lag_seconds"] == 0


def test_a_warnings_rows_go_when_their_person_is_forgotten(tmp_path):
    project = make_shop(tmp_path)
    warning = "{sql: \"user_id <> 'ada'\", severity: warn}"
    project.edit("podium.yaml", "    expect:", f"    checks: {{known: {warning}}}\n    expect:")
    with Server(project, interval="1h") as server:
        assert b'"ada"' in server.get("/v1/status").body
        project.podium("forget", "ada", "--yes")
        assert b'"ada"' not in server.get("/v1/status").body


def test_a_demo_makes_its_own_shop_and_everything_moves(project, tmp_path):
    project.env["TMPDIR"] = str(scratch := tmp_path / "tmp")
    scratch.mkdir()
    with Server(project, "--demo", now=None) as server:
        wait_for(lambda: table_status(server, "bronze.events")["events_per_second"] > 10)
        for table in ("silver.events", "gold.daily_revenue", "gold.user_features_realtime"):
            wait_for(lambda name=table: table_status(server, name)["rows_per_second"] > 0, table)
        assert "refuses" not in server.log()
        server.stop()
    assert list(scratch.iterdir()) == list(project.folder.iterdir()) == []


def test_a_demo_refuses_a_project_that_may_hold_real_events(tmp_path):
    project = make_shop(tmp_path)
    project.edit("podium.yaml", "[dev]", "[a-real-key]")
    assert "made-up events" in project.podium("serve", "--demo", "--port", 0, code=2).stderr
    assert project.lake_files() == []
