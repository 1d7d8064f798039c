"""Training goes on where the lake cannot tell what a value was, and never shows today's instead."""

from datetime import timedelta

from support import bookshop
from support.bookshop import AT, EARLIER, as_record, iso, price_of, written

TRAINING_SET = ["training-set", "--ranking", "home", "--now", iso(AT)]


def open_shop(project, config):
    project.configure(config)
    project.land("books/1.jsonl", bookshop.catalogue(AT - timedelta(days=60)))
    project.land("reads/1.jsonl", map(as_record, EARLIER))


def test_values_without_history_are_null_in_the_past_unless_they_are_allowed(project):
    config = bookshop.CONFIG.replace(" time: at, order_by: at, history: true,", "").replace(
        "attributes: {from: silver.books, columns: [shelf, price]}",
        "attributes: [{from: silver.books, columns: [shelf, price]},"
        " {from: gold.totals, columns: [total]}]",
    )
    best = "SELECT book FROM gold.totals ORDER BY total DESC"
    open_shop(
        project, config.replace("    filter:", f"    candidates: [{{from: {best}}}]\n    filter:")
    )
    project.model("gold.totals", "SELECT book, count(*) AS total FROM silver.reads GROUP BY ALL")
    assert "allow_unversioned: true" in project.podium("run", "--now", iso(AT)).stderr

    rows, said = written(project, *TRAINING_SET)
    assert {(row["item__price"], row["item__total"]) for row in rows} == {(None, None)}
    assert "`shelf`, `price` of silver.books and `total` of gold.totals" in said
    assert "proposes nothing in the past" in said

    rows, said = written(project, *TRAINING_SET, "--allow-unversioned")
    assert all(row["item__price"] == price_of(row["item_id"]) for row in rows)
    assert "allow_unversioned" not in said


def test_a_value_is_null_where_retain_has_dropped_its_events(project):
    config = bookshop.CONFIG.replace("    key: id\n", "    key: id\n    retain: 30d\n")
    windowed = 'lately: {count: "*", window: 22d}\nranking:'
    open_shop(project, config.replace("ranking:", "      " + windowed))
    project.run("--select", "+gold.book_features_realtime", now=iso(AT))

    rows, said = written(project, *TRAINING_SET)
    assert "the `retain` of silver.reads has dropped events" in said
    # Whole days are dropped, so 31 remain. A value without a window is served from 30.
    for name, days in {"item__reads": 30, "load": 30, "item__lately": 22}.items():
        first = iso(AT - timedelta(days=31 - days))
        assert {(row["time"] < first, row[name] is None) for row in rows} == {
            (True, True),
            (False, False),
        }
