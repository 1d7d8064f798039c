"""Other engines read whole projects."""

import shutil
from datetime import date, datetime

import pytest
from engines import PyIceberg, assert_reads_every_table
from support.podium import ROOT, Project, any_order, parse_jsonl, shared


def as_in_json(value):
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value.isoformat() if isinstance(value, date) else value


@pytest.mark.long
def test_shop_after_each_step(tmp_path, open_engine):
    shop = shared("contract/shop")
    project = Project(tmp_path / "shop")
    for path in [shop / "podium.yaml", *shop.glob("models/*/*.sql")]:
        project.write(path.relative_to(shop), path.read_bytes())
    for step in "123":
        arrivals = shop / "arrivals" / step
        for path in arrivals.glob("*/*"):
            project.write(f"landing/{path.relative_to(arrivals)}", path.read_bytes())
        project.run(now=(arrivals / "now").read_text().strip())

        engine = open_engine(project)
        assert_reads_every_table(engine, project)
        for table in ["silver.events", "silver.items", "gold.daily_revenue"]:
            expected = parse_jsonl((shop / "expected" / step / f"{table}.jsonl").read_text())
            rows = [
                {key: as_in_json(row[key]) for key in expected[0]} for row in engine.rows(table)
            ]
            assert any_order(rows) == any_order(expected), f"{table} after step {step}"
    assert PyIceberg(project).delete_files("silver.events")


def test_online_retail(tmp_path):
    example = ROOT / "examples" / "online-retail"
    shutil.copytree(example / "models", tmp_path / "models")
    project = Project(tmp_path, (example / "podium.yaml").read_text())
    project.env["ONLINE_RETAIL"] = str(shared("data/online_retail"))
    project.run()

    engine = PyIceberg(project)
    counts = {}
    for name in engine.names():
        exported = tmp_path / "exported.parquet"
        project.podium("sql", f"SELECT * FROM {name}", "--out", exported)
        with engine.table(name).scan().to_duckdb("theirs") as duck:
            duck.read_parquet(str(exported)).create_view("ours")
            counts[name], ours, differing = duck.sql("""
                SELECT (SELECT count(*) FROM theirs), (SELECT count(*) FROM ours),
                       (SELECT count(*) FROM (FROM theirs EXCEPT ALL FROM ours))
            """).fetchone()
        assert (ours, differing) == (counts[name], 0), name
    assert counts["bronze.invoice_lines"] == 541_909
    assert counts["silver.invoice_lines"] + counts["quarantine.invoice_lines"] == 541_909 - 5_268
