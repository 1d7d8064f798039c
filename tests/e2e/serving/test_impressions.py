"""What rankings answer reaches bronze.impressions, and `forget` reaches that."""

import pytest
from support.impressions import ask, logged, logged_ids, logged_shop
from support.online import identify, view
from support.podium import NOW, Project
from support.server import Server, wait_for

WITH_A_SESSION_AND_A_FRIEND = """    with: {session: session, friend: user}
    inputs: {dear: item.price > coalesce(context.budget, 50)}
    log: true
"""

FILES_ONLY = """
bronze:
  sales: {files: landing/sales/*}
silver:
  sales:
    from: bronze.sales
    time: at
    person: buyer
    columns: {at: timestamp, buyer: int, item: int}
features:
  item: {from: silver.sales, entity: item, values: {sales: {count: "*"}}}
ranking:
  best: {item: item, score: item.sales, log: true}
"""


def sales(folder, items=3):
    project = Project(folder, FILES_ONLY)
    rows = [{"at": "2026-05-01", "buyer": n % 3, "item": n} for n in range(items)]
    project.land("sales/1.jsonl", rows)
    return project


def shop_with_sessions(folder, *events):
    project = logged_shop(folder, *events)
    project.edit("podium.yaml", "    log: true\n", WITH_A_SESSION_AND_A_FRIEND)
    project.edit("podium.yaml", "      call:", "      session: string\n      call:")
    session = '  session: {from: silver.events, entity: session, values: {hits: {count: "*"}}}\n'
    project.edit("podium.yaml", "features:\n", "features:\n" + session)
    return project


def files_holding(project, text):
    files = (path for path in (project.folder / ".podium").rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_an_answer_is_recorded_as_it_was_given_by_a_clean_stop(tmp_path):
    project = shop_with_sessions(tmp_path, view("boot", "ann", "phone"))
    context = {"budget": 27, "page": 'it\'s "new"\n'}
    with Server(project, interval="1h") as server:
        answer = ask(server, anonymous_id="phone", session=7, context=context, k=2, explain=True)
        ask(server, "plain", user_id="ann")
        server.post("/v1/rank/home", {"k": "many"}, status=400)
        server.stop()

    [record] = logged(project)
    names, items = record.pop("input_names"), record.pop("items")
    assert list(record.pop("input_versions")) == ["dear"]
    assert record == {
        "request_id": answer["request_id"],
        "time": NOW,
        "user_id": None,
        "anonymous_id": "phone",
        "person_id": "ann",
        "ranking": "home",
        "experiment": None,
        "variant": None,
        "shares": None,
        "model_version": None,
        "degraded": False,
        "context": context,
        "seed": [],
        "with": {"session": "7", "friend": None},
        "count": 2,
    }
    inputs = [dict(zip(names, item.pop("inputs"), strict=True)) for item in items]
    assert [each["dear"] for each in inputs] == [1, 0]
    assert inputs == [item["inputs"]["model"] for item in answer["items"]]
    reason = answer["items"][0]["reason"]
    assert items == [
        {"id": "boot", "position": 1, "score": 11, "reason": reason},
        {"id": "sandal", "position": 2, "score": 10, "reason": reason},
    ]


def test_logging_needs_no_collector_and_brings_no_other_table_into_a_cycle(tmp_path):
    project = sales(tmp_path, items=150)
    with Server(project) as server:
        answer = ask(server, "best", user_id=1, context={"vector": [0.5] * 3000, "page": "cart"})
        assert [type(item["id"]) for item in answer["items"]] == [int] * 150
        forged = {"type": "track", "event": "x", "userId": "1"}
        for key in ("dev", "impressions"):
            server.collect(forged, key=key, status=401)
        [record] = wait_for(lambda: logged(project), "a cycle")
        assert server.metrics()["podium_impressions_total"] == 1
        assert server.metrics()["podium_impressions_dropped_total"] == 0
        server.stop()
    assert (record["count"], len(record["items"])) == (150, 100)
    assert record["context"] == {"page": "cart"}
    last_run = "SELECT run_id FROM meta.runs ORDER BY started_at DESC LIMIT 1"
    tables = project.column(f"SELECT table_name FROM meta.runs WHERE run_id = ({last_run})")
    assert tables == ["bronze.impressions"]


def test_a_silver_table_is_made_from_the_impressions_of_a_replica_in_the_same_folder(tmp_path):
    project = sales(tmp_path)
    shown = """  shown:
    from: bronze.impressions
    key: request_id
    time: time
    person: user_id
    columns: {request_id: string, time: timestamp, user_id: int, count: int}
"""
    project.edit("podium.yaml", "silver:\n", "silver:\n" + shown)
    project.run()
    with Server(project, "--read-only") as replica:
        first = ask(replica, "best", user_id=1, k=2)["request_id"]
        wait_for(lambda: project.run() and project.count("silver.shown"), "the replica's file")
        last = ask(replica, "best", user_id=2)["request_id"]
        replica.stop()
    project.run()
    rows = project.rows("SELECT request_id, user_id, count FROM silver.shown ORDER BY user_id")
    assert rows == [(first, 1, 2), (last, 2, 3)]
    project.podium("forget", "1", "--yes")
    assert project.column("SELECT request_id FROM silver.shown") == logged_ids(project) == [last]


def test_turning_the_log_off_keeps_what_was_logged_within_reach_of_forget(tmp_path):
    project = sales(tmp_path)
    project.edit("podium.yaml", "bronze:\n", "bronze:\n  impressions: {every: 1h}\n")
    with Server(project) as server:
        ids = [ask(server, "best", user_id=user)["request_id"] for user in (1, 2)]
        project.configure(FILES_ONLY.replace(", log: true", ""))
        wait_for(lambda: "loaded the changed project" in server.log(), "the edit")
        ask(server, "best", user_id=2)
        server.stop()
    assert logged_ids(project) == ids
    assert "waiting" not in project.run().stderr
    assert project.report("forget", "1", "--yes")["complete"]
    assert logged_ids(project) == ids[1:]


@pytest.mark.parametrize("ann", ["42", "ann@example.org"])
def test_forget_erases_their_impressions_and_no_others(tmp_path, ann):
    project = shop_with_sessions(
        tmp_path,
        view("boot", ann, "phone", session="hers"),
        view("boot", ann, session="common"),
        view("boot", "bob", session="common"),
        view("boot", "bob", "kiosk", at="2026-05-01T00:00:00Z"),
    )
    theirs = [
        {"user_id": ann},
        {"anonymous_id": "phone"},
        {"user_id": "anon:phone"},
        {"user_id": "undefined", "anonymous_id": "phone"},
        {"anonymous_id": "kiosk"},  # She is the next to log in there.
        {"anonymous_id": "tablet"},  # Only a request links it to her.
        {"user_id": ann, "anonymous_id": "tablet"},
        {"session": "hers"},
        {"user_id": "bob", "friend": ann},
        {"context": {"visitor": {"user_id": ann}}},
    ]
    others = [
        {"user_id": "bob", "anonymous_id": "kiosk"},
        {"user_id": "bob", "context": {"budget": 42}, "items": [42]},
        {"anonymous_id": "laptop", "session": "42"},
        {"session": "common"},
        {},
    ]
    if "@" in ann:
        theirs.append({"context": {"url": "/signin?as=ann%40example.org"}})
    with Server(project, interval="1h") as server:
        erased = [ask(server, **body)["request_id"] for body in theirs]
        server.stop()
    project.land("events/2.jsonl", [identify(ann, "kiosk", at="2026-06-01T00:01:00Z")])
    with Server(project, interval="1h", now="2026-06-01T00:02:00Z") as server:
        erased.append(ask(server, "trial", user_id=ann)["request_id"])
        kept = [ask(server, **body)["request_id"] for body in others]
        receipt = project.report("forget", ann, "--yes")
        assert receipt["complete"]
        assert receipt["rows"]["bronze.impressions"] == len(erased)
        assert logged_ids(project) == kept
        assert not [id for id in erased if files_holding(project, id)]

        ask(server, user_id=ann)
        server.stop()
    assert logged_ids(project) == kept
