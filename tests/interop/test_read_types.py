"""Other engines read every type that a model can give, at its extremes."""

import math
import operator
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from engines import Condition, Podium, assert_filters_lose_nothing, bag
from support.podium import Project

HUGE = "9" * 28 + "." + "9" * 10
UUID = "123e4567-e89b-12d3-a456-426614174000"

# Each column: its type in SQL, then (SQL, value) for each row. The rows after those are null.
SCALARS = {
    "flag": ("BOOLEAN", [("false", False), ("true", True)]),
    "tiny": ("TINYINT", [("-128", -128), ("127", 127)]),
    "regular": ("INTEGER", [(f"{n}", n) for n in (-(2**31), 2**31 - 1, 0)]),
    "big": ("BIGINT", [(f"{n}", n) for n in (-(2**63), 2**63 - 1)]),
    "unsigned": ("UBIGINT", [(f"{n}", Decimal(n)) for n in (0, 2**64 - 1)]),
    "single": ("FLOAT", [("-1.5", -1.5), ("0.1", 0.10000000149011612)]),
    "twice": ("DOUBLE", [("-1e308", -1e308), ("5e-324", 5e-324), ("0.1", 0.1)]),
    "odd": ("DOUBLE", [(f"'{n}'", float(n)) for n in ("nan", "inf", "-inf", "-0.0")]),
    "not_a_number": ("FLOAT", [("'nan'", math.nan), ("1", 1.0)]),
    "cents": ("DECIMAL(4,2)", [(n, Decimal(n)) for n in ("-1.29", "1.28", "0.00")]),
    "money": ("DECIMAL(18,3)", [(n, Decimal(n)) for n in ("-0.001", "999999999999999.999")]),
    "huge": ("DECIMAL(38,10)", [(f"'{n}'", Decimal(n)) for n in (f"-{HUGE}", HUGE)]),
    "day": ("DATE", [(f"'{day}'", day) for day in (date.min, date.max, date(1969, 12, 31))]),
    "wall": ("TIMESTAMP", [(f"'{at}'", at) for at in (datetime.min, datetime.max)]),
    "instant": (
        "TIMESTAMPTZ",
        [
            ("'1970-01-01 00:59:59.999999+01'", datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)),
            ("'2026-05-01 12:00:00.000001Z'", datetime(2026, 5, 1, 12, 0, 0, 1, UTC)),
        ],
    ),
    "text": ("VARCHAR", [(f"'{text}'", text) for text in ("", "Zürich", "日本語", "😀" * 20)]),
    "long_text": ("VARCHAR", [(f"repeat('{c}', 70000)", c * 70000) for c in "aé"]),
    "last_letter": ("VARCHAR", [("repeat(chr(1114111), 20)", "\U0010ffff" * 20), ("'a'", "a")]),
    "bytes": ("BLOB", [(r"'\x00\x01'", b"\x00\x01"), ("'" + r"\xFF" * 20 + "'", b"\xff" * 20)]),
    "uuid": ("UUID", [(f"'{UUID}'", UUID)]),
    "clock": ("TIME", [("'12:34:56'", "12:34:56")]),
    "document": ("JSON", [("'[1]'", "[1]")]),
    "nothing": ("INTEGER", []),
}
NESTED = {
    "numbers": ("INTEGER[]", [("[1, NULL, 3]", [1, None, 3]), ("[]", [])]),
    "grid": ("VARCHAR[][]", [("[['a'], [], NULL]", [["a"], [], None])]),
    "pair": ("DOUBLE[2]", [("[0.5, 2]", [0.5, 2.0])]),
    "place": (
        'STRUCT(city VARCHAR, "geo point" STRUCT(lat DOUBLE, since DATE))',
        [
            (
                "row('Köln', row(50.5, '1969-01-01'))",
                {"city": "Köln", "geo point": {"lat": 50.5, "since": date(1969, 1, 1)}},
            ),
            ("row(NULL, NULL)", {"city": None, "geo point": None}),
        ],
    ),
    "counts": (
        "MAP(VARCHAR, BIGINT)",
        [("MAP {'a': 1, 'é': NULL}", [("a", 1), ("é", None)]), ("MAP {}", [])],
    ),
    "baskets": (
        "MAP(INTEGER, STRUCT(price DECIMAL(20,2), tags VARCHAR[])[])",
        [("MAP {7: [row(1.50, ['x'])]}", [(7, [{"price": Decimal("1.50"), "tags": ["x"]}])])],
    ),
}
NAMES = {
    name: ("INTEGER", [(f"{number}", number)])
    for number, name in enumerate(
        ["Order Date", "a.b", "größe", "1st", "select", 'say "hi"', "it's", "50%", "a-b,c;(d)=e"]
    )
}
TABLES = {"gold.scalars": SCALARS, "gold.nested": NESTED, "gold.names": NAMES}
ROWS = 5


def cell(cases, id):
    return cases[id] if id < len(cases) else ("NULL", None)


def model(columns):
    def select(id):
        cells = [
            '({})::{} AS "{}"'.format(cell(cases, id)[0], kind, name.replace('"', '""'))
            for name, (kind, cases) in columns.items()
        ]
        return f"SELECT {id} AS id, {', '.join(cells)}"

    return "\nUNION ALL ".join(map(select, range(ROWS)))


def expected(columns):
    return [
        {"id": id} | {name: cell(cases, id)[1] for name, (_, cases) in columns.items()}
        for id in range(ROWS)
    ]


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("typed"), "lake: lake")
    for table, columns in TABLES.items():
        project.model(table, model(columns))
    project.model("gold.empty", "SELECT 1 AS id, ['a'] AS tags WHERE false")
    project.run()
    return project


@pytest.mark.parametrize("table", TABLES)
def test_podium_reads_back_what_the_model_gave(typed, table):
    assert bag(Podium(typed).rows(table)) == bag(expected(TABLES[table]))


@pytest.mark.parametrize("table", TABLES)
def test_values(typed, open_engine, table):
    assert bag(open_engine(typed).rows(table)) == bag(expected(TABLES[table]))


def test_empty_table(typed, open_engine):
    assert open_engine(typed).rows("gold.empty") == []


def test_bounds_and_null_counts_lose_no_row(typed, open_engine):
    conditions = [
        Condition(name, operator.eq, value)
        for name, (_, cases) in SCALARS.items()
        for _, value in cases
        if not (isinstance(value, float) and math.isnan(value))
    ]
    conditions += [
        Condition(name, compare, None)
        for name in ("flag", "odd", "long_text", "nothing")
        for compare in (operator.eq, operator.ne)
    ]
    assert_filters_lose_nothing(open_engine(typed), "gold.scalars", expected(SCALARS), conditions)


def test_nan_is_not_pruned(typed, open_spark):
    """Spark orders NaN above every number."""
    for condition in ["isnan(not_a_number)", "not_a_number > 2", "odd = double('nan')"]:
        found = open_spark(typed).sql(f"SELECT id FROM gold.scalars WHERE {condition}").collect()
        assert [row.id for row in found] == [0], condition
