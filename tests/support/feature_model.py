"""The contract's "as of time T" by brute force, for one project. It shares no code with Podium."""

import math
from collections import defaultdict
from datetime import UTC, datetime
from fractions import Fraction

MINUTE, HOUR, DAY = 60, 3600, 86400
KEEP_DAYS = 4
TTL = 3 * DAY

CONFIG = """
bronze:
  events: {files: landing/events/*}
  items: {files: landing/items/*}
silver:
  items:
    from: bronze.items
    key: item
    order_by: ts
    history: true
    deleted_when: gone
    columns: {item: string, ts: timestamp, price: int, gone: boolean}
  events:
    from: bronze.events
    key: id
    time: ts
    UPSERTS
    where: kind <> 'identify'
    identity: {user: user_id, anonymous: device, rule: RULE}
    columns:
      id: string
      ts: timestamp
      kind: string
      user_id: string
      device: string
      item: string
      cents: long
      weight: double
      tags: list<string>
      version: int
      gone: boolean
features:
  person:
    from: silver.events
    entity: person_id
    snapshots: {keep: 4d}
    values:
      rate: {sql: "buys / nullif(events, 0)"}
      events: {count: "*"}
      buys: {count: "*", where: "kind = 'buy'"}
      events_1h: {count: "*", window: 1h}
      cents_6h: {sum: cents, window: 6h}
      weight_2d: {sum: weight, window: 2d}
      items_8d: {count_distinct: item, window: 8d}
      mean_1d: {avg: cents, window: 1d}
      least_12h: {min: weight, window: 12h}
      most: {max: item}
      recent: {last: item, n: 3}
      recent_1d: {last: cents, n: 2, window: 1d, where: "kind = 'buy'"}
      tags_1d: {count: "*", by: tags, window: 1d}
      most_by_item: {max: cents, by: item, window: 2d}
  item:
    from: silver.events
    entity: item
    ttl: 3d
    snapshots: {keep: 4d}
    attributes: {from: silver.items, columns: [price]}
    values:
      events: {count: "*"}
      people_2d: {count_distinct: person_id, window: 2d}
      by_kind: {sum: cents, by: kind}
      users: {last: user_id, n: 2}
  user:
    from: silver.events
    entity: user_id
    values:
      since_buy: {seconds_since: ts, where: "kind = 'buy'"}
  device:
    from: silver.events
    entity: device
    ttl: 1d
    values:
      events_90m: {count: cents, window: 90m}
"""

ENTITIES = {"person": "person_id", "item": "item", "user": "user_id", "device": "device"}


def config(rule, upserts):
    settings = "order_by: version\n    deleted_when: gone" if upserts else ""
    return CONFIG.replace("RULE", rule).replace("UPSERTS", settings)


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def within(events, at, window):
    hop = 1 if window <= MINUTE else MINUTE if window <= HOUR else HOUR
    hop = DAY if window > 7 * DAY else hop
    return [event for event in events if event["ts"] >= (at - window) // hop * hop]


def present(events, column):
    return [event[column] for event in events if event[column] is not None]


def last(events, column, n):
    ordered = sorted(events, key=lambda event: (event["ts"], event["id"]), reverse=True)
    return present(ordered, column)[:n]


def grouped(pairs, aggregate):
    groups = defaultdict(list)
    for key, value in pairs:
        if key is not None and value is not None:
            groups[key].append(value)
    return {key: aggregate(values) for key, values in groups.items()}


def buys(events):
    return [event for event in events if event["kind"] == "buy"]


def person_values(events, at):
    day, two_days = within(events, at, DAY), within(events, at, 2 * DAY)
    cents = present(day, "cents")
    return {
        "rate": len(buys(events)) / len(events) if events else None,
        "events": len(events),
        "buys": len(buys(events)),
        "events_1h": len(within(events, at, HOUR)),
        "cents_6h": sum(present(within(events, at, 6 * HOUR), "cents")),
        "weight_2d": math.fsum(present(two_days, "weight")),
        "items_8d": len(set(present(within(events, at, 8 * DAY), "item"))),
        "mean_1d": float(Fraction(sum(cents), len(cents))) if cents else None,
        "least_12h": min(present(within(events, at, 12 * HOUR), "weight"), default=None),
        "most": max(present(events, "item"), default=None),
        "recent": last(events, "item", 3),
        "recent_1d": last(buys(day), "cents", 2),
        "tags_1d": grouped(((tag, 1) for event in day for tag in event["tags"] or []), sum),
        "most_by_item": grouped(((event["item"], event["cents"]) for event in two_days), max),
    }


def item_values(events, at):
    return {
        "events": len(events),
        "people_2d": len(set(present(within(events, at, 2 * DAY), "person_id"))),
        "by_kind": grouped(((event["kind"], event["cents"]) for event in events), sum),
        "users": last(events, "user_id", 2),
    }


def user_values(events, at):
    return {"since_buy": min((at - event["ts"] for event in buys(events)), default=None)}


def device_values(events, at):
    return {"events_90m": len(present(within(events, at, 90 * MINUTE), "cents"))}


VALUES = {
    "person": person_values,
    "item": item_values,
    "user": user_values,
    "device": device_values,
}
TTLS = {"item": TTL, "device": DAY}


class Lake:
    """Holds every record that has arrived, and works everything out again for each question."""

    def __init__(self, rule, upserts):
        self.rule, self.upserts = rule, upserts
        self.arrivals, self.item_changes = [], []

    def receive(self, events, item_changes, now):
        self.arrivals += [(event, now) for event in events]
        self.item_changes += [change | {"received": now} for change in item_changes]

    def versions(self):
        """Each key's rows in order, each with the time at which it first arrived."""
        keys = defaultdict(list)
        for event, now in self.arrivals:
            rows = keys[event["id"]]
            rivals = [row for row, _ in rows if row["version"] == event["version"]]
            is_new = rivals[-1:] != [event] if self.upserts else not rows
            if event["kind"] != "identify" and is_new:
                rows.append((event, now))
        return [sorted(rows, key=lambda row: row[0]["version"]) for rows in keys.values() if rows]

    def deduplicated(self, at=math.inf, known_at=False):
        """The filtered rows, and each key's row. A correction applies once it has been received."""
        rows = [(event, now) for event, now in self.arrivals if event["kind"] == "identify"]
        for first, *corrections in self.versions():
            winner, now = [first, *(row for row in corrections if row[1] <= at)][-1]
            if not self.upserts:
                now = min(now for event, now in self.arrivals if event == winner)
            if not (self.upserts and winner["gone"]):
                rows.append((winner, now))
        return [row for row, now in rows if not known_at or now <= at]

    def events(self, at, known_at=False):
        rows = self.deduplicated(at, known_at)
        rows = [row for row in rows if row["ts"] < at]
        rows.sort(key=lambda row: (row["ts"], row["id"], row["user_id"] or ""))
        events = []
        for row in rows:
            user = row["user_id"]
            if user is None and row["device"] is not None:
                links = [r for r in rows if r["device"] == row["device"] and r["user_id"]]
                later = [r for r in links if r["ts"] >= row["ts"] and self.rule == "next"]
                user = later[0]["user_id"] if later else links[-1]["user_id"] if links else None
            person = user or (row["device"] and "anon:" + row["device"])
            if row["kind"] != "identify":
                events.append(row | {"user_id": user, "person_id": person})
        return events

    def attributes(self, at, known_at=False):
        """Each item's version at `at`. The first applies once it is dated or received."""
        versions, listed = {}, set()
        for change in sorted(self.item_changes, key=lambda change: change["ts"]):
            item, was_received = change["item"], change["received"] <= at
            applies = change["ts"] <= at or (was_received and item not in listed)
            if not change["gone"]:
                listed.add(item)
            if applies and (was_received or not known_at):
                versions[item] = None if change["gone"] else {"price": change["price"]}
        return {item: version for item, version in versions.items() if version}

    def table(self, group, at, known_at=False):
        """The values of each entity that has a row."""
        by_entity = grouped(((e[ENTITIES[group]], e) for e in self.events(at, known_at)), list)
        listed = self.attributes(at, known_at) if group == "item" else {}
        rows = {}
        for entity in by_entity.keys() | listed.keys():
            events = by_entity.get(entity, [])
            if entity in listed or any(at - e["ts"] < TTLS.get(group, math.inf) for e in events):
                rows[entity] = (
                    self.empty(group) | listed.get(entity, {}) | VALUES[group](events, at)
                )
        return rows

    @staticmethod
    def empty(group):
        return ({"price": None} if group == "item" else {}) | VALUES[group]([], 0)
