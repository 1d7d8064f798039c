"""Changes a table as a faulty or newer writer would: under names that hold no checksum."""

import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import fastavro

from support.metadata import parse_metadata


def _path(location):
    return Path(location.removeprefix("file://"))


def _beside(location, ending):
    return f"{location.rpartition('/')[0]}/00099-{uuid.uuid4()}{ending}"


def edit_metadata(project, table, change):
    """`change` alters the parsed metadata, which then becomes the table's."""
    location = project.report("describe", table)["metadata_location"]
    metadata = parse_metadata(_path(location).read_bytes())
    change(metadata)
    forged = _beside(location, ".metadata.json")
    _path(forged).write_text(json.dumps(metadata))
    with closing(sqlite3.connect(project.folder / "lake/catalog.db")) as catalog, catalog:
        update = "UPDATE iceberg_tables SET metadata_location = ? WHERE metadata_location = ?"
        catalog.execute(update, (forged, location))


def replace_data(project, table, content):
    """Gives the table's one data file other bytes, and leaves its counts as they are."""

    def forge(location):
        if location.endswith(".parquet"):
            forged = _beside(location, ".parquet")
            _path(forged).write_bytes(content)
            return forged
        with _path(location).open("rb") as file:
            reader = fastavro.reader(file)
            header, records = dict(reader.metadata), list(reader)
        for record in records:
            holder = record.get("data_file", record)
            key = "file_path" if "data_file" in record else "manifest_path"
            holder[key] = forge(holder[key])
        forged = _beside(location, ".avro")
        with _path(forged).open("wb") as file:
            fastavro.writer(file, json.loads(header["avro.schema"]), records, metadata=header)
        return forged

    def change(metadata):
        snapshot = metadata["snapshots"][-1]
        snapshot["manifest-list"] = forge(snapshot["manifest-list"])

    edit_metadata(project, table, change)
