"""Training learns from the lists that were shown, and from where in them people clicked."""

import csv
import random
import statistics
from datetime import datetime, timedelta

from support.impressions import ask
from support.podium import NOW, Project
from support.server import Server

END = datetime.fromisoformat(NOW)
ITEMS = [f"i{number:02}" for number in range(24)]
CONFIG = """
bronze:
  clicks: {files: landing/clicks/*}
  items: {files: landing/items/*}
silver:
  clicks:
    from: bronze.clicks
    time: at
    columns: {at: timestamp, user_id: string, item_id: string}
  items:
    from: bronze.items
    key: item_id
    order_by: since
    history: true
    columns: {item_id: string, since: timestamp, is_red: int}
features:
  item:
    from: silver.clicks
    entity: item_id
    attributes: {from: silver.items, columns: [is_red]}
ranking:
  home:
    item: item
    learn: &learn {from: silver.clicks, user: user_id, item: item_id, horizon: 1d}
    inputs: &inputs {suits: context.weather = item.is_red}
  as_sent:
    item: item
    learn: *learn
    inputs: *inputs
    score: 0
    log: true
"""


def is_red(item):
    return int(item[1:]) % 2 == 1


def day(number):
    """Of the last week."""
    return END - timedelta(days=7 - number)


def simulate(folder, order, chance):
    """Shows lists for days. `order` sorts one, and `chance` is that of a click on an item."""
    dice = random.Random(17)
    project = Project(folder, CONFIG)
    items = [
        {"item_id": item, "since": "2026-01-01", "is_red": int(is_red(item))} for item in ITEMS
    ]
    project.land("items/1.jsonl", items)
    first = [{"at": day(0).isoformat(), "user_id": item, "item_id": item} for item in ITEMS]
    project.land("clicks/0.jsonl", first)
    project.run(now=day(1).isoformat())
    for number in range(2, 7):
        clicks = []
        with Server(project, "--read-only", now=day(number).isoformat()) as server:
            for user in dice.sample(range(1000), 500):
                at = (day(number) + timedelta(hours=dice.uniform(1, 10))).isoformat()
                weather = dice.randrange(2)
                sent = sorted(dice.sample(ITEMS, 8), key=lambda item: order(item, dice))
                ask(server, "as_sent", user_id=f"u{user}", items=sent, context={"weather": weather})
                clicks += [
                    {"at": at, "user_id": f"u{user}", "item_id": item}
                    for position, item in enumerate(sent, 1)
                    if dice.random() < chance(item, position, weather)
                ]
            server.stop()
        project.land(f"clicks/{number}.jsonl", clicks)
    return project


def reds_on_top(project, weathers=(0,)):
    """For each weather, the share of red items in the first five of people who have a history."""
    project.run()
    users = project.column("SELECT DISTINCT user_id FROM silver.clicks ORDER BY 1 DESC LIMIT 50")
    with Server(project, "--read-only") as server:
        return [
            statistics.fmean(
                is_red(item["id"])
                for user in users
                for item in ask(server, user_id=user, k=5, context={"weather": weather})["items"]
            )
            for weather in weathers
        ]


def test_items_that_only_their_position_made_popular_lose_the_top(tmp_path):
    def reds_mostly_first(item, dice):
        return dice.gauss(-1.5 * is_red(item), 1)

    def chance(item, position, _):
        return (0.5 if is_red(item) else 0.8) / position

    project = simulate(tmp_path / "logged", reds_mostly_first, chance)
    unlogged = Project(tmp_path / "unlogged", CONFIG)
    (unlogged.folder / "landing").symlink_to(project.folder / "landing")
    assert reds_on_top(unlogged)[0] > 0.7
    assert reds_on_top(project)[0] < 0.3


def test_a_context_input_is_learned_from_the_lists_before_the_clock(tmp_path):
    def chance(item, _, weather):
        return 0.4 if is_red(item) == weather else 0.04

    project = simulate(tmp_path, lambda _, dice: dice.random(), chance)
    in_sun, in_rain = reds_on_top(project, weathers=(0, 1))
    assert in_sun < 0.1
    assert in_rain > 0.9

    def shown_rows(now):
        project.podium("training-set", "--ranking", "home", "--now", now, "-o", "rows.csv")
        with (project.folder / "rows.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["position"]]
        fields = ("time", "user_id", "item_id", "position", "label", "suits")
        return sorted(tuple(row[field] for field in fields) for row in rows)

    # The last day's lists have been shown by then, but not yet clicked.
    early = shown_rows((day(6) + timedelta(minutes=30)).isoformat())
    assert early == [row for row in shown_rows(NOW) if row[0] < day(6).date().isoformat()]
    clicks = project.rows(
        'SELECT user_id, item_id FROM silver.clicks WHERE day("at") BETWEEN 27 AND 30'
    )
    assert sorted((row[1], row[2]) for row in early if row[4] == "1") == sorted(clicks)
