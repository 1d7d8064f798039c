"""Segment's tracking API, as its documentation and SDKs describe it."""

import base64
import gzip
import json
from urllib.parse import quote

import pytest
from support.podium import NOW, Project
from support.server import Server

CONFIG = """
    bronze:
      events:
        http: {write_keys: [dev, second]}
        event_id: messageId
        event_time: timestamp
      corrected:
        http: {write_keys: [skewed], correct_clock: true}
        event_id: messageId
    silver:
      events:
        from: bronze.events
        key: id
        columns:
          id: {type: string, from: messageId}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(Project(tmp_path_factory.mktemp("collector"), CONFIG)) as running:
        yield running


def stored(server, prefix, table="events"):
    """The calls in bronze whose ids start with `prefix`, by the rest of the id."""
    server.wait_for_lake()
    rows = server.project.rows(
        f"SELECT event_id, _data FROM bronze.{table} WHERE starts_with(event_id, '{prefix}')"
    )
    assert len(rows) == len(dict(rows))
    return {name.removeprefix(prefix): json.loads(data) for name, data in rows}


def basic(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


def test_every_route_and_its_short_form_names_the_call(server):
    types = ["identify", "track", "page", "screen", "group", "alias"]
    expected = {path: kind for kind in types for path in (kind, kind[0])}
    for path in expected:
        reply = server.post(f"/v1/{path}", {"messageId": f"route-{path}", "writeKey": "dev"})
        assert reply.body == b'{"success":true}'
    for path in ["batch", "b", "import/"]:
        calls = [{"messageId": f"route-{path}", "type": "page"}]
        server.post(f"/v1/{path}", {"batch": calls, "writeKey": "dev", "messageId": "envelope"})
        expected[path] = "page"
    server.post("/v1/m", {"series": []})

    assert stored(server, "route-") == {
        path: {"messageId": f"route-{path}", "type": kind, "timestamp": NOW}
        for path, kind in expected.items()
    }


def test_a_key_comes_in_the_body_or_as_basic_or_beside_a_bearer_token(server):
    def send(name, body, headers=None, status=200):
        body = {"messageId": f"key-{name}"} | body
        return server.post("/v1/track", body, headers=headers, status=status)

    send("body", {"writeKey": "second"})
    send("basic", {}, basic("second:"))
    send("no-colon", {}, basic("second"))
    send("oauth", {"writeKey": "second"}, {"Authorization": "Bearer an-oauth-token"})
    for body, headers in [({}, None), ({"writeKey": "secon"}, None), ({}, basic("wrong:"))]:
        refusal = send("refused", body, headers, status=401).json()
        assert (refusal["success"], refusal["code"]) == (False, "invalid_write_key")

    calls = stored(server, "key-")
    assert set(calls) == {"body", "basic", "no-colon", "oauth"}
    assert "second" not in json.dumps(calls) + server.log()


def test_a_call_is_kept_as_it_came(server):
    call = '{"messageId": "exact", "timestamp":"2026-05-01T00:00:00+00:00", "n": 1.10, "é": 1e999}'
    body = gzip.compress(f'{{"batch":[{call}],"context":{{}},"writeKey":"dev"}}'.encode())
    server.post("/v1/b", body, headers={"Content-Encoding": "gzip", "Content-Type": "text/plain"})
    server.wait_for_lake()
    assert server.project.rows(
        "SELECT _data, received_at, event_time FROM bronze.events WHERE event_id = 'exact'"
    ) == [(call, NOW, "2026-05-01T00:00:00Z")]


def test_a_batch_shares_its_context_and_each_call_gets_an_id(server):
    calls = [
        {"messageId": "shared-own", "context": {"locale": "de", "direct": True}},
        {"messageId": "shared-bare"},
        {"event": "unnamed"},
        {"event": "unnamed", "messageId": None},
    ]
    shared = {"context": {"locale": "en", "app": "shop"}, "integrations": {"All": False}}
    server.post("/v1/batch", {"batch": calls, "writeKey": "dev"} | shared)

    found = stored(server, "shared-")
    own = {"locale": "de", "direct": True, "app": "shop", "ip": "127.0.0.1"}
    assert found["own"]["context"] == own
    assert {key: found["bare"][key] for key in shared} == shared
    unnamed = "SELECT count(DISTINCT event_id) FROM bronze.events WHERE _data LIKE '%unnamed%'"
    assert server.project.column(unnamed) == [2]


def test_sent_at_shifts_a_supplied_time_only_where_the_source_asks(server):
    """segmentio/analytics-java#340"""
    old, stale = "2020-02-02T10:00:00Z", "2026-05-31T23:00:00Z"
    for key in ["dev", "skewed"]:
        calls = [{"messageId": "clock-stale", "timestamp": old}]
        server.post("/v1/batch", {"batch": calls, "sentAt": stale, "writeKey": key})
    server.collect({"messageId": "clock-unsent", "timestamp": old}, key="skewed")

    call = {"messageId": "clock-stale", "timestamp": old, "sentAt": stale}
    assert stored(server, "clock-") == {"stale": call}
    assert stored(server, "clock-", "corrected") == {
        "stale": call | {"timestamp": "2020-02-02T11:00:00Z", "originalTimestamp": old},
        "unsent": {"messageId": "clock-unsent", "timestamp": old},
    }


def test_a_bad_member_is_quarantined_and_its_batch_succeeds(server):
    members = (
        b'{"messageId":"mixed-1"}, 42, null, {"name":"Jos\xe9"}, {"messageId":"mixed-\xc3\xa9"}'
    )
    server.post("/v1/batch", b' {"writeKey":"dev","batch":[' + members + b"]}")

    assert set(stored(server, "mixed-")) == {"1", "é"}
    assert server.project.rows(
        "SELECT _data, rule, hex(_raw_bytes) FROM quarantine.events ORDER BY _offset"
    ) == [
        ("42", "parse", None),
        ("null", "parse", None),
        ('{"name":"Jos\\xE9"}', "parse", b'{"name":"Jos\xe9"}'.hex().upper()),
    ]


def test_a_member_that_is_not_json_costs_its_batch_nothing(tmp_path):
    bad = ['{"n":NaN}', '{"s":"a\t],\\""}', "[" * 999 + "]" * 999, "{'k':1}", "undefined"]
    members = ['{"messageId":"good-1"}', *bad, '{"messageId":"good-2","batch":[1]}']
    body = '{"context":{"batch":[]}, "batch" : [' + " ,".join(members) + '],"writeKey":"dev"}'
    with Server(Project(tmp_path, CONFIG)) as server:
        server.post("/v1/batch", body.encode())
        assert set(stored(server, "good-")) == {"1", "2"}
        assert server.project.column("SELECT _data FROM quarantine.events ORDER BY _offset") == bad


def test_a_body_that_makes_no_sense_or_is_too_large_is_refused(server):
    def refusal(body, status, **headers):
        return server.post(
            "/v1/batch", body, headers=basic("second:") | headers, status=status
        ).json()

    for body in [b"", b'{"batch":[{"messageId":"refused-cut"}', b"[]", b'{"batch":{}}']:
        assert refusal(body, 400)["code"] == "invalid_request"
    large = json.dumps({"batch": [{"messageId": "refused-large", "x": "x" * 2**20}]}).encode()
    assert refusal(large, 413)["code"] == "too_large"
    assert refusal(gzip.compress(large), 413, **{"Content-Encoding": "gzip"})["code"] == "too_large"
    multiplied = {"batch": [{"messageId": "refused-many"}] * 100, "context": {"x": "x" * 10**5}}
    assert refusal(multiplied, 413)["code"] == "too_large"
    server.collect()
    server.collect({"messageId": "refused-not", "x": "x" * 512_000})
    assert set(stored(server, "refused-")) == {"not"}


def test_the_pixel_takes_base64_or_dotted_names(server):
    call = {"messageId": "pixel-data", "writeKey": "dev", "event": "opened???>>>"}
    data = base64.urlsafe_b64encode(json.dumps(call).encode()).decode().rstrip("=")
    image = server.get(f"/v1/pixel/track?data={data}")
    assert (image.headers["Content-Type"], image.body[:6]) == ("image/gif", b"GIF89a")
    subject = quote('Tea & "cake"')
    server.get(
        f"/v1/pixel/page?writeKey=dev&messageId=pixel-dots&properties.mail.subject={subject}"
    )
    refused = server.get("/v1/pixel/track?writeKey=wrong&messageId=pixel-refused")
    assert refused.body == image.body
    assert "invalid_write_key" in refused.headers["Podium-Error"]

    found = stored(server, "pixel-")
    assert set(found) == {"data", "dots"}
    assert found["data"]["event"] == call["event"]
    assert found["dots"]["properties"] == {"mail": {"subject": 'Tea & "cake"'}}


def test_a_page_on_any_site_may_collect_and_do_nothing_else(server):
    page = {"Origin": "https://shop.example", "Host": "events.shop.example"}
    ask = {"Access-Control-Request-Headers": "authorization"}
    preflight = server.request("OPTIONS", "/v1/t", headers=page | ask, status=204)
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    sent = server.collect({"messageId": "page"}, key="second", headers=page, token=False)
    assert sent.headers["Access-Control-Allow-Origin"] == "*"

    settings = server.get("/v1/projects/second/settings", headers=page, token=False).json()
    assert settings["integrations"]["Segment.io"] == {
        "apiKey": "second",
        "apiHost": "events.shop.example/v1",
        "protocol": "https",
    }
    server.get("/v1/projects/wrong/settings", status=401)
    for path in ["/metrics", "/openapi.json"]:
        server.get(path, headers=page, token=False, status=401)
