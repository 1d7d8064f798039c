"""TRY gives null for an error and the value otherwise, wherever it stands."""

from support.shop import deliver, silver_project

TEXTS = ["x" if number % 7 == 0 else str(number) for number in range(300)]
NUMBERS = [int(text) for text in TEXTS if text != "x"]

# Each of these crashes DuckDB 1.5.1, fails or gives another sum.
SUMS = {
    "TRY(coalesce(s::INT + 1, 1))": sum(NUMBERS) + len(NUMBERS),
    "CASE WHEN id % 3 = 0 THEN TRY(id::TEXT::INT) END": sum(range(0, len(TEXTS), 3)),
    "try(s::INT + 1) + try ((s::INT + 1) * 2)": 3 * (sum(NUMBERS) + len(NUMBERS)),
    "TRY(TRY(s::INT + 0) + ln(id % 2))::INT": sum(n for n in NUMBERS if n % 2),
}


def test_try_in_models_checks_rules_features_and_queries(project):
    first = next(iter(SUMS))
    silver_project(
        project,
        "key: id, time: at, "
        f'columns: {{id: long, s: string, at: timestamp, n: {{type: long, sql: "{first}"}}}}',
        gold=f'g: {{checks: {{positive: "FROM silver.t WHERE {first} < 0"}}}}',
    )
    feature = f'features: {{f: {{from: silver.t, entity: at, values: {{n: {{sum: "{first}"}}}}}}}}'
    project.edit("podium.yaml", "gold:", feature + "\ngold:")
    sums = ", ".join(f"sum({sql}) AS s{i}" for i, sql in enumerate(SUMS))
    query = f"SELECT {sums}, 'try(' AS text FROM silver.t"
    project.model("gold.g", query)
    deliver(project, *({"id": i, "s": s, "at": "2026-05-01"} for i, s in enumerate(TEXTS)))
    assert project.rows("FROM gold.g") == project.rows(query) == [(*SUMS.values(), "try(")]
    assert project.rows(
        "SELECT n, (SELECT sum(n) FROM silver.t) FROM gold.f_features_realtime"
    ) == [(SUMS[first], SUMS[first])]


def test_try_over_a_lateral_column_is_refused(project):
    silver_project(project, "columns: {s: string}")
    project.model("gold.g", "FROM silver.t, unnest(TRY(s::INT[]))")
    assert "TRY cannot read the columns of an outer query" in project.run(code=2).stderr
