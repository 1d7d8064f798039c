"""Finding the nearest of many embeddings, from a Parquet file to a served list."""

import statistics
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
from numpy.typing import NDArray

from bench.harness import NOW, SEED, Bench
from bench.report import Figure
from bench.serve_case import exchange
from bench.server import Server, serve, wait_for
from bench.traffic import Traffic

FULL_VECTORS = 1_000_000
LENGTH = 64
DEPARTMENTS = 30
TOPICS = 1000
QUERIES = 500
K = 10
RATE = 200
SECONDS = 10
ROUTE = "/v1/rank/similar"

CONFIG = f"""
bronze:
  items: {{files: landing/items/*}}
  views: {{files: landing/views/*}}
silver:
  items:
    from: bronze.items
    key: item_id
    order_by: _arrival
    columns: {{item_id: long, embedding: "list<float>"}}
  views: {{from: bronze.views, time: at, columns: {{at: timestamp, item_id: long}}}}
features:
  item:
    from: silver.views
    entity: item_id
    attributes: {{from: silver.items, columns: [embedding]}}
    values: {{views: {{count: "*"}}}}
ranking:
  similar:
    item: item
    score: list_cosine_similarity(item.embedding, context.taste)
    candidates: [{{nearest: item.embedding, to: context.taste, n: {K}}}]
"""

Vectors = NDArray[np.float32]


class Topics:
    """Overlapping clusters, whose sizes follow Zipf's law."""

    def __init__(self) -> None:
        self._dice = np.random.default_rng(SEED)
        departments = self._noise(DEPARTMENTS)[self._dice.integers(DEPARTMENTS, size=TOPICS)]
        self._centres = departments + self._noise(TOPICS)
        self._shares = 1 / np.arange(10, TOPICS + 10)

    def _noise(self, count: int) -> Vectors:
        spread = (np.arange(1, LENGTH + 1) ** -0.5).astype(np.float32)
        return self._dice.standard_normal((count, LENGTH), np.float32) * spread

    def draw(self, count: int) -> NDArray[np.int64]:
        return self._dice.choice(TOPICS, count, p=self._shares / self._shares.sum())

    def items(self, topics: NDArray[np.int64]) -> Vectors:
        return self._centres[topics] + self._noise(len(topics))

    def tastes(self, count: int) -> Vectors:
        liked = self.draw(count)
        return np.mean([self.items(each) for each in (liked, liked, liked, self.draw(count))], 0)


def measure(bench: Bench) -> list[Figure]:
    topics = Topics()
    items, tastes = topics.items(topics.draw(bench.vectors)), topics.tastes(QUERIES)
    project = write_project(bench.folder / "catalogue", items)
    load = bench.podium("-C", project, "run", "--now", NOW.isoformat())
    nearest, exact_ms = search_exactly(items, tastes)
    bodies = [{"context": {"taste": taste.tolist()}, "k": K} for taste in tastes]

    started = time.perf_counter()
    with serve(bench, project, "1h") as server, closing(server.connect()) as connection:
        exchange(connection, ROUTE, bodies[0])
        answering = time.perf_counter() - started
        wait_for(lambda: is_idle(server), "the index")
        indexed = time.perf_counter() - started
        connection.close()
        lists = [exchange(connection, ROUTE, body)["items"] for body in bodies]
        outcome = Traffic(bench, ROUTE, bodies).median(server.address, SECONDS, RATE)
        memory = server.peak_bytes()
    recall = statistics.mean(
        len(wanted & {item["id"] for item in got}) / K
        for wanted, got in zip(nearest, lists, strict=True)
    )

    catalogue = f"{bench.vectors:,} vectors of {LENGTH} numbers"
    ran = f"{load.seconds:.1f} s, {load.peak_bytes / 1e6:,.0f} MB"
    start = (
        f"answers after {answering:.1f} s, indexed after {indexed:.1f} s, {memory / 1e6:,.0f} MB"
    )
    return [
        Figure(f"First load of {catalogue}", ran, "none", ""),
        Figure("Starting a server on those vectors", start, "none", ""),
        Figure(
            f"The {K} nearest of {catalogue}",
            f"recall {recall:.3f}; {outcome.latency()}",
            f"numpy, exact: {exact_ms:.1f} ms",
            "",
            "recall at least 0.95, p50 at most 2 ms",
            recall < 0.95 or outcome.p50 > 2,
        ),
    ]


def write_project(folder: Path, items: Vectors) -> Path:
    for source in ("items", "views"):
        (folder / "landing" / source).mkdir(parents=True)
    (folder / "podium.yaml").write_text(CONFIG)
    (folder / "landing/views/1.csv").write_text("at,item_id\n2026-05-01,0\n")
    embeddings = pa.FixedSizeListArray.from_arrays(items.ravel(), LENGTH)
    table = pa.table({"item_id": np.arange(len(items)), "embedding": embeddings})
    pq.write_table(table, folder / "landing/items/1.parquet", row_group_size=100_000)
    return folder


def search_exactly(items: Vectors, tastes: Vectors) -> tuple[list[set[int]], float]:
    """Each taste's nearest by cosine, and the median milliseconds that one took."""
    directions = items / np.linalg.norm(items, axis=1, keepdims=True)
    nearest, times = [], []
    for taste in tastes:
        start = time.perf_counter()
        nearest.append(set(np.argpartition(directions @ taste, -K)[-K:].tolist()))
        times.append((time.perf_counter() - start) * 1000)
    return nearest, statistics.median(times)


def is_idle(server: Server) -> bool:
    before = server.cpu_seconds()
    time.sleep(0.5)
    return server.cpu_seconds() - before < 0.02
