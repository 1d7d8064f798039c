"""Values as of a time under corrections and deletes, by brute force. It shares no code with Podium.

For each question it works out which records apply at that time, makes silver from those alone, and
aggregates that.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

DAY = 86400
KEEP_DAYS = 4

CONFIG = """
bronze:
  orders: {files: landing/orders/*}
  items: {files: landing/items/*}
  brands: {files: landing/brands/*}
  members: {files: landing/members/*}
silver:
  brands:
    {from: bronze.brands, key: id, order_by: updated, history: true, deleted_when: gone,
     columns: {id: string, updated: timestamp, gone: boolean, grade: int}}
  members:
    {from: bronze.members, key: id, order_by: _arrival, history: true, deleted_when: gone,
     columns: {id: string, gone: boolean, tier: int}}
  items:
    from: bronze.items
    key: id
    time: ts
    order_by: ORDER
    history: true
    deleted_when: gone
    enrich: {from: silver.brands, key: brand, columns: [grade]}
    columns: {id: string, ts: timestamp, ORDER_COLUMN gone: boolean, brand: string, shelf: string}
  orders:
    from: bronze.orders
    key: id
    time: ts
    order_by: ORDER
    history: HISTORY
    deleted_when: gone
    identity: {user: user_id, anonymous: device}
    enrich:
      - {from: silver.items, key: item, columns: [shelf, grade]}
      - {from: silver.members, key: user_id, columns: [tier]}
    columns:
      {id: string, ts: timestamp, ORDER_COLUMN gone: boolean, user_id: string, device: string,
       item: string, status: string}
features:
  person:
    from: silver.orders
    entity: person_id
    snapshots: {keep: 4d}
    values:
      n: {count: "*"}
      refunds_2d: {count: "*", where: "status = 'refunded'", window: 2d}
      shelves: {count: "*", by: shelf}
      grades: {sum: grade}
  item:
    from: silver.orders
    entity: item
    snapshots: {keep: 4d}
    attributes: {from: silver.items, columns: {item_shelf: shelf, item_grade: grade}}
    values:
      people: {count_distinct: person_id}
      tiers: {sum: tier}
  shelf:
    from: silver.orders
    entity: shelf
    snapshots: {keep: 4d}
    values:
      standing: {count: "*", where: STANDS}
"""
ENTITIES = {"person": "person_id", "item": "item", "shelf": "shelf"}
ORDER_COLUMNS = {"updated": "updated: timestamp,", "version": "version: int,", "_arrival": ""}


def config(order, history):
    text = CONFIG.replace("ORDER_COLUMN", ORDER_COLUMNS[order]).replace("ORDER", order)
    text = text.replace("HISTORY", str(history).lower())
    return text.replace("STANDS", "is_current" if history else "status IS NOT NULL")


@dataclass
class Arrival:
    row: dict
    received: int
    place: int


class Table:
    def __init__(self, order):
        self.order = order
        self.keys = defaultdict(list)

    def receive(self, row, now):
        log = self.keys[row["id"]]
        place = len(log) if self.order == "_arrival" else row[self.order]
        rivals = [each for each in log if self.order == "_arrival" or each.place == place]
        if not rivals or rivals[-1].row != row:
            log.append(Arrival(row, now, place))
            log.sort(key=lambda each: each.place)

    def applying(self, key, at, known_at, looked_up):
        """The key's arrivals that apply at `at`, in order."""
        log = self.keys.get(key, [])
        first = next((each for each in log if not each.row["gone"]), None)
        found = []
        for each in log:
            was_received = each.received <= at
            if self.order == "updated":
                date = each.row["updated"]
            elif each is log[0] and each is first and "ts" in each.row:
                date = each.row["ts"]
            else:
                date = None
            applies = was_received if date is None else date < at or (looked_up and date == at)
            if looked_up and each is first:
                applies |= was_received
            if applies and (was_received or not known_at):
                found.append(each)
        return found

    def turns(self, arrivals):
        """Those that open a version of a history or end one, each with when it does so."""
        turns, before = [], None
        for each in {each.place: each for each in arrivals}.values():
            placing = ("ts", self.order)
            content = {name: value for name, value in each.row.items() if name not in placing}
            content = None if each.row["gone"] else content
            if content != before:
                turns.append((each.row.get("ts", each.row.get("updated", each.received)), each.row))
            before = content
        return turns

    def look_up(self, key, time, at, known_at):
        turns = self.turns(self.applying(key, at, known_at, looked_up=True))
        opened = [row for opens, row in turns if opens <= time]
        if opened:
            return {} if opened[-1]["gone"] else opened[-1]
        versions = [(opens, row) for opens, row in turns if not row["gone"]]
        return min(versions, key=lambda version: version[0])[1] if versions else {}


class Lake:
    def __init__(self, order, history):
        self.history = history
        orders = {"orders": order, "items": order, "brands": "updated", "members": "_arrival"}
        self.tables = {name: Table(order) for name, order in orders.items()}

    def item(self, key, time, at, known_at):
        item = self.tables["items"].look_up(key, time, at, known_at)
        if not item:
            return None
        brand = self.tables["brands"].look_up(item["brand"], item["ts"], at, known_at)
        return {"shelf": item["shelf"], "grade": brand.get("grade")}

    def orders(self, at, known_at):
        table, rows = self.tables["orders"], []
        for key in table.keys:
            arrivals = table.applying(key, at, known_at, looked_up=False)
            if self.history:
                versions = [row for _, row in table.turns(arrivals)]
            else:
                versions = [each.row for each in arrivals[-1:]]
            rows += [row | {"stands": i == len(versions)} for i, row in enumerate(versions, 1)]
        rows = [row for row in rows if not row["gone"] and row["ts"] < at]
        rows.sort(key=lambda row: (row["ts"], row["id"], row["user_id"] or ""))
        for row in rows:
            links = [each for each in rows if each["device"] == row["device"] and each["user_id"]]
            links = [each for each in links if each["ts"] >= row["ts"]] or links[-1:]
            user = row["user_id"] or (links[0]["user_id"] if links else None)
            member = self.tables["members"].look_up(user, row["ts"], at, known_at)
            item = self.item(row["item"], row["ts"], at, known_at) or {"shelf": None, "grade": None}
            person = user or "anon:" + row["device"]
            yield row | item | {"person_id": person, "tier": member.get("tier")}

    def table(self, group, at, known_at=False):
        """The values of each entity that has a row."""
        by_entity = defaultdict(list)
        for order in self.orders(at, known_at):
            by_entity[order[ENTITIES[group]]].append(order)
        listed = {}
        if group == "item":
            listed = {key: self.item(key, at, at, known_at) for key in self.tables["items"].keys}
        entities = (by_entity.keys() | {key for key in listed if listed[key]}) - {None}
        return {each: values(group, by_entity[each], at, listed.get(each)) for each in entities}


def values(group, orders, at, item=None):
    def total(column):
        return sum(order[column] or 0 for order in orders)

    if group == "shelf":
        return {"standing": total("stands")}
    if group == "item":
        return {
            "item_shelf": item and item["shelf"],
            "item_grade": item and item["grade"],
            "people": len({order["person_id"] for order in orders}),
            "tiers": total("tier"),
        }
    recent = [order for order in orders if order["ts"] >= (at - 2 * DAY) // 3600 * 3600]
    return {
        "n": len(orders),
        "refunds_2d": sum(order["status"] == "refunded" for order in recent),
        "shelves": Counter(order["shelf"] for order in orders if order["shelf"]),
        "grades": total("grade"),
    }
