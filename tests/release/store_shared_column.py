"""Makes shared_column.tar.xz: release 0.1.0's lake of a table that has outlived its bronze.

Two fields share an added column, which got the type of only one of them.

PODIUM=/path/to/release/0.1.0 PYTHONPATH=tests python tests/release/store_shared_column.py
"""

import tarfile
import tempfile
from pathlib import Path

from support.podium import Project
from support.shop import deliver, silver_project

ARCHIVE = Path(__file__).with_name("shared_column.tar.xz")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder)
        silver_project(
            project, "on_new_field: add, columns: {id: long}", source="event_time: at, retain: 3d"
        )
        deliver(
            project,
            {"id": 1, "at": "2026-05-01T12:00:00Z", "size": 7},
            {"id": 2, "at": "2026-05-19T12:00:00Z", "Size": "big"},
            {"id": 3, "at": "2026-05-20T12:00:00Z", "size": 9},
        )
        with tarfile.open(ARCHIVE, "w:xz") as tar:
            for name in ("podium.yaml", "landing", "lake"):
                tar.add(project.folder / name, name)


if __name__ == "__main__":
    main()
