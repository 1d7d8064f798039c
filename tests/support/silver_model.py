"""The contract's Silver section, as plainly as it can be put: all records in, all rows out.

A record is a dict, or None if it does not parse. Times are whole numbers, or "soon".
"""

JUNK = {"", "undefined", "null"}


def item_versions(records):
    """(item, category, from, to) for records of `item`, `category`, `at` and `gone`."""
    latest = {(record["item"], record["at"]): record for record in records}
    versions = []
    for (item, at), record in sorted(latest.items()):
        is_open = bool(versions) and versions[-1][0] == item and versions[-1][3] is None
        if is_open and not record["gone"] and versions[-1][1] == record["category"]:
            continue
        if is_open:
            versions[-1][3] = at
        if not record["gone"]:
            versions.append([item, record["category"], at, None])
    return [tuple(version) for version in versions]


def category_at(versions, item, time):
    own = [version for version in versions if version[0] == item]
    if own and time < own[0][2]:
        return own[0][1]
    valid = (v[1] for v in own if v[2] <= time and (v[3] is None or time < v[3]))
    return next(valid, None)


def without_junk(record):
    return record | {name: None for name in ("device", "user") if record[name] in JUNK}


def owner(event, links, rule):
    timeline = sorted(
        (at, key, user) for device, at, key, user in links if device == event["device"]
    )
    if event["user"] or not timeline:
        return event["user"]
    later = [link for link in timeline if link[0] >= event["at"] and rule == "next"]
    return (later[0] if later else timeline[-1])[2]


def events(records, versions, rule, latest_wins):
    """The rows (id, at, user, person, category, amount), and how many are quarantined."""
    winners, filtered, refused = {}, [], 0
    for record in records:
        if record is None or record["at"] == "soon":
            refused += 1
        elif record["kind"] == "identify":
            filtered.append(without_junk(record))
        elif record["amount"] < 0 and not (latest_wins and record["kind"] == "delete"):
            refused += 1
        else:
            rival = winners.get(record["id"])
            if rival is None or (latest_wins and record["version"] >= rival["version"]):
                winners[record["id"]] = without_junk(record)

    shown = [each for each in winners.values() if not (latest_wins and each["kind"] == "delete")]
    links = [
        (e["device"], e["at"], e["id"], e["user"])
        for e in shown + filtered
        if e["device"] and e["user"]
    ]
    rows = []
    for event in shown:
        user = owner(event, links, rule)
        person = user or (event["device"] and f"anon:{event['device']}")
        category = category_at(versions, event["item"], event["at"])
        rows.append((event["id"], event["at"], user, person, category, event["amount"]))
    return rows, refused
