"""What a reader finds in the scenarios' lake."""

import functools
import io
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import fastavro
from support.metadata import parse_metadata

from faults.scenarios import VIEWS

# Their rows hold times, run ids and salted hashes, so they need only be readable.
UNREPEATABLE = "meta."

_rows_read = {}


def catalog_of(project):
    """Each table's metadata file. It reads a copy, so that it recovers nothing for Podium."""
    with tempfile.TemporaryDirectory() as folder:
        for file in project.folder.glob("lake/catalog.db*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(f"{folder}/catalog.db")) as catalog:
            if not catalog.execute("SELECT 1 FROM sqlite_master").fetchall():
                return {}
            query = "SELECT table_namespace || '.' || table_name, metadata_location"
            return dict(catalog.execute(f"{query} FROM iceberg_tables"))


def local(location):
    return Path(location.removeprefix("file://"))


@functools.lru_cache(maxsize=4096)
def named_in(content):
    """The files that a metadata file, a manifest list or a manifest needs."""
    if not content.startswith(b"Obj"):
        return [snapshot["manifest-list"] for snapshot in parse_metadata(content)["snapshots"]]
    return [
        record.get("manifest_path") or record["data_file"]["file_path"]
        for record in fastavro.reader(io.BytesIO(content))
        if record.get("status") != 2
    ]


def reachable(metadata_location):
    """Every file of every kept snapshot. Fails if one is missing."""
    found, unread = set(), [metadata_location]
    while unread:
        path = local(unread.pop())
        if path not in found:
            assert path.exists(), f"a snapshot needs {path}, which is missing"
            found.add(path)
            if path.suffix in (".json", ".avro"):
                unread += named_in(path.read_bytes())
    return found


def fingerprint(paths):
    return hash(frozenset((path, path.read_bytes()) for path in paths if path.is_file()))


def sources_of(project):
    """For each table, and each view that has been begun: its SQL and its files' fingerprint."""
    sources = {}
    for name, location in catalog_of(project).items():
        sources[name] = name, fingerprint(reachable(location))
        if name not in VIEWS:
            continue
        folder = project.folder / "lake" / name.replace(".", "/")
        files = fingerprint(path for path in folder.rglob("*") if path.parent.name != "metadata")
        if any(folder.glob("_delta_log/0*")):
            sources[f"{name} as delta"] = f"delta_scan('{folder}')", files
        if (folder / "data/.hoodie/hoodie.properties").exists():
            sources[f"{name} as hudi"] = f"hudi_scan('{folder}/data')", files
    return sources


def read_lake(project):
    """The sorted rows of each table and view, as text. Files with the very same bytes as ones that
    were read before are not read again, as reading is most of a trial's cost."""
    sources = sources_of(project)
    unread = {name: source for name, source in sources.items() if source not in _rows_read}
    selects = [f"SELECT '{name}', t::VARCHAR FROM {sql} AS t" for name, (sql, _) in unread.items()]
    # Even a query of no table opens the catalog.
    rows = project.rows(" UNION ALL ".join(selects) or "FROM range(0)")
    for name, source in unread.items():
        _rows_read[source] = sorted(text for origin, text in rows if origin == name)
    return {
        name: _rows_read[source]
        for name, source in sources.items()
        if not name.startswith(UNREPEATABLE)
    }


def assert_lake_is(project, expected):
    found = read_lake(project)
    for name in sorted(found.keys() | expected.keys()):
        ours, theirs = found.get(name), expected.get(name)
        assert ours == theirs, f"{name} has\n{ours}\nand after a clean run\n{theirs}"
