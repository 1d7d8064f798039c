"""A LightGBM file that is trained on `training-set --ranking` serves as the ranking's `model`."""

import lightgbm
import pandas as pd
import pytest
from support import bookshop
from support.bookshop import AT, iso

USERS = "user_id\n000\n001\n002\n"


@pytest.fixture
def shop(tmp_path):
    return bookshop.shop_at_the_time(tmp_path)


def inputs_of(shop, ranking, rows):
    rows.assign(at=iso(AT))[["user_id", "item_id", "at"]].to_csv(
        shop.folder / "pairs.csv", index=False
    )
    shop.podium(
        "training-set", "pairs.csv", "--ranking", ranking, "--time", "at", "-o", "x.parquet"
    )
    return pd.read_parquet(shop.folder / "x.parquet").iloc[:, 3:]


def lists_of(shop, ranking):
    shop.write("users.csv", USERS)
    shop.podium("rank", ranking, "--users", "users.csv", "--now", iso(AT), "-o", "lists.parquet")
    return pd.read_parquet(shop.folder / "lists.parquet")


def fit(shop, inputs, labels, **more):
    settings = {"objective": "lambdarank" if more else "binary", "verbose": -1, "num_threads": 1}
    data = lightgbm.Dataset(inputs, labels, categorical_feature=["item__shelf"], **more)
    booster = lightgbm.train(settings, data, 10)
    booster.save_model(shop.folder / "own.txt")
    return booster


def test_one_that_is_trained_on_the_lists_of_learn(shop):
    shop.podium("training-set", "--ranking", "home", "--now", iso(AT), "-o", "train.parquet")
    rows = pd.read_parquet(shop.folder / "train.parquet")
    fit(shop, rows.iloc[:, 6:], rows["label"], group=rows.groupby("list").size())
    shop.edit("podium.yaml", "    user: reader\n", "    user: reader\n    model: own.txt\n")
    shop.run(now=iso(AT))

    report = shop.report("evaluate", "home")
    assert report["ndcg"] > 1.5 * report["popularity"]["ndcg"]
    assert report["inputs"].keys() <= set(rows.columns)


def test_one_that_is_trained_on_labels_scores_as_in_python(shop):
    shop.edit("podium.yaml", "cheap: {item: book,", "cheap: {item: book, user: reader,")
    pairs = pd.DataFrame(
        [(f"{n:03}", book) for n in range(20) for book in bookshop.BOOKS],
        columns=["user_id", "item_id"],
    )
    inputs = inputs_of(shop, "cheap", pairs)
    booster = fit(
        shop, inputs, inputs["item__reads"] + inputs["user__reads"] > inputs["item__price"] * 4
    )
    shop.edit("podium.yaml", "score: -item.price", "model: own.txt")

    lists = lists_of(shop, "cheap")
    assert lists["score"].nunique() > 1
    assert list(lists["score"]) == list(booster.predict(inputs_of(shop, "cheap", lists)))
