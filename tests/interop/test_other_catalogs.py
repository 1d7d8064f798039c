"""Podium as a client of stand-ins for Nessie, Lakekeeper and Polaris."""

from orders import age_lake, assert_holds_batches, land, orders_project
from proxy import Proxy
from stand_ins import LikePolaris, like_lakekeeper, like_nessie


def run_two_batches(project):
    for number in (1, 2):
        land(project, number)
        project.run()
    assert_holds_batches(project, 2)


def test_nessies_branches_keep_their_files(tmp_path, reference_catalog):
    with Proxy(reference_catalog, like_nessie) as proxy:
        project = orders_project(tmp_path, f"catalog: {proxy.url}")
        project.edit("podium.yaml", "key: id", "key: id\n    person: id")
        run_two_batches(project)
        project.write(
            "podium.yaml", (tmp_path / "podium.yaml").read_text() + "gold: {total: {view: true}}"
        )
        project.run()
        # A branch may need a file that no snapshot of this one names.
        project.write("lake/silver/orders/data/on-a-branch.parquet", b"PAR1")
        files = set(tmp_path.glob("lake/**/*.parquet"))
        age_lake(project)
        project.podium("vacuum", "--retain", "0s", "--yes")

        erasure = project.podium("forget", "2", "--yes", code=None)
        assert erasure.returncode != 0
        assert "gc.enabled=false" in erasure.stdout + erasure.stderr
        assert project.column("SELECT id FROM silver.orders ORDER BY id") == [0, 1]
    assert files <= set(tmp_path.glob("lake/**/*.parquet"))


def test_lakekeeper(tmp_path, reference_catalog):
    with Proxy(reference_catalog, like_lakekeeper) as proxy:
        project = orders_project(tmp_path, f"catalog: {proxy.url}")
        run_two_batches(project)
        assert {table["action"] for table in project.run().tables.values()} == {"none"}


def test_polaris_takes_an_environment_once_it_allows_custom_locations(tmp_path, reference_catalog):
    polaris = LikePolaris(f"file://{tmp_path}/lake")
    with Proxy(reference_catalog, polaris) as proxy:
        project = orders_project(tmp_path, f"catalog: {proxy.url}")
        land(project, 1)
        project.run()
        assert "has a custom location" in project.run("--env", "early", code=1).stderr
        polaris.allows_custom_locations = True
        project.run("--env", "early")
        assert_holds_batches(project, 1, "--env", "early")
