"""The same project and files give the same tables, whichever engine takes each run."""

import csv
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from engines import PyIceberg, assert_reads_every_table, bag
from on_spark import Twins, spark_block
from support import feature_model, untidy_streams, version_model, version_streams
from support.feature_model import DAY, ENTITIES, HOUR, iso
from support.feature_streams import DEVICES, ITEMS, START, USERS, make_batch, moment
from support.podium import NOW, Project
from support.server import Server
from support.shop import assert_matches_contract, contract_project, land_contract_step
from views import assert_views_agree

CONTRACT_TABLES = [
    "silver.events",
    "silver.items",
    "quarantine.events",
    "gold.daily_revenue",
    "gold.user_features_realtime",
    "gold.item_features_realtime",
]


@pytest.mark.long
def test_the_contracts_shop_alternates_between_engines(tmp_path):
    plain = contract_project(tmp_path / "plain")
    plain.edit(
        "podium.yaml",
        "    time: event_time\n",
        "    time: event_time\n    publish: [delta, hudi]\n",
    )
    twins = Twins(plain, tmp_path / "mixed", rows_per_task=6)
    for step, engine in [(1, "spark"), (2, "embedded"), (3, "spark")]:
        [now] = {land_contract_step(project, step) for project in twins}
        twins.run(engine, now)
        for table in CONTRACT_TABLES:
            assert_matches_contract(twins.mixed, step, table)
        assert_views_agree(twins.mixed, "silver.events")

    assert {table["action"] for table in twins.mixed.run(now=now).tables.values()} == {"none"}
    assert_reads_every_table(PyIceberg(twins.mixed), twins.mixed)
    # With a server, `verify` also compares what the online store serves with gold.
    with Server(twins.mixed, now=now):
        assert twins.mixed.report("verify")["ok"]


@pytest.mark.parametrize(
    ("seed", "engines"), [(2, ["spark", "spark"]), (5, ["embedded", "spark", "embedded"])]
)
@pytest.mark.long
def test_untidy_streams(tmp_path, seed, engines):
    dice = random.Random(seed)
    plain = Project(tmp_path / "plain")
    untidy_streams.configure(
        plain, dice, rule=["next", "last"][seed % 2], latest_wins=seed % 2 == 1
    )
    twins = Twins(plain, tmp_path / "mixed")
    for run, engine in enumerate(engines):
        for batch in range(3):
            for name, _, content in untidy_streams.batch_of_files(dice, f"{run}{batch}"):
                for project in twins:
                    project.write(name, content)
        twins.run(engine)
    assert twins.mixed.count("quarantine.events") > 0
    assert twins.mixed.report("verify")["ok"]


def test_the_orders_template(tmp_path):
    plain = Project(tmp_path / "plain")
    plain.podium("init", "--template", "orders", "--now", NOW)
    twins = Twins(plain, tmp_path / "mixed", rows_per_task=100_000)
    twins.run()
    assert twins.mixed.count("gold.customer_lifetime_value") > 0


SELDOM_USED = """
bronze:
  t: {files: landing/t/*, exclude: ["skip*.jsonl"], event_id: id}
silver:
  t:
    from: bronze.t
    key: id
    order_by: version
    time: seen
    person: who
    format_version: 3
    write_mode: copy-on-write
    retain: 30d
    freshness: 400d
    max_quarantined: 50%
    on_new_field: add
    zorder: [id, who]
    columns: {id: long, version: int, who: string, seen: timestamp, n: {type: long, sql: 10 // id}}
gold:
  rated: {partition: [who], checks: {rare: who <> 'u3'}}
"""


@pytest.mark.long
def test_settings_that_few_projects_use(tmp_path):
    """Among them erasure, another engine's table, and a check that was once overruled."""

    def rows(numbers, version, **more):
        seen = ["2026-05-20T00:00:00Z", "2026-05-21T00:00:00Z", "2026-01-01T00:00:00Z"]
        return [
            {"id": n, "version": version, "who": f"u{n % 4}", "seen": seen[n % 3]} | more
            for n in numbers
        ]

    plain = Project(tmp_path / "plain", SELDOM_USED)
    rates = pa.table({"who": ["u0", "u1", "u3"], "rate": [1.5, 2.0, None]})
    write_deltalake(tmp_path / "rates", rates, partition_by=["who"])
    plain.model(
        "gold.rated", "SELECT id, who, rate FROM silver.t JOIN delta_scan('../rates') USING (who)"
    )
    twins = Twins(plain, tmp_path / "mixed", rows_per_task=12)
    for project in twins:
        project.land("t/1.jsonl", rows(range(20), 1, extra="a"))
        project.run("--accept", "gold.rated")
        project.podium("forget", "u2", "--yes")
        project.land("t/2.jsonl", rows([0, 1, 2, 4, 6, 21, 24, 25], 2, extra="b"))
        project.land("t/skip.jsonl", rows([40], 1))
        project.write("landing/t/torn.gz", b"\x1f\x8b\x08\x00")

    result = twins.run(code=1)
    assert "cannot read landing/t/torn.gz" in result.stderr
    assert result.tables["bronze.t"]["rows_filtered"] == 2
    assert twins.mixed.column("SELECT id FROM silver.t WHERE version = 2 ORDER BY id") == [
        0,
        1,
        4,
        21,
        24,
        25,
    ]
    assert result.tables["gold.rated"]["status"] == "done"

    twins.mixed.podium("forget", "u0", "--yes")
    assert not (twins.mixed.folder / ".podium" / "spark.log").exists()


@pytest.mark.long
def test_small_files_are_packed_on_spark(tmp_path):
    config = "bronze: {t: {files: landing/*, zorder: [_offset, _batch_id]}}"
    rehearsal = Project(tmp_path / "rehearsal", config)
    project = Project(tmp_path / "project", config + spark_block())

    def operations(project):
        return [snapshot["operation"] for snapshot in project.report("history", "bronze.t")]

    # A rehearsal finds the run that packs them.
    for number in range(100):
        for each in (rehearsal, project):
            each.land(f"{number}.jsonl", [{"n": number}])
        rehearsal.run()
        if "replace" in operations(rehearsal):
            break
        project.run()
    assert "replace" not in operations(project)
    assert "warning" not in project.run("--engine", "spark").stderr
    assert "replace" in operations(project)
    assert project.column("SELECT (_data ->> 'n')::INT FROM bronze.t ORDER BY 1") == list(
        range(number + 1)
    )


@pytest.mark.long
def test_features_under_corrections_of_events_and_their_copies(tmp_path):
    rng = random.Random(5)
    config = version_model.config("updated", history=True).split("  shelf:\n")[0]
    twins = Twins(Project(tmp_path / "plain", config), tmp_path / "mixed", rows_per_task=40)
    sent = {name: [] for name in ("orders", "items", "brands", "members")}
    for run, engine in enumerate(["embedded", "spark"]):
        for name, earlier in sent.items():
            batches = [version_streams.make_batch(rng, name, "updated", earlier) for _ in range(4)]
            for project in twins:
                project.land(f"{name}/{run}.jsonl", [row for batch in batches for row in batch])
        twins.run(engine, iso(START + 4 * DAY + run * 19 * HOUR))


@pytest.mark.long
def test_features_and_training_rows_of_a_random_stream(tmp_path):
    rng = random.Random(3)
    plain = Project(tmp_path / "plain", feature_model.config("last", True))
    twins = Twins(plain, tmp_path / "mixed", rows_per_task=40)
    item_times = rng.sample(range(START, START + 10 * DAY, 3 * HOUR), 40)
    sent = []
    for run, engine in enumerate(["embedded", "spark", "embedded"]):
        for batch in range(3):
            events, changes = make_batch(rng, sent, item_times)
            sent += events
            for project in twins:
                project.land(f"events/{run}{batch}.jsonl", events)
                project.land(f"items/{run}{batch}.jsonl", changes)
        twins.run(engine, iso(START + 6 * DAY + run * 19 * HOUR))

    choices = {"person_id": [*USERS, "anon:d0", "anon:d8", None], "user_id": USERS}
    choices |= {"item": [*ITEMS, "unknown"], "device": DEVICES}
    choices |= {"bought": ["true", "false"], "weight": [0.5, 2, None]}
    labels = [
        {"at": moment(rng)} | {name: rng.choice(ids) for name, ids in choices.items()}
        for _ in range(60)
    ]
    arguments = ["labels.csv", "--time", "at", "--features", ",".join(ENTITIES), "--known-at"]
    for project, engine in zip(twins, ["embedded", "spark"], strict=True):
        with (project.folder / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows([labels[0], *(label.values() for label in labels)])
        project.podium("training-set", *arguments, "--engine", engine, "--out", "out.jsonl")
    expected = (twins.plain.folder / "out.jsonl").read_text().splitlines()
    assert len(expected) == len(labels)
    assert (twins.mixed.folder / "out.jsonl").read_text().splitlines() == expected

    arguments = ["silver.events", "--time", "ts", "--features", "person"]
    twins.plain.podium("training-set", *arguments, "--out", "out.parquet")
    twins.mixed.podium("training-set", *arguments, "--engine", "spark", "--out", "out/")
    assert bag(pq.read_table(twins.mixed.folder / "out").to_pylist()) == bag(
        pq.read_table(twins.plain.folder / "out.parquet").to_pylist()
    )
    again = twins.mixed.podium(
        "training-set", *arguments, "--engine", "spark", "-o", "out/", code=2
    )
    assert "out/ is already there" in again.stderr
