"""What a ranking's SQL and its model can read: `context`, `with`, `inputs` and `model`."""

import json

import pytest
from support.lightgbm_text import one_split
from support.online import purchase, rank, shop, view
from support.podium import Project
from support.server import Server, wait_for

ITEMS = ["boot", "sandal", "kettle"]

# An expression, a value for `context.x`, what it then gives for ITEMS, and a value of a wrong type.
USES = [
    ("context.x", 2.5, [2.5] * 3, "2.5"),
    ("context.x > 9", 10, [True] * 3, "10"),
    ("context.x < item.price", 30, [True, False, False], "30"),
    ("context.x = 'phone'", "phone", [True] * 3, 5),
    ("context['x'] = item.category", "shoes", [True, True, False], 5),
    ("context.X = upper(item.category)", "KITCHEN", [False, False, True], 5),
    ("context.x IN ('a', 'b')", "c", [False] * 3, ["a"]),
    ("context.x <> item.id", 7, [True] * 3, 7.5),
    ("context.x AND item.price > 26", True, [True, False, True], 1),
    ("context.x::INT * 2", True, [2] * 3, "1"),
    ("len(context.x::VARCHAR)", "four", [4] * 3, [1]),
    ("coalesce(context.x, 'none') = 'tv'", None, [False] * 3, 1),
    ("CASE context.x WHEN 'tv' THEN 1 ELSE 2 END", "tv", [1] * 3, 1),
    ("list_contains(context.x, item.id)", ["boot", 7], [True, False, False], "boot"),
    ("item.category NOT IN context.x", ["shoes"], [False, False, True], [1]),
    ("contains(item.id, context.x)", "tt", [False, False, True], ["tt"]),
    ("item.id LIKE context.x || '%'", "bo", [True, False, False], True),
    ("list_max(context.x) > 9", [9, 10], [True] * 3, ["9", "10"]),
    ("list_dot_product(context.x, [item.price, 1])", [2, 1], [161, 52, 61], [True, 1]),
    ("len(context.x)", ["a", "b"], [2] * 3, "ab"),
    ("context.x[item.category]", {"shoes": 2}, [2, 2, None], {"shoes": "2"}),
    ("user.categories[context.x]", "kitchen", [2] * 3, 1),
    ("len(list_filter(user.recent, seen -> seen = context.x))", "kettle", [2] * 3, 1.5),
    ("(context.x).lower() = item.id", "BOOT", [True, False, False], 1),
    ("len(list_filter(context.x, each -> each = item.id))", ["boot"], [1, 0, 0], "boot"),
    ("list_has_any(user.recent, context.x)", ["kettle"], [True] * 3, [1.5]),
    ("(context.x = item.category) IS NOT TRUE", "shoes", [False, False, True], 1),
    ("context.x IS TRUE", None, [False] * 3, 1),
    ("list_dot_product(context.x, [1, 2])", [0.5, 1], [2.5] * 3, 1),
    ("hour(context.x)", "2026-05-01T09:30:00+02:00", [7] * 3, "nine"),
    ("context.x > context.y", 10, [None] * 3, "10"),
]

SESSIONS = """
  session:
    from: silver.events
    entity: anonymous_id
    values:
      seen: {last: item_id, n: 5}
      views: {count: "*"}
ranking:
  visit:
    item: item
    with: {visit: session, viewing: item}
    score: visit.views + 10 * (item.category = viewing.category)::INT
    filter: NOT list_contains(visit.seen, item.id)
    return: {visit: visit.id, anything: context.anything}
"""


def extend(project, rankings):
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + rankings)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    events = [view("kettle", "ann"), purchase("kettle", 30, "ann"), view("sandal", device="s1")]
    project = shop(tmp_path_factory.mktemp("shop"), *events)
    project.edit("podium.yaml", "ranking:\n", SESSIONS.lstrip("\n"))
    for number, (sql, *_) in enumerate(USES):
        ranking = {"user": "user", "item": "item", "score": 0, "inputs": {"v": sql}}
        extend(project, f"  use_{number}: {json.dumps(ranking | {'return': {'v': sql}})}\n")
    for name in ["item__price", "user__categories__by__category", "user__recent__by__id"]:
        project.write(f"{name}.txt", one_split(name, 26 if "price" in name else 1, 0, 1))
        extend(project, f"  {name}: {{user: user, item: item, model: {name}.txt}}\n")
    with Server(project, interval="1h") as running:
        yield running


@pytest.mark.parametrize(("number", "use"), list(enumerate(USES)), ids=[use[0] for use in USES])
def test_a_field_has_the_type_that_it_is_used_as(server, number, use):
    _, value, expected, wrong = use
    body = {"user_id": "ann", "items": ITEMS, "context": {"x": value, "unread": [{}]}}
    reply = server.post(f"/v1/rank/use_{number}", body).json()
    assert [item["v"] for item in reply["items"]] == expected
    refusal = server.post(f"/v1/rank/use_{number}", body | {"context": {"x": wrong}}, status=400)
    assert "`context.x` must be" in refusal.body.decode().lower()


def test_an_absent_field_is_null(server):
    for body in ({}, {"context": {}}, {"context": {"x": None}}):
        assert server.post("/v1/rank/use_1", body).json()["items"][0]["v"] is None


def test_a_list_has_a_limit(server):
    body = {"context": {"x": ["a"] * 10_001}}
    assert b"at most 10,000" in server.post("/v1/rank/use_13", body, status=400).body


def test_further_groups_are_read_by_the_requests_ids(server):
    assert rank(server, "visit", visit="s1", viewing="sandal") == [("boot", 11), ("kettle", 1)]
    assert rank(server, "visit", viewing="kettle", k=1) == [("kettle", 10)]
    body = {"visit": "s1", "k": 1, "context": {"anything": {"a": [1]}}}
    item = server.post("/v1/rank/visit", body).json()["items"][0]
    assert (item["visit"], item["anything"]) == ("s1", {"a": [1]})


@pytest.mark.parametrize(
    ("name", "high"),
    [
        ("item__price", {"boot", "kettle"}),
        ("user__categories__by__category", {"kettle"}),
        ("user__recent__by__id", {"kettle"}),
    ],
)
def test_values_and_crosses_are_inputs_by_themselves(server, name, high):
    assert dict(rank(server, name, user_id="ann")) == {item: item in high for item in ITEMS}


def test_a_changed_model_file_is_served_and_a_damaged_one_is_not(tmp_path):
    project = shop(tmp_path, view("kettle", "ann"))
    extend(project, "  own: {item: item, inputs: [item.price], model: m.txt, score: model * 2}\n")
    project.write("m.txt", one_split("Column_0", 50, 1, 2))
    with Server(project) as server:
        assert rank(server, "own", k=1) == [("boot", 4)]
        project.write("m.txt", one_split("Column_0", 26, 3, 1))
        wait_for(lambda: rank(server, "own", k=1) == [("sandal", 6)], "the new model")
        project.write("m.txt", one_split("Column_0", 26, 3, 1)[:-20])
        wait_for(lambda: "cut short" in server.log(), "the complaint")
        assert rank(server, "own", k=1) == [("sandal", 6)]


def test_the_history_keeps_the_events_that_count(tmp_path):
    project = Project(
        tmp_path,
        """
bronze: {plays: {files: landing/*}}
silver:
  plays:
    from: bronze.plays
    time: day
    columns: {who: long, song: int, day: date, Play Time: double}
ranking:
  For-You:
    learn: {from: silver.plays, user: who, item: song, weight: Play Time, repeats: true}
    filter: item.id < 10 AND user.id = 1 AND item.id NOT IN context.skipped
""",
    )
    plays = [(7, 1, 2), (7, 2, 0.5), (7, 3, 0), (8, 1, None), (9, 1, 1e300), (10, 1, -1), (5, 1, 1)]
    rows = [{"who": 1, "song": s, "day": f"2026-05-0{d}", "Play Time": w} for s, d, w in plays]
    project.land("1.jsonl", rows)
    project.run()
    (history,) = project.sql("SELECT last_seen, weight FROM gold.for_you_history_features_realtime")
    assert history == {
        "last_seen": {"5": "2026-05-01", "7": "2026-05-02", "10": "2026-05-01"},
        "weight": {"5": 1, "7": 2.5, "10": -1},
    }
    with Server(project, "--read-only") as server:
        listed = rank(server, "For-You", user_id=1, items=[10, 7, 5], context={"skipped": ["5"]})
        assert [item for item, _ in listed] == [7]


LEARN = "learn: {from: silver.events, user: person_id, item: item_id"
SCORED = "item: item, score: item.views"


@pytest.mark.parametrize(
    ("ranking", "message"),
    [
        (LEARN + "s}", "no column `item_ids`, in `learn`"),
        (LEARN + ", weight: event}", "`weight` is VARCHAR, not a number, in `learn`"),
        (LEARN + ", weight: random()}", "`weight` cannot use `random`"),
        (LEARN.replace("silver.events", "silver.items") + "}", "`learn` needs event times"),
        (LEARN.replace("silver", "bronze") + "}", "`learn` cannot read `bronze.events`"),
        (LEARN + "}, filter: item.price > 1", "add `item: GROUP`"),
        (LEARN + "}, filter: model > 1", "`filter` cannot read `model`"),
        (LEARN + "}, inputs: {is_new: 1}", "`learn` already gives an input `is_new`"),
        ("item: item, score: model", "this ranking has no model"),
        ("item: item, model: none.txt", "cannot read the model `none.txt`"),
        ("item: item, model: podium.yaml", "not a LightGBM model"),
        ("item: item, model: prize.txt", "did you mean `item__price`"),
        ("item: item, model: bare.txt", "takes 1 input without names"),
        (SCORED + ", filter: context.x > 1 AND context.x = 'a'", "a number, and also as a string"),
        (SCORED + ", filter: context IS NULL", "`context` needs a field's name"),
        (SCORED + ", filter: context.device.kind = 'tv'", "as `context.device_kind`"),
        (SCORED + ", with: {seed: user}", "`seed` already has a meaning"),
        (SCORED + ", with: {s: user}, filter: s.spent > 1", "did you mean `spend`"),
        (SCORED + ", user: user, inputs: [user.recent]", "not a number, a boolean or text"),
        (SCORED + ", return: [item.price * 2]", "needs a name"),
        (SCORED + ", return: [item.id]", "already has `id`"),
        (SCORED + ", limit_per: {category: 2}", "as in `limit_per: {item.category: 2}`"),
        (SCORED + ", candidates: {from: item.id}", "`from` cannot read `item`"),
        (SCORED + ", candidates: {from: SELECT 1 FROM silver.item}", "unknown table `silver.item`"),
        (SCORED + ", candidates: {from: FROM silver.items}", "must give one column"),
        (SCORED + ", candidates: {nearest: item.price, to: context.v}", "not a list of numbers"),
    ],
)
def test_a_ranking_is_checked_when_the_project_loads(tmp_path, ranking, message):
    project = shop(tmp_path)
    project.write("prize.txt", one_split("item__prize", 0, 0, 1))
    project.write("bare.txt", one_split("Column_0", 0, 0, 1))
    extend(project, f"  wrong: {{{ranking}}}\n")
    line = len((project.folder / "podium.yaml").read_text().splitlines())
    error = project.run(code=2).stderr
    assert f"podium.yaml:{line}:" in error
    assert message in error
    assert "wrong_history" not in error
    assert project.lake_files() == []


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ("home: {variants: {home: 1}}", "`home` is already a ranking's name"),
        ("trial: {variants: {hom: 1}}", "did you mean `home`"),
        ("trial: {variants: {home: 0}}", "no ranking a weight above 0"),
        ("trial: {variants: {home: -1}}", "must be a weight"),
        ("trial: {variants: {home: 1}, goal: amount}", "not true or false"),
    ],
)
def test_an_experiment_is_checked_when_the_project_loads(tmp_path, experiment, message):
    project = shop(tmp_path)
    extend(project, f"experiments:\n  {experiment}\n")
    assert message in project.run(code=2).stderr


def test_a_log_takes_settings_but_no_other_source(tmp_path):
    project = shop(tmp_path, view("kettle", "ann"))
    extend(project, "    log: true\n")
    project.edit("podium.yaml", "bronze:\n", "bronze:\n  impressions: {retain: 30d}\n")
    project.run()
    project.edit("podium.yaml", "retain: 30d", "files: landing/mine/*")
    assert "can have no other source" in project.run(code=2).stderr
