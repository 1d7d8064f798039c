"""The first load of the shop project without features, against the DuckDB script."""

from bench.harness import NOW, Bench, median
from bench.report import Figure, time_ratio
from bench.shop import Shop


def measure(bench: Bench) -> list[Figure]:
    shop = Shop(bench, features=False)
    ours, theirs = [], []
    for repeat in range(bench.repeat):
        ours.append(shop.load())
        theirs.append(shop.run_script(NOW))
        if repeat == 0:
            shop.check(NOW)
    work = f"First load of {bench.events:,} events to gold models"
    return [time_ratio(work, median(ours), "DuckDB script", median(theirs), at_most=0.9)]
