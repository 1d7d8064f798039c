"""A bookshop with logins, corrections and a changing catalogue, before and after a time `AT`."""

import json
import random
from datetime import UTC, datetime, timedelta

from support.podium import Project

AT = datetime(2026, 5, 1, tzinfo=UTC)
HORIZON = timedelta(days=7)
SHELVES = ["art", "law", "sea"]
BOOKS = [f"{shelf}_{n}" for shelf in SHELVES for n in range(20)]

CONFIG = """
bronze:
  reads: {files: landing/reads/*}
  books: {files: landing/books/*}
silver:
  books:
    {from: bronze.books, key: book, time: at, order_by: at, history: true,
     columns: {book: string, at: timestamp, shelf: string, price: double}}
  reads:
    from: bronze.reads
    key: id
    time: at
    order_by: updated
    deleted_when: gone
    identity: {user: user_id, anonymous: device}
    columns:
      {id: int, at: timestamp, updated: timestamp, gone: boolean, user_id: string, device: string,
       book: string}
features:
  reader:
    from: silver.reads
    entity: person_id
    values:
      reads: {count: "*"}
  book:
    from: silver.reads
    entity: book
    attributes: {from: silver.books, columns: [shelf, price]}
    values:
      reads: {count: "*"}
ranking:
  home:
    learn: {from: silver.reads, user: person_id, item: book, horizon: 7d}
    user: reader
    item: book
    inputs: {load: item.price * user.reads}
    filter: item.price < 19
    return: [item.shelf, item.price]
  cheap: {item: book, score: -item.price}
"""


def iso(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def make_reads():
    """Readers `000` to `119` keep to one shelf. They start on different days, and go on past AT."""
    dice = random.Random(3)
    reads = []
    for reader in range(120):
        start = dice.uniform(-45, -3)
        for n in dice.sample(range(20), 9):
            at = AT + timedelta(seconds=int(dice.uniform(start, 9) * 86400))
            book = f"{SHELVES[reader % len(SHELVES)]}_{n}"
            reads.append({"id": len(reads), "at": at, "user_id": f"{reader:03}", "book": book})
    return reads


def as_record(read, **changes):
    record = read | {"updated": read["at"]} | changes
    return record | {"at": iso(record["at"]), "updated": iso(record["updated"])}


def price_of(book):
    return int(book.partition("_")[2]) + 0.1 * (1 + SHELVES.index(book.partition("_")[0]))


def catalogue(at, price=price_of):
    return [
        {"book": book, "at": iso(at), "shelf": book.partition("_")[0], "price": price(book)}
        for book in BOOKS
    ]


READS = make_reads()
# A visitor who logs in only after AT.
VISITS = [
    {"id": 9000 + n, "at": AT - timedelta(days=2 + 3 * n), "device": "tablet", "book": f"sea_{n}"}
    for n in range(8)
]
EARLIER = [read for read in READS if read["at"] < AT] + VISITS
LATER = [read for read in READS if read["at"] >= AT] + [
    {"id": 9100, "at": AT + timedelta(days=1), "user_id": "000", "device": "tablet", "book": "new"}
]


def person_of(read):
    return read.get("user_id") or "anon:" + read["device"]


def shop_at_the_time(folder):
    project = Project(folder, CONFIG)
    project.land("books/1.jsonl", catalogue(AT - timedelta(days=60)))
    project.land("reads/1.jsonl", map(as_record, EARLIER))
    project.run(now=iso(AT))
    return project


def shop_later(folder):
    """It also has later reads, a login, corrections and deletes of earlier ones, and new prices."""
    project = Project(folder, CONFIG)
    soon = AT + timedelta(hours=1)
    project.land("books/1.jsonl", catalogue(AT - timedelta(days=60)))
    project.land("books/2.jsonl", catalogue(soon, lambda book: 20 - price_of(book)))
    project.land("books/3.jsonl", [{"book": "new", "at": iso(soon), "shelf": "art", "price": 1}])
    project.land("reads/1.jsonl", map(as_record, EARLIER + LATER))
    project.land(
        "reads/2.jsonl",
        [as_record(read, updated=soon, book="law_0") for read in EARLIER[:60:2]]
        + [as_record(read, updated=soon, gone=True) for read in EARLIER[1:60:2]],
    )
    project.run("--select", "+gold.book_features_realtime", now=iso(AT + 2 * HORIZON))
    return project


def written(project, *arguments):
    """The rows of a command's --out, and what it said."""
    said = project.podium(*arguments, "--out", "out.jsonl").stderr
    return [
        json.loads(line) for line in (project.folder / "out.jsonl").read_text().splitlines()
    ], said
