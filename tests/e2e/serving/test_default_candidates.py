"""What a ranking ranks when the request names no items."""

import random
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import pytest
from support.online import rank
from support.podium import Project
from support.server import Server, wait_for

MOST = 100_000

CONFIG = """
bronze: {views: {files: landing/*}}
silver:
  views: {from: bronze.views, time: at, columns: {at: timestamp, who: string, item: long}}
features:
  user: {from: silver.views, entity: who, values: {seen: {last: item, n: 1}}}
  item: {from: silver.views, entity: item, values: {n: {count: "*"}}}
ranking:
  personal: {user: user, item: item, score: "list_contains(user.seen, item.id)::INT"}
  partly:
    user: user
    item: item
    score: 1000000 * list_contains(user.seen, item.id)::INT - item.id
  shuffled: {user: user, item: item, score: len(user.seen) + random()}
  asked: {item: item, score: "1000000 * (item.id = context.wanted)::INT - item.id"}
  spread: {item: item, score: -item.id, limit_per: {item.id < LAST: 1}}
  lowest: {item: item, score: -item.id}
  filtered: {item: item, score: -item.id, filter: item.id >= LAST}
  again: {user: user, item: item, score: -item.id, filter: "list_contains(user.seen, item.id)"}
  named:
    user: user
    item: item
    score: list_contains(user.seen, item.id)::INT
    filter: item.id <> 1
    candidates: [{top: -item.id, n: 2}, {top: item.n, n: 1}]
"""


def catalogue(folder, size):
    """Items 1 to `size` have a view each, and Ada has seen the last."""
    project = Project(folder, CONFIG.replace("LAST", str(size)))
    rows = [f"2026-05-01,bob,{item}" for item in range(1, size + 1)] + [f"2026-05-02,ada,{size}"]
    project.write("landing/views.csv", "\n".join(["at,who,item", *rows, ""]))
    return project


def test_every_item_is_considered(tmp_path):
    project = catalogue(tmp_path, 2500)
    with Server(project, interval="1h") as server:
        assert rank(server, "personal", user_id="ada", k=1) == [(2500, 1)]
        assert rank(server, "partly", user_id="ada", k=2) == [(2500, 997_500), (1, -1)]
        assert rank(server, "filtered") == [(2500, -2500)]
        assert rank(server, "again", user_id="ada") == [(2500, -2500)]
        assert len(rank(server, "shuffled")) == 2500
        assert rank(server, "named", user_id="ada") == [(2500, 1), (2, 0), (3, 0)]

        project.write("landing/more.csv", "at,who,item\n2026-05-03,ada,9999\n")
        project.run()
        assert rank(server, "personal", user_id="ada", k=1) == [(9999, 1)]


def test_a_larger_catalogue_is_cut_only_if_everyone_gets_the_same_list(tmp_path):
    last = MOST + 1
    with Server(catalogue(tmp_path, last), interval="1h") as server:
        assert rank(server, "personal", user_id="ada", k=1) == [(last, 1)]
        assert rank(server, "partly", user_id="ada", k=2) == [(last, 1_000_000 - last), (1, -1)]
        assert rank(server, "again", user_id="ada") == [(last, -last)]
        assert rank(server, "asked", context={"wanted": last}, k=1) == [(last, 1_000_000 - last)]
        assert rank(server, "spread", k=2) == [(1, -1), (last, -last)]
        assert len(rank(server, "shuffled", user_id="ada", k=3)) == 3
        assert rank(server, "personal", user_id="ada", items=[1, last], k=1) == [(last, 1)]
        assert rank(server, "named", user_id="ada", k=1) == [(last, 1)]
        assert rank(server, "lowest", k=2) == [(1, -1), (2, -2)]
        assert rank(server, "filtered") == [(last, -last)]


def test_the_top_items_follow_each_sync(tmp_path):
    project = catalogue(tmp_path, 30)
    project.edit("podium.yaml", "{top: -item.id, n: 2}, {top: item.n, n: 1}", "{top: item.n, n: 2}")
    views = Counter(range(2, 31)) + Counter([30])
    rng = random.Random(1)
    with Server(project, interval="1h") as server:
        for batch in range(6):
            items = [rng.randrange(2, 34)] * rng.randrange(1, 4)
            views.update(items)
            rows = "".join(f"2026-05-03,bob,{item}\n" for item in items)
            project.write(f"landing/{batch}.csv", "at,who,item\n" + rows)
            project.run()
            best = sorted(views, key=lambda item: (-views[item], str(item)))[:2]
            assert {item for item, _ in rank(server, "named")} == set(best)


def test_an_item_leaves_the_top_when_its_events_leave_the_window(tmp_path):
    project = catalogue(tmp_path, 3)
    project.edit("podium.yaml", '{n: {count: "*"}}', '{n: {count: "*", window: 3s}}')
    project.edit("podium.yaml", "{top: -item.id, n: 2}, ", "")
    with Server(project, now=None) as server:
        files = (f"landing/{number}.csv" for number in count())

        def top_after_a_run(viewed):
            if viewed:
                project.write(next(files), f"at,who,item\n{datetime.now(UTC).isoformat()},bob,3\n")
            project.podium("run")
            return rank(server, "named")

        wait_for(lambda: top_after_a_run(viewed=True) == [(3, 0)], "a view to count")
        wait_for(lambda: top_after_a_run(viewed=False) == [(2, 0)], "the views to leave the window")


def test_an_item_that_ttl_has_dropped_is_no_candidate(tmp_path):
    project = catalogue(tmp_path, 3)
    project.edit("podium.yaml", "entity: item,", "entity: item, ttl: 2d,")
    project.run(now="2026-05-02T12:00:00Z")
    with Server(project, "--read-only", now="2026-05-03T12:00:00Z") as server:
        assert rank(server, "lowest") == [(3, -3)]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("{top: len(user.seen), n: 1}", "`top` sees only `item.*`"),
        ("{top: item.m, n: 1}", "has no feature `m`"),
        ("{top: item.n > 1, n: 1}", "`top` is BOOLEAN, not a number"),
        ("{top: item.n, n: 0}", "from 1 to 100,000"),
        ("{top: item.n}", "`n`"),
        ("{best: item.n, n: 1}", "unknown key `best`"),
    ],
)
def test_candidates_are_checked_when_the_project_loads(tmp_path, new, message):
    project = catalogue(tmp_path, 3)
    project.edit("podium.yaml", "{top: item.n, n: 1}", new)
    assert message in project.run(code=2).stderr
