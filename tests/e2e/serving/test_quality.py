"""With only `horizon` given, `learn` gives good lists on public data."""

import pytest
from support.podium import Project, shared

RETAIL = """
bronze:
  lines: {files: "${DATA}/online_retail.csv.gz"}
silver:
  events:
    from: bronze.lines
    key: _row_hash
    time: invoice_date
    columns:
      invoice_no: string
      stock_code: string
      quantity: int
      invoice_date: timestamp
      customer_id: long
ranking:
  home:
    learn:
      from: silver.events
      user: customer_id
      item: stock_code
      weight: (quantity > 0 AND stock_code ~ '[0-9].*' AND invoice_no NOT LIKE 'C%')::int
      horizon: 30d
"""

MOVIES = """
bronze:
  ratings:
    files: "${DATA}/ratings.dat"
    delimiter: "::"
    header: [user_id, movie_id, rating, rated_at]
silver:
  events:
    from: bronze.ratings
    key: [user_id, movie_id]
    time: rated_at
    columns: {user_id: long, movie_id: string, rated_at: timestamp}
ranking:
  home:
    learn: {from: silver.events, user: user_id, item: movie_id, horizon: 30d}
"""


@pytest.mark.parametrize(
    ("data", "config", "at", "users", "least"),
    [
        # What LightGBM over ALS, EASE and item neighbours gives.
        pytest.param("online_retail", RETAIL, "2011-11-10", 1271, 0.148, id="retail"),
        # The best of those sources alone. docs/performance.md has the target, which is higher.
        pytest.param("movietweetings_100k", MOVIES, "2013-08-01", 3701, 0.116, id="movies"),
    ],
)
def test_lists_beat_what_other_methods_give(tmp_path, data, config, at, users, least):
    project = Project(tmp_path, config.partition("ranking:")[0])  # So that `run` trains nothing.
    project.env = {"DATA": str(shared(f"data/{data}"))}
    project.run()
    project.configure(config)
    report = project.report("evaluate", "home", "--at", at, "--horizon", "30d", "--k", 10)
    print(f"NDCG@10 on {data}: {report['ndcg']:.4f}")
    assert report["users"] == users
    assert report["ndcg"] > report["popularity"]["ndcg"]
    assert report["ndcg"] >= least
