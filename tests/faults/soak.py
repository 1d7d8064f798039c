"""Keeps `podium serve` under traffic, upkeep, kills and power cuts, and watches what it costs."""

import http.client
import itertools
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from support.online import ITEMS, purchase, rank, served, shop, view
from support.server import Server

from faults import disk
from faults.disk import Disk, LoseAll, LoseSome
from faults.reading import catalog_of, local, named_in

USERS = [f"user-{number}" for number in range(50)]
ITEM_IDS = [item["item_id"] for item in ITEMS]
REQUESTS_A_SECOND = 5
EVENTS_A_REQUEST = 10
EXPECTED_WARNINGS = (
    "quarantined by not_negative|cut short, and so never acknowledged|write key `dev`"
)

# No kill falls between these shares of the time, so that a leak has one process to show in.
CALM = (0.25, 0.8)

# From the first half of the calm to the second, a measure's peak may grow by this factor.
MOST_GROWTH = 1.25


class Shoppers:
    """They send a request again until it is acknowledged, as Segment's SDKs do."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.attempts = Counter()
        self.acknowledged = {}
        self.unanswered = []
        self.rankings = 0

    def visit(self, server, stop):
        while not stop.wait(1 / REQUESTS_A_SECOND):
            try:
                self.send(server)
                self.ask(server)
            except (OSError, http.client.HTTPException):
                if not stop.is_set():
                    raise

    def send(self, server):
        self.unanswered = self.unanswered or [self.act() for _ in range(EVENTS_A_REQUEST)]
        self.attempts.update(event["messageId"] for event in self.unanswered)
        server.collect(*self.unanswered)
        self.acknowledged |= {event["messageId"]: event for event in self.unanswered}
        self.unanswered = []

    def ask(self, server):
        if server.get("/readyz", status=None).status == 200:
            ranked = rank(server, user_id=self.dice.choice(USERS), items=ITEM_IDS)
            assert sorted(item for item, _ in ranked) == sorted(ITEM_IDS)
            self.rankings += 1

    def act(self):
        user, item = self.dice.choice(USERS), self.dice.choice(ITEM_IDS)
        now = datetime.now(UTC).isoformat()
        if self.dice.random() < 0.8:
            return view(item, user, f"phone-of-{user}", now)
        # One in twenty is negative, and so for quarantine.
        return purchase(item, self.dice.randrange(-5, 95), user, at=now)


def measure(project, server):
    """Metadata is each table's current file and manifests, which every reader must read."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    live_files = metadata_bytes = 0
    for metadata in map(local, catalog_of(project).values()):
        manifest_list = local(named_in(metadata.read_bytes())[-1])
        manifests = list(map(local, named_in(manifest_list.read_bytes())))
        live_files += sum(len(named_in(manifest.read_bytes())) for manifest in manifests)
        metadata_bytes += sum(file.stat().st_size for file in [metadata, manifest_list, *manifests])
    return {
        "memory, MB": int(status.split("VmRSS:")[1].split()[0]) / 1000,
        "open files": len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())),
        "live files": live_files,
        "metadata, kB": metadata_bytes / 1000,
    }


class Soak:
    def __init__(self, folder, seconds, seed=0, interval="5s"):
        self.project = shop(folder)
        self.project.edit("podium.yaml", "[dev]}}", "[dev]}, event_id: messageId}")
        self.project.edit("podium.yaml", "    expect:", "    publish: [delta]\n    expect:")
        self.recorder = disk.Recorder(self.project)
        self.seconds, self.interval = seconds, interval
        self.dice = random.Random(seed)
        self.shoppers = Shoppers(seed)
        self.counts = Counter()
        self.samples = []

    def run(self):
        self.started = time.monotonic()
        self.next_vacuum = 0.05
        model = Disk(disk.load(self.project.folder))
        for fate in itertools.cycle([LoseSome(self.dice), None, LoseAll(), None]):
            end = self._elapsed() + self.dice.uniform(0.002, 0.04)
            self._live(CALM[1] if CALM[0] <= end < CALM[1] else end)
            model.follow(self.recorder.take_steps())
            self.counts["power cuts" if fate else "kills"] += 1
            if fate:
                model = Disk(model.image(fate))
                disk.store(model.root, self.project.folder)
            if self._elapsed() >= 1:
                break
        self._check_events()
        self.counts.update(events=len(self.shoppers.acknowledged), rankings=self.shoppers.rankings)

    def peaks(self):
        """Of each measure, in the two halves of the calm."""
        middle = sum(CALM) / 2
        halves = [(CALM[0], middle), (middle, CALM[1])]
        return {
            name: [max(it[name] for at, it in self.samples if a <= at < b) for a, b in halves]
            for name in self.samples[0][1]
        }

    def check_flat(self):
        for name, (early, late) in self.peaks().items():
            assert late <= early * MOST_GROWTH, f"{name} grew from {early} to {late}"

    def _elapsed(self):
        return (time.monotonic() - self.started) / self.seconds

    def _live(self, end):
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool, self._serve() as server:
            visits = pool.submit(self.shoppers.visit, server, stop)
            try:
                # Even the shortest life has an event to lose.
                sent = len(self.shoppers.acknowledged)
                while self._elapsed() < end or len(self.shoppers.acknowledged) == sent:
                    assert not visits.done(), visits.exception()
                    self._tend(server, end)
            finally:
                stop.set()
            assert server.process.poll() is None, server.log()
            troubles = re.findall("(?:error|warning): .*", server.log())
            unexpected = [each for each in troubles if not re.search(EXPECTED_WARNINGS, each)]
            assert not unexpected, unexpected
            self.counts["cycles"] += server.log().count("wrote")
        visits.result()

    def _serve(self):
        return Server(self.project, interval=self.interval, now=None, ready=False)

    def _tend(self, server, end):
        time.sleep(max(0.05, min(1 / 400, end - self._elapsed()) * self.seconds))
        if CALM[0] <= self._elapsed() < CALM[1]:
            self.samples.append((self._elapsed(), measure(self.project, server)))
        if self.next_vacuum <= self._elapsed() < end:
            self.project.podium("vacuum", "--retain", f"{max(1, self.seconds // 20)}s", "--yes")
            self.counts["vacuums"] += 1
            self.next_vacuum = self._elapsed() + 0.05

    def _check_events(self):
        project, shoppers = self.project, self.shoppers
        with self._serve() as server:
            shoppers.send(server)
            server.wait_until_ready()
            server.wait_for_lake()
            serving = {user: served(server, "user", user) for user in USERS}
            server.stop()

        # Only a request that was sent again may be in bronze again.
        stored = Counter(project.column("SELECT event_id FROM bronze.events"))
        assert stored.keys() == shoppers.acknowledged.keys()
        assert not stored - shoppers.attempts
        good, spend = [], Counter()
        for name, event in shoppers.acknowledged.items():
            if (amount := event["properties"].get("amount", 0)) >= 0:
                good.append(name)
                spend[event["userId"]] += amount
        for table in ("silver.events", "delta_scan('lake/silver/events')"):
            assert project.column(f"SELECT event_id FROM {table} ORDER BY 1") == sorted(good)
        assert {user: values["spend"] for user, values in serving.items() if values} == dict(spend)
        assert project.report("verify")["ok"]
