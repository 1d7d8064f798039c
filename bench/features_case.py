"""The whole shop project: its first load, a training set, and the next five minutes."""

from datetime import timedelta

from bench import training
from bench.harness import NOW, Bench, median
from bench.next_events import write_next_events
from bench.report import Figure, time_ratio
from bench.shop import Shop

LATER = NOW + timedelta(minutes=5)


def measure(bench: Bench) -> list[Figure]:
    shop = Shop(bench, features=True)
    labels, rows = bench.folder / "labels.parquet", bench.folder / "training.parquet"
    waiting, landed = bench.folder / "next.jsonl", shop.project / "landing/events/next.jsonl"
    label_count, next_count = bench.events // 2, bench.events // 100
    loads, scripts, trainings, updates = [], [], [], []
    for repeat in range(bench.repeat):
        loads.append(shop.load())
        scripts.append(shop.run_script(NOW))
        if repeat == 0:
            shop.check(NOW)
            training.write_labels(shop, labels, label_count)
            write_next_events(shop, waiting, next_count, LATER)

        trainings.append(training.run(shop, labels, rows))
        if repeat == 0:
            training.check(shop, labels, rows)

        waiting.rename(landed)
        updates.append(shop.run(LATER))
        if repeat == 0:
            shop.run_script(LATER)
            shop.check(LATER)
        landed.rename(waiting)

    load, script = median(loads), median(scripts)
    peer = "DuckDB script"
    return [
        time_ratio("First load with features and daily snapshots", load, peer, script, 0.9),
        time_ratio(
            f"The next {next_count:,} events to all of gold", median(updates), peer, script, 0.08
        ),
        time_ratio(
            f"Training set for {label_count:,} labels",
            median(trainings),
            "Podium's first load",
            load,
            2,
        ),
    ]
