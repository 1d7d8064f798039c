"""A two-stage recommender as one would write it in Python: implicit proposes, LightGBM orders.

Usage: learn_peer EVENTS HORIZON_DAYS USERS OUT. It prints the seconds that training took, and then
writes a top 10 for each of the users.
"""

import sys
import time
from typing import Any

import duckdb
import lightgbm
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-untyped]
from implicit.nearest_neighbours import CosineRecommender  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy.sparse import csr_matrix  # type: ignore[import-untyped]
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

type Array = NDArray[Any]

DAY = 86_400
PER_SOURCE = 60
TRAINING_USERS = 10_000


class Sources:
    """ALS, item neighbours and popularity, from the events before `cutoff`."""

    def __init__(self, events: dict[str, Array], cutoff: float) -> None:
        self.categories = np.zeros(events["item"].max() + 1, dtype=np.int64)
        self.categories[events["item"]] = events["category"]
        known = events["time"] < cutoff
        users, items = events["user"][known], events["item"][known]
        shape = (events["user"].max() + 1, len(self.categories))
        self.history = csr_matrix((events["weight"][known], (users, items)), shape, np.float32)
        self.history.data = np.log1p(self.history.data)
        self.tastes = csr_matrix((np.ones(len(users)), (users, self.categories[items]))).toarray()
        ages = cutoff - events["time"][known]
        self.popularity = [
            np.bincount(items[ages < days * DAY], minlength=shape[1]) for days in (1, 7, 30)
        ]
        with threadpool_limits(1, "blas"):
            self.als = AlternatingLeastSquares(factors=64, alpha=10, iterations=15, random_state=1)
            self.als.fit(self.history, show_progress=False)
        self.neighbours = CosineRecommender(K=50)
        self.neighbours.fit(self.history.astype(np.float64), show_progress=False)

    def rows(self, users: Array) -> tuple[Array, Array, Array]:
        """The user, the item and the inputs of each candidate, in order of user."""
        own = self.history[users]
        near = (own @ self.neighbours.similarity).tocsr()
        popular = np.argsort(-self.popularity[1])[:PER_SOURCE]
        proposed = np.hstack(
            [
                self.als.recommend(users, own, N=PER_SOURCE)[0],
                self.neighbours.recommend(users, own.astype(np.float64), N=PER_SOURCE)[0],
                np.tile(popular, (len(users), 1)),
            ]
        )
        width = own.shape[1]
        pairs = np.unique((np.arange(len(users))[:, None] * width + proposed)[proposed >= 0])
        places, items = np.divmod(pairs, width)
        is_new = np.asarray(own[places, items]).ravel() == 0
        places, items = places[is_new], items[is_new]
        who = users[places]
        activity = self.tastes.sum(axis=1)[who]
        inputs = [
            np.einsum("ij,ij->i", self.als.user_factors[who], self.als.item_factors[items]),
            np.asarray(near[places, items]).ravel(),
            self.tastes[who, self.categories[items]] / activity,
            activity,
            *(counts[items] for counts in self.popularity),
        ]
        return who, items, np.column_stack(inputs).astype(np.float32)


def train(events: dict[str, Array], horizon: float) -> tuple[Sources, lightgbm.Booster]:
    end = events["time"].max() + 1
    earlier = Sources(events, end - horizon)
    later = events["time"] >= end - horizon
    active = np.unique(events["user"][later])
    active = active[np.diff(earlier.history.indptr)[active] > 0]
    sample = np.sort(np.random.default_rng(1).permutation(active)[:TRAINING_USERS])
    users, items, inputs = earlier.rows(sample)
    width = earlier.history.shape[1]
    labels = np.isin(users * width + items, events["user"][later] * width + events["item"][later])
    useful = np.isin(users, users[labels])
    sizes = np.unique(users[useful], return_counts=True)[1]
    rows = lightgbm.Dataset(inputs[useful], labels[useful].astype(np.int8), group=sizes)
    settings = {"objective": "lambdarank", "learning_rate": 0.05, "seed": 1, "verbose": -1}
    return Sources(events, end), lightgbm.train(settings, rows, num_boost_round=100)


def main() -> None:
    events_file, horizon_days, users_file, out = sys.argv[1:]
    started = time.perf_counter()
    db = duckdb.connect()
    db.execute(
        """CREATE TABLE events AS
           SELECT *, dense_rank() OVER (ORDER BY user_id) - 1 AS user,
                  dense_rank() OVER (ORDER BY item_id) - 1 AS item,
                  dense_rank() OVER (ORDER BY category) - 1 AS shelf
           FROM read_parquet(?)""",
        [events_file],
    )
    columns = db.sql("SELECT user, item, shelf AS category, time, weight FROM events").fetchnumpy()
    events = {name: np.asarray(values) for name, values in columns.items()}
    sources, trees = train(events, float(horizon_days) * DAY)
    print(time.perf_counter() - started)

    wanted = db.execute(
        "SELECT DISTINCT user FROM events SEMI JOIN read_parquet(?) USING (user_id) ORDER BY 1",
        [users_file],
    )
    users, items, inputs = sources.rows(np.asarray(wanted.fetchnumpy()["user"]))
    db.register("scored", {"user": users, "item": items, "score": trees.predict(inputs)})
    db.sql("""SELECT user_id, item_id,
                     row_number() OVER (PARTITION BY user_id ORDER BY score DESC, item_id) AS rank
              FROM scored JOIN (SELECT DISTINCT user, user_id FROM events) USING (user)
                          JOIN (SELECT DISTINCT item, item_id FROM events) USING (item)
              QUALIFY rank <= 10""").write_parquet(out)


if __name__ == "__main__":
    main()
