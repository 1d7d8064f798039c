"""Every acknowledged event is in bronze once, whatever befalls the server, log or lake."""

import http.client
import itertools
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import Server, wait_for
from support.shop import copy_of

CONFIG = "bronze: {t: {http: {write_keys: [dev]}, event_id: messageId}}"


@pytest.fixture
def project(project):
    project.configure(CONFIG)
    return project


def ids(project):
    return project.column("SELECT event_id FROM bronze.t ORDER BY _batch_id, _sequence")


def leave_in_log(project, *names):
    """Each in a request of its own, to a server that is then killed."""
    with Server(project, interval="1h") as server:
        for name in names:
            server.collect({"messageId": name})
    return max(project.folder.glob(".podium/wal/t/*"))


def test_after_kill_9_under_load_every_acknowledged_event_is_in_bronze_once(project):
    acknowledged = []

    def send(server, sender):
        for number in itertools.count():
            names = [f"{sender}-{number}-{i}" for i in range(20)]
            try:
                server.collect(*({"messageId": name} for name in names))
            except (OSError, http.client.HTTPException):
                return
            acknowledged.extend(names)

    def crash(life, moment):
        with ThreadPoolExecutor(3) as pool, Server(project, ready=False) as server:
            goal = len(acknowledged) + 500
            senders = [pool.submit(send, server, f"{life}-{i}") for i in range(3)]
            wait_for(lambda: len(acknowledged) >= goal and moment(server))
        for sender in senders:
            sender.result()

    crash(0, lambda server: True)
    crash(1, lambda server: server.log().count("wrote") >= 2)
    crash(2, lambda server: any(project.folder.glob("lake/.staging/*")))
    project.run()

    found = ids(project)
    assert len(found) == len(set(found))
    assert set(found) >= set(acknowledged)
    project.podium("verify")


def test_a_log_that_outlives_its_commit_is_not_read_twice(project):
    """As after a crash between the two, or when a backup of the log is put back long after."""
    file = leave_in_log(project, "a", "b")
    kept = file.read_bytes()
    project.run()
    for restarts in [0, 5]:
        for number in range(restarts):
            leave_in_log(project, str(number))
        project.run()
        file.write_bytes(kept)
        assert project.run().tables["bronze.t"]["rows_written"] == 0
        assert not file.exists()
    assert ids(project) == ["a", "b", *"01234"]


def test_a_copied_project_and_a_lost_log_or_lake_confuse_no_offsets(project, tmp_path):
    leave_in_log(project, "shared")
    copy = copy_of(project, tmp_path / "copy")
    leave_in_log(project, "ours")
    theirs = leave_in_log(copy, "theirs")
    shutil.copy(theirs, project.folder / ".podium/wal/t")
    project.run()
    assert ids(project) == ["shared", "ours", "theirs"]

    shutil.rmtree(project.folder / ".podium")
    leave_in_log(project, "after the log was lost")
    project.run()
    assert ids(project)[3:] == ["after the log was lost"]

    shutil.rmtree(copy.folder / "lake")
    copy.run()
    assert ids(copy) == ["theirs"]


def test_a_torn_tail_is_dropped_and_damage_is_kept_and_reported(project):
    file = leave_in_log(project, "first", "second", "third")
    whole = file.read_bytes()
    torn = whole[whole.rindex(b"\xf7PLF") : -9]
    file.write_bytes(whole.replace(b"second", b"secXnd") + torn)
    result = project.run(code=1)
    assert "cut short" in result.stderr
    assert "is damaged, where it held 1 record" in result.stderr
    assert ids(project) == ["first", None, "third"]
    assert "secXnd" in project.column("SELECT _data FROM bronze.t WHERE _problem NOTNULL")[0]
    project.run()


def test_a_log_that_is_cut_inside_an_acknowledged_event_is_kept_and_reported(project):
    file = leave_in_log(project, "first", "acknowledged")
    file.write_bytes(file.read_bytes()[:-9])
    result = project.run(code=1)
    assert "is damaged, where it held 1 record" in result.stderr
    assert "never acknowledged" not in result.stderr
    assert ids(project) == ["first", None]
    assert "acknowledged" in project.column("SELECT _data FROM bronze.t WHERE _problem NOTNULL")[0]
    project.run()


def test_the_log_stays_until_a_catalog_that_lost_its_commit_would_be_noticed(project):
    file = leave_in_log(project, "a")
    marks = project.folder / "lake/.commits/bronze"
    shutil.rmtree(marks, ignore_errors=True)
    marks.write_text("no folder")
    assert "cannot mark its commit" in project.run(code=1).stderr
    assert file.exists()
    marks.unlink()
    project.run()
    assert (ids(project), file.exists(), len(list(marks.glob("t/*")))) == (["a"], False, 1)


def test_damage_to_the_last_event_of_a_killed_server_is_kept_and_reported(project):
    file = leave_in_log(project, "first", "acknowledged")
    file.write_bytes(file.read_bytes().replace(b"acknowledged", b"acknowledgeX"))
    assert "is damaged, where it held 1 record or more" in project.run(code=1).stderr
    assert ids(project) == ["first", None]
    assert "acknowledgeX" in project.column("SELECT _data FROM bronze.t WHERE _problem NOTNULL")[0]
    project.run()


def test_a_full_disk_refuses_events_until_there_is_room(project):
    with Server(project, interval="1h") as server:
        server.collect({"messageId": "before"})
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, limits[1]))
        for _ in range(2):
            refusal = server.collect({"messageId": "refused", "x": "x" * 20_000}, status=503)
            assert refusal.headers["Retry-After"] == "1"
        server.get("/readyz")
        wait_for(lambda: "events are being refused" in server.log())
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        server.collect({"messageId": "after"})
    project.run()
    assert ids(project) == ["before", "after"]


def test_a_disk_that_fails_again_and_again_leaves_no_event_pending(project):
    with Server(project, interval="1h") as server:
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, limits[1]))
        for name in "abcdef":
            server.collect({"messageId": name})
            server.collect({"x": "x" * 20_000}, status=503)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        project.run()
        assert server.metrics()['podium_lag_records{table="bronze.t"}'] == 0
    assert ids(project) == list("abcdef")


def test_the_log_of_a_renamed_table_is_pointed_out(project):
    file = leave_in_log(project, "a")
    project.edit("podium.yaml", "{t:", "{u:")
    assert ".podium/wal/t" in project.run().stderr
    file.parent.rename(file.parent.with_name("u"))
    assert project.run().tables["bronze.u"]["rows_written"] == 1
