"""SQL sees a model's columns with the types that its SELECT gave, however they are stored."""

import pytest
from support.podium import Project
from support.shop import deliver, silver_project

TABLE = "key: id, time: at, columns: {id: long, n: long, at: timestamp}"
TIER = "ENUM('low', 'high', 'it''s top')"

# An expression over n, which is 9 and 30, and the text of the greater value. Most sort otherwise
# as text.
VALUES = {
    "span": ("to_days(n::INT)", "30 days"),
    "clock": ("TIME '00:00' + to_minutes(n)", "00:30:00"),
    "zoned": ("if(n = 9, '10:00:00+05', '09:00:00+05')::TIMETZ", "10:00:00+05"),
    "uid": ("md5(n::TEXT)::UUID", "45c48cce-2e2d-7fbd-ea1a-fc51c7c6ad26"),
    "tier": (f"if(n = 9, 'low', 'high')::{TIER}", "high"),
    "doc": ("{a: n}::JSON", '{"a":9}'),
    "bits": ("if(n = 9, '010', '101')::BIT", "101"),
    "bytes": ("unhex('ff') || n::TEXT::BLOB", "\\xFF9"),
    "huge": ("n::HUGEINT", "30"),
    "vast": ("n::UHUGEINT << 100", str(30 << 100)),
    "big": ("(n || repeat('0', 50))::BIGNUM", "30" + "0" * 50),
    "tiny": ("n::UTINYINT", "30"),
    "unsigned": ("n::UBIGINT << 59", str(30 << 59)),
    "nanos": ("make_timestamp_ns(n)", "1970-01-01 00:00:00.00000003"),
    "seconds": ("to_timestamp(n)::TIMESTAMP::TIMESTAMP_S", "1970-01-01 00:00:30"),
    "pair": ("[n, 1]::SMALLINT[2]", "[30, 1]"),
    "either": ("union_value(s := n::TEXT)::UNION(i INT, s TEXT)", "9"),
    "word": ("if(n = 9, 'a', 'B') COLLATE nocase", "B"),
    "spans": ("[{span: to_days(n::INT)}]", "[{'span': 30 days}]"),
    "tiers": (f"MAP {{if(n = 9, 'low', 'high')::{TIER}: [n::TINYINT]}}", "{high=[30]}"),
    "words": ("{list: [if(n = 9, 'a', 'B') COLLATE nocase]}", None),
}


def rows(*numbers):
    return [{"id": n, "n": n, "at": "2026-05-01"} for n in numbers]


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    gold = "v: {view: true}, t: {checks: {short: span < INTERVAL 40 DAY}}"
    project = silver_project(Project(tmp_path_factory.mktemp("typed")), TABLE, gold=gold)
    columns = ", ".join(f"{sql} AS {name}" for name, (sql, _) in VALUES.items())
    project.select = f"SELECT {columns} FROM silver.t"
    project.model("gold.t", project.select)
    project.model("gold.v", "FROM gold.t")
    project.model("gold.copy", "FROM gold.v")
    project.model("gold.greatest", "SELECT max(COLUMNS(* EXCLUDE words))::TEXT FROM gold.copy")
    deliver(project, *rows(9, 30))
    return project


def test_a_later_model_orders_values_by_their_type(typed):
    expected = {name: text for name, (_, text) in VALUES.items() if text}
    assert typed.sql("FROM gold.greatest") == [expected]


def test_a_query_sees_the_same_types_and_values(typed):
    types = "SELECT DISTINCT typeof(COLUMNS(*)) FROM "
    assert typed.sql(types + "gold.copy") == typed.sql(f"{types}({typed.select})")
    assert typed.sql("FROM gold.copy ORDER BY huge") == typed.sql(typed.select + " ORDER BY huge")
    assert typed.rows(
        "SELECT union_tag(either), words.list[1] = 'b' FROM gold.copy "
        "WHERE span > '10 days' AND tier > 'low'::" + TIER
    ) == [("s", True)]


def test_other_engines_get_types_that_they_can_read(typed):
    columns = typed.report("describe", "gold.t")["columns"]
    stored = {column["name"]: column["type"] for column in columns}
    assert [stored[name] for name in ("span", "tier", "nanos", "huge", "tiny", "pair")] == [
        *["string"] * 3,
        "long",
        "int",
        "list<int>",
    ]


@pytest.mark.parametrize(
    ("value", "code", "message"),
    [
        ("n::HUGEINT << 70", 1, "column `x` is HUGEINT, which is stored as BIGINT"),
        ("[to_microseconds(9223372036854775800 + n)]", 1, "column `x` is INTERVAL[]"),
        ("n::VARIANT", 2, "cannot store the type VARIANT"),
    ],
)
def test_a_value_that_would_not_read_back_stops_its_table(project, value, code, message):
    silver_project(project, TABLE).model("gold.g", f"SELECT {value} AS x FROM silver.t")
    assert message in deliver(project, *rows(1), code=code).stderr


def test_a_new_order_of_an_enum_reaches_later_models_but_not_the_past(project):
    silver_project(project, TABLE, gold="top: {incremental: {by: id, from: gold.t}}")
    project.model("gold.t", "SELECT id, unnest(['a', 'b'])::ENUM('a', 'b') AS x FROM silver.t")
    project.model("gold.top", "SELECT id, max(x)::TEXT AS x FROM gold.t GROUP BY 1")
    deliver(project, *rows(1))
    first = project.report("describe", "gold.t")["snapshot_id"]
    project.edit("models/gold/t.sql", "ENUM('a', 'b')", "ENUM('b', 'a')")
    project.run()
    assert project.column("SELECT x FROM gold.top") == ["a"]
    assert project.column(f"SELECT max(x) FROM gold.t AT (VERSION => {first})") == ["b"]


def test_columns_that_enrich_and_attributes_copy_keep_their_types(project):
    project.configure("""
        bronze: {t: {files: landing/t/*}}
        silver:
          waits: {key: id}
          t:
            from: bronze.t
            key: id
            time: at
            columns: {id: long, at: timestamp}
            enrich: {from: silver.waits, key: id, columns: [wait]}
        features:
          f:
            from: silver.t
            entity: id
            attributes: {from: silver.waits, columns: [wait]}
            values:
              events: {count: "*"}
              is_long: {sql: "wait > '10 days'"}
    """)
    project.model("gold.long", "SELECT id FROM silver.t WHERE wait > INTERVAL 10 DAY")
    project.model("silver.waits", "SELECT unnest([9, 30]) AS id, to_days(id) AS wait")
    deliver(project, *rows(9, 30))
    assert project.rows(
        "SELECT (SELECT max(wait) FROM silver.t), max(wait), list(id) FILTER (is_long) "
        "FROM gold.f_features_realtime"
    ) == [("30 days", "30 days", [30])]
    assert project.column("FROM gold.long") == [30]

    ranking = """ranking: {r: {item: f, score: item.events, filter: "item.wait < '10 days'"}}"""
    project.edit("podium.yaml", "features:", ranking + "\nfeatures:")
    assert "`item.wait` is text here" in project.run(code=2).stderr
    project.edit("podium.yaml", '{count: "*"}', """{count: "*", where: "wait > '1 day'"}""")
    assert "`wait` is text here" in project.run(code=2).stderr


def test_a_feature_groups_own_intervals_are_never_compared_as_text(project):
    project.configure("""
        bronze: {t: {files: landing/t/*}}
        silver:
          t:
            from: bronze.t
            key: id
            time: at
            on_new_field: add
            columns: {id: long, at: timestamp}
        features:
          f:
            from: silver.t
            entity: id
            values:
              is_long: {sql: "same > '10 days'"}
              same: {sql: span}
              span: {sql: to_days(days::INT)}
              days: {max: id}
              label: {sql: "'day ' || days"}
    """)
    project.model("gold.longest", "SELECT max(same) AS span FROM gold.f_features_realtime")
    deliver(project, *rows(9, 30))
    assert project.rows(
        "SELECT id, is_long, label FROM gold.f_features_realtime ORDER BY span"
    ) == [
        (9, False, "day 9"),
        (30, True, "day 30"),
    ]
    assert project.column("FROM gold.longest") == ["30 days"]

    project.edit("podium.yaml", "features:", "ranking: {r: {item: f, score: item.days}}\nfeatures:")
    last = "score: item.days"
    for test in ("item.span = '720 hours'", "[x > '10 days' FOR x IN [item.span]][1]"):
        setting = f'score: item.days, filter: "{test}"'
        project.edit("podium.yaml", last, setting)
        assert "`item.span` is text here" in project.run(code=2).stderr
        last = setting
    project.edit("podium.yaml", "{max: id}", "{max: id}\n      most: {max: to_days(id::INT)}")
    assert "`to_days(id::INT)` is text here" in project.run(code=2).stderr


@pytest.mark.parametrize("source", ["kinds", "shown"])
def test_a_copy_keeps_its_nanoseconds_and_its_unions_member(project, source):
    project.configure(f"""
        bronze: {{t: {{files: landing/t/*}}}}
        silver:
          kinds: {{key: id}}
          shown: {{view: true}}
          t:
            from: bronze.t
            key: id
            time: at
            columns: {{id: long, at: timestamp}}
            enrich: {{from: silver.kinds, key: id, columns: [nanos, either]}}
        features:
          f:
            from: silver.t
            entity: id
            attributes: {{from: silver.{source}, columns: [nanos, either]}}
            values:
              events: {{count: "*"}}
    """)
    project.model(
        "silver.kinds",
        "SELECT 9::BIGINT AS id, make_timestamp_ns(1001) AS nanos, "
        "union_value(s := '9')::UNION(i INT, s TEXT) AS either",
    )
    project.model("silver.shown", "FROM silver.kinds")
    deliver(project, *rows(9))
    for copy in ("silver.t", "gold.f_features_realtime"):
        found = project.rows(f"SELECT epoch_ns(nanos), union_tag(either), either.s FROM {copy}")
        assert found == [(1001, "s", "9")], copy
