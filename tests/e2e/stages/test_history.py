from itertools import permutations

import pytest
from support.shop import deliver, silver_project

T1, T2, T3, T4 = (f"2026-05-0{day}T00:00:00Z" for day in (1, 2, 3, 4))


@pytest.fixture
def tiers(project):
    return silver_project(
        project,
        "key: id, order_by: at, history: true, deleted_when: \"_data ->> 'op' = 'd'\", "
        "columns: {id: long, tier: string, at: timestamp}",
    )


def versions(project, key=1):
    return project.rows(
        "SELECT tier, effective_from, effective_to, is_current FROM silver.t "
        f"WHERE id = {key} ORDER BY effective_from"
    )


def test_a_null_in_an_old_version_stays(tiers):
    """A later value does not fill it in."""
    for at, tier in [(T1, None), (T2, "gold"), (T3, None)]:
        deliver(tiers, {"id": 1, "tier": tier, "at": at})
    assert versions(tiers) == [
        (None, T1, T2, False),
        ("gold", T2, T3, False),
        (None, T3, None, True),
    ]


def test_rivals_at_one_time_leave_the_later_and_are_reported(tiers):
    """A resent row or a rival must not leave two current versions."""
    row = {"id": 1, "tier": "a", "at": T1}
    assert "conflict" not in deliver(tiers, row, row).stderr
    assert "1 conflict" in deliver(tiers, row | {"tier": "b"}).stderr
    assert versions(tiers) == [("b", T1, None, True)]


def test_every_arrival_order_gives_the_same_history(tiers):
    """The repeated value opens a version only once the late row has come."""
    orders = list(permutations([(T1, "a"), (T2, "b"), (T3, "a")]))
    for step in range(3):
        deliver(
            tiers, *({"id": n, "at": o[step][0], "tier": o[step][1]} for n, o in enumerate(orders))
        )
    for key in range(len(orders)):
        assert versions(tiers, key) == [
            ("a", T1, T2, False),
            ("b", T2, T3, False),
            ("a", T3, None, True),
        ]


def test_a_row_is_deleted_once_and_can_come_back_unchanged(tiers):
    """Idle runs do not repeat the delete."""
    deliver(tiers, {"id": 1, "tier": "a", "at": T1})
    deliver(tiers, {"id": 1, "op": "d", "at": T2})
    tiers.run()
    deliver(tiers, {"id": 1, "op": "d", "at": T3})
    assert versions(tiers) == [("a", T1, T2, False)]
    deliver(tiers, {"id": 1, "tier": "a", "at": T4})
    assert versions(tiers) == [("a", T1, T2, False), ("a", T4, None, True)]


def test_with_no_time_a_version_starts_when_it_was_first_received(project):
    silver_project(
        project, "key: id, order_by: v, history: true, columns: {id: long, tier: string, v: long}"
    )
    deliver(project, {"id": 1, "tier": "a", "v": 1}, now=T1)
    deliver(project, {"id": 1, "tier": "b", "v": 2}, now=T2)
    deliver(project, {"id": 1, "tier": "a", "v": 1}, now=T3)
    assert versions(project) == [("a", T1, T2, False), ("b", T2, None, True)]


@pytest.mark.parametrize("changes", [3, 200])
def test_enrichment_follows_a_late_catalogue_row_and_rewrites_only_what_changed(project, changes):
    project.configure("""
        bronze: {t: {files: landing/t/*}, sales: {files: landing/sales/*}}
        silver:
          t: {from: bronze.t, key: id, order_by: at, history: true, columns: {id: int, price: long, at: timestamp}}
          sales:
            from: bronze.sales
            time: at
            columns: {item: long, at: timestamp}
            enrich: {from: silver.t, key: item, columns: [price]}
    """)  # noqa: E501
    start = 1_777_000_000
    project.land(
        "sales/a.jsonl", [{"item": 1, "at": start + 5 * n} for n in range(-1, 2 * changes)]
    )
    deliver(project, *({"id": 1, "price": n, "at": start + 10 * n} for n in range(changes)))
    prices = [0] + [n // 2 for n in range(2 * changes)]
    assert project.column('SELECT price FROM silver.sales ORDER BY "at"') == prices

    late = deliver(project, {"id": 1, "price": -7, "at": start + 15}).tables["silver.sales"]
    prices[4] = -7
    assert project.column('SELECT price FROM silver.sales ORDER BY "at"') == prices
    assert (late["action"], late["rows_written"]) == ("update", 1)


def test_a_version_never_ends_before_it_starts(project):
    silver_project(project, "key: id, history: true, columns: {id: long, tier: string}")
    deliver(project, {"id": 1, "tier": "a"}, now=T3)
    deliver(project, {"id": 1, "tier": "b"}, now=T1)
    assert versions(project) == [("b", T1, None, True), ("a", T3, T3, False)]


def test_a_version_ends_when_any_later_one_takes_effect(project):
    columns = "columns: {id: long, tier: string, v: long, at: timestamp}"
    silver_project(project, f"key: id, order_by: v, time: at, history: true, {columns}")
    tiers = enumerate([("a", T1), ("b", T4), ("c", T2)])
    deliver(project, *({"id": 1, "tier": tier, "v": v, "at": at} for v, (tier, at) in tiers))
    assert versions(project) == [("a", T1, T2, False), ("c", T2, None, True), ("b", T4, T4, False)]


def test_enriching_from_a_model_never_doubles_a_row(project):
    silver_project(project, "columns: {id: long}, enrich: {from: silver.m, key: id, columns: [c]}")
    project.edit("podium.yaml", "silver:", "silver:\n  m: {key: id}")
    project.model("silver.m", "SELECT 1 AS id, unnest(['y', 'x']) AS c")
    deliver(project, {"id": 1}, code=3)
    project.run("--accept", "silver.m")
    assert project.rows("FROM silver.t") == [(1, "x")]
    project.edit("podium.yaml", "{key: id}", "{key: id, view: true}")
    assert "cannot follow changes of the view" in project.run(code=2).stderr


@pytest.mark.parametrize("history", ["true", "false"])
def test_a_change_to_a_column_that_is_not_copied_reads_no_earlier_row(project, history):
    project.configure(f"""
        bronze: {{t: {{files: landing/t/*}}, sales: {{files: landing/sales/*}}}}
        silver:
          t:
            from: bronze.t
            key: item
            order_by: at
            history: {history}
            columns: {{item: long, kind: string, price: long, at: timestamp}}
          sales:
            from: bronze.sales
            time: at
            columns: {{item: long, at: timestamp}}
            enrich: {{from: silver.t, key: item, columns: [kind]}}
        """)
    project.land("sales/1.jsonl", [{"item": 1, "at": at} for at in (T1, T4)])
    project.env["PODIUM_TRACE_SQL"] = "1"

    def change(number, kind, at):
        project.land(f"t/{number}.jsonl", [{"item": 1, "kind": kind, "price": number, "at": at}])
        reads_sales = "podium_affected" in project.run().stderr
        return reads_sales, project.column('SELECT kind FROM silver.sales ORDER BY "at"')

    assert change(1, "toy", T1) == (False, ["toy", "toy"])
    assert change(2, "toy", T2) == (False, ["toy", "toy"])
    assert change(3, "tool", T3) == (True, ["toy" if history == "true" else "tool", "tool"])
