"""Random rows, corrections and deletes for the project of `version_model`."""

from support.feature_model import DAY, HOUR
from support.feature_streams import START

USERS, ITEMS, SHELVES, BRANDS = ["u1", "u2", "u3"], ["a", "b", "c"], ["x", "y"], ["p", "q"]


def moment(rng):
    return START + rng.randrange(0, 7 * DAY, rng.choice([DAY, 6 * HOUR])) + rng.choice([0, 0, 1])


def make_row(rng, name, order):
    row = {"gone": rng.random() < 0.12}
    if name == "members":
        return row | {"id": rng.choice(USERS), "tier": rng.randrange(1, 4)}
    if name == "brands":
        return row | {"id": rng.choice(BRANDS), "updated": moment(rng), "grade": rng.randrange(3)}
    row["ts"] = moment(rng)
    if order == "updated":
        row[order] = rng.choice([row["ts"], moment(rng), row["ts"] + DAY])
    elif order == "version":
        row[order] = rng.randrange(6)
    if name == "items":
        where = {"brand": rng.choice(BRANDS), "shelf": rng.choice(SHELVES)}
        return row | where | {"id": rng.choice(ITEMS)}
    return row | {
        "id": f"o{rng.randrange(14)}",
        "user_id": rng.choice([*USERS, None, None, None]),
        "device": f"d{rng.randrange(4)}",
        "item": rng.choice([*ITEMS, "unlisted"]),
        "status": rng.choice(["paid", "refunded"]),
    }


def make_batch(rng, name, order, sent):
    """Some rows are new, and some repeat an earlier one with a few of its fields changed."""
    rows = []
    for _ in range(rng.choice([0, 2, 6, 12] if name == "orders" else [0, 0, 2, 4])):
        row = make_row(rng, name, order)
        if sent and rng.random() < 0.5:
            changed = rng.sample(sorted(row.keys() - {"id"}), rng.randrange(3))
            row = rng.choice(sent) | {field: row[field] for field in changed}
        rows.append(row)
        sent.append(row)
    return rows
