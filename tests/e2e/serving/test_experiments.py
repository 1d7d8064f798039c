"""Experiments keep people in their variants, and `podium experiments` compares those."""

import math
import random
import statistics
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest
from support.impressions import ask, logged, logged_shop
from support.online import identify, send, view
from support.server import Server

LATER = "2026-06-03T00:00:00Z"
PEOPLE = [f"u{number}" for number in range(200)]


def variants(server, field="user_id"):
    return {person: ask(server, "trial", **{field: person})["variant"] for person in PEOPLE}


def report(project, now=LATER):
    [experiment] = project.report("experiments", "trial", "--now", now)["experiments"]
    return experiment


def test_a_person_keeps_their_variant_and_a_device_follows_its_user(tmp_path):
    project = logged_shop(tmp_path)
    with Server(project, interval="1h") as server:
        before = variants(server)
        assert 70 < Counter(before.values())["home"] < 130
        cheap = next(person for person in PEOPLE if before[person] == "cheap")
        assert ask(server, "trial", user_id=cheap, k=1)["items"][0]["id"] == "sandal"
        assert {ask(server, "trial")["variant"] for _ in range(10)} == {"home"}
        assert ask(server, "home", user_id=cheap)["variant"] is None
        assert variants(server, "anonymous_id") != before
        send(server, *[identify(person, person) for person in PEOPLE])
        assert variants(server, "anonymous_id") == before
        assert "did you mean `trial`" in server.post("/v1/rank/trail", {}, status=404).body.decode()
        server.stop()
    project.run()
    even = report(project)
    assert even["impressions_without_person"] == 10
    assert not even["sample_ratio_mismatch"]

    project.edit("podium.yaml", "{home: 1, cheap: 1}", "{home: 1, cheap: 3}")
    with Server(project, interval="1h", now="2026-06-02T00:00:00Z") as server:
        after = variants(server)
        server.stop()
    moves = Counter((before[person], after[person]) for person in PEOPLE)
    assert moves["cheap", "home"] == 0
    assert 30 < moves["home", "cheap"] < 70

    uneven = report(project)
    assert [(each["name"], each["share"], each["people"]) for each in uneven["variants"]] == [
        ("home", 0.25, moves["home", "home"]),
        ("cheap", 0.75, len(PEOPLE) - moves["home", "home"]),
    ]
    assert uneven["impressions_under_other_weights"] == 3 * len(PEOPLE) + 11
    assert report(project, now="2026-06-01T12:00:00Z") == even


def test_an_id_that_counts_as_null_does_not_choose_the_variant(tmp_path):
    with Server(logged_shop(tmp_path), interval="1h") as server:
        for device in PEOPLE[:20]:
            alone = ask(server, "trial", anonymous_id=device)["variant"]
            for user in ("undefined", '"NULL"', -1):
                assert ask(server, "trial", user_id=user, anonymous_id=device)["variant"] == alone


def test_a_variant_that_fails_for_some_is_a_sample_ratio_mismatch(tmp_path):
    project = logged_shop(tmp_path)
    assert "trial: no impressions yet" in project.podium("experiments").stdout
    assert "did you mean `trial`" in project.podium("experiments", "trail", code=2).stderr
    project.edit("podium.yaml", "score: -item.price", "score: context.mood * item.price")
    with Server(project, interval="1h") as server:
        for number, person in enumerate(PEOPLE):
            body = {"user_id": person, "context": {"mood": "bad" if number % 4 else 1}}
            server.post("/v1/rank/trial", body, status=None)
        server.stop()
    assert report(project)["sample_ratio_mismatch"]
    assert "Sample ratio mismatch" in project.podium("experiments", "--now", LATER).stdout


class Traffic:
    """Requests and what followed them, with a plain reading of docs/experiments.md."""

    WINDOW = timedelta(hours=1)
    DELAYS = (
        *(timedelta(microseconds=count) for count in (-1, 0, 1, 1, 1)),
        timedelta(minutes=10),
        WINDOW,
        WINDOW + timedelta(microseconds=1),
    )

    def __init__(self, folder):
        self.dice = random.Random(17)
        self.project = project = logged_shop(folder)
        columns = "      request_id: {type: string, from: properties.list}\n      call:"
        project.edit("podium.yaml", "      call:", columns)
        project.edit("podium.yaml", "    variants:", "    window: 1h\n    variants:")
        learn = "{from: silver.events, user: person_id, item: item_id, weight: %s}"
        learn %= "\"if(event = 'purchase', 5, 1)\""
        project.edit("podium.yaml", "-item.price\n", f"-item.price\n    learn: {learn}\n")
        project.land("events/0.jsonl", [view("boot", "early")])
        project.run()
        with Server(project, interval="1h", now=None) as server:
            for _ in range(1200):
                self.request(server)
            server.stop()
        self.lists = logged(project)
        for each in self.lists:
            each["at"] = datetime.fromisoformat(each["time"])
        end = self.lists[-1]["at"]
        self.logins = {f"d{n}": end + timedelta(minutes=5 * (n % 8)) for n in range(0, 100, 2)}
        self.events = [self.follow(each) for each in self.lists if self.is_followed(each)]
        logins = [identify("u" + d[1:], d, at.isoformat()) for d, at in self.logins.items()]
        project.land("events/2.jsonl", self.events + logins)
        self.midway, self.end = end + timedelta(minutes=12), end + timedelta(days=1)
        project.run(now=self.end.isoformat())

    def request(self, server):
        number = int(100 * self.dice.random() ** 2)
        who = self.dice.choice([{"user_id": f"u{number}"}, {"anonymous_id": f"d{number}"}])
        items = self.dice.sample(["boot", "sandal", "kettle", "a", "b", "c"], 3)
        ask(server, self.dice.choice(["trial"] * 4 + ["home"]), items=items, k=2, **who)

    def is_followed(self, shown):
        is_eager = int((shown["user_id"] or shown["anonymous_id"])[1:]) % 3 == 0
        return self.dice.random() < (0.9 if is_eager else 0.2)

    def follow(self, shown):
        dice = self.dice
        item = dice.choice([each["id"] for each in shown["items"]] + ["boot"])
        named = dice.choice([None, None, shown["request_id"], "of no list"])
        if dice.random() < 0.1:
            named = dice.choice(self.lists)["request_id"]
        return view(
            item,
            shown["user_id"],
            shown["anonymous_id"],
            at=(shown["at"] + dice.choice(self.DELAYS)).isoformat(),
            event=dice.choice(["view", "view", "purchase"]),
            properties={"item": item, "list": named, "amount": 1},
        )

    def person(self, user, device, now):
        return user or ("u" + device[1:] if self.logins.get(device, now) < now else device)

    def tallies(self, now, kinds):
        """By variant and person, whether each impression was a success."""
        lists_of = defaultdict(list)
        for each in self.lists:
            lists_of[self.person(each["user_id"], each["anonymous_id"], now)].append(each)
        successes = set()
        for event in self.events:
            at, properties = datetime.fromisoformat(event["timestamp"]), event["properties"]
            if at >= now or event["event"] not in kinds:
                continue
            showing = [
                each
                for each in lists_of[self.person(event["userId"], event["anonymousId"], now)]
                if properties["item"] in [item["id"] for item in each["items"]]
                and abs(at - each["at"]) <= self.WINDOW
            ]
            named = [each for each in showing if each["request_id"] == properties["list"]]
            earlier = [each for each in showing if each["at"] < at]
            successes.update(each["request_id"] for each in named or earlier[-1:])
        tallies = {"home": defaultdict(list), "cheap": defaultdict(list)}
        for person, lists in lists_of.items():
            for each in lists:
                if each["experiment"]:
                    tallies[each["variant"]][person].append(each["request_id"] in successes)
        return tallies


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    return Traffic(tmp_path_factory.mktemp("traffic"))


def rate_of(people, without=None):
    return statistics.fmean(x for person, each in people.items() if person != without for x in each)


def jackknife_reach(statistic, people):
    """Half of a 95% interval, from leaving out each person in turn."""
    return 2 * math.sqrt((len(people) - 1) * statistics.pvariance(map(statistic, people)))


def assert_rates(reported, tallies):
    for variant, people in zip(reported, tallies.values(), strict=True):
        assert variant["successes"] == sum(map(sum, people.values()))
        assert variant["rate"] == pytest.approx(rate_of(people))
        low, high = variant["interval"]
        reach = jackknife_reach(lambda person, people=people: rate_of(people, person), people)
        assert low < variant["rate"] < high
        assert (high - low) / 2 == pytest.approx(reach, rel=0.2)

    def difference(without=None):
        return rate_of(tallies["cheap"], without) - rate_of(tallies["home"], without)

    assert reported[0]["difference"] is None
    assert reported[1]["difference"] == pytest.approx(difference())
    low, high = reported[1]["difference_interval"]
    reach = jackknife_reach(difference, tallies["home"].keys() | tallies["cheap"].keys())
    assert (high - low) / 2 == pytest.approx(reach, rel=0.2)


@pytest.mark.parametrize("moment", ["midway", "end"])
def test_the_report_agrees_with_a_plain_computation(traffic, moment):
    now = getattr(traffic, moment)
    found = report(traffic.project, now.isoformat())
    tallies = traffic.tallies(now, {"view", "purchase"})
    assert [(each["name"], each["people"], each["impressions"]) for each in found["variants"]] == [
        (name, len(people), sum(map(len, people.values()))) for name, people in tallies.items()
    ]
    assert found["people_in_several_variants"] == len(tallies["home"].keys() & tallies["cheap"]) > 0
    assert_rates(found["variants"], tallies)
    for index, (weight, kind) in enumerate([(1, "view"), (5, "purchase")]):
        only = [each["by_weight"][index] for each in found["variants"]]
        assert only[0]["weight"] == weight
        assert_rates(only, traffic.tallies(now, {kind}))


def test_a_goal_chooses_the_events_that_count(traffic):
    project, now = traffic.project, traffic.end.isoformat()
    original = (project.folder / "podium.yaml").read_text()
    try:
        project.write("podium.yaml", original + "    goal: event = 'purchase' -- not a view\n")
        assert_rates(report(project, now)["variants"], traffic.tallies(traffic.end, {"purchase"}))
        project.write("podium.yaml", original + "    goal: evnt = 'purchase'\n")
        assert "podium.yaml:" in project.podium("experiments", code=2).stderr
    finally:
        project.write("podium.yaml", original)


ORDERS = """
bronze:
  orders: {files: landing/orders/*}
silver:
  orders:
    from: bronze.orders
    key: number
    order_by: updated_at
    time: at
    person: buyer
    columns: {number: int, at: timestamp, updated_at: timestamp, buyer: int, item: int}
features:
  item: {from: silver.orders, entity: item, values: {orders: {count: "*"}}}
ranking:
  up: {item: item, score: item.id}
  down: {item: item, score: -item.id}
experiments:
  trial: {variants: {up: 1, down: 1}}
"""


def test_without_learn_the_item_groups_events_count_as_they_were_known(project):
    def order(number, buyer, item, at="2026-06-01T01:00:00Z", updated_at=None):
        times = {"at": at, "updated_at": updated_at or at}
        return {"number": number, "buyer": buyer, "item": item} | times

    project.configure(ORDERS)
    project.land("orders/1.jsonl", [order(-item, 99, item, "2026-05-01") for item in (1, 2)])
    with Server(project, interval="1h") as server:
        served = [ask(server, "trial", user_id=buyer, k=1)["variant"] for buyer in range(40)]
        server.stop()
    project.land("orders/2.jsonl", [order(buyer, buyer, 2) for buyer in range(40)])
    project.run(now="2026-06-01T02:00:00Z")
    corrected = [order(buyer, buyer, 1, updated_at="2026-06-01T03:00:00Z") for buyer in range(40)]
    project.land("orders/3.jsonl", corrected)
    project.run(now="2026-06-01T04:00:00Z")

    def successes(now):
        return [variant["successes"] for variant in report(project, now)["variants"]]

    assert successes("2026-06-01T00:30:00Z") == [0, 0]
    assert successes("2026-06-01T02:30:00Z") == [served.count("up"), 0]
    assert successes(LATER) == [0, served.count("down")]
