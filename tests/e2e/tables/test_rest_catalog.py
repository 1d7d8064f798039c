"""`podium serve` as an Iceberg REST catalog, request by request."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.podium import Project
from support.server import Server

V1 = "/iceberg/v1"
SCHEMA = {
    "type": "struct",
    "fields": [
        {"id": 7, "name": "tags", "required": False, "type": "string"},
        {"id": 0, "name": "id", "required": True, "type": "long"},
    ],
    "identifier-field-ids": [0],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rest"), "catalog: {allow_writes: [gold.open]}")
    project.model("gold.closed", "SELECT 1 AS one")
    project.model("gold.open", "SELECT 1 AS one")
    with Server(project, interval="1h") as started:
        started.post(f"{V1}/namespaces", {"namespace": ["mine"]})
        yield started


def table_path(name):
    space, table = name.split(".")
    return f"{V1}/namespaces/{space}/tables/{table}"


def identifier(name):
    space, table = name.split(".")
    return {"namespace": [space], "name": table}


def create(server, table, space="mine", status=200, **request):
    body = {"name": table, "schema": SCHEMA} | request
    return server.post(f"{V1}/namespaces/{space}/tables", body, status=status).json()


def setting(**properties):
    return {"requirements": [], "updates": [{"action": "set-properties", "updates": properties}]}


def properties_of(server, name):
    return server.get(table_path(name)).json()["metadata"]["properties"]


def folder_of(table):
    return Path(table["metadata"]["location"].removeprefix("file://"))


def test_a_new_tables_fields_are_numbered_afresh(server):
    spec = {"fields": [{"source-id": 0, "name": "b", "transform": "bucket[4]"}]}
    metadata = create(server, "numbered", **{"partition-spec": spec})["metadata"]
    [schema] = metadata["schemas"]
    assert [field["id"] for field in schema["fields"]] == [1, 2]
    assert schema["identifier-field-ids"] == [2]
    assert metadata["partition-specs"][0]["fields"] == [
        {"source-id": 2, "field-id": 1000, "name": "b", "transform": "bucket[4]"}
    ]
    assert create(server, "numbered", status=409)["error"]["type"] == "AlreadyExistsException"


def test_a_staged_table_is_not_registered(server):
    assert "metadata-location" not in create(server, "staged", **{"stage-create": True})
    server.request("HEAD", table_path("mine.staged"), status=404)


def test_every_kind_of_write_to_the_pipeline_is_refused(server):
    before = server.get(table_path("gold.closed")).json()
    create(server, "bystander")
    change = setting(a="b")
    moves = [("gold.closed", "mine.taken"), ("mine.bystander", "gold.given")]
    for path, body in [
        (table_path("gold.closed"), change),
        (f"{V1}/namespaces/gold/tables", {"name": "new", "schema": SCHEMA}),
        (f"{V1}/namespaces/gold/register", {"name": "new"} | before),
        (f"{V1}/namespaces/gold/properties", {"updates": {"a": "b"}}),
        (f"{V1}/namespaces", {"namespace": ["Silver"]}),
        (
            f"{V1}/transactions/commit",
            {"table-changes": [change | {"identifier": identifier("gold.closed")}]},
        ),
        *[
            (f"{V1}/tables/rename", {"source": identifier(a), "destination": identifier(b)})
            for a, b in moves
        ],
    ]:
        assert "pipeline" in server.post(path, body, status=403).json()["error"]["message"]
    server.request("DELETE", table_path("gold.closed"), status=403)
    assert server.get(table_path("gold.closed")).json() == before

    server.post(table_path("gold.open"), change)
    assert properties_of(server, "gold.open")["a"] == "b"


def test_another_name_for_a_pipeline_table_cannot_harm_it(server):
    location = server.get(table_path("gold.closed")).json()["metadata-location"]
    server.post(f"{V1}/namespaces/mine/register", {"name": "alias", "metadata-location": location})
    server.post(table_path("mine.alias"), setting(a="b"), status=403)
    server.request("DELETE", table_path("mine.alias") + "?purgeRequested=true", status=204)
    assert server.project.column("FROM gold.closed") == [1]


@pytest.mark.parametrize(
    "place", ["../outside/t", "lake/gold/t", "lake/mine/../gold/t", "lake/mine"]
)
def test_a_table_stays_in_a_folder_of_its_own(server, place):
    create(server, "placed", status=403, location=f"file://{server.project.folder}/{place}")


def test_a_purge_removes_one_tables_files(server):
    first = create(server, "twice")
    move = {"source": identifier("mine.twice"), "destination": identifier("mine.renamed")}
    server.post(f"{V1}/tables/rename", move, status=204)
    second = create(server, "twice")
    server.request("DELETE", table_path("mine.twice") + "?purgeRequested=true", status=204)
    assert not list(folder_of(second).rglob("*.json"))
    server.request("DELETE", table_path("mine.renamed"), status=204)
    assert len(list(folder_of(first).rglob("*.json"))) == 1


def test_a_transaction_changes_all_of_its_tables_or_none(server):
    names = ["mine.left", "mine.right"]
    tables = [create(server, name.split(".")[1]) for name in names]
    changes = [setting(a="b") | {"identifier": identifier(name)} for name in names]
    for schema_id, status, value in [(5, 409, None), (0, 204, "b")]:
        changes[1]["requirements"] = [
            {"type": "assert-current-schema-id", "current-schema-id": schema_id}
        ]
        server.post(f"{V1}/transactions/commit", {"table-changes": changes}, status=status)
        assert [properties_of(server, name).get("a") for name in names] == [value] * 2
    assert len(list(folder_of(tables[0]).rglob("*.json"))) == 2


def test_commits_at_the_same_time_all_land(server):
    create(server, "busy")
    keys = [f"key{number}" for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda key: server.post(table_path("mine.busy"), setting(**{key: "x"})), keys)
        )
    assert set(properties_of(server, "mine.busy")) == set(keys)


def test_bad_commits_change_nothing(server):
    before = create(server, "steady")
    updates = [
        {"action": "dance"},
        {"action": "set-properties", "updates": {"a": 1}},
        {"action": "set-current-schema", "schema-id": 9},
        {"action": "remove-schemas", "schema-ids": [0]},
        {"action": "upgrade-format-version", "format-version": 1},
        {"action": "assign-uuid", "uuid": "other"},
        {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 1},
        {"action": "add-snapshot", "snapshot": {"snapshot-id": 1, "timestamp-ms": 1}},
    ]
    bodies = [b"{", b"[" * 100_000, [], {"requirements": [{"type": "assert-luck"}], "updates": []}]
    for body in bodies + [{"requirements": [], "updates": [update]} for update in updates]:
        error = server.post(table_path("mine.steady"), body, status=400).json()["error"]
        assert (error["type"], error["code"]) == ("BadRequestException", 400)
    assert server.get(table_path("mine.steady")).json() == before


def test_nested_namespaces_and_their_properties(server):
    server.post(f"{V1}/namespaces", {"namespace": ["a", "b c"], "properties": {"x": "1"}})
    assert server.get(f"{V1}/namespaces?parent=a").json() == {"namespaces": [["a", "b c"]]}
    inner = f"{V1}/namespaces/a%1Fb%20c"
    changed = server.post(f"{inner}/properties", {"updates": {"y": "2"}, "removals": ["x", "z"]})
    assert changed.json() == {"updated": ["y"], "removed": ["x"], "missing": ["z"]}
    folder = f"file://{server.project.folder}/lake/a_b_c"
    assert server.get(inner).json()["properties"] == {"y": "2", "location": folder}
    server.request("DELETE", f"{V1}/namespaces/a", status=409)
    server.request("DELETE", inner, status=204)
    assert server.get(inner, status=404).json()["error"]["type"] == "NoSuchNamespaceException"


def test_a_read_only_server_only_reads(server):
    with Server(server.project, "--read-only") as reader:
        reader.get(table_path("gold.closed"))
        create(reader, "refused", status=403)


def test_a_model_that_names_a_missing_table_stops_the_run(project):
    project.configure("")
    project.model("gold.t", "SELECT 1\nFROM finance.rates")
    assert "models/gold/t.sql:2: unknown table `finance.rates`" in project.run(code=2).stderr
    assert not project.lake_files()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("lake: s3://", "must name a bucket"),
        ("lake: s3://id:s3cret@bucket/lake", "must name a bucket"),
        ("lake: s3://bucket/a*b", "a lake on S3 cannot have"),
        ("catalog: https://me:s3cret@host.invalid", "cannot hold a password"),
        ("catalog: {token: s3cret}", "`token` is for a REST catalog"),
        (
            "catalog: {url: 'https://host.invalid', token: s3cret, sigv4: {service: glue}}",
            "one way",
        ),
        ("catalog: {allow_writes: [mine.t]}", "the pipeline's own tables"),
    ],
)
def test_wrong_storage_settings(project, setting, cause):
    project.configure(setting)
    error = project.podium("tables", code=2).stderr
    assert cause in error
    assert "s3cret" not in error
