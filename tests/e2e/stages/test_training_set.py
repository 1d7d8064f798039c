import csv
import itertools

import duckdb
import pytest
from support.podium import Project, parse_jsonl

CONFIG = """
bronze:
  events: {files: landing/events/*}
  users: {files: landing/users/*}
silver:
  users:
    from: bronze.users
    key: user_id
    order_by: ts
    history: true
    columns: {user_id: string, ts: timestamp, tier: int}
  events:
    from: bronze.events
    key: id
    time: ts
    identity: {user: user_id, anonymous: device}
    enrich: [{from: silver.users, key: user_id, columns: [tier]}]
    columns: {id: int, ts: timestamp, user_id: string, device: string, shop: long}
features:
  user:
    from: silver.events
    entity: person_id
    values:
      n: {count: "*"}
      shops: {last: shop, n: 2}
      visits: {count: "*", by: shop}
  shop:
    from: silver.events
    entity: shop
    values:
      tiers: {sum: tier}
  member:
    from: silver.events
    entity: user_id
    attributes: {from: silver.users, columns: [tier]}
"""


def at(time):
    return f"2026-05-01T{time}:00Z"


def load(project):
    """The event of 09:00 is received at 12:00, and the phone's user is known from 11:00."""
    project.land(
        "users/1.jsonl",
        [{"user_id": "007", "ts": 1777593600 + 600 * i, "tier": i + 1} for i in range(100)],
    )
    first = [
        {"id": 1, "ts": at("08:00"), "user_id": "007", "shop": 1},
        {"id": 2, "ts": at("08:30"), "device": "phone", "shop": 2},
    ]
    project.land("events/1.jsonl", first)
    project.run(now=at("08:45"))
    late = {"id": 3, "ts": at("09:00"), "user_id": "007", "shop": 1}
    login = {"id": 4, "ts": at("11:00"), "user_id": "007", "device": "phone"}
    project.land("events/2.jsonl", [*first, late, login])
    project.run(now=at("12:00"))
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return load(Project(tmp_path_factory.mktemp("training"), CONFIG))


def train(project, labels, *arguments, groups="user", out="out.jsonl", code=0):
    if "\n" in labels:
        labels = project.write("labels.csv", labels)
    (project.folder / out).unlink(missing_ok=True)
    arguments = ["--time", "ts", "--features", groups, "--out", out, *arguments]
    result = project.podium("training-set", labels, *arguments, code=code)
    if code != 0:
        assert not (project.folder / out).exists()
        return result.stderr
    return parse_jsonl((project.folder / out).read_text()) if out.endswith(".jsonl") else None


def test_known_at_leaves_out_what_had_not_been_received(project):
    """An event that was backfilled after the label's time must not leak into its row."""
    labels = "person_id,ts\n" + "".join(f"007,{at(t)}\n" for t in ("10:00", "11:30", "12:00"))
    assert [row["user__n"] for row in train(project, labels)] == [2, 4, 4]
    assert [row["user__n"] for row in train(project, labels, "--known-at")] == [1, 1, 4]


def test_every_label_comes_back_once_and_in_order(project):
    """Labels that share an entity and a time do not collapse into one."""
    ids = ["007", "nobody", "007", None, "anon:phone"] * 1000
    labels = "number,person_id,ts\n" + "".join(
        f"{-i},{who or ''},{at('10:00')}\n" for i, who in enumerate(ids)
    )
    empty = (0, [], {})
    values = {"007": (2, [1, 1], {"1": 2}), "anon:phone": (1, [2], {"2": 1})}
    assert [tuple(row.values()) for row in train(project, labels)] == [
        (-i, who, at("10:00"), *values.get(who, empty)) for i, who in enumerate(ids)
    ]


def test_attributes_and_copies_are_those_of_the_time(project):
    labels = f"user_id,shop,ts\n007,2,{at('10:05')}\n007,02,{at('11:05')}\n007,1.5,2020-01-01\n"
    rows = train(project, labels, groups="shop,member")
    # The phone's event takes its user's tier only once that user is known.
    assert [(row["shop__tiers"], row["member__tier"]) for row in rows] == [
        (0, 61),
        (52, 67),
        (0, None),
    ]


def test_labels_from_parquet_or_a_table(project):
    labels = duckdb.sql("SELECT '007' AS who, TIMESTAMP '2026-05-01 08:01' AS ts")
    labels.write_parquet(str(project.folder / "l.parquet"))
    assert train(project, "l.parquet", "--entity", "user=who")[0]["user__n"] == 1
    rows = train(project, "silver.events")
    assert {row["id"]: row["user__n"] for row in rows} == {1: 0, 2: 1, 3: 1, 4: 2}


def test_the_extension_gives_the_format(project):
    labels = f"user_id,ts,bought,zip,price\n007,{at('10:00')},1,01234,2.5\n"
    train(project, labels, out="out.csv")
    with (project.folder / "out.csv").open() as file:
        assert list(csv.reader(file))[1] == [
            "007",
            at("10:00"),
            "1",
            "01234",
            "2.5",
            "2",
            "[1,1]",
            '{"1":2}',
        ]
    train(project, labels, out="out.parquet")
    rows = duckdb.sql(f"SELECT * EXCLUDE (ts) FROM '{project.folder}/out.parquet'").fetchall()
    assert rows == [("007", 1, "01234", 2.5, 2, [1, 1], {1: 2})]


def test_no_labels_give_no_rows(project):
    assert train(project, "person_id,ts\n", groups="user") == []


@pytest.mark.parametrize(
    ("labels", "groups", "code", "message"),
    [
        ("person_id,ts\nu,2026-05-01\nu,noon\n", "user", 1, "label 2 has no time in `ts`"),
        ("person_id,ts\nu,\n", "user", 1, "label 1 has no time in `ts`: it is empty"),
        ("person_id,time\nu,2026-05-01\n", "user", 2, "no column `ts` for --time"),
        ("who,ts\nu,2026-05-01\n", "user", 2, "--entity user=COLUMN"),
        ("person_id,ts\nu,2026-05-01\n", "usr", 2, "did you mean `user`?"),
        ("person_id,ts,user__n\nu,2026-05-01,1\n", "user", 2, "already have a column `user__n`"),
        ("person_id,ts\nu,2026-05-01\nu,2026-05-01,extra\n", "user", 1, "cannot read it as CSV"),
        ("missing.csv", "user", 2, "there is no file missing.csv"),
    ],
)
def test_bad_labels_write_nothing(project, labels, groups, code, message):
    assert message in train(project, labels, groups=groups, code=code)


def test_a_table_without_history_is_refused_unless_allowed(tmp_path):
    project = load(Project(tmp_path, CONFIG.replace("    history: true\n", "")))
    labels = f"user_id,shop,ts\n007,1,{at('08:30')}\n"
    for group in ("member", "shop"):
        assert "takes `tier` from silver.users" in train(project, labels, groups=group, code=2)
    assert train(project, labels)[0]["user__n"] == 1
    assert train(project, labels, "--allow-unversioned", groups="member")[0]["member__tier"] == 100


@pytest.mark.parametrize(
    ("before", "after", "group"),
    [
        ("columns: [tier]}\n", "columns: [is_current]}\n", "member"),
        ("columns: [tier]}]", "columns: {tier: is_current}}]", "shop"),
    ],
)
def test_what_became_of_a_version_is_refused(tmp_path, before, after, group):
    project = load(Project(tmp_path, CONFIG.replace(before, after)))
    labels = f"user_id,shop,ts\n007,1,{at('08:30')}\n"
    assert "whether a later version came" in train(project, labels, groups=group, code=2)
    assert len(train(project, labels, "--allow-unversioned", groups=group)) == 1


def test_maps_and_vectors_stay_within_the_memory_limit(tmp_path):
    """The rows come to more than the limit."""
    config = CONFIG.replace("shop: long", "shop: string").replace("tier: int", "tier: list<double>")
    wide = Project(tmp_path, "memory_limit: 300MB\n" + config.replace("sum: tier", "count: tier"))
    users, shops = [f"u{number}" for number in range(20)], [str(n) * 400 for n in range(10)]
    wide.land(
        "users/1.jsonl", [{"user_id": u, "ts": at("01:00"), "tier": [0.5] * 16} for u in users]
    )
    visits = enumerate(itertools.product(users, shops))
    wide.land(
        "events/1.jsonl",
        [{"id": i, "ts": at("02:00"), "user_id": user, "shop": shop} for i, (user, shop) in visits],
    )
    wide.run()
    labels = "".join(f"{i},{users[i % 20]},{at('03:00')}\n" for i in range(70_000))
    wide.write("labels.csv", "number,user_id,ts\n" + labels)

    options = ["--time", "ts", "--features", "user,member", "--out", "out.parquet"]
    assert wide.peak_bytes("training-set", "labels.csv", *options) < 300_000_000
    is_right = (
        "number = file_row_number AND cardinality(user__visits) = 10 AND member__tier[16] = 0.5"
    )
    rows = f"read_parquet('{tmp_path}/out.parquet', file_row_number = true)"
    assert duckdb.sql(f"SELECT count(*) FROM {rows} WHERE {is_right}").fetchall() == [(70_000,)]
