"""A shop whose people each keep to one genre, for tests of learned rankings."""

import random
from datetime import datetime, timedelta

from support.podium import NOW, Project

GENRES = ["folk", "jazz", "opera", "punk"]
PER_GENRE = 30
END = datetime.fromisoformat(NOW)

CONFIG = """
bronze:
  events: {files: landing/events/*, http: {write_keys: [dev]}}
  items: {files: landing/items/*}
silver:
  items:
    from: bronze.items
    key: item_id
    columns: {item_id: string, genre: string, price: int, tags: list<string>}
  events:
    from: bronze.events
    time: at
    where: item_id IS NOT NULL
    columns:
      at: {type: timestamp, from: timestamp}
      user_id: {type: string, from: userId}
      anonymous_id: {type: string, from: anonymousId}
      item_id: {type: string, from: properties.item}
    identity: {user: user_id, anonymous: anonymous_id}
features:
  item:
    from: silver.events
    entity: item_id
    attributes: {from: silver.items, columns: [genre, price, tags]}
ranking:
  home:
    learn: &learn {from: silver.events, user: person_id, item: item_id, horizon: 7d}
"""


def genre_of(item):
    return item.partition("_")[0]


def play(item, user=None, device=None, days_ago=0.01):
    at = (END - timedelta(days=days_ago)).isoformat()
    event = {"type": "track", "event": "play", "timestamp": at, "properties": {"item": item}}
    return event | {"userId": user, "anonymousId": device}


def music_shop(folder, more_rankings="", people=200):
    """The project, and each person's items. `fan_N` keeps to genre N, counted round."""
    dice = random.Random(1)
    project = Project(folder, CONFIG + more_rankings)
    items = [
        {"item_id": f"{genre}_{n}", "genre": genre, "price": n, "tags": [f"t{n % 5}", f"u{n % 7}"]}
        for genre in GENRES
        for n in range(PER_GENRE)
    ]
    project.land("items/1.jsonl", items)
    had = {}
    for person in range(people):
        numbers = dice.sample(range(PER_GENRE), 8)
        had[f"fan_{person}"] = {f"{GENRES[person % len(GENRES)]}_{n}" for n in numbers}
    events = [
        play(item, user, days_ago=dice.uniform(0.1, 35))
        for user, theirs in had.items()
        for item in sorted(theirs)
    ]
    project.land("events/1.jsonl", events)
    return project, had
