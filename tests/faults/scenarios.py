"""A small shop's life, as the commands that faults strike. Each starts where the last ended."""

from collections.abc import Callable
from dataclasses import dataclass

from support.people import ADA, ADAS_PHONE, BOB, EVENTS, TABLET, event
from support.podium import NOW
from support.server import Server

CONFIG = """
bronze:
  events: {files: [landing/first.jsonl], http: {write_keys: [dev]}, event_id: id}
silver:
  events:
    from: bronze.events
    key: event_id
    order_by: _arrival
    time: event_time
    identity: {user: user_id, anonymous: anonymous_id}
    expect: {positive: amount > 0}
    publish: [delta]
    columns:
      event_id: {type: string, from: id}
      event_time: {type: timestamp, from: at}
      user_id: {type: string, from: user}
      anonymous_id: {type: string, from: device}
      amount: long
gold:
  people: {publish: [delta, hudi]}
  sales: {checks: {plausible: amount < 1000}, publish: [hudi]}
features:
  user:
    from: silver.events
    entity: person_id
    values: {events: {count: "*"}}
"""

MODELS = {
    "gold.people": "SELECT person_id, count(*) AS events FROM silver.events GROUP BY ALL",
    "gold.sales": "SELECT event_id, user_id, amount FROM silver.events WHERE amount NOTNULL",
    # A join, a count of distinct values and an extreme, which all keep state.
    "gold.regulars": """
        SELECT events, count(DISTINCT person_id) AS people, max(amount) AS most
        FROM silver.events LEFT JOIN gold.people USING (person_id) GROUP BY ALL""",
}
VIEWS = {
    "silver.events": ["delta"],
    "gold.people": ["delta", "hudi"],
    "gold.sales": ["hudi"],
}
COMMITTED_TOGETHER = [
    {"bronze.events", "ledger.events"},
    {"silver.events", "quarantine.events", "identity.events", "state.events"},
    {"gold.user_features_realtime", "online.user"},
]

KEYED_STATE = r"^\.podium/index/gold\.\w+/state"

# The check of gold.sales keeps this row out of it, and the rule of silver.events this one.
GATED = event("implausible", 9, BOB, amount=5000)
QUARANTINED = event("negative", 9, BOB, amount=-5)
RUN = ("run", "--now", NOW)

SALES = [event("sale", 1, BOB, amount=5), event("adas-sale", 1, ADA, amount=7)]
VISITS = {f"visit-{hour}": [event(f"visit-{hour}", hour, device=TABLET)] for hour in range(6)}
DELIVERIES = VISITS | {
    "first": [EVENTS[0], EVENTS[8], *SALES, QUARANTINED],
    "second": [*EVENTS[1:8], *EVENTS[9:], event("sale", 1, BOB, amount=6), GATED],
    "next": [event("sale", 1, BOB, amount=8), event("hello", 11, "cy", "laptop"), EVENTS[8]],
}


def start_project(project):
    project.configure(CONFIG)
    for name, sql in MODELS.items():
        project.model(name, sql)
    for name, events in DELIVERIES.items():
        project.land(f"{name}.jsonl", events)


def deliver(project, name):
    """The file is there from the start, since the ledger would notice one that was made again."""
    project.edit("podium.yaml", "files: [", f"files: [landing/{name}.jsonl, ")


def collect(project, *events):
    """Leaves them in the log."""
    with Server(project, interval="1h") as server:
        for each in events:
            server.collect(each | {"messageId": each["id"], "timestamp": each["at"]})


def deliver_files_and_events(project):
    # With seven small files in the ledger, the run that adds the eighth also merges them.
    for name in VISITS:
        deliver(project, name)
        project.run("--select", "bronze")
    collect(project, event("collected", 3, BOB), event("collected-too", 4, device=ADAS_PHONE))
    deliver(project, "second")


@dataclass(frozen=True)
class Scenario:
    name: str
    command: tuple
    prepare: Callable = lambda project: None
    code: int = 0
    erases: tuple = ()


SCENARIOS = [
    Scenario("create", RUN, start_project),
    Scenario("ingest", (*RUN, "--select", "bronze"), deliver_files_and_events),
    Scenario("upsert", (*RUN, "--select", "silver")),
    Scenario("publish", (*RUN, "--select", "gold"), code=3),
    Scenario("compact", ("optimize",)),
    Scenario("vacuum", ("vacuum", "--retain", "0s", "--yes")),
    Scenario("forget", ("forget", ADA, "--yes"), erases=(ADA, ADAS_PHONE)),
]
