"""A clickstream that a second table without a `person` reads too."""

CONFIG = """
bronze:
  events: {files: landing/events/*, event_id: id, event_time: at, SOURCE}
silver:
  events:
    from: bronze.events
    key: event_id
    time: seen
    identity: {user: user_id, anonymous: anonymous_id}
    columns:
      event_id: {type: string, from: id}
      seen: {type: timestamp, from: at}
      user_id: {type: USER_TYPE, from: user}
      anonymous_id: {type: string, from: device}
      qty: long
"""
HITS = """\
  hits:
    from: bronze.events
    key: id
    checks: {sound: "ip <> 'bad'"}
    columns: {id: string, ip: string}
"""


def clickstream(project, more="", source="", user_type="string"):
    config = CONFIG.replace("SOURCE", source).replace("USER_TYPE", user_type)
    project.configure(config + more)
    return project


def hit(id, day, user=None, device=None, **more):
    """Only its own record has its `ip`."""
    at = f"2026-05-{day:02}T10:00:00Z"
    return {"id": id, "at": at, "user": user, "device": device, "ip": f"ip-of-{id}."} | more


def arrive(project, *records, code=0):
    number = len(list(project.folder.glob("landing/events/*")))
    project.land(f"events/{number:03}.jsonl", records)
    return project.run(code=code)


def ids_in(project, table, *arguments):
    return project.column(f"SELECT COLUMNS('^(event_)?id$') FROM {table} ORDER BY 1", *arguments)


def hold(project, table):
    project.podium("rollback", table, project.report("describe", table)["snapshot_id"])


def remains(project, *arguments):
    """Runs a `forget` that must fail, and gives what it names."""
    receipt = project.report("forget", *arguments, "--yes", code=1)
    assert not receipt["complete"]
    return [place["name"] for place in receipt["remains"]]
