"""An added column that release 0.1.0 made too narrow. store_shared_column.py shows its rows."""

import tarfile

from store_shared_column import ARCHIVE

SIZES = "SELECT id, size FROM silver.t ORDER BY id"


def test_it_widens_though_bronze_has_dropped_a_record(project):
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(project.folder, filter="data")
    assert project.count("bronze.t") == 2
    assert project.rows(SIZES) == [(1, 7), (2, None), (3, 9)]
    project.run()
    assert project.rows(SIZES) == [(1, "7"), (2, "big"), (3, "9")]
