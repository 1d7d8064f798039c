"""Odd keys, and credentials that come late."""

import json
from urllib.parse import unquote

from lake_servers import KEY_ID, SECRET
from orders import batch, orders_project
from proxy import Proxy, Reply
from support.server import Server, wait_for


def test_keys_that_differ_only_in_slashes_are_different_objects(project):
    """MinIO refuses such keys, so the server is a stand-in."""
    keys = ["in/a/b.jsonl", "in/a//b.jsonl", "in//a/b.jsonl", "in/a///b.jsonl"]
    objects = {key: json.dumps({"key": key}).encode() for key in keys}

    def serve(request, _):
        if "list-type" not in request.path:
            return Reply(
                200, objects[unquote(request.path).removeprefix("/acme/")], {"etag": '"1"'}
            )
        contents = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(body)}</Size><ETag>1</ETag>"
            "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            for key, body in objects.items()
        )
        return Reply(
            200, f"<ListBucketResult><Name>acme</Name>{contents}</ListBucketResult>".encode()
        )

    project.configure("bronze: {t: {files: 's3://acme/in/**/*.jsonl'}}")
    with Proxy("", serve) as server:
        project.env = {"AWS_ENDPOINT_URL": server.url}
        project.run()
    rows = project.rows("SELECT _source_file, _data->>'key' FROM bronze.t")
    assert sorted(rows) == [(f"s3://acme/{key}", key) for key in sorted(keys)]


def use_credential_process(project, endpoint):
    """It prints the file `credentials.json`, and fails while there is none."""
    config = f"[default]\ncredential_process = cat {project.folder}/credentials.json\n"
    project.env = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_CONFIG_FILE": str(project.write("aws-config", config)),
    }


def grant(project):
    credentials = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    project.write("new.json", json.dumps(credentials)).rename(project.folder / "credentials.json")


def test_serve_looks_for_credentials_again(tmp_path, bucket):
    project = orders_project(tmp_path, "", files=bucket.url("in/*"))
    use_credential_process(project, bucket.endpoint)
    bucket.put("in/1.jsonl", batch(1))
    with Server(project) as server:
        wait_for(lambda: "no AWS credentials were found" in server.log(), "the refusal")
        grant(project)
        wait_for(lambda: project.count("bronze.orders") == 3, "the rows")
