"""Log blocks, written here byte by byte, are merged by Hudi's rules."""

import json
import struct

import pytest

FIELDS = [
    {"name": "id", "type": "string"},
    {"name": "ts", "type": "long"},
    {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "long"}}},
]
COMMAND, DELETE, DATA = 0, 1, 3


def record_schema(fields):
    return json.dumps({"type": "record", "name": "r", "fields": fields})


def long(number):
    assert 0 <= number < 64
    return bytes([number * 2])


def text(value):
    return long(len(value)) + value.encode()


def sized(content):
    return struct.pack(">i", len(content)) + content


def block(kind, instant, content=b"", **header):
    keys = {"instant": 0, "target": 1, "schema": 2, "partial": 7}
    header["instant"] = instant
    entries = [struct.pack(">i", keys[key]) + sized(str(header[key]).encode()) for key in header]
    body = struct.pack(">iii", 1, kind, len(entries)) + b"".join(entries)
    body += struct.pack(">q", len(content)) + content + struct.pack(">i", 0)
    return b"#HUDI#" + struct.pack(">q", len(body) + 8) + body + struct.pack(">q", len(body) + 14)


def upserts(instant, header=None, **rows):
    """Each row is `id=ts`, and has the tags {"at": [instant]}."""
    tags = long(1) + text("at") + long(1) + long(instant % 10) + long(0) + long(0)
    records = b"".join(sized(text(id) + text(id) + long(ts) + tags) for id, ts in rows.items())
    schema = record_schema([{"name": "_hoodie_record_key", "type": "string"}, *FIELDS])
    content = struct.pack(">ii", 3, len(rows)) + records
    return block(DATA, instant, content, schema=schema, **(header or {}))


def deletes(instant, **rows):
    """Each row is `id=ts`. With None it has no order: the int 0, where others are longs."""
    items = [
        long(1) + text(id) + long(0) + (long(2) + long(0) if ts is None else long(3) + long(ts))
        for id, ts in rows.items()
    ]
    return block(
        DELETE, instant, struct.pack(">i", 3) + sized(long(len(rows)) + b"".join(items) + long(0))
    )


@pytest.fixture
def merge(project):
    """Reads a table whose base file has a, b and c at ts 5. Instants 11 to 15 are committed."""

    def read(*blocks, mode="EVENT_TIME_ORDERING", code=0, archived=()):
        project.configure("lake: lake")
        settings = ["table.version=6", "table.precombine.field=ts", f"record.merge.mode={mode}"]
        project.write("t/.hoodie/hoodie.properties", "".join(f"hoodie.{s}\n" for s in settings))
        commit = json.dumps({"extraMetadata": {"schema": record_schema(FIELDS)}})
        for instant in range(10, 16):
            project.write(f"t/.hoodie/{instant}.deltacommit", commit)
        for instant in archived:
            (project.folder / f"t/.hoodie/{instant}.deltacommit").unlink()
            project.write("t/.hoodie/10.savepoint", "")
        project.write("t/.hoodie/16.deltacommit.inflight", "")
        base = "SELECT id AS _hoodie_record_key, id, 5 AS ts FROM unnest(['a', 'b', 'c']) t(id)"
        project.podium("sql", base, "--out", project.folder / "t/group-0_0-0-0_10.parquet")
        project.write("t/.group-0_10.log.1_0-0-0", b"".join(blocks))
        query = "SELECT id, ts, tags['at'][1] FROM hudi_scan('t') ORDER BY id"
        return project.podium("sql", query, code=code).stderr if code else project.rows(query)

    return read


def test_the_greatest_ordering_value_wins_and_a_tie_goes_to_the_later(merge):
    found = merge(upserts(11, a=4, b=5, c=9, d=1), upserts(12, c=8, d=1))
    assert found == [("a", 5, None), ("b", 5, 1), ("c", 9, 1), ("d", 1, 2)]


def test_by_commit_time_the_latest_wins(merge):
    found = merge(
        upserts(11, a=4, c=9), upserts(12, c=8), deletes(13, b=1), mode="COMMIT_TIME_ORDERING"
    )
    assert found == [("a", 4, 1), ("c", 8, 2)]


def test_before_hudi_1_overwriting_compares_log_records_but_not_the_base_row(merge):
    blocks = [upserts(11, a=4, b=7, c=9), upserts(12, b=7, c=8), deletes(13, c=2, d=9)]
    found = merge(*blocks, upserts(14, d=1), mode="")
    assert found == [("a", 4, 1), ("b", 7, 2), ("c", 9, 1), ("d", 1, 4)]


def test_commits_that_were_archived_past_a_savepoint_count(merge):
    found = merge(upserts(11, a=9), upserts(12, d=1), upserts(16, b=9), archived=[11, 12])
    assert found == [("a", 9, 1), ("b", 5, None), ("c", 5, None), ("d", 1, 2)]


def test_a_delete_loses_only_to_a_greater_value_or_what_follows_it(merge):
    found = merge(deletes(11, a=4, b=6, c=None), upserts(12, c=1, d=1), deletes(13, d=None))
    assert found == [("a", 5, None), ("c", 1, 2)]


def test_blocks_that_were_not_committed_do_not_count(merge):
    rolled_back = upserts(11, a=9) + block(COMMAND, 17, target=11)
    torn = upserts(16, b=9)[:-20]
    found = merge(rolled_back, upserts(16, a=8), torn, upserts(15, c=7))
    assert found == [("a", 5, None), ("b", 5, None), ("c", 7, 5)]


def test_a_committed_block_that_is_cut_short_is_an_error(merge):
    assert ".group-0_10.log" in merge(upserts(11, a=9)[:-20], code=1)


def test_partial_updates_are_refused(merge):
    assert "partial updates" in merge(upserts(11, {"partial": "true"}, a=9), code=1)
