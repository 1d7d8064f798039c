import csv
import gzip
from collections import defaultdict
from decimal import Decimal

from support.podium import ROOT, Project, any_order, shared
from support.shop import assert_matches_contract, contract_project, run_contract_step


def example(name, folder, **variables):
    source = ROOT / "examples" / name
    project = Project(folder)
    for path in [source / "podium.yaml", *source.glob("models/*/*.sql")]:
        project.write(path.relative_to(source), path.read_bytes())
    project.env = {name: str(path) for name, path in variables.items()}
    return project


def test_the_contracts_shop_matches_after_each_step(tmp_path):
    project = contract_project(tmp_path)
    for step in (1, 2, 3):
        result = run_contract_step(project, step)
        for table in ("silver.events", "silver.items", "quarantine.events", "gold.daily_revenue"):
            assert_matches_contract(project, step, table)
        assert project.report("verify")["ok"]
    assert "warning" not in result.stderr


def test_online_retail_equals_a_plain_computation(tmp_path):
    data = shared("data/online_retail")
    with gzip.open(data / "online_retail.csv.gz", "rt", newline="") as file:
        lines = [tuple(row) for row in csv.reader(file)][1:]
    distinct = set(lines)
    valid = [line for line in distinct if Decimal(line[5]) >= 0]
    revenue = defaultdict(lambda: [Decimal(0), Decimal(0)])
    for invoice, _, _, quantity, time, price, customer, _ in valid:
        if not invoice.startswith("A"):
            revenue[time[:10]][0] += int(quantity) * Decimal(price)
            revenue[time[:10]][1] += 0 if customer else int(quantity) * Decimal(price)

    project = example("online-retail", tmp_path, ONLINE_RETAIL=data)
    silver = project.run().tables["silver.invoice_lines"]

    assert project.count("bronze.invoice_lines") == len(lines) == 541_909
    assert silver["rows_duplicate"] == len(lines) - len(distinct) == 5_268
    assert project.count("silver.invoice_lines") == len(valid)
    assert project.count("quarantine.invoice_lines") == len(distinct) - len(valid) == 2
    found = project.rows("SELECT day, revenue, guest_revenue FROM gold.daily_revenue ORDER BY day")
    assert found == sorted((day, *sums) for day, sums in revenue.items())
    assert {table["action"] for table in project.run().tables.values()} == {"none"}


def test_jaffle_shop_gives_its_expected_customers_and_orders(tmp_path):
    data = shared("data/jaffle_shop")
    project = example("jaffle-shop", tmp_path, JAFFLE_SHOP=data)
    project.run()
    for table in ("customers", "orders"):
        with open(data / f"expected_{table}_derived.csv", newline="") as file:
            header, *expected = csv.reader(file)
        query = f"SELECT {', '.join(header)} FROM gold.{table}"
        _, *found = csv.reader(project.podium("sql", query, "--format", "csv").stdout.splitlines())
        assert any_order(found) == any_order(expected)


def test_movietweetings_keeps_leading_zeros_and_splits_genres(tmp_path):
    data = shared("data/movietweetings_100k")
    project = example("movietweetings", tmp_path, MOVIETWEETINGS=data)
    project.run()
    movies = [line.split("::") for line in (data / "movies.dat").read_text().split("\n") if line]
    expected = [(movie, genres.split("|") if genres else None) for movie, _, genres in movies]
    assert any_order(project.rows("SELECT movie_id, genres FROM silver.movies")) == any_order(
        expected
    )
    assert project.count("silver.ratings") == 100_000
    assert project.count("quarantine.ratings") == 0
