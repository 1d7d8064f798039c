"""Podium as a client of Iceberg's own REST catalog, which gateways here make more demanding."""

import json
from urllib.parse import parse_qs

import pyarrow as pa
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from engines import PyIceberg, assert_reads_every_table
from orders import age_lake, assert_holds_batches, batch, land, orders_project, start_run
from proxy import BadNetwork, Proxy, Reply
from pyiceberg.catalog.rest import RestCatalog
from stand_ins import json_reply, refusal
from support.shop import assert_matches_contract, contract_project, run_contract_step


def like_glue(request, forward):
    """A prefix, pages of one item, no multi-table commit and no staged creation."""
    if request.path.startswith("/v1/config"):
        assert request.path == "/v1/config?warehouse=my%20house"
        return json_reply(200, {"defaults": {}, "overrides": {"prefix": "catalogs/a%3Ab"}})
    if not request.path.startswith("/v1/catalogs/a%3Ab/") or "transactions" in request.path:
        return refusal(404, "no such route")
    if request.body and json.loads(request.body).get("stage-create"):
        return refusal(400, "stage-create is not supported")
    request.path, _, query = request.path.replace("/catalogs/a%3Ab", "").partition("?")
    reply = forward(request)
    if request.method == "GET" and request.path.endswith(("/namespaces", "/tables")):
        page = int(parse_qs(query).get("pageToken", [0])[0])
        key = "identifiers" if request.path.endswith("/tables") else "namespaces"
        items = json.loads(reply.body)[key]
        more = {"next-page-token": str(page + 1)} if page + 1 < len(items) else {}
        return json_reply(200, {key: items[page : page + 1]} | more)
    return reply


def glue_project(folder, proxy):
    return orders_project(folder, f"catalog: {{url: '{proxy.url}', warehouse: my house}}")


def test_the_contract_project(tmp_path, reference_catalog):
    project = contract_project(tmp_path)
    config = (tmp_path / "podium.yaml").read_text()
    project.write("podium.yaml", f"catalog: {reference_catalog}\n{config}")
    for step in (1, 2):
        run_contract_step(project, step)
    assert_matches_contract(project, 2, "silver.events")
    project.podium("verify")
    assert_reads_every_table(PyIceberg(catalog=RestCatalog("r", uri=reference_catalog)), project)


def test_changes_of_layout_drops_and_environments(tmp_path, reference_catalog):
    project = orders_project(tmp_path, f"catalog: {reference_catalog}")
    catalog = RestCatalog("r", uri=reference_catalog)
    land(project, 1)
    project.run()
    config = (tmp_path / "podium.yaml").read_text()
    for column, settings in [
        ("a", "partition: [a]"),
        ("b", "partition: [b]"),
        ("b", "partition: [], format_version: 3"),
    ]:
        project.model("gold.t", f"SELECT id AS {column}, amount FROM silver.orders")
        project.write("podium.yaml", f"{config}gold: {{t: {{{settings}}}}}")
        project.run()
        assert project.column(f"SELECT {column} FROM gold.t ORDER BY 1") == [0, 1]
        assert catalog.load_table("gold.t").schema().column_names == [column, "amount"]

    project.run("--env", "dev")
    assert_holds_batches(project, 1, "--env", "dev")
    project.write("podium.yaml", f"{config}gold: {{t: {{view: true}}}}")
    project.run()
    assert catalog.list_tables("gold") == [("gold", "total")]
    assert catalog.table_exists("env_dev__gold.t")
    assert not any("env_" in table["name"] for table in project.report("tables", "--all"))


def test_models_read_the_catalogs_other_tables(tmp_path, reference_catalog):
    catalog = RestCatalog("r", uri=reference_catalog)
    catalog.create_namespace("finance")
    rates = catalog.create_table("finance.rates", pa.schema({"rate": pa.int64()}))
    project = orders_project(tmp_path, f"catalog: {reference_catalog}")
    project.model("gold.rate", "SELECT max(rate) AS rate FROM finance.rates")
    for rate in (2, 3):
        rates.append(pa.table({"rate": [rate]}))
        project.run()
        assert project.column("FROM gold.rate") == [rate]


def crash_at_write(project, proxy, count):
    """Kills a run once its `count`-th write has landed. False if it made fewer."""
    writes = []

    def rule(request, forward):
        reply = like_glue(request, forward)
        if request.method == "POST" and reply.status == 200:
            writes.append(request)
            if len(writes) == count:
                return run.kill()
        return reply

    proxy.rule = rule
    with start_run(project) as run:
        errors = run.communicate()[1]
    proxy.rule = like_glue
    assert run.returncode in (0, -9), errors
    return run.returncode != 0


@pytest.mark.long
def test_a_crash_between_any_two_commits_is_mended(tmp_path, reference_catalog):
    together = """SELECT
        (SELECT count(*) FROM bronze.orders) / 3, (SELECT count(*) FROM ledger.orders),
        (SELECT count(*) FROM silver.orders) - 1, (SELECT count(*) FROM quarantine.orders)"""
    with Proxy(reference_catalog, like_glue) as proxy:
        project = glue_project(tmp_path, proxy)
        land(project, 1)
        # While the tables are being created, each crash follows the one before.
        while crash_at_write(project, proxy, 3):
            pass
        assert_holds_batches(project, 1)
        # The journal and two tables, for bronze and then for silver.
        for count in range(1, 7):
            land(project, count + 1)
            assert crash_at_write(project, proxy, count)
            [(bronze, ledger, silver, quarantine)] = project.rows(together)
            assert (bronze, silver) == (ledger, quarantine)
            project.run()
            assert_holds_batches(project, count + 1)
        project.podium("verify")


@pytest.mark.parametrize(("count", "table"), [(1, "gold.total"), (2, "ledger.orders")])
def test_another_engine_commits_after_a_crash(tmp_path, reference_catalog, count, table):
    """Before the leading table has changed, that voids the commit; after, it does not."""
    with Proxy(reference_catalog, like_glue) as proxy:
        project = glue_project(tmp_path, proxy)
        land(project, 1)
        project.run()
        land(project, 2)
        if table == "gold.total":
            project.run("--select", "+silver.orders")
        assert crash_at_write(project, proxy, count)
        theirs = RestCatalog("r", uri=reference_catalog).load_table(table)
        theirs.append(theirs.scan().to_arrow().slice(0, 0))
        land(project, 3)
        project.run()
        assert_holds_batches(project, 3)


def crash_before_the_ledger(folder, proxy, catalog):
    """Bronze has a longer 001.jsonl and its ledger does not. Gives the ledger, in PyIceberg."""
    project = glue_project(folder, proxy)
    project.write("landing/001.jsonl", batch(1))
    project.run()
    project.write("landing/001.jsonl", batch(1) + batch(2))
    assert crash_at_write(project, proxy, 2)
    return project, RestCatalog("r", uri=catalog).load_table("ledger.orders")


def test_a_half_done_commit_outlives_its_journal(tmp_path, reference_catalog):
    with Proxy(reference_catalog, like_glue) as proxy:
        project, _ = crash_before_the_ledger(tmp_path, proxy, reference_catalog)
        RestCatalog("r", uri=reference_catalog).drop_table("meta.commits")
        assert project.rows("SELECT records FROM ledger.orders") == [(6,)]
        project.run()
        assert_holds_batches(project, 2)


def test_rows_that_another_engine_adds_behind_the_journal_stay(tmp_path, reference_catalog):
    with Proxy(reference_catalog, like_glue) as proxy:
        project, theirs = crash_before_the_ledger(tmp_path, proxy, reference_catalog)
        rows = theirs.scan().to_arrow()
        theirs.append(rows.set_column(0, "file", pa.array(["theirs"])))
        project.run()
        assert_holds_batches(project, 2)
    rows = theirs.refresh().scan().to_arrow().to_pylist()
    assert sorted((row["file"], row["records"]) for row in rows) == [
        ("landing/001.jsonl", 6),
        ("theirs", 3),
    ]


@pytest.mark.filterwarnings("ignore:Merge on read is not yet supported")
def test_a_commit_that_cannot_be_merged_waits_for_a_rollback(tmp_path, reference_catalog):
    with Proxy(reference_catalog, like_glue) as proxy:
        project, theirs = crash_before_the_ledger(tmp_path, proxy, reference_catalog)
        before = theirs.current_snapshot().snapshot_id
        theirs.delete()
        after = theirs.current_snapshot().snapshot_id
        assert f"roll the table back to snapshot {before}" in project.run(code=1).stderr
        assert theirs.refresh().current_snapshot().snapshot_id == after
        theirs.manage_snapshots().rollback_to_snapshot(before).commit()
        project.run()
        assert_holds_batches(project, 2)


@pytest.mark.parametrize("hidden", ["/silver/tables/orders", "/silver/tables", "/namespaces"])
def test_vacuum_believes_no_404_and_no_empty_listing(tmp_path, reference_catalog, hidden):
    def hide(request, forward):
        if not request.path.endswith(hidden):
            return forward(request)
        is_load = hidden.endswith("orders")
        return Reply(404) if is_load else json_reply(200, {"namespaces": [], "identifiers": []})

    with Proxy(reference_catalog) as proxy:
        project = orders_project(tmp_path, f"catalog: {proxy.url}")
        land(project, 1)
        project.run()
        age_lake(project)
        files = set(tmp_path.glob("lake/**/*.parquet"))
        proxy.rule = hide
        project.podium("vacuum", "--yes", code=1 if hidden.endswith("orders") else 0)
    assert set(tmp_path.glob("lake/**/*.parquet")) == files


def test_a_journal_of_a_newer_format_is_refused(tmp_path, reference_catalog):
    def as_if_newer(request, forward):
        reply = forward(request)
        return Reply(reply.status, reply.body.replace(b'\\"format\\":1', b'\\"format\\":2'), {})

    project = orders_project(tmp_path, f"catalog: {reference_catalog}")
    land(project, 1)
    project.run()
    land(project, 2)
    before = project.lake_files()
    with Proxy(reference_catalog, as_if_newer) as proxy:
        project.edit("podium.yaml", reference_catalog, proxy.url)
        assert "meta.commits: a newer Podium wrote it, in format 2" in project.run(code=1).stderr
    assert project.lake_files() == before


def test_lost_requests_and_replies(tmp_path, reference_catalog):
    network = BadNetwork(seed=3, share=0.15)
    with Proxy(reference_catalog, network) as proxy:
        project = orders_project(tmp_path, f"catalog: {proxy.url}")
        for number in (1, 2):
            land(project, number)
            project.run()
        assert_holds_batches(project, 2)
    assert set(network.harms) == set(BadNetwork.HARMS)


@pytest.mark.parametrize("refused", ["meta", "bronze", "ledger"])
def test_a_refused_write_loses_nothing(tmp_path, reference_catalog, refused):
    def refuse(request, forward):
        is_refused = request.method == "POST" and f"/{refused}/" in request.path
        return refusal(403, "not yours") if is_refused else like_glue(request, forward)

    with Proxy(reference_catalog, like_glue) as proxy:
        project = glue_project(tmp_path, proxy)
        land(project, 1)
        project.run()
        land(project, 2)
        proxy.rule = refuse
        assert "not yours" in project.run(code=1).stderr
        proxy.rule = like_glue
        project.run()
        assert_holds_batches(project, 2)


def assert_signs_in(folder, catalog, rule, settings, env, wrong):
    """It works with `env`, and with `wrong` it says so without showing a secret."""
    with Proxy(catalog, rule) as proxy:
        project = orders_project(folder, f"catalog: {{url: '{proxy.url}', {settings}}}", env=env)
        land(project, 1)
        project.run()
        assert_holds_batches(project, 1)
        project.env |= wrong
        error = project.run(code=1).stderr
    assert "under `catalog`" in error
    assert "s3cret" not in error
    assert not any(b"s3cret" in path.read_bytes() for path in project.lake_files())


def test_a_bearer_token(tmp_path, reference_catalog):
    def rule(request, forward):
        sent = request.headers["authorization"]
        return forward(request) if sent == "Bearer s3cret" else refusal(401, f"who is {sent}?")

    env, wrong = {"T": "s3cret"}, {"T": "no-s3cret"}
    assert_signs_in(tmp_path, reference_catalog, rule, "token: '${T}'", env, wrong)


def test_oauth2_with_tokens_that_are_revoked(tmp_path, reference_catalog):
    uses = {}

    def rule(request, forward):
        if request.path == "/v1/oauth/tokens":
            if parse_qs(request.body.decode()) != {
                "grant_type": ["client_credentials"],
                "client_id": ["me"],
                "client_secret": ["s3cret&=+"],
                "scope": ["PRINCIPAL_ROLE:ALL"],
            }:
                return json_reply(400, {"error": "no", "error_description": request.body.decode()})
            token = f"s3cret{len(uses)}"
            uses[token] = 0
            return json_reply(200, {"access_token": token, "expires_in": 3600})
        token = request.headers["authorization"].removeprefix("Bearer ")
        uses[token] += 1
        return forward(request) if uses[token] <= 10 else refusal(401, "expired")

    settings = "oauth2: {client_id: me, client_secret: '${S}', scope: 'PRINCIPAL_ROLE:ALL'}"
    env, wrong = {"S": "s3cret&=+"}, {"S": "no+s3cret"}
    assert_signs_in(tmp_path, reference_catalog, rule, settings, env, wrong)
    assert max(uses.values()) == 11


def test_sigv4_as_botocore_computes_it(tmp_path, reference_catalog):
    signer = SigV4Auth(Credentials("id", "s3cret", "s3cret-token"), "glue", "eu-west-1")

    def rule(request, forward):
        sent = request.headers["authorization"]
        names = sent.split("SignedHeaders=")[1].split(",")[0].split(";")
        url = f"http://{request.headers['host']}{request.path}"
        headers = {name: request.headers[name] for name in names}
        expected = AWSRequest(request.method, url, headers, request.body)
        expected.context["timestamp"] = request.headers["x-amz-date"]
        canonical = signer.canonical_request(expected)
        signature = signer.signature(signer.string_to_sign(expected, canonical), expected)
        if sent.endswith(signature) and headers["x-amz-security-token"] == "s3cret-token":
            return like_glue(request, forward)
        return json_reply(403, {"message": canonical})

    env = {
        "AWS_ACCESS_KEY_ID": "id",
        "AWS_SECRET_ACCESS_KEY": "s3cret",
        "AWS_SESSION_TOKEN": "s3cret-token",
    }
    settings = "warehouse: my house, sigv4: {service: glue, region: eu-west-1}"
    wrong = {"AWS_SECRET_ACCESS_KEY": "no-s3cret"}
    assert_signs_in(tmp_path, reference_catalog, rule, settings, env, wrong)
