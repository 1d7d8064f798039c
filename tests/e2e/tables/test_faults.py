"""A few of each fault. `make soak` has the long forms, and docs/testing.md the method."""

import random
import re
import time

import pytest
from faults import damage, disk
from faults.scenarios import KEYED_STATE, SCENARIOS
from faults.soak import Soak
from faults.trials import KINDS, Fault, Story
from support.podium import Project
from support.server import Server
from support.shop import deliver, silver_project


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(Project(tmp_path_factory.mktemp("faults") / "project"))


def steps_like(trials, call, path):
    steps = enumerate(trials.steps)
    return [number for number, step in steps if step.call == call and re.search(path, step.path)]


@pytest.mark.parametrize("scenario", [each.name for each in SCENARIOS])
def test_a_fault_of_each_kind_is_mended_by_running_again(story, scenario):
    trials = story[scenario]
    trials.cut_power_at_the_end()
    faults = story.faults([scenario], seed=1)
    for kind in KINDS:
        trials.attempt(next(fault for fault in faults if fault.kind == kind))


@pytest.mark.parametrize(
    ("scenario", "kind", "path"),
    [
        # The next run sees the commit, and removes the collector's log.
        ("ingest", "kill, then power cut", "catalog.db-wal"),
        # The next run finds the view up to date.
        ("upsert", "kill", "_delta_log$"),
        ("publish", "kill", "people/data/.hoodie/timeline$"),
    ],
)
def test_a_run_syncs_what_it_takes_over_from_one_that_died(story, scenario, kind, path):
    trials = story[scenario]
    syncs = steps_like(trials, "sync", path)
    assert syncs
    for step in syncs[:3]:
        trials.attempt(Fault(scenario, step, kind))


@pytest.mark.parametrize("scenario", ["create", "publish"])
def test_a_fault_in_the_keyed_state_of_a_model_changes_no_row(story, scenario):
    """The first builds the state, and the second updates it."""
    trials = story[scenario]
    faults = story.faults([scenario], seed=2)
    faults = [fault for fault in faults if re.search(KEYED_STATE, trials.steps[fault.step].path)]
    assert faults
    for fault in {fault.kind: fault for fault in reversed(faults)}.values():
        trials.attempt(fault)


def test_faults_while_the_lake_is_made(story):
    trials = story["create"]
    trials.attempt(Fault("create", steps_like(trials, "remove", "db-journal")[0], "kill"))
    for call, path in [("mkdir", ".podium"), ("create", "db-wal"), ("write", "db-shm")]:
        trials.attempt(Fault("create", steps_like(trials, call, path)[0], "full disk"))


def test_power_cuts_while_tables_are_built_side_by_side(tmp_path):
    """The cuts are made in the record of one run, so the threads' order need not repeat."""
    project = Project(tmp_path / "project")
    project.env["PODIUM_TABLES_AT_ONCE"] = "4"
    story = Story(project)
    story["create"].cut_power_at_the_end()
    cuts = [fault for fault in story.faults(["create"], seed=1) if fault.kind == "power cut"]
    for fault in [cut for cut in cuts if "/gold" in story["create"].steps[cut.step].path][:3]:
        story["create"].attempt(fault)


def test_a_power_cut_at_any_step_of_the_log_loses_no_acknowledged_event(project):
    project.configure("bronze: {t: {http: {write_keys: [dev]}, event_id: messageId}}")
    recorder, start = disk.Recorder(project), disk.load(project.folder)
    acknowledged = {}
    with Server(project, interval="1h") as server:
        for name in "abc":
            server.collect({"messageId": name})
            acknowledged[name] = time.time_ns()
    steps = recorder.take_steps()
    cuts = [n for n, step in enumerate(steps) if step.call == "sync" and "/wal" in step.path]
    for cut, fate in [*((n, disk.Tear()) for n in cuts), (len(steps), disk.LoseAll())]:
        disk.store(disk.Disk(start).follow(steps[:cut]).image(fate), project.folder)
        project.run()
        moment = steps[cut].nanoseconds if cut < len(steps) else time.time_ns()
        expected = [name for name, at in acknowledged.items() if at < moment]
        assert project.column("SELECT event_id FROM bronze.t ORDER BY 1") == expected


@pytest.mark.parametrize(
    "ignored", [r"\.parquet$", "/data$", r"\.avro$", "/metadata$", "catalog.db", r"\.tmp$"]
)
def test_the_trials_notice_a_sync_that_does_nothing(story, monkeypatch, ignored):
    trials = story["upsert"]
    monkeypatch.setattr(trials, "ignores_sync", lambda path: re.search(ignored, path))
    with pytest.raises((AssertionError, ValueError)):
        trials.cut_power_at_the_end()


@pytest.mark.parametrize("part", damage.PARTS)
def test_a_damaged_file_is_named_and_gives_no_wrong_row(story, part):
    for harm in damage.HARMS:
        damage.attempt(story["publish"], damage.Damage(part, harm))


def test_damage_to_a_large_file_is_neither_copied_nor_published(project):
    silver_project(project, "columns: {id: long, noise: string}")
    dice = random.Random(1)
    deliver(project, *({"id": n, "noise": dice.randbytes(50_000).hex()} for n in range(100)))
    [silver] = project.folder.glob("lake/silver/t/data/*.parquet")
    [bronze] = project.folder.glob("lake/bronze/t/data/*.parquet")
    deliver(project, {"id": -1})
    assert silver.stat().st_size > 4 << 20

    damage.flip_a_bit(silver, dice)
    assert silver.name in project.podium("sql", "FROM silver.t", code=1).stderr
    project.model("gold.total", "SELECT sum(id) AS ids FROM silver.t")
    assert silver.name in project.run(code=1).stderr
    assert silver.name in project.podium("optimize", "silver.t", code=1).stderr
    findings = project.report("verify", code=3)["findings"]
    assert silver.name in next(each["detail"] for each in findings if each["test"] == "intact")
    project.run("--full-refresh")
    project.podium("verify")

    damage.flip_a_bit(bronze, dice)
    assert bronze.name in project.run("--full-refresh", code=1).stderr
    assert project.count("silver.t") == 101


def test_a_server_loses_nothing_to_kills_and_power_cuts(tmp_path):
    """Too short to show whether it stays flat."""
    soak = Soak(tmp_path / "project", seconds=8, interval="1s")
    soak.run()
    assert soak.counts["power cuts"] > 0
