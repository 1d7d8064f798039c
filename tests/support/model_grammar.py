"""Draws SQL models over the tables of `changing_shop`.

Every query gives the columns k, s, d, x and ts, so any can stand inside any other. Each has one
right answer: orders are total, and doubles stay quarters, whose sums are exact.
"""

from dataclasses import dataclass

TYPES = {"k": "BIGINT", "s": "TEXT", "d": "DECIMAL(18,2)", "x": "DOUBLE", "ts": "TIMESTAMPTZ"}
ALL = ", ".join(TYPES)
TABLES = [
    "SELECT customer_id k, country s, amount d, weight x, ts FROM silver.orders",
    "SELECT id k, country s, amount d, weight x, ts FROM silver.orders",
    "SELECT id k, country s, credit d, score x, ts FROM silver.customers",
    "SELECT referrer k, country s, credit d, score x, ts FROM silver.customers",
    "SELECT customer_id k, country s, bid d, seconds x, ts FROM silver.clicks",
]
# In the SQL below, @ stands for the name of a relation and its dot.
CLOCKS = [
    "@ts >= now() - INTERVAL 2 DAY",
    "@ts <= now()",
    "@ts::DATE = current_date",
    "@ts > current_date - INTERVAL 1 DAY",
    "@ts BETWEEN now() - INTERVAL 36 HOUR AND now()",
    "now() - @ts < INTERVAL 30 HOUR",
    "(@ts + INTERVAL 1 DAY < now() OR @k = 1)",
]
PREDICATES = [
    "@k > 1",
    "@k % 2 = 0",
    "@k IS NOT NULL",
    "@s IN ('de', 'fr', '')",
    "@s IS DISTINCT FROM 'uk'",
    "(@d > 3 OR @x IS NULL)",
    "NOT (@x < 1)",
    "@d BETWEEN 0 AND 10",
]
EXPRESSIONS = {
    "k": [
        "@k % 3",
        "coalesce(@k, 0)",
        "length(@s)",
        "@x::INT % 5",
        "CASE WHEN {p} THEN @k END",
        "len(list_filter([@k, 2, 3], v -> v > @x))",
    ],
    "s": ["lower(@s)", "nullif(@s, '')", "(@k % 2)::TEXT", "CASE WHEN {p} THEN 'de' ELSE @s END"],
    "d": ["-@d", "@d + @k", "struct_pack(a := @d, b := @s).a", "if({p}, @d, 0)"],
    "x": ["@x * 2", "list_sum(list_transform([@x, 1], v -> v + @k))", "greatest(@x, @k)"],
    "ts": ["date_trunc('day', @ts)", "@ts + INTERVAL 1 DAY"],
}
# `?` is where a FILTER may go.
MERGEABLE = {
    "k": [
        "count(*)?",
        "count(@s)?",
        "count(DISTINCT @s)?",
        "count(DISTINCT @k)?",
        "sum(@k)?",
        "min(@k)?",
        "(bool_or({p})?)::INT",
        "(bool_and({p})?)::INT",
    ],
    "s": ["min(@s)?", "max(@s)?"],
    "d": ["sum(@d)?", "min(@d)?", "max(@d)?", "coalesce(sum(@d)?, 0) + count(*)"],
    "x": ["sum(@x)?", "max(@x)?", *(f"round(avg(@{name})? * 4) / 4" for name in "kdx")],
    "ts": ["min(@ts)?", "max(@ts)?"],
}
OTHER_AGGREGATES = {
    "k": ["quantile_disc(@k, 0.5)?", "(list(@k ORDER BY @d, @k)?)[1]", "sum(DISTINCT @k)?"],
    "s": ["left(string_agg(@s, '' ORDER BY @s)?, 6)", "arg_max(@s, (@d, @s))?"],
    "d": ["quantile_disc(@d, 0.9)?", "first(@d ORDER BY @ts, @d)?"],
    "x": ["round(median(@x)? * 4) / 4", "round(quantile_cont(@x, 0.25)? * 4) / 4"],
    "ts": ["arg_min(@ts, (@k, @ts))?"],
}
WINDOWS = [
    ("k", f"row_number() OVER (# ORDER BY {ALL})"),
    ("k", "rank() OVER (# ORDER BY d DESC)"),
    ("k", "count(*) OVER (#)"),
    ("s", f"lag(s) OVER (# ORDER BY ts, {ALL})"),
    ("d", "sum(d) OVER (# ORDER BY ts)"),
    ("x", f"sum(x) OVER (# ORDER BY {ALL} ROWS 1 PRECEDING)"),
    ("ts", "max(ts) OVER (#)"),
]


@dataclass(frozen=True)
class Query:
    sql: str
    inputs: tuple = ()

    def __str__(self):
        return f"({self.sql})"

    def parts(self):
        """Itself and every query inside it, each of which is a model too."""
        return [self, *(part for each in self.inputs for part in each.parts())]


def select(columns):
    return "SELECT " + ", ".join(f"{columns.get(name, name)} AS {name}" for name in TYPES)


class Grammar:
    def __init__(self, dice):
        self.dice = dice
        self.sources = list(TABLES)
        self.ctes = 0

    def model(self):
        dice = self.dice
        query = self.query(dice.randint(1, 3))
        return self.on_top(query) if dice.random() < 0.2 else query

    def narrowed(self, query):
        """With other columns, so that nothing more can be drawn over it."""
        columns = self.dice.sample([*TYPES, "[k, 1] AS l", "{'s': s, 'd': d} AS r"], 2)
        return Query(f"SELECT {', '.join(columns)} FROM {query}", (query,))

    def query(self, depth):
        if depth <= 0:
            return Query(self.dice.choice(self.sources))
        unary = [self.filter, self.project, self.unnest, self.distinct, self.window, self.cte]
        unary += [self.group, self.group, self.group, self.total]
        binary = [self.join, self.join, self.join, self.set_operation, self.exists, self.scalar]
        rule = self.dice.choice(unary + binary + binary[2:])
        inputs = [self.query(depth - 1)]
        if rule in binary:
            inputs.append(self.query(self.dice.randrange(depth)))
            self.dice.shuffle(inputs)
        return Query(rule(*inputs), tuple(inputs))

    def predicate(self, of):
        choices = CLOCKS if self.dice.random() < 0.25 else PREDICATES
        return self.dice.choice(choices).replace("@", f"{of}.")

    def draw(self, choices, name, of):
        sql = self.dice.choice(choices[name]).replace("{p}", self.predicate(of))
        only = f" FILTER ({self.predicate(of)})" if self.dice.random() < 0.3 else ""
        return f"({sql.replace('?', only).replace('@', f'{of}.')})::{TYPES[name]}"

    def aggregate(self, name, of, others=0.0):
        return self.draw(OTHER_AGGREGATES if self.dice.random() < others else MERGEABLE, name, of)

    def match(self):
        """A condition between `a` and `b`."""
        equal = ["a.k = b.k"] * 4 + ["a.s = b.s", "a.k = b.k AND a.s = b.s", "a.k + 1 = b.k"]
        equal += ["a.k IS NOT DISTINCT FROM b.k", "a.ts::DATE = b.ts::DATE", "a.k = b.x"]
        extra = ["a.d < b.d", "a.ts >= b.ts", "a.s <> b.s", self.predicate(self.dice.choice("ab"))]
        more = f" AND {self.dice.choice(extra)}" if self.dice.random() < 0.4 else ""
        return self.dice.choice(equal) + more

    def filter(self, rows):
        return f"FROM {rows} a WHERE {self.predicate('a')}"

    def project(self, rows):
        names = self.dice.sample(list(TYPES), 2)
        return (
            f"{select({name: self.draw(EXPRESSIONS, name, 'a') for name in names})} FROM {rows} a"
        )

    def unnest(self, rows):
        items = self.dice.choice(["[a.k, a.k, 1]", "range(a.k % 3)", "if(a.d > 0, [a.k], NULL)"])
        if self.dice.random() < 0.5:
            return f"{select({'k': f'unnest({items})'})} FROM {rows} a"
        return f"{select({'k': 'u.v'})} FROM {rows} a, unnest({items}) u(v)"

    def distinct(self, rows):
        if self.dice.random() < 0.5:
            on = self.dice.choice(["k", "s", "k, s"])
            return f"SELECT DISTINCT ON ({on}) * FROM {rows} ORDER BY ts DESC, {ALL}"
        nulls = {name: f"NULL::{TYPES[name]}" for name in self.dice.sample(list(TYPES), 3)}
        return f"{select(nulls).replace('SELECT', 'SELECT DISTINCT')} FROM {rows}"

    def window(self, rows, partitions=("k", "s", "k, s", "ts::DATE")):
        by = self.dice.choice(partitions)
        by = by and f"PARTITION BY {by}"
        if self.dice.random() < 0.3:
            return f"FROM {rows} QUALIFY row_number() OVER ({by} ORDER BY d, {ALL}) <= 2"
        name, call = self.dice.choice(WINDOWS)
        return f"SELECT * REPLACE (({call.replace('#', by)})::{TYPES[name]} AS {name}) FROM {rows}"

    def cte(self, rows):
        self.ctes += 1
        name = f"c{self.ctes}"
        hint = self.dice.choice(["", "", "MATERIALIZED "])
        other = self.dice.choice([name, f"({self.group(name)})", f"({self.filter(name)})"])
        rule = self.dice.choice([self.join, self.set_operation, self.exists, self.scalar])
        return f"WITH {name} AS {hint}{rows} {rule(name, other)}"

    def group(self, rows):
        dice = self.dice
        keys = {"k": dice.choice(["a.k", "a.k % 2"]), "s": "a.s", "ts": "date_trunc('day', a.ts)"}
        keys = dict(dice.sample(list(keys.items()), dice.randint(1, 2)))
        others = dice.choice([0, 0, 0.5])
        columns = {name: self.aggregate(name, "a", others) for name in TYPES} | keys
        by = ", ".join(keys.values())
        by = dice.choice([by] * 4 + [f"ROLLUP ({by})"] * (not others))
        having = dice.choice(["", "", " HAVING count(*) > 1", " HAVING sum(a.d) > 3"])
        return f"{select(columns)} FROM {rows} a GROUP BY {by}{having}"

    def total(self, rows, others=0.0):
        where = self.dice.choice(["", f" WHERE {self.predicate('a')}", " WHERE a.k = 5"])
        columns = {name: self.aggregate(name, "a", others) for name in TYPES}
        return f"{select(columns)} FROM {rows} a{where}"

    def join(self, left, right):
        dice = self.dice
        columns = {n: dice.choice([f"a.{n}", f"b.{n}", f"coalesce(b.{n}, a.{n})"]) for n in TYPES}
        kind = dice.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", ","])
        if kind == ",":
            return f"{select(columns)} FROM {left} a, {right} b WHERE {self.match()}"
        if dice.random() < 0.3:
            return f"{select(columns | {'k': 'k'})} FROM {left} a {kind} JOIN {right} b USING (k)"
        return f"{select(columns)} FROM {left} a {kind} JOIN {right} b ON {self.match()}"

    def set_operation(self, left, right):
        kinds = ["UNION ALL"] * 3 + ["UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL"]
        # Rows seldom match in all of their columns.
        few = select({name: f"NULL::{TYPES[name]}" for name in ("d", "x", "ts")})
        kind = self.dice.choice(kinds)
        columns = "SELECT *" if kind == "UNION ALL" else self.dice.choice(["SELECT *", few, few])
        return f"{columns} FROM {left} {kind} {columns} FROM {right}"

    def exists(self, left, right):
        dice = self.dice
        where = dice.choice([self.match(), self.predicate("b")])
        name, negation = dice.choice("ksd"), dice.choice(["", "NOT "])
        test = dice.choice(
            [
                f"{negation}EXISTS (FROM {right} b WHERE {where})",
                f"a.{name} {negation}IN (SELECT b.{name} FROM {right} b WHERE {where})",
            ]
        )
        if dice.random() < 0.2:
            return f"{select({'k': f'({test})::BIGINT'})} FROM {left} a"
        return f"FROM {left} a WHERE {test}{dice.choice(['', '', ' OR a.x > 1'])}"

    def scalar(self, left, right):
        name = self.dice.choice(list(TYPES))
        where = self.dice.choice([self.match(), self.match(), self.predicate("b")])
        value = f"(SELECT {self.aggregate(name, 'b')} FROM {right} b WHERE {where})"
        if self.dice.random() < 0.5:
            return f"FROM {left} a WHERE a.{name} <= {value}"
        return f"{select({name: value})} FROM {left} a"

    def on_top(self, rows):
        """What needs all of its input, over groups."""
        groups = Query(self.group(rows), (rows,))
        choices = [
            f"FROM {groups} ORDER BY d DESC, {ALL} LIMIT 3{self.dice.choice(['', ' OFFSET 1'])}",
            self.window(groups, partitions=[""]),
            self.total(groups, others=0.7),
        ]
        return Query(self.dice.choice(choices), (groups,))
