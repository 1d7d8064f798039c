"""`evaluate`, `rank` and `training-set --ranking` give what a server gave, and nothing later."""

import csv
import math
import shutil
import statistics
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest
from support import bookshop
from support.bookshop import AT, EARLIER, HORIZON, LATER, iso, person_of, price_of, written
from support.podium import Project
from support.server import Server

K = 5
SEEN = defaultdict(set)
for each in EARLIER:
    SEEN[person_of(each)].add(each["book"])
TARGETS = defaultdict(set)
for each in LATER:
    if each["at"] < AT + HORIZON and each["user_id"] in SEEN:
        TARGETS[each["user_id"]].add(each["book"])


@pytest.fixture(scope="module")
def then(tmp_path_factory):
    return bookshop.shop_at_the_time(tmp_path_factory.mktemp("then"))


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return bookshop.shop_later(tmp_path_factory.mktemp("later"))


@pytest.fixture(scope="module")
def served(then):
    """By ranking and user."""
    with Server(then, now=iso(AT)) as server:
        return {
            name: {
                user: server.post(f"/v1/rank/{name}", {"user_id": user, "k": K}).json()["items"]
                for user in [*SEEN, "stranger"]
            }
            for name in ("home", "cheap")
        }


def scores_of(lists):
    def gain(places):
        return sum(1 / math.log2(place + 2) for place in places)

    hits = {
        user: [place for place, book in enumerate(lists[user]) if book in targets]
        for user, targets in TARGETS.items()
    }
    ndcgs = [gain(hits[user]) / gain(range(min(K, len(TARGETS[user])))) for user in hits]
    ndcg, margin = statistics.mean(ndcgs), 1.96 * statistics.stdev(ndcgs) / len(ndcgs) ** 0.5
    return {
        "recall": pytest.approx(statistics.mean(len(hits[u]) / len(TARGETS[u]) for u in hits)),
        "ndcg": pytest.approx(ndcg),
        "ndcg_interval": pytest.approx([ndcg - margin, ndcg + margin]),
        "coverage": pytest.approx(len({book for user in hits for book in lists[user]}) / 60),
    }


def popular_lists():
    def readers_since(start):
        pairs = {(person_of(read), read["book"]) for read in EARLIER if read["at"] >= start}
        return Counter(book for _, book in pairs)

    week, ever = readers_since(AT - timedelta(days=7)), readers_since(AT - timedelta(days=99))
    order = sorted(ever, key=lambda book: (-week[book], -ever[book], book))
    return {user: [book for book in order if book not in SEEN[user]][:K] for user in TARGETS}


@pytest.mark.parametrize("name", ["home", "cheap"])
def test_evaluate_scores_the_lists_that_a_server_gave_at_the_time(later, served, name):
    files = later.lake_files()
    report = later.report("evaluate", name, "--at", iso(AT), "--horizon", "7d", "--k", K)

    lists = {user: [item["id"] for item in items] for user, items in served[name].items()}
    expected = scores_of(lists) | {"ranking": name, "at": iso(AT), "horizon": "7d", "k": K}
    assert {key: report[key] for key in expected} == expected
    assert report["users"] == len(TARGETS)
    assert report["popularity"] == scores_of(popular_lists())
    reasons = Counter(
        item["reason"]
        for user, targets in TARGETS.items()
        for item in served[name][user]
        if item["id"] in targets
    )
    assert report["sources"] == pytest.approx({k: n / reasons.total() for k, n in reasons.items()})
    assert sum(report["inputs"].values()) == pytest.approx(1 if name == "home" else 0)
    assert later.lake_files() == files


def test_evaluate_needs_no_options(then):
    printed = then.podium("evaluate", "cheap").stdout
    assert "users in the 7d from 2026-04-23T00:00:00Z" in printed
    assert "NDCG@10" in printed
    assert "popularity" in printed


def test_nothing_that_came_later_changes_what_is_trained_on(then, later):
    command = ["training-set", "--ranking", "home", "--now", iso(AT)]
    rows, _ = written(then, *command)
    assert {row["label"] for row in rows} == {0, 1}
    assert written(later, *command)[0] == rows


def test_a_training_rows_inputs_are_as_of_its_own_time(later):
    rows, _ = written(later, "training-set", "--ranking", "home", "--now", iso(AT))
    assert list(rows[0])[:6] == ["list", "user_id", "item_id", "time", "label", "position"]
    assert [row["list"] for row in rows] == sorted(row["list"] for row in rows)
    assert len({row["time"] for row in rows}) > 10
    times = defaultdict(list)
    for read in EARLIER:
        times[person_of(read)].append(read["at"])
        times[read["book"]].append(read["at"])
        times[person_of(read), read["book"]].append(read["at"])
    for row in rows:
        user, book, at = row["user_id"], row["item_id"], datetime.fromisoformat(row["time"])
        reads = sum(time < at for time in times[user])
        assert row["user__reads"] == reads, row
        assert row["item__reads"] == sum(time < at for time in times[book]), row
        assert row["load"] == price_of(book) * reads, row
        assert all(time >= at for time in times[user, book]), row
        assert row["label"] == 0 or times[user, book], row


def test_labels_get_the_inputs_of_their_own_time(later):
    project = Project(later.folder.with_name("labelled"))
    shutil.copytree(later.folder, project.folder, dirs_exist_ok=True)
    project.edit(
        "podium.yaml",
        "cheap: {item: book,",
        "cheap: {item: book, user: reader, with: {last: book}, inputs: {boost: context.boost * 2, "
        "step: item.price - last.price},",
    )
    before, after = iso(AT), iso(AT + timedelta(hours=2))
    project.write(
        "labels.csv",
        "user_id,item_id,last,boost,when,clicked\n"
        f"100,art_3,art_1,1.5,{before},1\n100,art_4,art_1,1.5,{before},0\n"
        f"nobody,art_3,,,{after},0\n",
    )
    command = ["training-set", "labels.csv", "--ranking", "cheap", "--time", "when"]
    rows, said = written(project, *command)
    names = ["user_id", "clicked", "_boost", "boost", "user__reads", "item__price", "step"]
    assert [[row[name] for name in names] for row in rows] == [
        ["100", 1, 1.5, 3, len(SEEN["100"]), 3.1, 3.1 - 1.1],
        ["100", 0, 1.5, 3, len(SEEN["100"]), 4.1, 4.1 - 1.1],
        ["nobody", 0, None, None, 0, 20 - 3.1, None],
    ]
    assert "two columns are `boost`, so one is `_boost`" in said


@pytest.mark.parametrize("name", ["home", "cheap"])
def test_rank_writes_the_lists_that_the_server_gives(then, served, name):
    users = list(served[name])
    then.write("users.csv", "customer\n" + "".join(f"{user}\n" for user in [*users, users[0]]))
    rows, _ = written(then, "rank", name, "--users", "users.csv", "--k", K)
    assert rows == [
        {"user_id": user, "rank": place, "item_id": item["id"]}
        | {key: value for key, value in item.items() if key not in ("id", "because")}
        for user in users
        for place, item in enumerate(served[name][user], 1)
    ]


def test_rank_reads_a_table_as_of_a_time(later, served):
    later.podium("rank", "cheap", "--users", "silver.reads", "--now", iso(AT), "-o", "lists.csv")
    with (later.folder / "lists.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["rank"] == "1"]
    assert len(rows) == 120
    assert {row["item_id"] for row in rows} == {served["cheap"]["stranger"][0]["id"]}


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("evaluate hom", 2, "did you mean `home`?"),
        ("evaluate home --at soon", 2, "--at: `soon` is not a time"),
        ("evaluate home --horizon 0", 2, "--horizon: `0` is not a duration"),
        ("evaluate home --k 0", 2, "--k"),
        ("evaluate home --at 2020-01-01", 1, "has no event that counts before 2020-01-01"),
        ("evaluate home --at 2026-06-01", 1, "no user has both an event before 2026-06-01"),
        ("rank home --users bare.csv -o no.csv", 2, "begins with the id `anon:tablet`"),
        ("rank home --users wide.csv -o no.csv", 2, "name one of a, b with --user-column"),
        ("rank home --users wide.csv -o wide.csv", 2, "would replace the users"),
        ("rank home --users none.csv -o no.csv", 2, "there is no file none.csv"),
        ("training-set --ranking cheap -o no.csv", 2, "has no `learn`"),
        ("training-set wide.csv --ranking home -o no.csv", 2, "--time is required"),
        ("training-set wide.csv --ranking home --time b -o no.csv", 2, "--entity user=COLUMN"),
        ("training-set --ranking home --now 2020-01-01 -o no.csv", 1, "too little data"),
    ],
)
def test_bad_arguments_are_explained(then, command, code, message):
    then.write("bare.csv", "anon:tablet\n001\n")
    then.write("wide.csv", "a,b\n001,2026-04-01\n")
    assert message in then.podium(*command.split(), code=code).stderr
    assert not (then.folder / "no.csv").exists()
