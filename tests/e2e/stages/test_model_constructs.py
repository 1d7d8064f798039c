"""One model for each construct of SQL, through inserts, updates, deletes and a moving clock."""

import os

import pytest
from support.changing_shop import ChangingShop

SEEDS = range(max(1, int(os.environ.get("PODIUM_SEEDS", "1")) // 10))
ORDERS, CUSTOMERS, CLICKS = "silver.orders o", "silver.customers c", "silver.clicks k"
PLACED = "o.customer_id = c.id"
DAILY = f"(SELECT ts::DATE AS day, sum(amount) AS revenue FROM {ORDERS} GROUP BY 1)"
# DuckDB's hash() is the same for all three.
ALIKE = "['countrya-regionax', 'countryh-regionfx', 'countryz-regionlx'][1 + {} % 3]"
REGIONS = f"(SELECT id, amount, {ALIKE.format('customer_id')} AS region FROM {ORDERS})"
ODD = "CASE id % 9 WHEN 0 THEN 'inf' WHEN 1 THEN '-inf' WHEN 2 THEN 'nan' ELSE weight END"


def by_country(aggregates):
    return f"SELECT country, {aggregates} FROM {ORDERS} GROUP BY country"


def joined(kind, on=PLACED):
    return f"SELECT o.id, amount, c.id AS buyer, credit FROM {ORDERS} {kind} {CUSTOMERS} ON {on}"


def buyers(operator):
    return f"SELECT customer_id FROM {ORDERS} {operator} SELECT customer_id FROM {CLICKS}"


VIEWS = {"paid": f"FROM {ORDERS} WHERE amount > 0"}
UPDATED = {
    "filter": f"FROM {ORDERS} WHERE amount > 3 AND country <> 'uk'",
    "equal_rows": f"SELECT country, amount > 3 AS large FROM {ORDERS}",
    "case_and_cast": f"SELECT CASE WHEN weight > 1 THEN 'box' END a, amount::INT b FROM {ORDERS}",
    "nested_values": "SELECT {'id': id, 'sizes': list_transform([1, 2], n -> n * weight)} AS box, "
    f"MAP {{'to': country}} AS labels, to_days(id::INT) AS wait FROM {ORDERS}",
    "unnest": f"SELECT id, unnest(string_split(country, '')) AS letter FROM {ORDERS}",
    "lateral_unnest": f"SELECT id, n FROM {ORDERS}, unnest(range(customer_id)) u(n)",
    "cte_twice": f"WITH d AS {DAILY} SELECT a.day, a.revenue - b.revenue AS growth "
    "FROM d a LEFT JOIN d b ON b.day = a.day - 1",
    "over_view": "SELECT customer_id, sum(amount) AS spend FROM gold.paid GROUP BY ALL",
    "over_model": "SELECT large, count(*) AS n FROM gold.equal_rows GROUP BY ALL",
    "union_all": buyers("UNION ALL"),
    "union_distinct": buyers("UNION"),
    "union_constant": f"SELECT country FROM {ORDERS} UNION ALL VALUES ('de'), (NULL)",
    "except_distinct": buyers("EXCEPT"),
    "except_all": buyers("EXCEPT ALL"),
    "intersect_distinct": buyers("INTERSECT"),
    "distinct_rows": f"SELECT DISTINCT customer_id, country FROM {ORDERS}",
    "distinct_on": f"SELECT DISTINCT ON (customer_id) * FROM {ORDERS} ORDER BY ts DESC, id",
    "inner_join": joined("JOIN"),
    "left_join": joined("LEFT JOIN"),
    "right_join": joined("RIGHT JOIN"),
    "full_join": joined("FULL JOIN"),
    "left_join_unequal": joined("LEFT JOIN", f"{PLACED} AND amount > credit"),
    "range_join": joined("JOIN", "amount < credit"),
    "full_join_using": f"SELECT country, bid, credit FROM {CLICKS} FULL JOIN {CUSTOMERS} "
    "USING (country)",
    "comma_join": f"SELECT o.id, bid, credit FROM {ORDERS}, {CLICKS}, {CUSTOMERS} "
    f"WHERE {PLACED} AND k.customer_id = c.id",
    "self_join": f"SELECT c.id, r.country FROM {CUSTOMERS} "
    "LEFT JOIN silver.customers r ON r.id = c.referrer",
    "calendar": "SELECT day, revenue FROM (SELECT DATE '2026-05-05' + range::INT AS day "
    f"FROM range(9)) LEFT JOIN {DAILY} USING (day)",
    "join_and_group": "SELECT c.country, sum(amount) AS revenue, count(o.id) AS n "
    f"FROM {CUSTOMERS} LEFT JOIN {ORDERS} ON {PLACED} GROUP BY ALL",
    "exists": f"FROM {CUSTOMERS} WHERE EXISTS (FROM {ORDERS} WHERE {PLACED} AND amount > 3)",
    "not_exists": f"FROM {ORDERS} WHERE NOT EXISTS (FROM silver.orders earlier "
    "WHERE earlier.customer_id = o.customer_id AND earlier.ts < o.ts)",
    "in_subquery": f"FROM {CLICKS} WHERE customer_id IN (SELECT referrer FROM {CUSTOMERS})",
    "not_in": f"FROM {ORDERS} WHERE customer_id NOT IN (SELECT referrer FROM {CUSTOMERS})",
    "in_as_value": f"SELECT id, customer_id IN (SELECT referrer FROM {CUSTOMERS} "
    f"WHERE c.country = o.country) AS refers FROM {ORDERS}",
    "scalar": f"FROM {ORDERS} WHERE amount > (SELECT avg(credit) FROM {CUSTOMERS})",
    "scalar_count": f"SELECT id, (SELECT count(*) FROM {ORDERS} WHERE {PLACED}) n FROM {CUSTOMERS}",
    "scalar_lookup": f"SELECT id, (SELECT credit FROM {CUSTOMERS} WHERE {PLACED}) n FROM {ORDERS}",
    "count_and_sum": by_country("count(*) a, count(amount) b, sum(amount) c, sum(weight) d"),
    "average": by_country("avg(amount) a, avg(weight / 3) b, avg(customer_id) c"),
    "not_finite": by_country(f"sum({ODD}) a, avg({ODD}) b, max({ODD}) c, count(DISTINCT {ODD}) d"),
    "huge_doubles": by_country("sum(if(id % 4 = 0, 1e30, weight)) a"),
    "signed_zero": f"SELECT count(*) AS n FROM {ORDERS} GROUP BY weight * (id % 3 - 1)",
    "colliding_groups": f"SELECT region, max(amount) a, median(id) b FROM {REGIONS} GROUP BY ALL",
    "colliding_values": by_country(f"count(DISTINCT {ALIKE.format('id')}) a"),
    "colliding_join": f"SELECT region, amount, credit FROM {REGIONS} "
    f"LEFT JOIN {CUSTOMERS} ON region = {ALIKE.format('c.referrer')}",
    "colliding_rows": f"SELECT region FROM {REGIONS}",
    "colliding_window": f"SELECT id, count(*) OVER (PARTITION BY region) AS n FROM {REGIONS}",
    "min_and_max": by_country("min(amount) a, max(ts) b, max(customer_id::TEXT) c"),
    "bools": by_country("bool_or(amount > 5) a, bool_and(weight > 0) b"),
    "count_distinct": by_country("count(DISTINCT customer_id) a, count(DISTINCT amount) b"),
    "aggregate_filter": by_country("sum(amount) FILTER (weight > 0) a, count(*) FILTER (id > 9) b"),
    "having": by_country("sum(amount) a") + " HAVING count(*) > 1",
    "rollup": "SELECT country, customer_id, grouping(country, customer_id) AS level, "
    f"count(*) AS n FROM {ORDERS} GROUP BY ROLLUP (country, customer_id)",
    "quantiles": by_country("median(amount) a, quantile_cont(weight, [0.25, 0.5]) b"),
    "ordered_aggregates": by_country("string_agg(id, ',' ORDER BY id) a, list(ts ORDER BY id) b"),
    "arg_max": by_country("arg_max(amount, id) a, count(*) b"),
    "pivot": "PIVOT silver.orders ON country IN ('de', 'fr') USING sum(weight) GROUP BY ts",
    "total": f"SELECT count(*) a, sum(credit) b, max(score) c, avg(score) d FROM {CUSTOMERS}",
    "total_of_nothing": f"SELECT count(*) a, sum(amount) b FROM {ORDERS} WHERE id = 3",
    "window": "SELECT id, sum(amount) OVER w AS so_far, lag(ts) OVER w AS previous "
    f"FROM {ORDERS} WINDOW w AS (PARTITION BY customer_id ORDER BY ts, id)",
    "two_windows": "SELECT id, count(*) OVER (PARTITION BY country) a, "
    f"rank() OVER (PARTITION BY customer_id ORDER BY amount) b FROM {ORDERS}",
    "qualify": f"FROM {CLICKS} QUALIFY rank() OVER (PARTITION BY country ORDER BY bid) = 1",
    "recent": f"FROM {ORDERS} WHERE ts BETWEEN now() - INTERVAL 2 DAY AND now()",
    "recent_groups": f"SELECT country, max(bid) AS n FROM {CLICKS} "
    "WHERE ts >= current_date - INTERVAL 2 DAY GROUP BY ALL",
    "clock_in_filter": by_country("count(*) FILTER (ts > now() - INTERVAL 1 DAY) a"),
    "clock_in_case": by_country("sum(CASE WHEN ts::DATE = current_date THEN amount END) a"),
    "clock_on_top": by_country("current_date - max(ts)::DATE AS idle_days"),
    "top_n": by_country("sum(amount) a") + " ORDER BY a DESC, country LIMIT 2",
    "running_total": f"SELECT day, sum(revenue) OVER (ORDER BY day) AS so_far FROM {DAILY}",
    "share": f"SELECT day, revenue / (SELECT sum(abs(amount)) + 1 FROM {ORDERS}) n FROM {DAILY}",
}
REBUILT = {
    "equal_intervals": f"SELECT count(*) AS n FROM {ORDERS} "
    "GROUP BY if(id % 2 = 0, to_days(customer_id::INT), to_hours(24 * customer_id))",
    "volatile": f"FROM {ORDERS} WHERE random() < 2",
    "sampled": f"FROM {ORDERS} USING SAMPLE 1000 ROWS",
    "recursion": f"WITH RECURSIVE r AS (SELECT 0::BIGINT AS id UNION SELECT c.id FROM {CUSTOMERS} "
    "JOIN r ON c.referrer = r.id) FROM r",
    "as_of": f"SELECT o.id, c.ts FROM {ORDERS} ASOF JOIN {CUSTOMERS} ON {PLACED} AND o.ts >= c.ts",
    "collated": f"SELECT count(*) AS n FROM {ORDERS} GROUP BY country COLLATE nocase",
    "whole_window": f"SELECT id, rank() OVER (ORDER BY amount) AS place FROM {ORDERS}",
    "whole_median": f"SELECT median(amount) AS n FROM {ORDERS}",
}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_construct_is_kept_equal_to_its_select(project, seed):
    shop = ChangingShop(project, seed, VIEWS | UPDATED | REBUILT, VIEWS, REBUILT)
    problems = [f"{name}: {problem}" for name, problem in shop.live().items()]
    assert not problems, "\n".join(problems)
    assert shop.updated == set(UPDATED)
    for name in REBUILT:
        plan = project.report("explain", f"gold.{name}")
        assert (plan["plan"], bool(plan["reason"])) == ("rebuild", True), name
