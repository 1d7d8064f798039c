import csv

import pytest
from support.podium import shared
from support.shop import deliver, silver_project


def people(project, identity="", more=""):
    return silver_project(
        project,
        f"key: id, time: at, identity: {{user: u, anonymous: a, {identity}}}, {more}"
        "columns: {id: long, at: timestamp, a: string, u: string}",
    )


def event(number, device, user=None):
    return {"id": number, "at": 1_777_000_000 + number, "a": device, "u": user}


def persons(project):
    return project.column("SELECT person_id FROM silver.t ORDER BY id")


def test_junk_ids_merge_no_one(project):
    """Clients send `undefined`, `null` and the like as anonymous ids."""
    people(project)
    junk = ["undefined", "[object Object]", "null", '"null"', " NULL ", ""]
    events = [(device, user) for device in junk for user in ("u1", "u2", None)]
    result = deliver(project, *(event(n, *ids) for n, ids in enumerate(events)))
    assert persons(project) == ["u1", "u2", None] * len(junk)
    assert "18 junk ids counted as null" in result.stderr
    assert project.count("identity.t") == 0


def test_blocked_replaces_the_list_of_junk_ids(project):
    people(project, "blocked: [Guest]")
    deliver(project, event(1, "null"), event(2, "d", "guest"))
    assert persons(project) == ["anon:null", "anon:d"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("next", ["u1", "u1", "u2", "u2", "u2"]), ("last", ["u2", "u1", "u2", "u2", "u2"])],
)
def test_a_shared_device_keeps_two_people_apart(project, rule, expected):
    """The anonymous id outlives a logout, yet the two accounts do not merge."""
    people(project, f"rule: {rule}")
    deliver(project, event(1, "a"), event(2, "a", "u1"), event(3, "a"))
    assert persons(project) == ["u1"] * 3
    deliver(project, event(4, "a", "u2"), event(5, "a"))
    assert persons(project) == expected
    assert project.rows("SELECT anonymous_id, user_id FROM identity.t ORDER BY 2") == [
        ("a", "u1"),
        ("a", "u2"),
    ]


def test_a_later_login_backfills_only_that_devices_rows(project):
    """Anonymous rows that an earlier run stored become the user's."""
    people(project)
    deliver(project, event(1, "a"), event(2, "a"), event(3, "a"), event(4, "b"))
    report = deliver(project, event(5_000_000, "a", "u1")).tables["silver.t"]
    assert persons(project) == ["u1", "u1", "u1", "anon:b", "u1"]
    assert project.column("SELECT _sent_user_id FROM silver.t ORDER BY id") == [None] * 4 + ["u1"]
    assert (report["rows_written"], report["rows_deleted"]) == (4, 3)


def test_a_filtered_row_links_and_a_quarantined_or_duplicate_one_does_not(project):
    people(project, more="where: id <> 3, expect: {e: id <> 4}, ")
    deliver(project, event(1, "a"), event(2, "b"))
    deliver(project, event(3, "a", "u1"), event(4, "b", "u2"), event(2, "b", "u3"))
    assert persons(project) == ["u1", "anon:b"]


def test_data_with_no_id_is_deduplicated_as_it_was_sent(project):
    people(project).edit("podium.yaml", "key: id", "key: _row_hash")
    deliver(project, event(1, "a"), event(2, "a", "u1"))
    deliver(project, event(1, "a"), event(1, "a", "u1"))
    assert project.rows("SELECT id, u, _sent_user_id FROM silver.t ORDER BY ALL") == [
        (1, "u1", "u1"),
        (1, "u1", None),
        (2, "u1", "u1"),
    ]


def test_a_device_with_very_many_users(project):
    people(project)
    deliver(project, *(event(2 * n, "kiosk") for n in range(10_001)))
    deliver(project, *(event(2 * n + 1, "kiosk", f"u{n}") for n in range(10_000)))
    assert persons(project) == [f"u{min(n // 2, 9999)}" for n in range(20_001)]


def test_the_shop_template_links_identify_and_alias_and_filters_page(project):
    project.podium("init", "--events", 100, "--now", "2026-05-01")
    project.run()
    refused = project.count("quarantine.events")
    call = {"timestamp": "2026-05-02T00:00:00Z"}
    view = call | {"type": "track", "event": "view"}
    project.land(
        "events/z.jsonl",
        [
            view | {"messageId": "m1", "anonymousId": "d1"},
            view | {"messageId": "m2", "anonymousId": "d2"},
            call | {"type": "page", "messageId": "m3", "anonymousId": "d1", "name": "Home"},
            call | {"type": "identify", "messageId": "m4", "anonymousId": "d1", "userId": "x"},
            call | {"type": "alias", "messageId": "m5", "previousId": "d2", "userId": "y"},
        ],
    )
    project.run()
    assert project.rows(
        "SELECT event_id, person_id FROM silver.events WHERE len(event_id) = 2 ORDER BY 1"
    ) == [
        ("m1", "x"),
        ("m2", "y"),
    ]
    assert project.count("quarantine.events") == refused


def test_snowplows_expected_stitching_under_rule_last(project):
    """Every event there has a user, so an anonymous one is added to each expected session."""
    data = shared("data/snowplow_identity")
    with open(data / "expected_stitching.csv", newline="") as file:
        sessions = list(csv.DictReader(file))
    silver_project(
        project,
        "time: collector_tstamp, identity: {user: user_id, anonymous: domain_userid, rule: last}, "
        "columns: {user_id: string, domain_userid: string, "
        "collector_tstamp: timestamp, probe: int}",
    )
    deliver(
        project,
        *(
            {
                "probe": n,
                "domain_userid": session["domain_userid"],
                "collector_tstamp": "2000-01-01",
            }
            for n, session in enumerate(sessions)
        ),
    )
    project.write("landing/t/events.csv", (data / "snowplow_web_events.csv").read_bytes())
    project.run()
    assert project.count("silver.t") == 160 + 18
    assert project.column("SELECT user_id FROM silver.t WHERE probe >= 0 ORDER BY probe") == [
        session["stitched_user_id"] or None for session in sessions
    ]


@pytest.mark.parametrize(
    ("at", "user", "expected", "reads_its_past"),
    [
        (50, None, ["amy", "amy", "zed", "zed", "zed"], False),
        (21, None, ["amy", "amy", "zed", "zed", "zed"], False),
        (50, "zed", ["amy", "amy", "zed", "zed", "zed"], False),
        (20, None, ["amy", "amy", "zed", "zed", "amy"], True),
        (15, "zed", ["zed", "amy", "zed", "zed", "zed"], True),
        (50, "amy", ["amy", "amy", "zed", "amy", "amy"], True),
    ],
)
def test_a_shared_device_is_read_again_only_if_an_owner_can_change(
    project, at, user, expected, reads_its_past
):
    people(project)
    deliver(
        project, event(10, "pc"), event(20, "pc", "amy"), event(30, "pc", "zed"), event(40, "pc")
    )
    project.env["PODIUM_TRACE_SQL"] = "1"
    result = deliver(project, event(at, "pc", user) | {"id": 99})
    assert ("podium_reopened_rows" in result.stderr) == reads_its_past
    assert persons(project) == expected


def test_a_small_batch_takes_few_statements(project):
    people(project)
    deliver(project, event(1, "pc", "amy"))
    project.env["PODIUM_TRACE_SQL"] = "1"
    trace = deliver(project, event(2, "pc", "amy"), event(3, "pc")).stderr
    # The judged rows, the stored keys, then the devices' activity, links, verdict and new links.
    assert trace.count("CREATE TEMP TABLE") == 6
    assert persons(project) == ["amy"] * 3
