"""A model that Python's LightGBM trained scores exactly as it does there."""

import json
import random

import lightgbm
import numpy as np
import pandas as pd
from support.online import RECENTLY, rank, shop, view
from support.podium import NOW, Project
from support.server import Server

QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 3}
COLUMNS = ["a", "b", "kind", "size"]
NAMES = [f"item__{column}" for column in COLUMNS]
CATEGORICAL = {"categorical_feature": ["item__kind"]}

CATALOGUE = """
bronze: {items: {files: landing/*}}
silver:
  items:
    from: bronze.items
    key: n
    time: at
    columns: {n: int, at: timestamp, a: double, b: double, kind: double, size: double}
features:
  item:
    from: silver.items
    entity: n
    attributes: {from: silver.items, columns: [a, b, kind, size]}
ranking:
"""

SETTINGS = {
    "lambdarank": {"objective": "lambdarank"},
    "rank_xendcg": {"objective": "rank_xendcg"},
    "binary": {"objective": "binary", "sigmoid": 1.7},
    "cross_entropy": {"objective": "cross_entropy"},
    "cross_entropy_lambda": {"objective": "cross_entropy_lambda"},
    "poisson": {"objective": "poisson"},
    "root": {"objective": "quantile", "reg_sqrt": True},
    "zero_is_missing": {"zero_as_missing": True},
    "nothing_is_missing": {"use_missing": False},
    "linear": {"linear_tree": True},
    "forest": {"objective": "binary", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5},
    "large": {"num_leaves": 400, "min_data_in_leaf": 1, "max_bin": 1000, "min_data_in_bin": 1},
    "no_split": {"min_data_in_leaf": 10_000},
}


def test_every_kind_of_model(tmp_path):
    dice = np.random.default_rng(1)
    rows = dice.normal(size=(1200, 4))
    rows[:, 2] = dice.integers(0, 40, len(rows))
    rows[:, 3] = dice.integers(-2, 3, len(rows)) * 100
    noise = dice.normal(size=len(rows))
    labels = rows[:, 0] + np.sin(rows[:, 2]) + rows[:, 1] * rows[:, 3] / 100 + noise > 0
    rows[dice.random(rows.shape) < 0.1] = np.nan
    frame = pd.DataFrame(rows, columns=NAMES)
    served = frame.head(300).copy()
    odd = dice.choice([np.nan, 0, 1e-36, -0.5, -1, 3.7, 1e12], served.shape)
    served = served.mask(dice.random(served.shape) < 0.1, odd)

    project = Project(tmp_path, CATALOGUE)
    expected = {}

    def add(name, booster, inputs):
        booster.save_model(tmp_path / f"{name}.txt")
        project.edit(
            "podium.yaml", "ranking:\n", f"ranking:\n  {name}: {{item: item, model: {name}.txt}}\n"
        )
        expected[name] = dict(enumerate(booster.predict(inputs, num_threads=1)))

    for name, settings in SETTINGS.items():
        data = lightgbm.Dataset(frame, labels, group=[20] * 60, **CATEGORICAL)
        add(name, lightgbm.train(QUIET | settings, data, 6), served)
    add("unnamed", lightgbm.train(QUIET, lightgbm.Dataset(rows, labels), 6), served.to_numpy())
    as_category = {"item__size": "category"}
    data = lightgbm.Dataset(frame[NAMES[::-1]].astype(as_category), labels)
    add("pandas", lightgbm.train(QUIET, data, 6), served[NAMES[::-1]].astype(as_category))

    records = served.set_axis(COLUMNS, axis=1).astype(object).where(served.notna().to_numpy(), None)
    project.land(
        "1.jsonl",
        [row | {"n": n, "at": RECENTLY} for n, row in enumerate(records.to_dict("records"))],
    )
    with Server(project, interval="1h") as server:
        for name, scores in expected.items():
            assert dict(rank(server, name, items=list(scores))) == scores, name


def test_from_a_training_set_to_the_server(tmp_path):
    dice = random.Random(1)
    items = ["boot", "sandal", "kettle", "unknown"]
    users = [f"user_{number}" for number in range(30)]
    events = [view(dice.choice(items[:3]), dice.choice(users)) for _ in range(120)]
    project = shop(tmp_path, *events)
    score = "    score: item.views + 10 * coalesce(user.categories[item.category], 0)\n"
    inputs = {
        "hour": "context.hour",
        "device": "context.device::VARCHAR",
        "price_per_view": "item.price / user.views_1h",
        "letters": "length(item.id)",
    }
    project.edit("podium.yaml", score, f"{score}    inputs: {json.dumps(inputs)}\n")
    project.run()

    contexts = {
        user: {"hour": dice.choice([9, 21, None]), "device": dice.choice(["phone", "tv"])}
        for user in [*users, "stranger"]
    }
    labels = [
        {"user_id": user, "item_id": item, "label_time": NOW, "label": dice.random()} | context
        for user, context in contexts.items()
        for item in items
    ]
    pd.DataFrame(labels).to_parquet(tmp_path / "labels.parquet")
    arguments = ["--ranking", "home", "--time", "label_time", "--out", "train.parquet"]
    project.podium("training-set", "labels.parquet", *arguments)
    rows = pd.read_parquet(tmp_path / "train.parquet")
    names = [name for name in rows if "__" in name or name in inputs]
    assert {"user__categories__by__category", "item__category", "letters"} <= set(names)
    data = lightgbm.Dataset(
        rows[names], rows["label"], categorical_feature=["item__category", "device"]
    )
    booster = lightgbm.train(QUIET, data, 40)
    booster.save_model(tmp_path / "home.txt")
    rows["score"] = booster.predict(rows[names], num_threads=1)
    assert rows["score"].nunique() > 50

    project.edit("podium.yaml", score, "    model: home.txt\n")
    with Server(project, interval="1h") as server:
        for user, theirs in rows.groupby("user_id"):
            served = rank(server, user_id=user, items=items, context=contexts[user])
            assert dict(served) == dict(zip(theirs["item_id"], theirs["score"], strict=True))
