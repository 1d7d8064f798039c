"""Each outage reaches `health` and `on_failure`, and ends when it is mended."""

import json
import resource
import shlex
import shutil
import socket
import textwrap

import pytest
from support.lake_files import backdate
from support.podium import BINARY
from support.server import Server, wait_for
from support.webhook import listening_webhook

CONFIG = """
    on_failure: ${HOOK}
    bronze:
      o: {files: landing/*, http: {write_keys: [key]}}
    silver:
      o:
        from: bronze.o
        owner: ops
        where: type IS DISTINCT FROM 'page'
        columns: {id: long, type: string}
"""


@pytest.fixture
def hook(project):
    """The project has loaded one good file, with no alert."""
    with listening_webhook() as server:
        url = f"http://127.0.0.1:{server.server_port}/secret-path"
        project.env = {"HOOK": url, "no_proxy": "127.0.0.1"}
        project.configure(CONFIG)
        project.land("1.jsonl", [{"id": 1}])
        project.run()
        assert server.alerts == []
        yield server


@pytest.fixture
def refusing_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def broken(project):
    """The table and kind of each broken promise."""
    result = project.podium("health", "--json", code=None)
    if result.returncode == 2:
        return {(None, "project")}
    report = json.loads(result.stdout)
    found = {
        (table.get("name"), finding["kind"])
        for table in [report, *report["tables"]]
        for finding in table["findings"]
        if finding["breaks_promise"]
    }
    assert (result.returncode, report["ok"]) == ((3, False) if found else (0, True))
    return found


def told(hook):
    """The table and kind of each failure that was posted since the last call."""
    alerts, hook.alerts = hook.alerts, []
    return [(each["table"], each["kind"]) for alert in alerts for each in alert["failures"]]


def move(project, old, new):
    (project.folder / old).rename(project.folder / new)


def replace_config(project, text):
    """In one step, so that a server never sees it half written."""
    project.write("draft", textwrap.dedent(text))
    move(project, "draft", "podium.yaml")


# How each is caused and mended, what it is known as, and the exit code of a run meanwhile.
OUTAGES = {
    "a vanished folder": (
        lambda project: move(project, "landing", "gone"),
        lambda project: move(project, "gone", "landing"),
        ("bronze.o", "source"),
        0,
    ),
    "a refused delivery": (
        lambda project: project.land("2.jsonl", [{"id": f"A-{n}"} for n in range(50)]),
        lambda project: project.land("3.jsonl", [{"id": 2}]),
        ("silver.o", "delivery"),
        0,
    ),
    "an unreadable file": (
        lambda project: backdate(project.write("landing/2.gz", b"\x1f\x8b\x08 is cut short"), 1),
        lambda project: (project.folder / "landing/2.gz").unlink(),
        ("bronze.o", "file"),
        1,
    ),
    "a broken model": (
        lambda project: project.model("gold.m", "SELECT nonsense FROM silver.o"),
        lambda project: (project.folder / "models/gold/m.sql").unlink(),
        (None, "project"),
        2,
    ),
    "a project file that is past reading": (
        lambda project: replace_config(project, "bronze: ["),
        lambda project: replace_config(project, CONFIG),
        (None, "project"),
        2,
    ),
}


@pytest.mark.parametrize("name", OUTAGES)
def test_under_run(project, hook, name):
    cause, mend, trouble, code = OUTAGES[name]
    cause(project)
    for _ in range(2):
        project.run(code=code)
        assert (told(hook), broken(project)) == ([trouble], {trouble})
    mend(project)
    project.run()
    assert (told(hook), broken(project)) == ([], set())


def test_under_serve(project, hook):
    with Server(project):
        for name, (cause, mend, trouble, _) in OUTAGES.items():
            cause(project)
            wait_for(lambda: hook.alerts, name)
            assert broken(project) == {trouble}
            mend(project)
            wait_for(lambda: not broken(project), f"the end of {name}")
            assert told(hook) == [trouble]


def test_health_needs_no_run_to_see_a_vanished_folder_or_a_broken_model(project, hook):
    for name in ("a vanished folder", "a broken model"):
        cause, mend, trouble, _ = OUTAGES[name]
        cause(project)
        assert broken(project) == {trouble}
        mend(project)
    (project.folder / "landing/1.jsonl").unlink()
    assert broken(project) == set(), "loaded files may be tidied away"


def test_a_broken_project_file_gives_its_own_webhook_and_no_secret_is_stored(project, hook):
    stored = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    assert not any(b"secret-path" in content for content in stored)
    shutil.rmtree(project.folder / ".podium")
    project.configure(CONFIG + "    gold: {[")
    for command in (["run"], ["serve", "--port", 0]):
        project.podium(*command, code=2)
        assert told(hook) == [(None, "project")]


def test_trying_things_out_wakes_no_one(project, hook):
    project.run("--select", "nonsense", code=2)
    project.model("gold.m", "SELECT nonsense FROM silver.o")
    project.run("--dry-run", code=2)
    project.run("--env", "dev", code=2)
    (project.folder / "models/gold/m.sql").unlink()
    assert (hook.alerts, broken(project)) == ([], set())


def test_a_refused_file_shows_beside_a_good_one_until_it_is_excluded(project, hook):
    project.land("2.jsonl", [{"id": "ada@example.com"}])
    project.land("3.jsonl", [{"id": 3}, {"id": "bad"}])
    project.run()
    project.run("--full-refresh")
    assert [each["owner"] for alert in hook.alerts for each in alert["failures"]] == ["ops"] * 2
    assert "ada@" not in str(hook.alerts)
    [finding] = project.report("health", "silver.o", code=3)["tables"][0]["findings"]
    assert "of 1 row" in finding["detail"]
    assert (
        "landing/2.jsonl"
        in project.podium(*shlex.split(finding["fix"])[1:], "--format", "csv").stdout
    )

    project.edit("podium.yaml", "landing/*,", "landing/*, exclude: [landing/2.jsonl],")
    project.run()
    assert broken(project) == set()


def test_a_stray_event_is_no_outage_but_a_run_of_them_is(project, hook):
    with Server(project, interval="1h") as server:

        def deliver(*calls):
            server.collect(*calls, key="key")
            project.run()
            return told(hook)

        page = {"type": "page"}
        assert deliver(page, 1, 2, 3) == [], "what cannot be read may be another table's"
        assert deliver({"id": "a"}, {"id": "b"}, page) == []
        assert deliver({"id": "c"}, page) == [("silver.o", "delivery")]
        assert deliver(page) == [("silver.o", "delivery")]
        assert deliver({"id": 2}, {"id": "d"}) == []


def test_a_run_of_other_tables_neither_hides_a_trouble_nor_its_end(project, hook):
    cause, mend, trouble, _ = OUTAGES["an unreadable file"]
    cause(project)
    project.run(code=1)
    project.run("--select", "silver.o", "--full-refresh")
    assert broken(project) == {trouble}
    mend(project)
    with Server(project):
        assert broken(project) == set()


def test_kafka_or_redis_being_down(project, hook, refusing_port):
    address = f"127.0.0.1:{refusing_port}"
    for old, new, trouble in [
        ("files:", f"kafka: {{brokers: '{address}', topic: t}}, files:", ("bronze.o", "file")),
        ("bronze:", f"online: redis://{address}\nbronze:", (None, "online")),
    ]:
        project.edit("podium.yaml", old, new)
        project.run(code=1)
        assert (told(hook), broken(project)) == ([trouble], {trouble})
        project.configure(CONFIG)
        project.run()
        assert broken(project) == set()


def test_a_step_after_the_tables_that_fails(project, hook):
    project.write(".podium/wal/undeclared/a-000000000000000.log", "events")
    project.run()
    assert (told(hook), broken(project)) == ([(None, "upkeep")], {(None, "upkeep")})
    shutil.rmtree(project.folder / ".podium/wal/undeclared")
    project.run()
    assert broken(project) == set()


def test_a_killed_run_is_told_as_the_next_one_starts(project, hook):
    project.model("gold.slow", "SELECT sum(hash(range)) AS n FROM silver.o, range(${ROWS:-1})")
    project.env["ROWS"] = str(10**13)
    for id_, expected in (2, []), (3, [(None, "killed")]):
        project.land(f"{id_}.jsonl", [{"id": id_}])
        with project.start("run") as process:
            try:
                wait_for(lambda rows=id_: project.count("silver.o") == rows)
                assert (told(hook), broken(project)) == (expected, set())
            finally:
                process.kill()
        assert broken(project) == {(None, "killed")}

    del project.env["ROWS"]
    project.run()
    assert (told(hook), broken(project)) == ([(None, "killed")], set())
    project.run()
    assert told(hook) == []


def test_a_server_that_is_stopped_in_a_cycle_was_not_killed(project, hook):
    project.model("gold.slow", "SELECT sum(hash(range)) AS n FROM silver.o, range(${ROWS:-1})")
    project.env["ROWS"] = str(10**13)
    project.land("2.jsonl", [{"id": 2}])
    with Server(project, ready=False) as server:
        wait_for(lambda: project.count("silver.o") == 2)
        server.process.terminate()
        wait_for(lambda: "stopping" in server.log())
        server.stop()
        assert "stopped without waiting" in server.log()
    assert broken(project) == set()

    del project.env["ROWS"]
    project.run()
    assert told(hook) == []


def test_a_collector_that_cannot_write(project, hook):
    with Server(project, interval="1h") as server:
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, usual[1]))
        server.collect({"id": 2, "filler": "x" * 20_000}, key="key", status=503)
        wait_for(lambda: hook.alerts)
        assert (told(hook), broken(project)) == ([(None, "collector")], {(None, "collector")})
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        server.collect({"id": 2}, key="key")
        wait_for(lambda: not broken(project))


def test_an_alert_that_was_not_delivered_fails_health_until_one_is(project, hook):
    cause, mend, trouble, _ = OUTAGES["a vanished folder"]
    hook.status = 404
    cause(project)
    project.run()
    mend(project)
    assert (told(hook), broken(project)) == ([trouble], {(None, "alert")})
    hook.status = 204
    project.run()
    assert "was not delivered" in hook.alerts.pop()["text"]
    assert broken(project) == set()

    hook.replies = [404]
    cause(project)
    with Server(project, interval="1h"):
        wait_for(lambda: len(hook.alerts) == 2, "the server to try again")
        wait_for(lambda: broken(project) == {trouble})
    assert told(hook) == [trouble] * 2


def test_a_gap_at_the_start_of_a_log(project, hook):
    with Server(project, interval="1h") as server:
        server.collect({"id": 2}, key="key")
        [first] = project.folder.glob(".podium/wal/o/*")
        project.run("--select", "silver.o")
        first.unlink()
        server.collect({"id": 3}, key="key")
    assert "neither the log nor the lake has the 1 record" in project.run(code=1).stderr
    assert (told(hook), broken(project)) == ([("bronze.o", "file")], {("bronze.o", "file")})
    assert project.column("SELECT id FROM silver.o ORDER BY id") == [1, 3]


def test_a_server_that_cannot_sync_its_online_store(project, hook, refusing_port):
    project.edit("podium.yaml", "bronze:", f"online: redis://127.0.0.1:{refusing_port}\nbronze:")
    with Server(project, ready=False):
        wait_for(lambda: hook.alerts)
        assert broken(project) == {(None, "online")}
    assert told(hook) == [(None, "online")]


def test_a_run_on_a_clock_that_was_ahead_hides_no_later_trouble(project, hook):
    usual = project.env
    shim = BINARY.parent / "tests" / "libclock_shim.so"
    project.env = usual | {"LD_PRELOAD": str(shim), "SHIM_SECONDS_AHEAD": str(400 * 86400)}
    project.land("3.jsonl", [{"id": 3}])
    project.run()
    project.env = usual
    cause, _, trouble, code = OUTAGES["an unreadable file"]
    cause(project)
    project.run(code=code)
    assert broken(project) == {trouble}
