"""Lakes and source files on a real S3 server."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engines import Podium, bag
from lake_servers import KEY_ID, SECRET
from orders import assert_holds_batches, batch, land, orders_project
from proxy import BadNetwork, Downloads, Proxy, Reply
from pyiceberg.catalog.sql import SqlCatalog
from support.podium import Project, shared
from support.server import free_port
from support.shop import assert_matches_contract, contract_project


def on_s3(folder, bucket, **options):
    return orders_project(folder, f"lake: {bucket.url('lake')}", env=bucket.env, **options)


@pytest.mark.parametrize("share", [0, 0.06], ids=["direct", "bad network"])
def test_the_contract_project(tmp_path, bucket, share):
    project = contract_project(tmp_path)
    config = (tmp_path / "podium.yaml").read_text().replace("landing/", bucket.url("landing/"))
    project.write("podium.yaml", config.replace("lake: lake", f"lake: {bucket.url('shop/lake')}"))
    network = BadNetwork(seed=7, share=share)
    with Proxy(bucket.endpoint, network) as proxy:
        project.env = bucket.env | ({"AWS_ENDPOINT_URL": proxy.url} if share else {})
        for arrivals in sorted(shared("contract/shop/arrivals").iterdir()):
            for path in arrivals.glob("*/*"):
                bucket.put(f"landing/{path.relative_to(arrivals)}", path.read_bytes())
            project.run(now=(arrivals / "now").read_text().strip())
        tables = list(shared(f"contract/shop/expected/{arrivals.name}").glob("*.jsonl"))
        assert tables
        for table in tables:
            assert_matches_contract(project, arrivals.name, table.stem)
        project.podium("verify")
    assert set(network.harms) == (set(BadNetwork.HARMS) if share else set())
    assert not (tmp_path / "lake").exists()


def test_pyiceberg_reads_it_through_a_copy_of_the_catalog(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    for number in (1, 2):
        land(project, number)
        project.run()
    copy = project.write("catalog.db", bucket.get("lake/catalog.db"))
    catalog = SqlCatalog("podium", uri=f"sqlite:///{copy}", **bucket.for_pyiceberg)
    rows = catalog.load_table("silver.orders").scan().to_arrow().to_pylist()
    assert len(rows) == 3
    assert bag(rows) == bag(Podium(project).rows("silver.orders"))


def test_an_environment_has_its_own_tables(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run()
    project.model("gold.total", "SELECT -1 AS amount FROM silver.orders LIMIT 1")
    project.run("--env", "dev")
    assert project.column("FROM gold.total", "--env", "dev") == [-1]
    assert_holds_batches(project, 1)
    project.podium("verify", "--env", "dev")
    assert bucket.objects("lake/env/dev/gold/total/data/")


def test_a_local_lake_that_is_uploaded_goes_on(tmp_path, bucket):
    project = orders_project(tmp_path, "", env=bucket.env)
    land(project, 1)
    project.run()
    for path in (tmp_path / "lake").rglob("*"):
        if path.is_file():
            bucket.put(str(path.relative_to(tmp_path)), path.read_bytes())
    (tmp_path / "lake").rename(tmp_path / "gone")
    project = on_s3(tmp_path, bucket)
    land(project, 2)
    project.run()
    assert_holds_batches(project, 2)


def test_globs_over_more_objects_than_one_page(project, bucket):
    project.env = bucket.env
    project.configure(f"bronze: {{t: {{files: '{bucket.url('in/**/*.jsonl')}'}}}}")
    wanted = ["in/a.jsonl", "in/z/day=1/ü ?+%41#.jsonl"]
    others = ["in/_temporary/b.jsonl", "in/.c.jsonl", "in/d.jsonl.tmp", "inner/e.jsonl"]
    others += [f"in/m/{number}.txt" for number in range(1001)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: bucket.put(key, '{"a": 1}\n'), wanted + others))
    project.run()
    assert project.column("SELECT _source_file FROM bronze.t ORDER BY 1") == [
        bucket.url(key) for key in wanted
    ]


def test_objects_that_grow_are_rewritten_or_are_marked(project, bucket, tmp_path):
    project.env = bucket.env
    project.configure(f"bronze: {{t: {{files: '{bucket.url('in')}'}}}}")

    def numbers_after_run(*arguments):
        project.run(*arguments)
        return project.column("SELECT (_data->>'a')::INT FROM bronze.t ORDER BY 1")

    pq.write_table(pa.table({"a": [0]}), tmp_path / "p")
    bucket.put("in/p.parquet", (tmp_path / "p").read_bytes())
    bucket.put("in/a.csv", "a,b\n1,x\n")
    assert numbers_after_run() == [0, 1]
    bucket.put("in/a.csv", "a,b\n1,x\n2,x\n")
    assert numbers_after_run() == [0, 1, 2]
    bucket.put("in/a.csv", "a,b\n3,x\n4,x\n")
    assert numbers_after_run() == [0, 1, 2, 3, 4]
    bucket.put("in/a.csv", "a,b\n5,x\n")
    assert numbers_after_run("--mark-read", bucket.url("in/a.csv")) == [0, 1, 2, 3, 4]


def test_partition_values_that_urls_spell_differently(project, bucket):
    project.env = bucket.env
    project.configure(f"lake: {bucket.url('a b+c=ü')}\ngold: {{t: {{partition: [name]}}}}")
    names = ["a b", "a/b", "50%", "a+b", "what?", "#1", "*", "ü"]
    project.model("gold.t", f"SELECT unnest({names}) AS name")
    project.run()
    assert sorted(project.column("FROM gold.t")) == sorted(names)


def test_a_large_file_goes_in_parts_even_if_the_last_reply_is_lost(project, bucket):
    lost = []

    def lose_first_completion(request, forward):
        reply = forward(request)
        if request.method == "POST" and "uploadId" in request.path and not lost:
            return lost.append(request.path)
        return reply

    project.configure(f"lake: {bucket.url('lake')}")
    project.model("gold.t", "SELECT unhex(sha256(n::VARCHAR)) AS noise FROM range(600000) AS t(n)")
    with Proxy(bucket.endpoint, lose_first_completion) as proxy:
        project.env = bucket.env | {"AWS_ENDPOINT_URL": proxy.url}
        project.run()
    [(key, stored)] = bucket.objects("lake/gold/t/data/").items()
    assert lost
    assert stored["ETag"].endswith('-2"')
    noise = pq.read_table(pa.BufferReader(bucket.get(key)))["noise"].to_pylist()
    assert set(noise) == {hashlib.sha256(b"%d" % n).digest() for n in range(600_000)}


@pytest.mark.parametrize("lands", [True, False])
def test_a_commit_whose_outcome_is_unknown_deletes_nothing(tmp_path, bucket, lands):
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run()
    land(project, 2)
    commits, deletes = [], []

    def lose_the_catalog(request, forward):
        is_catalog = request.path.endswith("/catalog.db")
        if is_catalog and request.method == "PUT":
            commits.append(forward(request) if lands and not commits else None)
        if request.method == "DELETE" and "/meta/" not in request.path:
            deletes.append(request.path)
        return None if is_catalog and commits else forward(request)

    with Proxy(bucket.endpoint, lose_the_catalog) as proxy:
        project.env = bucket.env | {"AWS_ENDPOINT_URL": proxy.url, "AWS_MAX_ATTEMPTS": "2"}
        project.run(code=1)
    project.env = bucket.env
    assert deletes == []
    assert project.count("bronze.orders") == (6 if lands else 3)
    project.run()
    assert_holds_batches(project, 2)


def test_a_commit_that_landed_stands_though_a_proxy_refused_it(tmp_path, bucket):
    def pass_on_and_refuse(request, forward):
        reply = forward(request)
        is_commit = request.method == "PUT" and request.path.endswith("/catalog.db")
        return Reply(403) if is_commit else reply

    project = on_s3(tmp_path, bucket)
    land(project, 1)
    with Proxy(bucket.endpoint, pass_on_and_refuse) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        project.run()
        assert_holds_batches(project, 1)


def test_a_removal_that_a_proxy_only_claims_is_an_error(tmp_path, bucket):
    listings = []

    def swallow_removals(request, forward):
        if "list-type" in request.path and "json" in request.path:
            listings.append(request)
        is_swallowed = request.method == "DELETE" and "/gold/total/data/" in request.path
        return Reply(200) if is_swallowed else forward(request)

    project = on_s3(tmp_path, bucket)
    for number in (1, 2):
        land(project, number)
        project.run()
    with Proxy(bucket.endpoint, swallow_removals) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        assert "cannot remove" in project.podium("vacuum", "--retain", "0s", "--yes", code=1).stderr
    assert listings == [], "a removal that S3 has confirmed costs no further request"


def test_a_server_that_ignores_conditions_cannot_hold_the_catalog(tmp_path, bucket):
    def accept_every_write(request, forward):
        reply = forward(request)
        return Reply(200, headers={"etag": '"0"'}) if reply.status == 412 else reply

    project = on_s3(tmp_path, bucket)
    with Proxy(bucket.endpoint, accept_every_write) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        assert "lacks conditional writes" in project.run(code=1).stderr
    assert not bucket.objects()


def test_a_lost_catalog_is_not_taken_for_an_empty_lake(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run()
    bucket.client.delete_object(Bucket=bucket.name, Key="lake/catalog.db")
    assert "the catalog knows none of them" in project.run(code=1).stderr


def test_an_object_that_has_changed_is_not_made_into_other_tables(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run("--select", "bronze")
    [key] = bucket.objects("lake/bronze/orders/data/")
    written = bucket.get(key)
    # The file stays readable: only its writer's name differs.
    assert b"DuckDB" in written
    bucket.put(key, written.replace(b"DuckDB", b"DuckDC"))
    assert f"{key} is damaged" in project.run(code=1).stderr
    assert "is damaged" in project.podium("verify", code=3).stdout
    bucket.put(key, written)
    project.run()
    assert_holds_batches(project, 1)


def test_a_changed_object_gives_no_answer_to_a_query_or_a_model(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run("--select", "+silver.orders")
    [key] = bucket.objects("lake/silver/orders/data/")
    written = bucket.get(key)
    bucket.put(key, written.replace(b"DuckDB", b"DuckDC"))
    assert f"{key} is damaged" in project.podium("sql", "FROM silver.orders", code=1).stderr
    assert f"{key} is damaged" in project.run("--select", "gold.total", code=1).stderr
    assert not bucket.objects("lake/gold/")
    bucket.put(key, written)
    project.run()
    assert_holds_batches(project, 1)


def test_an_object_is_downloaded_for_its_checksum_only_once(tmp_path, bucket):
    downloads = Downloads("/silver/orders/data/")
    project = on_s3(tmp_path, bucket)
    land(project, 1)
    project.run("--select", "+silver.orders")
    with Proxy(bucket.endpoint, downloads) as proxy:
        project.env["AWS_ENDPOINT_URL"] = proxy.url
        shutil.rmtree(project.folder / ".podium/.checked")
        for _ in range(3):
            project.podium("sql", "FROM silver.orders")
        assert len(downloads.paths) == 1
        [key] = bucket.objects("lake/silver/orders/data/")
        bucket.put(key, bucket.get(key).replace(b"DuckDB", b"DuckDC"))
        assert f"{key} is damaged" in project.podium("sql", "FROM silver.orders", code=1).stderr


def test_another_lakes_object_is_downloaded_for_its_checksum_only_once(tmp_path, bucket):
    owner = on_s3(tmp_path / "owner", bucket)
    land(owner, 1)
    owner.run("--select", "+silver.orders")
    reader = orders_project(tmp_path / "reader", "", env=bucket.env)
    downloads = Downloads("/silver/orders/data/")
    with Proxy(bucket.endpoint, downloads) as proxy:
        reader.env["AWS_ENDPOINT_URL"] = proxy.url
        for _ in range(3):
            assert reader.count(f"iceberg_scan('{bucket.url('lake/silver/orders')}')") == 2
    assert len(downloads.paths) == 1


def test_a_profile_gives_credentials_and_endpoint(tmp_path, bucket):
    project = on_s3(tmp_path, bucket, files=bucket.url("in/*"))
    config = f"[profile lake]\nregion = us-east-1\nendpoint_url = {bucket.endpoint}\n"
    credentials = f"[lake]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    project.env = {
        "AWS_PROFILE": "lake",
        "AWS_CONFIG_FILE": str(project.write("aws/config", config)),
        "AWS_SHARED_CREDENTIALS_FILE": str(project.write("aws/credentials", credentials)),
    }
    bucket.put("in/1.jsonl", batch(1))
    project.run()
    assert_holds_batches(project, 1)


def test_no_secret_is_shown_or_stored(tmp_path, bucket):
    project = on_s3(tmp_path, bucket)
    project.env["PODIUM_TRACE_SQL"] = "1"
    land(project, 1)
    shown = project.run().stderr
    for view in ("duckdb_settings()", "duckdb_secrets()"):
        shown += json.dumps(project.sql(f"FROM {view}, gold.total"), default=str)
    assert "s3_secret_access_key" in shown
    assert SECRET not in shown
    assert not any(SECRET.encode() in bucket.get(key) for key in bucket.objects())


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-s3cret"}, "check the AWS credentials"),
        ({"AWS_SESSION_TOKEN": "wrong-s3cret"}, "check the AWS credentials"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no AWS credentials were found"),
        ({"AWS_ENDPOINT_URL": "closed", "AWS_MAX_ATTEMPTS": "2"}, "check the network"),
        ({"BUCKET": "missing"}, "create the bucket"),
    ],
)
def test_mistakes_are_explained(tmp_path, bucket, change, advice):
    project = Project(tmp_path, "lake: s3://${BUCKET}/lake")
    project.env = bucket.env | {"BUCKET": bucket.name} | change
    if project.env["AWS_ENDPOINT_URL"] == "closed":
        project.env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{free_port()}"
    error = project.podium("tables", code=1).stderr
    assert advice in error
    assert "s3cret" not in error
