"""Drawn models are updated, not rebuilt, and hold what their SELECT gives after every run."""

import os
import random

import pytest
from support.changing_shop import ChangingShop
from support.model_grammar import Grammar
from support.podium import Project

SEEDS = range(int(os.environ.get("PODIUM_SEEDS", "2")))


def draw(seed):
    """Two views and ten models. The views and the first two models are read by later ones."""
    grammar = Grammar(random.Random(seed))
    queries = {}
    for name in ("v0", "m0", "v1", "m1"):
        queries[name] = grammar.query(1)
        grammar.sources.append(f"FROM gold.{name}")
    for number in range(2, 10):
        query = grammar.model()
        queries[f"m{number}"] = grammar.narrowed(query) if number % 3 == 0 else query
    return queries


def live(project, seed, queries):
    models = {name: query.sql for name, query in queries.items()}
    shop = ChangingShop(project, seed, models, views=["v0", "v1"])
    shop.live()
    return shop


def shrink(shrunk, seed, queries, name):
    """Lives the same history with each part of a model, and describes the shortest that fails."""
    read = {each: queries[each] for each in ("v0", "m0", "v1", "m1")}
    parts = read | {f"p{number}": part for number, part in enumerate(queries[name].parts())}
    problems = live(shrunk, seed, parts).problems
    shortest = min(problems, key=lambda each: len(parts[each].sql), default=None)
    return (
        shortest and f"{parts[shortest].sql}\n{problems[shortest]}\nin {shrunk.folder}: {shortest}"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_models_equal_their_select(project, tmp_path, seed):
    queries = draw(seed)
    if seed % 2:
        project.env["PODIUM_REPEATS"] = "1"
    shop = live(project, seed, queries)
    if shop.problems:
        first = next(iter(shop.problems))
        each = [f"{name}: {queries[name].sql}\n{what}" for name, what in shop.problems.items()]
        shrunk = Project(tmp_path / "shrunk")
        shrunk.env |= project.env
        least = shrink(shrunk, seed, queries, first)
        pytest.fail("\n\n".join([*each, f"The least of {first}: {least}"]), pytrace=False)
    assert shop.updated
