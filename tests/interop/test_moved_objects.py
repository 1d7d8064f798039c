"""S3 renames an object by copying it and deleting the original."""

import gzip

from support.shop import silver_project


def test_a_renamed_or_packed_object_is_no_new_arrival(project, bucket):
    silver_project(project, "columns: {id: long}")
    project.edit("podium.yaml", "landing/t/*", f'"{bucket.url("in/*")}"')
    project.env = bucket.env
    first, second = b'{"id": 1}\n', b'{"id": 2}\n'
    bucket.put("in/a.jsonl", first)
    bucket.put("in/b.jsonl", second)
    project.run()

    bucket.put("in/done/moved", first)
    bucket.client.delete_object(Bucket=bucket.name, Key="in/a.jsonl")
    bucket.put("in/b.jsonl.gz", gzip.compress(second))
    project.run()
    bucket.client.delete_object(Bucket=bucket.name, Key="in/b.jsonl")
    bucket.put("in/again.jsonl", first)
    project.run()
    assert project.rows("SELECT _batch_id, _data ->> 'id' FROM bronze.t ORDER BY ALL") == [
        (1, "1"),
        (1, "2"),
        (2, "1"),
    ]
