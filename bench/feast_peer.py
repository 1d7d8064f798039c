"""Redis, and Feast's feature server on it, as processes of a case."""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import ENVIRONMENTS, BenchError
from bench.server import wait_for

FEATURES = ["views_7d", "purchases_30d", "category"]

STORE = """
project: shop
provider: local
registry: {{path: registry.db, cache_ttl_seconds: 3600}}
entity_key_serialization_version: 3
online_store: {{type: redis, connection_string: "{redis}"}}
"""

DEFINITIONS = """
from feast import Entity, FeatureView, Field, FileSource, ValueType
from feast.types import Int64, String

entity = Entity(name="item_id", value_type=ValueType.STRING)
item = FeatureView(
    name="item",
    entities=[entity],
    schema=[
        Field(name="views_7d", dtype=Int64),
        Field(name="purchases_30d", dtype=Int64),
        Field(name="category", dtype=String),
    ],
    source=FileSource(path="items.parquet", timestamp_field="computed_at"),
)
"""


@contextmanager
def _listening(folder: Path, *command: object) -> Iterator[str]:
    """Starts `command` with `--port`, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*map(str, command), "--port", str(port)]
    log = folder / f"{Path(words[0]).name}.log"

    def is_up() -> bool:
        if process.poll() is not None:
            raise BenchError(f"{words[0]} ended:\n{log.read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        log.open("w") as output,
        subprocess.Popen(
            words, cwd=folder, env=_settings(), stdout=output, stderr=output
        ) as process,
    ):
        try:
            wait_for(is_up, words[0])
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


def _settings() -> dict[str, str]:
    return os.environ | {"FEAST_USAGE": "False", "AWS_EC2_METADATA_DISABLED": "true"}


@contextmanager
def redis(folder: Path) -> Iterator[str]:
    program = ENVIRONMENTS / "servers/bin/redis-server"
    with _listening(folder, program, "--bind", "127.0.0.1", "--save", "") as address:
        yield address


@contextmanager
def feast(folder: Path, redis_address: str) -> Iterator[str]:
    """Serves `folder`/items.parquet, with a worker for each core."""
    program = ENVIRONMENTS / "feast/bin/feast"
    (folder / "feature_store.yaml").write_text(STORE.format(redis=redis_address))
    (folder / "definitions.py").write_text(DEFINITIONS)
    for step in (["apply"], ["materialize", "2000-01-01", "2100-01-01"]):
        done = subprocess.run(
            [program, *step], cwd=folder, env=_settings(), capture_output=True, text=True
        )
        if done.returncode != 0:
            raise BenchError(f"`feast {step[0]}` failed:\n{done.stderr}")
    tuning = [
        "--workers",
        len(os.sched_getaffinity(0)),
        "--no-access-log",
        "--registry_ttl_sec",
        3600,
    ]
    with _listening(
        folder, program, "serve", "--host", "127.0.0.1", "--max-requests", 0, *tuning
    ) as address:
        yield address
