"""The small shop with its ranking logged, and an experiment."""

import json

from support.online import shop

LOGGED = """    log: true
  cheap:
    item: item
    score: -item.price
  plain:
    item: item
    score: item.price
experiments:
  trial:
    variants: {home: 1, cheap: 1}
"""


def logged_shop(folder, *events, online=None):
    """`home` and `cheap` are the variants of `trial`. `plain` is not logged."""
    project = shop(folder, *events, online=online)
    project.write("podium.yaml", (project.folder / "podium.yaml").read_text() + LOGGED)
    return project


def ask(server, name="home", **body):
    return server.post(f"/v1/rank/{name}", body).json()


def logged(project):
    """The records of bronze.impressions, in the order of their arrival."""
    records = project.column("SELECT _data FROM bronze.impressions ORDER BY _batch_id, _sequence")
    return [json.loads(record) for record in records]


def logged_ids(project):
    return [record["request_id"] for record in logged(project)]
