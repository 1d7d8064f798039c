"""A feature group never takes a value for the text that stores it."""

import pytest
from support.shop import deliver

CONFIG = """
bronze: {t: {files: landing/t/*}}
silver:
  terms: {key: id}
  t:
    from: bronze.t
    key: id
    time: at
    columns: {id: long, who: string, at: timestamp}
    enrich: {from: silver.terms, key: id, columns: [wait, tier]}
features:
  f: {from: silver.t, entity: who, values: {VALUES}}
"""


def run(project, values, code=0):
    project.configure(CONFIG.replace("VALUES", values))
    project.model(
        "silver.terms",
        "SELECT unnest([9, 30]) AS id, to_days(id) AS wait, "
        "if(id = 9, 'low', 'high')::ENUM('low', 'high') AS tier",
    )
    events = ({"id": n, "who": "ada", "at": "2026-05-01"} for n in (9, 30))
    return deliver(project, *events, code=code)


def test_last_keeps_the_type_of_its_argument(project):
    run(
        project,
        """spans: {last: "to_days(id::INT)", n: 2}, waits: {last: wait, n: 2},
        tiers: {last: tier, n: 2}, labels: {last: "wait || ''", n: 2},
        by_tier: {count: "*", by: tier}, longest: {sql: "TRY(list_max(spans))"},
        is_long: {sql: "TRY(longest > '10 days' AND waits[1] > waits[2])"},
        seconds: {sql: "{a: longest, b: waits}.a.epoch() + longest.epoch()"}""",
    )
    assert project.rows(
        "SELECT list_max(spans), list_max(waits), list_max(tiers), list_max(labels), "
        "by_tier['low'], longest > INTERVAL 10 DAY, is_long, seconds FROM gold.f_features_realtime"
    ) == [("30 days", "30 days", "high", "9 days", 1, True, True, 60 * 86400)]


@pytest.mark.parametrize(
    "value",
    [
        'count: "*", by: wait',
        'count: "*", by: "[to_hours(id)]"',
        "count_distinct: to_hours(id)",
        "count_distinct: who COLLATE nocase",
        '''count: "*", where: "TRY(wait) > '10 days'"''',
    ],
)
def test_an_aggregate_that_would_compare_text_is_refused(project, value):
    assert "is text here" in run(project, f"v: {{{value}}}", code=2).stderr
