"""Looks into a project's files without Podium."""

import gzip
import os
import time

import duckdb
import fastavro

from support.metadata import GZIP, parse_metadata


def decoded(path):
    """A Parquet file's rows and statistics, an Avro file's records or packed metadata, as text."""
    with open(path, "rb") as file:
        magic = file.read(4)
        file.seek(0)
        if magic == b"Obj\x01":
            return repr(list(fastavro.reader(file)))
        if magic.startswith(GZIP):
            return gzip.decompress(file.read()).decode("latin-1")
    if magic != b"PAR1":
        return ""
    query = """SELECT t::VARCHAR FROM read_parquet($1, hive_partitioning = false) AS t
               UNION ALL SELECT t::VARCHAR FROM parquet_metadata($1) AS t"""
    return repr(duckdb.execute(query, [str(path)]).fetchall())


def files_holding(project, *words):
    """Those under the lake and .podium/ with a word in their name, bytes or decoded content."""
    found = []
    for path in [*project.folder.glob("lake/**/*"), *project.folder.glob(".podium/**/*")]:
        name = str(path.relative_to(project.folder))
        text = name + (
            path.read_bytes().decode("latin-1") + decoded(path) if path.is_file() else ""
        )
        if any(word in text for word in words):
            found.append(name)
    return found


def metadata_of(project, table):
    location = project.report("describe", table)["metadata_location"]
    with open(location.removeprefix("file://"), "rb") as file:
        return parse_metadata(file.read())


def live_files(project, table, deletes=False):
    """The current snapshot's manifest entries."""

    def records(location):
        with open(location.removeprefix("file://"), "rb") as file:
            return list(fastavro.reader(file))

    metadata = metadata_of(project, table)
    current = metadata["current-snapshot-id"]
    (snapshot,) = (each for each in metadata["snapshots"] if each["snapshot-id"] == current)
    return [
        entry["data_file"]
        for manifest in records(snapshot["manifest-list"])
        for entry in records(manifest["manifest_path"])
        if entry["status"] != 2 and bool(entry["data_file"]["content"]) == deletes
    ]


def backdate(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then))
